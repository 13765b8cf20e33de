package recognize

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
	"catdb/models/recognize/simulator"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func near(t *testing.T, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %.2g", name, got, want, tolerance)
	}
}

func tryFit(t *testing.T, model models.Model, g *models.Group, options models.Options) (models.Result, error) {
	results, err := estimate.Fit(t.Context(), model, []*models.Group{g}, options)
	if err != nil {
		return models.Result{}, err
	}
	return results[0], results[0].Err
}

func fit(t *testing.T, model models.Model, g *models.Group, options models.Options) models.Result {
	t.Helper()
	r, err := tryFit(t, model, g, options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func named(r models.Result, name string) []models.Parameter {
	return slices.DeleteFunc(slices.Clone(r.Parameters), func(p models.Parameter) bool { return p.Name != name })
}

func byName(p *simulator.Parameters) map[string][]float64 {
	return map[string][]float64{
		"noise": p.Noise, "weight": p.Weight, "recency": p.Recency, "homogeneity": {p.Homogeneity},
		"sensitivity": {p.Sensitivity}, "shape": {p.Shape}, "metric": {p.Metric},
	}
}

func fixing(p *simulator.Parameters) string {
	text, _ := json.Marshal(byName(p))
	return string(text)
}

// truth is a participant who, unlike the paper's, says "yes" more to homogeneous lists.
func truth(longest int) *simulator.Parameters {
	p := &simulator.Parameters{Noise: []float64{0.08, 0.16}, Weight: []float64{1, 0.6}, Homogeneity: 0.6, Sensitivity: 9, Shape: 1.5, Metric: 2}
	for lag := range longest {
		p.Recency = append(p.Recency, 0.5+0.5*math.Pow(0.6, float64(lag)))
	}
	return p
}

// simulated returns a design with n answers a list from truth.
func simulated(lengths []int, listsEach, n int, seed uint64) *models.Group {
	random := seeded(seed)
	g := randomDesign(2, lengths, listsEach, random)
	pYes, _ := plainPYes(g, truth(slices.Max(lengths)), 16*n, random)
	answer(g, pYes, n, random)
	return g
}

func TestProbabilitiesMatchThePlainDefinition(t *testing.T) {
	for name, test := range map[string]struct {
		lengths       []int
		shape, metric float64
		period        float64
	}{
		"euclidean": {[]int{1, 2, 5}, 1.5, 2, 0}, "gaussian": {[]int{3}, 2, 2, 0}, "city block": {[]int{3}, 1, 1, 0},
		"circular": {[]int{3}, 1, 2, 0.7}, "circular, any metric": {[]int{2}, 0.8, 2.6, 0.7}, "long": {[]int{30}, 2, 2, 0},
	} {
		random, p := seeded(1), truth(slices.Max(test.lengths))
		p.Shape, p.Metric, p.Periods = test.shape, test.metric, []float64{0, test.period}
		g, options := randomDesign(2, test.lengths, 4, random), models.Options{Params: fixing(p)}
		if test.period > 0 {
			options.Periods = map[string]float64{"x1": test.period}
		}
		draws := 60000 / len(p.Recency)
		want, _ := plainPYes(g, p, draws, random)
		r := fit(t, NEMO{}, g, options)
		for i := range want {
			near(t, name, math.Exp(r.LogP[2*i+models.Yes]), want[i], 2/math.Sqrt(float64(draws)))
		}
	}
}

// checkGradient compares an objective's gradient with central differences.
func checkGradient(t *testing.T, o estimate.Objective, layout *param.Layout, values []float64, step, tolerance float64) {
	t.Helper()
	evaluate := func(need optimize.Need) (point optimize.Point) {
		point.Reset(layout.Slots(), need)
		if err := o.Evaluate(t.Context(), values, need, &point); err != nil {
			t.Fatal(err)
		}
		return point
	}
	at := evaluate(optimize.Curvature)
	for i, value := range values {
		if slot := layout.Slot(i); slot >= 0 {
			h := step * math.Abs(value)
			values[i] = value + h
			rise := evaluate(optimize.Value).Value
			values[i] = value - h
			rise -= evaluate(optimize.Value).Value
			values[i] = value
			size := math.Abs(at.Gradient[slot]) + math.Sqrt(at.Curvature[slot*layout.Slots()+slot])
			near(t, "slope of "+layout.Entries[i].Label(), at.Gradient[slot], rise/(2*h), tolerance*size)
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	g := simulated([]int{1, 2, 4}, 6, 10, 2)
	for _, options := range []models.Options{
		{Params: `{"lapse": {"start": 0.05}}`},
		{Params: `{"shape": 2}`, Objective: "rmsd"},
		{Params: `{"criterion": {"1": "free", "2": 0.4}}`, Periods: map[string]float64{"x0": 1}},
		{Params: `{"metric": {"start": 1.7}, "weight": {"x0": "free"}, "recency": {"0": "free"}}`},
	} {
		settings, err := param.Parse(options.Params)
		if err != nil {
			t.Fatal(err)
		}
		d, err := newDesign(g, options.Periods)
		if err != nil {
			t.Fatal(err)
		}
		likelihood := &noisyExemplars{d, options}
		layout, err := likelihood.Layout(settings)
		if err != nil {
			t.Fatal(err)
		}
		f := likelihood.newFitting(layout)
		values := f.layout.Initial()
		values[f.evidenceValues()-4] = -0.3 // homogeneity
		simd.Each(func(level simd.Level) {
			t.Run(level.String()+options.Params, func(t *testing.T) {
				o, err := f.newObjective(g.Counts, fidelity{128, 0.3})
				if err != nil {
					t.Fatal(err)
				}
				checkGradient(t, o, f.layout, values, 3e-3, 5e-3)
			})
		})
	}
}

func TestRecoversAnotherDesign(t *testing.T) {
	g := simulated([]int{2, 5, 7}, 70, 40, 3)
	r := fit(t, NEMO{}, g, models.Options{})
	if !r.Converged || r.Warnings != nil || r.K != 12 || r.NLLError > 0.5 {
		t.Errorf("converged %v, k %d, error %v, warnings %q", r.Converged, r.K, r.NLLError, r.Warnings)
	}
	for name, values := range byName(truth(7)) {
		for i, p := range named(r, name) {
			if p.Free {
				near(t, name, p.Value, values[i], min(3*p.StdError, 0.3*values[i]))
			}
		}
	}
	if plain := fit(t, NEMO{}, g, models.Options{Params: `{"homogeneity": 0}`}); plain.NLL < r.NLL+10 {
		t.Errorf("nll %v without homogeneity, and %v with it", plain.NLL, r.NLL)
	}
	free := fit(t, NEMO{}, g, models.Options{Params: `{"criterion": "free"}`})
	near(t, "nll with free criteria", free.NLL, r.NLL-3, 4)
	for i, p := range named(free, "criterion") {
		near(t, "criterion", p.Value, named(r, "criterion")[i].Value, 4*p.StdError)
	}
}

// Most draws have no evidence at all, and the criterion is close to them.
func TestFitsSteepSimilarity(t *testing.T) {
	random, p := seeded(10), truth(2)
	p.Noise, p.Sensitivity, p.Shape = []float64{0.25, 0.3}, 600, 2
	g := randomDesign(2, []int{2}, 200, random)
	pYes, _ := plainPYes(g, p, 2000, random)
	answer(g, pYes, 15, random)
	generating := fit(t, NEMO{}, g, models.Options{Params: fixing(p)})
	near(t, "nll", fit(t, NEMO{}, g, models.Options{PointEstimates: true}).NLL, generating.NLL-4, 5)
}

func TestMonteCarloErrorIsCalibrated(t *testing.T) {
	g := simulated([]int{2, 3}, 20, 30, 4)
	var nlls, reported []float64
	for seed := range int64(40) {
		r := fit(t, NEMO{}, g, models.Options{Params: fixing(truth(3)), Seed: seed})
		nlls, reported = append(nlls, r.NLL), append(reported, r.NLLError)
	}
	near(t, "scatter over reported error", stat.StdDev(nlls, nil)/stat.Mean(reported, nil), 1, 0.35)
}

func TestResultsIgnoreThreadsAndOrigin(t *testing.T) {
	g := simulated([]int{1, 3}, 20, 4, 5)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, optimizer := range []string{"default", "genetic"} {
		runtime.GOMAXPROCS(1)
		alone := fit(t, NEMO{}, g, models.Options{Optimizer: optimizer})
		runtime.GOMAXPROCS(4)
		if many := fit(t, NEMO{}, g, models.Options{Optimizer: optimizer}); !slices.Equal(alone.LogP, many.LogP) {
			t.Errorf("%s: nll %v on one thread, %v on four", optimizer, alone.NLL, many.NLL)
		}
	}
	options := models.Options{Params: fixing(truth(3)), Periods: map[string]float64{"x1": 1}}
	before := fit(t, NEMO{}, g, options)
	for i := range g.Features.Stimuli {
		row := g.Features.Row(i)
		row[0], row[1] = row[0]+1e6, math.Mod(row[1]+0.37, 1)
	}
	near(t, "nll after a shift and a rotation", fit(t, NEMO{}, g, options).NLL, before.NLL, 1e-3)
}

func TestUnitsDoNotMatter(t *testing.T) {
	for _, model := range []models.Model{NEMO{}, GCM{}} {
		for _, params := range []string{`{"shape": "free"}`, `{"shape": 2}`} {
			g, options := simulated([]int{2, 4}, 30, 10, 6), models.Options{Params: params, PointEstimates: true}
			want := fit(t, model, g, options).NLL
			for _, unit := range []float64{1e4, 1e-8} {
				floats.Scale(unit, g.Features.Values)
				near(t, model.Info().Name+params+" in other units", fit(t, model, g, options).NLL, want, 0.5)
			}
		}
	}
}

func TestPredictsUnseenLists(t *testing.T) {
	g := simulated([]int{1, 3}, 20, 4, 7)
	r := fit(t, NEMO{}, g, models.Options{Folds: 4})
	if !(r.HeldoutNLL > r.NLL && r.HeldoutNLL < r.N*math.Ln2) {
		t.Errorf("held-out nll %v beside nll %v", r.HeldoutNLL, r.NLL)
	}
	alone := &models.Group{Features: g.Features, Outcomes: g.Outcomes, Items: g.Items[3:4]}
	if logP, err := estimate.Predict(t.Context(), NEMO{}, alone, r.Parameters, models.Options{}); err != nil || !slices.Equal(logP, r.LogP[6:8]) {
		t.Errorf("one list alone: %v, %v; in the fit: %v", logP, err, r.LogP[6:8])
	}
	alone.Items = []models.Item{{Study: []int{1, 2}, Probe: 3}}
	if _, err := estimate.Predict(t.Context(), NEMO{}, alone, r.Parameters, models.Options{}); err == nil || !strings.Contains(err.Error(), "length 2") {
		t.Errorf("a length that was not fitted: %v", err)
	}
}

func TestMidpointsComeFromAnsweredLists(t *testing.T) {
	random, p := seeded(8), truth(2)
	g := randomDesign(2, []int{2}, 6, random)
	// One list three times as often, and one never, against a design that repeats and omits them.
	copy(g.Counts, []float64{12, 12, 0, 0})
	repeated := *g
	repeated.Items = append([]models.Item{g.Items[0], g.Items[0], g.Items[0]}, g.Items[2:]...)
	_, want := plainPYes(&repeated, p, 20000, random)
	near(t, "criterion", named(fit(t, NEMO{}, g, models.Options{Params: fixing(p)}), "criterion")[0].Value, want[2], 0.004)
}

func TestListsOfOneFixHomogeneityAndShape(t *testing.T) {
	if r := fit(t, NEMO{}, simulated([]int{1}, 30, 10, 9), models.Options{}); r.K != 4 {
		t.Errorf("k = %d, want two noises, a weight and sensitivity", r.K)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for want, spoil := range map[string]func(*models.Group, *models.Options){
		"length 3 have no lures":   func(g *models.Group, _ *models.Options) { g.Items[3].Target = true },
		"length 1 have no targets": func(g *models.Group, _ *models.Options) { clear(g.Counts[:2]) },
		"length 1 have no answers": func(g *models.Group, o *models.Options) { clear(g.Counts[:4]); o.Params = `{"criterion": "free"}` },
		"study list is empty":      func(g *models.Group, _ *models.Options) { g.Items[0].Study = nil },
		"at most 200":              func(g *models.Group, _ *models.Options) { g.Items[0].Study = make([]int, 201) },
		"weight[x1] must be":       func(_ *models.Group, o *models.Options) { o.Params = `{"weight": [1, -1]}` },
		"lapse must be":            func(_ *models.Group, o *models.Options) { o.Params = `{"lapse": 2}` },
		"recency needs 3 values":   func(_ *models.Group, o *models.Options) { o.Params = `{"recency": [1, 1]}` },
		"likelihood, rmsd":         func(_ *models.Group, o *models.Options) { o.Objective = "sse" },
		"default, genetic":         func(_ *models.Group, o *models.Options) { o.Optimizer = "simplex" },
		"x0, x1":                   func(_ *models.Group, o *models.Options) { o.Periods = map[string]float64{"hue": 360} },
	} {
		g, options := randomDesign(2, []int{1, 3}, 2, seeded(1)), models.Options{}
		spoil(g, &options)
		if _, err := tryFit(t, NEMO{}, g, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStopsWhenCancelled(t *testing.T) {
	for _, optimizer := range []string{"default", "genetic"} {
		ctx, cancel := context.WithCancel(t.Context())
		options := models.Options{Optimizer: optimizer, Progress: func(models.Progress) { cancel() }}
		if _, err := estimate.Fit(ctx, NEMO{}, []*models.Group{simulated([]int{2}, 10, 4, 1)}, options); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", optimizer, err)
		}
		cancel()
	}
}
