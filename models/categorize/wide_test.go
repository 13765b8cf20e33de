package categorize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"catdb/models"
	"catdb/models/crossval"
	"catdb/models/estimate"

	"gonum.org/v1/gonum/floats"
)

var shrunk = models.Options{RidgeByCV: true}

// wideClusters has features that are kept in float32.
func wideClusters(stimuli, categories int) *models.Group {
	g := clusters(1, stimuli, models.ManyDimensions+3, categories)
	for i, x := range g.Features.Values {
		g.Features.Values[i] = float64(float32(x + 100))
	}
	g.Features.Compact()
	return g
}

// truth returns the log probabilities of a preset with the given settings, and attention in proportion to weights.
func truth(t *testing.T, p Preset, g *models.Group, settings string, weight func(dimension int) float64) []float64 {
	t.Helper()
	total, shares := 0.0, make([]string, len(g.Features.Dimensions))
	for k := range shares {
		total += weight(k)
	}
	for k := range shares {
		shares[k] = fmt.Sprint(weight(k) / total)
	}
	return fitOne(t, p, g, models.Options{Params: fmt.Sprintf(`{%s, "attention": [%s]}`, settings, strings.Join(shares, ","))}).LogP
}

// excess is the expected nll of fresh answers above that of the truth, for each answer.
func excess(g *models.Group, truth, logP []float64) (sum float64) {
	for cell, want := range truth {
		sum += math.Exp(want) * (want - logP[cell])
	}
	return sum / float64(len(g.Items))
}

func TestEarlyStoppingGivesTheModelsOwnPredictions(t *testing.T) {
	g := wideClusters(240, 9)
	for _, c := range []struct {
		preset Preset
		params string
	}{
		{LinearPrototype, `{"lapse": "free", "bias": "free"}`},
		{LinearPrototype, `{"sensitivity": 20, "attention": {"d0": 0.1, "d1": {"max": 0.003}}}`},
		{QuadraticPrototype, ""},
		{Prototype, `{"metric": 1}`},
		{ExemplarAttention, `{"gamma": {"max": 1.5}, "background": "free"}`},
		{GCM, ""},
	} {
		r := fitOne(t, c.preset, g, models.Options{RidgeByCV: true, Params: c.params})
		if r.Epochs == 0 || !r.Converged || r.NLL > 0.95*r.N*math.Log(9) || find(r, attention, r.Parameters[len(r.Parameters)-2].Element).Interval != "" {
			t.Errorf("%s with %s: %g epochs, converged %t, nll %g", c.preset.Called, c.params, r.Epochs, r.Converged, r.NLL)
		}
		if strings.Contains(c.params, "d1") && (find(r, attention, "d0").Value != 0.1 || find(r, attention, "d1").Value > 0.003) || r.Parameters[0].Value > 1.5 {
			t.Errorf("%s does not keep to %s", c.preset.Called, c.params)
		}
		few := *g
		few.Items, few.Features = g.Items[:2], &models.Features{Dimensions: g.Features.Dimensions, Values: g.Features.Doubles()}
		for cell, want := range reference(c.preset, &few, nil, r.Parameters) {
			near(t, c.preset.Called, math.Exp(r.LogP[cell]), math.Exp(want), 1e-4)
		}
	}
}

func TestEarlyStoppingFindsAttentionOnlyWhereThereIsSome(t *testing.T) {
	g := wideClusters(1000, 4)
	for name, weight := range map[string]func(int) float64{
		"even":   func(int) float64 { return 1 },
		"uneven": func(k int) float64 { return float64(k%4) * float64(k%4) },
	} {
		want := truth(t, LinearPrototype, g, `"sensitivity": 30`, weight)
		drawn := answered(g, want, 3, 1)
		stopped := excess(g, want, fitOne(t, LinearPrototype, drawn, shrunk).LogP)
		plain := excess(g, want, fitOne(t, LinearPrototype, drawn, models.Options{PointEstimates: true}).LogP)
		even := excess(g, want, fitOne(t, ClassicPrototype, drawn, models.Options{PointEstimates: true}).LogP)
		t.Log(name, stopped, plain, even)
		if name == "even" && stopped > plain/4 || name == "uneven" && stopped > min(plain, even/2) {
			t.Errorf("%s attention: the excess nll is %g stopped early, %g at the optimum, and %g with even attention", name, stopped, plain, even)
		}
	}
}

