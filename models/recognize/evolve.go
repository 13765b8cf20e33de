package recognize

import (
	"context"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models"
	"catdb/models/param"
	"catdb/models/recognize/genetic"
	"catdb/models/recognize/simulator"
)

// geneticDraws is the paper's number of draws a list.
const geneticDraws = 300

// evolve runs the paper's search, and returns the best values.
func (f *fitting) evolve(ctx context.Context, counts []float64) ([]float64, error) {
	a, err := f.newAnswers(counts)
	if err != nil {
		return nil, err
	}
	draws := simulator.NewDraws(f.longest(), f.dimensions(), geneticDraws, streamSeed(f.options.Seed, geneticStream))
	judges := sync.Pool{New: func() any { return newJudge(a, draws) }}
	values := func(genes []float64) []float64 {
		all := f.layout.Initial()
		f.layout.Values(genes, all)
		return all
	}
	search := genetic.Search{
		Seed: uint64(f.options.Seed),
		Cost: func(genes []float64) float64 {
			j := judges.Get().(*judge)
			defer judges.Put(j)
			return j.loss(f.view(values(genes)))
		},
		Report: func(generation int, loss float64) {
			if a.squares > 0 {
				loss = math.NaN()
			}
			if f.options.Progress != nil {
				f.options.Progress(models.Progress{Stage: "genetic search", Done: generation, Total: genetic.Generations, NLL: loss})
			}
		},
	}
	for _, c := range f.layout.Coordinates {
		if math.IsInf(c.Max-c.Min, 0) {
			return nil, fmt.Errorf("%w: the genetic search needs both a min and a max for %s", param.ErrSettings, c.Entry.Label())
		}
		search.Low, search.High = append(search.Low, c.Min), append(search.High, c.Max)
	}
	best, err := search.Run(ctx)
	if err != nil {
		return nil, err
	}
	return values(best), nil
}

// judge finds the loss under the sharp threshold, with midpoints from the same draws.
type judge struct {
	answers *answers
	draws   simulator.Draws
	room    []float32
	samples []simulator.Sample
}

func newJudge(a *answers, draws simulator.Draws) *judge {
	return &judge{a, draws, kernel.Aligned[float32](len(a.lists) * draws.Room()), make([]simulator.Sample, len(a.lists))}
}

func (j *judge) loss(p *parameters) (total float64) {
	s, lists := simulator.Borrow(&p.Parameters, free{}), j.answers.lists
	defer s.Release()
	for i := range lists {
		j.samples[i] = s.EvidenceIn(j.room[i*j.draws.Room():], lists[i].List, j.draws)
	}
	criteria := j.answers.settle(p.criteria, func(i int) float64 { return j.samples[i].Mean() })
	k := j.answers.outcomes
	shares := make([]float64, k)
	for i := range lists {
		setShares(shares, j.samples[i], criteriaOf(criteria, lists[i].kind, k))
		counts := j.answers.row(j.answers.counts, i)
		for outcome, n := range counts {
			loss, _, _ := j.answers.loss(n, floats.Sum(counts), withLapse(shares[outcome], p.lapse, k))
			total += loss
		}
	}
	return total
}
