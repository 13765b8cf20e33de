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

// narrow copies values to singles, and reports whether that changed none of them.
func narrow(singles []float32, values []float64) bool {
	singles = singles[:len(values)]
	for k, value := range values {
		if singles[k] = float32(value); float64(singles[k]) != value {
			return false
		}
	}
	return true
}
