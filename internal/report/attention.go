package report

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/report/chart"
)

func (s *study) attention(ctx context.Context, p *Part) error {
	c := &chart.Chart{Columns: 3, MinWidth: 150, Height: 45}
	var groups []string
	var summarized, unidentified bool
	for _, f := range s.fits {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		weights := only("attention", estimates)
		if !anyFree(weights) || len(elementsOf(weights)) > maxElements {
			continue
		}
		if unsure := func(e estimate) bool { return !e.Value.known() || e.Unidentified > 0 && !f.summarized() }; slices.ContainsFunc(weights, unsure) {
			weights, unidentified = slices.DeleteFunc(weights, unsure), true
		}
		if len(weights) == 0 {
			continue
		}
		summarized = summarized || f.summarized()
		c.Panels = append(c.Panels, namedWeights(f.Name, weights, &groups))
		c.Height = max(c.Height, min(220, 6*float64(len(weights))+5*float64(len(elementsOf(weights)))))
	}
	if c.Panels == nil && unidentified {
		return errors.New("the data identify no fit's attention")
	}
	if c.Panels == nil {
		return errUnsuited
	}
	p.say("Weights sum to 1, within each category where a model has a set for each.")
	p.say("Lines through the dots are 95%% intervals.")
	if summarized {
		p.say("A fit of more than %d groups shows their median, and in place of an interval their middle 95%%.", maxGroups)
	}
	if unidentified {
		p.say("Weights that the data do not identify are left out.")
	}
	c.Panels = firstOf(p, c.Panels, 2*maxDetailed, "fits")
	p.Chart = c
	return nil
}

// namedWeights has a row for each element. Styles follow the list of groups that all panels share.
func namedWeights(title string, weights []estimate, styles *[]string) chart.Panel {
	elements := elementsOf(weights)
	panel := chart.Panel{Title: title, X: chart.Axis{Label: "Attention", Span: []float64{0, 1}}, Y: chart.Axis{Names: elements}}
	var groups []string
	for _, e := range weights {
		if i := place(&groups, e.Group); i == len(panel.Series) {
			panel.Series = append(panel.Series, chart.Series{Name: e.Group, Mark: chart.Dots, Style: chart.Style(place(styles, e.Group))})
		}
	}
	for _, e := range weights {
		i := place(&groups, e.Group)
		point := xy(e.Value, number(slices.Index(elements, e.Element)))
		// A weight on a bound has one limit, and its line starts from the weight.
		point.XRange = between(e.Low.or(e.Value), e.High.or(e.Value))
		panel.Series[i].Add(point)
		panel.Series[i].Slot, panel.Series[i].Slots = i, len(groups)
	}
	return panel
}
