package models

import (
	"catdb/internal/num/kernel"
)

// ManyDimensions is the width from which features are too large to copy freely.
const ManyDimensions = 256

// Row returns the coordinates of one stimulus, which must not be changed.
func (f *Features) Row(i int) []float64 {
	var room []float64
	return f.RowIn(&room, i)
}

// RowIn is [Features.Row] for loops. Where a row must be converted, it reuses room.
func (f *Features) RowIn(room *[]float64, i int) []float64 {
	d := len(f.Dimensions)
	if f.Singles == nil {
		return f.Values[i*d : (i+1)*d]
	}
	*room = kernel.Resize(*room, d)
	kernel.Widen(*room, f.Singles[i*d:])
	return *room
}

// At returns one coordinate of one stimulus.
func (f *Features) At(i, dimension int) float64 {
	if f.Singles == nil {
		return f.Values[i*len(f.Dimensions)+dimension]
	}
	return float64(f.Singles[i*len(f.Dimensions)+dimension])
}

// CentredRow writes a stimulus's coordinates, less a centre.
func CentredRow[T kernel.Float](dst []T, f *Features, i int, centre []float64) {
	if d := len(f.Dimensions); f.Singles == nil {
		kernel.Centre(dst[:d], f.Values[i*d:], centre)
	} else {
		kernel.Centre(dst[:d], f.Singles[i*d:], centre)
	}
}

// Doubles returns all the coordinates, which must not be changed.
func (f *Features) Doubles() []float64 {
	if f.Singles == nil {
		return f.Values
	}
	values := make([]float64, len(f.Singles))
	kernel.Widen(values, f.Singles)
	return values
}

// Compact moves Values to Singles, if there are many dimensions and that changes no number.
func (f *Features) Compact() {
	if len(f.Dimensions) >= ManyDimensions && len(f.Values) > 0 && AreSingles(f.Values) {
		f.Values, f.Singles = nil, kernel.Convert[float32](nil, f.Values)
	}
}

// AreSingles reports whether float32 holds every value exactly.
func AreSingles(values []float64) bool {
	for _, x := range values {
		if float64(float32(x)) != x {
			return false
		}
	}
	return true
}
