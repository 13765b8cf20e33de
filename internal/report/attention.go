package report

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/report/chart"
)

var attentionAxis = chart.Axis{Label: "Attention", Span: []float64{0, 1}}

func (s *study) attention(ctx context.Context, p *Part) error {
	c := &chart.Chart{Columns: 3, MinWidth: 150, Height: 45}
	var groups []string
	var summarized, lined, unidentified bool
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
		if f.summarized() && !weights[0].Common {
			panel, err := s.spreadWeights(ctx, f, weights)
			if err != nil {
				return err
			}
			summarized = true
			unidentified = unidentified || slices.ContainsFunc(weights, func(e estimate) bool { return e.Unidentified > 0 })
			c.Panels = append(c.Panels, panel)
			c.Height = max(c.Height, min(220, 30*float64(len(weights))))
			continue
		}
		lined = lined || slices.ContainsFunc(weights, func(e estimate) bool { return e.Low.known() || e.High.known() })
		c.Panels = append(c.Panels, namedWeights(f, weights, &groups))
		c.Height = max(c.Height, min(220, 6*float64(len(weights))+5*float64(len(elementsOf(weights)))))
	}
	if c.Panels == nil && unidentified {
		return errors.New("the data identify no fit's attention")
	}
	if c.Panels == nil {
		return errUnsuited
	}
	p.say("Weights sum to 1, within each category where a model has a set for each.")
	if lined {
		p.say("Lines through the dots are 95%% intervals.")
	}
	if summarized {
		p.say("A box holds the middle 95%% of the groups' estimates, with a stroke at their median and, for up to %d groups, a dot for each.", manyGroups)
	}
	if unidentified {
		p.say("Weights that the data do not identify are left out.")
	}
	c.Panels = firstOf(p, c.Panels, 2*maxDetailed, "fits")
	p.Chart = c
	return nil
}

// spreadWeights shows how the groups differ, which a median would hide if they fall into camps.
func (s *study) spreadWeights(ctx context.Context, f *fit, medians []estimate) (chart.Panel, error) {
	elements := elementsOf(medians)
	boxes, dots := chart.Series{Mark: chart.Spread}, chart.Series{Name: "one group", Mark: chart.Swarm, Style: chart.Observed, Unlisted: true}
	for i, e := range medians {
		boxes.Add(chart.Point{X: float64(e.Value), Y: float64(i), XRange: between(e.Low, e.High)})
	}
	if f.Groups <= manyGroups {
		estimates, err := query[estimate](ctx, s.conn, eachEstimate+" WHERE parameter = 'attention' AND NOT unidentified AND NOT diverged", f.Name, true)
		if err != nil {
			return chart.Panel{}, err
		}
		for _, e := range keep(estimates, func(e estimate) bool { return slices.Contains(elements, e.Element) }) {
			dots.Add(chart.Point{X: float64(e.Value), Y: float64(slices.Index(elements, e.Element)), Label: e.Group})
		}
	}
	return chart.Panel{Title: f.label, X: attentionAxis, Y: chart.Axis{Names: elements}, Series: []chart.Series{boxes, dots}}, nil
}

// namedWeights has a row for each element. Styles follow the list of groups that all panels share.
func namedWeights(f *fit, weights []estimate, styles *[]string) chart.Panel {
	elements := elementsOf(weights)
	panel := chart.Panel{Title: f.label, X: attentionAxis, Y: chart.Axis{Names: elements}}
	var groups []string
	for _, e := range weights {
		if i := place(&groups, e.Group); i == len(panel.Series) {
			panel.Series = append(panel.Series, chart.Series{Name: titled(f.GroupBy, e.Group), Mark: chart.Dots, Style: chart.Style(place(styles, e.Group))})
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
