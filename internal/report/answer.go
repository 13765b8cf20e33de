package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"catdb/internal/phrase"
	"catdb/internal/report/chart"
)

const (
	noiseCeiling = "noise ceiling"
	heldoutLoss  = "Held-out negative log-likelihood"
	fittedLoss   = "Fitted negative log-likelihood"
)

// answer says which fit is best and how surely, and draws all of them between guessing and the noise ceiling.
func (s *study) answer(ctx context.Context, p *Part) error {
	if s.uncounted {
		s.closest(p)
		return nil
	}
	if s.unranked != nil && s.totals == nil {
		return fmt.Errorf("the fits cannot be ranked, so the figures are of %s: %s", s.best().Name, reason(s.unranked))
	}
	if s.unranked != nil {
		p.lacks(fmt.Sprintf("only the %d fits of %s answers are compared", len(s.rivals), whole(s.best().Answers)), s.unranked)
	}
	bounds, err := s.limits(ctx)
	if err != nil {
		return err
	}
	fits := firstOf(p, s.rivals, maxFits, "fits")
	nlls, measure := s.perAnswer()
	described := bounds.describe(nlls[0], measure)
	sentences := slices.Concat(s.verdict(), described, s.closerRival(nlls), s.commonestModel())
	if failure := s.failure(bounds, nlls[0], measure); failure != nil {
		sentences = append(failure, described...)
	}
	sentences = slices.Concat(sentences, s.staleness(ctx), s.caveats())
	p.Finding, p.Context = sentences[0], strings.Join(sentences[1:], " ")

	if s.totals == nil && !bounds.guessing.known() {
		return nil // a lone dot shows nothing
	}
	p.say("Lower is better.")
	level := chart.Panel{Title: "Fit to the answers", X: chart.Axis{Label: measure + " per answer"}, Y: chart.Axis{Names: labelsOf(fits)}}
	dots := chart.Series{}
	for i := range fits {
		dots.Add(xy(nlls[i], number(i)))
	}
	if bounds.guessing.known() {
		level.Add(chart.Vertical("guessing", chart.Dashed, float64(bounds.guessing)))
	}
	if bounds.ceiling.known() {
		level.Add(chart.Vertical(noiseCeiling, chart.Dotted, float64(bounds.ceiling)))
		p.say("The noise ceiling is the entropy of the answers to each item, corrected for their number: about what the true probabilities would score, or a little less where the answers are few.")
	} else if bounds.guessing.known() {
		p.say("There is no noise ceiling: it needs %d answers to each item, given in the same circumstances.", fewAnswers)
	}
	level.Add(dots)
	p.Chart = &chart.Chart{Panels: []chart.Panel{level}, Columns: 2, MinWidth: 200, Height: rowsHeight(len(fits)), SharedY: true}
	if s.totals != nil {
		p.Chart.Panels = append(p.Chart.Panels, s.differences(p, s.totals[:len(fits)]))
	}
	return nil
}

// closest is the answer for proportions, which have no likelihood.
func (s *study) closest(p *Part) {
	p.Finding = fmt.Sprintf("%s has the least RMSD, %s.", s.best().Name, s.best().RMSD.decimals(4))
	p.Context = "The data are proportions with no counts, so nothing says how surely, and free parameters cost nothing."
	fits, dots := firstOf(p, s.rivals, maxFits, "fits"), chart.Series{}
	for i, f := range fits {
		dots.Add(xy(f.RMSD, number(i)))
	}
	p.say("The root mean squared deviation of the fitted predictions, averaged over any groups. Lower is better.")
	p.Chart = &chart.Chart{Height: rowsHeight(len(fits)), Panels: []chart.Panel{{
		X: chart.Axis{Label: "RMSD", Span: []float64{0}}, Y: chart.Axis{Names: labelsOf(fits)}, Series: []chart.Series{dots},
	}}}
}

