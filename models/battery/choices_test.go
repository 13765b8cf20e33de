package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/crossval"
	"catdb/models/estimate"
	"catdb/models/recognize"
)

// choices is the kind of study in which a model that does not learn picks a category, or says yes or no.
type choices struct{}

var _ = register("choices", choices{})

func (choices) covers(model models.Model) bool {
	switch model.(type) {
	case categorize.Preset, recognize.GCM, recognize.NEMO:
		return true
	}
	return false
}

func (choices) heldOut(t *testing.T, model models.Model) {
	t.Run("own answers", func(t *testing.T) { ignoresItsOwnAnswers(t, model) })
	t.Run("by hand", func(t *testing.T) { equalsSplittingByHand(t, model) })
}

func ignoresItsOwnAnswers(t *testing.T, model models.Model) {
	sizes := [][2]int{{24, 2}, {30, 80}, {1500, 48}} // small, wide and large
	if model.Info().Task == models.Recognition {
		sizes = [][2]int{{24, 2}, {40, 4}}
	}
	for _, size := range sizes {
		s := newStudy(model, size[0], size[1], stream(0, "study"))
		g := s.answered(1, 20, stream(0, "answers"), func(_, item int) float64 { return logistic(typical.logOdds(s, item)) })
		const item = 5
		changed := g.WithCounts(slices.Clone(g.Counts))
		changed.Counts[2*item], changed.Counts[2*item+1] = 3+50*g.Counts[2*item+1], 50*g.Counts[2*item]
		form, err := estimate.NewForm(model, g, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, options := range []models.Options{{}, {Ridge: 1}, {RidgeByCV: true}} {
			options.Folds, options.PointEstimates = 3, true
			if options.Shrinks() && !form.Layout.Frees("attention") || (options.RidgeByCV || isSimulated(model)) && size != sizes[0] && !*long {
				continue
			}
			before, after := fitOne(t, model, g, options), fitOne(t, model, changed, options)
			if t.Failed() {
				return
			}
			if a, b := before.HeldoutLogP[2*item:][:2], after.HeldoutLogP[2*item:][:2]; !slices.Equal(a, b) || before.LogP[2*item] == after.LogP[2*item] {
				t.Errorf("%v with %+v: held out %v, then %v; fitted %v, then %v", size, options, a, b, before.LogP[2*item], after.LogP[2*item])
			}
		}
	}
}

func equalsSplittingByHand(t *testing.T, model models.Model) {
	if isSimulated(model) {
		t.Skip("its draws follow the order of the lists, so the two searches would differ")
	}
	s := newStudy(model, 36, 2, stream(0, "study"))
	g := s.answered(1, 20, stream(0, "answers"), func(_, item int) float64 { return logistic(typical.logOdds(s, item)) })
	plans, err := crossval.Default([]*models.Group{g}, 3, 0)
	if err != nil {
		t.Fatal(err)
	}
	rest, held := g.WithCounts(nil), g.WithCounts(nil)
	rest.Items, held.Items = nil, nil
	first := plans[0].Rows(0, 2).Items
	for i, item := range g.Items {
		part := rest
		if slices.Contains(first, i) {
			part = held
		}
		part.Items, part.Counts = append(part.Items, item), append(part.Counts, g.Counts[2*i:][:2]...)
	}
	byHand, err := estimate.Predict(t.Context(), model, held, fitOne(t, model, rest, models.Options{}).Parameters, models.Options{})
	if err != nil {
		t.Fatal(err)
	}
	heldout := fitOne(t, model, g, models.Options{Folds: 3}).HeldoutLogP
	for at, item := range first {
		if gap := heldout[2*item+1] - byHand[2*at+1]; !(gap*gap < 1e-6) {
			t.Errorf("item %d: ln P is %v held out, and %v by hand", item, heldout[2*item+1], byHand[2*at+1])
		}
	}
}

func (choices) uselessParameters(t *testing.T, model models.Model) {
	t.Run("more parameters", func(t *testing.T) { moreParametersSeldomWin(t, model) })
	t.Run("differing people", func(t *testing.T) { differencesAreNoEffect(t, model) })
}

func moreParametersSeldomWin(t *testing.T, model models.Model) {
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
		logP := sync.OnceValue(func() []float64 { return ownPredictions(t, model, s, typical, smaller) })
		for _, noise := range []float64{0, 0.7} {
			what := fmt.Sprintf("%d items, %d × %g answers, %d useless, noise %g", c.items, c.people, c.answers, c.useless, noise)
			checkWins(t, what, model, c.quick, 0, 0.08, func(random *rand.Rand) *models.Group {
				return c.draw(s, logP(), noise, 0.5*min(1, float64(c.people-1)), random)
			}, smaller, larger)
		}
	}
}

