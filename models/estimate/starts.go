package estimate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// scouting is how much looser the tolerance is while starts are compared.
const scouting = 1000

func (s *search) scoutingTolerance() float64 {
	return cmp.Or(s.member.RoughTolerance, scouting*s.tolerance())
}

// optimum is where a start ended.
type optimum struct {
	x    []float64
	loss float64
}

// explore looks for the best optimum within the axes.
func (s *search) explore(ctx context.Context, options models.Options) error {
	m, first := s.member, slices.Clone(s.x)
	switch {
	case m.Variants != nil:
		return s.tryVariants(ctx)
	case len(s.x) == 0:
		return nil
	case m.Jumps && m.Search == nil:
		return s.evolve(ctx, options)
	case m.Search != nil:
		values, err := m.Search(ctx, s.counts)
		if err == nil {
			m.Layout.Locate(values, s.x)
		}
		return err
	}
	optima := []optimum{{x: first}}
	if m.Rough != nil || cmp.Or(options.Starts, m.Starts) > 1 {
		var err error
		if optima, err = s.scout(ctx, options); err != nil {
			return err
		}
	}
	for {
		if err := s.settle(ctx, options, slices.Clone(optima), first); err != nil {
			return err
		}
		if refined, err := s.refine(ctx); err != nil || !refined {
			return err
		}
	}
}

// settle goes from the optima of the starts to the best of the objective.
func (s *search) settle(ctx context.Context, options models.Options, optima []optimum, first []float64) (err error) {
	if s.member.Rough != nil {
		if optima, err = s.shortlist(ctx, optima); err != nil {
			return err
		}
	}
	s.rivals = optima[1:]
	if err := s.polish(ctx, optima[:min(len(optima), max(s.member.Keep, 1))]); err != nil {
		return err
	}
	if s.status == optimize.NotFinite {
		return errImpossible
	}
	if err := s.escapeGuessing(ctx, options); err != nil {
		return err
	}
	return s.matchSpecialCase(ctx, options, first)
}

// shortlist ranks the optima of the rough loss by the true one, and drops those
// that trail the best by more than the margin.
func (s *search) shortlist(ctx context.Context, optima []optimum) ([]optimum, error) {
	within := func(margin float64) []optimum {
		limit := optima[0].loss + margin
		return slices.DeleteFunc(optima, func(o optimum) bool { return o.loss > limit })
	}
	if optima = within(3 * s.member.Margin); len(optima) == 1 {
		return optima, nil
	}
	for i := range optima {
		s.member.Layout.Values(optima[i].x, s.current)
		if err := s.loss(ctx, s.current, optimize.Value); err != nil {
			return nil, err
		}
		if optima[i].loss = s.bySlot.Value; math.IsNaN(optima[i].loss) {
			optima[i].loss = math.Inf(1)
		}
	}
	sortByLoss(optima)
	return within(s.member.Margin), nil
}

// polish descends from each optimum, and ends at the best.
func (s *search) polish(ctx context.Context, optima []optimum) error {
	best := optimum{x: s.x, loss: math.Inf(1)}
	for i, o := range optima {
		copy(s.x, o.x)
		if err := s.descend(ctx, optimize.Settings{}); err != nil {
			return err
		}
		if s.point.Value < best.loss {
			if i == len(optima)-1 {
				return nil
			}
			best = optimum{slices.Clone(s.x), s.point.Value}
		}
	}
	copy(s.x, best.x)
	return s.descend(ctx, optimize.Settings{})
}

// scout runs the starts, and returns their distinct optima, best first. The
// first start is x.
func (s *search) scout(ctx context.Context, options models.Options) ([]optimum, error) {
	m := s.member
	if m.Screen > 0 {
		return s.race(ctx, options)
	}
	random := rand.New(rand.NewPCG(uint64(options.Seed), startStream))
	starts := append([][]float64{slices.Clone(s.x)}, s.drawStarts(random, max(cmp.Or(options.Starts, m.Starts), 1)-1, m.Corners)...)
	optima, err := s.runStarts(ctx, starts, nil)
	if err == nil && options.Starts == 0 && m.MaxStarts > len(starts) && s.isRugged(optima) {
		optima, err = s.runStarts(ctx, s.drawStarts(random, m.MaxStarts-len(starts), 0), optima)
	}
	if err == nil && len(optima) == 0 {
		err = errImpossible
	}
	sortByLoss(optima)
	return optima, err
}