// A sample of the memory misses the nearest neighbours, which decide these answers.
func TestEarlyStoppingFindsASharpExemplarModel(t *testing.T) {
	const stimuli, latent = 2000, 6
	g, random := clusters(1, stimuli, models.ManyDimensions, 2), rand.New(rand.NewPCG(1, 2))
	for i := range stimuli {
		row := g.Features.Row(i)
		for k := range row {
			if row[k] = random.NormFloat64(); k >= latent {
				row[k] = row[k%latent] + 0.05*row[k]
			}
		}
	}
	want := truth(t, ExemplarAttention, g, `"sensitivity": 40, "gamma": 1`, func(int) float64 { return 1 })
	r := fitOne(t, ExemplarAttention, answered(g, want, 20, 1), shrunk)
	guessing := excess(g, want, slices.Repeat([]float64{-math.Ln2}, len(want)))
	t.Log(excess(g, want, r.LogP), guessing, find(r, sensitivity, "").Value, r.Epochs)
	if got := excess(g, want, r.LogP); got > guessing/50 {
		t.Errorf("the excess nll is %g, where guessing has %g", got, guessing)
	}
	near(t, "sensitivity", find(r, sensitivity, "").Value, 40, 8)
}

func TestEarlyStoppingIgnoresHeldOutAnswersAndThreads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []struct {
		preset  Preset
		stimuli int
	}{{QuadraticPrototype, 600}, {ExemplarAttention, 2000}} {
		g, options := wideClusters(c.stimuli, 2), models.Options{RidgeByCV: true, Folds: 2}
		changed, held := g.WithCounts(slices.Clone(g.Counts)), must(crossval.Default([]*models.Group{g}, 2, 0))[0].Rows(0, 2).Items
		for _, item := range held {
			changed.Counts[2*item], changed.Counts[2*item+1] = 3*g.Counts[2*item+1], g.Counts[2*item]
		}
		runtime.GOMAXPROCS(3)
		before, after := fitOne(t, c.preset, g, options), fitOne(t, c.preset, changed, options)
		for _, item := range held {
			if at := 2 * item; before.Epochs == 0 || before.HeldoutLogP[at] != after.HeldoutLogP[at] || before.LogP[at] == after.LogP[at] {
				t.Fatalf("%s: held out %v, then %v; fitted %v, then %v", c.preset.Called, before.HeldoutLogP[at], after.HeldoutLogP[at], before.LogP[at], after.LogP[at])
			}
		}
		runtime.GOMAXPROCS(1)
		if !reflect.DeepEqual(fitOne(t, c.preset, g, shrunk).LogP, before.LogP) {
			t.Errorf("%s: one thread and three differ", c.preset.Called)
		}
	}
}

func TestWhichFitsAreWide(t *testing.T) {
	for _, c := range []struct {
		preset        Preset
		params        string
		stimuli, dims int
		wide          bool
	}{
		{GCM, "", 20, 32, false}, {GCM, "", 20, 33, true}, {GCM, "", 329, 33, true}, {GCM, "", 330, 33, false},
		{GCM, `{"attention": "equal"}`, 20, 100, false}, {Exemplar, "", 20, 100, false}, {QuadraticPrototype, "", 20, 11, true},
		{GCM, "", 5200, 511, false}, {GCM, "", 5200, 512, true}, {LinearPrototype, "", 5200, 512, false},
	} {
		if estimate.IsWide(c.preset, []*models.Group{clusters(1, c.stimuli, c.dims, 3)}, models.Options{Params: c.params}) != c.wide {
			t.Errorf("%+v is wrong", c)
		}
	}
	if r := fitOne(t, GCM, clusters(1, 2, 40, 2).WithCounts([]float64{1, 1, 1, 1}), models.Options{RidgeByCV: true, Params: `{"background": 1}`}); r.Ridge != 1e4 {
		t.Errorf("two stimuli get a ridge of %g", r.Ridge)
	}
}

