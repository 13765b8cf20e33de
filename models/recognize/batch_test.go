package recognize

import (
	"math"
	"math/rand/v2"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func TestBatchesAgreeWithSinglePoints(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	g := &models.Group{Features: &models.Features{Dimensions: []string{"hue", "size"}, Stimuli: make([]string, 12)}, Outcomes: []string{"no", "yes"}}
	for range 24 {
		g.Features.Values = append(g.Features.Values, 10*random.Float64())
	}
	for i := range 60 {
		g.Items = append(g.Items, models.Item{Probe: random.IntN(12), Study: random.Perm(12)[:1+i%4]})
		g.Counts = append(g.Counts, float64(random.IntN(3)), float64(random.IntN(3)))
	}
	for _, params := range []string{"", `{"shape": "free", "lapse": "free", "metric": 1}`, `{"gamma": "free", "recency": [1, 0.7, 0.4, 0]}`} {
		settings, _ := param.Parse(params)
		problem, err := estimate.NewProblem(t.Context(), GCM{}, g, models.Options{Periods: map[string]float64{"hue": 10}}, settings)
		if err != nil {
			t.Fatal(err)
		}
		points := make([][]float64, 21)
		for p := range points {
			points[p] = problem.Layout.Initial()
			for i, e := range problem.Layout.Entries {
				if e.Free {
					points[p][i] = (points[p][i] + 0.01) * math.Exp(0.3*random.NormFloat64())
				}
			}
		}
		objective, _ := problem.Objective(g.Counts)
		want, got := make([]float64, len(points)), make([]float64, len(points))
		if estimate.EachLoss(t.Context(), objective, points, want) != nil || estimate.Losses(t.Context(), objective, points, got) != nil {
			t.Fatal("a loss failed")
		}
		for p := range points {
			if !(math.Abs(got[p]-want[p]) < 1e-5*want[p]) {
				t.Errorf("%s: %v in a batch, but %v alone", params, got[p], want[p])
			}
		}
	}
}
