package compare

import (
	"context"
	"math"
	"slices"

	"catdb/models"
	"catdb/models/estimate"
)

// table is a fit's answers as counts, with the log probability of each cell and the stimulus of each row.
type table struct {
	outcomes     []string
	counts, logP []float64
	ids          []int
}

// table counts timed answers by whether they came before the predicted median, since a density has no expected counts.
func (f *entry) table(group int) table {
	g := f.Groups[group]
	ids := g.IDsOf(f.stimuli[group])
	if !g.Response.Continuous() {
		return table{g.Outcomes, g.Counts, f.Results[group].LogP, ids}
	}
	t, k, questions := table{}, len(g.Outcomes), g.Questions()
	for _, outcome := range g.Outcomes {
		t.outcomes = append(t.outcomes, outcome+" early", outcome+" late")
	}
	timings, err := estimate.Timings(context.Background(), f.Model, g, f.Results[group].Parameters, f.Options)
	for q := 0; q+1 < len(questions) && err == nil; q++ { // a fit can predict its own items
		timing := timings[questions[q]]
		for outcome := range k {
			var halves [2]float64
			median := timing.Quantile(outcome, 0.5)
			for item := questions[q]; item < questions[q+1]; item++ {
				if n := g.Counts[item*k+outcome]; g.Items[item].Time < median {
					halves[0] += n
				} else {
					halves[1] += n
				}
			}
			logP := timing.LogP(outcome) - math.Ln2
			t.counts, t.logP = append(t.counts, halves[:]...), append(t.logP, logP, logP)
		}
		t.ids = append(t.ids, slices.Max(ids[questions[q]:questions[q+1]]))
	}
	return t
}

// rowWidth is the number of cells that a table has for each question.
func rowWidth(g *models.Group) int {
	if g.Response.Continuous() {
		return 2 * len(g.Outcomes)
	}
	return len(g.Outcomes)
}

// observedVariance is [Comparison.answersVariance] for densities: that which the single answers show.
func (c *Comparison) observedVariance(a, b *entry, of scope) (variance float64) {
	if !c.aligned {
		return 0
	}
	for _, i := range of(a) {
		own, other := c.predictions(a)(i), c.predictions(b)(i)
		if !sameItems(a.Groups[i], b.Groups[i]) {
			continue
		}
		sum := 0.0
		for cell, n := range a.Groups[i].Counts {
			if gap := own[cell] - other[cell]; n > 0 {
				sum, variance = sum+n*gap, variance+n*gap*gap
			}
		}
		variance -= sum * sum / a.Results[i].N
	}
	return variance
}
