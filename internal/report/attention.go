package report

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/report/chart"
)

func (s *study) attention(ctx context.Context, p *Part) error {
	c := &chart.Chart{Columns: 3, Width: 150, Height: 70}
	var groups []string
	var ranked, summarized, unidentified bool
	for _, f := range s.fits {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		weights := only("attention", estimates)
		if !anyFree(weights) {
			continue
		}
		if unknown := func(e estimate) bool { return !e.Value.known() || e.Unidentified > 0 && !f.summarized() }; slices.ContainsFunc(weights, unknown) {
			weights, unidentified = slices.DeleteFunc(weights, unknown), true
		}
		if len(weights) == 0 {
			continue
		}
		if summarized = summarized || f.summarized(); len(elementsOf(weights)) > maxElements {
			c.Panels, c.Height, ranked = append(c.Panels, rankedWeights(f.Name, weights)), max(c.Height, 110), true
		} else {
			c.Panels, c.Height = append(c.Panels, namedWeights(f.Name, weights, &groups)), max(c.Height, min(260, 10*float64(len(weights))+30))
		}
	}
	if c.Panels == nil && unidentified {
		return errors.New("the data identify no fit's attention")
	}
	if c.Panels == nil {
		return errors.New("no fit estimates attention")
	}
	p.say("Weights sum to 1, within each category where a model has a set for each.")
	if slices.ContainsFunc(c.Panels, func(panel chart.Panel) bool { return panel.Y.Names != nil }) {
		p.say("Lines through the dots are 95%% intervals.")
	}
	if summarized {
		p.say("A fit of more than %d groups shows their median, and in place of an interval their middle 95%%.", maxGroups)
	}
	if unidentified {
		p.say("Weights that the data do not identify are left out.")
	}
	if ranked {
		p.say("More than %d weights are drawn as a curve, from the largest down.", maxElements)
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
			panel.Series = append(panel.Series, chart.Series{Name: e.Group, Mark: chart.Intervals, Style: chart.Style(place(styles, e.Group))})
		}
	}
	for _, e := range weights {
		i := place(&groups, e.Group)
		y := float64(slices.Index(elements, e.Element)) + 0.7*((float64(i)+0.5)/float64(len(groups))-0.5)
		// A weight on a bound has one limit, and its line starts from the weight.
		point := chart.Point{X: float64(e.Value), Y: y, Low: float64(e.Low.or(e.Value)), High: float64(e.High.or(e.Value))}
		panel.Series[i].Points = append(panel.Series[i].Points, point)
	}
	return panel
}

func rankedWeights(title string, weights []estimate) chart.Panel {
	weights = largestFirst(weights)
	curve := chart.Series{Mark: chart.Line}
	// The largest weights fall fastest, so the steps grow with the rank.
	for i := 0; i < len(weights)-1; i += 1 + i/50 {
		curve.Points = append(curve.Points, xy(number(i+1), weights[i].Value))
	}
	curve.Points = append(curve.Points, xy(number(len(weights)), weights[len(weights)-1].Value))
	return chart.Panel{Title: title, X: chart.Axis{Label: "Rank"}, Y: chart.Axis{Label: "Attention", Span: []float64{0}}, Series: []chart.Series{curve}}
}
