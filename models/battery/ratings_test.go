package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/recognize"
	"catdb/models/resample"
)

// ratings is the kind of study in which a probe is rated from sure new to sure old. People cut a logistic
// variable at these points. With one cut it is the study of yes and no for signal detection.
type ratings struct{ cuts []float64 }

var (
	_ = register("ratings", ratings{[]float64{-1.6, -0.4, 0.6, 1.8}})
	_ = register("detection", ratings{[]float64{0}})
)

func (r ratings) covers(model models.Model) bool {
	if len(r.cuts) == 1 {
		return model == recognize.EqualVariance // a free spread needs ratings
	}
	return model.Info().Fits(models.Rating)
}

func (r ratings) scale(g *models.Group) {
	if len(r.cuts) == 1 {
		return
	}
	g.Response, g.Outcomes = models.Rating, nil
	for j := range len(r.cuts) + 1 {
		g.Outcomes = append(g.Outcomes, strconv.Itoa(j+1))
	}
}

func (r ratings) newStudy(items, dimensions int, random *rand.Rand) study {
	s := newStudy(recognize.GCM{}, items, dimensions, random)
	r.scale(s.Group)
	return s
}

// studyFor has lists of two for a simulated likelihood, which halves its cost.
func (r ratings) studyFor(model models.Model, items, dimensions int, random *rand.Rand) study {
	s := r.newStudy(items, dimensions, random)
	for i := range s.Items {
		if item := &s.Items[i]; isSimulated(model) {
			if item.Study = item.Study[:2]; item.Target {
				item.Probe = item.Study[i/2%2]
			}
		}
	}
	return s
}

// chances gives each rating's, for some log odds of "old".
func (r ratings) chances(logOdds float64) []float64 {
	return intervals(r.cuts, func(cut float64) float64 { return cut - logOdds }, logistic)
}

func (r ratings) of(p person, s study) func(item int) []float64 {
	return func(item int) []float64 { return r.chances(p.logOdds(s, item)) }
}

// expected returns the counts that n answers to each item have on average.
func (ratings) expected(s study, n float64, chances func(item int) []float64) *models.Group {
	var counts []float64
	for item := range s.Items {
		counts = append(counts, chances(item)...)
	}
	floats.Scale(n, counts)
	return s.WithCounts(counts)
}

// answered returns n answers to each item from each of some people.
func (ratings) answered(s study, n float64, random *rand.Rand, people ...func(item int) []float64) *models.Group {
	k := len(s.Outcomes)
	g := s.WithCounts(make([]float64, k*len(s.Items)))
	for id, chances := range people {
		unit, own := models.Unit{ID: id}, make([]float64, k)
		for item := range s.Items {
			resample.Multinomial(own, chances(item), n, random)
			for j, count := range own {
				if g.Counts[k*item+j] += count; count > 0 {
					unit.Tallies = append(unit.Tallies, models.Tally{Cell: k*item + j, N: count})
				}
			}
		}
		if len(people) > 1 {
			g.People = append(g.People, unit)
		}
	}
	return g
}

// own returns the chances of the model, under some params, that comes nearest to a person.
func (r ratings) own(t *testing.T, model models.Model, s study, p person, params string) func(item int) []float64 {
	logP, k := fitOne(t, model, r.expected(s, 1000, r.of(p, s)), models.Options{Params: params, PointEstimates: true}).LogP, len(s.Outcomes)
	return func(item int) (chances []float64) {
		for _, own := range logP[item*k:][:k] {
			chances = append(chances, math.Exp(own))
		}
		return chances
	}
}

// draw shifts each item's and each person's cumulative log odds by noise of some SD.
func (r ratings) draw(d design, s study, chances func(item int) []float64, noise, differences float64, random *rand.Rand) *models.Group {
	shifts := eachOf(d.items, func() float64 { return noise * random.NormFloat64() })
	return r.answered(s, d.answers, random, eachOf(d.people, func() func(int) []float64 {
		bias := differences * random.NormFloat64()
		return func(item int) []float64 {
			below := floats.CumSum(make([]float64, len(s.Outcomes)), chances(item))
			return intervals(below[:len(r.cuts)], func(p float64) float64 { return math.Log(p/max(1-p, 1e-16)) - shifts[item] - bias }, logistic)
		}
	})...)
}

