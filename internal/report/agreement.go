package report

import (
	"context"
	"fmt"
	"math"
	"slices"

	"catdb/internal/report/chart"
)

const (
	maxDots  = 1000 // in a panel; more are binned
	binsWide = 25
	// With fewer answers for each, points lie in rows, and need the line of their means.
	fewAnswers = 5
)

// proportions returns a query for predicted, observed, n and target, of the fit $1. It pools many groups.
func (f *fit) proportions() string {
	// Of two categories, the second only mirrors the first. Each has a bias, which is the quick way to list them.
	item, cells := "stimulus, category", `SELECT matched, stimulus, category, predicted, observed, n::float8 AS n, true AS target
		FROM `+f.predictions()+` AS p WHERE category IS DISTINCT FROM (
			SELECT max(element) FROM models.parameters WHERE fit = $1 AND parameter = 'bias' HAVING count(DISTINCT element) = 2)`
	if f.recognition {
		item, cells = "study, probe", "SELECT matched, study, probe, predicted, observed, n::float8 AS n, target FROM "+f.predictions()+" AS p"
	}
	if !f.summarized() {
		return cells
	}
	return `SELECT sum(predicted * n) / sum(n) AS predicted, sum(observed * n) / sum(n) AS observed, sum(n) AS n, target
		FROM (` + cells + ") AS own GROUP BY target, matched, " + item
}

func (s *study) agreement(ctx context.Context, p *Part) error {
	what := "proportion"
	if s.best().recognition {
		what = "P(yes)"
		p.say("A point for each list and probe.")
	} else {
		p.say("A point for each stimulus and category, or for the first category of two.")
	}
	fits, binned := firstOf(p, s.fits, maxDetailed, "fits"), false
	p.Chart = &chart.Chart{Columns: 3, Width: 150, Height: 150}
	if len(fits) == 4 {
		p.Chart.Columns, p.Chart.Width, p.Chart.Height = 4, 115, 115
	}
	for i, f := range fits {
		g, err := s.bins(ctx, f)
		series := []chart.Series{g.shades}
		if binned = binned || g.points > maxDots; err == nil && g.points <= maxDots {
			series, err = s.dots(ctx, f, chart.Style(i))
		}
		if err != nil {
			return err
		}
		if g.points > maxDots || g.answers < fewAnswers*g.points {
			series = append(series, g.means)
		}
		panel := chart.Panel{Title: f.Name, X: chart.Axis{Label: "Fitted prediction"}, Series: append(series, diagonal)}
		if heldoutItems(f) {
			panel.X.Label = "Held-out prediction"
		}
		if i%p.Chart.Columns == 0 {
			panel.Y.Label = "Observed " + what
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	p.say("%s", basis(heldoutItems).describe(fits))
	if slices.ContainsFunc(fits, (*fit).summarized) {
		p.say("Fits of more than %d groups are pooled over them.", maxGroups)
	}
	if binned {
		p.say("Past %s points they are binned, and shaded by the logarithm of their number.", whole(maxDots))
	}
	return s.agreementTable(ctx, p)
}

var diagonal = chart.Series{Mark: chart.Guide, Points: []chart.Point{xy(0, 0), xy(1, 1)}}

func (s *study) dots(ctx context.Context, f *fit, style chart.Style) ([]chart.Series, error) {
	rows, err := query[struct {
		Predicted, Observed number
		Target              bool
	}](ctx, s.conn, "SELECT predicted, observed, target FROM ("+f.proportions()+") AS cells ORDER BY 1, 2", f.Name)
	if err != nil {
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

// grid is shaded by its numbers of points, under a line through the means of ten ranges of the predictions.
type grid struct {
	shades, means   chart.Series
	points, answers int
}

func (s *study) bins(ctx context.Context, f *fit) (grid, error) {
	rows, err := query[struct{ X, Y, Points, N, Predicted, Observed number }](ctx, s.conn, fmt.Sprintf(`
		SELECT least(floor(predicted * %[2]d), %[2]d - 1), least(floor(observed * %[2]d), %[2]d - 1),
			count(*)::float8, sum(n), sum(predicted * n), sum(observed * n)
		FROM (%[1]s) AS cells GROUP BY 1, 2 ORDER BY 1, 2`, f.proportions(), binsWide), f.Name)
	if err != nil {
		return grid{}, err
	}
	const side, steps = 1.0 / binsWide, 10
	g := grid{shades: chart.Series{Mark: chart.Bins}, means: chart.Series{Name: "mean observed", Mark: chart.Line, Style: 5}}
	var fullest number
	var sums [steps]struct{ n, predicted, observed number }
	for _, row := range rows {
		sum := &sums[int(row.X)*steps/binsWide]
		sum.n, sum.predicted, sum.observed = sum.n+row.N, sum.predicted+row.Predicted, sum.observed+row.Observed
		g.points, g.answers, fullest = g.points+int(row.Points), g.answers+int(row.N), max(fullest, row.Points)
	}
	for _, row := range rows {
		g.shades.Points = append(g.shades.Points, chart.Point{
			X: float64(row.X+0.5) * side, Y: float64(row.Y+0.5) * side, High: side, Value: math.Log(2*float64(row.Points)) / math.Log(2*float64(fullest)),
		})
	}
	for _, sum := range sums {
		g.means.Points = append(g.means.Points, xy(sum.predicted/sum.n, sum.observed/sum.n))
	}
	return g, nil
}

func (s *study) agreementTable(ctx context.Context, p *Part) error {
	table := Table{Columns: columns(2, "Fit", "Predictions", "RMSD", "r", "Accuracy"), Note: "Accuracy is the share of answers that equal the model's top choice."}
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
