package report

import (
	"context"
	"slices"

	"catdb/internal/report/chart"
)

// layers has a line for each model through the representations, from the worst to the best.
func (s *study) layers(_ context.Context, p *Part) error {
	var spaces, models []string
	for _, f := range s.rivals {
		place(&spaces, f.Features)
		place(&models, f.Model)
	}
	if len(spaces) < 2 || len(models) == len(s.rivals) {
		return errUnsuited
	}
	slices.Reverse(spaces)
	nlls, measure := s.perAnswer()
	p.say("Each model on each representation, which are in order of their best fit. Lower is better.")
	panel := chart.Panel{
		X: chart.Axis{Label: "Representation", Names: spaces},
		Y: chart.Axis{Label: measure + " per answer", Log: slices.Min(nlls) > 0 && slices.Max(nlls) > 3*slices.Min(nlls)},
	}
	if panel.Y.Log {
		p.say("The scale is logarithmic.")
	}
	if s.totals[0].heldOut() {
		p.say("A line spans two standard errors, each way, of the paired difference from %s.", s.best().Name)
	}
	models = firstOf(p, models, chart.Styles, "models")
	for slot, model := range models {
		dots := chart.Series{Name: model, Style: chart.Style(slot), Slot: slot, Slots: len(models), Joined: len(spaces)}
		for x, space := range spaces {
			// Of several fits, this finds the best.
			i := slices.IndexFunc(s.rivals, func(f *fit) bool { return f.Model == model && f.Features == space })
			if i < 0 {
				continue
			}
			point, row := xy(number(x), nlls[i]), s.totals[i]
			if point.Label = row.Fit; row.heldOut() && i > 0 {
				point.YRange = between(nlls[i]-2*row.DeltaError/row.N, nlls[i]+2*row.DeltaError/row.N)
			}
			dots.Add(point)
		}
		panel.Add(dots)
	}
	p.Chart = &chart.Chart{Panels: []chart.Panel{panel}, Height: 160, Wide: len(spaces) > 3}
	return nil
}
