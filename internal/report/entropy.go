package report

import (
	"context"
	"math"
	"slices"

	"catdb/internal/report/chart"
	"catdb/models/measure"
)

// tally is the counts above 0 that some stimuli have, and the first of those stimuli.
type tally struct {
	Counts   []float64
	Stimuli  float64
	Stimulus string
}

// tallies counts the answers of a fit to each value of some columns, where a condition holds.
func (s *study) tallies(ctx context.Context, f *fit, item, where string) ([]tally, error) {
	return query[tally](ctx, s.conn, `
		SELECT counts, count(*)::float8, min(stimulus) FROM (
			SELECT array_agg(chosen ORDER BY chosen) AS counts, stimulus FROM (
				SELECT `+item+`, stimulus, sum(chosen) AS chosen FROM answers($1) WHERE chosen > 0 AND `+where+` GROUP BY `+item+`, stimulus, response
			) AS cells GROUP BY `+item+`, stimulus
		) AS items GROUP BY counts ORDER BY 3, 1`, f.Name)
}

func (t tally) answers() (n float64) {
	for _, count := range t.Counts {
		n += count
	}
	return n
}

// entropies are those of the stimuli that have several answers, with people pooled.
func (s *study) entropies(ctx context.Context) ([]tally, measure.Entropies, error) {
	if !s.graded() {
		return nil, measure.Entropies{}, errUnsuited
	}
	item := s.condition
	if item == onePanel {
		item = "study" // it is NULL throughout, where SQL cannot group by a constant
	}
	tallies, err := s.tallies(ctx, s.best(), item, "true")
	if err != nil {
		return nil, measure.Entropies{}, err
	}
	tallies = keep(tallies, func(t tally) bool { return t.answers() > 1 })
	if len(s.responses) > maxCategories {
		// Among many categories, an answer added to each would outweigh those that were given.
		return tallies, tableOf(tallies, len(s.responses)).CorrectedEntropies(), nil
	}
	return tallies, tableOf(tallies, len(s.responses)).Entropies(), nil
}

// tableOf has a row for each tally.
func tableOf(tallies []tally, categories int) measure.Table {
	table := measure.Table{Outcomes: categories}
	if categories > maxCategories {
		widest := slices.MaxFunc(tallies, func(a, b tally) int { return len(a.Counts) - len(b.Counts) })
		// No corrected entropy of m counts reaches ln(2m), so more empty columns would change nothing.
		table.Outcomes = min(categories, 2*len(widest.Counts))
	}
	table.Counts = make([]float64, len(tallies)*table.Outcomes)
	for i, t := range tallies {
		copy(table.Counts[i*table.Outcomes:], t.Counts)
	}
	return table
}

func (s *study) entropy(ctx context.Context, p *Part) error {
	if len(s.responses) < 3 {
		return errUnsuited
	}
	tallies, entropies, err := s.entropies(ctx)
	if err != nil {
		return err
	}
	p.say("The entropy of the answers to each stimulus, %s. The numbers of stimuli are on a logarithmic scale.", estimator(entropies))
	const bins = 30
	least := slices.Min(entropies.Values)
	width := max(slices.Max(entropies.Values)-least, 0.01) / bins
	var stimuli [bins]float64
	for i, entropy := range entropies.Values {
		stimuli[int(math.Min((entropy-least)/width, bins-1))] += tallies[i].Stimuli
	}
	columns := chart.Series{Mark: chart.Columns}
	for bin, n := range stimuli {
		if low := least + float64(bin)*width; n > 0 {
			columns.Add(chart.Point{X: low + width/2, Y: n, XRange: chart.Range{Low: low, High: low + width}})
		}
	}
	panel := chart.Panel{X: chart.Axis{Label: "Entropy (nats)"}, Y: chart.Axis{Label: "Stimuli", Log: true, Span: []float64{0.8}}}
	panel.Add(columns)
	if s.best().Groups == 1 && len(s.responses) <= maxCategories {
		for _, cut := range entropies.DefaultCuts() {
			panel.Add(chart.Vertical("edges of the low, medium and high bands", chart.Dashed, cut))
		}
	}
	p.Chart = &chart.Chart{Height: 110, Panels: []chart.Panel{panel}}
	return nil
}

func estimator(entropies measure.Entropies) string {
	if entropies.AddedOne {
		return "after adding 1 to each count"
	}
	return "corrected for their number"
}
