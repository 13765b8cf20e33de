package kernel

import (
	"cmp"
	"math"
	"slices"
)

// Order returns the indexes from 0 to n−1 by rising key, with ties in their own order. No key may be NaN.
// For many keys it is a radix sort, several times as fast as comparing them.
func Order(n int, key func(i int) float64) []int32 {
	type keyed struct {
		bits  uint64
		index int32
	}
	items := make([]keyed, n)
	for i := range items {
		bits := math.Float64bits(key(i) + 0) // −0 ties with 0
		items[i] = keyed{bits ^ (uint64(int64(bits)>>63) | 1<<63), int32(i)}
	}
	compare := func(a, b keyed) int { return cmp.Or(cmp.Compare(a.bits, b.bits), cmp.Compare(a.index, b.index)) }

	// The leading bits leave only short runs to compare.
	const digit, leading = 11, 33
	sorted := 0
	if n > 1<<digit {
		spare := make([]keyed, n)
		for ; sorted < leading; sorted += digit {
			var starts [1<<digit + 1]int32
			shift := 64 - leading + sorted
			for _, item := range items {
				starts[item.bits>>shift%(1<<digit)+1]++
			}
			for i := range 1 << digit {
				starts[i+1] += starts[i]
			}
			for _, item := range items {
				at := &starts[item.bits>>shift%(1<<digit)]
				spare[*at] = item
				*at++
			}
			items, spare = spare, items
		}
	}
	order := make([]int32, 0, n)
	for first, end := 0, 1; first < n; first, end = end, end+1 {
		for end < n && (items[end].bits^items[first].bits)>>(64-sorted) == 0 {
			end++
		}
		if end-first > 1 {
			slices.SortFunc(items[first:end], compare)
		}
		for _, item := range items[first:end] {
			order = append(order, item.index)
		}
	}
	return order
}
