package population

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"catdb/internal/num/lanes"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// The sampler runs until each of the population's unknowns and each person's traits has its effective sample
// size. The first third of the iterations is warm-up.
const (
	minIterations = 210
	maxIterations = 8000
	wantedESS     = 400
	// A person's Monte Carlo error is then a fourteenth of their SD. Below leastPersonESS they have not converged.
	wantedPersonESS = 200
	leastPersonESS  = 100
	maxKept         = 256 // iterations
	// patience is how many times as long as the population the slowest people may take.
	patience   = 3
	maxRepeats = 16
)

// sampler is a chain in each lane.
type sampler struct {
	*study
	persons       []*person
	now, proposed state
	carrier       *carrier
	gibbs         gibbs
	pooler        pooler
	random        *rand.Rand
	workspaces    sync.Pool

	iteration int
	carries   int // in each
	// The kept draws are those of every stride-th iteration, up to the latest.
	kept   []state
	stride int
	// ess is the least effective sample size among the unknowns, and slowest is the one that has it.
	ess     float64
	slowest int
	simulation
}

func newSampler(ctx context.Context, st *study, seed int64) (*sampler, error) {
	s := &sampler{study: st, persons: make([]*person, len(st.people)), now: st.newState(), proposed: st.newState(), gibbs: newGibbs(st.design), random: newRandom(seed, 0), stride: 1, carries: 1}
	s.allowed = maxWork
	s.workspaces.New = func() any { return st.newWorkspace() }
	const scatter = 0.3 // of the chains' starts, in SDs of the priors
	var centre []lanes.Row
	for k, prior := range s.priors {
		for lane := range lanes.Width {
			s.now.coefficients[k][lane] = prior.mean + scatter*min(prior.sd, 2)*s.random.NormFloat64()
		}
		centre = append(centre, lanes.Fill(prior.mean))
	}
	for k, prior := range s.sds {
		for lane := range lanes.Width {
			s.now.sds[k][lane] = min(prior.scale, 1) * math.Exp(scatter*s.random.NormFloat64())
		}
		centre = append(centre, lanes.Fill(math.Sqrt(min(prior.scale, 1))))
	}
	s.carrier = newCarrier(centre, scatter)
	err := parallel.For(ctx, len(s.persons), func(i int) (err error) {
		if s.persons[i], err = st.newPerson(i, newRandom(seed, 1+i)); err != nil {
			return fmt.Errorf("%s %s: %w", st.groups[0].GroupBy[0], st.groups[st.people[i][0]].Person(), err)
		}
		return nil
	})
	if err == nil {
		err = s.checkWork()
	}
	if err != nil {
		return nil, err
	}
	return s, s.eachPerson(ctx, func(p *person, w *workspace) error { return p.start(ctx, w, s.now) })
}

func (s *sampler) eachPerson(ctx context.Context, visit func(*person, *workspace) error) error {
	return parallel.For(ctx, len(s.persons), func(i int) error {
		w := s.workspaces.Get().(*workspace)
		defer s.workspaces.Put(w)
		return visit(s.persons[i], w)
	})
}

// run samples until the draws are enough, or the iterations reach a limit. The proposals are fitted again at
// ever longer intervals, so that their changes die away.
func (s *sampler) run(ctx context.Context, most int, report func(models.Progress)) error {
	nextFit, nextCheck, limit := 4, minIterations, most
	for {
		if err := s.iterate(ctx); err != nil {
			return err
		}
		if s.iteration >= min(nextCheck, most) && s.iteration%s.stride == 0 {
			done, err := s.check(ctx)
			if factor := s.refinement(); factor > 0 && err == nil {
				if err := s.refine(ctx, factor); err != nil {
					return err
				}
				return s.run(ctx, most, report)
			}
			if s.ess >= wantedESS {
				limit = min(limit, patience*s.iteration)
			}
			if done || err != nil || s.ess >= wantedESS && s.iteration >= limit || s.iteration >= most || s.isHopeless() {
				return err
			}
			nextCheck = s.iteration * 9 / 8
		}
		if s.iteration == nextFit {
			nextFit += max(4, nextFit/2)
			if err := s.refit(ctx); err != nil {
				return err
			}
		}
		if report != nil {
			expected := max(float64(nextCheck), float64(s.iteration)*wantedESS/s.ess)
			if s.ess == 0 {
				expected = minIterations
			}
			report(models.Progress{Stage: "sampling", Done: s.iteration, Total: min(int(expected), most), NLL: math.NaN()})
		}
	}
}

