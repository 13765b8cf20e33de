package report

import (
	"context"
	"errors"
	"math"
	"slices"

	"catdb/report/chart"
)

var bands = []struct{ name, title string }{{"all", "All stimuli"}, {"low", "Low entropy"}, {"medium", "Medium entropy"}, {"high", "High entropy"}}

// score is a band of evaluate, averaged over a fit's groups.
type score struct {
	Band                                             string
	RMSD, R, Accuracy, Spearman, Ceiling, SecondBest number
}

// scoresOf weighs each group by what its measure is a mean of.
func (s *study) scoresOf(ctx context.Context, f *fit, band string) (score, error) {
	if f.scores == nil {
		mean := func(measure, weight string) string {
			return "sum(" + measure + " * (" + weight + ")) / nullif(sum(" + weight + ") FILTER (WHERE " + measure + " IS NOT NULL), 0)::float8"
		}
		var err error
		f.scores, err = query[score](ctx, s.conn, "SELECT band, avg(rmsd), avg(r), "+mean("accuracy", "n")+", "+
			mean("spearman", "items - spearman_left_out")+", "+mean("noise_ceiling", "items")+", "+mean("second_best_accuracy", "second_best_items")+
			" FROM evaluate($1) GROUP BY band", f.Name)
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
	p.say("The mean rank correlation of a stimulus's predicted probabilities with people's choices, by how much people disagreed on the stimulus.")
	p.say("The noise ceiling is the split-half reliability of those choices.")
	return s.byBand(ctx, p, "Spearman correlation", func(row score) (number, number) { return row.Spearman, row.Ceiling })
}

func (s *study) secondBest(ctx context.Context, p *Part) error {
	p.say("Of the stimuli on which people had a second choice, the share where it is also the model's second.")
	return s.byBand(ctx, p, "Second-best accuracy", func(row score) (number, number) { return row.SecondBest, number(math.NaN()) })
}

func (s *study) byBand(ctx context.Context, p *Part, label string, of func(score) (value, ceiling number)) error {
	fits, defined := firstOf(p, s.fits, mostFits, "fits"), false
	p.Chart = &chart.Chart{Columns: len(bands), Width: 105, Height: max(40, 15*float64(len(fits)))}
	span := []float64{0, 1}
	for b, band := range bands {
		panel := chart.Panel{Title: band.title, X: chart.Axis{Label: label}, Y: chart.Axis{Names: names(fits), Bare: b > 0}}
		ceilings := chart.Series{Name: "noise ceiling", Mark: chart.Limits, Style: chart.Observed}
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
		p.Chart.Panels = append(p.Chart.Panels, panel)
	}
	if !defined {
		return errors.New("it is undefined for every stimulus, as when each has only one answer")
	}
	for i := range p.Chart.Panels {
		p.Chart.Panels[i].X.Span = span
	}
	p.Caption += groupNote(fits)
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

func (s *study) entropy(ctx context.Context, p *Part) error {
	const bins = 30
	estimates, err := s.estimatesOf(ctx, s.best())
	if err != nil {
		return err
	}
	// Among many categories, an answer added to each would outweigh those that were given.
	added, how := 1, " after adding 1 to each"
	if len(elementsOf(only("bias", estimates))) > mostCategories {
		added, how = 0, ""
	}
	rows, err := query[struct{ Least, Width, Bin, Stimuli number }](ctx, s.conn, `
		WITH entropies AS (
			SELECT round(choice_entropy(array_agg(round(observed * n)), $3::float8), 10) AS entropy
			FROM models.predictions WHERE fit = $1 AND ($3::float8 > 0 OR observed > 0) GROUP BY grp, matched, stimulus
		), scale AS (SELECT min(entropy) AS least, greatest(max(entropy) - min(entropy), 0.01) / $2::float8 AS width FROM entropies)
		SELECT scale.least, width, least(floor((entropy - scale.least) / width), $2::float8 - 1) AS bin, count(*)::float8
		FROM entropies, scale GROUP BY 1, 2, 3 ORDER BY 3`, s.best().Name, float64(bins), float64(added))
	if err != nil || len(rows) == 0 {
		return err
	}
	histogram := chart.Series{Mark: chart.Columns}
	for _, row := range rows {
		low := float64(row.Least + row.Bin*row.Width)
		histogram.Points = append(histogram.Points, chart.Point{X: low, Y: float64(row.Stimuli), Low: low, High: low + float64(row.Width)})
	}
	x := chart.Axis{Label: "Entropy (nats)", Span: []float64{float64(rows[0].Least + bins*rows[0].Width)}}
	p.Chart = &chart.Chart{Width: 340, Height: 130, Panels: []chart.Panel{{
		X: x, Y: chart.Axis{Label: "Stimuli", Span: []float64{0}}, Series: []chart.Series{histogram},
	}}}
	p.say("The entropy of each stimulus's counts%s, in the data of %s.", how, s.best().Name)
	if s.best().Groups > 1 {
		p.say("A stimulus counts once in each group.")
	}
	return nil
}
