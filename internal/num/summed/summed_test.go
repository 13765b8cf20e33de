package summed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"catdb/internal/num/kernel/simd"
	"catdb/models"
)

const tolerance = 1e-4

// agreeEverywhere checks both precisions at every level that the CPU has.
func agreeEverywhere(t *testing.T, p Problem, s Similarity) {
	want := reference(p, s)
	simd.Each(func(level simd.Level) {
		for _, s.Tolerance = range []float64{0, tolerance} {
			t.Run(fmt.Sprint(level, "/", s.Tolerance), func(t *testing.T) { agree(t, p, s, want) })
		}
	})
}

// large is just big enough for float32, with a ragged last panel and categories of several chunks.
func large() Problem {
	p := clusters(1, 700, 6, 3)
	p.Probes = p.Probes[:75]
	return p
}

func TestEveryGeometry(t *testing.T) {
	for _, g := range []struct{ metric, shape, period float64 }{
		{2, 2, 0}, {2, 1, 0}, {2, 3, 0}, {1, 1, 0}, {1, 2, 0}, {3, 1.5, 0}, {0.5, 1, 0}, {1, 1, 3}, {2, 2, 3}, {1.5, 1, 3},
	} {
		t.Run(fmt.Sprintf("%+v", g), func(t *testing.T) {
			p := large()
			p.Periods = []float64{0, g.period, 0, 0, 2 * g.period, 0}
			for i := range p.Traces {
				p.Traces[i].Strength = float64(i % 29)
			}
			agreeEverywhere(t, p, Similarity{Weights: []float64{0.3, 0.5, 0, 1, 0.1, 0.2}, Metric: g.metric, Shape: g.shape})
		})
	}
}

func TestHardNumbers(t *testing.T) {
	move := func(f func(stimulus int, x float64) float64) func(*Problem, *Similarity) {
		return func(p *Problem, _ *Similarity) {
			for at, x := range p.Features.Values {
				p.Features.Values[at] = f(at/6, x)
			}
		}
	}
	rescale := func(unit float64) func(*Problem, *Similarity) {
		return func(p *Problem, s *Similarity) {
			move(func(_ int, x float64) float64 { return x * unit })(p, s)
			s.Weights = uniformWeights(6, 1/unit/unit)
		}
	}
	for name, change := range map[string]func(*Problem, *Similarity){
		"offset":                   move(func(_ int, x float64) float64 { return x + 1e6 }),
		"far probe":                move(func(i int, x float64) float64 { return x + 3000*float64(1/(i+1)) }),
		"tight clusters far apart": move(func(i int, x float64) float64 { return x + 1e4*float64(i%2) }),
		"clusters a little apart":  move(func(i int, x float64) float64 { return x + 40*float64(i%2) }),
		"repeated points":          move(func(_ int, x float64) float64 { return math.Round(x / 3) }),
		"nearly repeated points":   move(func(_ int, x float64) float64 { return math.Round(x/3) + 1e-3*x }),
		"huge units":               rescale(1e25),
		"tiny units":               rescale(1e-25),
		"probes on exemplars":      func(p *Problem, _ *Similarity) { p.SelfMatch = true },
		"large sensitivity":        func(_ *Problem, s *Similarity) { s.Weights = uniformWeights(6, 300) },
		"huge sensitivity":         func(_ *Problem, s *Similarity) { s.Weights = uniformWeights(6, 1e8) },
		"no sensitivity":           func(_ *Problem, s *Similarity) { s.Weights = uniformWeights(6, 0) },
		"one overwhelming trace":   func(p *Problem, _ *Similarity) { p.Traces[0].Strength = 1e30 },
		"empty categories":         func(p *Problem, _ *Similarity) { p.Categories, p.Traces[0].Category = 5, 4 },
	} {
		for _, shape := range []float64{1, 2} {
			t.Run(fmt.Sprint(name, "/shape ", shape), func(t *testing.T) {
				p, s := large(), Similarity{Weights: uniformWeights(6, 2), Metric: 2, Shape: shape, Tolerance: tolerance}
				change(&p, &s)
				agree(t, p, s, reference(p, s))
			})
		}
	}
}

