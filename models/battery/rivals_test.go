package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/estimate"
)

// contest fits a model under two settings, and returns the standing of the second and larger.
func contest(t *testing.T, model models.Model, g *models.Group, smaller, larger string) (rival, other compare.Standing, criterion compare.Criterion) {
	var fits []*compare.Fit
	for _, params := range []string{smaller, larger} {
		f := &compare.Fit{Name: params, Model: model, Options: models.Options{Params: params, PointEstimates: true}, Groups: []*models.Group{g}, Values: [][]string{nil}}
		if f.Results = []models.Result{fitOne(t, model, g, f.Options)}; f.Describe() != nil || t.Failed() {
			return rival, other, ""
		}
		fits = append(fits, f)
	}
	return standings(t, compare.New(fits, true))
}

func isAhead(rival, other compare.Standing) bool {
	return other.Delta > 2*other.DeltaError || rival.P < 0.05
}

func standings(t *testing.T, c *compare.Comparison) (second, first compare.Standing, criterion compare.Criterion) {
	if err := c.Score(t.Context(), nil); err != nil {
		t.Error(err)
		return second, first, ""
	}
	all := c.InTotal()
	slices.SortFunc(all, func(a, b compare.Standing) int { return a.Fit - b.Fit })
	return all[1], all[0], c.Criterion
}

func checkWins(t *testing.T, what string, model models.Model, quick int, least, most float64, draw func(*rand.Rand) *models.Group, smaller, larger string) {
	samples := quick
	if *long {
		samples = 200
		if least == 0 && quick > 0 && !isSimulated(model) {
			samples = 500 // in so many designs, a true rate of 5% would pass 8% of 200 by chance
		}
	}
	samples = max(samples, 4)
	criteria := make([]compare.Criterion, samples)
	wins := eachSample(t, samples, func(sample int) bool {
		rival, other, criterion := contest(t, model, draw(stream(sample, what)), smaller, larger)
		criteria[sample] = criterion
		return isAhead(rival, other)
	})
	count := len(slices.DeleteFunc(wins, func(won bool) bool { return !won }))
	checkRate(t, fmt.Sprintf("%s, by %s: the rival is ahead", what, criteria[0]), count, samples, least, most)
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

func TestUselessParametersSeldomWin(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		if isSimulated(model) && !*long {
			t.Skip("needs -long")
		}
		for _, c := range []struct {
			design
			useless, quick int
		}{
			{design{16, 1, 50}, 2, 20}, {design{16, 20, 4}, 2, 4}, {design{200, 1, 20}, 2, 4},
			{design{200, 1, 20}, 40, 0}, {design{20, 1, 20}, 20, 0}, {design{12, 1, 20}, 600, 0},
		} {
			dimensions := 2
			if hasAttention(model) {
				dimensions += c.useless
			}
			if c.useless > 2 && !hasAttention(model) || c.quick == 0 && !*long && model.Info().Name != "linear_prototype" {
				continue
			}
			s := newStudy(model, c.items, dimensions, stream(0, "study"))
			smaller, larger := restrictions(model, s)
			logP := ownPredictions(t, model, s, typical, smaller)
			for _, noise := range []float64{0, 0.7} {
				what := fmt.Sprintf("%d items, %d × %g answers, %d useless, noise %g", c.items, c.people, c.answers, c.useless, noise)
				checkWins(t, what, model, c.quick, 0, 0.08, func(random *rand.Rand) *models.Group {
					return c.draw(s, logP, noise, 0.5*min(1, float64(c.people-1)), random)
				}, smaller, larger)
			}
		}
	})
}

// People who differ in both directions are no evidence that attention is uneven.
func TestDifferencesBetweenPeopleAreNoEffect(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		s := newStudy(model, 16, 2, stream(0, "study"))
		if !hasAttention(model) {
			t.Skip("it has no attention")
		}
		drawOne := func(random *rand.Rand) person { return person{logistic(1.5 * random.NormFloat64()), 2.2, 0} }
		population := eachSample(t, 20_000, func(i int) person { return drawOne(stream(i, "population")) })
		unlimited := fitOne(t, model, s.expected(1000, func(item int) (mean float64) {
			for _, p := range population {
				mean += logistic(p.logOdds(s, item)) / float64(len(population))
			}
			return mean
		}), models.Options{PointEstimates: true})
		checkWins(t, "12 people who differ", model, 5, 0, 0.08, func(random *rand.Rand) *models.Group {
			people := eachOf(12, func() person { return drawOne(random) })
			return s.answered(len(people), 20, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) })
		}, fixedAt(unlimited.Parameters, func(p models.Parameter) bool { return p.Name == "attention" }), `{}`)
	})
}

func eachOf[T any](n int, draw func() T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = draw()
	}
	return values
}

func TestARealEffectIsFound(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		for _, d := range []design{{24, 1, 100}, {24, 20, 8}, {400, 1, 10}} {
			s := newStudy(model, d.items, 2, stream(0, "study"))
			form, err := estimate.NewForm(model, s.Group, models.Options{})
			if err != nil {
				t.Fatal(err)
			}
			truth, smaller, larger := `{"bias": [0.65, 0.35]}`, `{}`, `{"bias": "free"}`
			switch {
			case isSimulated(model) && !*long:
				t.Skip("needs -long")
			case isSimulated(model):
				truth, smaller, larger = `{"homogeneity": -1, "recency": 1, "noise": 0.3}`, `{"homogeneity": 0, "recency": 1}`, `{"recency": 1}`
			case form.Layout.Frees("attention"):
				uneven := form.Layout.Parameters(form.Layout.Initial())
				for i := range uneven {
					uneven[i].Value = 0.8 - 0.6*math.Mod(float64(len(uneven)-i), 2)
				}
				truth, smaller, larger = fixedAt(uneven, func(p models.Parameter) bool { return p.Name == "attention" }), `{"attention": "equal"}`, `{}`
			}
			logP := ownPredictions(t, model, s, person{0.8, 2.2, 0}, truth)
			what := fmt.Sprintf("%d items, %d × %g answers, %s", d.items, d.people, d.answers, truth)
			checkWins(t, what, model, 5, 0.8, 1, func(random *rand.Rand) *models.Group {
				return d.draw(s, logP, 0, 0.3*min(1, float64(d.people-1)), random)
			}, smaller, larger)
		}
	})
}