// perAnswer is each rival's nll of one answer: held out where the criterion is, or where all have folds of one kind.
func (s *study) perAnswer() (nlls []number, measure string) {
	best := s.best()
	unfolded := func(f *fit) bool {
		return !f.Heldout.known() || f.Folds != best.Folds || f.FoldBy != best.FoldBy || f.Answers != best.Answers
	}
	switch {
	case s.totals != nil && s.totals[0].heldOut():
		return each(s.totals, func(row standing) number { return row.Score / row.N }), heldoutLoss
	case !slices.ContainsFunc(s.rivals, unfolded) && (s.totals == nil || s.totals[0].Dropped == 0):
		return each(s.rivals, func(f *fit) number { return f.Heldout / number(f.Answers) }), heldoutLoss
	case s.totals == nil:
		return []number{best.NLL / number(best.Answers)}, fittedLoss
	}
	return each(s.totals, func(row standing) number { return row.NLL / row.N }), fittedLoss
}

// negligible is a difference of scores that is only rounding.
const negligible = 1e-6

// farBehind is the multiple of the best nll past which a fit would squeeze the others' differences out of sight.
const farBehind = 1.5

func (s *study) contenders() []*fit {
	nlls, _ := s.perAnswer()
	return keep(s.rivals, func(f *fit) bool { return nlls[0] <= 0 || nlls[slices.Index(s.rivals, f)] <= farBehind*nlls[0] })
}

func (s *study) verdict() []string {
	if s.totals == nil {
		return []string{s.best().Name + " is the only fit, so there is nothing to compare."}
	}
	best, next := s.totals[0], s.totals[1]
	by := "by " + best.criterion().phrase
	if tied := keep(s.totals, func(row standing) bool { return row.Delta < negligible }); len(tied) > 1 {
		return []string{fmt.Sprintf("No one fit is best, %s: %s score the same. The figures are of the first.", by, phrase.First(fitsOf(tied), maxDetailed))}
	}
	lead := next.Delta.lead()
	if best.heldOut() {
		lead += " in log-likelihood"
	}
	if !next.DeltaError.known() {
		return []string{fmt.Sprintf("%s is best, %s: it leads %s by %s, with no standard error to say how surely.", best.Fit, by, next.Fit, lead)}
	}
	lead += " (standard error " + next.DeltaError.lead() + ")"
	level := keep(s.totals[1:], func(row standing) bool { return !s.clear(row) })
	if len(level) == 0 {
		return []string{fmt.Sprintf("%s is clearly best, %s: it leads the next, %s, by %s.", best.Fit, by, next.Fit, lead)}
	}
	sentences := []string{fmt.Sprintf("%s is best, %s, but not clearly: it leads the next, %s, by %s.", best.Fit, by, next.Fit, lead)}
	if len(level) > 1 || level[0].Fit != next.Fit {
		sentences = append(sentences, "These data do not tell it from "+phrase.First(fitsOf(level), maxDetailed)+".")
	}
	return sentences
}

// failure takes the verdict's place where the best fit explains nothing, since among such fits the simplest is "clearly best".
func (s *study) failure(bounds limits, nll number, measure string) []string {
	best, allowing := s.best(), ""
	penalized := best.AIC / number(2*best.Answers)
	if s.totals != nil {
		penalized = s.totals[0].AIC / (2 * s.totals[0].N)
	}
	if measure == fittedLoss && penalized.known() && best.K > 0 {
		nll, allowing = penalized, ", once its free parameters are allowed for"
	}
	switch guessing := bounds.unbeaten(nll, best.Answers); {
	case guessing == "":
		return nil
	case s.totals == nil:
		return []string{fmt.Sprintf("%s predicts no better than %s%s.", best.Name, guessing, allowing)}
	default:
		return []string{fmt.Sprintf("%s ranks first, but predicts no better than %s%s.", best.Name, guessing, allowing), "So the ranking says little about how people chose."}
	}
}

