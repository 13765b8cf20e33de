package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"catdb/choices"
	"catdb/report/chart"
)

const (
	mostFits     = 40 // in a figure with a row for each, and in the parameters and methods
	mostDetailed = 6  // in a figure with a panel or a line for each
	mostGroups   = 6  // past this, groups are pooled or summarized
)

// fit is a stored fit, with its figures summed over the groups that were fitted.
type fit struct {
	Name, Model, Features, Memory, Dimensions, GroupBy, MatchOn string
	Groups, Failed, Warned, Answers, K                          int
	NLL, Heldout, AIC                                           number
	Warning                                                     string

	recognition bool
	scores      []score
	estimates   []estimate
}

// study is the fits of one task, and what several parts know of them.
type study struct {
	Request
	conn *pgx.Conn
	// fits starts with the rivals, once they are compared.
	fits []*fit
	// rivals explain the same answers. The first has the lowest AIC.
	rivals []*fit
}

func (s *study) best() *fit { return s.fits[0] }

func readFits(ctx context.Context, conn *pgx.Conn, request Request) ([]*fit, error) {
	stored, err := query[fit](ctx, conn, `
		SELECT fit, model, features, coalesce(memory, ''), dimensions, coalesce(group_by, ''), coalesce(match_on, ''),
			count(nll), count(*) - count(nll), count(warnings), sum(n)::bigint, sum(k)::bigint, sum(nll),
			CASE WHEN count(heldout_nll) = count(nll) THEN sum(heldout_nll) END, sum(aic),
			coalesce(min(CASE WHEN group_by IS NULL THEN warnings ELSE grp || ': ' || warnings END), '')
		FROM models.fits WHERE dataset = $1 GROUP BY 1, 2, 3, 4, 5, 6, 7 ORDER BY min(created_at), fit`, request.Dataset)
	if err != nil {
		return nil, err
	}
	if len(stored) == 0 {
		return nil, unknownDataset(ctx, conn, request.Dataset)
	}
	var ofLists []string
	if err := conn.QueryRow(ctx, "SELECT array_agg(DISTINCT fit) FROM models.list_predictions").Scan(&ofLists); err != nil {
		return nil, err
	}
	var fits []*fit
	for _, f := range stored {
		f.recognition = slices.Contains(ofLists, f.Name)
		fits = append(fits, &f)
	}
	for _, name := range request.Fits {
		if !slices.Contains(names(fits), name) {
			return nil, fmt.Errorf("dataset %q: %w", request.Dataset, choices.Unknown("fit", name, names(fits)))
		}
	}
	fits = slices.DeleteFunc(fits, func(f *fit) bool { return len(request.Fits) > 0 && !slices.Contains(request.Fits, f.Name) })
	if len(request.By) > 0 && !slices.ContainsFunc(fits, func(f *fit) bool { return f.recognition }) {
		return nil, fmt.Errorf("--by splits hits and false alarms, and none of these is a recognition fit: %s", choices.First(names(fits), mostFits))
	}
	return fits, nil
}

func names(fits []*fit) []string {
	list := make([]string, len(fits))
	for i, f := range fits {
		list[i] = f.Name
	}
	return list
}

func (s *study) fitsTable(_ context.Context, p *Part) error {
	table := Table{Columns: columns(4, "Fit", "Model", "Representation", "Groups", "Answers", "k", "nll", "Held-out nll", "AIC")}
	for _, f := range s.fits {
		groups := ""
		if f.GroupBy != "" {
			groups = whole(f.Groups) + " by " + f.GroupBy
		}
		if f.Failed > 0 {
			groups += ", and " + whole(f.Failed) + " not fitted"
		}
		table.add(f.Name, f.Model, clip(f.Features, 60), groups, whole(f.Answers), whole(f.K), f.NLL.decimals(1), f.Heldout.decimals(1), f.AIC.decimals(1))
		if f.Warned > 1 {
			p.Passages = append(p.Passages, Passage{f.Name, fmt.Sprintf("Warnings in %s groups, such as %s", whole(f.Warned), clip(f.Warning, 200))})
		} else if f.Warned == 1 {
			p.Passages = append(p.Passages, Passage{f.Name, "Warning: " + clip(f.Warning, 200)})
		}
	}
	p.Tables = []Table{table.withoutBlanks()}
	p.say("nll is the negative log-likelihood in nats, and k the number of free parameters. A fit's groups are summed.")
	return nil
}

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

// byRepresentation gives a fit's point the style that its features have in every figure.
func (s *study) byRepresentation(f *fit, mark chart.Mark, point chart.Point) chart.Series {
	var all []string
	for _, other := range s.fits {
		place(&all, other.Features)
	}
	series := chart.Series{Mark: mark, Style: chart.Style(place(&all, f.Features)), Points: []chart.Point{point}}
	if len(all) > 1 {
		series.Name = f.Features
	}
	return series
}

func (s *study) methods(ctx context.Context, p *Part) error {
	for _, f := range firstOf(p, s.fits, mostFits, "fits") {
		passage := Passage{Fit: f.Name}
		if err := s.conn.QueryRow(ctx, "SELECT methods FROM methods($1)", f.Name).Scan(&passage.Text); err != nil {
			p.lacks(f.Name, err)
			continue
		}
		p.Passages = append(p.Passages, passage)
	}
	return nil
}
