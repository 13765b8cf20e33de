package categorize

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
)

func names(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = prefix + strconv.Itoa(i)
	}
	return all
}

// clusters simulates overlapping categories in which every stimulus is both an
// exemplar and a probe. The answers lean toward the true category.
func clusters(seed uint64, stimuli, dims, categories int) *models.Group {
	random := rand.New(rand.NewPCG(seed, 0))
	g := &models.Group{
		Features: &models.Features{Dimensions: names("d", dims), Stimuli: names("s", stimuli)},
		Outcomes: names("c", categories), Memories: make([][]models.Trace, 1), Counts: make([]float64, stimuli*categories),
	}
	centres := make([]float64, categories*dims)
	for i := range centres {
		centres[i] = random.NormFloat64() * min(1, 3/math.Sqrt(float64(dims)))
	}
	for i := range stimuli {
		category := i % categories
		for _, centre := range centres[category*dims:][:dims] {
			g.Features.Values = append(g.Features.Values, centre+random.NormFloat64())
		}
		g.Items = append(g.Items, models.Item{Probe: i})
		g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: i, Category: category, Strength: 1})
		g.Counts[i*categories+category] = 7
		for range 3 {
			g.Counts[i*categories+random.IntN(categories)]++
		}
	}
	return g
}

// placed puts one exemplar of each category at the first points, and probes the last.
func placed(points ...[]float64) *models.Group {
	categories := len(points) - 1
	g := &models.Group{
		Features: &models.Features{Dimensions: names("d", len(points[0])), Stimuli: names("s", len(points))},
		Outcomes: names("c", categories), Memories: make([][]models.Trace, 1), SelfMatch: true,
		Items: []models.Item{{Probe: categories}}, Counts: make([]float64, categories),
	}
	for i, point := range points {
		if g.Features.Values = append(g.Features.Values, point...); i < categories {
			g.Memories[0], g.Counts[i] = append(g.Memories[0], models.Trace{Stimulus: i, Category: i, Strength: 1}), 1
		}
	}
	return g
}

// answered returns g with answers drawn from log probabilities.
func answered(g *models.Group, logP []float64, each int, seed uint64) *models.Group {
	random, k, drawn := rand.New(rand.NewPCG(seed, 1)), len(g.Outcomes), *g
	drawn.Counts = make([]float64, len(logP))
	for item := range g.Items {
		for range each {
			c := 0
			for u := random.Float64(); c < k-1 && u > math.Exp(logP[item*k+c]); c++ {
				u -= math.Exp(logP[item*k+c])
			}
			drawn.Counts[item*k+c]++
		}
	}
	return &drawn
}

func fitAll(t testing.TB, p Preset, groups []*models.Group, options models.Options) []models.Result {
	t.Helper()
	results, err := estimate.Fit(t.Context(), p, groups, options)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range results {
		if r.Err != nil {
			t.Fatal(r.Err)
		}
	}
	return results
}

func find(r models.Result, name, element string) models.Parameter {
	for _, p := range r.Parameters {
		if p.Name == name && p.Element == element {
			return p
		}
	}
	panic("no parameter " + name + " " + element)
}

func near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if got != want && !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.10g, want %.10g within %.2g", what, got, want, tolerance)
	}
}
