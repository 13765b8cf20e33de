package report

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/report/chart"
)

// rateScale is the axes of an ROC.
type rateScale struct {
	x, y, note string
	// bounded is true of rates from 0 to 1.
	bounded bool
	of      func(rate float64) float64
}

var (
	rocScale = rateScale{"False-alarm rate", "Hit rate", "", true, func(rate float64) float64 { return rate }}
	zScale   = rateScale{"z of the false-alarm rate", "z of the hit rate", " Rates of 0 and 1 have no z, and are left out.", false, func(rate float64) float64 {
		// Sums of probabilities may pass 1 by rounding.
		if rate < 1e-12 || rate > 1-1e-12 {
			return math.NaN()
		}
		return distuv.UnitNormal.Quantile(rate)
	}}
)

// roc has a panel for each condition, or for each value of a column.
func (s *study) roc(scale rateScale) func(column string) func(context.Context, *Part) error {
	return func(column string) func(context.Context, *Part) error {
		return func(ctx context.Context, p *Part) error {
			p.say("Each point is the share of targets and of lures that were rated above one step of the scale, with people's answers pooled.%s", scale.note)
			if column == "" {
				return s.rocPanels(ctx, p, scale, cut{panel: s.condition}, s.alongside(p, s.rivals), s.conditionTitle)
			}
			by, err := s.splitBy(ctx, p, column)
			if err != nil {
				return err
			}
			by.panel = by.place
			return s.rocPanels(ctx, p, scale, by.cut, firstOf(p, s.rivals, maxDetailed, "fits"), func(value string) string { return titled(column, by.label(value)) })
		}
	}
}

func (s *study) rocPanels(ctx context.Context, p *Part, scale rateScale, c cut, fits []*fit, title func(string) string) error {
	hits, alarms := make([][]share, len(fits)), make([][]share, len(fits))
	for i, f := range fits {
		var err error
		c.counted = "target"
		if hits[i], err = s.ratedAbove(ctx, p, f, c); err != nil {
			return err
		}
		c.counted = "NOT target"
		if alarms[i], err = s.ratedAbove(ctx, p, f, c); err != nil {
			return err
		}
	}
	p.say("%s", basis(heldoutItems).describe(fits))
	labels := basis(heldoutItems).labels(fits)
	p.Chart = &chart.Chart{Columns: 4, SharedY: scale.bounded}
	for _, value := range firstOf(p, distinct(hits[0], func(row share) string { return row.Panel }), maxMaps, "panels") {
		own := func(row share) bool { return row.Panel == value }
		panel := chart.Panel{Title: title(value), X: chart.Axis{Label: scale.x}, Y: chart.Axis{Label: scale.y}}
		if scale.bounded {
			panel.Add(chart.Series{Mark: chart.Dashed, Points: []chart.Point{xy(0, 0), xy(1, 1)}})
		}
		for i, f := range fits {
			_, predicted := scale.curves(keep(hits[i], own), keep(alarms[i], own))
			predicted.Name, predicted.Style = labels[i], f.style
			panel.Add(predicted)
		}
		observed, _ := scale.curves(keep(hits[0], own), keep(alarms[0], own))
		panel.Add(observed)
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	return nil
}

// ratedAbove gives the share of answers above each step of the scale.
func (s *study) ratedAbove(ctx context.Context, p *Part, f *fit, c cut) ([]share, error) {
	return s.pooled(ctx, p, f, func(cluster string) string {
		return `SELECT * FROM (
		SELECT panel, (rating - 1)::text AS place, sum(chosen) OVER own AS n, sum(chosen) OVER higher AS chosen, sum(expected) OVER higher AS expected
		FROM (
			SELECT (` + c.panel + `)::text AS panel, response::int AS rating, dense_rank() OVER (ORDER BY ` + cluster + `) AS unit,
				sum(chosen) AS chosen, sum(n * predicted) AS expected
			FROM ` + c.from(f) + ` GROUP BY 1, 2, ` + cluster + `
		) AS ratings WINDOW own AS (PARTITION BY panel, unit), higher AS (PARTITION BY panel, unit ORDER BY rating DESC)
	) AS steps WHERE place <> '0'`
	})
}

// curves pairs the rates at each step. There are none without both targets and lures.
func (scale rateScale) curves(hits, alarms []share) (observed, predicted chart.Series) {
	observed = chart.Series{Name: people, Style: chart.Observed}
	predicted = chart.Series{Mark: chart.Trace}
	scaled := func(r chart.Range) chart.Range { return chart.Range{Low: scale.of(r.Low), High: scale.of(r.High)} }
	for i, hit := range hits[:min(len(hits), len(alarms))] {
		alarm, label := alarms[i], "above "+hit.Place
		observed.Add(chart.Point{
			X: scale.of(alarm.Observed), Y: scale.of(hit.Observed), XRange: scaled(alarm.interval), YRange: scaled(hit.interval),
			Label: label, N: hit.N + alarm.N,
		})
		predicted.Add(chart.Point{X: scale.of(alarm.Predicted), Y: scale.of(hit.Predicted), Label: label})
	}
	return observed, predicted
}

func (s *study) ratings(ctx context.Context, p *Part) error {
	p.say("How often each rating was given. The lowest is “sure new”.")
	fits := firstOf(p, s.rivals, maxDetailed, "fits")
	panels, err := s.panels(ctx, p, fits, profile{
		cut: cut{panel: probeKind, place: "response", counted: "true"},
		x:   "Rating", y: "Share of answers", title: namedKinds("Targets", "Lures"),
	})
	p.say("%s", basis(heldoutItems).describe(fits))
	p.Chart = profileChart(panels, 2)
	return err
}
