package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/models/kernel"
	"catdb/models/optimize"
	"catdb/models/param"
)

// profiler finds the ends of likelihood-ratio intervals: how far a value can go,
// with the others refitted, before the nll has risen by z95²/2. A spring pulls
// the value out, and wherever the fit comes to rest is a point of its profile.
type profiler struct {
	*search
	best   float64
	optima []optimum // those inside the interval, the best first

	index             int // of the value being pulled
	target, stiffness float64

	// The last evaluation without the spring, and the one at the best optimum.
	last, origin optimize.Point
	lastX        []float64

	walker                optimize.Minimizer
	at, all, unit, slopes []float64
}

func (s *search) newProfiler() *profiler {
	p := &profiler{
		search: s, best: s.point.Value, origin: *s.point, optima: []optimum{{s.x, s.point.Value}},
		all: s.values(), unit: make([]float64, s.member.Layout.Slots()), slopes: make([]float64, len(s.x)),
	}
	for _, rival := range s.rivals {
		if rival.loss < p.best+z95*z95/2 {
			p.optima = append(p.optima, rival)
		}
	}
	return p
}

// straighten maps a value to the scale on which its profile is nearest to a
// parabola, and also returns the map's slope.
func straighten(spec *param.Spec, value float64) (y, slope float64) {
	switch {
	case !spec.Log:
		return value, 1
	case spec.Shares > 0:
		return math.Log(value / (1 - value)), 1 / (value * (1 - value))
	}
	return math.Log(value), 1 / value
}

func unstraighten(spec *param.Spec, y float64) float64 {
	switch {
	case !spec.Log:
		return y
	case spec.Shares > 0:
		return 1 / (1 + math.Exp(-y))
	}
	return math.Exp(y)
}

// position returns the straightened value at x, and the slope of that map.
func (p *profiler) position(x []float64) (y, slope float64) {
	p.member.Layout.Values(x, p.all)
	return straighten(p.member.Layout.Entries[p.index].Spec, p.all[p.index])
}

func assign(to, from *optimize.Point) {
	to.Value = from.Value
	to.Gradient, to.Curvature = append(to.Gradient[:0], from.Gradient...), append(to.Curvature[:0], from.Curvature...)
}

// visit sets last to the loss at x.
func (p *profiler) visit(ctx context.Context, x []float64) error {
	if slices.Equal(x, p.lastX) {
		return nil
	}
	if p.lastX = append(p.lastX[:0], x...); slices.Equal(x, p.x) {
		assign(&p.last, &p.origin)
		return nil
	}
	p.last.Reset(len(x), optimize.Curvature)
	return p.evaluate(ctx, x, optimize.Curvature, &p.last)
}

// pulled is an [optimize.Func]: the loss plus the spring's energy.
func (p *profiler) pulled(ctx context.Context, x []float64, _ optimize.Need, out *optimize.Point) error {
	if err := p.visit(ctx, x); err != nil {
		return err
	}
	assign(out, &p.last)
	l := p.member.Layout
	y, slope := p.position(x)
	p.unit[l.Slot(p.index)] = slope
	l.Pull(x, p.all, p.unit, p.slopes)
	clear(p.unit)
	stretch := y - p.target
	out.Value += p.stiffness * stretch * stretch / 2
	kernel.Combine(out.Gradient, 1, out.Gradient, p.stiffness*stretch, p.slopes)
	for i, slope := range p.slopes {
		if row := out.Curvature[i*len(x):][:len(x)]; slope != 0 {
			kernel.Combine(row, 1, row, p.stiffness*slope, p.slopes)
		}
	}
	return nil
}

// startOutermost moves to the optimum that lies furthest to one side.
func (p *profiler) startOutermost(side float64) (distance, root float64) {
	distance = math.Inf(-1)
	for _, o := range p.optima {
		if y, _ := p.position(o.x); side*y > distance {
			distance, root, p.at = side*y, p.root(o.loss), append(p.at[:0], o.x...)
		}
	}
	return distance, root
}

// root is the number of standard errors that a loss amounts to.
func (p *profiler) root(loss float64) float64 { return math.Sqrt(2 * max(loss-p.best, 0)) }

// end returns the lower (side −1) or upper (side 1) end of a value's interval.
// It solves root = z95 by Newton's method within a bracket, on side·position.
func (p *profiler) end(ctx context.Context, index int, value, stdError, side float64) (float64, error) {
	const (
		mostPulls = 12
		closeRoot = 0.25
	)
	e := &p.member.Layout.Entries[index]
	bound := e.Bounds.Clamp(math.Inf(int(side)))
	limit, _ := straighten(e.Spec, bound)
	_, slope := straighten(e.Spec, value)
	stride := min(stdError*slope, max(1, math.Abs(value*slope)))
	p.index, p.stiffness, limit = index, 16/(stride*stride), side*limit

	inside, root := p.startOutermost(side)
	first, outside := inside, math.Inf(1)
	aim, force := inside+stride*max(z95-root, 0.5), z95/stride
	for range mostPulls {
		p.target = side * (min(aim, limit) + force/p.stiffness)
		if _, err := p.walker.Minimize(ctx, p.pulled, p.axes, p.at, optimize.Settings{Tolerance: 0.02}); err != nil {
			return 0, err
		}
		if err := p.visit(ctx, p.at); err != nil {
			return 0, err
		}
		y, _ := p.position(p.at)
		root, force = p.root(p.last.Value), max(p.stiffness*side*(p.target-y), 0)
		if y *= side; root > z95 {
			outside = min(outside, y)
		} else if inside = max(inside, y); limit-y < 1e-3*stride {
			return bound, nil
		}
		aim = y + (z95-root)*root/force
		switch bracketed := inside <= aim && aim <= outside; {
		case bracketed && math.Abs(z95-root) < closeRoot && math.Abs(aim-y) < stride:
			return e.Bounds.Clamp(unstraighten(e.Spec, side*aim)), nil
		case math.IsInf(outside, 1) && (!bracketed || aim-inside > inside-first+stride):
			aim = 2*inside - first + stride
		case !bracketed:
			aim = (inside + outside) / 2
		}
	}
	if math.IsInf(outside, 1) {
		return bound, nil
	}
	return unstraighten(e.Spec, side*outside), nil
}

// interval returns both ends. An end is the value's bound if the data allow that.
func (p *profiler) interval(ctx context.Context, index int, value, stdError float64) (r param.Range, err error) {
	if r.Min, err = p.end(ctx, index, value, stdError, -1); err == nil {
		r.Max, err = p.end(ctx, index, value, stdError, 1)
	}
	return r, err
}