func TestEarlyStoppingDoesNotFollowNoise(t *testing.T) {
	g := clusters(1, 200, 256, 3)
	chance := slices.Repeat([]float64{-math.Log(3)}, len(g.Counts))
	for _, preset := range []Preset{LinearPrototype, QuadraticPrototype, ExemplarAttention} {
		const studies = 60
		mean := 0.0
		for seed := range uint64(studies) {
			mean += excess(g, chance, fitOne(t, preset, answered(g, chance, 1, seed), shrunk).LogP) / studies
		}
		// The optimum of each parameter that has no effect costs half a nat, and two are not shrunk.
		if t.Log(200 * mean); 200*mean > 1 {
			t.Errorf("%s loses %g nats to guessing", preset.Called, 200*mean)
		}
	}
}

// A network's units are often 0 for nearly every picture.
func TestSparseDimensionsDoNotDrawAttention(t *testing.T) {
	g, random := clusters(1, 400, 64, 3), rand.New(rand.NewPCG(1, 2))
	for at := range g.Features.Values {
		stimulus, k := at/64, at%64
		g.Features.Values[at] = max(random.NormFloat64()-2, 0)
		if k%3 == g.Memories[0][stimulus].Category && k < 30 {
			g.Features.Values[at] = max(random.NormFloat64()-1.5, 0)
		} else if k >= 48 {
			g.Features.Values[at] = max(random.NormFloat64()-2.5, 0)
		}
	}
	want := truth(t, LinearPrototype, g, `"sensitivity": 1000`, func(int) float64 { return 1 })
	r := fitOne(t, LinearPrototype, answered(g, want, 20, 1), shrunk)
	guessing := excess(g, want, slices.Repeat([]float64{-math.Log(3)}, len(want)))
	if got := excess(g, want, r.LogP); got > guessing/10 {
		t.Errorf("the excess nll is %g, where guessing has %g", got, guessing)
	}
	for _, p := range r.Parameters {
		if p.Name == attention && p.Value > 3.0/64 {
			t.Errorf("%s has attention %g", p.Element, p.Value)
		}
	}
}

func TestManyIdsOfFewStimuliGetARidge(t *testing.T) {
	g := clusters(1, 240, 40, 3)
	for at := range g.Features.Values {
		g.Features.Values[at] = g.Features.Values[at%(9*40)]
	}
	if r := fitOne(t, LinearPrototype, g, shrunk); r.Epochs != 0 || !r.Converged {
		t.Errorf("%g epochs, converged %t", r.Epochs, r.Converged)
	}
}

func TestAFarOutStimulusIsNamedAndFitted(t *testing.T) {
	for _, preset := range []Preset{LinearPrototype, QuadraticPrototype, ExemplarAttention} {
		for _, normalize := range []string{"", models.ZScore, models.UnitLength} {
			g := clusters(1, 210, 40, 3)
			g = answered(g, truth(t, LinearPrototype, g, `"sensitivity": 10`, func(k int) float64 { return float64(1 + k%4) }), 20, 1)
			floats.Scale(300, g.Features.Row(40))
			models.NewNormalization(normalize, []*models.Features{g.Features}).Apply(g.Features, 0)
			r := fitOne(t, preset, g, models.Options{RidgeByCV: true, Folds: 3})
			named, guessing := strings.Contains(strings.Join(r.Warnings, ";"), ": s40"), r.N*math.Log(3)
			others := r.HeldoutNLL - nllOf(g.Counts[3*40:][:3], r.HeldoutLogP[3*40:][:3])
			if r.Epochs == 0 || max(r.NLL, others) > guessing || named == (normalize == models.UnitLength) {
				t.Errorf("%s, %q: nll %g and the others held out %g, where guessing has %g, with the warnings %q", preset.Called, normalize, r.NLL, others, guessing, r.Warnings)
			}
		}
	}
}

