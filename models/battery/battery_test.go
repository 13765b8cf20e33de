package battery

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"testing"

	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/resample"
)

var long = flag.Bool("long", false, "draw enough samples for the figures in the docs")

// isSimulated reports whether a model's likelihood comes from draws, which makes its fits slow.
func isSimulated(model models.Model) bool { return model.Info().Name == "nemo" }

func stream(sample int, name string) *rand.Rand { return resample.Stream(0, sample, name) }

func fitOne(t *testing.T, model models.Model, g *models.Group, options models.Options) models.Result {
	t.Helper()
	results, err := estimate.Fit(t.Context(), model, []*models.Group{g}, options)
	if err != nil || results[0].Err != nil {
		t.Errorf("%s: %v, %v", model.Info().Name, err, results)
		return models.Result{}
	}
	return results[0]
}

// eachSample runs the samples on all cores.
func eachSample[T any](t *testing.T, samples int, draw func(sample int) T) []T {
	results := make([]T, samples)
	if err := parallel.For(t.Context(), samples, func(i int) error { results[i] = draw(i); return nil }); err != nil {
		t.Fatal(err)
	}
	return results
}

// checkRate holds a rate between two limits. The long run must observe such a
// rate. The quick one has too few samples for that, and must not refute it.
func checkRate(t *testing.T, what string, count, samples int, least, most float64) {
	t.Helper()
	rate, nearest := float64(count)/float64(samples), max(least, min(most, float64(count)/float64(samples)))
	t.Logf("%s: %.1f%% of %d", what, 100*rate, samples)
	if rate != nearest && (*long || measure.BinomialTest(float64(count), float64(samples), nearest) < 0.001) {
		t.Errorf("%s: %d of %d, want %g to %g", what, count, samples, least, most)
	}
}

// fixedAt returns params that fix some elements at their values, or all the free ones for a nil choice.
func fixedAt(parameters []models.Parameter, chosen func(models.Parameter) bool) string {
	settings := map[string]json.RawMessage{}
	elements := map[string]map[string]float64{}
	for _, p := range parameters {
		switch {
		case !p.Free || chosen != nil && !chosen(p):
		case p.Element == "":
			settings[p.Name], _ = json.Marshal(p.Value)
		default:
			if elements[p.Name] == nil {
				elements[p.Name] = map[string]float64{}
			}
			elements[p.Name][p.Element] = p.Value
			settings[p.Name], _ = json.Marshal(elements[p.Name])
		}
	}
	text, _ := json.Marshal(settings)
	return string(text)
}

func eachOf[T any](n int, draw func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = draw()
	}
	return values
}
