package report

import (
	"context"
	"slices"

	"catdb/internal/report/chart"
)

// posterior sets each person's answers against the mean of their own posterior predictions.
func (s *study) posterior(ctx context.Context, p *Part) error {
	f, err := s.populationFit()
	if err != nil {
		return err
	}
	c, what := cut{panel: onePanel, place: "grp", counted: "correct"}, "proportion correct"
	if f.Rating != "" {
		c.counted = "target AND response = " + literal(s.responses[len(s.responses)-1])
		what = "share of targets with the highest rating"
	}
	rows, err := s.shares(ctx, p, f, c)
	if err == nil && len(rows) == 0 {
		c.counted, what = "response = "+literal(s.responses[0]), "share of “"+s.responses[0]+"” answers"
		rows, err = s.shares(ctx, p, f, c)
	}
	if err != nil || len(rows) == 0 {
		return err
	}
	p.say("A point for each person, whose prediction is the mean of their own posterior under %s.", f.Name)
	p.say("%s", basis(heldoutItems).describe([]*fit{f}))
	dots := chart.Series{Mark: chart.Cloud}
	for _, row := range rows {
		point := row.observedAt(row.Predicted)
		point.Label = row.Place
		dots.Add(point)
	}
	p.Chart = &chart.Chart{Panels: []chart.Panel{{
		X: chart.Axis{Label: "Posterior prediction"}, Y: chart.Axis{Label: "Observed " + what}, Series: []chart.Series{dots},
	}}}
	addDiagonals(p.Chart.Panels)
	return nil
}

// predictive asks whether the population makes people who differ as the real ones do.
func (s *study) predictive(ctx context.Context, p *Part) error {
	const simulated = 1000
	f, err := s.populationFit()
	if err != nil {
		return err
	}
	if f.Task != "categorization" || len(s.responses) != 2 || s.stimuli > maxValues || s.matches > 1 || s.answers < fewAnswers*s.stimuli*f.Groups {
		return errUnsuited
	}
	type answered struct {
		Stimulus, Group string
		Share, N        float64
	}
	observed, err := query[answered](ctx, s.conn, "SELECT stimulus, grp, sum(chosen) / sum(n), sum(n) FROM answers($1) WHERE response = $2 GROUP BY 1, 2 ORDER BY 1, 2",
		f.Name, s.responses[0])
	if err != nil {
		return err
	}
	type spread struct {
		Stimulus        string
		Mean, Low, High float64
	}
	spreads, err := query[spread](ctx, s.conn, `
		SELECT stimulus, avg(share), percentile_disc(0.025) WITHIN GROUP (ORDER BY share), percentile_disc(0.975) WITHIN GROUP (ORDER BY share)
		FROM (
			SELECT stimulus, sum(n * (response = $2)::int)::float8 / sum(n)::float8 AS share FROM simulate($1, participants => $3) GROUP BY grp, participant, stimulus
		) AS people GROUP BY 1`, f.Name, s.responses[0], simulated)
	if err != nil {
		return err
	}
	p.say("A dot for each person, over the mean and the middle 95%% of %s new people who are simulated from the population of %s.", whole(simulated), f.Name)
	stimuli := distinct(observed, func(row answered) string { return row.Stimulus })
	dots := chart.Series{Name: people, Mark: chart.Swarm, Style: chart.Observed}
	for _, row := range observed {
		dots.Add(chart.Point{X: row.Share, Y: float64(slices.Index(stimuli, row.Stimulus)), Label: row.Group, N: row.N})
	}
	bars := chart.Series{Name: "simulated people", Mark: chart.Spread}
	for y, stimulus := range stimuli {
		for _, row := range keep(spreads, func(row spread) bool { return row.Stimulus == stimulus }) {
			bars.Add(chart.Point{X: row.Mean, Y: float64(y), XRange: chart.Range{Low: row.Low, High: row.High}})
		}
	}
	p.Chart = &chart.Chart{Height: min(480, 42*float64(len(stimuli))), Panels: []chart.Panel{{
		X: chart.Axis{Label: shareOf(s.responses[0]), Span: []float64{0, 1}}, Y: chart.Axis{Label: "Stimulus", Names: stimuli}, Series: []chart.Series{bars, dots},
	}}}
	return nil
}
