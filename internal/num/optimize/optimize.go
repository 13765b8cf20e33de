// Package optimize minimizes smooth functions within a box.
//
// The main method is Fisher scoring: damped Newton steps on a curvature matrix
// that the function supplies, corrected by secants. It needs few evaluations.
// Where that matrix would be too large, a projected L-BFGS takes over.
package optimize

import (
	"context"
	"math"
)

// MaxDense is the largest number of coordinates for which curvature is used.
const MaxDense = 4000

// Need is how much an evaluation must give. Each level includes those before it.
type Need int

// The levels of need.
const (
	Value Need = iota
	Gradient
	// Curvature is a positive semidefinite stand-in for the Hessian: the Fisher
	// information, a Gauss-Newton matrix, or a cheap estimate of one.
	Curvature
	// Information is Curvature with no shortcuts, fit for standard errors.
	Information
)

// Point receives an evaluation. The slices that are needed arrive zeroed.
type Point struct {
	Value     float64
	Gradient  []float64
	Curvature []float64 // row-major, with both triangles filled
	// Rough is for the function to set when Curvature took shortcuts.
	Rough bool
	// Size is for a function whose zero is arbitrary, such as a log density, to say what a large value would be.
	Size float64
}

// Reset prepares p for an evaluation in n dimensions.
func (p *Point) Reset(n int, need Need) {
	p.Value, p.Rough = 0, need < Curvature
	if need >= Gradient {
		p.Gradient = zeroed(p.Gradient, n)
	}
	if need >= Curvature {
		p.Curvature = zeroed(p.Curvature, n*n)
	}
}

func zeroed(x []float64, n int) []float64 {
	if cap(x) < n {
		return make([]float64, n)
	}
	clear(x[:n])
	return x[:n]
}

// Func evaluates a function at x. A Value of NaN or +Inf rejects the point.
type Func func(ctx context.Context, x []float64, need Need, out *Point) error

// Axis describes one coordinate. Equal bounds hold it fixed.
type Axis struct {
	Min, Max float64
	Unit     float64 // the size of a large move
	Log      bool    // moves do not grow with the coordinate's size
}

func (a *Axis) clamp(x float64) float64 { return max(a.Min, min(a.Max, x)) }

// reach is the longest step allowed from x.
func (a *Axis) reach(x float64) float64 {
	if a.Log {
		return 2 * a.Unit
	}
	return a.Unit + 3*math.Abs(x)
}

// Status says why a search ended.
type Status int

// The statuses.
const (
	Converged      Status = iota
	IterationLimit        // still descending
	Stalled               // no step helps, though the slope says that one should
	NotFinite             // the function is not finite at the start
	Abandoned             // Settings.Watch ended it
)

// Settings tune one search.
type Settings struct {
	// Tolerance ends the search when a full step promises less than this.
	Tolerance float64
	// Frugal is for functions whose curvature costs much more than their
	// gradient: steps that promise less than this update the old curvature.
	Frugal float64
	// MatrixFree asks for L-BFGS below MaxDense too.
	MatrixFree bool
	// CheapSteps of L-BFGS are taken before any curvature is asked for.
	CheapSteps int
	// Watch, if set, sees each accepted point, and returns false to give up.
	Watch func(x []float64, value float64) bool
}

// Result is the end of a search.
type Result struct {
	// Point belongs to the Minimizer until its next search. Its Curvature is
	// Rough unless it is the function's exact one at the last point.
	Point       *Point
	Status      Status
	Evaluations int
}

// Minimizer holds the memory for searches, so that repeated ones allocate
// nothing. Its zero value is ready. It serves one goroutine.
type Minimizer struct {
	f           Func
	axes        []Axis
	here, there Point
	trial       []float64
	evaluations int
	model       quadratic
	secants     secants
}

// Minimize moves x to a local minimum of f. Failure to converge is a status;
// the errors are those of f and ctx.
func (m *Minimizer) Minimize(ctx context.Context, f Func, axes []Axis, x []float64, s Settings) (Result, error) {
	m.f, m.axes, m.evaluations, m.trial = f, axes, 0, zeroed(m.trial, len(x))
	for i := range x {
		x[i] = axes[i].clamp(x[i])
	}
	status, err := m.search(ctx, x, s)
	return Result{Point: &m.here, Status: status, Evaluations: m.evaluations}, err
}

func (m *Minimizer) search(ctx context.Context, x []float64, s Settings) (Status, error) {
	if s.MatrixFree || len(x) > MaxDense {
		return m.limitedMemory(ctx, x, s, maxLimitedSteps)
	}
	if s.CheapSteps > 0 {
		status, err := m.limitedMemory(ctx, x, s, s.CheapSteps)
		if err != nil || status == Abandoned {
			return status, err
		}
		// Only the curvature can tell a crawl from the end. If it nearly agrees, no step is taken, and it stays exact.
		if status == Converged {
			s.Tolerance *= 10
		}
	}
	return m.score(ctx, x, s)
}

// evaluate fills out, and reports whether it is finite.
func (m *Minimizer) evaluate(ctx context.Context, x []float64, need Need, out *Point) (bool, error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	m.evaluations++
	out.Reset(len(x), need)
	if err := m.f(ctx, x, need, out); err != nil {
		return false, err
	}
	sum := out.Value
	for i, slope := range out.Gradient {
		if sum += slope; need >= Curvature {
			sum += out.Curvature[i*len(x)+i]
		}
	}
	return !math.IsNaN(sum) && !math.IsInf(sum, 0), nil
}
