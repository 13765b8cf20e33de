package bounds

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
)

// grid has one noisy answer to each point of a square, whose features are stretched and shifted.
func grid(side int, stretch, shift float64, seed uint64) *models.Group {
	random := rand.New(rand.NewPCG(seed, 1))
	g := &models.Group{Features: &models.Features{Dimensions: []string{"x", "y"}}, Outcomes: []string{"a", "b"}}
	for i := range side * side {
		x, y := float64(i%side)/float64(side), float64(i/side)/float64(side)
		g.Features.Stimuli, g.Features.Values = append(g.Features.Stimuli, fmt.Sprint(i)), append(g.Features.Values, shift+stretch*x, stretch*y-shift)
		g.Items, g.Counts = append(g.Items, models.Item{Probe: i}), append(g.Counts, 0, 0)
		if x-y*y+0.3*random.NormFloat64() > 0.2 {
			g.Counts[2*i]++
		} else {
			g.Counts[2*i+1]++
		}
	}
	return g
}

func fit(t *testing.T, model models.Model, g *models.Group, params string) models.Result {
	t.Helper()
	results, err := estimate.Fit(t.Context(), model, []*models.Group{g}, models.Options{Params: params})
	if err != nil || results[0].Err != nil {
		t.Fatal(err, results)
	}
	return results[0]
}

func TestUnitsAndOriginsDoNotMatter(t *testing.T) {
	for _, model := range []models.Model{Rule{}, Conjunction{}, Linear, Quadratic} {
		for seed := range uint64(5) {
			want := fit(t, model, grid(10, 1, 0, seed), "")
			for _, c := range [][2]float64{{1e-4, 0}, {1e4, 0}, {300, 500}, {1, 100}} {
				got := fit(t, model, grid(10, c[0], c[1], seed), "")
				noise := got.Parameters[len(got.Parameters)-1]
				if math.Abs(got.NLL-want.NLL) > 1e-5 || !got.Converged || got.K != want.K || noise.Interval == "" {
					t.Errorf("%s at %v: nll %v, k %d, %v; want %v and %d", model.Info().Name, c, got.NLL, got.K, got.Warnings, want.NLL, want.K)
				}
			}
		}
	}
}

func TestFeaturesMayDifferInTheirUnits(t *testing.T) {
	for _, model := range []models.Model{Rule{}, Linear, Quadratic} {
		for seed := range uint64(5) {
			want := fit(t, model, grid(10, 1, 0, seed), "")
			for _, c := range [][4]float64{{400, 1800, 0.02, 0.02}, {1e6, 0, 1e-4, 0}, {2e4, 1e6, 2e-3, -5}} {
				g := grid(10, 1, 0, seed)
				for i := 0; i < len(g.Features.Values); i += 2 {
					x := g.Features.Values[i:]
					x[0], x[1] = c[0]*x[0]+c[1], c[2]*x[1]+c[3]
				}
				got := fit(t, model, g, "")
				if math.Abs(got.NLL-want.NLL) > 1e-4 || strings.Contains(fmt.Sprint(got.Warnings), "on a bound") {
					t.Errorf("%s at %v: nll %v, %v; want %v", model.Info().Name, c, got.NLL, got.Warnings, want.NLL)
				}
			}
		}
	}
}

func TestSquaresOfBinaryFeaturesAreNotCounted(t *testing.T) {
	g := grid(2, 1, 0, 1)
	g.Counts = []float64{9, 1, 2, 8, 3, 7, 6, 4}
	saturated := 0.0
	for _, n := range g.Counts {
		saturated -= n * math.Log(n/10)
	}
	if r := fit(t, Quadratic, g, ""); r.K != 4 || math.Abs(r.NLL-saturated) > 1e-6 {
		t.Errorf("k is %d and the nll %v, want 4 and %v", r.K, r.NLL, saturated)
	}
}

func TestOneAnswerToEverythingIsFitted(t *testing.T) {
	g := grid(6, 1, 0, 1)
	for cell := range g.Counts {
		g.Counts[cell] = float64(cell % 2)
	}
	for _, model := range []models.Model{Rule{}, Conjunction{}, Linear, Quadratic} {
		if r := fit(t, model, g, ""); r.NLL > 1e-4 || r.Warnings == nil {
			t.Errorf("%s: nll %v, with warnings %v", model.Info().Name, r.NLL, r.Warnings)
		}
	}
}
