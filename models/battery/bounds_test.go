package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/models"
	"catdb/models/bounds"
	"catdb/models/categorize"
	"catdb/models/estimate"
	"catdb/models/param"
)

// decisions is the kind of study in which a bound, or nothing, divides two categories.
type decisions struct{}

var _ = register("bounds", decisions{})

func (decisions) covers(model models.Model) bool {
	return model.Info().DiscreteForm || model == models.Model(bounds.Guessing{})
}

// logPhi is ln Φ, by its asymptotic series where erfc underflows.
func logPhi(z float64) float64 {
	if z < -35 {
		return -z*z/2 + math.Log((1-1/(z*z)+3/(z*z*z*z))/(-z*math.Sqrt(2*math.Pi)))
	}
	return math.Log(math.Erfc(-z/math.Sqrt2) / 2)
}

// plainBound is the log probability of each outcome.
func plainBound(model models.Model, f *models.Features, x []float64, parameters []models.Parameter) [2]float64 {
	value := func(name, element string) float64 {
		return parameters[slices.IndexFunc(parameters, func(p models.Parameter) bool { return p.Name == name && p.Element == element })].Value
	}
	z := 0.0
	switch model {
	case bounds.Guessing{}:
		return [2]float64{math.Log(parameters[0].Value), math.Log(parameters[1].Value)}
	case bounds.Conjunction{}:
		inside, outside := 0.0, math.Inf(-1)
		for k, d := range f.Dimensions {
			z := value("direction", d) * (x[k] - value("criterion", d)) / value("noise", "")
			inside, outside = inside+logPhi(z), floats.LogSumExp([]float64{outside, inside + logPhi(-z)})
		}
		if value("complement", "") == 1 {
			return [2]float64{outside, inside}
		}
		return [2]float64{inside, outside}
	case bounds.Rule{}:
		for k, d := range f.Dimensions {
			z += value("direction", d) * (x[k] - value("criterion", ""))
		}
	default:
		for _, p := range parameters[:len(parameters)-2] {
			term := p.Value
			for d := range strings.SplitSeq(p.Element, "*") {
				term *= x[slices.Index(f.Dimensions, d)]
			}
			z += term
		}
		z -= value("criterion", "")
	}
	return [2]float64{logPhi(z / value("noise", "")), logPhi(-z / value("noise", ""))}
}

