package estimate

import (
	"context"
	"iter"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models/param"
)

// Differ is an [Objective] that evaluates a point together with its neighbours, for little more than the point alone.
type Differ interface {
	// Differences takes an equal run of points for each of out: a vector of values, and then its n neighbours.
	// With Δ for the change of ln P to each neighbour, it sets the loss, the gradient −Σ counts·Δ, and the
	// curvature Σ expected counts·Δ·Δᵀ.
	Differences(ctx context.Context, points [][]float64, out []*optimize.Point) error
	// Precision is the relative error of ln P.
	Precision() float64
}

// batch is room for many vectors of values.
type batch struct {
	points [][]float64
	steps  []float64
	moved  []float64
}

func (b *batch) reserve(count, size int) [][]float64 {
	if more := count - len(b.points); more > 0 {
		b.points = slices.AppendSeq(b.points, slices.Chunk(make([]float64, more*size), size))
	}
	return b.points[:count]
}

// losses is an [optimize.BatchFunc] of coordinates.
func (s *search) losses(ctx context.Context, xs [][]float64, losses []float64) error {
	points := s.valuesAt(xs)
	err := Losses(ctx, s.objective, points, losses)
	for i := 0; i < len(xs) && s.ridge > 0; i++ {
		penalized := optimize.Point{Value: losses[i]}
		s.penalize(points[i], optimize.Value, &penalized)
		losses[i] = penalized.Value
	}
	return err
}

// differ returns the objective as a [Differ], or nil if it cannot serve as one.
func (s *search) differ() Differ {
	if differ, ok := s.objective.(Differ); ok && s.ridge == 0 {
		return differ
	}
	return nil
}

// evaluateAll gives the loss, gradient and curvature at several points, whose results arrive reset.
func (s *search) evaluateAll(ctx context.Context, xs [][]float64, out []*optimize.Point) error {
	differ := s.differ()
	if differ == nil {
		for i, x := range xs {
			if err := s.evaluate(ctx, x, optimize.Curvature, out[i]); err != nil {
				return err
			}
		}
		return nil
	}
	l, n, b := s.member.Layout, len(s.x), &s.batch
	points, relative := b.reserve(len(xs)*(n+1), len(s.current)), math.Sqrt(differ.Precision())
	b.steps = kernel.Resize(b.steps, len(xs)*n)
	for at, x := range xs {
		own := points[at*(n+1):]
		l.Values(x, own[0])
		b.moved = append(b.moved[:0], x...)
		for i := range l.Coordinates {
			step := stepAlong(&l.Coordinates[i], x[i], relative)
			b.moved[i], b.steps[at*n+i] = x[i]+step, 0
			if l.Values(b.moved, own[1+i]); step != 0 {
				b.steps[at*n+i] = 1 / step
			}
			b.moved[i] = x[i]
		}
	}
	if err := differ.Differences(ctx, points, out); err != nil {
		return err
	}
	for at, point := range out {
		scales := b.steps[at*n:][:n]
		for i, scale := range scales {
			point.Gradient[i] *= scale
			for j, other := range scales[:i+1] {
				point.Curvature[i*n+j] *= scale * other
				point.Curvature[j*n+i] = point.Curvature[i*n+j]
			}
		}
	}
	return nil
}

// stepAlong returns a small step from x that keeps within the bounds.
func stepAlong(c *param.Coordinate, x, relative float64) float64 {
	step := relative * c.Unit
	if !c.Log {
		step = relative * (math.Abs(x) + 0.1*c.Unit)
	}
	if x+step > c.Max {
		return -min(step, x-c.Min)
	}
	return step
}

// lockstep runs count tasks as coroutines. Each evaluates the loss through the function that it is
// given, which waits until the others have asked too, so that all their points are evaluated at once.
func (s *search) lockstep(ctx context.Context, count int, task func(i int, evaluate optimize.Func) error) (err error) {
	var xs [][]float64
	var outs []*optimize.Point
	running := make([]func() (struct{}, bool), count)
	for i := range running {
		next, stop := iter.Pull(func(yield func(struct{}) bool) {
			failure := task(i, func(_ context.Context, x []float64, need optimize.Need, out *optimize.Point) error {
				if need < optimize.Curvature {
					out.Reset(len(x), optimize.Curvature)
				}
				if xs, outs = append(xs, x), append(outs, out); !yield(struct{}{}) {
					return context.Canceled
				}
				return nil
			})
			if err == nil {
				err = failure
			}
		})
		defer stop()
		running[i] = next
	}
	for err == nil {
		xs, outs = xs[:0], outs[:0]
		running = slices.DeleteFunc(running, func(next func() (struct{}, bool)) bool {
			_, waits := next()
			return !waits
		})
		if len(running) == 0 || err != nil {
			break
		}
		err = s.evaluateAll(ctx, xs, outs)
	}
	return err
}

// Concentrator is a [Batcher] that can find one parameter's best value for little more than the loss costs.
type Concentrator interface {
	// Concentrate moves that parameter, in each of the points, until no step within a range promises more than tolerance.
	Concentrate(ctx context.Context, points [][]float64, losses []float64, within param.Range, tolerance float64) error
}

// gainAxis returns the axis of [Problem.Gain] if the objective can move it to its best, and otherwise −1.
func (s *search) gainAxis() int {
	at := slices.IndexFunc(s.member.Layout.Coordinates, func(c param.Coordinate) bool { return c.Log && c.Entry.Spec.Name == s.member.Gain })
	if _, ok := s.objective.(Concentrator); !ok || at < 0 || s.ridge > 0 || s.axes[at].Min == s.axes[at].Max {
		return -1
	}
	return at
}

// concentrated returns [search.losses] with the gain moved to its best at each point, if the objective can do that.
func (s *search) concentrated(tolerance float64) optimize.BatchFunc {
	l, at := s.member.Layout, s.gainAxis()
	if at < 0 {
		return s.losses
	}
	objective := s.objective.(Concentrator)
	index, _ := l.Span(s.member.Gain)
	return func(ctx context.Context, xs [][]float64, losses []float64) error {
		points := s.valuesAt(xs)
		err := objective.Concentrate(ctx, points, losses, l.Entries[index].Bounds, tolerance)
		for i, x := range xs {
			x[at] = l.Coordinates[at].Clamp(math.Log(points[i][index]))
		}
		return err
	}
}

// valuesAt returns the values at some coordinates, in room that the next call reuses.
func (s *search) valuesAt(xs [][]float64) [][]float64 {
	points := s.batch.reserve(len(xs), len(s.current))
	for i, x := range xs {
		s.member.Layout.Values(x, points[i])
	}
	return points
}
