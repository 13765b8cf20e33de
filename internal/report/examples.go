package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/report/chart"
	"catdb/models/measure"
)

const (
	maxExamples    = 6
	maxExampleFits = 2
	maxExampleRows = 10
)

// examples shows pictures at even steps of entropy, with people's answers and the models'.
func (s *study) examples(ctx context.Context, p *Part) error {
	if found, err := s.hasTable(ctx, "images"); !found || s.condition != onePanel {
		return cmp.Or(err, errUnsuited)
	}
	tallies, entropies, err := s.entropies(ctx)
	if err != nil {
		return err
	}
	picked := evenlySpaced(entropies, maxExamples)
	stimuli := each(picked, func(i int) string { return tallies[i].Stimulus })
	pictures := s.pictures(ctx, p, stimuli)
	p.say("Stimuli at even steps from the least entropy of people's answers to the greatest, %s. No model had a part in choosing them.", estimator(entropies))
	fits := firstOf(p, s.rivals, maxExampleFits, "fits")
	p.say("%s", basis(heldoutItems).describe(fits))
	byFit := make([][]share, len(fits))
	for i, f := range fits {
		if byFit[i], err = s.shares(ctx, p, f, cut{panel: "stimulus", place: "response", counted: oneOf("stimulus", stimuli)}); err != nil {
			return err
		}
	}
	labels := basis(heldoutItems).labels(fits)
	p.Chart = &chart.Chart{Columns: maxExamples, MinWidth: 80, SharedY: len(s.responses) <= maxExampleRows, Height: 14 * float64(min(len(s.responses), maxExampleRows))}
	for at, stimulus := range stimuli {
		own := func(row share) bool { return row.Panel == stimulus }
		rows := keep(byFit[0], own)
		if len(rows) > maxExampleRows {
			slices.SortStableFunc(rows, func(a, b share) int { return cmp.Compare(b.Observed+b.Predicted, a.Observed+a.Predicted) })
			rows = rows[:maxExampleRows]
		}
		responses := each(rows, func(row share) string { return row.Place })
		panel := chart.Panel{
			Title: fmt.Sprintf("Entropy %.2f", entropies.Values[picked[at]]), Picture: pictures[stimulus],
			X: chart.Axis{Label: "Share of answers", Span: []float64{0, 1}, Tight: true}, Y: chart.Axis{Names: responses},
		}
		observed := chart.Series{Name: people, Mark: chart.Bars, Style: chart.Observed, Slots: len(fits) + 1}
		for y, row := range rows {
			point := chart.Point{X: row.Observed, Y: float64(y), N: row.N, Label: stimulus}
			if row.Observed > 0 {
				point.XRange = row.interval
			}
			observed.Add(point)
		}
		panel.Add(observed)
		for i, f := range fits {
			bars := chart.Series{Name: labels[i], Mark: chart.Bars, Style: f.style, Slot: i + 1, Slots: observed.Slots}
			for _, row := range keep(byFit[i], own) {
				if y := slices.Index(responses, row.Place); y >= 0 {
					bars.Add(chart.Point{X: row.Predicted, Y: float64(y), Label: stimulus})
				}
			}
			panel.Add(bars)
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	return nil
}

// evenlySpaced returns the positions of the entropies that are nearest to some even steps through their range.
func evenlySpaced(entropies measure.Entropies, steps int) (picked []int) {
	least, most := slices.Min(entropies.Values), slices.Max(entropies.Values)
	for step := range steps {
		wanted := least + (most-least)*float64(step)/float64(steps-1)
		distances := each(entropies.Values, func(entropy float64) float64 { return math.Abs(entropy - wanted) })
		place(&picked, slices.Index(distances, slices.Min(distances)))
	}
	return picked
}
