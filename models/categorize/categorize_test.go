package categorize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// simulated has clustered stimuli, each in memory with some strength and judged 30 times.
func simulated(seed uint64, stimuli, dims, categories, memories int) *models.Group {
	random := rand.New(rand.NewPCG(seed, 0))
	g := &models.Group{Features: &models.Features{}, Memories: make([][]models.Trace, memories)}
	for k := range dims {
		g.Features.Dimensions = append(g.Features.Dimensions, fmt.Sprint("d", k))
	}
	for c := range categories {
		g.Outcomes = append(g.Outcomes, fmt.Sprint("d", c))
	}
	for i := range stimuli {
		g.Features.Stimuli = append(g.Features.Stimuli, fmt.Sprint(i))
		category, memory := i%categories, i/categories%memories
		for k := range dims {
			g.Features.Values = append(g.Features.Values, 5+random.NormFloat64()+math.Sin(float64(category*(k+2))))
		}
		g.Items = append(g.Items, models.Item{Probe: i, Memory: memory})
		g.Memories[memory] = append(g.Memories[memory], models.Trace{Stimulus: i, Category: category, Strength: float64(1 + i%3)})
	}
	var all []float64
	for i := range stimuli {
		logP := make([]float64, categories)
		for c := range logP {
			for k, y := range g.Features.Row(i) {
				logP[c] += (y - 5) * math.Sin(float64(c*(k+2))) * float64(k%3) / math.Sqrt(float64(dims))
			}
		}
		floats.AddConst(-floats.LogSumExp(logP), logP)
		all = append(all, logP...)
	}
	return answered(g, all, 30, random.Uint64())
}

type variant struct {
	preset  Preset
	params  string
	periods map[string]float64
}

func (v variant) String() string { return fmt.Sprint(v.preset.Called, v.params, v.periods) }

const everythingFree = `{"bias": "free", "lapse": "free", "shape": "free", "metric": "free"}`

var variants = []variant{
	{ClassicPrototype, "", nil}, {LinearPrototype, "", nil}, {QuadraticPrototype, "", nil}, {Exemplar, "", nil}, {ExemplarAttention, "", nil},
	{GCM, "", nil}, {Prototype, "", nil}, {Baseline, `{"bias": "free"}`, nil}, {BaselineLogits, `{"lapse": "free"}`, nil},
	{GCM, `{"metric": 1, "gamma": "free", "lapse": 0.1}`, map[string]float64{"d1": 3}},
	{GCM, `{"sensitivity": 2, "attention": "equal", "gamma": "free"}`, nil},
	{Prototype, `{"metric": 1}`, map[string]float64{"d0": 7}},
	{Prototype, `{"attention": {"d0": 0.2}, "sensitivity": {"min": 0.1, "max": 9}}`, nil},
	{QuadraticPrototype, `{"attention": "equal"}`, nil},
	{QuadraticPrototype, everythingFree, nil},
	{ExemplarAttention, everythingFree, nil},
	{Exemplar, `{"background": "free"}`, nil}, {Baseline, `{"background": "free"}`, nil}, {QuadraticPrototype, `{"background": 0.1}`, nil},
	{GCM, `{"background": "free", "shape": "free", "lapse": "free"}`, nil},
	{Prototype, `{"background": "free", "gamma": "free"}`, nil},
	{ClassicPrototype, `{"background": "free", "sensitivity": 0.5}`, nil},
}

// at returns a variant's objective, and a random point away from every bound.
func (v variant) at(g *models.Group, seed uint64) (*objective, []float64) {
	f := must(v.preset.newFamily(g, models.Options{Periods: v.periods}))
	if err := f.load(); err != nil {
		panic(err)
	}
	layout := must(f.Layout(must(param.Parse(v.params))))
	random, u := rand.New(rand.NewPCG(seed, 1)), make([]float64, layout.Slots())
	for i := range u {
		u[i] = 0.2 + 0.3*random.Float64()
	}
	values, x := layout.Initial(), make([]float64, len(layout.Coordinates))
	layout.Draw(u, values)
	layout.Locate(values, x)
	layout.Values(x, values)
	return f.newObjective(f.newColumns(layout, layout.Frees(attention)), g.Counts), values
}

