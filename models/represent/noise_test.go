package represent

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/optimize"
)

// A rater turns a distance, in units of the root mean square, and a standard normal error into a rating.
type rater func(distance, noise float64) float64

func nineSteps(rating float64) float64 { return max(1, min(9, math.Round(rating))) }

func straight(distance, noise float64) float64 { return nineSteps(9 - 5*distance + 1.8*noise) }
func decaying(distance, noise float64) float64 {
	return nineSteps(1 + 9*math.Exp(-2*distance) + 1.2*noise)
}
func guessing(_, noise float64) float64 { return nineSteps(5 + 2*noise) }

// study simulates two ratings of each pair, one in each order.
func study(seed uint64, n, k int, rate rater) (truth matrix, pairs []Pair) {
	truth, random := normals(seed, n, k), rand.New(rand.NewPCG(seed, 1))
	standardize(truth)
	for a := range n {
		for b := range n {
			if a != b {
				pairs = append(pairs, Pair{a, b, rate(floats.Distance(row(truth, a), row(truth, b), 2), random.NormFloat64())})
			}
		}
	}
	return truth, pairs
}

// Minimizing stress makes the distances of noisy ratings too alike. Their spread shows it.
func TestMDSKeepsTheShapeOfNoisyRatings(t *testing.T) {
	for name, c := range map[string]struct {
		rate   rater
		metric bool
	}{"metric": {straight, true}, "ordinal": {straight, false}, "ordinal, decaying": {decaying, false}} {
		for seed := range uint64(3) {
			truth, pairs := study(seed, 150, 4, c.rate)
			scaling := must(MDS(t.Context(), names(truth.Rows), pairs, ScalingOptions{Kind: Similarity, Dimensions: 4, Metric: c.metric}))
			found := truth
			found.Data = scaling.Coordinates
			got, want := distances(found), distances(truth)
			r, spread := stat.Correlation(got, want, nil), stat.StdDev(got, nil)/stat.StdDev(want, nil)
			if r < 0.95 || math.Abs(spread-1) > 0.15 || !scaling.Converged {
				t.Errorf("%s, seed %d: r = %.3f, with %.2f of the true spread", name, seed, r, spread)
			}
		}
	}
}

func TestOrdinalMDSSeesOnlyOrder(t *testing.T) {
	_, pairs := study(1, 20, 2, straight)
	options := ScalingOptions{Kind: Similarity, Dimensions: 2}
	want := must(MDS(t.Context(), names(20), pairs, options))
	slices.Reverse(pairs)
	for i := range pairs {
		pairs[i].Value = math.Exp(pairs[i].Value)
	}
	if got := must(MDS(t.Context(), names(20), pairs, options)); !slices.Equal(got.Coordinates, want.Coordinates) {
		t.Error("the coordinates changed with the order of the rows or the spacing of the scale")
	}
}

// 100 stimuli span three bands, and the pairs that are left have uneven weights.
func TestMisfitHasTheGradientOfItsValue(t *testing.T) {
	truth, pairs := study(2, 100, 3, decaying)
	pairs = slices.DeleteFunc(pairs, func(p Pair) bool { return (3*p.A+p.B*p.B)%5 < 2 })
	p := must(wholeProblem(names(100), pairs, ScalingOptions{Kind: Similarity, Dimensions: 3}))
	for _, s := range []shape{proportional, linear, smooth} {
		m, c := newMisfit(p.positive()), newCurve(s)
		c.stiffness = 0.1
		m.setCurve(c)
		at := func(step float64, direction []float64) (point optimize.Point) {
			point.Reset(len(direction), optimize.Gradient)
			if err := m.evaluate(t.Context(), floats.AddScaledTo(make([]float64, len(direction)), truth.Data, step, direction), optimize.Gradient, &point); err != nil {
				t.Fatal(err)
			}
			return point
		}
		for seed := range uint64(4) {
			v := normals(seed, 100, 3).Data
			if got, want := floats.Dot(at(0, v).Gradient, v), (at(1e-6, v).Value-at(-1e-6, v).Value)/2e-6; math.Abs(got-want) > 1e-7 {
				t.Errorf("shape %d: slope %v, want %v", s, got, want)
			}
		}
	}
}

func TestCurveNeverFalls(t *testing.T) {
	var m moments
	for i := range 250 {
		m.add([]link{{value: math.Sin(float64(i) / 25), weight: 1}}, []float64{float64(i) / 100})
	}
	c := newCurve(smooth)
	c.stiffness = 1e-6
	must(c.fit(t.Context(), &m))
	for i := range 300 {
		if _, slope := c.at(float64(i) / 100); slope < -1e-12 {
			t.Fatalf("slope %v at %v", slope, float64(i)/100)
		}
	}
	if !slices.Contains(c.flat, true) || !slices.Contains(c.flat[:c.slopes], false) {
		t.Errorf("a wave should leave some slopes flat and some not: %v", c.flat)
	}
}

