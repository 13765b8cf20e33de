package report

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"catdb/internal/report/chart"
)

const (
	maxLengths = 8
	// These stand for lags, and sort after them.
	unplacedLag = 1000 // a target whose id is not in its list
	lureLag     = 1001
)

func (s *study) recognitionSteps() []step {
	steps := []step{{"Observed against predicted", s.agreement}, {"Accuracy by list length", s.byLength}, {"Accuracy by lag", s.byLag}}
	if len(s.By) == 0 {
		steps = append(steps, step{"Hits and false alarms", func(ctx context.Context, p *Part) error { return s.rates(ctx, p, "") }})
	}
	for _, column := range s.By {
		steps = append(steps, step{"Hits and false alarms by " + column, func(ctx context.Context, p *Part) error { return s.rates(ctx, p, column) }})
	}
	return append(steps, step{"Similarity curve", s.similarity}, step{"Worst-fitted lists", s.misfits})
}

// accuracy is the share of right answers to the trials at one place of one panel.
type accuracy struct {
	Panel, Place        int
	Observed, Predicted number
}

// accuracies sorts each rival's trials by two expressions, which may use length and lag.
func (s *study) accuracies(ctx context.Context, p *Part, panel, place string) (byFit [][]accuracy, err error) {
	fits := firstOf(p, s.rivals, maxDetailed, "fits")
	p.say("%s", basis(heldoutItems).describe(fits))
	for _, f := range fits {
		rows, err := query[accuracy](ctx, s.conn, `
			SELECT `+panel+`, `+place+`, sum(n * CASE WHEN target THEN observed ELSE 1 - observed END) / sum(n)::float8,
				sum(n * CASE WHEN target THEN predicted ELSE 1 - predicted END) / sum(n)::float8
			FROM (
				SELECT *, cardinality(study) AS length,
					CASE WHEN target THEN coalesce(array_position(list_reverse(study), probe) - 1, $2::int) ELSE $3::int END AS lag
				FROM `+f.predictions()+` AS p
			) AS lists GROUP BY 1, 2 ORDER BY 1, 2`, f.Name, unplacedLag, lureLag)
		if err != nil {
			return nil, err
		}
		byFit = append(byFit, rows)
	}
	return byFit, nil
}

// accuracyPanel draws people as dots and each fit as a line. Places from apart on are not joined to the line.
func (s *study) accuracyPanel(byFit [][]accuracy, panel, apart int, name func(place int) string) chart.Panel {
	var places []int
	drawn, people := chart.Panel{}, chart.Series{Name: "people", Style: chart.Observed}
	labels := basis(heldoutItems).labels(s.rivals[:len(byFit)])
	for i, rows := range byFit {
		line, dots := chart.Series{Mark: chart.Line, Style: chart.Style(i)}, chart.Series{Name: labels[i], Style: chart.Style(i)}
		for _, row := range rows {
			drawn.Y.Span = append(drawn.Y.Span, float64(row.Observed), float64(row.Predicted), 1)
			if row.Panel != panel {
				continue
			}
			x := number(place(&places, row.Place))
			if dots.Points = append(dots.Points, xy(x, row.Predicted)); row.Place < apart {
				line.Points = append(line.Points, xy(x, row.Predicted))
			}
			if i == 0 {
				people.Points = append(people.Points, xy(x, row.Observed))
			}
		}
		drawn.Series = append(drawn.Series, line, dots)
	}
	for _, at := range places {
		drawn.X.Names = append(drawn.X.Names, name(at))
	}
	drawn.Series = append(drawn.Series, people)
	return drawn
}

func (s *study) byLength(ctx context.Context, p *Part) error {
	p.say("The share of right answers, pooled over all trials.")
	byFit, err := s.accuracies(ctx, p, "CASE WHEN target THEN 0 ELSE 1 END", "length")
	if err != nil {
		return err
	}
	p.Chart = &chart.Chart{Columns: 2, Width: 200, Height: 140}
	for i, title := range []string{"Targets", "Lures"} {
		if panel := s.accuracyPanel(byFit, i, math.MaxInt, strconv.Itoa); panel.X.Names != nil {
			panel.Title, panel.X.Label, panel.Y.Label = title, "List length", "Proportion correct"
			p.Chart.Panels = append(p.Chart.Panels, panel)
		}
	}
	return nil
}

