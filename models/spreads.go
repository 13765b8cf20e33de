package models

import (
	"hash/maphash"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Spreads returns each dimension's SD over the distinct stimuli that are shown or remembered, or 0 where they do not differ.
// periods is empty, or by dimension.
func Spreads(groups []*Group, periods []float64) []float64 {
	rows := stimuliInUse(groups)
	sds, column := make([]float64, len(groups[0].Features.Dimensions)), make([]float64, len(rows))
	for k := range sds {
		for i, row := range rows {
			column[i] = row[k]
		}
		switch {
		case len(rows) == 0 || slices.Min(column) == slices.Max(column):
		case len(periods) > 0 && periods[k] > 0:
			sds[k] = angularDeviation(column, periods[k])
		default:
			sds[k] = stat.PopStdDev(column, nil)
		}
	}
	return sds
}

// stimuliInUse returns the coordinates of each stimulus once, however many groups have it.
func stimuliInUse(groups []*Group) (rows [][]float64) {
	type stimulus struct {
		id          string
		coordinates uint64
	}
	var spaces []*Features
	inUse := map[*Features][]bool{}
	for _, g := range groups {
		if inUse[g.Features] == nil {
			spaces, inUse[g.Features] = append(spaces, g.Features), make([]bool, len(g.Features.Stimuli))
		}
		used := inUse[g.Features]
		for _, item := range g.Items {
			used[item.Probe] = true
			for _, studied := range item.Study {
				used[studied] = true
			}
		}
		for _, memory := range g.Memories {
			for _, trace := range memory {
				used[trace.Stimulus] = true
			}
		}
	}
	seed, seen := maphash.MakeSeed(), map[stimulus]bool{}
	for _, features := range spaces {
		for row, used := range inUse[features] {
			if !used {
				continue
			}
			if key := (stimulus{features.Stimuli[row], features.HashRow(seed, row)}); !seen[key] {
				rows, seen[key] = append(rows, slices.Clone(features.Row(row))), true
			}
		}
	}
	return rows
}

// angularDeviation is a circular SD that stays finite for evenly spread values.
func angularDeviation(x []float64, period float64) float64 {
	var resultant complex128
	for _, v := range x {
		resultant += cmplx.Rect(1/float64(len(x)), 2*math.Pi*v/period)
	}
	return period / (2 * math.Pi) * math.Sqrt(2*max(1-cmplx.Abs(resultant), 0))
}
