package recognize

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// rated has lists whose n answers each come from a model with fixed parameters.
func rated(t *testing.T, model models.Model, params string, lengths []int, lists int, n float64, random *rand.Rand) *models.Group {
	t.Helper()
	g := randomDesign(2, lengths, lists, random)
	g.Response, g.Outcomes = models.Rating, []string{"1", "2", "3", "4", "5"}
	g.Counts = slices.Repeat([]float64{1}, 5*len(g.Items))
	logP := fit(t, model, g, models.Options{Params: params}).LogP
	clear(g.Counts)
	for answer := range int(n) * len(g.Items) {
		cell := answer / int(n) * 5
		for u := random.Float64() - math.Exp(logP[cell]); u > 0 && cell%5 < 4; u -= math.Exp(logP[cell]) {
			cell++
		}
		g.Counts[cell]++
	}
	return g
}

const (
	gcmTruth       = `{"sensitivity": 5, "attention": [0.7, 0.3], "criterion": [0.3, 0.6, 0.9, 1.5], "gamma": 2, "recency": [1, 0.7, 0.4], "lapse": 0.05}`
	detectionTruth = `{"separation": 1.5, "spread": 1.3, "criterion": [-0.5, 0.3, 0.8, 1.7], "lapse": 0.05}`
	nemoTruth      = `{"noise": 0.15, "weight": 1, "recency": [1, 0.8, 0.8], "homogeneity": -0.3, "sensitivity": 3, "shape": 1,
		"criterion": [0.15, 0.3, 0.45, 0.6, 0.5, 0.75, 0.9, 1.1]}`
)

// plainPassed is the chance of passing each criterion, from the equations.
func plainPassed(model models.Model, g *models.Group, item models.Item, p map[string][]float64) (passed []float64) {
	for _, criterion := range p["criterion"] {
		switch {
		case model == GCM{}:
			sum, probe := 0.0, g.Features.Row(item.Probe)
			for i, studied := range item.Study {
				x, r := g.Features.Row(studied), p["metric"][0]
				powered := p["attention"][0]*math.Pow(math.Abs(x[0]-probe[0]), r) + p["attention"][1]*math.Pow(math.Abs(x[1]-probe[1]), r)
				sum += p["recency"][len(item.Study)-1-i] * math.Exp(-p["sensitivity"][0]*math.Pow(powered, p["shape"][0]/r))
			}
			passed = append(passed, 1/(1+math.Pow(criterion/sum, p["gamma"][0])))
		case item.Target:
			passed = append(passed, distuv.UnitNormal.CDF((p["separation"][0]-criterion)/p["spread"][0]))
		default:
			passed = append(passed, distuv.UnitNormal.CDF(-criterion))
		}
	}
	return passed
}

func plainLogP(model models.Model, g *models.Group, parameters []models.Parameter) (logP []float64) {
	p := map[string][]float64{}
	for _, own := range parameters {
		p[own.Name] = append(p[own.Name], own.Value)
	}
	for _, item := range g.Items {
		passed := slices.Concat([]float64{1}, plainPassed(model, g, item, p), []float64{0})
		for j := range g.Outcomes {
			logP = append(logP, math.Log((1-p["lapse"][0])*(passed[j]-passed[j+1])+p["lapse"][0]/float64(len(g.Outcomes))))
		}
	}
	return logP
}

func objectiveOf(t *testing.T, model models.Model, g *models.Group, options models.Options) (estimate.Objective, *param.Layout) {
	t.Helper()
	settings, err := param.Parse(options.Params)
	if err != nil {
		t.Fatal(err)
	}
	problem, err := estimate.NewProblem(t.Context(), model, g, options, settings)
	if err != nil {
		t.Fatal(err)
	}
	o, err := problem.Objective(g.Counts)
	if err != nil {
		t.Fatal(err)
	}
	return o, problem.Layout
}

