package report

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"catdb/internal/report/chart"
)

// winners shows where each model does best: in the groups that compare scored, or for each person of pooled fits.
func (s *study) winners(ctx context.Context, p *Part) error {
	f := s.best()
	rows, groups := s.inGroups, "Groups"
	var measure string
	switch {
	case s.totals == nil:
		return errUnsuited
	case len(rows) > len(s.rivals):
		measure = s.totals[0].criterion().name
		p.say("The fits are ranked for each %s.", strings.ReplaceAll(f.GroupBy, ",", " and "))
	case s.people >= minUnits && !slices.ContainsFunc(s.rivals, func(f *fit) bool {
		return !heldoutItems(f) || f.HeldoutGroups < f.Groups+f.Failed || f.Participant != s.best().Participant
	}):
		var err error
		if rows, err = s.heldoutByPerson(ctx); err != nil {
			return err
		}
		measure = "held-out nll"
		p.say("The fits pool these people. Each person is scored by the held-out nll of their own answers.")
	default:
		return errUnsuited
	}
	if f.GroupBy == f.Participant || len(s.inGroups) <= len(s.rivals) {
		p.Title, groups = "Each person's best model", "People"
	}
	if len(distinct(rows, func(row standing) string { return row.Group })) <= maxConditions && len(s.inGroups) > len(s.rivals) {
		p.Chart = s.fewGroups(p, rows, measure)
	} else {
		p.Chart = s.manyGroups(p, rows, measure, groups)
	}
	return nil
}

func (s *study) heldoutByPerson(ctx context.Context) (rows []standing, err error) {
	for _, f := range s.rivals {
		own, err := query[struct {
			Person string
			NLL    number
		}](ctx, s.conn, "SELECT participant::text, -sum(chosen * ln(greatest(heldout_probability, 1e-300))) FROM answers($1) WHERE chosen > 0 AND heldout_probability IS NOT NULL GROUP BY 1", f.Name)
		if err != nil {
			return nil, err
		}
		for _, row := range own {
			rows = append(rows, standing{Fit: f.Name, Group: row.Person, Score: row.NLL})
		}
	}
	return rows, nil
}

// fewGroups has a row for each group, with each fit's distance from the best there.
func (s *study) fewGroups(p *Part, rows []standing, measure string) *chart.Chart {
	groups := distinct(rows, func(row standing) string { return row.Group })
	fits := firstOf(p, s.rivals, maxDetailed, "fits")
	p.say("A group's best fit stands at 0. The differences are paired, and their lines span two standard errors each way.")
	panel := chart.Panel{X: chart.Axis{Label: "Difference in " + measure + " from the group's best"}, Y: chart.Axis{Label: spaced(s.best().GroupBy), Names: groups}}
	panel.Add(chart.Vertical("", chart.Zero, 0))
	for i, f := range fits {
		dots := chart.Series{Name: f.label, Style: f.style, Slot: i, Slots: len(fits)}
		for _, row := range keep(rows, func(row standing) bool { return row.Fit == f.Name }) {
			point := xy(row.Delta, number(slices.Index(groups, row.Group)))
			point.XRange = between(row.Delta-2*row.DeltaError, row.Delta+2*row.DeltaError)
			dots.Add(point)
		}
		slices.SortFunc(dots.Points, func(a, b chart.Point) int { return cmp.Compare(a.Y, b.Y) })
		panel.Add(dots)
	}
	return &chart.Chart{Panels: []chart.Panel{panel}, Height: float64(len(groups) * (6 + 5*len(fits)))}
}