func (s *study) byLag(ctx context.Context, p *Part) error {
	p.say("Lag 0 is the last item studied, and a repeated item counts where it came last.")
	byFit, err := s.accuracies(ctx, p, "length", "lag")
	if err != nil {
		return err
	}
	var lengths []int
	for _, row := range byFit[0] {
		place(&lengths, row.Panel)
	}
	if !slices.ContainsFunc(byFit[0], func(row accuracy) bool { return row.Place < unplacedLag }) {
		return errors.New("no target has the id of an item in its list, so the lags are unknown")
	}
	if slices.ContainsFunc(byFit[0], func(row accuracy) bool { return row.Place == unplacedLag }) {
		p.say("A target whose id is not in its list stands at “?”.")
	}
	lengths = firstOf(p, lengths, maxLengths, "list lengths")
	columns := min(len(lengths), 4)
	p.Chart = &chart.Chart{Columns: columns, Width: min(300, 480/float64(columns)), Height: 140}
	for i, length := range lengths {
		panel := s.accuracyPanel(byFit, length, unplacedLag, lagName)
		if panel.Title, panel.X.Label = "Lists of "+strconv.Itoa(length), "Lag"; i%columns == 0 {
			panel.Y.Label = "Proportion correct"
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	return nil
}

func lagName(lag int) string {
	switch lag {
	case unplacedLag:
		return "?"
	case lureLag:
		return "lure"
	}
	return strconv.Itoa(lag)
}

func (s *study) similarity(ctx context.Context, p *Part) error {
	p.say("exp(−sensitivity · distance^shape), with distance under each fit's own weights.")
	p.Chart = &chart.Chart{Columns: 3, Width: 150, Height: 120}
	var groups []string
	for _, f := range firstOf(p, s.fits, maxDetailed, "fits") {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		panel := chart.Panel{Title: f.Name, X: chart.Axis{Label: "Distance"}, Y: chart.Axis{Label: "Similarity", Span: []float64{0, 1}}}
		for _, e := range only("sensitivity", estimates) {
			shape := estimates[slices.IndexFunc(estimates, func(o estimate) bool { return o.Parameter == "shape" && o.Group == e.Group })]
			if !e.Value.finite() || !shape.Value.finite() {
				p.lacks(strings.TrimSuffix(f.Name+", "+e.Group, ", "), errors.New("its sensitivity or shape diverged, or is not identified"))
				continue
			}
			curve := chart.Series{Name: e.Group, Mark: chart.Line, Style: chart.Style(place(&groups, e.Group))}
			if curve.Points, err = s.similarityCurve(ctx, e.Value, shape.Value); err != nil {
				return err
			}
			panel.Series = append(panel.Series, curve)
		}
		if panel.Series == nil {
			continue
		}
		if p.Chart.Panels = append(p.Chart.Panels, panel); f.summarized() {
			p.say("%s is drawn at the median parameters of its %s groups.", f.Name, whole(f.Groups))
		}
	}
	if p.Chart.Panels == nil {
		p.Chart, p.Caption = nil, ""
	}
	return nil
}

// similarityCurve runs until similarity has fallen to e⁻⁴.
func (s *study) similarityCurve(ctx context.Context, sensitivity, shape number) ([]chart.Point, error) {
	const steps = 60
	rows, err := query[struct{ Distance, Similarity number }](ctx, s.conn, `
		SELECT distance, similarity(ARRAY[0::float8], ARRAY[distance], $1::float8, ARRAY[1::float8], $2::float8)
		FROM (SELECT step * $3::float8 AS distance FROM generate_series(0, $4::int) AS step) AS distances ORDER BY 1`,
		float64(sensitivity), float64(shape), math.Pow(4/float64(sensitivity), 1/float64(shape))/steps, steps)
	points := make([]chart.Point, len(rows))
	for i, row := range rows {
		points[i] = xy(row.Distance, row.Similarity)
	}
	return points, err
}
