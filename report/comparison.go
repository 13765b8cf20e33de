package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/report/chart"
)

// standing is a fit's total in compare.
type standing struct {
	Fit                                                           string
	NLL, AIC, DeltaAIC, Weight, DeltaBIC                          number
	Heldout, DeltaHeldout, HeldoutError, Ratio, PValue, GroupsWon number
	DF, Dropped                                                   int
	Against, Note                                                 string
}

func (s *study) compare(ctx context.Context, fits []*fit) ([]standing, error) {
	return query[standing](ctx, s.conn, `
		SELECT fit, nll, aic, delta_aic, aic_weight, delta_bic, heldout_nll, delta_heldout, delta_heldout_se, lr_statistic, lr_p, groups_won,
			coalesce(lr_df, 0), groups_dropped, coalesce(lr_against, ''), coalesce(note, '')
		FROM compare($1::text[]) WHERE is_total ORDER BY aic, fit`, names(fits))
}

// rank compares all the fits, or failing that the largest set that has as many answers each.
func (s *study) rank(ctx context.Context, p *Part) ([]standing, error) {
	standings, err := s.compare(ctx, s.fits)
	if err == nil {
		return standings, nil
	}
	var alike []*fit
	for _, f := range s.fits {
		if same := slices.DeleteFunc(slices.Clone(s.fits), func(g *fit) bool { return g.Answers != f.Answers }); len(same) > len(alike) {
			alike = same
		}
	}
	if len(alike) == 1 || len(alike) == len(s.fits) {
		return nil, err
	}
	p.lacks(fmt.Sprintf("only the %d fits of %s answers are compared", len(alike), whole(alike[0].Answers)), err)
	return s.compare(ctx, alike)
}

func (s *study) comparison(ctx context.Context, p *Part) error {
	if s.rivals = s.fits[:1]; len(s.fits) == 1 {
		p.say("There is one fit, so nothing to compare.")
		return nil
	}
	standings, err := s.rank(ctx, p)
	if err != nil {
		return err
	}
	order := func(f *fit) int {
		if i := slices.IndexFunc(standings, func(row standing) bool { return row.Fit == f.Name }); i >= 0 {
			return i
		}
		return len(standings)
	}
	slices.SortStableFunc(s.fits, func(a, b *fit) int { return cmp.Compare(order(a), order(b)) })
	s.rivals = s.fits[:len(standings)]

	p.say("Lower is better. Δ is the difference from the best fit.")
	if dropped := standings[0].Dropped; dropped > 0 {
		p.say("%s groups that some fit did not complete are left out.", whole(dropped))
	}
	p.Chart = s.comparisonChart(firstOf(p, standings, mostFits, "fits"))
	p.Tables = []Table{s.comparisonTable(standings)}
	for _, row := range standings {
		if row.Note != "" {
			p.Passages = append(p.Passages, Passage{row.Fit, row.Note})
		}
	}
	return nil
}

func (s *study) comparisonTable(standings []standing) Table {
	table := Table{Columns: columns(1, "Fit", "ΔAIC", "AIC weight", "ΔBIC", "Δ held-out nll ± SE", "Groups won", "Likelihood-ratio test against")}
	table.Columns[6].Numeric = false
	for i, row := range standings {
		var heldout, won, test string
		if row.DeltaHeldout.known() {
			heldout = row.DeltaHeldout.decimals(1) + " ± " + row.HeldoutError.decimals(1)
		}
		if s.rivals[i].GroupBy != "" {
			won = row.GroupsWon.brief()
		}
		if row.Against != "" {
			test = row.Against + ": " + strings.ReplaceAll(fmt.Sprintf("χ²(%d) = %s, p %s", row.DF, row.Ratio.decimals(1), relation(row.PValue)), " ", "\u00a0")
		}
		table.add(row.Fit, row.DeltaAIC.decimals(1), row.Weight.decimals(3), row.DeltaBIC.decimals(1), heldout, won, test)
	}
	return table.withoutBlanks()
}

func relation(p number) string {
	if text := pValue(p); text[0] != '<' {
		return "= " + text
	}
	return pValue(p)
}

// comparisonChart has a row for each model, or for each fit where two share a model and a representation.
func (s *study) comparisonChart(standings []standing) *chart.Chart {
	fits, label := s.rivals[:len(standings)], func(f *fit) string { return f.Model }
	var pairs [][2]string
	for i, f := range fits {
		if place(&pairs, [2]string{f.Model, f.Features}) < i {
			label = func(f *fit) string { return f.Name }
		}
	}
	var rows []string
	for _, f := range fits {
		place(&rows, label(f))
	}
	c := &chart.Chart{Columns: 3, Height: max(54, 20*float64(len(rows)))}
	for _, measure := range []struct {
		name string
		of   func(standing) number
	}{
		{"nll", func(row standing) number { return row.NLL }},
		{"Held-out nll", func(row standing) number { return row.Heldout }},
		{"AIC", func(row standing) number { return row.AIC }},
	} {
		panel := chart.Panel{X: chart.Axis{Label: measure.name}, Y: chart.Axis{Names: rows, Bare: len(c.Panels) > 0}}
		for i, f := range fits {
			if value := measure.of(standings[i]); value.known() {
				panel.Series = append(panel.Series, s.byRepresentation(f, chart.Dots, xy(value, number(place(&rows, label(f))))))
			}
		}
		if panel.Series != nil {
			c.Panels = append(c.Panels, panel)
		}
	}
	c.Width = 440 / float64(len(c.Panels))
	return c
}
