package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/internal/phrase"
	"catdb/internal/report/chart"
)

// standing is a fit's total in compare.
type standing struct {
	Fit, Criterion, Against, Note   string
	Rank, DF, Dropped               int
	Score, Delta, DeltaError        number
	NLL, DeltaAIC, Weight, DeltaBIC number
	Ratio, PValue, GroupsWon        number
}

// criterion is what the page calls one of compare's, in a heading and in a sentence.
type criterion struct{ name, meaning string }

var criteria = map[string]criterion{
	"heldout_stimuli":      {"nll of held-out stimuli", "the nll of answers to stimuli that were held out, on the same folds for all"},
	"heldout_lists":        {"nll of held-out lists", "the nll of answers to lists that were held out, on the same folds for all"},
	"heldout_participants": {"nll of held-out people", "the nll of answers by participants who were held out, on the same folds for all"},
	"qaic":                 {"QAIC", "QAIC, which is AIC corrected for answers that vary more than the models allow"},
}

func (row standing) criterion() criterion {
	return cmp.Or(criteria[row.Criterion], criterion{row.Criterion, row.Criterion})
}

func (s *study) compare(ctx context.Context, fits []*fit) ([]standing, error) {
	return query[standing](ctx, s.conn, `
		SELECT fit, criterion, coalesce(lr_against, ''), coalesce(note, ''), rank, coalesce(lr_df, 0), groups_dropped,
			score, delta, delta_se, nll, delta_aic, aic_weight, delta_bic, lr_statistic, lr_p, groups_won
		FROM compare($1::text[]) WHERE is_total ORDER BY rank, fit`, names(fits))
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

	p.say("The fits are ranked by %s. Lower is better.", standings[0].criterion().meaning)
	p.say("Δ is the difference from the best fit, and its line spans two standard errors each way.")
	if level := slices.DeleteFunc(slices.Clone(standings[1:]), func(row standing) bool { return row.Delta > 2*row.DeltaError }); len(level) > 0 {
		p.say("The lead of %s over %s is not clear.", standings[0].Fit, phrase.First(fitsOf(level), maxDetailed))
	}
	if dropped := standings[0].Dropped; dropped > 0 {
		p.say("%s groups that some fit did not complete are left out.", whole(dropped))
	}
	p.Chart = s.comparisonChart(firstOf(p, standings, maxFits, "fits"))
	p.Tables = []Table{s.comparisonTable(standings)}
	p.Passages = notesOf(standings)
	return nil
}

func fitsOf(standings []standing) (fits []string) {
	for _, row := range standings {
		fits = append(fits, row.Fit)
	}
	return fits
}

// notesOf gives a remark only once if every fit has it.
func notesOf(standings []standing) (passages []Passage) {
	const separator = "; "
	ofAll := func(remark string) bool {
		return !slices.ContainsFunc(standings, func(row standing) bool { return !strings.Contains(row.Note, remark) })
	}
	add := func(fit, note string, omit func(string) bool) {
		if text := strings.Join(slices.DeleteFunc(strings.Split(note, separator), omit), separator); text != "" {
			passages = append(passages, Passage{fit, text})
		}
	}
	add("All fits", standings[0].Note, func(remark string) bool { return !ofAll(remark) })
	for _, row := range standings {
		add(row.Fit, row.Note, ofAll)
	}
	return passages
}

func (s *study) comparisonTable(standings []standing) Table {
	name := standings[0].criterion().name
	table := Table{
		Columns: columns(2, "Rank", "Fit", name, "Δ ± SE", "Groups won", "ΔAIC", "AIC weight", "ΔBIC", "Likelihood-ratio test against"),
		Note:    "AIC and BIC take every answer as independent, and do not decide the rank. A test's p allows for their dependence.",
	}
	table.Columns[8].Numeric = false
	for i, row := range standings {
		var delta, won, test string
		if delta = row.Delta.decimals(1); i > 0 && row.DeltaError.known() {
			delta += " ± " + row.DeltaError.decimals(1)
		}
		if s.rivals[i].GroupBy != "" {
			won = row.GroupsWon.brief()
		}
		if row.PValue.known() {
			test = row.Against + ": " + strings.ReplaceAll(fmt.Sprintf("G²(%d) = %s, p %s", row.DF, row.Ratio.decimals(1), relation(row.PValue)), " ", "\u00a0")
		}
		table.add(whole(row.Rank), row.Fit, row.Score.decimals(1), delta, won, row.DeltaAIC.decimals(1), row.Weight.decimals(3), row.DeltaBIC.decimals(1), test)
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
	behind := chart.Panel{X: chart.Axis{Label: "Δ " + standings[0].criterion().name}, Y: chart.Axis{Names: rows}}
	fitted := chart.Panel{X: chart.Axis{Label: "Fitted nll"}, Y: chart.Axis{Names: rows, Bare: true}}
	for i, row := range standings {
		y := number(place(&rows, label(fits[i])))
		delta := xy(row.Delta, y)
		delta.Low, delta.High = float64(row.Delta-2*row.DeltaError), float64(row.Delta+2*row.DeltaError)
		behind.Series = append(behind.Series, s.byRepresentation(fits[i], chart.Intervals, delta))
		fitted.Series = append(fitted.Series, s.byRepresentation(fits[i], chart.Dots, xy(row.NLL, y)))
	}
	return &chart.Chart{Columns: 2, Width: 220, Height: max(54, 20*float64(len(rows))), Panels: []chart.Panel{behind, fitted}}
}
