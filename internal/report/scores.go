package report

import (
	"context"
	"errors"
	"slices"

	"catdb/internal/report/chart"
	"catdb/models/measure"
)

var bands = []struct{ name, title string }{{"all", "All stimuli"}, {"low", "Low entropy"}, {"medium", "Medium entropy"}, {"high", "High entropy"}}

// score is a band of evaluate, averaged over a fit's groups.
type score struct {
	Band                                                            string
	Items, Answers, SecondItems                                     int
	RMSD, R, Accuracy, Spearman, SpearmanError, Ceiling, SecondBest number
}

// scoresOf weighs each group by what its measure is a mean of.
func (s *study) scoresOf(ctx context.Context, f *fit, band string) (score, error) {
	if f.scores == nil {
		mean := func(measure, weight string) string {
			return "sum(" + measure + " * (" + weight + ")) / nullif(sum(" + weight + ") FILTER (WHERE " + measure + " IS NOT NULL), 0)::float8"
		}
		// A ceiling must be that of nearly all the stimuli that are scored under it.
		ceiling := "CASE WHEN sum(items) FILTER (WHERE noise_ceiling IS NOT NULL) >= 0.9 * sum(items) THEN " + mean("noise_ceiling", "items") + " END"
		var err error
		f.scores, err = query[score](ctx, s.conn, "SELECT band, sum(items)::bigint, sum(n)::bigint, sum(second_best_items)::bigint, avg(rmsd), avg(r), "+mean("accuracy", "n")+", "+
			mean("spearman", "items - spearman_left_out")+", "+mean("spearman_se", "items - spearman_left_out")+", "+ceiling+", "+mean("second_best_accuracy", "second_best_items")+
			" FROM evaluate($1, heldout => $2) GROUP BY band", f.Name, heldoutScores(f))
		if err != nil {
			return score{}, err
		}
	}
	if i := slices.IndexFunc(f.scores, func(row score) bool { return row.Band == band }); i >= 0 {
		return f.scores[i], nil
	}
	return score{}, errors.New("evaluate gave no rows for " + f.Name)
}

func (s *study) spearman(ctx context.Context, p *Part) error {
	p.say("The mean rank correlation of a stimulus's predicted probabilities with people's choices.")
	p.say("The noise ceiling is the split-half reliability of those choices, and needs %d answers to a stimulus.", measure.CeilingAnswers)
	return s.byBand(ctx, p, "Spearman correlation", func(row score) (chart.Point, number) {
		point := xy(row.Spearman, 0)
		point.XRange = between(row.Spearman-normalQuantile*row.SpearmanError, row.Spearman+normalQuantile*row.SpearmanError)
		return point, row.Ceiling
	})
}

func (s *study) secondBest(ctx context.Context, p *Part) error {
	p.say("Of the stimuli on which people had a second choice, the share where it is also the model's second.")
	return s.byBand(ctx, p, "Second-best accuracy", func(row score) (chart.Point, number) {
		point := xy(row.SecondBest, 0)
		point.XRange = wilson(float64(row.SecondBest), float64(row.SecondItems), normalQuantile)
		return point, unknown
	})
}

// byBand has a panel for each entropy band, each on a scale of its own, and a row for each fit.
func (s *study) byBand(ctx context.Context, p *Part, label string, of func(score) (_ chart.Point, ceiling number)) error {
	if !s.graded() || len(s.responses) < 3 {
		return errUnsuited
	}
	fits := firstOf(p, s.contenders(), maxFits, "fits")
	if len(s.contenders()) < len(s.rivals) {
		p.say("Fits whose nll is over %g times the best's are left out.", farBehind)
	}
	p.Chart = &chart.Chart{Columns: len(bands), MinWidth: 127, Height: rowsHeight(len(fits)), SharedY: true}
	for _, band := range bands {
		panel := chart.Panel{Title: band.title, X: chart.Axis{Label: label}, Y: chart.Axis{Names: basis(heldoutScores).labels(fits)}}
		dots := chart.Series{}
		for i, f := range fits {
			row, err := s.scoresOf(ctx, f, band.name)
			if err != nil {
				return err
			}
			point, ceiling := of(row)
			if point.Y = float64(i); number(point.X).known() {
				dots.Add(point)
			}
			if i == 0 && ceiling.known() {
				panel.Add(chart.Vertical(noiseCeiling, chart.Dotted, float64(ceiling)))
			}
		}
		if panel.Add(dots); dots.Points != nil {
			p.Chart.Panels = append(p.Chart.Panels, panel)
		}
	}
	if p.Chart.Panels == nil {
		return errUnsuited
	}
	if slices.ContainsFunc(fits, func(f *fit) bool { return f.Groups > 1 }) {
		// Groups may share their stimuli, so the error of a mean over groups is not known.
		for _, panel := range p.Chart.Panels {
			dots := panel.Series[len(panel.Series)-1].Points
			for i := range dots {
				dots[i].XRange = chart.Range{}
			}
		}
	} else {
		p.say("The lines are 95%% intervals over stimuli.")
	}
	p.say("The bands hold the stimuli by the entropy of people's answers.")
	p.say("%s%s", basis(heldoutScores).describe(fits), groupNote(fits))
	return nil
}

// groupNote says how the scores of groups were combined.
func groupNote(fits []*fit) (note string) {
	if slices.ContainsFunc(fits, func(f *fit) bool { return f.Groups > 1 }) {
		note = " Each group is scored by itself, and the scores are averaged."
	}
	if slices.ContainsFunc(fits, func(f *fit) bool { return f.GroupBy != fits[0].GroupBy || f.Answers != fits[0].Answers }) {
		note += " Fits with different groups or answers cannot be ranked by these scores."
	}
	return note
}
