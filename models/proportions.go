package models

import (
	"math"
	"slices"
)

// RMSD is the [Options.Objective] that minimizes the root mean squared difference of proportions.
const RMSD = "rmsd"

// Fractional reports whether some count is no whole number.
func Fractional(counts []float64) bool {
	return slices.ContainsFunc(counts, func(n float64) bool { return n != math.Trunc(n) })
}

// HaveProportions reports whether the groups' counts only give proportions, as a published table does.
// The number of answers is then unknown, and with it any likelihood or sampling error.
func HaveProportions(groups []*Group) bool {
	return slices.ContainsFunc(groups, func(g *Group) bool { return Fractional(g.Counts) })
}

// Loss says what a fit minimizes, for [Model.Methods].
func (o Options) Loss() string {
	if o.Objective == RMSD {
		return "the unweighted root mean squared difference between observed and predicted proportions, over distinct stimuli or lists"
	}
	return "the negative log likelihood"
}
