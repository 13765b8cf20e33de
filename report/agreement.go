package report

import (
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/report/chart"
)

const (
	mostDots = 1000 // in a panel; more are binned
	binsWide = 25
)

// proportions returns a query for predicted, observed and n, of the fit $1. It pools many groups.
func (f *fit) proportions() string {
	group := "grp"
	if f.Groups > mostGroups {
		group = "''::text"
	}
	if f.recognition {
		return `SELECT sum(p_yes * n) / sum(n)::float8 AS predicted, sum(observed * n) / sum(n)::float8 AS observed, sum(n)::float8 AS n, target
			FROM models.list_predictions WHERE fit = $1 GROUP BY ` + group + `, study, probe, target`
	}
	// Of two categories, the second only mirrors the first.
	return `SELECT sum(probability * n) / sum(n)::float8 AS predicted, sum(observed * n) / sum(n)::float8 AS observed, sum(n)::float8 AS n, true AS target
		FROM models.predictions WHERE fit = $1 AND category IS DISTINCT FROM (
			SELECT max(category) FROM models.predictions WHERE fit = $1 HAVING count(DISTINCT category) = 2)
		GROUP BY ` + group + `, stimulus, category`
}

func (s *study) agreement(ctx context.Context, p *Part) error {
	what := "proportion"
	if s.best().recognition {
		what = "P(yes)"
		p.say("A point for each list and probe.")
	} else {
		p.say("A point for each stimulus and category, or for the first category of two.")
	}
	fits, binned := firstOf(p, s.fits, mostDetailed, "fits"), false
	p.Chart = &chart.Chart{Columns: 3, Width: 150, Height: 150}
	if len(fits) == 4 {
		p.Chart.Columns, p.Chart.Width, p.Chart.Height = 4, 115, 115
	}
	for i, f := range fits {
		series, err := s.dots(ctx, f, chart.Style(i))
		if err == nil && series == nil {
			series, err = s.bins(ctx, f)
			binned = true
		}
		if err != nil {
			return err
		}
		panel := chart.Panel{Title: f.Name, X: chart.Axis{Label: "Predicted " + what}, Series: append(series, diagonal)}
		if i%p.Chart.Columns == 0 {
			panel.Y.Label = "Observed " + what
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	if slices.ContainsFunc(fits, func(f *fit) bool { return f.Groups > mostGroups }) {
		p.say("Fits of more than %d groups are pooled over them.", mostGroups)
	}
	if binned {
		p.say("Past %s points they are binned, and shaded by the logarithm of their number.", whole(mostDots))
	}
	return s.agreementTable(ctx, p)
}

var diagonal = chart.Series{Mark: chart.Guide, Points: []chart.Point{xy(0, 0), xy(1, 1)}}

// dots returns nil where there are too many.
func (s *study) dots(ctx context.Context, f *fit, style chart.Style) ([]chart.Series, error) {
	rows, err := query[struct {
		Predicted, Observed number
		Target              bool
	}](ctx, s.conn, fmt.Sprintf("SELECT predicted, observed, target FROM (%s) AS cells ORDER BY 1, 2 LIMIT %d", f.proportions(), mostDots+1), f.Name)
	if err != nil || len(rows) > mostDots {
		return nil, err
	}
	series := []chart.Series{{Mark: chart.Cloud, Style: style}}
	if f.recognition {
		series = []chart.Series{{Name: "targets", Mark: chart.Cloud}, {Name: "lures", Mark: chart.Cloud, Style: 1}}
	}
	for _, row := range rows {
		own := &series[0]
		if !row.Target {
			own = &series[1]
		}
		own.Points = append(own.Points, xy(row.Predicted, row.Observed))
	}
	return series, nil
}

// bins shades a grid by its numbers of points, under a line through the means of ten ranges of the predictions.
func (s *study) bins(ctx context.Context, f *fit) ([]chart.Series, error) {
	rows, err := query[struct{ X, Y, Points, N, Predicted, Observed number }](ctx, s.conn, fmt.Sprintf(`
		SELECT least(floor(predicted * %[2]d), %[2]d - 1), least(floor(observed * %[2]d), %[2]d - 1),
			count(*)::float8, sum(n), sum(predicted * n), sum(observed * n)
		FROM (%[1]s) AS cells GROUP BY 1, 2 ORDER BY 1, 2`, f.proportions(), binsWide), f.Name)
	if err != nil {
		return nil, err
	}
	const side, steps = 1.0 / binsWide, 10
	var fullest number
	var sums [steps]struct{ n, predicted, observed number }
	for _, row := range rows {
		sum := &sums[int(row.X)*steps/binsWide]
		sum.n, sum.predicted, sum.observed, fullest = sum.n+row.N, sum.predicted+row.Predicted, sum.observed+row.Observed, max(fullest, row.Points)
	}
	grid, means := chart.Series{Mark: chart.Bins}, chart.Series{Name: "mean observed", Mark: chart.Line, Style: 5}
	for _, row := range rows {
		grid.Points = append(grid.Points, chart.Point{
			X: float64(row.X+0.5) * side, Y: float64(row.Y+0.5) * side, High: side, Value: math.Log(2*float64(row.Points)) / math.Log(2*float64(fullest)),
		})
	}
	for _, sum := range sums {
		means.Points = append(means.Points, xy(sum.predicted/sum.n, sum.observed/sum.n))
	}
	return []chart.Series{grid, means}, nil
}

func (s *study) agreementTable(ctx context.Context, p *Part) error {
	table := Table{Columns: columns(1, "Fit", "RMSD", "r", "Accuracy"), Note: "Accuracy is the share of answers that equal the model's top choice."}
	fits := s.fits[:min(len(s.fits), mostFits)]
	for _, f := range fits {
		row, err := s.scoresOf(ctx, f, "all")
		if err != nil {
			return err
		}
		table.add(f.Name, row.RMSD.decimals(4), row.R.decimals(3), row.Accuracy.decimals(3))
	}
	if slices.ContainsFunc(fits, func(f *fit) bool { return f.Groups > 1 }) {
		table.Note += " RMSD and r are means over groups."
	}
	p.Tables = []Table{table}
	return nil
}
