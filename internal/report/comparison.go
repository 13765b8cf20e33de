package report

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// standing is a row of compare.
type standing struct {
	Fit, Group, Criterion, Against, Note            string
	IsTotal                                         bool
	Rank, DF, Dropped                               int
	N, Score, Delta, DeltaError                     number
	NLL, AIC, DeltaAIC, DeltaBIC                    number
	Ratio, PValue, GroupsWon, Frequency, Exceedance number
}

// criterion is what the page calls one of compare's: in a heading, in passing, and in full.
type criterion struct{ name, phrase, meaning string }

var criteria = map[string]criterion{
	"heldout_stimuli":      {"nll of held-out stimuli", "how well it predicts held-out stimuli", "the nll of answers to stimuli that were held out, on the same folds for all"},
	"heldout_lists":        {"nll of held-out lists", "how well it predicts held-out lists", "the nll of answers to lists that were held out, on the same folds for all"},
	"heldout_participants": {"nll of held-out people", "how well it predicts held-out people", "the nll of answers by participants who were held out, on the same folds for all"},
	"loo":                  {"nll of held-out people", "how well it predicts each person from the others", "the nll of each person's answers under the population of all the others"},
	"qaic":                 {"QAIC", "QAIC (AIC corrected for overdispersion)", "QAIC, which is AIC corrected for answers that vary more than the models allow"},
}

// leastLead is the smallest difference in log-likelihood that counts.
const leastLead = 2

// margin is the number of standard errors that a sure difference exceeds. That of a few people is itself uncertain.
func (s *study) margin() number {
	if s.people < minUnits {
		return 2
	}
	return number(max(2, studentQuantile(s.people)))
}

// clear is true where the fit is surely behind the best. Fits that predict alike have next to
// no standard error, so the lead must also be worth something.
func (s *study) clear(row standing) bool {
	least := number(leastLead)
	if !row.heldOut() {
		least *= 2
	}
	return row.Delta > max(least, s.margin()*row.DeltaError)
}

// cautioned is true where a remark bears on the ranking. The others say why there is no test or no weight, or that the winner had a handicap.
func (row standing) cautioned() bool {
	return row.Note != "" && slices.ContainsFunc(strings.Split(row.Note, "; "), func(remark string) bool {
		handicap := strings.HasPrefix(remark, "gamma is fixed") || strings.HasPrefix(remark, "free it ")
		return !strings.HasPrefix(remark, "no ") && (!handicap || row.Rank > 1)
	})
}

// heldOut is true where the score is an nll of answers that were held out.
func (row standing) heldOut() bool {
	return strings.HasPrefix(row.Criterion, "heldout") || row.Criterion == "loo"
}

func (row standing) criterion() criterion {
	return cmp.Or(criteria[row.Criterion], criterion{row.Criterion, row.Criterion, row.Criterion})
}

func (s *study) compare(ctx context.Context, fits []*fit) ([]standing, error) {
	return query[standing](ctx, s.conn, `
		SELECT fit, grp, criterion, coalesce(lr_against, ''), coalesce(note, ''), is_total, rank, coalesce(lr_df, 0), coalesce(groups_dropped, 0),
			n::float8, score, delta, delta_se, nll, aic, delta_aic, delta_bic, lr_statistic, lr_p, groups_won, frequency, exceedance
		FROM compare($1::text[]) ORDER BY rank, fit`, names(fits))
}

// rank compares all the fits, or failing that the largest set that has as many answers each, and puts them in order.
func (s *study) rank(ctx context.Context) {
	s.rivals = s.fits[:1]
	if len(s.fits) == 1 {
		return
	}
	if s.best().uncounted() {
		slices.SortStableFunc(s.fits, func(a, b *fit) int { return cmp.Compare(a.RMSD, b.RMSD) })
		s.rivals = s.fits
		return
	}
	rows, err := s.compare(ctx, s.fits)
	if err != nil {
		s.unranked = err
		var alike []*fit
		for _, f := range s.fits {
			if same := keep(s.fits, func(g *fit) bool { return g.Answers == f.Answers }); len(same) > len(alike) {
				alike = same
			}
		}
		if len(alike) == 1 || len(alike) == len(s.fits) {
			return
		}
		if rows, err = s.compare(ctx, alike); err != nil {
			s.unranked = err
			return
		}
	}
	s.totals = keep(rows, func(row standing) bool { return row.IsTotal })
	s.inGroups = keep(rows, func(row standing) bool { return !row.IsTotal })
	order := func(f *fit) int {
		if i := slices.Index(fitsOf(s.totals), f.Name); i >= 0 {
			return i
		}
		return len(s.totals)
	}
	slices.SortStableFunc(s.fits, func(a, b *fit) int { return cmp.Compare(order(a), order(b)) })
	s.rivals = s.fits[:len(s.totals)]
}

func (s *study) comparison(_ context.Context, p *Part) error {
	if s.totals == nil {
		return errUnsuited
	}
	p.say("The fits are ranked by %s. Lower is better, and Δ is the difference from the best.", s.totals[0].criterion().meaning)
	if s.totals[0].heldOut() && slices.ContainsFunc(s.rivals, s.foldedOtherwise) {
		p.say("These are not the folds that the fits were made with, which the other figures and tables use.")
	}
	p.Tables = []Table{s.comparisonTable(s.totals)}
	p.Passages = notesOf(s.totals)
	return nil
}

// foldedOtherwise is true of a rival whose own held-out score is not the one that ranks it.
func (s *study) foldedOtherwise(f *fit) bool {
	row := s.totals[slices.Index(s.rivals, f)]
	return row.Dropped == 0 && math.Abs(float64(f.Heldout-row.Score)) > 0.05
}

func fitsOf(standings []standing) []string {
	return each(standings, func(row standing) string { return row.Fit })
}

// notesOf gives a remark only once if every fit has it.
func notesOf(standings []standing) (passages []Passage) {
	const separator = "; "
	ofAll := func(remark string) bool {
		return !slices.ContainsFunc(standings, func(row standing) bool { return !strings.Contains(row.Note, remark) })
	}
	add := func(fit, note string, omit func(string) bool) {
		unwanted := func(remark string) bool { return omit(remark) || strings.HasPrefix(remark, "no weights") } // the page shows none
		if text := strings.Join(slices.DeleteFunc(strings.Split(note, separator), unwanted), separator); text != "" {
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
		Columns: columns(2, "Rank", "Fit", name, "Δ ± SE", "Groups won", "Frequency", "Exceedance", "ΔAIC", "ΔBIC", "Likelihood-ratio test against"),
	}
	if standings[0].DeltaAIC.known() {
		table.Note = "AIC and BIC take every answer as independent, and do not decide the rank."
	}
	if slices.ContainsFunc(standings, func(row standing) bool { return row.PValue.known() }) {
		table.Note = strings.TrimSpace(table.Note + " A test's p allows for dependence between answers.")
	}
	table.Columns[len(table.Columns)-1].Numeric = false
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
		table.add(whole(row.Rank), row.Fit, row.Score.decimals(1), delta, won, row.Frequency.decimals(2), row.Exceedance.decimals(3), row.DeltaAIC.decimals(1), row.DeltaBIC.decimals(1), test)
	}
	return table.withoutBlanks()
}

func relation(p number) string {
	if text := pValue(p); text[0] != '<' {
		return "= " + text
	}
	return pValue(p)
}
