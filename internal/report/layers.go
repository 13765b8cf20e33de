package report

import (
	"context"
	"slices"

	"catdb/internal/report/chart"
)

// layers sets the models side by side on each representation, and again up close where some lie far behind.
func (s *study) layers(_ context.Context, p *Part) error {
	features := func(f *fit) string { return f.Features }
	placed := keep(s.rivals, func(f *fit) bool { return f.Features != "" })
	models := distinct(placed, func(f *fit) string { return f.Model })
	if s.totals == nil || len(distinct(placed, features)) < 2 || len(models) == len(placed) {
		return errUnsuited
	}
	p.say("Each model on each representation, from the worst to the best. Lower is better.")
	if s.totals[0].heldOut() {
		p.say("A line spans two standard errors, each way, of the paired difference from %s.", s.best().Name)
	}
	models = firstOf(p, models, chart.Styles, "models")
	p.Chart = &chart.Chart{Panels: []chart.Panel{s.layerPanel("", placed, models)}, Columns: 2, MinWidth: 200, Height: 140}
	if near := s.contenders(); len(near) < len(s.rivals) && len(near) > 1 {
		p.Chart.Panels[0].Title = "All representations"
		p.Chart.Panels = append(p.Chart.Panels, s.layerPanel("The best, up close", near, models))
	}
	return nil
}

func (s *study) layerPanel(title string, fits []*fit, models []string) chart.Panel {
	var spaces []string
	for _, f := range fits {
		place(&spaces, f.Features)
	}
	slices.Reverse(spaces)
	nlls, measure := s.perAnswer()
	panel := chart.Panel{Title: title, X: chart.Axis{Label: "Representation", Names: spaces}, Y: chart.Axis{Label: measure + " per answer"}}
	for slot, model := range models {
		dots := chart.Series{Name: model, Style: chart.Style(slot), Slot: slot, Slots: len(models)}
		for x, space := range spaces {
			// Of several fits, this finds the best.
			at := slices.IndexFunc(fits, func(f *fit) bool { return f.Model == model && f.Features == space })
			if at < 0 {
				continue
			}
			i := slices.Index(s.rivals, fits[at])
			point, row := xy(number(x), nlls[i]), s.totals[i]
			if point.Label = row.Fit; row.heldOut() && i > 0 {
				point.YRange = between(nlls[i]-2*row.DeltaError/row.N, nlls[i]+2*row.DeltaError/row.N)
			}
			dots.Add(point)
		}
		panel.Add(dots)
	}
	return panel
}