// manyGroups counts each fit's wins, and has a dot for each group's paired difference from the overall best.
func (s *study) manyGroups(p *Part, rows []standing, measure, groups string) *chart.Chart {
	scores := map[string][]number{} // by group, in the order of the rivals
	for _, row := range rows {
		if scores[row.Group] == nil {
			scores[row.Group] = slices.Repeat([]number{unknown}, len(s.rivals))
		}
		scores[row.Group][slices.Index(names(s.rivals), row.Fit)] = row.Score
	}
	fits := firstOf(p, s.rivals, chart.Styles, "fits")
	wins, swarms := make([]number, len(s.rivals)), make([]chart.Series, len(s.rivals))
	for i, f := range s.rivals {
		swarms[i] = chart.Series{Name: "best fitted by " + f.label, Mark: chart.Swarm, Style: f.style}
	}
	for _, group := range distinct(rows, func(row standing) string { return row.Group }) {
		own := scores[group]
		if slices.ContainsFunc(own, func(score number) bool { return !score.known() }) {
			continue
		}
		least := slices.Min(own)
		tied := func(score number) bool { return score-least < negligible }
		for i, score := range own {
			if tied(score) {
				wins[i] += 1 / number(len(keep(own, tied)))
			}
			if i > 0 && i < len(fits) {
				swarms[slices.IndexFunc(own, tied)].Add(chart.Point{X: float64(score - own[0]), Y: float64(i), Label: group})
			}
		}
	}
	p.say("In b, the %s have a dot for every rival of %s, in the colour of their own best fit. A dot left of 0 favours that rival.", strings.ToLower(groups), s.best().Name)
	counts := chart.Panel{Title: "Best fit", X: chart.Axis{Label: groups, Span: []float64{0, 1.1 * float64(slices.Max(wins))}, Tight: true, Whole: true}, Y: chart.Axis{Names: labelsOf(fits)}}
	for i, f := range fits {
		counts.Add(chart.Series{Mark: chart.Bars, Style: f.style, Points: []chart.Point{xy(wins[i], number(i))}})
	}
	paired := chart.Panel{Title: "Paired differences", X: chart.Axis{Label: "Difference from " + s.best().label + " in " + measure}, Y: counts.Y}
	paired.Add(chart.Vertical("", chart.Zero, 0))
	paired.Add(swarms...)
	return &chart.Chart{Panels: []chart.Panel{counts, paired}, Columns: 2, MinWidth: 200, Height: 30 * float64(len(fits)), SharedY: true}
}

// strategies is a grid of people by conditions, with the best fit of each.
func (s *study) strategies(ctx context.Context, p *Part) error {
	const maxRows = 30
	f := s.best()
	if !f.byPerson() || f.GroupBy == f.Participant || len(s.inGroups) <= len(s.rivals) || len(s.rivals) > chart.Styles {
		return errUnsuited
	}
	type group struct{ Name, Person, Condition string }
	others := keep(columnsIn(f.GroupBy), func(column string) bool { return column != f.Participant })
	groups, err := query[group](ctx, s.conn, `
		SELECT grp, min(value) FILTER (WHERE column_name = $2), string_agg(value, '/' ORDER BY array_position($3::text[], column_name)) FILTER (WHERE column_name <> $2)
		FROM models.groups WHERE fit = $1 GROUP BY 1 ORDER BY 1`, f.Name, f.Participant, others)
	if err != nil {
		return err
	}
	conditions := distinct(groups, func(g group) string { return g.Condition })
	if len(conditions) > maxRows {
		return errUnsuited
	}
	p.say("The fit that ranks first, however narrowly. Of tied fits, the one that is better overall is drawn.")
	persons := firstOf(p, distinct(groups, func(g group) string { return g.Person }), maxPlaces, "people")
	panel := chart.Panel{X: chart.Axis{Label: f.Participant, Names: persons}, Y: chart.Axis{Label: strings.Join(others, "/"), Names: conditions}}
	for _, rival := range s.rivals {
		panel.Add(chart.Series{Name: rival.label, Style: rival.style})
	}
	best := s.bestInGroups()
	for _, g := range groups {
		if x := slices.Index(persons, g.Person); x >= 0 && best[g.Name] != nil {
			panel.Series[slices.Index(s.rivals, best[g.Name])].Add(chart.Point{X: float64(x), Y: float64(slices.Index(conditions, g.Condition))})
		}
	}
	p.Chart = &chart.Chart{Panels: []chart.Panel{panel}, Height: max(40, 8*float64(len(conditions))), Wide: len(persons) > maxPeople}
	return nil
}

// bestInGroups breaks ties by the overall rank.
func (s *study) bestInGroups() map[string]*fit {
	best := map[string]*fit{}
	for _, f := range slices.Backward(s.rivals) {
		for _, row := range s.inGroups {
			if row.Fit == f.Name && row.Rank == 1 {
				best[row.Group] = f
			}
		}
	}
	return best
}