func evaluate(t *testing.T, o *objective, values []float64, need optimize.Need) *optimize.Point {
	t.Helper()
	point := new(optimize.Point)
	point.Reset(o.layout.Slots(), need)
	if err := o.Evaluate(t.Context(), values, need, point); err != nil {
		t.Fatal(err)
	}
	return point
}

func TestDerivativesAgainstFiniteDifferencesOfTheReference(t *testing.T) {
	for seed, v := range variants {
		for _, selfMatch := range []bool{false, true} {
			g := simulated(uint64(seed), 24, 4, 3, 2)
			g.SelfMatch = selfMatch
			o, values := v.at(g, uint64(seed))
			checkDerivatives(t, fmt.Sprint(v, selfMatch), v, o, values)
		}
	}
}

// With more than maxPerBlock columns, the information is summed in other ways.
func TestDerivativesOfManyParameters(t *testing.T) {
	for _, v := range []variant{{QuadraticPrototype, "", nil}, {QuadraticPrototype, `{"bias": "free"}`, nil}} {
		o, values := v.at(simulated(1, 20, 34, 3, 1), 1)
		checkDerivatives(t, v.String(), v, o, values)
	}
}

func checkDerivatives(t *testing.T, name string, v variant, o *objective, values []float64) {
	t.Helper()
	g, slots := o.group, o.layout.Slots()
	logPAt := func(values []float64) []float64 {
		return reference(v.preset, g, v.periods, o.layout.Parameters(values))
	}
	logP := logPAt(values)
	gradient, jacobian := make([]float64, slots), make([][]float64, slots)
	for i, value := range values {
		if slot := o.layout.Slot(i); slot >= 0 {
			up, down, step := slices.Clone(values), slices.Clone(values), 1e-5*value
			up[i], down[i] = value+step, value-step
			jacobian[slot] = floats.SubTo(make([]float64, len(logP)), logPAt(up), logPAt(down))
			floats.Scale(1/(2*step), jacobian[slot])
			gradient[slot] = nllOf(g.Counts, jacobian[slot])
		}
	}
	information := make([]float64, slots*slots)
	for at := range information {
		for cell, own := range logP {
			information[at] += 30 * math.Exp(own) * jacobian[at/slots][cell] * jacobian[at%slots][cell]
		}
	}
	for _, need := range []optimize.Need{optimize.Value, optimize.Gradient, optimize.Information} {
		got := evaluate(t, o, values, need)
		if want := nllOf(g.Counts, logP); math.Abs(got.Value/want-1) > 1e-12 {
			t.Errorf("%s: nll %v, want %v", name, got.Value, want)
		}
		if need >= optimize.Gradient && !floats.EqualApprox(got.Gradient, gradient, 1e-5) {
			t.Errorf("%s: gradient\n%v, want\n%v", name, got.Gradient, gradient)
		}
		if need == optimize.Information && floats.Distance(got.Curvature, information, 2) > 1e-6*floats.Norm(information, 2) {
			t.Errorf("%s: the information is off by %v of %v", name, floats.Distance(got.Curvature, information, 2), floats.Norm(information, 2))
		}
	}
}

