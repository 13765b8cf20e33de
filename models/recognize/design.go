package recognize

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/recognize/simulator"
)

// NEMO's limits on a list. Its work grows with the square of the length.
const (
	maxItems       = 200
	maxCoordinates = 16384 // items × dimensions
)

var errEmptyList = errors.New("a study list is empty")

// CheckSize reports a list that NEMO cannot take.
func CheckSize(length, dimensions int) error {
	switch {
	case length == 0:
		return errEmptyList
	case length > maxItems:
		return fmt.Errorf("a study list has %d items, and nemo takes at most %d; gcm_recognition has no limit", length, maxItems)
	case length*dimensions > maxCoordinates:
		return fmt.Errorf("a study list has %d items of %d dimensions, and nemo takes at most %d coordinates a list; reduce the dimensions with pca",
			length, dimensions, maxCoordinates)
	}
	return nil
}

// design is a group's lists, as NEMO's simulator takes them.
type design struct {
	group   *models.Group
	periods []float64
	offsets []simulator.List // by item
	lengths []int            // the distinct lengths, rising
	kind    []int            // each item's index in lengths
	order   []int            // the items, shortest first
	spreads []float64        // each dimension's SD
}

func newDesign(group *models.Group, periods map[string]float64) (d *design, err error) {
	d = &design{group: group}
	if d.periods, err = group.Features.Periods(periods); err != nil {
		return nil, err
	}
	for i, item := range group.Items {
		if err := CheckSize(len(item.Study), d.dimensions()); err != nil {
			return nil, err
		}
		list := make(simulator.List, 0, len(item.Study)*d.dimensions())
		for _, studied := range slices.Backward(item.Study) {
			list = list.With(group.Features.Row(studied), group.Features.Row(item.Probe), d.periods)
		}
		d.offsets, d.order, d.lengths = append(d.offsets, list), append(d.order, i), append(d.lengths, len(item.Study))
	}
	slices.Sort(d.lengths)
	d.lengths = slices.Compact(d.lengths)
	for _, item := range group.Items {
		d.kind = append(d.kind, slices.Index(d.lengths, len(item.Study)))
	}
	slices.SortStableFunc(d.order, func(a, b int) int { return cmp.Compare(d.kind[a], d.kind[b]) })
	d.spreads = spreads(group, d.periods)
	return d, nil
}

func (d *design) dimensions() int { return len(d.group.Features.Dimensions) }

func (d *design) longest() int { return d.lengths[len(d.lengths)-1] }

// spreads returns each dimension's SD over the stimuli in use, or 1 where they do not differ.
func spreads(group *models.Group, periods []float64) []float64 {
	inUse := make([]bool, len(group.Features.Stimuli))
	for _, item := range group.Items {
		inUse[item.Probe] = true
		for _, studied := range item.Study {
			inUse[studied] = true
		}
	}
	var used []int
	for stimulus, is := range inUse {
		if is {
			used = append(used, stimulus)
		}
	}
	sds, column := make([]float64, len(group.Features.Dimensions)), make([]float64, len(used))
	for k := range sds {
		for i, stimulus := range used {
			column[i] = group.Features.At(stimulus, k)
		}
		switch {
		case slices.Min(column) == slices.Max(column):
		case periods != nil && periods[k] > 0:
			sds[k] = angularDeviation(column, periods[k])
		default:
			sds[k] = stat.PopStdDev(column, nil)
		}
		if !(sds[k] > 0) {
			sds[k] = 1
		}
	}
	return sds
}

// angularDeviation is a circular SD that stays finite for evenly spread values.
func angularDeviation(x []float64, period float64) float64 {
	var resultant complex128
	for _, v := range x {
		resultant += cmplx.Rect(1/float64(len(x)), 2*math.Pi*v/period)
	}
	return period / (2 * math.Pi) * math.Sqrt(2*(1-cmplx.Abs(resultant)))
}
