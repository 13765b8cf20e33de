package measure

import "gonum.org/v1/gonum/floats"

// ROC counts each rating, from sure new up.
type ROC struct{ Targets, Lures []float64 }

// NewROC returns empty counts for a scale.
func NewROC(ratings int) ROC { return ROC{make([]float64, ratings), make([]float64, ratings)} }

// Counts returns those of the targets, or of the lures.
func (r ROC) Counts(targets bool) []float64 {
	if targets {
		return r.Targets
	}
	return r.Lures
}

// Above returns the share of answers above a rating, which counts from 0.
func (r ROC) Above(targets bool, rating int) float64 {
	return floats.Sum(r.Counts(targets)[rating+1:]) / floats.Sum(r.Counts(targets))
}

// Area is that under the straight lines through the points: the chance that a target is rated above a lure, with ties halved.
func (r ROC) Area() float64 {
	wins, below := 0.0, 0.0
	for rating, lures := range r.Lures {
		wins += r.Targets[rating] * (below + lures/2)
		below += lures
	}
	return wins / (below * floats.Sum(r.Targets))
}
