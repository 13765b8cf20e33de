package report

import "context"

const (
	minMisfits = 5 // are listed even if none rejects the model
	maxMisfits = 12
)

type misfit struct {
	Group, Study, Stimulus, Response      string
	N                                     int
	Observed, Predicted, Deviance, PValue number
	Rejected, All                         int
}

func (s *study) misfits(ctx context.Context, p *Part) error {
	if s.uncounted {
		return errUnsuited
	}
	f := s.best()
	rows, err := query[misfit](ctx, s.conn, `
		SELECT concat_ws(', ', CASE WHEN $2 THEN grp END, nullif(matched, grp)), coalesce(array_to_string(study, ' '), ''), stimulus, response, n,
			observed, predicted, deviance, p_value, count(*) FILTER (WHERE p_value <= 0.05) OVER (), count(*) OVER ()
		FROM misfits($1, level => 1) ORDER BY deviance DESC, 1, 2, 3 LIMIT $3`, f.Name, f.GroupBy != "", maxMisfits)
	if err != nil {
		return err
	}
	// Of single answers, the worst are only the slips.
	if len(rows) == 0 || rows[0].Rejected == 0 && !s.repeated() {
		return errUnsuited
	}
	rows = rows[:min(len(rows), max(minMisfits, rows[0].Rejected))]
	item, items := "Stimulus", "stimuli"
	if f.recognition() {
		item, items = "Probe", "lists"
	}
	p.say("The %d %s with the greatest deviance under %s, each with the response that deviates most.", len(rows), items, f.Name)
	p.say("The deviation is significant for %s of %s, at a corrected p of 0.05.", whole(rows[0].Rejected), whole(rows[0].All))
	if f.Groups > 1 {
		p.say("The %s groups are counted and corrected one by one, so up to one group in 20 has such a deviation by chance.", whole(f.Groups))
	}
	p.say("The predictions are fitted to these same answers.")
	table := Table{Columns: columns(4, "Group", "Studied", item, "Response", "Answers", "Observed", "Predicted", "Deviance", "p")}
	for _, m := range rows {
		table.add(m.Group, clip(m.Study, 120), m.Stimulus, m.Response, whole(m.N), m.Observed.decimals(3), m.Predicted.decimals(3), m.Deviance.decimals(1), pValue(m.PValue))
	}
	pictures := s.pictures(ctx, p, each(rows, func(m misfit) string { return m.Stimulus }))
	for i, m := range rows {
		table.Rows[i].Picture = pictures[m.Stimulus]
	}
	p.Tables = []Table{table.withoutBlanks()}
	return nil
}