func TestFastPathsAgreeWithTheReference(t *testing.T) {
	for _, c := range []struct {
		variant
		stimuli, dims, categories int
	}{
		{variant{preset: ExemplarAttention}, 300, 20, 4}, {variant{preset: Exemplar}, 300, 20, 4},
		{variant{GCM, `{"metric": 1}`, nil}, 300, 20, 4}, {variant{preset: GCM}, 300, 20, 4},
		{variant{GCM, `{"background": "free"}`, nil}, 300, 20, 4}, {variant{LinearPrototype, `{"background": "free"}`, nil}, 300, 150, 13},
		{variant{preset: LinearPrototype}, 300, 150, 13}, {variant{preset: QuadraticPrototype}, 300, 150, 13},
	} {
		g := simulated(2, c.stimuli, c.dims, c.categories, 1)
		floats.AddConst(1000, g.Features.Values)
		o, values := c.at(g, 2)
		if !o.large {
			t.Fatalf("%s does not take the fast path", c)
		}
		fast := evaluate(t, o, values, optimize.Gradient)
		want := reference(c.preset, g, nil, o.layout.Parameters(values))
		if nll := nllOf(g.Counts, want); math.Abs(fast.Value/nll-1) > 1e-5 {
			t.Errorf("%s: nll %v, want %v", c, fast.Value, nll)
		}
		for cell, got := range must(estimate.Predict(t.Context(), c.preset, g, o.layout.Parameters(values), models.Options{})) {
			if math.Abs(math.Exp(got)-math.Exp(want[cell])) > 1e-4 {
				t.Fatalf("%s: probability %v, want %v", c, math.Exp(got), math.Exp(want[cell]))
			}
		}
		o.large = false
		if exact := evaluate(t, o, values, optimize.Gradient); floats.Distance(fast.Gradient, exact.Gradient, 2) > 1e-4*floats.Norm(exact.Gradient, 2) {
			t.Errorf("%s: the fast gradient is off", c)
		}
	}
}

func fitOne(t *testing.T, preset Preset, g *models.Group, options models.Options) models.Result {
	t.Helper()
	result := must(estimate.Fit(t.Context(), preset, []*models.Group{g}, options))[0]
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result
}

func TestFitsReportWhatTheirParametersGive(t *testing.T) {
	for seed, v := range variants {
		g := simulated(uint64(seed), 60, 4, 3, 1)
		fit := fitOne(t, v.preset, g, models.Options{Params: v.params, Periods: v.periods, Folds: 3})
		if want := reference(v.preset, g, v.periods, fit.Parameters); !floats.EqualApprox(fit.LogP, want, 1e-9) || math.Abs(fit.NLL-nllOf(g.Counts, want)) > 1e-6 {
			t.Errorf("%s: nll %v, but its parameters give %v", v, fit.NLL, nllOf(g.Counts, want))
		}
		if !(fit.HeldoutNLL > fit.NLL) {
			t.Errorf("%s: held out %v, fitted %v", v, fit.HeldoutNLL, fit.NLL)
		}
	}
}

func TestParameterCounts(t *testing.T) {
	const d, k = 5, 3
	for want, preset := range map[int]Preset{1: ClassicPrototype, 2: Exemplar, d: LinearPrototype, d + 1: ExemplarAttention, d + k - 1: GCM, k * d: QuadraticPrototype} {
		if got := fitOne(t, preset, simulated(1, 30, d, k, 1), models.Options{}).K; got != want {
			t.Errorf("%s: k = %d, want %d", preset.Called, got, want)
		}
	}
}

func TestAFarProbe(t *testing.T) {
	g := &models.Group{
		Features: &models.Features{Dimensions: []string{"x", "y"}, Stimuli: []string{"a", "b", "far"}, Values: []float64{0, 0, 1, 0, 30, 0}},
		Outcomes: []string{"A", "B"}, SelfMatch: true, Items: []models.Item{{Probe: 2}}, Counts: []float64{1, 0},
		Memories: [][]models.Trace{{{Stimulus: 0, Category: 0, Strength: 1}, {Stimulus: 1, Category: 1, Strength: 1}}},
	}
	for _, preset := range []Preset{Exemplar, ClassicPrototype} {
		if got := fitOne(t, preset, g, models.Options{Params: `{"sensitivity": 2, "gamma": 1}`}).LogP[0]; math.Abs(got+59) > 1e-9 {
			t.Errorf("%s: ln P(A) = %v, want −59", preset.Called, got)
		}
	}
}