// People who differ in both directions are no evidence that attention is uneven.
func differencesAreNoEffect(t *testing.T, model models.Model) {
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
}

func (choices) realEffect(t *testing.T, model models.Model) {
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
			if d.items*d.people == 24 {
				d.answers *= 3 // with 100, the expected likelihood ratio gives an exact test a power of only 70%
			}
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
}

func (choices) coverage(t *testing.T, model models.Model) {
	t.Run("one person", func(t *testing.T) { coversOnePerson(t, model) })
	t.Run("thirty people", func(t *testing.T) { coversThirtyPeople(t, model) })
	t.Run("sampled stimuli", func(t *testing.T) { coversSampledStimuli(t, model) })
}

func coversOnePerson(t *testing.T, model models.Model) {
	if isSimulated(model) {
		t.Skip("TestNEMOCoversWithOneAnswerAList has this world")
	}
	s := newStudy(model, 96, 2, stream(0, "study"))
	own := fitOne(t, model, s.expected(1000, func(item int) float64 { return logistic(typical.logOdds(s, item)) }), models.Options{PointEstimates: true})
	chance := func(item int) float64 { return math.Exp(own.LogP[2*item+1]) }
	checkCoverage(t, model, 100, s.expected(1000, chance), func(sample int) *models.Group {
		return s.answered(1, 1, stream(sample, "answers"), func(_, item int) float64 { return chance(item) })
	})
}

func coversThirtyPeople(t *testing.T, model models.Model) {
	s := newStudy(model, 48, 2, stream(0, "study"))
	checkCoverage(t, model, 100, populationMean(t, s), func(sample int) *models.Group {
		random, people := stream(sample, "people"), make([]person, 30)
		for i := range people {
			people[i] = drawPerson(random)
		}
		return s.answered(len(people), 8, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) })
	})
}

// sampleStimuli draws items, each with noise of its own in its log odds.
func sampleStimuli(model models.Model, items, sample int) (study, []float64) {
	random := stream(sample, "stimuli")
	s, chances := newStudy(model, items, 2, random), make([]float64, items)
	for item := range chances {
		chances[item] = logistic(typical.logOdds(s, item) + random.NormFloat64())
	}
	return s, chances
}

// unlimitedLists averages over each list's noise, so that a simulated likelihood needs few lists.
func unlimitedLists(model models.Model) *models.Group {
	const lists, quantiles = 8000, 100
	s, _ := sampleStimuli(model, lists, -1)
	return s.expected(1, func(item int) (mean float64) {
		for q := range quantiles {
			mean += logistic(typical.logOdds(s, item)+distuv.UnitNormal.Quantile((float64(q)+0.5)/quantiles)) / quantiles
		}
		return mean
	})
}

func coversSampledStimuli(t *testing.T, model models.Model) {
	population, answers := 100_000, 20.0
	if *long {
		population = 400_000
	}
	var unlimited *models.Group
	params := ""
	if isSimulated(model) { // with a free homogeneity, see TestNEMOHasNoIntervalsOnACliff
		unlimited, answers, params = unlimitedLists(model), 4, `{"homogeneity": 0}`
	} else {
		all, chances := sampleStimuli(model, population, -1)
		unlimited = all.expected(1, func(item int) float64 { return chances[item] })
	}
	checkCoverageUnder(t, model, params, 30, unlimited, func(sample int) *models.Group {
		s, chances := sampleStimuli(model, 2000, sample)
		return s.answered(1, answers, stream(sample, "answers"), func(_, item int) float64 { return chances[item] })
	})
}

// The studies range from those whose likelihood is a bowl to those with few and nearly perfect answers.
func (choices) profiles(t *testing.T, model models.Model) {
	if isSimulated(model) {
		t.Skip("its likelihood is not exact")
	}
	checkProfiles(t, model, 4, func(sample int) *models.Group {
		random := stream(sample, "profile")
		s, p := newStudy(model, 12+random.IntN(60), 2, random), drawPerson(random)
		p.sharpness *= math.Exp(random.Float64())
		return s.answered(1, []float64{1, 1, 3, 20}[sample%4], random, func(_, item int) float64 { return logistic(p.logOdds(s, item)) })
	})
}
