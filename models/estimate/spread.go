package estimate

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const z95 = 1.959963984540054

// The kinds of unit that may be a sample.
const (
	people = iota
	stimuli
)

// spread is how much an estimate varies: with the answers, if the model is true, and between units.
type spread struct {
	model   float64
	between [2]moments
	crossed bool // several people answered the same stimuli
	tangled bool // see [quadratic.tangle]
}

// moments sums powers of the units' influences.
type moments struct {
	units, squares, fourths float64
	effective               float64 // number of units, were they equal in their answers
}

func (m *moments) add(influence float64) {
	square := influence * influence
	m.units, m.squares, m.fourths = m.units+1, m.squares+square, m.fourths+square*square
}

// quantile is Student's, with Satterthwaite's degrees of freedom: few, where a few units carry the variance.
func (m moments) quantile() float64 {
	if m.squares == 0 {
		return z95
	}
	df := min(m.effective-1, 2*m.squares*m.squares/max(m.fourths-m.squares*m.squares/m.units, 0))
	if df > 60 { // the first terms of Fisher's expansion, which are right to 1e-5 here
		return z95 + 2.3723/df + 2.8225/(df*df)
	}
	return distuv.StudentsT{Sigma: 1, Nu: df}.Quantile(0.975)
}

// total joins what the kinds of unit add, each after a factor. None may lower the model's own figure,
// since a few units that happen to agree are no evidence of precision.
func (s spread) total(factor func(moments) float64) float64 {
	own := s.model * factor(moments{})
	byPeople := max(own, s.between[people].squares*factor(s.between[people]))
	byStimuli := max(own, s.between[stimuli].squares*factor(s.between[stimuli]))
	if s.crossed {
		return byPeople + byStimuli - own
	}
	return max(byPeople, byStimuli)
}

// uncertainty has three squares that add over independent parts of an estimate.
type uncertainty struct {
	model, variance, halfWidth2 float64
}

func (s spread) uncertainty() uncertainty {
	if s.tangled {
		return uncertainty{math.Inf(1), math.Inf(1), math.Inf(1)}
	}
	return uncertainty{s.model, s.total(func(moments) float64 { return 1 }), s.total(func(m moments) float64 { return math.Pow(m.quantile(), 2) })}
}

func (u uncertainty) plus(v uncertainty) uncertainty {
	return uncertainty{u.model + v.model, u.variance + v.variance, u.halfWidth2 + v.halfWidth2}
}

// quantile is the number of the model's standard errors that half an interval spans, or NaN.
func (u uncertainty) quantile() float64 { return math.Sqrt(u.halfWidth2 / u.model) }