func TestRatingDerivativesAgainstDifferencesOfTheEquations(t *testing.T) {
	g := rated(t, GCM{}, gcmTruth, []int{1, 3}, 10, 7, seeded(1))
	for params, model := range map[string]models.Model{
		`{"gamma": {"start": 1.7}, "recency": {"start": 0.6}}`:                             GCM{},
		`{"shape": "free", "metric": {"start": 1.6}, "lapse": {"start": 0.1}, "gamma": 2}`: GCM{},
		`{"sensitivity": 3, "attention": "equal", "recency": [1, 0, 0.5]}`:                 GCM{},
		`{"spread": {"start": 1.4}}`:                                                       UnequalVariance,
		`{"lapse": {"start": 0.1}}`:                                                        EqualVariance,
	} {
		o, layout := objectiveOf(t, model, g, models.Options{Params: params})
		values, slots := layout.Initial(), layout.Slots()
		at := func() []float64 { return plainLogP(model, g, layout.Parameters(values)) }
		logP, slopes := at(), make([][]float64, slots)
		for i, value := range values {
			if slot := layout.Slot(i); slot >= 0 {
				values[i] = value + 1e-6
				slopes[slot] = at()
				values[i] = value - 1e-6
				floats.Sub(slopes[slot], at())
				floats.Scale(1/2e-6, slopes[slot])
				values[i] = value
			}
		}
		var point optimize.Point
		point.Reset(slots, optimize.Information)
		units := models.Stimuli(g)[0]
		rows := make([]float64, len(units)*slots)
		if o.Evaluate(t.Context(), values, optimize.Information, &point) != nil || o.Gradients(t.Context(), values, units, rows) != nil {
			t.Fatal(params)
		}
		near(t, params, point.Value, -floats.Dot(g.Counts, logP), 1e-9)
		for a := range slots {
			near(t, params+" gradient", point.Gradient[a], -floats.Dot(g.Counts, slopes[a]), 1e-5)
			for b := range slots {
				want := 0.0
				for cell, own := range logP {
					want += 7 * math.Exp(own) * slopes[a][cell] * slopes[b][cell]
				}
				near(t, params+" information", point.Curvature[a*slots+b], want, 1e-6*(1+math.Abs(want)))
			}
			for unit, u := range units {
				want := 0.0
				for _, tally := range u.Tallies {
					want -= tally.N * slopes[a][tally.Cell]
				}
				near(t, params+" unit", rows[unit*slots+a], want, 1e-5)
			}
		}
	}
}

func TestNEMORatingsShareTheirDraws(t *testing.T) {
	g := rated(t, NEMO{}, nemoTruth, []int{1, 3}, 4, 1, seeded(2))
	r, random := fit(t, NEMO{}, g, models.Options{Params: nemoTruth}), seeded(3)
	d, _ := newDesign(g, nil)
	values, _ := param.Stored(d.specs(), r.Parameters)
	p := d.view(values)
	for i, item := range g.Items {
		const draws = 20000
		var study [][]float64
		for _, studied := range item.Study {
			study = append(study, g.Features.Row(studied))
		}
		shares := make([]float64, 5)
		for range draws {
			rating, _ := slices.BinarySearch(criteriaOf(p.criteria, d.kind[i], 5), plainEvidence(&p.Parameters, study, g.Features.Row(item.Probe), random))
			shares[rating] += 1.0 / draws
		}
		for j, share := range shares {
			near(t, "a rating's probability", math.Exp(r.LogP[5*i+j]), 0.998*share+0.0004, 0.015)
		}
	}
	for _, n := range []float64{1, 30} { // with and without cells that have no answer
		o, layout := objectiveOf(t, NEMO{}, rated(t, NEMO{}, nemoTruth, []int{1, 3}, 10, n, random), models.Options{Params: `{"lapse": {"start": 0.1}, "homogeneity": {"start": -0.3}}`})
		checkGradient(t, o, layout, layout.Initial(), 1e-3, 1e-2)
	}
}

