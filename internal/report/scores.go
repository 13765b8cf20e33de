package report

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"catdb/internal/report/chart"
	"catdb/models/measure"
)

var bands = []struct{ name, title string }{{"all", "All stimuli"}, {"low", "Low entropy"}, {"medium", "Medium entropy"}, {"high", "High entropy"}}

// score is a band of evaluate, averaged over a fit's groups.
type score struct {
	Band                                             string
	Items, Answers                                   int
	RMSD, R, Accuracy, Spearman, Ceiling, SecondBest number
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
		f.scores, err = query[score](ctx, s.conn, "SELECT band, sum(items)::bigint, sum(n)::bigint, avg(rmsd), avg(r), "+mean("accuracy", "n")+", "+
			mean("spearman", "items - spearman_left_out")+", "+ceiling+", "+mean("second_best_accuracy", "second_best_items")+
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
	p.say("A noise ceiling is the split-half reliability of those choices, and needs %d answers to a stimulus.", measure.CeilingAnswers)
	return s.byBand(ctx, p, "Spearman correlation", func(row score) (number, number) { return row.Spearman, row.Ceiling })
}

func (s *study) secondBest(ctx context.Context, p *Part) error {
	if categories, err := s.countCategories(ctx); err != nil || categories == 2 {
		return cmp.Or(err, errors.New("of two categories, the second choice follows from the first"))
	}
	p.say("Of the stimuli on which people had a second choice, the share where it is also the model's second.")
	return s.byBand(ctx, p, "Second-best accuracy", func(row score) (number, number) { return row.SecondBest, number(math.NaN()) })
}

func (s *study) byBand(ctx context.Context, p *Part, label string, of func(score) (value, ceiling number)) error {
	fits := firstOf(p, s.fits, maxFits, "fits")
	p.Chart = &chart.Chart{Columns: len(bands), Width: 105, Height: max(40, 15*float64(len(fits)))}
	span := []float64{0, 1}
	for b, band := range bands {
		panel := chart.Panel{Title: band.title, X: chart.Axis{Label: label}, Y: chart.Axis{Names: basis(heldoutScores).labels(fits), Bare: b > 0}}
		ceilings, defined := chart.Series{Name: "noise ceiling", Mark: chart.Limits, Style: chart.Observed}, false
		for i, f := range fits {
			row, err := s.scoresOf(ctx, f, band.name)
			if err != nil {
				return err
			}
			value, ceiling := of(row)
			panel.Series = append(panel.Series, s.byRepresentation(f, chart.Bars, xy(value, number(i))))
			if ceiling.known() {
				ceilings.Points = append(ceilings.Points, xy(ceiling, number(i)))
			}
			span, defined = append(span, float64(value), float64(ceiling)), defined || value.known()
		}
		if ceilings.Points != nil {
			panel.Series = append(panel.Series, ceilings)
		}
		if defined {
			p.Chart.Panels = append(p.Chart.Panels, panel)
		}
	}
	switch len(p.Chart.Panels) {
	case 0:
		return errors.New("it is undefined for every stimulus, as when each has only one answer")
	case 1:
		p.say("There are no entropy bands, which need several answers to a stimulus within a group.")
	default:
		p.say("The bands hold the stimuli by how much people disagreed on them.")
	}
	for i := range p.Chart.Panels {
		p.Chart.Panels[i].X.Span = span
	}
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
