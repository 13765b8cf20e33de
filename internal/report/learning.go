package report

import (
	"context"
	"fmt"
	"slices"

	"catdb/internal/report/chart"
)

// curves are accuracies in blocks of trials, by fit.
type curves struct {
	fits  []*fit
	byFit [][]share
	block int
}

// learningCurves pools the trials that had feedback, by their position in the sequence.
func (s *study) learningCurves(ctx context.Context, p *Part, c cut, fits []*fit) (curves, error) {
	const maxBlocks = 25 // in three quarters of the sequences
	var length, stimuli int
	err := s.conn.QueryRow(ctx, `
		SELECT coalesce(percentile_disc(0.75) WITHIN GROUP (ORDER BY last), 0), coalesce(max(stimuli), 0) FROM (
			SELECT max(position) AS last, count(DISTINCT stimulus) AS stimuli FROM answers($1) WHERE correct GROUP BY participant, condition
		) AS sequences`, fits[0].Name).Scan(&length, &stimuli)
	if err != nil {
		return curves{}, err
	}
	if length == 0 {
		return curves{}, errUnsuited // only test trials were answered
	}
	all := curves{fits: fits, block: (length + maxBlocks - 1) / maxBlocks}
	if stimuli <= 2*all.block {
		all.block = (all.block + stimuli - 1) / stimuli * stimuli // whole passes through the stimuli
	}
	c.place, c.counted = fmt.Sprintf("(position - 1) / %d", all.block), "correct"
	for _, f := range fits {
		rows, err := s.shares(ctx, p, f, c)
		if err != nil {
			return curves{}, err
		}
		all.byFit = append(all.byFit, rows)
	}
	p.say("Agreement with the feedback, in blocks of %d trials. Each model had the trials that people had, in their order.", all.block)
	if s.people >= minUnits && all.trim() {
		p.say("Some sequences end early, so later blocks have only the people who went on. A curve ends where under half are left.")
	}
	if !slices.ContainsFunc(all.byFit[0], func(row share) bool { return row.Units < minUnits }) {
		p.units = keep(p.units, func(u unit) bool { return u != overAnswers })
	}
	p.say("%s", basis(heldoutItems).describe(fits))
	return all, nil
}

// trim ends each curve where few people are left, and reports whether any left at all.
func (c curves) trim() (thinned bool) {
	for i, rows := range c.byFit {
		most := map[string]int{}
		for _, row := range rows {
			most[row.Panel] = max(most[row.Panel], row.Units)
		}
		thinned = thinned || slices.ContainsFunc(rows, func(row share) bool { return row.Units < most[row.Panel] })
		c.byFit[i] = keep(rows, func(row share) bool {
			return 2*row.Units >= most[row.Panel] && row.Units >= min(minUnits, most[row.Panel])
		})
	}
	return thinned
}

// line is people's curve in a condition, with its band, or else the fit's.
func (c curves) line(fit int, condition string, observed bool) chart.Series {
	series := chart.Series{Mark: chart.Line}
	for _, row := range keep(c.byFit[fit], func(row share) bool { return row.Panel == condition }) {
		middle := sizeOf(row.Place)*float64(c.block) + float64(c.block+1)/2
		if observed {
			series.Add(row.observedAt(middle))
		} else {
			series.Add(chart.Point{X: middle, Y: row.Predicted})
		}
	}
	return series
}

func (c curves) conditions() []string {
	return distinct(c.byFit[0], func(row share) string { return row.Panel })
}

// panel runs to the last trial of any condition.
func (c curves) panel(title string) chart.Panel {
	last := slices.Max(each(c.byFit[0], func(row share) float64 { return sizeOf(row.Place) }))
	return chart.Panel{
		Title: title,
		X:     chart.Axis{Label: "Trial", Span: []float64{0, (last + 1) * float64(c.block)}, Tight: true, Whole: true},
		Y:     chart.Axis{Label: "Proportion correct", Span: []float64{1}},
	}
}

// learning has a panel for each condition, or for each value of a column.
func (s *study) learning(column string) func(context.Context, *Part) error {
	return func(ctx context.Context, p *Part) error {
		fits, c, title := keep(s.rivals, (*fit).learner), cut{panel: s.condition}, s.conditionTitle
		if column == "" {
			fits = s.alongside(p, fits)
		} else if by, err := s.splitBy(ctx, p, column); err != nil || len(by.values) > maxConditions {
			return errUnsuited // the choices by the column tell of a failure
		} else {
			fits, c = firstOf(p, fits, maxDetailed, "fits"), cut{by: column, panel: "condition"}
			title = func(value string) string { return titled(column, value) }
		}
		if len(fits) == 0 {
			return errUnsuited
		}
		all, err := s.learningCurves(ctx, p, c, fits)
		if err != nil {
			return err
		}
		labels := basis(heldoutItems).labels(fits)
		p.Chart = &chart.Chart{Columns: 3, Height: 95, SharedY: true}
		for _, condition := range all.conditions() {
			panel := all.panel(title(condition))
			observed := all.line(0, condition, true)
			observed.Name, observed.Style = people, chart.Observed
			for i, f := range fits {
				predicted := all.line(i, condition, false)
				predicted.Name, predicted.Style = labels[i], f.style
				panel.Add(predicted)
			}
			panel.Add(observed)
			p.Chart.Panels = append(p.Chart.Panels, panel)
		}
		return nil
	}
}

// learningTogether shows whether a model orders the conditions as people do.
func (s *study) learningTogether(ctx context.Context, p *Part) error {
	fits := s.alongside(p, keep(s.rivals, (*fit).learner))
	if s.condition == onePanel || len(fits) == 0 {
		return errUnsuited
	}
	all, err := s.learningCurves(ctx, p, cut{panel: s.condition}, fits)
	if err != nil {
		return err
	}
	p.Chart = &chart.Chart{Columns: 4, Height: 110, SharedY: true}
	for i, title := range append([]string{"People"}, basis(heldoutItems).labels(fits)...) {
		panel := all.panel(title)
		for style, condition := range all.conditions() {
			line := all.line(max(i-1, 0), condition, i == 0)
			line.Name, line.Style = s.conditionTitle(condition), chart.Style(style)
			panel.Add(line)
		}
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	return nil
}
