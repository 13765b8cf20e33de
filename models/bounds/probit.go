package bounds

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
	"catdb/internal/num/optimize"
)

// probit is the regression P(first) = Φ(β_0 + Σ β_j·term_j).
type probit struct {
	answers
	columns              [][]float64 // the constant and the terms, by answer and times its sign
	z, p, slopes, curves []float64
	minimizer            optimize.Minimizer
}

func newProbit(counts []float64) *probit {
	r := &probit{answers: newAnswers(counts)}
	n := len(r.n)
	room := make([]float64, 4*n)
	r.z, r.p, r.slopes, r.curves = room[:n], room[n:2*n], room[2*n:3*n], room[3*n:]
	return r
}

// solve returns the coefficients of terms that are by item, each within an axis, and the nll.
func (r *probit) solve(ctx context.Context, terms [][]float64, axis optimize.Axis) ([]float64, float64, error) {
	r.columns = append(r.columns[:0], r.signs)
	for _, term := range terms {
		signed := make([]float64, len(r.items))
		for at, item := range r.items {
			signed[at] = r.signs[at] * term[item]
		}
		r.columns = append(r.columns, signed)
	}
	beta, axes := make([]float64, len(r.columns)), slices.Repeat([]optimize.Axis{axis}, len(r.columns))
	axes[0] = freeAxis
	result, err := r.minimizer.Minimize(ctx, r.evaluate, axes, beta, optimize.Settings{Tolerance: tolerance})
	return beta, result.Point.Value, err
}

// evaluate is an [optimize.Func], whose curvature is the Hessian.
func (r *probit) evaluate(_ context.Context, beta []float64, _ optimize.Need, out *optimize.Point) error {
	clear(r.z)
	for j, column := range r.columns {
		kernel.Combine(r.z, 1, r.z, beta[j], column)
	}
	gaussians(r.p, r.z)
	for at, z := range r.z {
		n, gaussian := r.n[at], r.p[at]
		if z < -far {
			gaussian = 1
			out.Value += n * z * z / 2
		}
		p, _ := sides(z, gaussian)
		hazard := normal.Peak * gaussian / p
		r.p[at], r.slopes[at], r.curves[at] = p, -n*hazard, n*hazard*math.Abs(hazard+z)
	}
	kernel.Log(r.p, r.p)
	out.Value -= kernel.Dot(r.n, r.p)
	size, weighed := len(beta), r.z
	for j, column := range r.columns {
		out.Gradient[j] = kernel.Dot(r.slopes, column)
		for at, x := range column {
			weighed[at] = x * r.curves[at]
		}
		for k, other := range r.columns[:j+1] {
			sum := kernel.Dot(weighed, other)
			out.Curvature[j*size+k], out.Curvature[k*size+j] = sum, sum
		}
	}
	return nil
}
