package estimate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
)

// This file looks for another branch of a profile, on which an end lies further out.

// searchBeyond holds a value at its end, and runs starts there. If one does better
// than the branch that was followed, the profile goes on along the new one.
func (p *profiler) searchBeyond(ctx context.Context, e *end) error {
	const rounds = 4
	random := rand.New(rand.NewPCG(uint64(e.index), profileStream))
	for round := 0; round < rounds && e.found < e.bound && p.member.Starts > 1; round++ {
		// The spring balances the profile's slope at the end.
		spacing := min(e.stride, e.quantile/e.slope)
		p.index, p.stiffness = e.index, 16/(spacing*spacing)
		p.target = e.side * (e.found + e.slope/p.stiffness)
		starts, err := p.startsAt(ctx, e, random)
		if err != nil {
			return err
		}
		better, err := p.outdo(ctx, e.at, starts)
		if better.x == nil || err != nil {
			return err
		}
		if err := p.extend(ctx, e, better, e.found); err != nil {
			return err
		}
	}
	return nil
}

// startsAt returns the best of many points that have the end's value.
func (p *profiler) startsAt(ctx context.Context, e *end, random *rand.Rand) ([]optimum, error) {
	count := max(16, p.member.Starts/2)
	drawn := 2 * count
	points := p.vary(random, e.at, 2)
	if p.member.Screen > 0 {
		points = append(points, p.scatter(random, drawn)...)
	} else {
		points = append(points, p.drawStarts(random, drawn+p.member.Corners, p.member.Corners)...)
	}
	for _, factor := range []float64{3, 10, 100} { // steeper likenesses of the best fit
		steeper := slices.Clone(p.x)
		for i, x := range steeper {
			if steeper[i] = p.magnify(i, x, factor); p.member.Layout.Coordinates[i].Entry.Spec.Shares > 0 && p.axes[i].Log {
				steeper[i] *= factor
			}
		}
		points = append(points, steeper)
	}
	for _, o := range p.rivals {
		points = append(points, slices.Clone(o.x))
	}
	for _, x := range points {
		p.hold(x, e.side*e.found)
	}
	ranked, err := rank(ctx, p.screener.losses, points)
	return p.spreadOut(p.spreadOut(p.spreadOut(nil, ranked, count/2, farApart), ranked, count, startsApart), ranked, count, sameOptimum), err
}

// hold moves x so that the value being pulled lies at y. The other shares of its run keep their ratios, and the other criteria of a scale their gaps.
func (p *profiler) hold(x []float64, y float64) {
	l := p.member.Layout
	spec := l.Entries[p.index].Spec
	value := unstraighten(spec, y)
	if l.Values(x, p.all); spec.Shares > 0 {
		first, _ := l.Span(spec.Name)
		run, rest := p.all[p.index-(p.index-first)%spec.Shares:][:spec.Shares], 1-p.all[p.index]
		for i := range run {
			if run[i] *= (1 - value) / rest; rest < 1e-12 {
				run[i] = (1 - value) / float64(len(run)-1)
			}
		}
	}
	if spec.Ordered > 0 {
		first, _ := l.Span(spec.Name)
		first = p.index - (p.index-first)%spec.Ordered
		from, _ := straighten(spec, p.all[p.index])
		for i := first; i < first+spec.Ordered; i++ {
			if own, _ := straighten(spec, p.all[i]); l.Entries[i].Free {
				p.all[i] = l.Entries[i].Bounds.Clamp(unstraighten(spec, own+y-from))
			}
		}
	}
	p.all[p.index] = value
	l.Locate(p.all, x)
}

// outdo lets the spring pull from each start, and returns the best point of rest if it is clearly better than the one near x.
// A start is given up when it meets an earlier one's path, or is too slow to catch up.
func (p *profiler) outdo(ctx context.Context, x []float64, starts []optimum) (better optimum, err error) {
	const margin, steps = 0.01, 5
	var rests []optimum
	goal := math.Inf(1)
	for i, start := range append([]optimum{{x: slices.Clone(x)}}, starts...) {
		last := math.Inf(1)
		result, err := p.walker.Minimize(ctx, p.pulled, p.axesAt(start.x), start.x, optimize.Settings{Tolerance: p.slack, Watch: func(x []float64, energy float64) bool {
			hope := energy - steps*(last-energy)
			last = energy
			return hope < goal && !slices.ContainsFunc(rests, func(o optimum) bool { return o.loss < energy && p.distance(x, o.x) < sameOptimum })
		}})
		if err != nil {
			return better, err
		}
		energy := result.Point.Value
		if rests = append(rests, optimum{start.x, energy}); energy < goal {
			if goal = energy - margin; i > 0 {
				y, _ := p.position(start.x)
				better = optimum{start.x, energy - p.stiffness*(y-p.target)*(y-p.target)/2}
			}
		}
	}
	return better, nil
}
