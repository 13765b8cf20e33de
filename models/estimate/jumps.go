package estimate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// This file searches a loss that jumps, where a slope says nothing of what lies beyond the next edge.

// trail is a function of coordinates that remembers where it has been.
type trail struct {
	f       optimize.BatchFunc
	visited []optimize.Candidate
}

func (t *trail) losses(ctx context.Context, xs [][]float64, losses []float64) error {
	err := t.f(ctx, xs, losses)
	copies := slices.Concat(xs...)
	for i, x := range xs {
		if !math.IsNaN(losses[i]) && !math.IsInf(losses[i], 0) {
			t.visited = append(t.visited, optimize.Candidate{X: copies[i*len(x):][:len(x):len(x)], Value: losses[i]})
		}
	}
	return err
}

// evolve is [search.explore] for a loss that jumps. Several populations evolve apart, since each soon settles
// on one side of the great edges, and then their best go on together.
func (s *search) evolve(ctx context.Context, options models.Options) error {
	m, first := s.member, slices.Clone(s.x)
	// Each coordinate that is left to search needs more candidates, and more generations.
	free := len(slices.DeleteFunc(slices.Clone(s.axes), func(a optimize.Axis) bool { return a.Min == a.Max }))
	if m.Gain != "" {
		free--
	}
	free = max(free, 1)
	size, generations, final := 8*(free+1), 3*free, 5*free
	random, count := rand.New(rand.NewPCG(uint64(options.Seed), startStream)), cmp.Or(options.Starts, m.Starts)
	s.trail = &trail{f: s.concentrated(100 * s.tolerance())}
	var best []optimize.Candidate
	axes := s.axes
	for population := range uint64(count) {
		copy(s.x, first)
		s.axes = s.face(axes, int(population))
		// The draws have streams of their own, so that a search with some coordinates held repeats that of the model without them.
		ranked, err := s.screen(ctx, rand.New(rand.NewPCG(uint64(options.Seed), (population+1)<<8|startStream)), max(m.Screen/m.Starts, size))
		if err == nil {
			ranked, err = optimize.Evolve(ctx, s.trail.losses, s.axes, ranked[:size], optimize.Evolution{Generations: generations, Least: 8, Tolerance: s.tolerance(), Random: random})
		}
		if s.axes = axes; err != nil {
			return err
		}
		best = append(best, ranked...)
	}
	optimize.SortCandidates(best)
	ranked, err := optimize.Evolve(ctx, s.trail.losses, s.axes, best[:min(len(best), size)], optimize.Evolution{Generations: final, Least: 8, Tolerance: s.tolerance(), Random: random})
	if err != nil {
		return err
	}
	if s.arrive(ranked[0]); s.status == optimize.NotFinite {
		return errImpossible
	}
	if err := s.creep(ctx); err != nil {
		return err
	}
	return s.matchSpecialCase(ctx, options, first)
}

// face returns the axes of one population. After the first few, each holds one rate at its
// greatest, where narrow optima lie that a search of the whole box seldom finds.
func (s *search) face(axes []optimize.Axis, population int) []optimize.Axis {
	const whole = 4
	var rates []int
	for i, c := range s.member.Layout.Coordinates {
		if c.Log && c.Entry.Spec.Shares == 0 && c.Entry.Spec.Domain == param.Unit && axes[i].Min < axes[i].Max {
			rates = append(rates, i)
		}
	}
	if population < whole || rates == nil {
		return axes
	}
	held, i := slices.Clone(axes), rates[population%len(rates)]
	held[i].Min = held[i].Max
	s.x[i] = held[i].Max
	return held
}

func (s *search) arrive(best optimize.Candidate) {
	copy(s.x, best.X)
	if s.point, s.status = (&optimize.Point{Value: best.Value}), optimize.Converged; math.IsInf(best.Value, 1) {
		s.status = optimize.NotFinite
	}
}

// around returns x, and points from a hundredth of a large move to a whole one away from it.
func around(x []float64, axes []optimize.Axis, count int, random *rand.Rand) [][]float64 {
	points := slices.Collect(slices.Chunk(slices.Repeat(x, count), len(x)))
	for i, point := range points {
		radius := min(float64(i), math.Pow(100, -random.Float64()))
		for k, a := range axes {
			point[k] = max(a.Min, min(a.Max, point[k]+radius*a.Unit*random.NormFloat64()))
		}
	}
	return points
}

// creep is [search.descend] for a loss that jumps. It also tries some points from afar, since
// a move of the shared coordinates may have put the best of the others past an edge.
func (s *search) creep(ctx context.Context) error {
	const size = 16
	random, losses := rand.New(rand.NewPCG(0, startStream)), s.concentrated(s.tolerance())
	ranked, err := rank(ctx, losses, append(around(s.x, s.axes, size, random), s.drawWithin(random, 6*len(s.x)*len(s.x))...))
	ranked = ranked[:size]
	if err == nil && slices.ContainsFunc(s.axes, func(a optimize.Axis) bool { return a.Min < a.Max }) {
		ranked, err = optimize.Evolve(ctx, losses, s.axes, ranked, optimize.Evolution{Generations: 3 * len(s.x), Least: 8, Tolerance: s.tolerance(), Random: random})
	}
	if err != nil {
		return err
	}
	if s.arrive(ranked[0]); s.watch != nil {
		s.watch(s.point.Value)
	}
	return nil
}

// losses is an [optimize.BatchFunc] of the shared coordinates. Each point that is the best so far becomes the anchor.
func (p *sharing) losses(ctx context.Context, xs [][]float64, losses []float64) error {
	for i, x := range xs {
		var point optimize.Point
		if err := p.evaluate(ctx, x, optimize.Value, &point); err != nil {
			return err
		}
		if losses[i] = point.Value; point.Value < p.least {
			p.least = point.Value
			p.anchor()
		}
	}
	return nil
}

// evolve moves the shared coordinates of a loss that jumps from x to their best, and returns the loss there.
func (p *sharing) evolve(ctx context.Context, x []float64, tolerance float64) (float64, error) {
	const size, generations = 8, 5 // for each coordinate
	random := rand.New(rand.NewPCG(0, startStream))
	p.least = math.Inf(1)
	population, err := rank(ctx, p.losses, around(x, p.axes, size*len(x), random))
	if err == nil {
		population, err = optimize.Evolve(ctx, p.losses, p.axes, population, optimize.Evolution{Generations: generations * (1 + len(x)), Least: size, Tolerance: tolerance, Random: random})
	}
	if err != nil {
		return 0, err
	}
	copy(x, population[0].X)
	return population[0].Value, nil
}