func TestSymmetry(t *testing.T) {
	for _, selfMatch := range []bool{false, true} {
		p := clusters(7, 800, 4, 3)
		p.Probes, p.SelfMatch = p.Probes[100:], selfMatch
		p.Features.Row(150)[0] += 16 // too far from the rest to be summed without a shift
		for i := range p.Traces {
			p.Traces[i].Strength = float64(1 + i%29)
		}
		s := Similarity{Weights: []float64{0.3, 0, 0.5, 0.2}, Metric: 2, Shape: 2, Tolerance: 2 * tolerance}
		j := &job{Pass: New(p), Similarity: s, ctx: t.Context(), power: 1, product: new(product)}
		if err := j.product.prepare(j); err != nil || !j.symmetric() {
			t.Fatal("the problem is not treated as symmetric", err)
		}
		want := reference(p, s)
		simd.Each(func(simd.Level) { agree(t, p, s, want) })
	}
}

func TestAProbeFarFromBothCategories(t *testing.T) {
	p := Problem{
		Features: &models.Features{Dimensions: []string{"x", "y"}, Values: []float64{0, 0, 1, 0, 30, 0}},
		Probes:   []int{2, 0}, Categories: 2, SelfMatch: true,
		Traces: []models.Trace{{Stimulus: 0, Category: 0, Strength: 1}, {Stimulus: 1, Category: 1, Strength: 1}},
	}
	got := runAll(t, New(p), Similarity{Weights: []float64{1, 1}, Metric: 2, Shape: 2, Tolerance: tolerance})
	if want := []float64{-900, -841, 0, -1}; !slices.Equal(got.values.LogSum, want) {
		t.Fatalf("got %v, want %v", got.values.LogSum, want)
	}
}

func TestRandomProblems(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		d := rapid.IntRange(1, 20).Draw(r, "dimensions")
		p := clusters(rapid.Uint64().Draw(r, "seed"), rapid.IntRange(1, 40).Draw(r, "stimuli"), d, rapid.IntRange(1, 9).Draw(r, "categories"))
		p.SelfMatch = rapid.Bool().Draw(r, "self-match")
		p.Traces = append(p.Traces, models.Trace{Stimulus: 0, Category: p.Categories - 1, Strength: 2})
		powers := rapid.SampledFrom([]float64{0.7, 1, 2, 2.5})
		s := Similarity{Weights: uniformWeights(d, rapid.Float64Range(0.01, 20).Draw(r, "sensitivity")), Metric: powers.Draw(r, "metric"), Shape: powers.Draw(r, "shape")}
		agree(t, p, s, reference(p, s))
	})
}

func TestManyDimensions(t *testing.T) {
	p := clusters(2, 60, 1500, 4)
	for _, metric := range []float64{1, 2} {
		s := Similarity{Weights: uniformWeights(1500, 8), Metric: metric, Shape: metric, Tolerance: tolerance}
		agree(t, p, s, reference(p, s))
	}
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	const h = 1e-6
	pass := New(clusters(3, 20, 3, 2))
	at := func(weights ...float64) results {
		return runAll(t, pass, Similarity{Weights: weights, Metric: 1.5, Shape: 1})
	}
	here, up, down := at(1, 2, 3), at(1, 2+h, 3), at(1, 2-h, 3)
	for cell := range here.values.LogSum {
		want := (up.values.LogSum[cell] - down.values.LogSum[cell]) / (2 * h)
		if got := here.jacobians.Jacobian[3*cell+1]; math.Abs(got-want) > 1e-7 {
			t.Fatalf("cell %d: got %v, want %v", cell, got, want)
		}
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	p, s := clusters(4, 1500, 8, 3), Similarity{Weights: uniformWeights(8, 3), Metric: 2, Shape: 2, Tolerance: tolerance}
	alone := runAll(t, New(p), s)
	runtime.GOMAXPROCS(5)
	if !reflect.DeepEqual(alone, runAll(t, New(p), s)) {
		t.Fatal("one thread and five differ")
	}
}

func TestSubset(t *testing.T) {
	p, s := clusters(5, 50, 3, 2), Similarity{Weights: uniformWeights(3, 3), Metric: 2, Shape: 1}
	subset := New(p).Subset([]int{41, 7})
	p.Probes = []int{41, 7}
	if !reflect.DeepEqual(runAll(t, subset, s), runAll(t, New(p), s)) {
		t.Fatal("a subset differs from a new pass over its probes")
	}
}

func TestCancel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	ctx, cancel := context.WithCancel(t.Context())
	var visits atomic.Int64
	s := Similarity{Weights: uniformWeights(4, 1), Metric: 2, Shape: 1}
	err := New(clusters(6, 2000, 4, 2)).Values(ctx, s, func(*Block) func() {
		visits.Add(1)
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || visits.Load() > 2 {
		t.Fatalf("%d visits, error %v", visits.Load(), err)
	}
}
