package categorize

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

var withMemory = []Preset{ClassicPrototype, LinearPrototype, QuadraticPrototype, Exemplar, ExemplarAttention, GCM, Prototype}

func TestProbeOnAnExemplar(t *testing.T) {
	g := placed([]float64{0.3, 0.7}, []float64{1.3, 1.7}, []float64{0.3, 0.7})
	g.Counts = []float64{8, 2}
	for _, p := range []Preset{GCM, Prototype} {
		// The other exemplar is at distance 1, so the odds are e^sensitivity.
		r := fitOne(t, p, g, models.Options{Params: `{"bias":"equal"}`})
		near(t, p.Called+" sensitivity", find(r, sensitivity, "").Value, math.Log(4), 1e-3)
	}
}

func TestFitsIgnoreWhatCarriesNoInformation(t *testing.T) {
	changes := map[string]func(values []float64){
		"adding 1000":     func(values []float64) { floats.AddConst(1000, values) },
		"tiny units":      func(values []float64) { floats.Scale(1e-6, values) },
		"enormous units":  func(values []float64) { floats.Scale(1e6, values) },
		"different units": func(values []float64) { eachOfDimension(values, 0, func(x float64) float64 { return 1e4 * x }) },
	}
	for _, stimuli := range []int{24, 600} {
		for _, p := range withMemory {
			want := fitOne(t, p, clusters(2, stimuli, 3, 2), models.Options{})
			for name, change := range changes {
				if name == "different units" && !slices.Contains(p.Free, attention) {
					continue
				}
				g := clusters(2, stimuli, 3, 2)
				change(g.Features.Values)
				near(t, fmt.Sprint(p.Called, " nll of ", stimuli, " after ", name), fitOne(t, p, g, models.Options{}).NLL, want.NLL, 0.01)
			}
		}
	}
}

func eachOfDimension(values []float64, dimension int, change func(float64) float64) {
	for i := dimension; i < len(values); i += 3 {
		values[i] = change(values[i])
	}
}

func TestConstantDimensionGetsNoAttention(t *testing.T) {
	for _, p := range []Preset{GCM, LinearPrototype} {
		g := clusters(6, 40, 3, 2)
		eachOfDimension(g.Features.Values, 1, func(float64) float64 { return 0.1 })
		near(t, p.Called+" attention", find(fitOne(t, p, g, models.Options{}), attention, "d1").Value, 0, 1e-9)
	}
}

// With binary features, a root has an infinite slope where attention is 0.
func TestSmallAttentionIsFoundWithBinaryFeatures(t *testing.T) {
	g := clusters(1, 16, 4, 2)
	for i := range g.Features.Values {
		g.Features.Values[i] = float64(i / 4 >> (i % 4) & 1)
	}
	g.Memories[0], g.SelfMatch = nil, true
	for i, stimulus := range []int{14, 10, 11, 13, 7, 12, 6, 1, 0} {
		g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: stimulus, Category: i / 5, Strength: 1})
	}
	truth := fitOne(t, GCM, g, models.Options{Params: `{"sensitivity":6,"attention":[0.6,0.003,0.39,0.007],"bias":"equal"}`})
	for cell, logP := range truth.LogP {
		g.Counts[cell] = 1e4 * math.Exp(logP)
	}
	want := nllOf(g.Counts, truth.LogP)
	for _, start := range []string{`{}`, `{"attention":{"d1":{"start":0},"d3":{"start":0}}}`} {
		near(t, "nll from "+start, fitOne(t, GCM, g, models.Options{Params: start, Starts: 1}).NLL, want, 1e-3)
	}
}

