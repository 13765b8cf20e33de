package population

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"catdb/internal/num/lanes"
	"catdb/models"
	"catdb/models/categorize"
)

func smallStudy(people int) []*models.Group {
	groups, _ := worlds[0].simulate(people, 0.5, newRandom(7, 0))
	return groups
}

func fit(t *testing.T, groups []*models.Group, params string) []models.Result {
	t.Helper()
	return must(Estimator{}.Fit(t.Context(), categorize.GCM, groups, models.Options{Params: params}))
}

func find(t *testing.T, results []models.Result, parameter, name string) models.Term {
	t.Helper()
	terms := results[0].Posterior.Population.Terms
	at := slices.IndexFunc(terms, func(term models.Term) bool { return term.Parameter == parameter && term.Name == name })
	if at < 0 {
		t.Fatalf("there is no %s of %s", name, parameter)
	}
	return terms[at]
}

func TestTheNumberOfCoresDoesNotMatter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	groups := smallStudy(12)
	alone := fit(t, groups, "")
	runtime.GOMAXPROCS(5)
	for i, r := range fit(t, groups, "") {
		if !reflect.DeepEqual(r.Posterior.Draws, alone[i].Posterior.Draws) || r.LeaveOneOut() != alone[i].LeaveOneOut() {
			t.Fatalf("person %d differs", i)
		}
	}
}

// With a lapse of 1 the answers say nothing, so the posterior is the prior, and everyone's score is that of guessing.
func TestNoInformationGivesThePriorBack(t *testing.T) {
	groups := smallStudy(8)
	results := fit(t, groups, `{"lapse": 1, "attention": "equal", "bias": "equal", "sensitivity": {"prior": {"mean": -2, "mean_sd": 0.5, "sd_scale": 2, "effect_sd": 3}}}`)
	for name, want := range map[string]normal{"mean": {-2, 0.5}, "sd": {2 * math.Sqrt(2/math.Pi), 2 * math.Sqrt(1-2/math.Pi)}, "condition": {0, 3}} {
		if got := find(t, results, "sensitivity", name); math.Abs(got.Value-want.mean) > 0.15*want.sd || math.Abs(got.StdError/want.sd-1) > 0.12 {
			t.Errorf("%s is %.3f ± %.3f, not %v", name, got.Value, got.StdError, want)
		}
	}
	for _, r := range results {
		if want := -r.N * math.Ln2; math.Abs(r.LeaveOneOut()-want) > 0.05 {
			t.Errorf("a leave-one-out score is %.3f, not %.3f", r.LeaveOneOut(), want)
		}
	}
}

func TestTheUnitsOfFeaturesDoNotMatter(t *testing.T) {
	for _, model := range []models.Model{categorize.GCM, categorize.ClassicPrototype} {
		groups := smallStudy(12)
		before := must(Estimator{}.Fit(t.Context(), model, groups, models.Options{}))
		for at := range groups[0].Features.Values {
			groups[0].Features.Values[at] *= 1e6
		}
		after := must(Estimator{}.Fit(t.Context(), model, groups, models.Options{}))
		for i, a := range after[0].Posterior.Population.Terms {
			if b := before[0].Posterior.Population.Terms[i]; a.Name != "typical" && math.Abs(a.Value-b.Value) > 0.3*b.StdError {
				t.Errorf("%s: %v became %v", model.Info().Name, b, a)
			}
		}
	}
}

func TestASharedParameterIsEveryones(t *testing.T) {
	results := fit(t, smallStudy(12), `{"sensitivity": "shared"}`)
	want := find(t, results, "sensitivity", "typical").Value
	for _, r := range results {
		got := r.Parameters[slices.IndexFunc(r.Parameters, func(p models.Parameter) bool { return p.Name == "sensitivity" })]
		if math.Abs(got.Value/want-1) > 1e-5 {
			t.Errorf("a person's sensitivity is %v, but the population's %v", got.Value, want)
		}
	}
}

func TestANumericEffectIsPerUnit(t *testing.T) {
	groups := smallStudy(20)
	byLevel := find(t, fit(t, groups, ""), "sensitivity", "condition")
	for i, g := range groups {
		g.Covariates = []models.Covariate{{Name: "condition", Value: []string{"10", "60", "10.001", "60"}[i%4], Numeric: true}}
	}
	if byUnit := find(t, fit(t, groups, ""), "sensitivity", "condition"); math.Abs(50*byUnit.Value-byLevel.Value) > 0.3*byLevel.StdError || byUnit.Level != "" {
		t.Errorf("%v for each of 50 units, but %v between the levels", byUnit, byLevel)
	}
}

func TestTheSpreadOfOwnEffectsIsPerUnit(t *testing.T) {
	spread := func(days ...string) models.Term {
		var groups []*models.Group
		for i, g := range smallStudy(18) {
			g.Values, g.Covariates = []string{strconv.Itoa(i / 3)}, []models.Covariate{{Name: "day", Value: days[i%3], Numeric: true}}
			groups = append(groups, g)
		}
		return find(t, fit(t, groups, `{"attention": "equal", "bias": "equal"}`), "sensitivity", "sd:day")
	}
	if days, hours := spread("1", "2", "3"), spread("24", "48", "72"); math.Abs(24*hours.Value-days.Value) > 0.3*days.StdError {
		t.Errorf("%v a day, but %v an hour", days, hours)
	}
}