// The changed item has the only answers with the top rating, so that even the criteria in use would tell of it.
func (r ratings) heldOut(t *testing.T, model models.Model) {
	const item = 5
	s, k := r.newStudy(24, 2, stream(0, "study")), len(r.cuts)+1
	g := r.answered(s, 20, stream(0, "answers"), r.of(typical, s))
	for row := range slices.Chunk(g.Counts, k) {
		if k > 2 {
			row[k-2], row[k-1] = row[k-2]+row[k-1], 0
		}
	}
	changed := g.WithCounts(slices.Clone(g.Counts))
	changed.Counts[item*k+k-1] += 50
	for _, options := range []models.Options{{}, {RidgeByCV: true}} {
		options.Folds, options.PointEstimates = 3, true
		if options.RidgeByCV && model != (recognize.GCM{}) {
			continue
		}
		before, after := fitOne(t, model, g, options), fitOne(t, model, changed, options)
		if t.Failed() {
			return
		}
		a, b := before.HeldoutLogP[item*k:][:k], after.HeldoutLogP[item*k:][:k]
		if !slices.Equal(a, b) || before.LogP[item*k] == after.LogP[item*k] || math.IsInf(after.HeldoutNLL, 0) {
			t.Errorf("%+v: held out %v, then %v, with an nll of %v", options, a, b, after.HeldoutNLL)
		}
	}
}

func (r ratings) otherRules(t *testing.T, covered []models.Model) {
	samples, top := 1, len(r.cuts)
	if *long {
		samples = 10
	}
	rules := map[string]func(s study, item int, random *rand.Rand) int{
		"nearest item": func(s study, item int, random *rand.Rand) int {
			rating, _ := slices.BinarySearch(r.cuts, typical.logOdds(s, item)+0.7*random.NormFloat64())
			return rating
		},
		"hard boundary": func(s study, item int, _ *rand.Rand) int {
			rating, _ := slices.BinarySearch(r.cuts, 2*s.points[s.Items[item].Probe][0])
			return rating
		},
		"guessing": func(_ study, _ int, random *rand.Rand) int { return random.IntN(top + 1) },
		"perfect answers": func(s study, item int, _ *rand.Rand) int {
			if s.Items[item].Target {
				return top
			}
			return 0
		},
	}
	exact := slices.DeleteFunc(slices.Clone(covered), isSimulated)
	for name, rule := range rules {
		t.Run(name, func(t *testing.T) {
			eachSample(t, samples, func(sample int) bool {
				random := stream(sample, name)
				s := r.newStudy(40, 2, random)
				g := s.WithCounts(make([]float64, len(s.Items)*(top+1)))
				for answer := range 3 * len(s.Items) {
					g.Counts[answer/3*(top+1)+rule(s, answer/3, random)]++
				}
				checkOtherRule(t, r, exact, g, true)
				if *long || name == "nearest item" {
					checkOtherRule(t, r, slices.DeleteFunc(slices.Clone(covered), func(m models.Model) bool { return !isSimulated(m) }), g, false)
				}
				return true
			})
		})
	}
}

func (r ratings) uselessParameters(t *testing.T, model models.Model) {
	dimensions, smaller, larger := 2, `{"spread": 1}`, `{"spread": "free", "lapse": "free"}`
	switch {
	case len(r.cuts) == 1:
		smaller, larger = `{"separation": 0}`, `{}`
	case isSimulated(model) && !*long:
		t.Skip("needs -long")
	case isSimulated(model):
		smaller, larger = `{"homogeneity": 0, "recency": 1}`, `{"recency": "free"}`
	case model == recognize.GCM{}:
		dimensions, smaller, larger = 3, `{"gamma": "free", "attention": {"d3": 0}}`, `{"gamma": "free", "recency": "free"}`
	}
	designs := []design{{16, 1, 50}, {16, 20, 4}, {200, 1, 1}}
	if isSimulated(model) {
		designs = []design{{16, 1, 50}, {16, 8, 2}}
	}
	for _, d := range designs {
		s := r.studyFor(model, d.items, dimensions, stream(0, "study"))
		chances := sync.OnceValue(func() func(int) []float64 { return r.own(t, model, s, typical, smaller) })
		for _, noise := range []float64{0, 0.7} {
			what := fmt.Sprintf("%d items, %d × %g answers, noise %g", d.items, d.people, d.answers, noise)
			checkWins(t, what, model, 4, 0, 0.08, func(random *rand.Rand) *models.Group {
				return r.draw(d, s, chances(), noise, 0.5*min(1, float64(d.people-1)), random)
			}, smaller, larger)
		}
	}
}

