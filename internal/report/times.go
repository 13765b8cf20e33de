package report

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/report/chart"
)

var timeQuantiles = []float64{0.1, 0.3, 0.5, 0.7, 0.9}

// timeCell is one response to one stimulus. Its quantiles are the means of those of the groups that gave it often enough.
type timeCell struct {
	Panel, Stimulus, Response string
	N                         float64
	Observed, Predicted       []float64
}

// personTimes is the times that one person took in a cell, in order.
type personTimes struct {
	Panel, Stimulus, Response string
	Times, Weights            []float64
}

// inTimeCell joins the rows of answers to those of the predicted times.
const inTimeCell = ` AS a JOIN (
		SELECT grp AS in_group, coalesce(matched, '') AS in_match, stimulus AS id, coalesce(study, '{}') AS list, response AS given, n AS answered, mean_rt
		FROM predict_times($1)
	) AS t ON in_group = grp AND in_match = coalesce(matched, '') AND id = stimulus AND list = coalesce(study, '{}') AND given = response`

func (s *study) times(ctx context.Context, p *Part) error {
	switch f := s.best(); {
	case f.Time == "":
		return errUnsuited
	case f.recognition() || s.stimuli > maxValues || !s.repeated():
		return s.meanTimes(ctx, p)
	}
	fits := firstOf(p, s.alongside(p, s.rivals), 3, "fits")
	byFit := make([][]timeCell, len(fits))
	for i, f := range fits {
		var err error
		byFit[i], err = query[timeCell](ctx, s.conn, `
			SELECT panel, stimulus, response, sum(n)::float8,
				ARRAY[avg(observed_rt_10), avg(observed_rt_30), avg(observed_rt_50), avg(observed_rt_70), avg(observed_rt_90)],
				ARRAY[avg(rt_10), avg(rt_30), avg(rt_50), avg(rt_70), avg(rt_90)]
			FROM predict_times($1) AS t JOIN (
				SELECT DISTINCT grp AS in_group, coalesce(matched, '') AS in_match, `+s.condition+` AS panel FROM stimuli($1)
			) AS s ON in_group = grp AND in_match = coalesce(matched, '')
			WHERE n >= $2 GROUP BY 1, 2, 3 ORDER BY 4 DESC, 3`, f.Name, fewAnswers)
		if err != nil {
			return err
		}
	}
	if len(byFit[0]) == 0 {
		return s.meanTimes(ctx, p)
	}
	taken, err := query[personTimes](ctx, s.conn, `
		SELECT `+s.condition+`, stimulus, response, array_agg(rt ORDER BY rt), array_agg(chosen ORDER BY rt)
		FROM answers($1)`+inTimeCell+` WHERE chosen > 0 AND answered >= $2 GROUP BY 1, 2, 3, participant`, s.best().Name, fewAnswers)
	if err != nil {
		return err
	}
	p.say("The 10%%, 30%%, 50%%, 70%% and 90%% quantiles of the times, from left to right at each stimulus.")
	if s.best().Groups > 1 {
		p.say("They are averaged over the groups that gave the response at least %d times.", fewAnswers)
	}
	p.say("The predictions are fitted to these same answers.")
	var panels []chart.Panel
	for _, condition := range distinct(byFit[0], func(c timeCell) string { return c.Panel }) {
		for rank, title := range []string{"The commoner response", "The rarer response"} {
			panel := s.timePanel(p, fits, byFit, taken, condition, rank)
			if panel.Title = title; condition != "" {
				panel.Title += ", " + s.conditionTitle(condition)
			}
			if panel.X.Names != nil {
				panels = append(panels, panel)
			}
		}
	}
	p.Chart = &chart.Chart{Panels: panels, Columns: 1, Height: 110, Wide: true}
	return nil
}

