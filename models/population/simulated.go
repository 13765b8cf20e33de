package population

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/models/estimate"
)

const (
	// maxWork is the similarities that one fit may simulate, at about a nanosecond each.
	maxWork = 2e12
	// tolerableRoughness is the error in a person's log likelihood that a converged fit may have.
	tolerableRoughness = 0.75
)

// simulation is the account of a likelihood that is [estimate.Drawn]. For any other it stays zero.
type simulation struct {
	// roughness is the SD across chains of the error in a person's log likelihood, as a root mean square
	// over people. An error that is the same everywhere does no harm.
	roughness float64
	// allowed is the work that is left for the iterations with the present draws.
	allowed float64
}

// work is that of one of the person's likelihoods, or 0 if they are exact.
func (p *person) work() (sum float64) {
	for _, c := range p.cells {
		if drawn, ok := c.objective.(estimate.Drawn); ok {
			sum += drawn.Work()
		}
	}
	return sum
}

// checkWork refuses a study that cannot afford the fewest iterations.
func (s *sampler) checkWork() error {
	const limit = maxWork / 10_000 // the likelihoods of those iterations
	sum := 0.0
	for _, p := range s.persons {
		sum += p.work()
	}
	if sum > limit {
		return fmt.Errorf("one likelihood of everyone simulates %.0f million similarities, and a population takes at most %.0f million; "+
			"fit fewer people or lists, or use group_by", sum/1e6, limit/1e6)
	}
	return nil
}

func (s *sampler) spent() (sum float64) {
	for _, p := range s.persons {
		sum += float64(p.likelihoods) * p.work()
	}
	return sum
}

// affords reports whether the work that is allowed would bring the draws that are needed, if each cost so many times as much.
func (s *sampler) affords(factor float64) bool {
	spent := s.spent()
	return spent == 0 || factor*spent*max(1, wantedESS/s.ess) <= s.allowed
}

func (s *sampler) isTooRough() bool { return !(s.roughness <= tolerableRoughness) }

// measureRoughness compares the losses where the chains are with those from more draws.
func (s *sampler) measureRoughness(ctx context.Context) error {
	const factor = 8
	if s.spent() == 0 {
		return nil
	}
	variances := make([]float64, len(s.groups))
	err := s.eachPerson(ctx, func(p *person, w *workspace) error {
		for _, c := range p.cells {
			points := p.setPoints(w, 0, w.current.coordinates[0], p.now.traits, c.group)
			var own, better lanes.Row
			if err := estimate.Losses(ctx, c.objective, points, own[:]); err != nil {
				return err
			}
			if err := estimate.Losses(ctx, c.objective.(estimate.Drawn).Times(factor), points, better[:]); err != nil {
				return err
			}
			_, sd := meanAndSD(floats.SubTo(own[:], own[:], better[:]))
			variances[c.group] = sd * sd
		}
		return nil
	})
	s.roughness = math.Sqrt(floats.Sum(variances) / float64(len(s.persons)))
	return err
}

// refinement is how many times the draws would make the likelihood smooth enough, or 0 if it is, or they are too costly.
func (s *sampler) refinement() int {
	const most = 8
	factor := 2
	for factor < most && s.roughness > tolerableRoughness*math.Sqrt(float64(factor)) {
		factor *= 2
	}
	if !s.isTooRough() || !s.affords(float64(factor)) {
		return 0
	}
	return factor
}

// refine forgets the kept draws, and goes on from where the chains are with a likelihood of more draws.
func (s *sampler) refine(ctx context.Context, factor int) error {
	s.allowed -= s.spent()
	s.iteration, s.kept, s.stride, s.ess, s.pooler = 0, nil, 1, 0, pooler{}
	return s.eachPerson(ctx, func(p *person, w *workspace) error {
		for i := range p.cells {
			c := &p.cells[i]
			c.objective, c.visits.count = c.objective.(estimate.Drawn).Times(factor), 0
		}
		copy(w.current.traits, p.now.traits)
		err := p.evaluate(ctx, w, &w.current)
		p.kept, p.repeats, p.likelihoods, p.now.logLikelihood = nil, 1, 0, w.current.logLikelihood
		return err
	})
}