func (decisions) plainNLL(_ *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (nll, _ float64) {
	for cell, n := range g.Counts {
		if n > 0 {
			nll -= n * plainBound(model, g.Features, g.Features.Row(g.Items[cell/2].Probe), parameters)[cell%2]
		}
	}
	return nll, 0
}

// boundStudy has plain features, as an exemplar model's study does.
func boundStudy(items int, random *rand.Rand) study {
	return newStudy(categorize.GCM, items, 2, random)
}

// decider answers by the model's kind of bound, moved by shift and with that noise.
func decider(model models.Model, s study, shift, noise float64) func(item int) float64 {
	phi := func(gap float64) float64 { return distuv.UnitNormal.CDF((gap - shift) / noise) }
	return func(item int) float64 {
		x := s.points[s.Items[item].Probe]
		switch model {
		case bounds.Guessing{}:
			return phi(0.2)
		case bounds.Rule{}:
			return phi(x[1] - 0.2)
		case bounds.Conjunction{}:
			return phi(x[0]+0.5) * phi(0.6-x[1])
		case bounds.Linear:
			return phi(0.8*x[0] - 0.6*x[1])
		}
		return phi(0.7*x[0] - 0.5*x[1] + 0.3*x[0]*x[0] + 0.3*x[0]*x[1] - 0.28*x[1]*x[1])
	}
}

// biased is guessing with something to estimate.
type biased struct{ models.Model }

func (b biased) Bind(g *models.Group, options models.Options) (models.Likelihood, error) {
	likelihood, err := b.Model.Bind(g, options)
	return freeBias{likelihood, likelihood.(estimate.Planner)}, err
}

type freeBias struct {
	models.Likelihood
	estimate.Planner
}

func (f freeBias) Params() []param.Spec {
	specs := f.Likelihood.Params()
	specs[0].Elements[0].Free, specs[0].Elements[1].Free = true, true
	return specs
}

func withFreeBias(model models.Model) models.Model {
	if model.Info().DiscreteForm {
		return model
	}
	return biased{model}
}

func (decisions) heldOut(t *testing.T, model models.Model) {
	s := boundStudy(60, stream(0, "study"))
	chance := decider(model, s, 0, 0.6)
	g := s.answered(1, 5, stream(0, "answers"), func(_, item int) float64 { return chance(item) })
	changed := g.WithCounts(slices.Clone(g.Counts))
	changed.Counts[10], changed.Counts[11] = 3+500*g.Counts[11], 500*g.Counts[10] // enough to change the form
	options := models.Options{Folds: 3, PointEstimates: true}
	before, after := fitOne(t, withFreeBias(model), g, options), fitOne(t, withFreeBias(model), changed, options)
	if !t.Failed() && (!slices.Equal(before.HeldoutLogP[10:12], after.HeldoutLogP[10:12]) || before.LogP[10] == after.LogP[10]) {
		t.Errorf("held out %v, then %v; fitted %v, then %v", before.HeldoutLogP[10], after.HeldoutLogP[10], before.LogP[10], after.LogP[10])
	}
}

func (k decisions) otherRules(t *testing.T, covered []models.Model) {
	samples := 1
	if *long {
		samples = 8
	}
	for _, study := range []ruleStudy{
		{name: "repeated", stimuli: 24, dimensions: 2, categories: 2, traces: 12, answers: 20},
		{name: "once each", stimuli: 80, dimensions: 2, categories: 2, traces: 12, answers: 1},
	} {
		for _, rule := range otherRules {
			for seed := range uint64(samples) {
				t.Run(fmt.Sprint(study.name, "/", rule.name, "/", seed), func(t *testing.T) {
					g := study.answeredBy(rule.answer, seed)
					checkOtherRule(t, k, covered, g, true)
					rule := fitOne(t, bounds.Rule{}, g, models.Options{PointEstimates: true}).NLL
					for _, outer := range []models.Model{bounds.Conjunction{}, bounds.Linear} {
						if nll := fitOne(t, outer, g, models.Options{PointEstimates: true}).NLL; nll > rule+0.01 {
							t.Errorf("%s has an nll of %.3f, and a rule %.3f", outer.Info().Name, nll, rule)
						}
					}
				})
			}
		}
	}
}

// simpler returns a special case of the model, which the data of the useless-parameter worlds follow.
func simpler(model models.Model) models.Model {
	switch model {
	case bounds.Quadratic:
		return bounds.Linear
	case bounds.Linear, bounds.Conjunction{}:
		return bounds.Rule{}
	}
	return bounds.Guessing{}
}

// checkStrategy counts how often the model is ahead of its special case, on answers that follow one of them.
func checkStrategy(t *testing.T, model, truth models.Model, d design, noise, least, most float64) {
	s, samples := boundStudy(d.items, stream(0, "study")), 20
	if *long {
		samples = 500
	}
	chance, logP := decider(truth, s, 0, 0.5), make([]float64, 2*d.items)
	for item := range d.items {
		p := max(1e-12, min(chance(item), 1-1e-12))
		if truth == (bounds.Guessing{}) && least == 0 {
			p = 0.5
		}
		logP[2*item], logP[2*item+1] = math.Log1p(-p), math.Log(p)
	}
	what := fmt.Sprintf("%d items, %d × %g answers, noise %g", d.items, d.people, d.answers, noise)
	wins := eachSample(t, samples, func(sample int) bool {
		g := d.draw(s, logP, noise, 0.5*min(1, float64(d.people-1)), stream(sample, what))
		rival, other, _ := contestOf(t, g, entrant{simpler(model), `{}`}, entrant{withFreeBias(model), `{}`})
		return isAhead(rival, other)
	})
	checkRate(t, what+": the rival is ahead", len(slices.DeleteFunc(wins, func(won bool) bool { return !won })), samples, least, most)
}

func (decisions) uselessParameters(t *testing.T, model models.Model) {
	for _, d := range []design{{56, 1, 1}, {56, 1, 10}, {16, 20, 4}, {200, 1, 1}} {
		for _, noise := range []float64{0, 0.7} {
			checkStrategy(t, model, simpler(model), d, noise, 0, 0.08)
		}
	}
}

func (decisions) realEffect(t *testing.T, model models.Model) {
	t.Run("nearly perfect answers", func(t *testing.T) { namesASharpStrategy(t, model) })
	for _, d := range []design{{56, 1, 4}, {400, 1, 1}} {
		checkStrategy(t, model, model, d, 0, 0.8, 1)
	}
}

// namesASharpStrategy sets the model against guessing and its special case, for one who hardly errs.
func namesASharpStrategy(t *testing.T, model models.Model) {
	if !model.Info().DiscreteForm {
		t.Skip("it has no bound")
	}
	samples := 40
	if *long {
		samples = 500
	}
	named := eachSample(t, samples, func(sample int) bool {
		random := stream(sample, "sharp")
		s := boundStudy(120, random)
		chance := decider(model, s, 0, 0.06)
		g := s.answered(1, 1, random, func(_, item int) float64 { return chance(item) })
		return !slices.ContainsFunc([]models.Model{bounds.Guessing{}, simpler(model)}, func(other models.Model) bool {
			own, _, _ := contestOf(t, g, entrant{other, `{}`}, entrant{model, `{}`})
			return own.Rank != 1
		})
	})
	checkRate(t, "120 items, one answer each: it ranks first", len(slices.DeleteFunc(named, func(first bool) bool { return !first })), samples, 0.95, 1)
}

func (decisions) coverage(t *testing.T, truth models.Model) {
	model := withFreeBias(truth)
	t.Run("one person", func(t *testing.T) {
		s := boundStudy(96, stream(0, "study"))
		chance := decider(truth, s, 0, 0.6)
		checkCoverage(t, model, 100, s.expected(1000, chance), func(sample int) *models.Group {
			return s.answered(1, 1, stream(sample, "answers"), func(_, item int) float64 { return chance(item) })
		})
	})
	t.Run("thirty people", func(t *testing.T) {
		s := boundStudy(48, stream(0, "study"))
		draw := func(people, sample int) *models.Group {
			random := stream(sample, "people")
			chances := eachOf(people, func() func(int) float64 {
				return decider(truth, s, 0.3*random.NormFloat64(), 0.6*math.Exp(0.4*random.NormFloat64()))
			})
			return s.answered(people, 8, random, func(i, item int) float64 { return chances[i](item) })
		}
		checkCoverage(t, model, 50, draw(10_000, -1), func(sample int) *models.Group { return draw(30, sample) })
	})
	t.Run("sampled stimuli", func(t *testing.T) {
		draw := func(items, sample int) *models.Group {
			random := stream(sample, "stimuli")
			s := boundStudy(items, random)
			return s.answered(1, 20, random, func(_, item int) float64 { return decider(truth, s, 0.4*random.NormFloat64(), 0.6)(item) })
		}
		population := 60_000
		if *long {
			population = 400_000
		}
		checkCoverage(t, model, 20, draw(population, -1), func(sample int) *models.Group { return draw(2000, sample) })
	})
}

// A bound has Wald's intervals, but for the noise of answers that it separates.
func (decisions) profiles(t *testing.T, model models.Model) {
	if !model.Info().DiscreteForm {
		t.Skip("it has no profile limits")
	}
	checkProfiles(t, model, 4, func(sample int) *models.Group {
		random := stream(sample, "profile")
		s := boundStudy(40+random.IntN(60), random)
		chance := decider(model, s, 0, 1e-9)
		return s.answered(1, 1, random, func(_, item int) float64 { return chance(item) })
	})
}
