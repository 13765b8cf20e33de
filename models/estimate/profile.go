package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models/param"
)

// profiler finds the ends of likelihood-ratio intervals: how far a value can go,
// with the others refitted, before the nll has risen by quantile²/2. A spring pulls
// the value out, and wherever the fit comes to rest is a point of its profile.
type profiler struct {
	*search
	lossAt optimize.Func
	// screener ranks starts, perhaps in float32.
	screener *search
	best     float64
	// known are points from which a pull may start: first the optima, the best first.
	known []optimum
	// slack is the error in the loss that a pull may have.
	slack  float64
	widest float64 // of the quantiles

	index             int // of the value being pulled
	target, stiffness float64

	// The last evaluation without the spring, and the one at the best optimum.
	last, origin optimize.Point
	lastX        []float64

	walker                optimize.Minimizer
	at, all, unit, slopes []float64
	room                  []float64
	free                  []int
	stretched             []optimize.Axis
}

func (s *search) newProfiler() *profiler {
	return &profiler{
		search: s, screener: s, lossAt: s.evaluate, best: s.point.Value, slack: max(usualSlack, s.tolerance()), origin: *s.point, known: append([]optimum{{s.x, s.point.Value}}, s.rivals...),
		all: s.values(), unit: make([]float64, s.member.Layout.Slots()), slopes: make([]float64, len(s.x)),
	}
}

