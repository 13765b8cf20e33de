package compare

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// criteria are one group's textbook figures.
type criteria struct{ k, aic, bic float64 }

// count gives each of the groups an equal part of the shared parameters. A result counts them all in its
// first group, which would lose every comparison for it, and would take them out of the total if it were dropped.
func (f *entry) count(groups []int) {
	shared, answers := 0, 0.0
	for _, i := range groups {
		_, own := f.Forms[i].Layout.Count()
		shared, answers = max(shared, own), answers+f.Results[i].N
	}
	f.shares, f.criteria = shared > 0, make([]criteria, len(f.Results))
	part := float64(shared) / float64(len(groups))
	for _, i := range groups {
		count, _ := f.Forms[i].Layout.Count()
		own, r := float64(count), f.Results[i]
		f.criteria[i] = criteria{own + part, 2*(own+part) + 2*r.NLL, own*math.Log(r.N) + part*math.Log(answers) + 2*r.NLL}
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