func TestMovingTheSpaceChangesNothing(t *testing.T) {
	for _, preset := range []Preset{GCM, Prototype, QuadraticPrototype, ExemplarAttention} {
		options := models.Options{Periods: map[string]float64{"d0": 9}}
		g := simulated(3, 45, 3, 3, 1)
		g.SelfMatch = true
		before := fitOne(t, preset, g, options)
		for i, value := range g.Features.Values {
			if g.Features.Values[i] = value + 1000; i%3 == 0 {
				g.Features.Values[i] = math.Mod(value+4, 9)
			}
		}
		if after := fitOne(t, preset, g, options); math.Abs(after.NLL-before.NLL) > 1e-5 {
			t.Errorf("%s: nll %v, then %v", preset.Called, before.NLL, after.NLL)
		}
	}
}

func TestNoiseDoesNotPredictItsOwnLabels(t *testing.T) {
	g, random := simulated(4, 200, 30, 2, 1), rand.New(rand.NewPCG(4, 4))
	for i := range g.Features.Values {
		g.Features.Values[i] = random.NormFloat64()
	}
	for cell := range g.Counts {
		g.Counts[cell] = float64(1 - (cell/2+cell)%2) // one answer, the label
	}
	chance := 200 * math.Ln2
	leftOut := fitOne(t, Exemplar, g, models.Options{}).NLL
	g.SelfMatch = true
	if matched := fitOne(t, Exemplar, g, models.Options{}).NLL; leftOut < chance-5 || matched > 1 {
		t.Errorf("nll %v left out and %v with self-match; chance is %v", leftOut, matched, chance)
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, preset := range []Preset{ExemplarAttention, LinearPrototype, QuadraticPrototype} {
		g := simulated(5, 1500, 40, 10, 1)
		var logP [2][]float64
		for i, threads := range []int{1, 5} {
			runtime.GOMAXPROCS(threads)
			logP[i] = fitOne(t, preset, g, models.Options{}).LogP
		}
		if !slices.Equal(logP[0], logP[1]) {
			t.Errorf("%s depends on the number of threads", preset.Called)
		}
	}
}

func TestRidgeShrinksAttention(t *testing.T) {
	g := simulated(6, 40, 12, 2, 1)
	unevenness := func(options models.Options) (sum float64) {
		for _, p := range fitOne(t, ExemplarAttention, g, options).Parameters {
			if p.Name == attention {
				sum += math.Abs(p.Value - 1.0/12)
			}
		}
		return sum
	}
	if none, some, heavy := unevenness(models.Options{}), unevenness(models.Options{Ridge: 10}), unevenness(models.Options{Ridge: 1e6}); !(none > some && some > heavy && heavy < 0.01) {
		t.Errorf("attention departs from uniform by %v, %v and %v", none, some, heavy)
	}
}

func TestSharedParameters(t *testing.T) {
	a, b := simulated(7, 30, 3, 2, 1), simulated(8, 30, 3, 2, 1)
	total := func(params string) (nll float64, k int, results []models.Result) {
		results = must(estimate.Fit(t.Context(), GCM, []*models.Group{a, b}, models.Options{Params: params}))
		return results[0].NLL + results[1].NLL, results[0].K + results[1].K, results
	}
	// Sharing everything is one fit to both groups, each with its own memory.
	both := &models.Group{Features: new(*a.Features), Outcomes: a.Outcomes, Memories: [][]models.Trace{a.Memories[0], nil}, Items: slices.Clone(a.Items), Counts: slices.Concat(a.Counts, b.Counts)}
	both.Features.Stimuli, both.Features.Values = slices.Concat(a.Features.Stimuli, b.Features.Stimuli), slices.Concat(a.Features.Values, b.Features.Values)
	for i, trace := range b.Memories[0] {
		trace.Stimulus += 30
		both.Memories[1], both.Items = append(both.Memories[1], trace), append(both.Items, models.Item{Probe: 30 + i, Memory: 1})
	}
	pooled := fitOne(t, GCM, both, models.Options{})
	all, k, results := total(`{"sensitivity": "shared", "attention": "shared", "bias": "shared"}`)
	if math.Abs(all-pooled.NLL) > 1e-4 || k != pooled.K {
		t.Errorf("sharing all: nll %v with k = %d, want %v with %d", all, k, pooled.NLL, pooled.K)
	}
	for i, p := range results[1].Parameters {
		if want := pooled.Parameters[i].StdError; math.Abs(p.StdError/want-1) > 0.01 {
			t.Errorf("%s: standard error %v, want %v", p.Name, p.StdError, want)
		}
	}
	apart, _, _ := total("")
	if some, k, _ := total(`{"attention": "shared"}`); some < apart || some > all || k != 6 {
		t.Errorf("sharing attention: nll %v with k = %d, not between %v and %v", some, k, apart, all)
	}
}

func TestNesting(t *testing.T) {
	g := simulated(9, 12, 3, 2, 1)
	for _, c := range []struct {
		outer, inner variant
		want         bool
	}{
		{variant{preset: LinearPrototype}, variant{preset: ClassicPrototype}, true},
		{variant{preset: QuadraticPrototype}, variant{preset: LinearPrototype}, true},
		{variant{preset: LinearPrototype}, variant{preset: QuadraticPrototype}, false},
		{variant{preset: ExemplarAttention}, variant{preset: Exemplar}, true},
		{variant{preset: ExemplarAttention}, variant{preset: LinearPrototype}, false},
		{variant{preset: GCM}, variant{preset: Exemplar}, false},
		{variant{GCM, `{"background": "free"}`, nil}, variant{preset: GCM}, true},
		{variant{ClassicPrototype, `{"background": "free"}`, nil}, variant{preset: ClassicPrototype}, true},
		{variant{LinearPrototype, `{"background": "free"}`, nil}, variant{preset: ClassicPrototype}, true},
		{variant{LinearPrototype, `{"background": "free"}`, nil}, variant{ClassicPrototype, `{"background": "free"}`, nil}, false},
		{variant{preset: LinearPrototype}, variant{ClassicPrototype, `{"background": 0.1}`, nil}, false},
		{variant{GCM, `{"gamma": "free"}`, nil}, variant{preset: GCM}, true},
		{variant{GCM, `{"gamma": {"min": 2, "max": 5}}`, nil}, variant{preset: GCM}, false},
		{variant{GCM, `{"gamma": "free", "lapse": "free", "bias": "equal"}`, nil}, variant{preset: GCM}, false},
	} {
		outer, inner := must(estimate.NewForm(c.outer.preset, g, models.Options{Params: c.outer.params})), must(estimate.NewForm(c.inner.preset, g, models.Options{Params: c.inner.params}))
		if got := outer.Nests(inner, false, param.Sharing{}); got != c.want {
			t.Errorf("%s nests %s: %v", c.outer, c.inner, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	for params, want := range map[string]string{
		`{"gamma": "free"}`:          "gamma and sensitivity are one parameter",
		`{"lapse": 1.5}`:             "lapse must be between 0 and 1",
		`{"attention": [-1, 1, 1]}`:  "attention[d0] must be between 0 and 1",
		`{"attention": [0.5, 0.5]}`:  "needs 3 values",
		`{"sharpness": 1}`:           "choose from",
		`{"attention": {"hue": 1}}`:  "choose from d0, d1, d2",
		`{"attention": [.5, .5, 0]}`: "JSON",
	} {
		_, err := estimate.Fit(t.Context(), Prototype, []*models.Group{simulated(1, 12, 3, 2, 1)}, models.Options{Params: params})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", params, err, want)
		}
	}
}
