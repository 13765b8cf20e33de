package optimize

import (
	"context"
	"math"

	"catdb/internal/num/kernel"
)

// quadratic finds the step within a box that minimizes g·s + ½·sᵀ(H + damping·D)s,
// where the diagonal D is H's own plus a floor.
type quadratic struct {
	n            int
	floor        float64
	matrix       []float64 // H
	damping      float64
	scale        []float64 // D
	lower, upper []float64
	step, slope  []float64 // the solution so far, and the gradient there
	free         []int
	factor, move []float64
}

const maxRounds = 6

func (q *quadratic) reset(n int, tolerance float64) {
	q.n, q.floor, q.matrix = n, 1e4*tolerance, zeroed(q.matrix, n*n)
	for _, v := range []*[]float64{&q.scale, &q.lower, &q.upper, &q.step, &q.slope, &q.move} {
		*v = zeroed(*v, n)
	}
}

func (q *quadratic) row(i int) []float64 { return q.matrix[i*q.n:][:q.n] }

// solve sets step, and returns the decrease that it promises. Newton steps on
// the free coordinates alternate with sweeps that find which those are.
func (q *quadratic) solve(ctx context.Context, axes []Axis, x, gradient []float64, damping float64) (float64, error) {
	q.damping = damping
	for i := range axes {
		a := &axes[i]
		reach := a.reach(x[i])
		q.lower[i], q.upper[i] = max(a.Min-x[i], -reach), min(a.Max-x[i], reach)
		q.scale[i] = max(q.row(i)[i], 0) + q.floor/(a.Unit*a.Unit)
		q.step[i], q.slope[i] = 0, gradient[i]
	}
	promise := 0.0
	for range maxRounds {
		solved, err := q.newton(ctx)
		if err != nil {
			return 0, err
		}
		if !solved {
			for range 2 + min(q.n/16, 12) {
				q.sweep()
			}
		}
		before := promise
		promise = -(kernel.Dot(gradient, q.step) + kernel.Dot(q.slope, q.step)) / 2
		if solved || promise-before < 0.01*promise {
			break
		}
	}
	return promise, nil
}

// held reports whether a coordinate is on a bound and pressed against it.
func (q *quadratic) held(i int) bool {
	return q.step[i] <= q.lower[i] && q.slope[i] >= 0 || q.step[i] >= q.upper[i] && q.slope[i] <= 0
}

// newton moves the free coordinates toward their joint optimum, and reports
// whether that solved the whole problem.
func (q *quadratic) newton(ctx context.Context) (bool, error) {
	q.free = q.free[:0]
	for i := range q.n {
		if !q.held(i) {
			q.free = append(q.free, i)
		}
	}
	if ok, err := q.factorize(ctx); !ok {
		return len(q.free) == 0, err
	}
	move := q.move[:len(q.free)]
	for k, i := range q.free {
		move[k] = -q.slope[i]
	}
	kernel.SolveCholesky(q.factor, move)
	if !q.advance(move) {
		return false, nil
	}
	next := 0
	for i := range q.n {
		if next < len(q.free) && q.free[next] == i {
			next++
		} else if !q.held(i) {
			return false, nil
		}
	}
	return true, nil
}

// factorize factors the free block, adding damping if rounding made it indefinite.
func (q *quadratic) factorize(ctx context.Context) (bool, error) {
	m := len(q.free)
	if cap(q.factor) < m*m {
		q.factor = make([]float64, q.n*q.n)
	}
	q.factor = q.factor[:m*m]
	for damping := q.damping; m > 0 && damping <= max(1, q.damping); damping *= 100 {
		for k, i := range q.free {
			from, to := q.row(i), q.factor[k*m:][:m]
			for l, j := range q.free {
				to[l] = from[j]
			}
			to[k] += damping * q.scale[i]
		}
		if ok, err := kernel.Cholesky(ctx, q.factor, m); ok || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// advance takes the move, cut off at the bounds and halved until it helps. It
// reports whether the whole move fitted.
func (q *quadratic) advance(move []float64) bool {
	whole := true
	for range 12 {
		change := 0.0
		taken := q.factor[:len(move)]
		for k, i := range q.free {
			target := q.step[i] + move[k]
			inside := max(q.lower[i], min(q.upper[i], target))
			whole = whole && inside == target
			taken[k] = q.step[i]
			change += q.set(i, inside)
		}
		if whole || change < 0 {
			break
		}
		for k, i := range q.free {
			q.set(i, taken[k])
			move[k] /= 2
		}
	}
	return whole
}

// sweep minimizes along each coordinate in turn.
func (q *quadratic) sweep() {
	for i := range q.n {
		bend := max(q.row(i)[i], 0) + q.damping*q.scale[i]
		q.set(i, max(q.lower[i], min(q.upper[i], q.step[i]-q.slope[i]/bend)))
	}
}

// set moves one coordinate of the step, and returns the change in the model.
func (q *quadratic) set(i int, to float64) float64 {
	delta, before := to-q.step[i], q.slope[i]
	if delta == 0 {
		return 0
	}
	q.step[i] = to
	kernel.Combine(q.slope, 1, q.slope, delta, q.row(i))
	q.slope[i] += delta * q.damping * q.scale[i]
	return delta * (before + q.slope[i]) / 2
}

// stiffness is the damping that would double the curvature along the step.
func (q *quadratic) stiffness(damping float64) float64 {
	bend, size := 0.0, 0.0
	for i, s := range q.step {
		bend += s * kernel.Dot(q.row(i), q.step)
		size += s * s * q.scale[i]
	}
	return math.Abs(bend)/size + damping
}
