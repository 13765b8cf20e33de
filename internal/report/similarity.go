package report

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"catdb/internal/report/chart"
)

func (s *study) similarity(ctx context.Context, p *Part) error {
	p.say("exp(−sensitivity · distance^shape), with distance under each fit's own weights.")
	p.Chart = &chart.Chart{Columns: 3, Height: 100, SharedY: true}
	var groups []string
	for _, f := range firstOf(p, s.fits, maxDetailed, "fits") {
		estimates, err := s.estimatesOf(ctx, f)
		if err != nil {
			return err
		}
		panel := chart.Panel{Title: f.label, X: chart.Axis{Label: "Distance"}, Y: chart.Axis{Label: "Similarity", Span: []float64{0, 1}}}
		for _, e := range only("sensitivity", estimates) {
			at := slices.IndexFunc(estimates, func(o estimate) bool { return o.Parameter == "shape" && o.Group == e.Group })
			if at < 0 {
				continue
			}
			shape := estimates[at]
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
	if p.Chart.Panels == nil && p.Reason == "" {
		return errUnsuited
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
