package categorize

import (
	"math"
	"math/rand/v2"
	"testing"

	"catdb/internal/num/kernel/simd"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func TestBatchesAgreeWithSinglePoints(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, v := range append(variants, variant{GCM, `{"metric": 1}`, nil}, variant{Prototype, `{"metric": 3, "lapse": 0.1}`, nil}) {
		g := simulated(uint64(i), 30, 3, 3, 5)
		g.SelfMatch = i%2 == 0
		if !v.preset.hasMemory() {
			continue
		}
		problem := must(estimate.NewProblem(t.Context(), v.preset, g, models.Options{Periods: v.periods}, must(param.Parse(v.params))))
		points, u := make([][]float64, 21), make([]float64, problem.Layout.Slots())
		x := make([]float64, len(problem.Layout.Coordinates))
		for p := range points {
			for slot := range u {
				u[slot] = random.Float64()
			}
			points[p] = problem.Layout.Initial()
			problem.Layout.Draw(u, points[p])
			problem.Layout.Locate(points[p], x)
			problem.Layout.Values(x, points[p])
		}
		want, got := make([]float64, len(points)), make([]float64, len(points))
		if err := estimate.EachLoss(t.Context(), must(problem.Objective(g.Counts)), points, want); err != nil {
			t.Fatal(err)
		}
		simd.Each(func(level simd.Level) {
			if err := estimate.Losses(t.Context(), must(problem.Objective(g.Counts)), points, got); err != nil {
				t.Fatal(err)
			}
			for p := range points {
				if !(math.Abs(got[p]-want[p]) < 1e-5*want[p]) {
					t.Errorf("%s with %s: %v in a batch, but %v alone", v, level, got[p], want[p])
				}
			}
		})
	}
}