// isRugged reports whether more starts may find a better optimum. The optima of a rough loss always
// scatter, so there several must be nearly as good as the best, and that one far from all the starts.
func (s *search) isRugged(optima []optimum) bool {
	const several, far = 4, 5
	if s.member.Rough == nil || len(optima) < 2 {
		return len(optima) > 1
	}
	if sortByLoss(optima); len(optima) < several || optima[several-1].loss > optima[0].loss+s.member.Margin {
		return false
	}
	for i, c := range s.member.Layout.Coordinates {
		if x := optima[0].x[i]; !c.Log && math.IsInf(c.Max, 1) && math.Abs(x-c.Entry.Starts.Clamp(x)) > far*c.Unit {
			return true
		}
	}
	return false
}

// latinHypercube returns count rows of numbers in (0, 1), each column spread evenly.
func latinHypercube(random *rand.Rand, count, columns int) []float64 {
	u := make([]float64, count*columns)
	for column := range columns {
		for i := range count {
			j := random.IntN(i + 1)
			u[i*columns+column] = u[j*columns+column]
			u[j*columns+column] = (float64(i) + 0.001 + 0.998*random.Float64()) / float64(count)
		}
	}
	return u
}

// drawStarts returns starting points, of which the first few favour a corner each.
func (s *search) drawStarts(random *rand.Rand, count, corners int) [][]float64 {
	l := s.member.Layout
	slots, n := l.Slots(), len(s.x)
	u := latinHypercube(random, count, slots)
	starts, all := make([][]float64, count), make([]float64, count*n)
	for i := range starts {
		starts[i] = all[i*n:][:n]
		l.Draw(u[i*slots:][:slots], s.current)
		if i < corners {
			l.Favour(i, s.current)
		}
		if s.member.Mend != nil {
			s.member.Mend(s.current)
		}
		l.Locate(s.current, starts[i])
		s.readyStart(starts[i])
	}
	return starts
}

// scouter returns a search to run starts on.
func (s *search) scouter() (*search, error) {
	m := s.member
	build := m.Objective
	if m.Rough != nil {
		build = m.Rough
	} else if !m.ConcurrentStarts {
		return s, nil
	}
	scouter, err := newSearch(m, build, s.counts, s.ridge)
	if err == nil {
		scouter.axes, scouter.watch = s.axes, s.watch
	}
	return scouter, err
}

// runStarts adds the optima that the starts reach to those known.
func (s *search) runStarts(ctx context.Context, starts [][]float64, known []optimum) ([]optimum, error) {
	tolerance := s.scoutingTolerance()
	if s.member.ConcurrentStarts {
		err := parallel.Ordered(ctx, len(starts), func(i int) (func(), error) {
			scouter, err := s.scouter()
			if err != nil {
				return nil, err
			}
			found, err := scouter.runStart(ctx, starts[i], optimize.Settings{Tolerance: tolerance})
			return func() { known = s.addOptimum(known, found, tolerance) }, err
		})
		return known, err
	}
	scouter, err := s.scouter()
	if err != nil {
		return nil, err
	}
	settings := optimize.Settings{Tolerance: tolerance, Watch: func(x []float64, loss float64) bool {
		return !slices.ContainsFunc(known, func(o optimum) bool { return loss >= o.loss && s.near(x, o.x) })
	}}
	for _, start := range starts {
		found, err := scouter.runStart(ctx, start, settings)
		if err != nil {
			return nil, err
		}
		known = s.addOptimum(known, found, tolerance)
	}
	return known, nil
}

// runStart moves start to its optimum. The loss is NaN if it found no new one.
func (s *search) runStart(ctx context.Context, start []float64, settings optimize.Settings) (optimum, error) {
	copy(s.x, start)
	if err := s.descend(ctx, settings); err != nil || s.status == optimize.Abandoned || s.status == optimize.NotFinite {
		return optimum{loss: math.NaN()}, err
	}
	copy(start, s.x)
	return optimum{start, s.point.Value}, nil
}

// near reports whether a search at x is bound to end at a known optimum.
func (s *search) near(x, known []float64) bool {
	for i, a := range s.axes {
		size := a.Unit
		if !a.Log {
			size = math.Abs(known[i]) + 0.1*a.Unit
		}
		if math.Abs(x[i]-known[i]) > 0.15*size {
			return false
		}
	}
	return true
}

// addOptimum takes optima of nearly the same loss for one. A rough loss is too
// noisy to tell, so there they must also be near.
func (s *search) addOptimum(known []optimum, found optimum, tolerance float64) []optimum {
	if math.IsNaN(found.loss) {
		return known
	}
	for i, o := range known {
		if math.Abs(o.loss-found.loss) < 30*tolerance && (s.member.Rough == nil || s.near(found.x, o.x)) {
			if found.loss < o.loss {
				known[i] = found
			}
			return known
		}
	}
	return append(known, found)
}
