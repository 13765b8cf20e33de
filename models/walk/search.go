package walk

import (
	"context"
	"math"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Plan implements [estimate.Planner]. Rate, background, sensitivity and attention trade against one another,
// with several optima. So many starts are run, on times that are rounded if that leaves far fewer.
func (w *walk) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	g, p := w.group, estimate.DefaultProblem(layout)
	p.Starts, p.MaxStarts = 8, 24
	p.Objective = func(counts []float64) (estimate.Objective, error) {
		return &objective{trials: w.newTrials(counts), layout: layout}, nil
	}
	if len(g.People) > 1 {
		// The few fastest people decide a pooled nondecision time, and the fit hides much of their influence.
		p.Bartlett = map[string]float64{"nondecision": 1.5}
	}
	median := g.TimeQuantile(g.Counts, 0.5)
	p.Mend = func(values []float64) {
		values[boundaryAt] = usualBoundary(values, median)
		for i := attentionAt; i < len(values); i++ {
			if e := &layout.Entries[i]; e.Free { // drawn from 1 to 2, which is too even
				values[i] = e.Typical * math.Exp(5*values[i])
			}
		}
	}
	origin := 0.75 * layout.Entries[nondecisionAt].Value
	if 2*len(w.rounded(g.Counts, origin).group.Items) < len(g.Items) && layout.Entries[lapseAt].Value > 0 {
		p.Keep, p.Margin, p.RoughTolerance = 2, 3, 1e-3
		p.Rough = func(counts []float64) (estimate.Objective, error) {
			rough := w.rounded(counts, origin)
			return &objective{trials: rough.newTrials(rough.group.Counts), layout: layout}, nil
		}
	}
	return p, nil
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
