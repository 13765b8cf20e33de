package recognize

import (
	"context"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models/estimate"
	"catdb/models/recognize/simulator"
)

// sampled is NEMO's objective for a population.
type sampled struct {
	*objective
	scores int // so far; each has draws of its own
}

// newSampled starts with an eighth of a search's draws. The sampler asks for more if they are too few.
func (f *fitting) newSampled(counts []float64) (estimate.Objective, error) {
	o, err := f.newObjective(counts, fidelityOf(f.fine().draws/8))
	return &sampled{objective: o}, err
}

// Times implements [estimate.Drawn].
func (s *sampled) Times(factor int) estimate.Objective {
	finer := *s.objective
	finer.fidelity = fidelityOf(min(factor*s.draws, s.poolSize()))
	return &sampled{objective: &finer}
}

// Work implements [estimate.Drawn].
func (s *sampled) Work() float64 {
	terms, pairs := 0, s.free.Homogeneity || s.view(s.layout.Initial()).Homogeneity != 0
	for _, list := range s.lists {
		n := s.lengths[list.kind]
		if terms += n; pairs {
			terms += n * (n - 1) / 2
		}
	}
	return float64(terms) * float64(s.draws)
}

// evidenceRoom holds the draws of every list of one loss.
type evidenceRoom struct {
	samples  []simulator.Sample
	evidence []float32
}

var spareRooms = sync.Pool{New: func() any { return new(evidenceRoom) }}

// Losses implements [estimate.Batcher]. One set of draws gives both the midpoints and the probabilities.
func (s *sampled) Losses(ctx context.Context, points [][]float64, losses []float64) error {
	room := spareRooms.Get().(*evidenceRoom)
	defer spareRooms.Put(room)
	room.samples, room.evidence = slices.Grow(room.samples[:0], len(s.lists))[:len(s.lists)], kernel.Resize(room.evidence, len(s.lists)*s.draws)
	for i, values := range points {
		s.setChances(s.view(values), room)
		var point optimize.Point
		if err := s.evaluate(ctx, optimize.Value, true, &point); err != nil {
			return err
		}
		losses[i] = point.Value
	}
	return nil
}

func (s *sampled) setChances(p *parameters, room *evidenceRoom) {
	// People who saw the same lists take different draws, or their errors would add up.
	pool, first := s.pool(), int(crc32.ChecksumIEEE([]byte(s.group.Person()))>>8)
	own := simulator.Borrow(&p.Parameters, free{})
	defer own.Release()
	for i := range s.lists {
		room.samples[i] = own.EvidenceIn(room.evidence[i*s.draws:], s.lists[i].List, pool.Window(first+i/run, s.draws))
	}
	criteria := s.settle(p.criteria, func(i int) float64 { return room.samples[i].Mean() })
	for i := range s.lists {
		counts, chances := s.row(s.counts, i), s.row(s.p, i)
		clear(chances)
		for j, criterion := range criteriaOf(criteria, s.lists[i].kind, s.outcomes) {
			if counts[j]+counts[j+1] > 0 {
				chances[j] = room.samples[i].Smoothed(criterion, s.blur)
			}
		}
		setIntervals(chances)
		s.addLapse(i, p.lapse, -1)
	}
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
