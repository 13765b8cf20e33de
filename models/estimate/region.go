package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/optimize"
)

// findEnds sets the verdicts' intervals. They are the extent of one region, which need not be of one piece,
// so a point that was found for one value may show that the end of another lies further out.
func (p *profiler) findEnds(ctx context.Context, verdicts []*verdict) error {
	var ends []*end
	values := p.values()
	for _, v := range verdicts {
		ends, p.widest = append(ends, p.newEnd(v, values[v.index], -1), p.newEnd(v, values[v.index], 1)), max(p.widest, v.quantile)
	}
	if err := p.probeFar(ctx, 6*p.rise()); err != nil {
		return err
	}
	if err := p.chart(ctx, ends); err != nil {
		return err
	}
	for at, v := range verdicts {
		v.ends.Min, v.ends.Max = p.limit(ends[2*at]), p.limit(ends[2*at+1])
	}
	return nil
}

// rise is the greatest that any interval allows the loss.
func (p *profiler) rise() float64 { return p.widest * p.widest / 2 }

// The slack of a pull where the loss is a bowl, and where it is not.
const (
	usualSlack = 0.01
	finerSlack = 3e-4
)

// chart follows each end from every optimum, and takes more care the less the loss is like a bowl.
func (p *profiler) chart(ctx context.Context, ends []*end) error {
	if p.differ() != nil {
		return p.chartAbreast(ctx, ends)
	}
	optima := slices.Clone(p.known)
	if p.member.Rough != nil { // whose other optima are mostly the best one, roughly placed
		optima = optima[:1]
	}
	if err := p.followFromEach(ctx, ends, optima); err != nil {
		return err
	}
	small := (p.member.Rough == nil || p.member.Branched) && len(p.member.group.Items) <= maxSurveyed
	switch {
	case small && p.isWeak(ends):
		if err := p.survey(ctx, ends); err != nil {
			return err
		}
	case small:
		p.slack = max(finerSlack, p.tolerance())
		for _, e := range ends {
			if e.isFlat() {
				e.found = math.Inf(-1) // to be found again, with the finer slack
			}
		}
	}
	return p.sweep(ctx, ends)
}

func (p *profiler) followFromEach(ctx context.Context, ends []*end, optima []optimum) error {
	for _, e := range ends {
		for at := range optima {
			if from, y := p.outermost(e, optima[at:at+1]); from.x != nil && e.found < e.bound {
				if err := p.extend(ctx, e, from, y); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// extend follows another branch, and keeps the end that lies further out.
func (p *profiler) extend(ctx context.Context, e *end, from optimum, inside float64) error {
	before := *e
	err := p.follow(ctx, e, from, inside)
	if e.found < before.found {
		*e = before
	}
	return err
}

// survey finds the ends again, with care and from many starts.
func (p *profiler) survey(ctx context.Context, ends []*end) error {
	p.slack = max(finerSlack, p.tolerance())
	if err := p.probeFar(ctx, math.Inf(1)); err != nil {
		return err
	}
	for _, e := range ends {
		e.found = math.Inf(-1)
	}
	err := p.sweep(ctx, ends)
	for i := 0; i < len(ends) && err == nil; i++ {
		err = p.searchBeyond(ctx, ends[i])
	}
	return err
}

func (p *profiler) limit(e *end) float64 {
	entry := &p.member.Layout.Entries[e.index]
	if e.found >= e.bound {
		return entry.Bounds.Clamp(math.Inf(int(e.side)))
	}
	return entry.Bounds.Clamp(unstraighten(entry.Spec, e.side*e.found))
}

// sweep follows each end from the outermost known point, if that lies beyond it.
func (p *profiler) sweep(ctx context.Context, ends []*end) error {
	for _, e := range ends {
		if from, y := p.outermost(e, p.known); y > e.found+0.01*e.stride {
			if err := p.follow(ctx, e, from, y); err != nil {
				return err
			}
		}
	}
	return nil
}

// probeFar looks for parts of the region where a coordinate has gone far out, if that alone costs
// less than most. No start lies there, and the profile may rise before it falls again.
func (p *profiler) probeFar(ctx context.Context, most float64) error {
	axes, x := slices.Clone(p.axes), make([]float64, len(p.x))
	var point optimize.Point
	for i := range axes {
		copy(x, p.x)
		if x[i] = p.magnify(i, x[i], 1000); x[i] == p.x[i] {
			continue
		}
		point.Reset(len(x), optimize.Value)
		if err := p.evaluate(ctx, x, optimize.Value, &point); err != nil {
			return err
		}
		if !(point.Value < p.best+most) {
			continue
		}
		axes[i].Min, axes[i].Max = x[i], x[i]
		result, err := p.walker.Minimize(ctx, p.evaluate, axes, x, optimize.Settings{Tolerance: p.slack})
		if axes[i] = p.axes[i]; err != nil {
			return err
		}
		p.known = append(p.known, optimum{slices.Clone(x), result.Point.Value})
	}
	return nil
}

// magnify makes a coordinate that has no upper bound about factor times as large.
func (p *profiler) magnify(i int, x, factor float64) float64 {
	switch a := p.axes[i]; {
	case math.IsInf(a.Max, 1):
		return factor * max(math.Abs(x), 0.1*a.Unit)
	case a.Log && math.IsInf(p.member.Layout.Coordinates[i].Entry.Bounds.Max, 1):
		return min(x+math.Log(factor), a.Max)
	}
	return x
}

// maxSurveyed is the number of items past which a loss is smooth enough to have one region.
const maxSurveyed = 1000

// isWeak reports whether few answers are surprises, or a value is hardly limited by them.
func (p *profiler) isWeak(ends []*end) bool {
	size := len(p.x)
	if p.member.Layout.IsScaleOnALine() {
		size = 2 // the loss is convex in the gaps, so they do not count
	}
	return p.best < 20*float64(size) || slices.ContainsFunc(ends, func(e *end) bool {
		doubtful := e.doubt != sound && e.doubt != onBound
		unlimited := e.found >= e.bound && p.member.Layout.Entries[e.index].Spec.Log
		return doubtful || unlimited || p.member.Branched && e.isFlat()
	})
}

// isFlat reports whether the end lies twice as far out as the curvature at the estimate says.
func (e *end) isFlat() bool {
	return e.doubt == sound && e.found < e.bound && e.found-e.origin > 2*e.quantile*e.stride
}
