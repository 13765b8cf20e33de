package report

import (
	"context"
	"fmt"
	"slices"

	"catdb/internal/report/chart"
)

const (
	maxDots   = 600 // in a panel; more are binned
	maxBarred = 130 // dots that can each have an error bar
	maxMarked = 12  // kinds of dot in a panel
	binsWide  = 25
	// tenth is SQL for the range that a prediction lies in.
	tenth = "least(floor(predicted * 10), 9)::int"
)

func (s *study) agreementOfChoices(ctx context.Context, p *Part) error {
	c, what := cut{panel: s.condition, counted: "true"}, "share of answers"
	if !s.repeated() {
		c.panel = onePanel // the conditions' means would hide each other
	}
	if len(s.responses) == 2 {
		c.counted, what = "response = "+literal(s.responses[0]), "share of “"+s.responses[0]+"” answers"
	}
	if err := s.agreement(ctx, p, c, what, s.conditionTitle); err != nil {
		return err
	}
	return s.agreementTable(ctx, p)
}

// agreement has a panel for each fit. The cut's panels are kinds of dot, which have names.
func (s *study) agreement(ctx context.Context, p *Part, c cut, what string, name func(string) string) error {
	item := "stimulus and response"
	if s.best().recognition() {
		item = "list and probe"
	} else if len(s.responses) == 2 {
		item = "stimulus"
	}
	points := s.items * len(s.drawnResponses())
	dotted := s.repeated() && points <= maxDots
	barred := dotted && points <= maxBarred
	binned := s.repeated() && !dotted
	means := c
	means.place = tenth
	if s.repeated() {
		means.panel = onePanel
	}
	switch {
	case dotted:
		p.say("A point for each %s.", item)
	case binned:
		p.say("The shades count the points, one for each %s.", item)
	}
	if !barred {
		p.say("The means pool the answers in ten ranges of the predictions.")
	}
	fits := s.alongside(p, s.rivals)
	p.say("%s", basis(heldoutItems).describe(fits))
	c.place = "concat_ws(', ', nullif(" + s.condition + ", ''), array_to_string(study, ' '), stimulus, response)"
	p.Chart = &chart.Chart{Columns: 4, SharedY: true, Wide: len(fits) > 1 && (dotted && points > maxValues || !s.repeated() && c.panel != onePanel)}
	marks := marker{name: name}
	for _, f := range fits {
		panel := chart.Panel{Title: f.label, X: chart.Axis{Label: "Fitted prediction"}, Y: chart.Axis{Label: "Observed " + what}}
		if heldoutItems(f) {
			panel.X.Label = "Held-out prediction"
		}
		if binned {
			if err := s.addBins(ctx, f, c, &panel, p.Chart); err != nil {
				return err
			}
		}
		if dotted {
			rows, err := s.shares(ctx, p, f, c)
			if err != nil {
				return err
			}
			panel.Add(marks.items(rows, barred)...)
		}
		if !barred {
			p.units = nil
			rows, err := s.shares(ctx, p, f, means)
			if err != nil {
				return err
			}
			panel.Add(marks.means(rows)...)
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	addDiagonals(p.Chart.Panels)
	return nil
}

// addDiagonals draws the line of equality through all the points, so that both axes of every panel have one range.
func addDiagonals(panels []chart.Panel) {
	var values []float64
	for _, panel := range panels {
		values = slices.Concat(values, panel.Values(true), panel.Values(false))
	}
	if len(values) == 0 {
		return
	}
	least, most := number(slices.Min(values)), number(slices.Max(values))
	for i := range panels {
		panels[i].Add(chart.Series{Mark: chart.Dashed, Points: []chart.Point{xy(least, least), xy(most, most)}})
	}
}

// marker gives each kind of dot the same style in every panel.
type marker struct {
	name  func(kind string) string
	kinds []string
}

func (m *marker) series(rows []share, mark chart.Mark, point func(share) chart.Point) (all []chart.Series) {
	for _, kind := range distinct(rows, func(row share) string { return row.Panel }) {
		series := chart.Series{Mark: mark, Style: chart.Style(place(&m.kinds, kind))}
		if kind != "" {
			series.Name = m.name(kind)
		}
		series.Points = each(keep(rows, func(row share) bool { return row.Panel == kind }), point)
		all = append(all, series)
	}
	return all
}

func (m *marker) items(rows []share, barred bool) []chart.Series {
	return m.series(rows, chart.Cloud, func(row share) chart.Point {
		point := row.observedAt(row.Predicted)
		if point.Label = row.Place; !barred {
			point.YRange = chart.Range{}
		}
		return point
	})
}

// means leaves out the ranges that have too few answers to show anything.
func (m *marker) means(rows []share) []chart.Series {
	rows = keep(rows, func(row share) bool { return row.N == 0 || row.N >= minTrials })
	all := m.series(rows, chart.Dots, func(row share) chart.Point { return row.observedAt(row.Predicted) })
	if len(all) == 1 && all[0].Name == "" {
		all[0].Name, all[0].Style = "mean observed", chart.Observed
	}
	return all
}

// addBins shades a grid by its numbers of points, and widens the chart's scale to hold them.
func (s *study) addBins(ctx context.Context, f *fit, c cut, panel *chart.Panel, in *chart.Chart) error {
	rows, err := query[struct{ X, Y, Points float64 }](ctx, s.conn, fmt.Sprintf(`
		SELECT least(floor(predicted * %[3]d), %[3]d - 1), least(floor(observed * %[3]d), %[3]d - 1), count(*)::float8
		FROM (
			SELECT sum(n * predicted) / sum(n) AS predicted, sum(chosen) / sum(n) AS observed, %[2]s
			FROM %[1]s GROUP BY 3, stimulus, study, target, response
		) AS points GROUP BY 1, 2 ORDER BY 1, 2`, c.from(f), s.condition, binsWide), f.Name)
	if in.Scale == nil {
		in.Scale = &chart.Scale{Label: "Points in a square", Min: 1, Max: 10, Kind: chart.Logarithmic}
	}
	side := func(bin float64) chart.Range { return chart.Range{Low: bin / binsWide, High: (bin + 1) / binsWide} }
	cells := chart.Series{Mark: chart.Cells}
	for _, row := range rows {
		cells.Add(chart.Point{X: (row.X + 0.5) / binsWide, Y: (row.Y + 0.5) / binsWide, XRange: side(row.X), YRange: side(row.Y), Value: row.Points})
		in.Scale.Max = max(in.Scale.Max, row.Points)
	}
	panel.Add(cells)
	return err
}

func (s *study) agreementTable(ctx context.Context, p *Part) error {
	if s.best().Time != "" || s.uncounted {
		return nil // evaluate needs counts of choices
	}
	table := Table{Columns: columns(2, "Fit", "Predictions", "RMSD", "r", "Accuracy"), Note: "Accuracy is the share of answers that equal the model's top choice."}
	if !s.best().recognition() {
		table.Note = "RMSD and r are over the shares of all the responses, so a bias toward one raises r. " + table.Note
	}
	fits, sparse := s.fits[:min(len(s.fits), maxFits)], false
	for _, f := range fits {
		row, err := s.scoresOf(ctx, f, "all")
		if err != nil {
			return err
		}
		predictions := "fitted"
		if heldoutScores(f) {
			predictions = "held out"
		}
		table.add(f.Name, predictions, row.RMSD.decimals(4), row.R.decimals(3), row.Accuracy.decimals(3))
		sparse = sparse || row.Answers < fewAnswers*row.Items
	}
	if table.Note += groupNote(fits); sparse {
		table.Note += " A proportion of so few answers is noisy, so even the true model would have a high RMSD and a low r."
	}
	p.Tables = []Table{table}
	return nil
}