// A monotone fit is the best one if no run from the start has a residual under 0, and each step has 0.
func TestIsotonicIsOptimal(t *testing.T) {
	x, y, weights := make([]float64, 2000), normals(1, 2000, 1).Data, normals(2, 2000, 1).Data
	for i := range x {
		x[i], y[i], weights[i] = float64(i), y[i]+float64(i)/500, math.Exp(weights[i])
	}
	fitted, residual := isotonic(x, y, weights), 0.0
	for i, value := range fitted {
		if i > 0 && (value < fitted[i-1] || residual < -1e-9 || value > fitted[i-1] && residual > 1e-9) {
			t.Fatalf("%d: %v after %v, with residual %v", i, value, fitted[i-1], residual)
		}
		residual += weights[i] * (y[i] - value)
	}
	if got := isotonic([]float64{1, 1, 2}, []float64{5, 1, 3}, []float64{1, 1, 1}); !slices.Equal(got, []float64{4, 1, 4}) {
		t.Errorf("with a tie: %v", got)
	}
}

func TestHeldOutRatingsDoNotReachTheirPredictions(t *testing.T) {
	const n = 14
	for _, kind := range []PairKind{Similarity, Distance, Confusion} {
		for _, metric := range []bool{true, false} {
			_, pairs := study(3, n, 2, decaying)
			for i := range n {
				pairs = append(pairs, Pair{i, i, 30})
			}
			options := ScalingOptions{Kind: kind, Dimensions: 2, Metric: metric}
			predict := func() (dealing, *heldout) {
				d := deal(must(wholeProblem(names(n), pairs, options)).raw, 3, 0)
				return d, must(crossValidate(t.Context(), names(n), pairs, options, d))
			}
			d, before := predict()
			for i, p := range pairs {
				if slices.ContainsFunc(d.folds[0], func(at int) bool { return int(d.links[at].a) == min(p.A, p.B) && int(d.links[at].b) == max(p.A, p.B) }) {
					pairs[i].Value = 0.25 + float64(i%12)
				}
			}
			_, after := predict()
			for k := range 3 {
				for fold, want := range []bool{false, true} {
					if moved := slices.ContainsFunc(d.folds[fold], func(at int) bool { return row(before.predicted, k)[at] != row(after.predicted, k)[at] }); moved != want {
						t.Errorf("%s, metric %v, %d dimensions: fold %d moved: %v", kind, metric, k, fold, moved)
					}
				}
			}
		}
	}
}

func TestCompareDimensionsFindsTheirNumber(t *testing.T) {
	for name, c := range map[string]struct {
		rate    rater
		options ScalingOptions
		n, want int
	}{
		"metric":  {straight, ScalingOptions{Kind: Similarity, Metric: true}, 120, 3},
		"ordinal": {decaying, ScalingOptions{Kind: Similarity}, 120, 3},
		"noise":   {guessing, ScalingOptions{Kind: Similarity}, 30, 0},
		"exact":   {func(distance, _ float64) float64 { return distance }, ScalingOptions{Kind: Distance, Metric: true}, 16, 3},
	} {
		_, pairs := study(4, c.n, 3, c.rate)
		c.options.Dimensions = 4
		for k, fit := range must(CompareDimensions(t.Context(), names(c.n), pairs, c.options, 5)) {
			if fit.Chosen != (k == c.want) || k > 0 && (fit.Heldout > fit.Explained+1e-6 || c.want == 0 && fit.Heldout > 0) {
				t.Errorf("%s: %+v", name, fit)
			}
		}
	}
}

func TestCompareDimensionsRefusals(t *testing.T) {
	_, pairs := study(5, 6, 2, straight)
	for want, c := range map[string]struct{ n, dimensions, folds int }{
		"folds must be from 2 to 15":                                 {6, 1, 16},
		"with one of 5 folds held out, 6 stimuli in 4 dimensions":    {6, 4, 5},
		"with one of 5 folds held out, the pairs do not connect all": {7, 1, 5},
	} {
		all := append(slices.Clip(pairs), Pair{0, c.n - 1, 4})
		_, err := CompareDimensions(t.Context(), names(c.n), all, ScalingOptions{Kind: Similarity, Dimensions: c.dimensions}, c.folds)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Few stimuli and coarse values give ties, twins and curves that the distances hardly determine.
func TestMDSOfTinyStudiesIsFinite(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 150 {
		n, steps := 3+random.IntN(4), 2+random.IntN(4)
		var pairs []Pair
		for i := range n * n {
			if i/n <= i%n {
				pairs = append(pairs, Pair{i / n, i % n, float64(random.IntN(steps))})
			}
		}
		options := ScalingOptions{Kind: []PairKind{Similarity, Distance}[random.IntN(2)], Dimensions: 1 + random.IntN(n-1), Metric: random.IntN(2) == 0}
		scaling, err := MDS(t.Context(), names(n), pairs, options)
		if err != nil && strings.Contains(err.Error(), "the same value") {
			continue
		}
		if err != nil || !(floats.Norm(scaling.Coordinates, 2) > 0 && floats.Norm(scaling.Coordinates, 2) < 100 && scaling.Stress < 1) {
			t.Errorf("%+v of %v: %+v, %v", options, pairs, scaling, err)
		}
	}
}

func BenchmarkMDS(b *testing.B) {
	_, pairs := study(1, 360, 8, decaying)
	for name, metric := range map[string]bool{"metric": true, "ordinal": false} {
		options := ScalingOptions{Kind: Similarity, Dimensions: 8, Metric: metric}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(MDS(b.Context(), names(360), pairs, options))
			}
		})
	}
}