func (r ratings) realEffect(t *testing.T, model models.Model) {
	truth, smaller, larger := `{"spread": 1.4}`, `{"spread": 1}`, `{"spread": "free"}`
	switch {
	case len(r.cuts) == 1:
		truth, smaller, larger = `{"separation": 0.5}`, `{"separation": 0}`, `{}`
	case isSimulated(model) && !*long:
		t.Skip("needs -long")
	case isSimulated(model):
		truth, smaller, larger = `{"homogeneity": -1, "recency": 1, "noise": 0.3}`, `{"homogeneity": 0, "recency": 1}`, `{"recency": 1}`
	case model == recognize.GCM{}:
		truth, smaller, larger = `{"recency": [1, 0.5, 0.25]}`, `{}`, `{"recency": "free"}`
	}
	designs := []design{{24, 1, 100}, {24, 20, 8}, {400, 1, 10}}
	if isSimulated(model) {
		designs = designs[:1]
	}
	for _, d := range designs {
		s := r.studyFor(model, d.items, 2, stream(0, "study"))
		chances := r.own(t, model, s, typical, truth)
		checkWins(t, fmt.Sprintf("%d items, %d × %g answers, %s", d.items, d.people, d.answers, truth), model, 4, 0.8, 1, func(random *rand.Rand) *models.Group {
			return r.draw(d, s, chances, 0, 0.3*min(1, float64(d.people-1)), random)
		}, smaller, larger)
	}
}

func (r ratings) coverage(t *testing.T, model models.Model) {
	alone, pooled, sampled, allLists := design{200, 1, 1}, design{48, 30, 8}, design{2000, 1, 20}, 50_000
	switch {
	case isSimulated(model) && !*long:
		t.Skip("needs -long")
	case isSimulated(model): // the first gets profiles, and the others have just enough answers for Wald's intervals
		alone, pooled, sampled, allLists = design{40, 1, 4}, design{24, 30, 8}, design{120, 1, 48}, 12_000
	case *long:
		allLists = 400_000
	}
	t.Run("one person", func(t *testing.T) {
		s := r.studyFor(model, alone.items, 2, stream(0, "study"))
		chances := r.own(t, model, s, typical, "")
		checkCoverage(t, model, 40, r.expected(s, 1000, chances), func(sample int) *models.Group {
			return r.answered(s, alone.answers, stream(sample, "answers"), chances)
		})
	})
	t.Run("thirty people", func(t *testing.T) {
		s, random := r.studyFor(model, pooled.items, 2, stream(0, "study")), stream(0, "population")
		population := eachOf(10_000, func() person { return drawPerson(random) })
		unlimited := r.expected(s, 1000/float64(len(population)), func(item int) []float64 {
			sum := make([]float64, len(s.Outcomes))
			for _, p := range population {
				floats.Add(sum, r.of(p, s)(item))
			}
			return sum
		})
		checkCoverage(t, model, 40, unlimited, func(sample int) *models.Group {
			random := stream(sample, "people")
			return r.answered(s, pooled.answers, random, eachOf(pooled.people, func() func(int) []float64 { return r.of(population[random.IntN(len(population))], s) })...)
		})
	})
	t.Run("sampled stimuli", func(t *testing.T) {
		draw := func(items, sample int) (study, func(int) []float64) {
			random := stream(sample, "stimuli")
			s, noise := r.studyFor(model, items, 2, random), eachOf(items, random.NormFloat64)
			return s, func(item int) []float64 { return r.chances(typical.logOdds(s, item) + noise[item]) }
		}
		all, chances := draw(allLists, -1)
		checkCoverage(t, model, 10, r.expected(all, 1, chances), func(sample int) *models.Group {
			s, chances := draw(sampled.items, sample)
			return r.answered(s, sampled.answers, stream(sample, "answers"), chances)
		})
	})
}

func (r ratings) profiles(t *testing.T, model models.Model) {
	if isSimulated(model) {
		t.Skip("its likelihood is not exact")
	}
	checkProfiles(t, model, 2, func(sample int) *models.Group {
		random := stream(sample, "profile")
		s := r.newStudy(24+random.IntN(60), 2, random)
		return r.answered(s, []float64{1, 20, 1, 3}[sample%4], random, r.of(drawPerson(random), s))
	})
}
