package report

import (
	"context"
	"slices"
	"strings"

	"catdb/internal/report/chart"
)

const (
	manyGroups = 200
	maxMaps    = 12
	maxDiscs   = 1000 // stimuli on a map
	maxRings   = 100  // exemplars on a map
)

// mapped is a model's probability in one cell of the grid.
type mapped struct {
	Panel, Response string
	Cell            int
	Probability     float64
}

type exemplar struct {
	Panel, Category string
	X, Y            float64
}

// space draws the best fit's generalization over the stimulus space, under the exemplars and people's answers.
func (s *study) space(ctx context.Context, p *Part) error {
	f, responses := s.best(), s.drawnResponses()
	if s.matches > 1 && (s.condition == onePanel || s.condition == firstCondition || f.ownStimuli()) || s.stimuli > maxDiscs || len(responses) > maxDetailed {
		return errUnsuited
	}
	on, err := s.planeOf(ctx, f)
	if err != nil {
		return err
	}
	// Every group predicts every cell, and the mean of many is smooth.
	if f.Groups > manyGroups {
		for i := range on.drawn {
			on.drawn[i].cells /= 2
		}
	}
	planes, err := s.slicesOf(ctx, f, on, maxMaps/(len(responses)*s.conditions))
	if err != nil {
		return err
	}
	p.Chart = &chart.Chart{Columns: 4, SharedY: true}
	for _, slice := range planes {
		if err := s.addMaps(ctx, p, slice); err != nil {
			return err
		}
	}
	if len(on.drawn) == 2 {
		p.Chart.Scale = s.responseScale()
		p.say("The ground is shaded by the predictions of %s, and each disc by people's answers to a stimulus.", f.Name)
	} else {
		p.Chart.Height = 110
		p.say("The curve is the prediction of %s along the dimension.", f.Name)
	}
	if f.Groups > s.conditions {
		p.say("The predictions are the mean of its groups'.")
	}
	if len(on.held) > 0 && !planes[0].sliced {
		held := strings.Join(each(on.held, func(d dimension) string { return d.Name }), " and ")
		p.say("The ground is at the median of %s, and the stimuli are not, so a disc may stand out though the model is right.", held)
	} else if len(on.drawn) == 2 {
		p.say("A disc blends in where the model is right.")
	}
	p.say("The model is fitted to these same answers.")
	p.Chart.Panels = firstOf(p, p.Chart.Panels, maxMaps, "panels")
	return nil
}

// addMaps adds a panel of the plane for each condition and response.
func (s *study) addMaps(ctx context.Context, p *Part, on plane) error {
	f, responses := s.best(), s.drawnResponses()
	cells, err := query[mapped](ctx, s.conn, `
		SELECT panel, category, stimulus::int, avg(probability) FROM predict($1, features => $2) AS p
		JOIN (SELECT DISTINCT grp AS in_group, coalesce(matched, '') AS in_match, `+s.condition+` AS panel FROM stimuli($1)) AS s
			ON in_group = grp AND in_match = coalesce(matched, '')
		WHERE `+oneOf("category", responses)+` GROUP BY 1, 2, 3 ORDER BY 3`, f.Name, on.grid())
	if err != nil {
		return err
	}
	exemplars, err := query[exemplar](ctx, s.conn,
		"SELECT DISTINCT "+s.condition+", category, "+on.coordinates()+" FROM stimuli($1) WHERE category IS NOT NULL AND "+on.contains()+" ORDER BY 1, 2, 3, 4", f.Name)
	if err != nil {
		return err
	}
	spots, err := s.spots(ctx, f, on, s.condition, oneOf("response", responses))
	if err != nil {
		return err
	}
	for _, condition := range distinct(spots, func(at spot) string { return at.Panel }) {
		for _, response := range responses {
			own := keep(cells, func(c mapped) bool { return c.Panel == condition && c.Response == response })
			answered := keep(spots, func(at spot) bool { return at.Panel == condition && at.Response == response })
			studied := keep(exemplars, func(e exemplar) bool { return e.Panel == condition })
			var panel chart.Panel
			if len(on.drawn) == 2 {
				panel = s.mapPanel(on, own, answered, studied)
			} else if panel, err = s.gradientPanel(ctx, p, on, own, answered, studied); err != nil {
				return err
			}
			titles := []string{s.responseTitle(s.conditionTitle(condition), response), on.title()}
			panel.Title = strings.Join(keep(titles, func(title string) bool { return title != "" }), ", ")
			p.Chart.Panels = append(p.Chart.Panels, panel)
		}
	}
	return nil
}

func (s *study) mapPanel(on plane, cells []mapped, spots []spot, exemplars []exemplar) chart.Panel {
	ground := chart.Series{Name: s.best().label, Unlisted: true, Mark: chart.Cells}
	for _, c := range cells {
		point := chart.Point{Value: c.Probability}
		point.X, point.XRange = on.drawn[0].cell(c.Cell % on.drawn[0].cells)
		point.Y, point.YRange = on.drawn[1].cell(c.Cell / on.drawn[0].cells)
		ground.Add(point)
	}
	panel := chart.Panel{X: on.drawn[0].axis(), Y: on.drawn[1].axis()}
	panel.Add(ground, discs(spots))
	panel.Add(s.rings(exemplars)...)
	return panel
}

func (s *study) rings(exemplars []exemplar) (all []chart.Series) {
	if len(exemplars) > maxRings {
		return nil
	}
	for _, category := range distinct(exemplars, func(e exemplar) string { return e.Category }) {
		all = append(all, chart.Series{
			Name: "exemplar of “" + category + "”", Mark: chart.Rings, Style: chart.Style(slices.Index(s.responses, category)),
			Points: each(keep(exemplars, func(e exemplar) bool { return e.Category == category }), func(e exemplar) chart.Point { return chart.Point{X: e.X, Y: e.Y} }),
		})
	}
	return all
}

// gradientPanel is the map of a single dimension. The exemplars stand under the curve.
func (s *study) gradientPanel(ctx context.Context, p *Part, on plane, cells []mapped, spots []spot, exemplars []exemplar) (chart.Panel, error) {
	f := s.best()
	panel := chart.Panel{X: on.drawn[0].axis(), Y: chart.Axis{Label: s.responseScale().Label, Span: []float64{0, 1}}}
	if len(spots) == 0 {
		return panel, nil
	}
	curve := chart.Series{Name: f.label, Mark: chart.Line}
	for _, c := range cells {
		x, _ := on.drawn[0].cell(c.Cell)
		curve.Add(chart.Point{X: x, Y: c.Probability})
	}
	rows, err := s.shares(ctx, p, f, cut{
		panel: onePanel, place: "x", join: on.joined(),
		counted: "response = " + literal(spots[0].Response) + " AND " + s.condition + " = " + literal(spots[0].Panel),
	})
	panel.Add(curve, chart.Series{Name: people, Style: chart.Observed, Points: each(rows, func(row share) chart.Point { return row.observedAt(sizeOf(row.Place)) })})
	for i := range exemplars {
		exemplars[i].Y = -0.08
	}
	panel.Add(s.rings(exemplars)...)
	return panel, err
}
