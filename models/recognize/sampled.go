package recognize

import (
	"context"
	"math"

	"catdb/models/estimate"
	"catdb/models/recognize/simulator"
)

// sampled is NEMO's objective for a population.
type sampled struct {
	*objective
	scores int // so far; each has draws of its own
}

// newSampled keeps the losses of a search. With an eighth of their draws, they moved by over 1 across a posterior.
func (f *fitting) newSampled(counts []float64) (estimate.Objective, error) {
	o, err := f.newObjective(counts, f.fine())
	return &sampled{objective: o}, err
}

// Score implements [estimate.Objective], with a part of the draws that a prediction rests on. It leaves its error unknown.
func (s *sampled) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	draws, k, p := max(s.draws, DefaultDraws/64), s.outcomes, s.view(values)
	criteria, err := s.criteria(ctx, p, draws)
	if err != nil {
		return 0, err
	}
	copy(p.criteria, criteria)
	trials := make([]Trial, len(items))
	for i, item := range items {
		trials[i] = Trial{Parameters: &p.Parameters, List: s.offsets[item]}
	}
	s.scores++
	return math.NaN(), drawBatch(ctx, trials, draws, s.options.Seed, s.scores, func(i int, evidence simulator.Sample) {
		row := logP[items[i]*k:][:k]
		setShares(row, evidence, criteriaOf(p.criteria, s.kind[items[i]], k))
		for j, share := range row {
			row[j] = math.Log(withLapse(max(share, 0), p.lapse, k))
		}
	})
}
