package walk

import (
	"cmp"
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Plan implements [estimate.Planner]. Rate, background, sensitivity and attention trade against one another,
// with several optima. So many starts are run, on times that are rounded if that leaves far fewer.
func (w *walk) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	g, p := w.group, estimate.DefaultProblem(layout)
	p.Tolerance = 1e-6
	p.Objective = func(counts []float64) (estimate.Objective, error) {
		return &objective{trials: w.newTrials(counts), layout: layout}, nil
	}
	if len(g.People) > 1 {
		// The few fastest people decide a pooled nondecision time, and the fit hides much of their influence.
		p.Bartlett = map[string]float64{"nondecision": 1.5}
	}
	p.Branched = true
	median := g.TimeQuantile(g.Counts, 0.5)
	p.Mend = func(values []float64) { w.mend(layout, values, median) }
	origin := 0.75 * layout.Entries[nondecisionAt].Value
	if 2*len(w.rounded(g.Counts, origin).group.Items) < len(g.Items) && layout.Entries[lapseAt].Value > 0 {
		p.Starts, p.Keep, p.Margin, p.RoughTolerance = 8, 2, 3, 1e-3
		p.Rough = func(counts []float64) (estimate.Objective, error) {
			rough := w.rounded(counts, origin)
			return &objective{trials: rough.newTrials(rough.group.Counts), layout: layout}, nil
		}
	}
	return p, nil
}

// mend makes a drawn start plausible: its rate gives a usual drift, and its boundary a usual time.
func (w *walk) mend(layout *param.Layout, values []float64, median float64) {
	const maxQuestions, usualDrift, middleRate = 16, 1.5, 30
	total := 0.0
	for i := attentionAt; i < len(values); i++ {
		if e := &layout.Entries[i]; e.Free { // drawn from 1 to 2, which is too even
			values[i] = e.Typical * math.Exp(5*(values[i]-1))
		}
		total += values[i]
	}
	floats.Scale(1/cmp.Or(total, 1), values[attentionAt:])
	e, questions, odds := evidence{walk: w}, len(w.questions)-1, 0.0
	sampled := min(questions, maxQuestions)
	for q := range sampled {
		odds += math.Abs(e.logOdds(w.questions[q*questions/sampled], values, nil, nil)) / float64(sampled)
	}
	if rate := &layout.Entries[rateAt]; rate.Free {
		values[rateAt] = rate.Bounds.Clamp(math.Pow(usualDrift/math.Sinh(odds/2), 2) * math.Sqrt(values[rateAt]/middleRate))
	}
	values[boundaryAt] = usualBoundary(values, median) / math.Cosh(min(odds/2, 2))
}

// rounded returns the walk on a group in which answers that took about as long since origin are one item, at their mean time.
func (w *walk) rounded(counts []float64, origin float64) *walk {
	const ratio = 1.2
	g := w.group.WithCounts(nil)
	g.Items = nil
	add := func(item models.Item, outcome int, n, total float64) {
		if n > 0 {
			item.Time = total / n
			g.Items, g.Counts = append(g.Items, item), append(g.Counts, n*float64(1-outcome), n*float64(outcome))
		}
	}
	for q, first := range w.questions[:len(w.questions)-1] {
		for outcome := range 2 {
			var n, total, end float64
			for at := first; at < w.questions[q+1]; at++ {
				count, time := counts[2*at+outcome], w.group.Items[at].Time
				if count > 0 && time > end {
					add(w.group.Items[first], outcome, n, total)
					n, total, end = 0, 0, origin+ratio*(time-origin)
				}
				n, total = n+count, total+count*time
			}
			add(w.group.Items[first], outcome, n, total)
		}
	}
	rough := *w
	rough.group, rough.questions = g, g.Questions()
	return &rough
}