func TestUnusedRatingsAreDropped(t *testing.T) {
	g := rated(t, UnequalVariance, detectionTruth, []int{3}, 60, 4, seeded(4))
	few := g.WithCounts(nil)
	few.Outcomes = []string{"1", "2", "3"}
	for row := range slices.Chunk(g.Counts, 5) {
		row[0], row[1], row[2], row[3] = 0, row[0]+row[1], 0, row[2]+row[3]
		few.Counts = append(few.Counts, row[1], row[3], row[4])
	}
	for _, model := range []models.Model{GCM{}, EqualVariance, UnequalVariance} {
		got, want := fit(t, model, g, models.Options{}), fit(t, model, few, models.Options{})
		near(t, "nll", got.NLL, want.NLL, 1e-6)
		if got.K != want.K || !got.Converged || !strings.Contains(got.Warnings[0], "ratings 1, 3") {
			t.Errorf("%s: k %d, want %d; warnings %q", model.Info().Name, got.K, want.K, got.Warnings)
		}
		again, err := estimate.Predict(t.Context(), model, g, got.Parameters, models.Options{})
		if err != nil || !slices.Equal(again, got.LogP) || !math.IsInf(again[0], -1) || !math.IsInf(again[2], -1) {
			t.Errorf("%s predicts %v, %v", model.Info().Name, again[:5], err)
		}
	}
}

func TestARatingGivenOnceHasAFiniteHeldoutScore(t *testing.T) {
	g := rated(t, UnequalVariance, detectionTruth, []int{3}, 60, 1, seeded(5))
	for row := range slices.Chunk(g.Counts, 5) {
		row[1], row[2] = row[1]+row[2], 0
	}
	copy(g.Counts, []float64{0, 0, 1, 0, 0})
	r := fit(t, EqualVariance, g, models.Options{Folds: 5})
	near(t, "its held-out probability", math.Exp(r.HeldoutLogP[2]), 1./49/5, 1e-12)
}

func TestSignalDetectionOfYesAndNo(t *testing.T) {
	g := randomDesign(2, []int{2}, 2, seeded(6))
	g.Counts = []float64{20, 80, 70, 30}
	z := distuv.UnitNormal.Quantile
	near(t, "d′", fit(t, EqualVariance, g, models.Options{}).Parameters[separationAt].Value, z(0.8)-z(0.3), 1e-4)
	near(t, "with a spread", fit(t, UnequalVariance, g, models.Options{Params: `{"spread": 1.25}`}).Parameters[separationAt].Value, 1.25*z(0.8)-z(0.3), 1e-4)
	if _, err := tryFit(t, UnequalVariance, g, models.Options{}); err == nil || !strings.Contains(err.Error(), "cannot tell the spread") {
		t.Errorf("a free spread gave %v", err)
	}
	strict := g.WithCounts([]float64{45, 55, 90, 10})
	both, err := estimate.Fit(t.Context(), UnequalVariance, []*models.Group{g, strict}, models.Options{Params: `{"spread": "shared", "separation": "shared"}`})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the spread of two biases", both[0].Parameters[spreadAt].Value, (z(0.3)-z(0.1))/(z(0.8)-z(0.55)), 1e-3)
	if _, err := tryFit(t, EqualVariance, g.WithCounts([]float64{0, 0, 70, 30}), models.Options{}); err == nil || !strings.Contains(err.Error(), "both targets and lures") {
		t.Errorf("no targets gave %v", err)
	}
}

func TestOnlyAFitWithoutRecencyPredictsLongerLists(t *testing.T) {
	g, longer := simulated([]int{2}, 20, 10, 7), randomDesign(2, []int{5}, 2, seeded(7))
	for params, ok := range map[string]bool{"": true, `{"recency": [1, 0.5]}`: false, `{"recency": "free"}`: false} {
		r := fit(t, GCM{}, g, models.Options{Params: params, PointEstimates: true})
		if _, err := estimate.Predict(t.Context(), GCM{}, longer, r.Parameters, models.Options{}); (err == nil) != ok {
			t.Errorf("%s: %v", params, err)
		}
	}
}
