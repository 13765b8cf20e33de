package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel/simd"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/learn"
	"catdb/models/resample"
)

// learning is the kind of study whose trials come in order, with feedback.
type learning struct{}

var _ = register("learning", learning{})

func (learning) covers(model models.Model) bool { return model.Info().Task == models.Learning }

// newTraining has some people go through the corners of a cube in one order. The first dimension gives the category,
// but for one exception in each, and every tenth trial has no feedback.
func newTraining(people, trials int, random *rand.Rand) *models.Group {
	g := &models.Group{Features: &models.Features{Dimensions: []string{"d1", "d2", "d3"}}, Outcomes: []string{"a", "b"}}
	for i := range 8 {
		g.Features.Stimuli, g.Features.Values = append(g.Features.Stimuli, strconv.Itoa(i)), append(g.Features.Values, float64(i/4), float64(i/2%2), float64(i%2))
	}
	for len(g.Items) < trials {
		for _, probe := range random.Perm(8) {
			item := models.Item{Probe: probe, Feedback: int("00010111"[probe] - '0')}
			if len(g.Items)%10 == 9 {
				item.Feedback = models.NoFeedback
			}
			g.Items = append(g.Items, item)
		}
	}
	g.Items = slices.Repeat(g.Items[:trials], people)
	for i := range people {
		g.Sequences = append(g.Sequences, models.Sequence{First: i * trials, End: (i + 1) * trials})
	}
	return g
}

// typicalLearner is params under which each model learns that design about as people do.
var typicalLearner = map[models.Model]string{
	learn.ALCOVE:      `"sensitivity": 5, "learning_rate": 0.1, "attention_rate": 0.1, "decisiveness": 1.5`,
	learn.ALCOVERatio: `"sensitivity": 5, "learning_rate": 0.1, "attention_rate": 0.1, "background": 0.1`,
	learn.GCM:         `"sensitivity": 6, "attention": [0.5, 0.3, 0.2], "decay": 0.05, "background": 0.3, "gamma": 1.5`,
	learn.Prototype:   `"sensitivity": 6, "attention": [0.5, 0.3, 0.2], "decay": 0.1, "background": 0.3, "gamma": 1.5`,
	learn.SUSTAIN:     `"focus": 3, "competition": 2, "learning_rate": 0.1, "decisiveness": 4`,
	learn.Rational:    `"coupling": 0.35, "gamma": 1.5`,
}

