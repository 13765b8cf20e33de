package report

import (
	"cmp"
	"context"
	"slices"

	"catdb/internal/report/chart"
)

const (
	maxValues = 24 // of a column, as rows of a figure
	rangesOf  = 10 // a column such as response time is cut into so many
)

// rate is how often people said "yes" at one value of a column, and how often the model does.
type rate struct {
	Value                                                  string
	Targets, Lures                                         int
	Hits, PredictedHits, FalseAlarms, PredictedFalseAlarms number
}

// ratesOf goes by the fit's own groups if no column is named.
func (s *study) ratesOf(ctx context.Context, f *fit, column string, heldout bool) ([]rate, error) {
	rows, err := query[rate](ctx, s.conn, `SELECT grp, n_targets, n - n_targets, hits, predicted_hits, false_alarms, predicted_false_alarms
		FROM evaluate($1, group_by => nullif($2, ''), heldout => $3) WHERE band = 'all'`, f.Name, column, heldout)
	slices.SortFunc(rows, func(a, b rate) int { return compareNames(a.Value, b.Value) })
	return rows, err
}

func (s *study) rates(ctx context.Context, p *Part, column string) error {
	p.say("The share of “yes” to targets and to lures.")
	fits, heldout := s.rivals, basis(neverHeldout) // evaluate has held-out scores only by the fit's own groups
	if column == "" {
		heldout = heldoutScores
		fits = slices.DeleteFunc(slices.Clone(fits), func(f *fit) bool { return f.GroupBy != s.best().GroupBy })
		p.say("--by COLUMN splits them by any column of the trials.")
	}
	fits = firstOf(p, fits, maxDetailed, "fits")
	byFit := make([][]rate, len(fits))
	for i, f := range fits {
		var err error
		if byFit[i], err = s.ratesOf(ctx, f, column, heldout(f)); err != nil {
			return err
		}
	}
	label, values := cmp.Or(column, s.best().GroupBy), len(byFit[0])
	if values > maxValues && sparse(byFit[0]) {
		p.say("The %s values are pooled in ranges with about as many trials each.", whole(values))
		for i := range byFit {
			byFit[i] = inRanges(byFit[i])
		}
	}
	if len(byFit[0]) > maxValues {
		p.say("There is a point for each value of %s.", label)
		p.say("%s", heldout.describe(fits[:1]))
		p.Chart = rateCloud(firstOf(p, byFit[0], maxDots, "values"), fits[0].Name)
		return nil
	}
	p.say("%s", heldout.describe(fits))
	p.Chart, p.Tables = rateRows(label, heldout.labels(fits), byFit), []Table{rateTable(label, fits[0], byFit[0])}
	return nil
}

// sparse is true where the values have too few trials each to give rates.
func sparse(rows []rate) bool {
	const enough = 20
	return trialsIn(rows) < enough*len(rows)
}

func trialsIn(rows []rate) (trials int) {
	for _, row := range rows {
		trials += row.Targets + row.Lures
	}
	return trials
}

// inRanges pools neighbouring values.
func inRanges(rows []rate) (ranges []rate) {
	total, seen, from := trialsIn(rows), 0, 0
	for i, row := range rows {
		if seen += row.Targets + row.Lures; seen*rangesOf >= total*(len(ranges)+1) || i == len(rows)-1 {
			ranges, from = append(ranges, pooled(rows[from:i+1])), i+1
		}
	}
	return ranges
}

func pooled(rows []rate) rate {
	sum := rate{Value: rows[0].Value + " to " + rows[len(rows)-1].Value}
	for _, row := range rows {
		if n := number(row.Targets); n > 0 {
			sum.Targets, sum.Hits, sum.PredictedHits = sum.Targets+row.Targets, sum.Hits+n*row.Hits, sum.PredictedHits+n*row.PredictedHits
		}
		if n := number(row.Lures); n > 0 {
			sum.Lures, sum.FalseAlarms, sum.PredictedFalseAlarms = sum.Lures+row.Lures, sum.FalseAlarms+n*row.FalseAlarms, sum.PredictedFalseAlarms+n*row.PredictedFalseAlarms
		}
	}
	sum.Hits, sum.PredictedHits = sum.Hits/number(sum.Targets), sum.PredictedHits/number(sum.Targets)
	sum.FalseAlarms, sum.PredictedFalseAlarms = sum.FalseAlarms/number(sum.Lures), sum.PredictedFalseAlarms/number(sum.Lures)
	return sum
}

func rateRows(label string, fits []string, byFit [][]rate) *chart.Chart {
	var values []string
	for _, row := range byFit[0] {
		values = append(values, row.Value)
	}
	panel := func(name string, y chart.Axis, of func(rate) (observed, predicted number)) chart.Panel {
		drawn := chart.Panel{X: chart.Axis{Label: name, Span: []float64{0, 1}}, Y: y}
		people := chart.Series{Name: "people", Mark: chart.Limits, Style: chart.Observed}
		for i, rows := range byFit {
			dots := chart.Series{Name: fits[i], Style: chart.Style(i)}
			for _, row := range rows {
				at := slices.Index(values, row.Value)
				observed, predicted := of(row)
				if i == 0 {
					people.Points = append(people.Points, xy(observed, number(at)))
				}
				if at >= 0 {
					dots.Points = append(dots.Points, xy(predicted, number(at)+0.7*((number(i)+0.5)/number(len(byFit))-0.5)))
				}
			}
			drawn.Series = append(drawn.Series, dots)
		}
		drawn.Series = append([]chart.Series{people}, drawn.Series...)
		return drawn
	}
	return &chart.Chart{Columns: 2, Width: 220, Height: max(50, float64(len(values)*(12+4*len(fits)))), Panels: []chart.Panel{
		panel("Hit rate", chart.Axis{Label: label, Names: values}, func(r rate) (number, number) { return r.Hits, r.PredictedHits }),
		panel("False-alarm rate", chart.Axis{Names: values, Bare: true}, func(r rate) (number, number) { return r.FalseAlarms, r.PredictedFalseAlarms }),
	}}
}

func rateCloud(rows []rate, fit string) *chart.Chart {
	people, model := chart.Series{Mark: chart.Cloud, Style: chart.Observed}, chart.Series{Mark: chart.Cloud}
	for _, row := range rows {
		people.Points = append(people.Points, xy(row.FalseAlarms, row.Hits))
		model.Points = append(model.Points, xy(row.PredictedFalseAlarms, row.PredictedHits))
	}
	x, y := chart.Axis{Label: "False-alarm rate"}, chart.Axis{Label: "Hit rate"}
	return &chart.Chart{Columns: 2, Width: 180, Height: 180, Panels: []chart.Panel{
		{Title: "People", X: x, Y: y, Series: []chart.Series{diagonal, people}},
		{Title: fit, X: x, Y: y, Series: []chart.Series{diagonal, model}},
	}}
}

func rateTable(label string, f *fit, rows []rate) Table {
	table := Table{
		Columns: columns(1, label, "Targets", "Hits", "Predicted", "Lures", "False alarms", "Predicted"),
		Note:    "The predictions are those of " + f.Name + ".",
	}
	for _, r := range rows {
		table.add(r.Value, whole(r.Targets), r.Hits.decimals(3), r.PredictedHits.decimals(3), whole(r.Lures), r.FalseAlarms.decimals(3), r.PredictedFalseAlarms.decimals(3))
	}
	return table
}
