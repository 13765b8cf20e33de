package report

import (
	"context"
	"fmt"
	"slices"
)

// limits are the nll of an answer under guessing, and about the least that any model can expect.
type limits struct{ guessing, ceiling number }

// limits go by the groups that were compared. The ceiling is that of the fit that splits the answers most finely, so that it holds for all.
func (s *study) limits(ctx context.Context) (limits, error) {
	l := limits{unknown, unknown}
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
	if err != nil || slices.ContainsFunc(s.rivals, (*fit).learner) {
		return l, err
	}
	tallies, err := s.tallies(ctx, finest, "grp, matched, study, target", compared)
	if err != nil {
		return l, err
	}
	var all, repeated, sum float64
	for i, entropy := range tableOf(tallies, len(s.responses)).CorrectedEntropies().Values {
		n := tallies[i].answers()
		all += n * tallies[i].Stimuli
		if n >= fewAnswers {
			repeated += n * tallies[i].Stimuli
			sum += n * tallies[i].Stimuli * entropy
		}
	}
	// The items that have enough answers must be nearly all, to stand for the rest.
	if repeated >= 0.9*all {
		l.ceiling = number(sum / repeated)
	}
	return l, nil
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