// refit fits the proposals to the latest draws, and chooses the moves.
func (s *sampler) refit(ctx context.Context) error {
	if s.searchesModes() && s.kept != nil && s.iteration < minIterations {
		s.thin(1)
	}
	if s.carrier.refit(); s.kept != nil {
		carries, work := s.carrier.steps()
		s.tryPools(work)
		s.carries = carries
	}
	return s.eachPerson(ctx, func(p *person, w *workspace) error {
		if s.pooler.on {
			if p.refitPool(w); s.searchesModes() {
				p.refitModes(w, s.kept)
			}
		}
		return p.refit(ctx)
	})
}

// isHopeless reports whether, after a fair trial, all the iterations would give under half the draws that are needed,
// or a simulated likelihood has no more work to spend.
func (s *sampler) isHopeless() bool {
	return s.isTooRough() || !s.affords(1) || s.iteration >= maxIterations/8 && s.ess*maxIterations/float64(s.iteration) < wantedESS/2
}

func (s *sampler) hasConverged() bool { return s.ess >= wantedESS && !s.isTooRough() }

func (s *sampler) iterate(ctx context.Context) error {
	keeps := (s.iteration >= minIterations/3 || s.searchesModes()) && (s.iteration+1)%s.stride == 0
	if keeps {
		s.kept = append(s.kept, s.now.clone())
	}
	carries := s.carries
	if s.pooler.on {
		carries = 1
	}
	for step := range carries {
		s.carrier.propose(s, s.carrier.stepSize)
		// A person's own moves share a turn with the first carry, so that the cores meet less often.
		err := s.eachPerson(ctx, func(p *person, w *workspace) error {
			if step == 0 {
				if keeps {
					p.keep()
				}
				if err := p.advance(ctx, w, s.now, s.iteration); err != nil {
					return err
				}
			}
			return p.carry(ctx, w, s.proposed)
		})
		if err != nil {
			return err
		}
		s.carrier.settleCarried(s)
	}
	if s.pooler.on && (s.iteration%poolEvery == 0 || s.searchesModes()) {
		if err := s.drawPool(ctx); err != nil {
			return err
		}
	}
	s.carrier.watch(s.now, func() {
		s.drawCoefficients()
		s.drawSDs()
	})
	if s.iteration++; len(s.kept) > maxKept && s.iteration%(2*s.stride) == 0 {
		s.thin(2)
	}
	return nil
}

// thin keeps every nth draw, back from the latest, and drops those of the warm-up.
func (s *sampler) thin(n int) {
	var positions []int
	for back := 0; back < len(s.kept) && 3*back*s.stride < 2*s.iteration; back += n {
		positions = append(positions, len(s.kept)-1-back)
	}
	slices.Reverse(positions)
	s.kept, s.stride = models.Pick(s.kept, positions), n*s.stride
	for _, p := range s.persons {
		p.kept = models.Pick(p.kept, positions)
	}
}

// check measures the effective sample sizes, reports whether they are enough, and gives the slowest people more moves.
func (s *sampler) check(ctx context.Context) (done bool, err error) {
	s.thin(1)
	unknowns, draws := lanes.Make(len(s.priors)+len(s.sds)), make([][]lanes.Row, len(s.priors)+len(s.sds))
	for _, kept := range s.kept {
		kept.unknowns(unknowns)
		for k := range draws {
			draws[k] = append(draws[k], unknowns[k])
		}
	}
	s.ess = math.Inf(1)
	for k := range draws {
		if ess := effectiveSize(draws[k], s.pooler.everOn); ess < s.ess {
			s.ess, s.slowest = ess, k
		}
	}
	err = s.eachPerson(ctx, func(p *person, _ *workspace) error {
		p.measure(s.pooler.everOn)
		return nil
	})
	var sizes []float64
	for _, p := range s.persons {
		sizes = append(sizes, p.ess)
	}
	done, usual := s.ess >= wantedESS, max(s.ess, quantile(sizes, 0.5))
	for _, p := range s.persons {
		done = done && p.ess >= wantedPersonESS
		if p.ess < wantedPersonESS && p.ess < usual/2 {
			p.repeats = min(2*p.repeats, maxRepeats)
		}
	}
	return done, cmp.Or(err, s.measureRoughness(ctx))
}

// measure sets the person's least effective sample size.
func (p *person) measure(pooled bool) {
	draws := lanes.Make(len(p.kept))
	p.ess = math.Inf(1)
	for j := range p.varying {
		for i, kept := range p.kept {
			for lane, x := range kept[j*lanes.Width:][:lanes.Width] {
				draws[i][lane] = float64(x)
			}
		}
		p.ess = min(p.ess, effectiveSize(draws, pooled))
	}
}
