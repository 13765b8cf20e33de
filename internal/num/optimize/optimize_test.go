package optimize

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func box(n int, least, most float64) []Axis {
	return slices.Repeat([]Axis{{Min: least, Max: most, Unit: 1}}, n)
}

// leastSquares is ½·Σ r², with Gauss-Newton curvature. residuals calls add with each r and its gradient.
func leastSquares(residuals func(x []float64, add func(r float64, slopes ...float64))) Func {
	return func(_ context.Context, x []float64, need Need, out *Point) error {
		residuals(x, func(r float64, slopes ...float64) {
			out.Value += r * r / 2
			floats.AddScaled(out.Gradient, r, slopes)
			for i := 0; i < len(x) && need >= Curvature; i++ {
				floats.AddScaled(out.Curvature[i*len(x):][:len(x)], slopes[i], slopes)
			}
		})
		return nil
	}
}

var rosenbrock = leastSquares(func(x []float64, add func(float64, ...float64)) {
	add(10*(x[1]-x[0]*x[0]), -20*x[0], 10)
	add(1-x[0], -1, 0)
})

func minimize(t *testing.T, f Func, axes []Axis, x []float64, s Settings) Result {
	t.Helper()
	result, err := new(Minimizer).Minimize(t.Context(), f, axes, x, s)
	if err != nil || result.Status != Converged {
		t.Fatalf("status %d, error %v, at %v", result.Status, err, x)
	}
	return result
}

func TestRosenbrock(t *testing.T) {
	for _, frugal := range []float64{0, 0.1} {
		for most, want := range map[float64][]float64{5: {1, 1}, 0.5: {0.5, 0.25}} {
			x := []float64{-1.2, 1}
			if minimize(t, rosenbrock, box(2, -5, most), x, Settings{Tolerance: 1e-14, Frugal: frugal}); !floats.EqualApprox(x, want, 1e-5) {
				t.Errorf("below %v ended at %v", most, x)
			}
		}
	}
}

// Some of these have fewer equations than unknowns, and so a singular curvature.
func TestBoundedLeastSquaresMeetsTheOptimalityConditions(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 1 + random.IntN(30)
		rows := make([][]float64, 1+random.IntN(3*n))
		for i := range rows {
			common := random.NormFloat64()
			for range n + 1 {
				rows[i] = append(rows[i], common+random.NormFloat64())
			}
		}
		x := make([]float64, n)
		result := minimize(t, leastSquares(func(x []float64, add func(float64, ...float64)) {
			for _, row := range rows {
				add(floats.Dot(row[:n], x)-row[n], row[:n]...)
			}
		}), box(n, 0, 0.3), x, Settings{Tolerance: 1e-13})
		for i, slope := range result.Point.Gradient {
			if x[i] < 0 || x[i] > 0.3 || slope > 1e-4 && x[i] > 0 || slope < -1e-4 && x[i] < 0.3 {
				t.Errorf("seed %d: slope %v at %v", seed, slope, x[i])
			}
		}
	}
}

// The residuals stay large, and plain Gauss-Newton gains only a tenth a step.
func TestSecantsMakeUpForMissingCurvature(t *testing.T) {
	x := []float64{1}
	result := minimize(t, leastSquares(func(x []float64, add func(float64, ...float64)) {
		add(x[0]+1, 1)
		add(0.9*x[0]*x[0]+x[0]-1, 1.8*x[0]+1)
	}), box(1, -9, 9), x, Settings{Tolerance: 1e-13})
	if math.Abs(x[0]) > 1e-5 || result.Evaluations > 25 {
		t.Errorf("ended at %v after %d evaluations", x, result.Evaluations)
	}
}

func TestMatrixFree(t *testing.T) {
	const n = MaxDense + 1
	x := make([]float64, n)
	minimize(t, func(_ context.Context, x []float64, need Need, out *Point) error {
		if need > Gradient {
			return errors.New("asked for curvature")
		}
		for i := range x {
			weight, r := float64(1+i%50), x[i]-math.Sin(float64(i))
			out.Value, out.Gradient[i] = out.Value+weight*r*r/2, weight*r
		}
		return nil
	}, box(n, 0, math.Inf(1)), x, Settings{Tolerance: 1e-10})
	for i := range x {
		if want := max(0, math.Sin(float64(i))); math.Abs(x[i]-want) > 1e-4 {
			t.Fatalf("x[%d] = %v, want %v", i, x[i], want)
		}
	}
}

func TestFailureIsAStatus(t *testing.T) {
	for want, f := range map[Status]Func{
		NotFinite:      leastSquares(func(_ []float64, add func(float64, ...float64)) { add(math.NaN(), 1) }),
		Stalled:        leastSquares(func(x []float64, add func(float64, ...float64)) { add(x[0]+5, -1) }),
		IterationLimit: leastSquares(func(x []float64, add func(float64, ...float64)) { add(x[0]+1e6, 1) }),
	} {
		axes := []Axis{{Min: -1e9, Max: 1e9, Unit: 1, Log: true}}
		if result, err := new(Minimizer).Minimize(t.Context(), f, axes, []float64{0}, Settings{Tolerance: 1e-9}); err != nil || result.Status != want {
			t.Errorf("status %d and error %v, want status %d", result.Status, err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	watch := func([]float64, float64) bool { cancel(); return true }
	if _, err := new(Minimizer).Minimize(ctx, rosenbrock, box(2, -5, 5), []float64{-1.2, 1}, Settings{Tolerance: 1e-9, Watch: watch}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