func TestAFarOutStimulusIsPredictedWithoutItsAnswers(t *testing.T) {
	g, options := clusters(1, 210, 40, 3), models.Options{RidgeByCV: true, Folds: 2}
	for i := range g.Items {
		g.Features.Row(i)[7] = 0 // whose weights are held at 0
	}
	floats.Scale(30, g.Features.Row(40))
	changed := g.WithCounts(slices.Clone(g.Counts))
	copy(changed.Counts[3*40:], []float64{50, 0, 0})
	before, after := fitOne(t, QuadraticPrototype, g, options), fitOne(t, QuadraticPrototype, changed, options)
	if at := 3 * 40; before.HeldoutLogP[at] != after.HeldoutLogP[at] || after.LogP[at] < math.Log(0.9) || before.LogP[at] > math.Log(0.5) || after.NLL > 0.9*after.N*math.Log(3) {
		t.Errorf("held out %v, then %v; fitted %v, then %v", before.HeldoutLogP[at], after.HeldoutLogP[at], before.LogP[at], after.LogP[at])
	}
}

// rareFarCategory has one stimulus in twenty in a category of their own, far from the rest.
func rareFarCategory() *models.Group {
	g := clusters(1, 400, 48, 4)
	for i := 3; i < len(g.Items); i += 4 {
		if i%20 == 3 {
			floats.AddConst(6, g.Features.Row(i))
		} else {
			g.Memories[0][i].Category = i / 4 % 3
		}
	}
	return g
}

func TestARareFarCategoryIsPredicted(t *testing.T) {
	g := rareFarCategory()
	g = answered(g, truth(t, LinearPrototype, g, `"sensitivity": 12`, func(k int) float64 { return float64(1 + k%4) }), 1, 1)
	for _, preset := range []Preset{LinearPrototype, QuadraticPrototype, ExemplarAttention} {
		r := fitOne(t, preset, g, models.Options{RidgeByCV: true, Folds: 3})
		for item := 3; item < len(g.Items); item += 20 {
			if p := math.Exp(r.HeldoutLogP[4*item+3]); p < 0.99 {
				t.Fatalf("%s gives stimulus %d its category with probability %g", preset.Called, item, p)
			}
		}
	}
}

func TestAFoldThatStopsEarlyIsAFitWithoutItsAnswers(t *testing.T) {
	g := rareFarCategory()
	plan := must(crossval.Default([]*models.Group{g}, 2, 0))[0]
	for _, preset := range []Preset{LinearPrototype, QuadraticPrototype, ExemplarAttention} {
		folded, alone := fitOne(t, preset, g, models.Options{RidgeByCV: true, Folds: 2}), fitOne(t, preset, g.WithCounts(plan.Without(g, 0).Counts), shrunk)
		for _, item := range plan.Rows(0, 4).Items {
			near(t, preset.Called, math.Exp(folded.HeldoutLogP[4*item]), math.Exp(alone.LogP[4*item]), 1e-4)
		}
	}
}

func TestAFoldMayLearnFromFarOutStimuliAlone(t *testing.T) {
	g := rareFarCategory()
	kinds := make([]int, len(g.Items))
	for i := 3; i < len(kinds); i += 20 {
		kinds[i] = 1
	}
	g.Blocks = g.UnitsOf(kinds)
	if r := fitOne(t, LinearPrototype, g, models.Options{RidgeByCV: true, Folds: 2}); math.IsNaN(r.HeldoutNLL) {
		t.Error("there is no held-out nll")
	}
}

// Many categories fill several panels, and long runs of attention take the vector routines.
func TestManyCategoriesFindTheirAttention(t *testing.T) {
	g := wideClusters(700, 70)
	want := truth(t, LinearPrototype, g, `"sensitivity": 60`, func(k int) float64 { return float64(k % 4) })
	drawn := answered(g, want, 30, 1)
	r := fitOne(t, LinearPrototype, drawn, shrunk)
	if got, even := excess(g, want, r.LogP), excess(g, want, fitOne(t, ClassicPrototype, drawn, models.Options{PointEstimates: true}).LogP); got > even/4 {
		t.Errorf("the excess nll is %g, and %g with even attention", got, even)
	}
	few := *g
	few.Items, few.Features = g.Items[:2], &models.Features{Dimensions: g.Features.Dimensions, Values: g.Features.Doubles()}
	for cell, want := range reference(LinearPrototype, &few, nil, r.Parameters) {
		near(t, "log p", r.LogP[cell], want, 1e-6)
	}
}
