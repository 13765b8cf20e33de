package dataset

import (
	"slices"

	"catdb/internal/num/kernel"
)

// point is a stimulus's coordinates. Wide ones that are exact in float32 are kept so, in place of values.
type point struct {
	stimulus int32
	values   []float64
	singles  []float32
}

func (p point) at(dimension int) float64 {
	if p.singles != nil {
		return float64(p.singles[dimension])
	}
	return p.values[dimension]
}

func (p point) equal(other point) bool {
	return slices.Equal(p.values, other.values) && slices.Equal(p.singles, other.singles)
}

func (p point) appendTo(values []float64) []float64 {
	if p.singles == nil {
		return append(values, p.values...)
	}
	first := len(values)
	values = slices.Grow(values, len(p.singles))[:first+len(p.singles)]
	kernel.Widen(values[first:], p.singles)
	return values
}

// areConsecutive reports whether there are points, and their singles lie end to end in memory.
func areConsecutive(points []point) bool {
	if len(points) == 0 {
		return false
	}
	width, room := len(points[0].singles), points[0].singles[:cap(points[0].singles)]
	for i, p := range points {
		if len(room) < (i+1)*width || &p.singles[0] != &room[i*width] {
			return false
		}
	}
	return true
}
