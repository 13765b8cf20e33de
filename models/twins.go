package models

import (
	"hash/maphash"
	"math"
	"slices"
	"unsafe"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
)

// Twins maps each of some rows to the first of them that has the same features,
// if that is another row. One picture often has several ids.
func (f *Features) Twins(rows []int) map[int]int {
	seed, first, twins := maphash.MakeSeed(), make(map[uint64]int, len(rows)), map[int]int{}
	for _, row := range rows {
		for key := f.HashRow(seed, row); ; key++ {
			other, taken := first[key]
			if !taken {
				first[key] = row
			} else if other != row {
				if !slices.Equal(f.Row(row), f.Row(other)) {
					continue
				}
				twins[row] = other
			}
			break
		}
	}
	return twins
}

// HashRow is equal for equal coordinates.
func (f *Features) HashRow(seed maphash.Seed, row int) uint64 {
	if d := len(f.Dimensions); f.Singles != nil {
		return hashValues(seed, f.Singles[row*d:][:d])
	}
	values := f.Row(row)
	if len(values) >= ManyDimensions && AreSingles(values) {
		return hashValues(seed, kernel.Convert[float32](nil, values))
	}
	return hashValues(seed, values)
}

func hashValues[T kernel.Float](seed maphash.Seed, values []T) uint64 {
	return maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), simd.Size[T]()*len(values)))
}

// Discrete reports whether some rows come from so few possible ones that distinct
// things may coincide: the dimensions are few, and each has a few levels, which
// are evenly spaced or crossed with those of the others.
func (f *Features) Discrete(rows []int) bool {
	const maxLevels, maxPoints = 32, 1 << 20
	points, widest, even := 1.0, 0, true
	for k := range f.Dimensions {
		var levels []float64
		for _, row := range rows {
			if at, known := slices.BinarySearch(levels, f.At(row, k)); !known {
				if levels = slices.Insert(levels, at, f.At(row, k)); len(levels) > 4*maxLevels {
					return false
				}
			}
		}
		if points *= float64(len(levels)); points > maxPoints {
			return false
		}
		widest, even = max(widest, len(levels)), even && onGrid(levels, 4*maxLevels)
	}
	distinct := len(slices.Compact(slices.Sorted(slices.Values(rows)))) - len(f.Twins(rows))
	crossed := distinct >= 2*widest && float64(distinct) >= points/10
	return even || crossed || len(f.Dimensions) == 1 && widest <= maxLevels
}

// onGrid reports whether rising levels are whole numbers of their least step apart, and span at most that many steps.
func onGrid(levels []float64, most float64) bool {
	step := math.Inf(1)
	for i := 1; i < len(levels); i++ {
		step = min(step, levels[i]-levels[i-1])
	}
	return !slices.ContainsFunc(levels, func(level float64) bool {
		steps := (level - levels[0]) / step
		return steps > most || math.Abs(steps-math.Round(steps)) > 0.01
	})
}
