package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/learn/step"
	"catdb/models/param"
)

// objective is the nll of one set of counts, at many points at once. What is seldom asked for comes from plain differences.
type objective[T simd.Float] struct {
	estimate.Objective
	*course[T]
	counts, answers []T
	sums            []float64 // by piece of work
	places          []int     // of the last points, as they were ordered
}

func newObjective[T simd.Float](c *course[T], layout *param.Layout, counts []float64) *objective[T] {
	o := &objective[T]{Objective: estimate.NewDifferences(lenient{c.likelihood}, layout, c.group, counts), course: c}
	o.counts, o.answers = c.arrange(counts)
	return o
}

// sweep has each part of the course visited for each of some batches, and returns the sums of each batch, which are size numbers.
func (o *objective[T]) sweep(ctx context.Context, batches, size int, visit func(r *runner[T], batch int, part []sequence[T], sums []float64)) ([]float64, error) {
	o.sums = kernel.Resize(o.sums, len(o.parts)*batches*size)
	clear(o.sums)
	work := func(first, end int) {
		r := borrowRunner(o.course)
		defer r.release()
		r.vetted = 1
		for i := first; i < end; i++ {
			visit(r, i%batches, o.parts[i/batches], o.sums[i*size:][:size])
		}
	}
	if !o.heavy {
		work(0, batches)
		return o.sums, ctx.Err()
	}
	err := parallel.Ranges(ctx, len(o.parts)*batches, 1, work)
	for i, sum := range o.sums[batches*size:] {
		o.sums[i%(batches*size)] += sum
	}
	return o.sums[:batches*size], err
}

// feasible gives +Inf where learning oscillated or overflowed, or an answer was impossible.
func feasible(loss float64) float64 {
	if !(loss < 1e20) {
		return math.Inf(1)
	}
	return loss
}

// Evaluate implements [estimate.Objective]. The loss is that of Losses, since plain predictions know nothing of what is infeasible.
func (o *objective[T]) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	var loss [1]float64
	err := o.Losses(ctx, [][]float64{values}, loss[:])
	out.Value = loss[0]
	if err != nil || need == optimize.Value || math.IsInf(loss[0], 1) {
		return err
	}
	return o.Objective.Evaluate(ctx, values, need, out)
}

// Losses implements [estimate.Batcher].
func (o *objective[T]) Losses(ctx context.Context, points [][]float64, losses []float64) error {
	width, ordered := step.Width[T](), o.order(points)
	sums, err := o.sweep(ctx, (len(points)+width-1)/width, width, func(r *runner[T], batch int, part []sequence[T], sums []float64) {
		r.load(ordered[batch*width : min(len(points), (batch+1)*width)])
		for i := range part {
			for lane, loss := range r.run(&part[i], o.counts, 0).loss {
				sums[lane] += float64(loss)
			}
		}
	})
	o.unorder(losses, sums)
	return err
}

// order puts like points in one row, which costs as much as its point with the most clusters. The first parameter decides their number.
func (o *objective[T]) order(points [][]float64) [][]float64 {
	if o.places = models.Indexes(len(points)); !o.jumps {
		return points
	}
	slices.SortFunc(o.places, func(a, b int) int { return cmp.Compare(points[a][0], points[b][0]) })
	return models.Pick(points, o.places)
}

func (o *objective[T]) unorder(losses, ordered []float64) {
	for i, place := range o.places {
		losses[place] = feasible(ordered[i])
	}
}

// Precision implements [estimate.Differ].
func (o *objective[T]) Precision() float64 {
	if simd.Size[T]() == 4 {
		return 1e-6
	}
	return 1e-13
}

// Differences implements [estimate.Differ]. A batch is one row with several stencils, or the rows of one.
func (o *objective[T]) Differences(ctx context.Context, points [][]float64, out []*optimize.Point) error {
	width, lanes := step.Width[T](), len(points)/len(out)
	n, together := lanes-1, max(width/lanes, 1)
	size := 1 + n + n*n
	sums, err := o.sweep(ctx, (len(out)+together-1)/together, together*size, func(r *runner[T], batch int, part []sequence[T], sums []float64) {
		own := points[batch*together*lanes : min(len(points), (batch+1)*together*lanes)]
		for i := range part {
			for row := 0; row*width < len(own); row++ {
				if i == 0 || lanes > width {
					r.load(own[row*width : min(len(own), (row+1)*width)])
				}
				// A point at the edge of what is feasible still has a slope, so its neighbours may lie past it.
				r.vetted = lanes * flag(row == 0)
				r.run(&part[i], o.counts, row)
			}
			for stencil := range len(own) / lanes {
				o.addMoments(r, &part[i], stencil*lanes, n, sums[stencil*size:][:size])
			}
		}
	})
	for i, point := range out {
		own := sums[i*size:][:size]
		point.Value = feasible(own[0])
		copy(point.Gradient, own[1:])
		copy(point.Curvature, own[1+n:])
	}
	return err
}

// addMoments adds a sequence's loss, gradient and curvature to sums, given the lane of a point that its n neighbours follow.
func (o *objective[T]) addMoments(r *runner[T], s *sequence[T], lane, n int, sums []float64) {
	w, base := r.width, &r.outputs[0]
	gradient, curvature, room := sums[1:], sums[1+n:], r.take(5)
	sums[0] += float64(base.loss[lane])
	first, end := lane+1, lane+1+n
	for left := first; left < end; {
		lefts := min(4, end-left, w-left%w)
		for row := first / w; row*w < end; row++ {
			step.Moments(room, base.logP[lane:], base.chances[lane:], r.outputs[left/w].logP[left%w:], r.outputs[row].logP,
				o.counts[s.cell:], o.answers[s.cell:], o.categories*s.padded)
			for right := max(first, row*w); right < min(end, (row+1)*w); right++ {
				if left == first {
					gradient[right-first] -= float64(room[right%w])
				}
				for i := range lefts {
					curvature[(left+i-first)*n+right-first] += float64(room[(1+i)*w+right%w])
				}
			}
		}
		left += lefts
	}
}
