package report

import (
	"context"
	"errors"
	"math"
	"slices"

	"catdb/internal/report/chart"
	"catdb/models/measure"
)

// tally is the counts above 0 that some stimuli have.
type tally struct {
	Counts  []float64
	Stimuli float64
}

func (s *study) entropy(ctx context.Context, p *Part) error {
	f, stimulus := s.best(), "grp, matched, stimulus"
	if f.summarized() {
		stimulus = "matched, stimulus"
	}
	tallies, err := query[tally](ctx, s.conn, `
		SELECT counts, count(*)::float8 FROM (
			SELECT array_agg(chosen ORDER BY chosen) AS counts FROM (
				SELECT `+stimulus+`, round(sum(observed * n)) AS chosen FROM models.predictions WHERE fit = $1 AND observed > 0 GROUP BY `+stimulus+`, category
			) AS cells GROUP BY `+stimulus+` HAVING sum(chosen) > 1
		) AS stimuli GROUP BY counts`, f.Name)
	if err != nil {
		return err
	}
	if len(tallies) == 0 {
		return errors.New("each stimulus has only one answer, which cannot show disagreement")
	}
	categories, err := s.countCategories(ctx)
	if err != nil {
		return err
	}
	entropies := entropiesOf(tallies, categories)
	p.Chart = histogram(entropies.Values, tallies)
	how := "corrected for their number"
	if entropies.AddedOne {
		how = "after adding 1 to each count"
	}
	p.say("The entropy of the answers to each stimulus that has several, %s, in the data of %s.", how, f.Name)
	if f.summarized() {
		p.say("Its groups are pooled.")
	} else if f.Groups > 1 {
		p.say("A stimulus counts once in each group.")
	}
	return nil
}

func entropiesOf(tallies []tally, categories int) measure.Entropies {
	// Among many categories, an answer added to each would outweigh those that were given.
	table, estimate := measure.Table{Outcomes: categories}, measure.Table.Entropies
	if categories > maxCategories {
		widest := slices.MaxFunc(tallies, func(a, b tally) int { return len(a.Counts) - len(b.Counts) })
		// No estimate from m counts reaches ln(2m), so more empty columns would change nothing.
		table.Outcomes, estimate = min(categories, 2*len(widest.Counts)), measure.Table.CorrectedEntropies
	}
	table.Counts = make([]float64, len(tallies)*table.Outcomes)
	for i, t := range tallies {
		copy(table.Counts[i*table.Outcomes:], t.Counts)
	}
	return estimate(table)
}

func histogram(entropies []float64, tallies []tally) *chart.Chart {
	const bins = 30
	least := slices.Min(entropies)
	width := max(slices.Max(entropies)-least, 0.01) / bins
	var stimuli [bins]float64
	for i, entropy := range entropies {
		stimuli[int(math.Min((entropy-least)/width, bins-1))] += tallies[i].Stimuli
	}
	columns := chart.Series{Mark: chart.Columns}
	for bin, n := range stimuli {
		if low := least + float64(bin)*width; n > 0 {
			columns.Points = append(columns.Points, chart.Point{X: low, Y: n, Low: low, High: low + width})
		}
	}
	return &chart.Chart{Width: 340, Height: 130, Panels: []chart.Panel{{
		X:      chart.Axis{Label: "Entropy (nats)", Span: []float64{least + bins*width}},
		Y:      chart.Axis{Label: "Stimuli", Span: []float64{0}},
		Series: []chart.Series{columns},
	}}}
}