func TestHeldOutAnswersAreNotUsed(t *testing.T) {
	g, options := clusters(7, 30, 3, 2), models.Options{Folds: 3, RidgeByCV: true}
	before := fitOne(t, GCM, g, options)
	g.Counts[0] += 500 // the modal answer, and so the folds, stay the same
	after := fitOne(t, GCM, g, options)
	near(t, "held-out prediction", after.HeldoutLogP[0], before.HeldoutLogP[0], 1e-9)
	if after.LogP[0] <= before.LogP[0] {
		t.Error("the full fit ignored the added answers")
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	g := clusters(8, 24, 3, 2)
	truth := fitOne(t, GCM, g, models.Options{Params: `{"sensitivity":3,"attention":[0.5,0.3,0.2],"bias":[0.4,0.6]}`})
	groups := make([]*models.Group, 400)
	for i := range groups {
		groups[i] = answered(g, truth.LogP, 60, uint64(i))
	}
	for _, params := range []string{``, `{"attention":"shared"}`} {
		results := fitAll(t, GCM, groups, models.Options{Params: params})
		for i, want := range truth.Parameters {
			if p := results[0].Parameters[i]; !p.Free || params != "" && p.Name == attention {
				continue
			}
			covered := 0.0
			for _, r := range results {
				if p := r.Parameters[i]; p.Lower <= want.Value && want.Value <= p.Upper {
					covered++
				}
			}
			near(t, fmt.Sprint("coverage of ", want.Name, want.Element, params), covered/400, 0.95, 0.04)
		}
	}
}

func TestPerfectAnswersDiverge(t *testing.T) {
	g := placed([]float64{0}, []float64{1}, []float64{0.2})
	g.Counts = []float64{20, 0}
	r := fitOne(t, GCM, g, models.Options{Params: `{"bias":"equal"}`})
	if !math.IsNaN(find(r, sensitivity, "").StdError) || !strings.Contains(fmt.Sprint(r.Warnings), "diverging") {
		t.Errorf("got %v with warnings %v", r.Parameters, r.Warnings)
	}
}

func TestCancelStopsAFit(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	options := models.Options{Progress: func(models.Progress) { cancel() }}
	if _, err := estimate.Fit(ctx, ExemplarAttention, []*models.Group{clusters(1, 600, 8, 3)}, options); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestMoreParametersThanProportions(t *testing.T) {
	g, saturated := clusters(1, 30, 300, 3), 0.0
	for _, n := range g.Counts {
		saturated -= n * math.Log(max(n, 1)/10)
	}
	for _, p := range []Preset{LinearPrototype, QuadraticPrototype} {
		r := fitOne(t, p, g, models.Options{Folds: 3})
		if near(t, p.Called+" nll", r.NLL, saturated, 0.01); !r.Converged || !strings.Contains(fmt.Sprint(r.Warnings), "not identified") {
			t.Errorf("%s: converged is %v, with warnings %v", p.Called, r.Converged, r.Warnings)
		}
	}
}

func TestBindingBoundsGiveTheFitAtTheBound(t *testing.T) {
	g := clusters(8, 24, 3, 2)
	g = answered(g, fitOne(t, GCM, g, models.Options{Params: `{"sensitivity":3,"attention":[0.7,0.25,0.05],"bias":[0.3,0.7]}`}).LogP, 200, 1)
	for bounded, fixed := range map[string]string{
		`{"attention":{"max":0.55}}`:        `{"attention":{"d0":0.55}}`,
		`{"attention":{"d2":{"min":0.2}}}`:  `{"attention":{"d2":0.2}}`,
		`{"bias":{"min":0.45}}`:             `{"bias":[0.45,0.55]}`,
		`{"sensitivity":{"min":0,"max":2}}`: `{"sensitivity":2}`,
	} {
		r := fitOne(t, GCM, g, models.Options{Params: bounded})
		if near(t, "nll with "+bounded, r.NLL, fitOne(t, GCM, g, models.Options{Params: fixed}).NLL, 1e-4); !r.Converged || !strings.Contains(fmt.Sprint(r.Warnings), "on a bound") {
			t.Errorf("%s: converged is %v, with warnings %v", bounded, r.Converged, r.Warnings)
		}
	}
}

// Some people guess, reverse the keys, or press only one.
func TestUncooperativeAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		own, other, first, nll float64
	}{"guessing": {5, 5, 0, 240 * math.Ln2}, "reversed": {1, 9, 0, 240 * math.Ln2}, "one key": {0, 0, 10, 0}} {
		g := clusters(1, 24, 3, 2)
		g.SelfMatch = true
		for item := range g.Items {
			g.Counts[2*item+item%2], g.Counts[2*item+1-item%2] = c.own, c.other
			g.Counts[2*item] += c.first
		}
		for _, p := range []Preset{GCM, LinearPrototype} {
			if p.Memory == Prototypes && name != "guessing" {
				continue // it has no bias, and a weak dimension can favour the wrong mean
			}
			r := fitOne(t, p, g, models.Options{Folds: 3})
			near(t, p.Called+" nll, "+name, r.NLL, c.nll, 1e-3)
			for _, parameter := range r.Parameters {
				if (parameter.Name == attention || parameter.Name == sensitivity) && !math.IsNaN(parameter.StdError) || !r.Converged {
					t.Errorf("%s, %s: %v, converged %v, with warnings %v", p.Called, name, parameter, r.Converged, r.Warnings)
				}
			}
		}
	}
}