// Both categories have the same exemplars, so the bias is the probability of the first, and the score is a quadrature.
// The outlier is 12 standard errors from twelve people who are all alike. Without [person.discount] the score is 8 too good.
func TestAnOutliersScoreIsNearThatOfQuadrature(t *testing.T) {
	const others, items = 12, 24
	usual, odd := []float64{10, 10}, []float64{15, 5}
	groups := smallStudy(1 + others)
	features := &models.Features{Dimensions: []string{"d"}, Stimuli: groups[0].Features.Stimuli, Values: slices.Repeat([]float64{0, 0, 1, 1}, items/4)}
	for _, g := range groups {
		g.Features, g.Covariates, g.Counts = features, nil, slices.Repeat(usual, items)
	}
	groups[0].Counts = slices.Repeat(odd, items)
	var zs []float64
	for z := -9.0; z < 9; z += 0.04 {
		zs = append(zs, z)
	}
	logMarginal := func(counts []float64, mean, sd float64) float64 {
		logs := make([]float64, len(zs))
		for i, z := range zs {
			logit := math.Sqrt2 * (mean + sd*z)
			logs[i] = -z*z/2 + items*(counts[0]*logit-floats.Sum(counts)*math.Log1p(math.Exp(logit)))
		}
		return floats.LogSumExp(logs) + math.Log(0.04/math.Sqrt(2*math.Pi))
	}
	var with, without []float64
	for mean := -0.4; mean < 0.4; mean += 0.02 {
		for sd := 0.005; sd < 0.7; sd += 0.01 {
			rest := -mean*mean/(2*1.5*1.5) - sd*sd/2 + others*logMarginal(usual, mean, sd)
			with, without = append(with, rest+logMarginal(odd, mean, sd)), append(without, rest)
		}
	}
	const seeds = 8
	want, sum := floats.LogSumExp(with)-floats.LogSumExp(without), 0.0
	for seed := range int64(seeds) {
		got := must(Estimator{}.Fit(t.Context(), categorize.GCM, groups, models.Options{Params: `{"sensitivity": 1}`, Seed: seed}))[0].LeaveOneOut()
		t.Logf("seed %d is off by %.2f", seed, got-want)
		sum += got - want
	}
	if !(math.Abs(sum/seeds) < 3) {
		t.Errorf("on average it is off by %.2f", sum/seeds)
	}
}

func TestASamplerCutShortSaysSo(t *testing.T) {
	s := must(sample(t.Context(), categorize.GCM, smallStudy(12), models.Options{}, minIterations/3+8))
	for _, r := range must(s.results(t.Context())) {
		if r.Converged || !strings.Contains(r.Warnings[0], "effective sample size") {
			t.Fatalf("converged is %v, with warnings %q", r.Converged, r.Warnings)
		}
	}
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := Estimator{}.Fit(ctx, categorize.GCM, smallStudy(12), models.Options{Progress: func(models.Progress) { cancel() }})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNewPeopleFollowThePopulation(t *testing.T) {
	groups := smallStudy(12)
	results := fit(t, groups, "")
	people, random := must(NewPeople(t.Context(), categorize.GCM, groups, results, models.Options{})), newRandom(1, 0)
	var logits, conditions []float64
	for n := range 1000 {
		like, drawn, err := people.New(t.Context(), n, random)
		if err != nil {
			t.Fatal(err)
		}
		logits = append(logits, math.Log(drawn[0].Parameters[1].Value/drawn[0].Parameters[2].Value)/2)
		conditions = append(conditions, float64(groups[like[0]].Covariates[0].Value[0]-'a')-0.5)
	}
	mean, effect := stat.LinearRegression(conditions, logits, nil, false)
	sd := find(t, results, "bias", "sd").Value / math.Sqrt2
	spread := math.Sqrt(stat.Variance(logits, nil) - effect*effect/4)
	if math.Abs(mean-find(t, results, "bias", "mean").Value) > 0.12*sd || math.Abs(effect-find(t, results, "bias", "condition").Value) > 0.25*sd || math.Abs(spread/sd-1) > 0.1 {
		t.Errorf("new people's bias has mean %.3f, effect %.3f and SD %.3f; the fit has %v", mean, effect, spread, results[0].Posterior.Population.Terms)
	}
}

func TestEffectiveSize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	chains := func(correlation, offset float64) []lanes.Row {
		draws := lanes.Make(2000)
		for lane := range lanes.Width {
			x := random.NormFloat64()
			for i := range draws {
				x = correlation*x + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
				draws[i][lane] = x + offset*float64(lane/15)
			}
		}
		return draws
	}
	for _, correlation := range []float64{0, 0.5, 0.9} {
		if got, want := effectiveSize(chains(correlation, 0), false), 32000*(1-correlation)/(1+correlation); math.Abs(got/want-1) > 0.15 {
			t.Errorf("at a correlation of %v it is %.0f, not %.0f", correlation, got, want)
		}
	}
	if got := effectiveSize(chains(0, 3), false); got > wantedESS {
		t.Errorf("with one chain in another mode it is %.0f", got)
	}
	twins := chains(0.5, 0)
	for i := range twins {
		copy(twins[i][lanes.Width/2:], twins[i][:])
	}
	if got, want := effectiveSize(twins, true), 16000.0/3; math.Abs(got/want-1) > 0.15 {
		t.Errorf("with each chain twice it is %.0f, not %.0f", got, want)
	}
}

func TestQuantileIsThatOfSorting(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		x := rapid.SliceOfN(rapid.OneOf(rapid.Float64Range(-5, 5), rapid.Just(1.0)), 1, 400).Draw(r, "draws")
		p := rapid.Float64Range(0, 0.999).Draw(r, "p")
		if want := slices.Sorted(slices.Values(x))[int(p*float64(len(x)))]; quantile(x, p) != want {
			r.Fatalf("got %v, want %v", quantile(x, p), want)
		}
	})
}
