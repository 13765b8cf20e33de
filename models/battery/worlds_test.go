package battery

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/registry"
	"catdb/models/resample"
)

// forEachModel runs a test for every registered model.
func forEachModel(t *testing.T, test func(t *testing.T, model models.Model)) {
	for _, name := range registry.Names() {
		model, _ := registry.Find(name)
		t.Run(name, func(t *testing.T) { test(t, model) })
	}
}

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

// study is some stimuli, of which the first two dimensions matter, in the form that a model takes.
type study struct {
	*models.Group
	points [][]float64 // by row, since a classifier's features are its outputs
}

var centres = [][]float64{{-0.7, -0.7}, {0.7, 0.7}}

// newStudy draws the items. Categorization has two categories of four exemplars, which are the same in every study.
func newStudy(model models.Model, items, dimensions int, random *rand.Rand) study {
	s := study{Group: &models.Group{Features: &models.Features{}, Outcomes: []string{"a", "b"}, SelfMatch: true}}
	add := func(from *rand.Rand, centre []float64, sd float64) int {
		point := make([]float64, dimensions)
		for k := range point {
			point[k] = sd * from.NormFloat64()
		}
		floats.Add(point[:2], centre)
		s.points, s.Features.Stimuli = append(s.points, point), append(s.Features.Stimuli, strconv.Itoa(len(s.points)))
		return len(s.points) - 1
	}
	origin := []float64{0, 0}
	if model.Info().NeedsMemory {
		s.Memories = make([][]models.Trace, 1)
		for i := range 8 {
			s.Memories[0] = append(s.Memories[0], models.Trace{Stimulus: add(stream(i, "exemplar"), centres[i%2], 0.6), Category: i % 2, Strength: 1})
		}
	}
	for i := range items {
		item := models.Item{Probe: add(random, origin, 1)}
		if model.Info().Task == models.Recognition {
			item.Study = []int{add(random, origin, 1), add(random, origin, 1), add(random, origin, 1)}
			if item.Target, s.Outcomes = i%2 == 0, []string{"no", "yes"}; item.Target {
				item.Probe = item.Study[i/2%3]
			}
		}
		s.Items = append(s.Items, item)
	}
	s.setFeatures(model)
	return s
}

func (s study) setFeatures(model models.Model) {
	if model.Info().NeedsMemory || model.Info().Task == models.Recognition {
		for k := range s.points[0] {
			s.Features.Dimensions = append(s.Features.Dimensions, "d"+strconv.Itoa(k+1))
		}
		for _, point := range s.points {
			s.Features.Values = append(s.Features.Values, point...)
		}
		return
	}
	s.Features.Dimensions = s.Outcomes
	for _, point := range s.points {
		outputs := []float64{0, point[0] + point[1]}
		if !strings.Contains(model.Info().Name, "logits") {
			outputs = []float64{logistic(-outputs[1]), logistic(outputs[1])}
		}
		s.Features.Values = append(s.Features.Values, outputs...)
	}
}

func logistic(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// person answers by a rule that is none of the models.
type person struct{ attention, sharpness, bias float64 }

var typical = person{0.6, 2.2, 0}

func drawPerson(random *rand.Rand) person {
	return person{logistic(0.4 + random.NormFloat64()), 2.2 * math.Exp(0.4*random.NormFloat64()), 0.5 * random.NormFloat64()}
}

// logOdds is that of the second outcome.
func (p person) logOdds(s study, item int) float64 {
	probe := s.points[s.Items[item].Probe]
	distance := func(to []float64) float64 {
		return p.attention*math.Abs(probe[0]-to[0]) + (1-p.attention)*math.Abs(probe[1]-to[1])
	}
	if !s.HasLists() {
		return p.bias + p.sharpness*(distance(centres[0])-distance(centres[1]))
	}
	nearest := math.Inf(1)
	for _, row := range s.Items[item].Study {
		nearest = min(nearest, distance(s.points[row]))
	}
	return p.bias + p.sharpness*(0.5-1.5*nearest)
}

// expected returns the counts that n answers to each item have on average.
func (s study) expected(n float64, chance func(item int) float64) *models.Group {
	counts := make([]float64, 0, 2*len(s.Items))
	for item := range s.Items {
		p := chance(item)
		counts = append(counts, n*(1-p), n*p)
	}
	return s.WithCounts(counts)
}

// answered returns n answers to each item from each of some people. One is not said to be a person.
func (s study) answered(people int, n float64, random *rand.Rand, chance func(person, item int) float64) *models.Group {
	g := s.WithCounts(make([]float64, 2*len(s.Items)))
	for id := range people {
		unit, own := models.Unit{ID: id}, make([]float64, 2)
		for item := range s.Items {
			p := chance(id, item)
			resample.Multinomial(own, []float64{1 - p, p}, n, random)
			for outcome, count := range own {
				if g.Counts[2*item+outcome] += count; count > 0 {
					unit.Tallies = append(unit.Tallies, models.Tally{Cell: 2*item + outcome, N: count})
				}
			}
		}
		if people > 1 {
			g.People = append(g.People, unit)
		}
	}
	return g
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