// correlate mixes each dimension with the one before, as neighbouring pixels are.
func correlate(g *models.Group, share float64) *models.Group {
	for i := range g.Features.Stimuli {
		row := g.Features.Row(i)
		for k := 1; k < len(row); k++ {
			row[k] = share*row[k-1] + (1-share)*row[k]
		}
	}
	return g
}

// Where curvature is dear, a fit tries L-BFGS first, and steers in float32 if the features' units allow.
func TestShortcutsOfWideFitsEndAtTheSameOptimum(t *testing.T) {
	for _, c := range []struct {
		preset           Preset
		dims, categories int
		share, unit      float64
	}{
		{LinearPrototype, 500, 8, 0, 1}, {LinearPrototype, 500, 8, 0.9, 1}, {LinearPrototype, 500, 8, 0.5, 1e-12},
		{QuadraticPrototype, 120, 8, 0, 1e12}, {QuadraticPrototype, 120, 8, 0.9, 1},
	} {
		g := correlate(clusters(3, 600, c.dims, c.categories), c.share)
		floats.Scale(c.unit, g.Features.Values)
		if must(estimate.NewProblem(t.Context(), c.preset, g, models.Options{}, nil)).CheapSteps == 0 {
			t.Errorf("%v does not try L-BFGS", c)
		}
		plain := fitByScoring(t, c.preset, g)
		got := fitOne(t, c.preset, g, models.Options{})
		near(t, fmt.Sprint(c, " nll"), got.NLL, plain.NLL, 0.01)
		near(t, fmt.Sprint(c, " nll of its parameters"), got.NLL, nllOf(g.Counts, reference(c.preset, g, nil, got.Parameters)), 1e-6)
		if !got.Converged {
			t.Errorf("%v did not converge", c)
		}
	}
}

// Under a root, a weight of 0 is a local optimum, and L-BFGS would leave many weights there.
func TestAWideFitWithLocalOptimaIsScoredFromItsStart(t *testing.T) {
	for seed := range uint64(4) {
		g := clusters(seed, 1200, 300, 5)
		for i, x := range g.Features.Values {
			g.Features.Values[i] = max(x-2, 0) // sparse, as a network's are
		}
		scored := fitByScoring(t, Prototype, g)
		near(t, fmt.Sprint("nll with seed ", seed), fitOne(t, Prototype, g, models.Options{}).NLL, scored.NLL, 0.01)
	}
}

// scoringOnly is a preset that takes no L-BFGS steps first.
type scoringOnly struct{ Preset }

type scoringFamily struct{ *family }

func (s scoringOnly) Bind(g *models.Group, _ models.Options) (models.Likelihood, error) {
	return scoringFamily{must(s.newFamily(g, models.Options{}))}, nil
}

func (s scoringFamily) Plan(ctx context.Context, layout *param.Layout) (*estimate.Problem, error) {
	problem := must(s.family.Plan(ctx, layout))
	problem.CheapSteps = 0
	return problem, nil
}

func fitByScoring(t *testing.T, preset Preset, g *models.Group) models.Result {
	return must(estimate.Fit(t.Context(), scoringOnly{preset}, []*models.Group{g}, models.Options{}))[0]
}

// A few far-out stimuli make the usual start sure of wrong answers.
func TestAConvexFitWithOutliersBeatsGuessing(t *testing.T) {
	for seed := range uint64(6) {
		const dims, categories = 12, 6
		g := clusters(seed, 400, dims, categories)
		floats.Scale(1000, g.Features.Values[dims:3*dims])
		r := fitOne(t, QuadraticPrototype, g, models.Options{})
		if guessing := floats.Sum(g.Counts) * math.Log(categories); r.NLL > guessing {
			t.Errorf("seed %d: the nll is %.1f, and that of guessing %.1f", seed, r.NLL, guessing)
		}
	}
}