// timePanel draws each stimulus's response of one rank, the commonest being 0.
func (s *study) timePanel(p *Part, fits []*fit, byFit [][]timeCell, taken []personTimes, condition string, rank int) chart.Panel {
	panel := chart.Panel{X: chart.Axis{Label: "Stimulus", Striped: true}, Y: chart.Axis{Label: "Response time (s)"}}
	panel.Add(chart.Series{Name: people, Style: chart.Observed})
	for _, f := range fits {
		panel.Add(chart.Series{Name: f.label, Mark: chart.Trace, Style: f.style})
	}
	cells := keep(byFit[0], func(c timeCell) bool { return c.Panel == condition })
	for _, stimulus := range distinct(cells, func(c timeCell) string { return c.Stimulus }) {
		responses := keep(cells, func(c timeCell) bool { return c.Stimulus == stimulus })
		if rank >= len(responses) {
			continue
		}
		cell, x := responses[rank], float64(place(&panel.X.Names, stimulus))
		own := keep(taken, func(t personTimes) bool {
			return t.Panel == condition && t.Stimulus == stimulus && t.Response == cell.Response
		})
		for q, share := range timeQuantiles {
			x := x + 0.8*(share-0.5)
			label := fmt.Sprintf("response %s, quantile %g", cell.Response, share)
			panel.Series[0].Add(chart.Point{X: x, Y: cell.Observed[q], YRange: p.quantileInterval(own, share, cell.Observed[q]), Label: label, N: cell.N})
			for i := range fits {
				for _, c := range byFit[i] {
					if c.Panel == condition && c.Stimulus == stimulus && c.Response == cell.Response {
						panel.Series[i+1].Add(chart.Point{X: x, Y: c.Predicted[q], Label: label})
					}
				}
			}
		}
		for i := range fits {
			panel.Series[i+1].Add(xy(unknown, unknown))
		}
	}
	return panel
}

// quantileInterval goes by the spread of people's own quantiles, or for a few people by the order of all their times.
func (p *Part) quantileInterval(people []personTimes, share, centre float64) chart.Range {
	if len(people) >= minUnits {
		place(&p.units, overPeople)
		own := each(people, func(t personTimes) float64 { return stat.Quantile(share, stat.Empirical, t.Times, t.Weights) })
		half := studentQuantile(len(own)) * stat.StdErr(stat.StdDev(own, nil), float64(len(own)))
		return chart.Range{Low: max(0, centre-half), High: centre + half}
	}
	place(&p.units, overAnswers)
	var times, weights []float64
	for _, t := range people {
		times, weights = append(times, t.Times...), append(weights, t.Weights...)
	}
	if times == nil {
		return chart.Range{}
	}
	stat.SortWeighted(times, weights)
	shares := wilson(share, tally{Counts: weights}.answers(), normalQuantile)
	return chart.Range{Low: stat.Quantile(shares.Low, stat.Empirical, times, weights), High: stat.Quantile(shares.High, stat.Empirical, times, weights)}
}

// meanTimes is for items that are too many, or too rarely answered, to have quantiles of their own.
func (s *study) meanTimes(ctx context.Context, p *Part) error {
	over, cluster := s.unit()
	if over == overAnswers {
		cluster = "grp, stimulus, study, rt"
	}
	p.say("The mean time of the answers, in five ranges of the mean that is predicted for them. The predictions are fitted to these same answers.")
	p.Chart = &chart.Chart{Columns: 4, SharedY: true}
	for _, f := range firstOf(p, s.rivals, maxDetailed, "fits") {
		rows, err := query[share](ctx, s.conn, pooling(`
			SELECT '' AS panel, fifth::text AS place, sum(chosen) AS n, sum(chosen * rt) AS chosen, sum(chosen * mean_rt) AS expected
			FROM (SELECT *, least(floor(5 * percent_rank() OVER (ORDER BY mean_rt)), 4) AS fifth FROM answers($1)`+inTimeCell+` WHERE chosen > 0) AS timed
			GROUP BY fifth, `+cluster)+" ORDER BY 2", f.Name)
		if err != nil {
			return err
		}
		means := chart.Series{Name: "mean observed", Style: chart.Observed}
		for _, row := range rows {
			if row.Units > 1 {
				half := studentQuantile(row.Units) * math.Sqrt(max(0, float64(row.Variance)))
				row.interval = chart.Range{Low: max(0, row.Observed-half), High: row.Observed + half}
			}
			means.Add(row.observedAt(row.Predicted))
		}
		p.Chart.Panels = append(p.Chart.Panels, chart.Panel{
			Title: f.label, X: chart.Axis{Label: "Predicted mean time (s)"}, Y: chart.Axis{Label: "Observed mean time (s)"},
			Series: []chart.Series{means},
		})
	}
	addDiagonals(p.Chart.Panels)
	p.units = []unit{over}
	return nil
}
