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

// evolve is [search.explore] for a loss that jumps.
func (s *search) evolve(ctx context.Context, options models.Options) (err error) {
	first, gain := slices.Clone(s.x), s.gainAxis()
	free := slices.DeleteFunc(models.Indexes(len(s.x)), func(i int) bool { return i == gain || s.axes[i].Min == s.axes[i].Max })
	var best optimize.Candidate
	if len(free) == 1 && !math.IsInf(s.axes[free[0]].Max-s.axes[free[0]].Min, 0) {
		s.trail = &trail{f: s.concentrated(s.tolerance())}
		best, err = s.zoom(ctx, free[0], options)
	} else {
		s.trail = &trail{f: s.concentrated(100 * s.tolerance())}
		best, err = s.breed(ctx, max(len(free), 1), options)
	}
	if err != nil {
		return err
	}
	if s.arrive(best); s.status == optimize.NotFinite {
		return errImpossible
	}
	return s.matchSpecialCase(ctx, options, first)
}

// breed has several populations evolve apart, since each soon settles on one side of the great edges, and then their
// best go on together. Each coordinate that is free needs more candidates, and more generations.
func (s *search) breed(ctx context.Context, free int, options models.Options) (best optimize.Candidate, err error) {
	m, first, size := s.member, slices.Clone(s.x), 8*(free+1)
	quick, err := s.single()
	if err != nil {
		return best, err
	}
	axes, losses := s.axes, s.trail.losses
	if quick != s {
		losses = quick.concentrated(100 * s.tolerance())
	}
	evolution := optimize.Evolution{Generations: 3 * free, Least: 8, Tolerance: s.tolerance(), Random: rand.New(rand.NewPCG(uint64(options.Seed), startStream))}
	var survivors [][]float64
	for population := range uint64(cmp.Or(options.Starts, m.Starts)) {
		copy(quick.x, first)
		quick.axes = quick.face(axes, int(population))
		// The draws have streams of their own, so that a search with some coordinates held repeats that of the model without them.
		ranked, err := quick.screen(ctx, rand.New(rand.NewPCG(uint64(options.Seed), (population+1)<<8|startStream)), max(m.Screen/m.Starts, size))
		if err == nil {
			ranked, err = optimize.Evolve(ctx, losses, quick.axes, ranked[:size], evolution)
		}
		if quick.axes = axes; err != nil {
			return best, err
		}
		for _, c := range ranked[:evolution.Least] {
			survivors = append(survivors, c.X)
		}
	}
	ranked, err := rank(ctx, s.trail.losses, survivors)
	if evolution.Generations = 5 * free; err == nil {
		ranked, err = optimize.Evolve(ctx, s.trail.losses, s.axes, ranked[:min(len(ranked), size)], evolution)
	}
	if err != nil {
		return best, err
	}
	return s.refineAround(ctx, ranked[0].X, nil)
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
	if s.watch != nil {
		s.watch(best.Value)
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
	best, err := s.refineAround(ctx, s.x, s.scatter(rand.New(rand.NewPCG(1, startStream)), 6*len(s.x)*len(s.x)))
	if err == nil {
		s.arrive(best)
	}
	return err
}

// refineAround evolves the best of some points near x, and some from afar.
func (s *search) refineAround(ctx context.Context, x []float64, afar [][]float64) (best optimize.Candidate, err error) {
	const size = 16
	random, losses := rand.New(rand.NewPCG(0, startStream)), s.concentrated(s.tolerance())
	ranked, err := rank(ctx, losses, append(around(x, s.axes, size, random), afar...))
	ranked = ranked[:size]
	if err == nil && slices.ContainsFunc(s.axes, func(a optimize.Axis) bool { return a.Min < a.Max }) {
		ranked, err = optimize.Evolve(ctx, losses, s.axes, ranked, optimize.Evolution{Generations: 3 * len(x), Least: 8, Tolerance: s.tolerance(), Random: random})
	}
	if err != nil {
		return best, err
	}
	return ranked[0], nil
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
