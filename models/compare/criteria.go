package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// criteria are one group's textbook figures.
type criteria struct{ k, aic, bic float64 }

// count gives each of the groups an equal part of the shared parameters. A result counts them all in its
// first group, which would lose every comparison for it, and would take them out of the total if it were dropped.
func (f *entry) count(groups []int) {
	layouts, answers := make([]*param.Layout, len(groups)), make([]float64, len(groups))
	for at, i := range groups {
		layouts[at], answers[at] = f.Forms[i].Layout, f.Results[i].N
	}
	_, sizes := estimate.Sizes(models.Pick(f.Groups, groups), layouts, answers)
	f.shares = slices.ContainsFunc(layouts, func(l *param.Layout) bool { return l.SharedEntries() != nil })
	f.criteria = make([]criteria, len(f.Results))
	for at, i := range groups {
		nll := f.Results[i].NLL
		f.criteria[i] = criteria{sizes[at].K, sizes[at].AIC(nll), sizes[at].BIC(nll)}
	}
}

// tie is the difference in a criterion that an optimizer's tolerance could explain.
const tie = 1e-4

// Shares splits one win among the lowest scores. If any score is NaN, all the shares are.
func Shares(scores []float64) []float64 {
	shares, best := make([]float64, len(scores)), floats.Min(scores)
	for i, score := range scores {
		if score <= best+tie {
			shares[i] = 1
		}
	}
	if floats.HasNaN(scores) {
		shares[0] = math.NaN()
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}
