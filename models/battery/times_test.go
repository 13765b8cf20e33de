package battery

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
	"catdb/models/resample"
)

// times is the kind of study that records how long each choice took.
type times struct{}

var _ = register("times", times{})

func (times) covers(model models.Model) bool { return model.Info().Fits(models.TimedChoice) }

// walker has the parameters of a simulated person, by name. Attention is that to the first dimension.
type walker map[string]float64

func typicalWalker() walker {
	return walker{
		"rate": 12, "boundary": 4.5, "start": 0.48, "nondecision": 0.3, "lapse": 0.04, "longest_rt": 4,
		"background": 0.1, "criterion": 0.4, "shape": 1, "metric": 2, "sensitivity": 1.5, "attention": 0.65,
	}
}

func drawWalker(random *rand.Rand) walker {
	w := typicalWalker()
	w["attention"] = logistic(0.6 + 0.7*random.NormFloat64())
	for _, name := range []string{"boundary", "nondecision", "sensitivity"} {
		w[name] *= math.Exp(0.15 * random.NormFloat64())
	}
	return w
}

// timings moves each item's log odds by noise of some SD, through its criterion or one category's strength.
func (w walker) timings(t *testing.T, model models.Model, s study, noise float64, random *rand.Rand) (timings []models.Timing) {
	parameters := func(gain float64) (all []param.Parameter) {
		for name, value := range w {
			if name == "criterion" {
				value *= gain
			}
			all = append(all, param.Parameter{Name: name, Value: value})
		}
		for k, d := range s.Features.Dimensions {
			all = append(all, param.Parameter{Name: "attention", Element: d, Value: []float64{w["attention"], 1 - w["attention"], 0}[min(k, 2)]})
		}
		return all
	}
	size := 1
	if noise == 0 {
		size = len(s.Items)
	}
	for items := range slices.Chunk(s.Items, size) {
		g, gain := s.WithCounts(nil), math.Exp(noise*random.NormFloat64())
		if g.Items = items; g.Memories != nil {
			g.Memories = [][]models.Trace{slices.Clone(g.Memories[0])}
			for i := 1; i < len(g.Memories[0]); i += 2 {
				g.Memories[0][i].Strength = gain
			}
		}
		own, err := estimate.Timings(t.Context(), model, g, parameters(gain), models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		timings = append(timings, own...)
	}
	return timings
}

// distracted has the slowest twentieth of its times drawn out, into a tail that falls as a power.
type distracted struct{ models.Timing }

func (d distracted) Quantile(outcome int, p float64) float64 {
	return d.Timing.Quantile(outcome, p) * math.Pow(min(1, 20*(1-p)), -0.25)
}

// distractedTimings are those of a person drawn from people who differ widely in their nondecision times.
func distractedTimings(t *testing.T, model models.Model, s study, random *rand.Rand) []models.Timing {
	w := drawWalker(random)
	w["nondecision"], w["lapse"] = 0.2+0.3*random.Float64(), 0.02
	timings := w.timings(t, model, s, 0, random)
	for i := range timings {
		timings[i] = distracted{timings[i]}
	}
	return timings
}

// timed returns n answers to each item from each of some people, who have those timings.
func (s study) timed(people [][]models.Timing, n float64, random *rand.Rand) *models.Group {
	g := s.answered(len(people), n, random, func(person, item int) float64 { return math.Exp(people[person][item].LogP(1)) })
	g.Response = models.TimedChoice
	g, _ = resample.WithTimes(g, func(person, item int) models.Timing { return people[person][item] }, random)
	return g
}

// byOtherRule gives answers lognormal times, which are longer for the second outcome and for the odd items.
func byOtherRule(g *models.Group, random *rand.Rand) *models.Group {
	timed := g.WithCounts(nil)
	timed.Items, timed.Response = nil, models.TimedChoice
	for i, item := range g.Items {
		var answers [][2]float64
		for outcome := range 2 {
			for range int(g.Counts[2*i+outcome]) {
				answers = append(answers, [2]float64{0.2 + math.Exp(0.2*float64(outcome+i%2)-1+0.5*random.NormFloat64()), float64(outcome)})
			}
		}
		slices.SortFunc(answers, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
		for _, a := range answers {
			item.Time = a[0]
			timed.Items, timed.Counts = append(timed.Items, item), append(timed.Counts, 1-a[1], a[1])
		}
	}
	return timed
}

// The changed stimulus has the longest time, and moves the median, before and after.
func (times) heldOut(t *testing.T, model models.Model) {
	s, random := newStudy(model, 12, 2, stream(0, "study")), stream(0, "answers")
	for _, answers := range []float64{10, 100} { // without and with rounded times
		g := s.timed([][]models.Timing{typicalWalker().timings(t, model, s, 0, random)}, answers, random)
		changed, questions := g.WithCounts(slices.Clone(g.Counts)), g.Questions()
		changed.Items = slices.Clone(g.Items)
		const question = 5
		first := questions[question]
		for i := first + 1; i < questions[question+1]; i++ {
			changed.Items[i].Time += 9
			changed.Counts[2*i], changed.Counts[2*i+1] = 20*g.Counts[2*i+1], 20*g.Counts[2*i]
		}
		for _, options := range []models.Options{{Folds: 3, PointEstimates: true}, {Folds: 3, PointEstimates: true, Ridge: 1}} {
			before, after := fitOne(t, model, g, options), fitOne(t, model, changed, options)
			if t.Failed() {
				return
			}
			if a, b := before.HeldoutLogP[2*first:][:2], after.HeldoutLogP[2*first:][:2]; !slices.Equal(a, b) || before.LogP[2*first] == after.LogP[2*first] {
				t.Errorf("%g answers with %+v: held out %v, then %v", answers, options, a, b)
			}
		}
	}
}

func (k times) otherRules(t *testing.T, covered []models.Model) {
	samples := 1
	if *long {
		samples = 3
	}
	for _, study := range ruleStudies[:2] {
		for i, rule := range otherRules {
			for seed := range uint64(samples) {
				t.Run(fmt.Sprint(study.name, "/", rule.name, "/", seed), func(t *testing.T) {
					t.Parallel()
					g := byOtherRule(study.answeredBy(rule.answer, seed), stream(int(seed), "times"))
					own := slices.DeleteFunc(slices.Clone(covered), func(m models.Model) bool { return (m.Info().Task == models.Recognition) != (study.lists > 0) })
					checkOtherRule(t, k, own, g, *long || i == 0)
				})
			}
		}
	}
}

// drawTimed has each stimulus's noise be the same for all the people, who differ in their caution.
func (d design) drawTimed(t *testing.T, model models.Model, s study, w walker, noise float64, random *rand.Rand) *models.Group {
	seed, people := random.Uint64(), make([][]models.Timing, d.people)
	for i := range people {
		own := maps.Clone(w)
		own["boundary"] *= math.Exp(0.15 * min(1, float64(d.people-1)) * random.NormFloat64())
		people[i] = own.timings(t, model, s, noise, rand.New(rand.NewPCG(seed, 0)))
	}
	return s.timed(people, d.answers, random)
}

func (times) uselessParameters(t *testing.T, model models.Model) {
	for _, d := range []design{{16, 1, 40}, {16, 10, 5}} {
		s := newStudy(model, d.items, 4, stream(0, "study"))
		for _, noise := range []float64{0, 0.3} {
			what := fmt.Sprintf("%d items, %d × %g answers, 2 useless, noise %g", d.items, d.people, d.answers, noise)
			t.Run(fmt.Sprint(d.people, " people, noise ", noise), func(t *testing.T) {
				checkWins(t, what, model, 0, 0, 0.08, func(random *rand.Rand) *models.Group {
					return d.drawTimed(t, model, s, typicalWalker(), noise, random)
				}, `{"attention": {"d3": 0, "d4": 0}}`, `{}`)
			})
		}
	}
}

func (times) realEffect(t *testing.T, model models.Model) {
	d, w := design{24, 1, 50}, typicalWalker()
	s := newStudy(model, d.items, 2, stream(0, "study"))
	w["attention"] = 0.8
	checkWins(t, "24 items, 1 × 50 answers, attention 0.8", model, 4, 0.8, 1, func(random *rand.Rand) *models.Group {
		return d.drawTimed(t, model, s, w, 0, random)
	}, `{"attention": "equal"}`, `{}`)
}

func (times) coverage(t *testing.T, model models.Model) {
	// Unlimited data are so many times a sample's that the error of their fit is small beside its.
	unlimited := 30
	if *long {
		unlimited = 300
	}
	// No study has a deadline, so lapse has an interval only where longest_rt is given.
	check := func(t *testing.T, quick int, unlimited *models.Group, draw func(sample int) *models.Group) {
		t.Run("by default", func(t *testing.T) { checkCoverage(t, model, quick, unlimited, draw) })
		if *long {
			t.Run("longest_rt given", func(t *testing.T) { checkCoverageUnder(t, model, `{"longest_rt": 5}`, 0, unlimited, draw) })
		}
	}
	t.Run("one person", func(t *testing.T) {
		s := newStudy(model, 48, 2, stream(0, "study"))
		own := [][]models.Timing{typicalWalker().timings(t, model, s, 0, stream(0, ""))}
		check(t, 12, s.timed(own, float64(12*unlimited), stream(-1, "answers")), func(sample int) *models.Group {
			return s.timed(own, 12, stream(sample, "answers"))
		})
	})
	t.Run("thirty people", func(t *testing.T) {
		s := newStudy(model, 16, 2, stream(0, "study"))
		draw := func(people, sample int) *models.Group {
			random := stream(sample, "walkers")
			return s.timed(eachOf(people, func() []models.Timing { return drawWalker(random).timings(t, model, s, 0, random) }), 3, random)
		}
		check(t, 6, draw(30*unlimited, -1), func(sample int) *models.Group { return draw(30, sample) })
	})
	t.Run("twenty distracted people", func(t *testing.T) {
		if !*long {
			t.Skip("needs -long")
		}
		s := newStudy(model, 12, 2, stream(1, "study"))
		draw := func(people, sample int) *models.Group {
			random := stream(sample, "distracted people")
			return s.timed(eachOf(people, func() []models.Timing { return distractedTimings(t, model, s, random) }), 8, random)
		}
		check(t, 0, draw(20*unlimited, -1), func(sample int) *models.Group { return draw(20, sample) })
	})
	t.Run("sampled stimuli", func(t *testing.T) {
		if !*long {
			t.Skip("needs -long")
		}
		draw := func(items, sample int) *models.Group {
			random := stream(sample, "stimuli")
			s := newStudy(model, items, 2, random)
			return s.timed([][]models.Timing{typicalWalker().timings(t, model, s, 0.5, random)}, 2, random)
		}
		checkCoverage(t, model, 0, draw(200_000, -1), func(sample int) *models.Group { return draw(2000, sample) })
	})
}

func (times) profiles(t *testing.T, model models.Model) {
	checkProfiles(t, model, 1, func(sample int) *models.Group {
		random := stream(sample, "profile")
		s := newStudy(model, 8+random.IntN(12), 2, random)
		return s.timed([][]models.Timing{drawWalker(random).timings(t, model, s, 0, random)}, []float64{20, 60}[sample%2], random)
	})
}
