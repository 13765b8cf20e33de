package compare

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/estimate"
)

// BenchmarkStoredFolds compares two fits, with folds, of 10,000 simulated stimuli in 10 categories.
func BenchmarkStoredFolds(b *testing.B) {
	const stimuli, dimensions, categories = 10_000, 16, 10
	random := rand.New(rand.NewPCG(1, 2))
	g := &models.Group{Features: &models.Features{}, Memories: make([][]models.Trace, 1), Counts: make([]float64, stimuli*categories)}
	for i := range stimuli {
		g.Features.Stimuli, g.Items = append(g.Features.Stimuli, strconv.Itoa(i)), append(g.Items, models.Item{Probe: i})
		g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: i, Category: i % categories, Strength: 1})
		for range dimensions {
			g.Features.Values = append(g.Features.Values, random.NormFloat64())
		}
		g.Features.Values[i*dimensions+i%categories] += 4
		g.Counts[i*categories+i%categories] += 47
		g.Counts[i*categories+random.IntN(categories)] += 3
	}
	g.Features.Dimensions, g.Outcomes = g.Features.Stimuli[:dimensions], g.Features.Stimuli[:categories]
	var fits []*Fit
	for _, model := range []categorize.Preset{categorize.ClassicPrototype, categorize.LinearPrototype} {
		f := &Fit{Name: model.Called, Model: model, Options: models.Options{Folds: 5}, Groups: []*models.Group{g}}
		var err error
		if f.Results, err = estimate.Fit(b.Context(), model, f.Groups, f.Options); err != nil || f.Describe() != nil {
			b.Fatal(err)
		}
		fits = append(fits, f)
	}
	for b.Loop() {
		c := New(fits, true)
		if err := c.Score(b.Context(), nil); err != nil {
			b.Fatal(err)
		}
		c.InTotal()
	}
}
