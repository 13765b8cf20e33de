package report

import (
	"context"
	"fmt"
	"slices"

	"catdb/models/measure"
)

// limits are the nll of an answer under guessing, and about the least that any model can expect.
type limits struct {
	guessing, ceiling number
	// baseRates is that of guessing with each group's own shares of the responses, which cost 1 each, as in AIC.
	baseRates number
}

// limits go by the groups that were compared. The ceiling is that of the fit that splits the answers most finely, so that it holds for all.
func (s *study) limits(ctx context.Context) (limits, error) {
	l := limits{unknown, unknown, unknown}
	if s.best().Time != "" {
		return l, nil // a density has neither
	}
	compared := "true"
	if s.totals != nil && s.totals[0].Dropped > 0 {
		compared = oneOf("grp", distinct(s.inGroups, func(row standing) string { return row.Group }))
	}
	finest, err := s.finest(ctx)
	if err != nil {
		return l, err
	}
	err = s.conn.QueryRow(ctx, `SELECT sum(n * ln(responses)) / sum(n) FROM (
		SELECT sum(chosen) AS n, count(DISTINCT response)::float8 AS responses FROM answers($1) WHERE `+compared+` GROUP BY grp) AS groups`, finest.Name).Scan(&l.guessing)
	if err != nil {
		return l, err
	}
	err = s.conn.QueryRow(ctx, `SELECT (count(*) - count(DISTINCT grp) - sum(n * ln(n / total))) / sum(n) FROM (
		SELECT grp, sum(chosen) AS n, sum(sum(chosen)) OVER (PARTITION BY grp) AS total
		FROM answers($1) WHERE chosen > 0 AND `+compared+` GROUP BY grp, response) AS shares`, s.best().Name).Scan(&l.baseRates)
	if err != nil || slices.ContainsFunc(s.rivals, (*fit).learner) {
		return l, err
	}
	tallies, err := s.tallies(ctx, finest, "grp, matched, study, target", compared)
	if err != nil {
		return l, err
	}
	var all, repeated, sum float64
	for _, t := range tallies {
		answers := t.answers() * t.Stimuli
		all += answers
		if t.answers() >= fewAnswers {
			repeated += answers
			sum += answers * measure.CorrectedEntropy(t.Counts)
		}
	}
	// The items that have enough answers must be nearly all, to stand for the rest.
	if repeated >= 0.9*all {
		l.ceiling = min(number(sum/repeated), l.guessing)
	}
	return l, nil
}

// unbeaten names the guessing that the best fit does not surpass, if there is one. Its nll is held out, or pays for its parameters.
func (l limits) unbeaten(nll number, answers int) string {
	switch nll += leastLead / number(answers); {
	case nll > l.guessing:
		return "guessing"
	case nll > l.baseRates:
		return "guessing with a bias toward the commoner responses"
	}
	return ""
}

// finest is the rival that tells the most items apart.
func (s *study) finest(ctx context.Context) (finest *fit, err error) {
	var seen []string
	most := -1
	for _, f := range s.rivals {
		layout := fmt.Sprint(f.GroupBy, ";", f.MatchOn, ";", f.Features == "")
		if slices.Contains(seen, layout) {
			continue
		}
		seen = append(seen, layout)
		var items int
		const sql = "SELECT count(*) FROM (SELECT DISTINCT grp, matched, stimulus, study, target FROM answers($1)) AS items"
		if err := s.conn.QueryRow(ctx, sql, f.Name).Scan(&items); err != nil {
			return nil, err
		}
		if items > most {
			finest, most = f, items
		}
	}
	return finest, nil
}
