package battery

import (
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/resample"
)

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

// design is how many items a study has, and how many people give how many answers to each.
type design struct {
	items, people int
	answers       float64
}

// draw gives answers whose log odds are the model's, plus noise of some SD for each stimulus and each person's bias.
func (d design) draw(s study, logP []float64, noise, differences float64, random *rand.Rand) *models.Group {
	logOdds, biases := make([]float64, d.items), make([]float64, d.people)
	for item := range logOdds {
		logOdds[item] = logP[2*item+1] - logP[2*item] + noise*random.NormFloat64()
	}
	for person := range biases {
		biases[person] = differences * random.NormFloat64()
	}
	return s.answered(d.people, d.answers, random, func(person, item int) float64 { return logistic(logOdds[item] + biases[person]) })
}

// restrictions returns the params of a model that attends to the first two dimensions alone, and
// of a rival that attends to all. A model without attention has other parameters for the rival to free.
func restrictions(model models.Model, s study) (smaller, larger string) {
	switch form, _ := estimate.NewForm(model, s.Group, models.Options{}); {
	case form.Layout.Frees("attention"):
		return fixedAt(form.Layout.Parameters(make([]float64, len(form.Layout.Entries))), func(p models.Parameter) bool {
			return p.Name == "attention" && !slices.Contains([]string{"d1", "d2"}, path.Base(p.Element))
		}), `{}`
	case isSimulated(model):
		return `{"homogeneity": 0, "recency": 1}`, `{"recency": "free"}`
	}
	return `{}`, `{"bias": "free", "lapse": "free"}`
}

func hasAttention(model models.Model) bool {
	form, _ := estimate.NewForm(model, newStudy(model, 4, 2, stream(0, "study")).Group, models.Options{})
	return form.Layout.Frees("attention")
}

// ownPredictions returns the log probabilities of the model that comes nearest to a typical person.
func ownPredictions(t *testing.T, model models.Model, s study, p person, params string) []float64 {
	return fitOne(t, model, s.expected(1000, func(item int) float64 { return logistic(p.logOdds(s, item)) }), models.Options{Params: params, PointEstimates: true}).LogP
}

// populationMean is what unlimited people would answer.
func populationMean(t *testing.T, s study) *models.Group {
	population := eachSample(t, 100_000, func(i int) person { return drawPerson(stream(i, "population")) })
	return s.expected(1000, func(item int) (mean float64) {
		for _, p := range population {
			mean += logistic(p.logOdds(s, item)) / float64(len(population))
		}
		return mean
	})
}