// staleness reads the responses again. Other faults than a change do not matter, since a fit outlives its tables.
func (s *study) staleness(ctx context.Context) []string {
	_, err := s.conn.Exec(ctx, "SELECT count(*) FROM answers($1, group_by => $2)", s.best().Name, cmp.Or(s.best().Rating, "response"))
	if remote, ok := errors.AsType[*pgconn.PgError](err); ok && remote.Code == pgerrcode.ObjectNotInPrerequisiteState {
		return []string{"The dataset's answers have changed since " + s.best().Name + " was fitted, and this page shows the former ones."}
	}
	return nil
}

// closerRival explains a figure in which the best fit does not have the least nll.
func (s *study) closerRival(nlls []number) []string {
	closest := slices.Index(nlls, slices.Min(nlls))
	if closest <= 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has a lower nll (%s), with %s free parameters against %s.",
		s.rivals[closest].Name, nlls[closest].decimals(3), whole(s.rivals[closest].K), whole(s.best().K))}
}

// commonestModel reports compare's estimate for the population, which fits by person have.
func (s *study) commonestModel() []string {
	known := keep(s.totals, func(row standing) bool { return row.Frequency.known() })
	if len(known) == 0 {
		return nil
	}
	top := slices.MaxFunc(known, func(a, b standing) int { return cmp.Compare(a.Frequency, b.Frequency) })
	return []string{fmt.Sprintf("Of these fits, an estimated %s%% of people follow %s, and the probability that it is the commonest is %s.",
		(100 * top.Frequency).decimals(0), top.Fit, probability(top.Exceedance))}
}

func (l limits) describe(nll number, measure string) []string {
	own := fmt.Sprintf("Its %s (nll) is %s an answer", strings.ToLower(measure), nll.decimals(3))
	switch {
	case !l.guessing.known():
		return []string{own + "."}
	case !l.ceiling.known():
		return []string{fmt.Sprintf("%s, where guessing gives %s.", own, l.guessing.decimals(3))}
	}
	return []string{fmt.Sprintf("%s, where guessing gives %s and the noise ceiling is %s.", own, l.guessing.decimals(3), l.ceiling.decimals(3))}
}

func (s *study) caveats() (sentences []string) {
	if s.totals != nil && s.totals[0].Dropped > 0 {
		sentences = append(sentences, whole(s.totals[0].Dropped)+" groups that some fit did not complete are left out.")
	}
	if s.best().cautions() != "" {
		sentences = append(sentences, "“Fits” has warnings about "+s.best().Name+".")
	}
	if doubted := keep(s.totals, standing.cautioned); len(doubted) > 0 {
		sentences = append(sentences, "“Model comparison” has a caution about "+phrase.First(fitsOf(doubted), maxDetailed)+".")
	}
	return sentences
}

// differences is scaled to the fits that are close, and points toward those that would dwarf them.
func (s *study) differences(p *Part, rows []standing) chart.Panel {
	const dwarfing = 12
	p.say("Each difference from the best is paired, on the same answers, and its line is a 95%% interval, of %s standard errors each way.", s.margin().decimals(1))
	panel := chart.Panel{Title: "Distance behind the best", X: chart.Axis{Label: "Difference in " + rows[0].criterion().name}, Y: chart.Axis{Names: labelsOf(s.rivals[:len(rows)])}}
	near, far := chart.Series{}, chart.Series{Mark: chart.Beyond}
	reach := dwarfing * max(1, rows[1].Delta+2*rows[1].DeltaError.or(0))
	for i, row := range rows {
		point := xy(row.Delta, number(i))
		if i > 0 {
			point.XRange = between(row.Delta-s.margin()*row.DeltaError, row.Delta+s.margin()*row.DeltaError)
		}
		if row.Delta > reach && s.clear(row) {
			far.Add(point)
		} else {
			near.Add(point)
		}
	}
	if far.Points != nil {
		p.say("An arrow marks a difference that lies beyond the scale.")
	}
	panel.Add(chart.Vertical("", chart.Zero, 0), near, far)
	return panel
}