// straighten maps a value to the scale on which its profile is nearest to a
// parabola, and also returns the map's slope.
func straighten(spec *param.Spec, value float64) (y, slope float64) {
	switch {
	case !spec.Log:
		return value, 1
	case spec.Shares > 0:
		value = min(value, 1-1e-15)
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
	to.Value, to.Size = from.Value, from.Size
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
	return p.lossAt(ctx, x, optimize.Curvature, &p.last)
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

// root is the number of standard errors that a loss amounts to.
func (p *profiler) root(loss float64) float64 { return math.Sqrt(2 * max(loss-p.best, 0)) }

// rest is a point of a profile: its position, and the loss and its slope there, all toward one side.
type rest struct{ y, loss, slope float64 }

// pull lets the fit come to rest from p.at.
func (p *profiler) pull(ctx context.Context, target, side float64) (r rest, err error) {
	p.target = side * target
	p.member.Layout.Inflate(p.at)
	result, err := p.walker.Minimize(ctx, p.pulled, p.axesAt(p.at), p.at, optimize.Settings{Tolerance: p.slack})
	if err != nil {
		return r, err
	}
	if err := p.pulled(ctx, p.at, optimize.Curvature, result.Point); err != nil {
		return r, err
	}
	y, _ := p.position(p.at)
	slope, excess, err := p.settle(ctx, result.Point.Curvature)
	if !(excess < 2*p.slack) {
		slope, excess = p.stiffness*(p.target-y), 0
	}
	if p.root(p.last.Value-excess) <= p.widest {
		p.known = append(p.known, optimum{slices.Clone(p.at), p.last.Value})
	}
	return rest{side * y, p.last.Value - excess, max(side*slope, 0)}, err
}

// axesAt returns the axes with units that suit x. Far out, the least damping of the usual ones would slow a pull to a crawl.
func (p *profiler) axesAt(x []float64) []optimize.Axis {
	p.stretched = append(p.stretched[:0], p.axes...)
	for i := range p.stretched {
		if a := &p.stretched[i]; !a.Log && math.IsInf(a.Max, 1) {
			a.Unit = max(a.Unit, 0.1*math.Abs(x[i]))
		}
	}
	return p.stretched
}

// retreat brings coordinates that have gone far out back to the edge of their plateau, where the spring can move them.
func (p *profiler) retreat(ctx context.Context) error {
	for i, a := range p.axes {
		if a.Log || !math.IsInf(a.Max, 1) || p.at[i] < 4*a.Unit {
			continue
		}
		if err := p.visit(ctx, p.at); err != nil {
			return err
		}
		limit := p.last.Value + usualSlack
		for _, factor := range []float64{16, 2} {
			for p.at[i]/factor > max(a.Min, a.Unit) {
				before := p.at[i]
				p.at[i] /= factor
				if err := p.visit(ctx, p.at); err != nil {
					return err
				}
				if !(p.last.Value < limit) {
					p.at[i] = before
					break
				}
			}
		}
	}
	return nil
}

// settle takes one more Newton step in theory, with the value held. It returns the slope of the
// loss along the value, and how much the step would gain. The search is too loose to give either.
func (p *profiler) settle(ctx context.Context, curvature []float64) (slope, excess float64, err error) {
	n := len(p.at)
	p.free = p.free[:0]
	for i, a := range p.axes {
		if a.Min < p.at[i] && p.at[i] < a.Max {
			p.free = append(p.free, i)
		}
	}
	m := len(p.free)
	p.room = kernel.Resize(p.room, m*m+4*m)
	matrix, vectors := p.room[:m*m], p.room[m*m:]
	gradient, along, step, follow := vectors[:m], vectors[m:2*m], vectors[2*m:3*m], vectors[3*m:]
	for k, i := range p.free {
		for l, j := range p.free {
			matrix[k*m+l] = curvature[i*n+j]
		}
		matrix[k*m+k] += 1e-9*matrix[k*m+k] + 1e-6/(p.axes[i].Unit*p.axes[i].Unit+p.at[i]*p.at[i])
		gradient[k], along[k] = p.last.Gradient[i], p.slopes[i]
	}
	if ok, err := kernel.Cholesky(ctx, matrix, m); !ok || m == 0 {
		return 0, math.NaN(), err
	}
	copy(vectors[2*m:], vectors[:2*m])
	kernel.SolveCholesky(matrix, step)
	kernel.SolveCholesky(matrix, follow)
	slope = kernel.Dot(follow, gradient) / kernel.Dot(follow, along)
	return slope, max(kernel.Dot(step, gradient)-slope*kernel.Dot(follow, gradient), 0) / 2, nil
}

// end is the search for one limit, on the scale of side × the straightened value.
type end struct {
	*verdict
	side, stride float64
	origin       float64 // of the estimate
	bound        float64 // past which the value is free to go as far as it may
	found        float64 // −Inf until it is sought
	// The last pull, which came to rest near found, and the profile's slope there.
	at    []float64
	slope float64
}

func (p *profiler) newEnd(v *verdict, value, side float64) *end {
	e := &p.member.Layout.Entries[v.index]
	y, slope := straighten(e.Spec, value)
	bound, _ := straighten(e.Spec, e.Bounds.Clamp(math.Inf(int(side))))
	stride := max(1, math.Abs(value*slope))
	if e.Spec.Log {
		stride = 1
	}
	switch {
	case v.doubt == sound:
		stride = min(math.Sqrt(v.model)*slope, stride)
	case v.reach > 0:
		stride = min(v.reach*slope/v.quantile, stride)
	}
	if !e.Spec.Log {
		stride = min(stride, (e.Bounds.Max-e.Bounds.Min)/4)
	}
	// A value that can go a million times as far as is usual counts as unlimited.
	far := 1e6 * max(stride, math.Abs(y))
	if e.Spec.Log {
		usual, _ := straighten(e.Spec, max(e.Value, e.Starts.Max/2))
		far = max(side*y+2, side*usual+14)
	}
	return &end{verdict: v, side: side, stride: stride, origin: side * y, bound: min(side*bound, far), found: math.Inf(-1)}
}

// outermost returns, of some points, the one within the interval that lies furthest toward the end.
func (p *profiler) outermost(e *end, points []optimum) (furthest optimum, y float64) {
	p.index, y = e.index, math.Inf(-1)
	for _, o := range points {
		if p.root(o.loss) > e.quantile {
			continue
		}
		if own, _ := p.position(o.x); e.side*own > y {
			furthest, y = o, e.side*own
		}
	}
	return furthest, y
}

// follow solves root = quantile by Newton's method within a bracket, from a point inside the interval.
func (p *profiler) follow(ctx context.Context, e *end, from optimum, inside float64) error {
	const maxPulls = 40
	e.found = e.bound
	if e.bound-inside < 1e-3*e.stride {
		return nil
	}
	p.index, p.at = e.index, append(p.at[:0], from.x...)
	first, outside, spacing := inside, math.Inf(1), e.stride
	aim, force := inside+e.stride*max(e.quantile-p.root(from.loss), 0.25), e.quantile/e.stride
	stuck, futile, halvings, last := false, 0, 0, math.NaN()
	defer func() { e.at, e.slope = slices.Clone(p.at), force }()
	for range maxPulls {
		p.stiffness = 16 / (spacing * spacing)
		wanted := min(aim, e.bound)
		if wanted == e.bound && stuck {
			force = max(force, 1/spacing) // a slack spring stops just short of the bound
		}
		stuck = wanted == e.bound
		r, err := p.pull(ctx, wanted+force/p.stiffness, e.side)
		if err != nil {
			return err
		}
		y, root := r.y, p.root(r.loss)
		idle, still := y < inside+1e-3*spacing, math.Abs(y-last) < 1e-3*spacing
		last = y
		if (idle || root <= e.quantile) && stuck && math.IsInf(outside, 1) && e.bound-inside < 0.01*e.stride {
			if futile++; futile == 2 {
				return nil // a share only approaches its bound, as another coordinate grows
			}
		}
		if force = r.slope; root <= e.quantile {
			if from, inside = p.known[len(p.known)-1], max(inside, y); y >= outside {
				outside, spacing = math.Inf(1), e.stride // which lay on a worse branch
			}
			if e.bound-y < 1e-3*spacing {
				return nil
			}
		} else if halvings = 0; y > inside {
			outside = min(outside, y)
		}
		// The profile bends as a parabola through the estimate would.
		miss, step := e.quantile-root, root/force
		bend := (e.origin - y + step*root) / (root * root) * miss * miss
		if aim = y + step*miss; root == 0 { // no worse than the best, which gives no step
			aim = math.NaN()
		}
		switch bracketed := inside <= aim && aim <= outside; {
		case bracketed && miss*miss < 6*p.slack && math.Abs(bend)*force < p.slack && math.Abs(aim-y) < spacing, math.Abs(miss)*e.quantile < 0.005,
			still && (math.Abs(miss)*e.quantile < 0.04 || bracketed && math.Abs(miss) < 0.02*e.quantile && math.Abs(aim-y) < spacing):
			if e.found = y; bracketed && math.Abs(aim-y) < spacing {
				e.found = min(aim, e.bound)
			}
			return nil
		case outside-inside < 1e-3*spacing:
			e.found = outside
			return nil
		case math.IsInf(outside, 1) && (!bracketed || aim-inside > inside-first+e.stride):
			aim = 2*max(inside, wanted) - first + e.stride
		case !bracketed && halvings == 2:
			// The profile shows no sign of rising before the outer point, which may lie on a worse branch.
			aim, force, halvings = outside+(outside-inside)/2, 0, 0
		case !bracketed:
			halvings++
			// A stiffer spring can rest where the profile is concave.
			aim, force, spacing = (inside+outside)/2, 0, min(spacing, (outside-inside)/2)
			copy(p.at, from.x)
		}
		if root > 0.5 && step < spacing/2 {
			spacing = step
		}
		if idle && e.bound-inside >= 0.01*e.stride {
			copy(p.at, from.x)
			if err := p.retreat(ctx); err != nil {
				return err
			}
			from.x = slices.Clone(p.at)
		}
	}
	e.found = min(outside, e.bound)
	return nil
}
