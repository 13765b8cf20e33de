package models

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// The ways to normalize features.
const (
	// UnitLength scales each stimulus to length 1, so that distance is a function of the cosine.
	UnitLength = "unit"
	// ZScore gives each dimension a mean of 0 and an SD of 1.
	ZScore = "zscore"
)

// Normalization is a change of features that a fit keeps, to make it to new stimuli too. The zero value makes none.
type Normalization struct {
	Method   string
	Mean, SD []float64   // by dimension, for ZScore
	Lengths  [][]float64 // of the fitted rows, by table and row, for UnitLength
}

// NewNormalization takes what a method needs from all the rows of some features.
func NewNormalization(method string, all []*Features) Normalization {
	n := Normalization{Method: method}
	var room []float64
	if method == UnitLength {
		n.Lengths = make([][]float64, len(all))
		for table, f := range all {
			for i := range f.Stimuli {
				n.Lengths[table] = append(n.Lengths[table], floats.Norm(f.RowIn(&room, i), 2))
			}
		}
	}
	if method != ZScore || len(all) == 0 {
		return n
	}
	n.Mean, n.SD = make([]float64, len(all[0].Dimensions)), make([]float64, len(all[0].Dimensions))
	rows := 0.0
	for _, f := range all {
		for i := range f.Stimuli { // by Welford's method
			rows++
			for k, x := range f.RowIn(&room, i) {
				step := x - n.Mean[k]
				n.Mean[k] += step / rows
				n.SD[k] += step * (x - n.Mean[k])
			}
		}
	}
	for k, squares := range n.SD {
		if n.SD[k] = math.Sqrt(squares / (rows - 1)); !(n.SD[k] > 1e-12*math.Abs(n.Mean[k])) {
			n.SD[k] = 1 // it is constant but for rounding
		}
	}
	return n
}

// Apply changes the rows from first on. Features in float32 stay so.
func (n Normalization) Apply(f *Features, first int) {
	var room []float64
	for i := first; i < len(f.Stimuli) && n.Method != ""; i++ {
		row := f.RowIn(&room, i)
		if n.Method == ZScore {
			floats.Sub(row, n.Mean)
			floats.Div(row, n.SD)
		} else if length := floats.Norm(row, 2); length > 0 {
			floats.Scale(1/length, row)
		}
		for k := 0; k < len(row) && f.Singles != nil; k++ {
			f.Singles[i*len(row)+k] = float32(row[k])
		}
	}
}

// Original returns a row as it was given, but for rounding. The table is one of those of [NewNormalization], by position.
func (n Normalization) Original(table, i int, normalized []float64) []float64 {
	switch row := make([]float64, len(normalized)); n.Method {
	case UnitLength:
		return floats.ScaleTo(row, n.Lengths[table][i], normalized)
	case ZScore:
		return floats.AddTo(row, floats.MulTo(row, normalized, n.SD), n.Mean)
	}
	return normalized
}

// Methods describes the normalization for a paper.
func (n Normalization) Methods() string {
	switch n.Method {
	case UnitLength:
		return " Each stimulus's features were scaled to unit length."
	case ZScore:
		return " Each dimension was standardized to a mean of 0 and an SD of 1 over the stimuli."
	}
	return ""
}