// learnerAt returns a person's log probabilities. spread is the SD of the logarithms of their parameters about the typical ones.
func learnerAt(t *testing.T, model models.Model, g *models.Group, more string, spread float64, random *rand.Rand) []float64 {
	form, err := estimate.NewForm(model, g, models.Options{Params: "{" + typicalLearner[model] + more + "}"})
	if err != nil {
		t.Fatal(err)
	}
	parameters := form.Layout.Parameters(form.Layout.Initial())
	for i, p := range parameters {
		if spread > 0 && p.Element == "" && strings.Contains(typicalLearner[model], `"`+p.Name+`"`) {
			parameters[i].Value = form.Layout.Entries[i].Spec.Domain.Clamp(p.Value * math.Exp(spread*random.NormFloat64()))
		}
	}
	logP, err := estimate.Predict(t.Context(), model, g, parameters, models.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return logP
}

// answerOnce gives one answer on each trial. Each sequence is a person, if there are several.
func answerOnce(design *models.Group, logP []float64, random *rand.Rand) *models.Group {
	g, k := design.WithCounts(make([]float64, len(logP))), len(design.Outcomes)
	for i := range g.Items {
		chances := make([]float64, k)
		for c := range chances {
			chances[c] = math.Exp(logP[i*k+c])
		}
		resample.Multinomial(g.Counts[i*k:][:k], chances, 1, random)
	}
	if len(g.Sequences) > 1 {
		g.People = models.Sequences(g)[0]
	}
	return g
}

// drawLearners simulates people who differ by spread. noise is the SD of the log odds that each stimulus gains, for everyone.
func drawLearners(t *testing.T, model models.Model, people, trials int, more string, spread, noise float64, random *rand.Rand) *models.Group {
	one, offsets := newTraining(1, trials, stream(0, "study")), eachOf(8, func() float64 { return noise * random.NormFloat64() })
	var logP []float64
	for range people {
		own := learnerAt(t, model, one, more, spread, random)
		for i, item := range one.Items {
			p := logistic(own[2*i+1] - own[2*i] + offsets[item.Probe])
			logP = append(logP, math.Log1p(-p), math.Log(p))
		}
	}
	return answerOnce(newTraining(people, trials, stream(0, "study")), logP, random)
}

func (learning) heldOut(t *testing.T, model models.Model) {
	for _, people := range []int{1, 3} {
		g, options := drawLearners(t, model, people, 48, "", 0.3, 0, stream(0, "answers")), models.Options{Folds: 3, PointEstimates: true}
		const item = 20
		changed := g.WithCounts(slices.Clone(g.Counts))
		slices.Reverse(changed.Counts[2*item:][:2])
		if people > 1 {
			changed.People = models.Sequences(changed)[0]
		}
		before, after := fitOne(t, model, g, options), fitOne(t, model, changed, options)
		if t.Failed() {
			return
		}
		if a, b := before.HeldoutLogP[2*item:][:2], after.HeldoutLogP[2*item:][:2]; !slices.Equal(a, b) || before.LogP[2*item] == after.LogP[2*item] {
			t.Errorf("%d people: held out %v, then %v; fitted %v, then %v", people, a, b, before.LogP[2*item], after.LogP[2*item])
		}
	}
}

// newSampledTraining has two people see stimuli from the unit square, in three categories. A third dimension has two values.
func newSampledTraining(stimuli, trials int, random *rand.Rand) *models.Group {
	g := &models.Group{Features: &models.Features{Dimensions: []string{"d1", "d2", "d3"}}, Outcomes: []string{"a", "b", "c"}}
	for i := range stimuli {
		g.Features.Stimuli = append(g.Features.Stimuli, strconv.Itoa(i))
		g.Features.Values = append(g.Features.Values, random.Float64(), random.Float64(), float64(i%2))
	}
	for i := range 2 * trials {
		probe := random.IntN(stimuli)
		item := models.Item{Probe: probe, Feedback: int(1.5 * floats.Sum(g.Features.Row(probe)[:2]))}
		if i%7 == 0 {
			item.Feedback = models.NoFeedback
		}
		g.Items = append(g.Items, item)
	}
	g.Sequences = []models.Sequence{{End: trials}, {First: trials, End: 2 * trials}}
	return g
}

// learningRules are ways to answer trial i that no learner describes.
var learningRules = map[string]func(g *models.Group, i int, random *rand.Rand) int{
	"nearest item": func(g *models.Group, i int, _ *rand.Rand) (answer int) {
		least := math.Inf(1)
		for _, earlier := range g.Items[max(i-8, 0):i] {
			if d := floats.Distance(g.Features.Row(earlier.Probe), g.Features.Row(g.Items[i].Probe), 2); d <= least && earlier.Feedback >= 0 {
				least, answer = d, earlier.Feedback
			}
		}
		return answer
	},
	"hard boundary": func(g *models.Group, i int, _ *rand.Rand) int {
		return int(0.999 * g.Features.Row(g.Items[i].Probe)[0] * float64(len(g.Outcomes)))
	},
	"guessing":        func(g *models.Group, _ int, random *rand.Rand) int { return random.IntN(len(g.Outcomes)) },
	"perfect answers": func(g *models.Group, i int, _ *rand.Rand) int { return max(g.Items[i].Feedback, 0) },
}

func (k learning) otherRules(t *testing.T, covered []models.Model) {
	samples := 1
	if *long {
		samples = 3
	}
	for name, answer := range learningRules {
		for sample := range 2 * samples {
			t.Run(fmt.Sprint(name, "/", sample), func(t *testing.T) {
				t.Parallel()
				random := stream(sample, name)
				g := newTraining(1, 64, random)
				if sample%2 == 1 {
					g = newSampledTraining(30, 40, random)
				}
				g.Counts = make([]float64, len(g.Items)*len(g.Outcomes))
				for i := range g.Items {
					g.Counts[i*len(g.Outcomes)+answer(g, i, random)]++
				}
				checkOtherRule(t, k, covered, g, *long || sample == 0 && name == "nearest item")
			})
		}
	}
}

// Anywhere in a learner's bounds, and on every instruction set, its probabilities are the plain ones.
func TestLearnersEqualTheirPlainVersions(t *testing.T) {
	for _, model := range slices.DeleteFunc(registered(), func(m models.Model) bool { return !(learning{}).covers(m) }) {
		for sample := range 24 {
			random := stream(sample, "anywhere")
			g := newSampledTraining(5+sample, 20+sample, random)
			for range sample % 3 * 6 { // more binary dimensions
				wider := &models.Features{Stimuli: g.Features.Stimuli, Dimensions: append(slices.Clone(g.Features.Dimensions), fmt.Sprint("b", len(g.Features.Dimensions)))}
				for row := range wider.Stimuli {
					wider.Values = append(append(wider.Values, g.Features.Row(row)...), float64(min(row, 1+row*random.IntN(2))%2))
				}
				g.Features = wider
			}
			form, err := estimate.NewForm(model, g, models.Options{})
			if err != nil {
				t.Fatal(err)
			}
			parameters := form.Layout.Parameters(form.Layout.Initial())
			for i, e := range form.Layout.Entries {
				switch u, most := random.Float64(), min(e.Bounds.Max, 1000); {
				case e.Name != "" || !e.Free && sample%2 == 0:
				case e.Spec.Log:
					parameters[i].Value = most * math.Pow(max(e.Bounds.Min, 1e-6)/most, u)
				default:
					parameters[i].Value = e.Bounds.Min + u*(most-e.Bounds.Min)
				}
			}
			want := plainLearning(t, model, g, parameters)
			simd.Each(func(level simd.Level) {
				got, err := estimate.Predict(t.Context(), model, g, parameters, models.Options{})
				if err != nil || !floats.EqualApprox(got, want, 1e-7) {
					t.Errorf("%s, sample %d, %v: %v; %v differs from the plain version", model.Info().Name, sample, level, err, parameters)
				}
			})
		}
	}
}

func (learning) uselessParameters(t *testing.T, model models.Model) {
	for _, c := range []struct {
		people, trials int
		spread, noise  float64
	}{{1, 128, 0, 0}, {1, 128, 0, 0.7}, {6, 48, 0.3, 0}} {
		if c.people > 1 && !*long {
			continue
		}
		what := fmt.Sprintf("%d × %d trials, noise %g", c.people, c.trials, c.noise)
		t.Run(what, func(t *testing.T) {
			checkWins(t, what, model, 0, 0, 0.08, func(random *rand.Rand) *models.Group {
				return drawLearners(t, model, c.people, c.trials, "", c.spread, c.noise, random)
			}, `{}`, `{"bias": "free"}`)
		})
	}
}

func (learning) realEffect(t *testing.T, model models.Model) {
	quick := 0
	if model == learn.GCM { // which has the most parameters for its eight stimuli
		quick = 20
	}
	checkWins(t, "one person, 256 trials, a bias of 0.75", model, quick, 0.8, 1, func(random *rand.Rand) *models.Group {
		return drawLearners(t, model, 1, 256, `, "bias": [0.75, 0.25]`, 0, 0, random)
	}, `{}`, `{"bias": "free"}`)
}

func (learning) coverage(t *testing.T, model models.Model) {
	unlimited := func(trials, people int, spread float64) *models.Group {
		g := newTraining(1, trials, stream(0, "study"))
		g.Counts = make([]float64, 2*trials)
		for person := range people {
			for cell, logP := range learnerAt(t, model, g, "", spread, stream(person, "population")) {
				g.Counts[cell] += 1000 * math.Exp(logP) / float64(people)
			}
		}
		return g
	}
	t.Run("one person", func(t *testing.T) {
		checkCoverage(t, model, 10, unlimited(192, 1, 0), func(sample int) *models.Group {
			return drawLearners(t, model, 1, 192, "", 0, 0, stream(sample, "one learner"))
		})
	})
	t.Run("thirty people", func(t *testing.T) {
		checkCoverage(t, model, 2, unlimited(48, 2000, 0.5), func(sample int) *models.Group {
			return drawLearners(t, model, 30, 48, "", 0.5, 0, stream(sample, "people"))
		})
	})
}

func (learning) profiles(t *testing.T, model models.Model) {
	if model != learn.GCM && model != learn.Prototype {
		t.Skip("its likelihood is not smooth")
	}
	checkProfiles(t, model, 2, func(sample int) *models.Group {
		return drawLearners(t, model, 1, 64<<(sample%3), "", 0.3, 0, stream(sample, "profile"))
	})
}
