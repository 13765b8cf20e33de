package learn

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// simulated has some people answer as a model does. Each sees the same 12 stimuli in another order.
func simulated(t *testing.T, m *Model, people, trials, dims int, params func(person int) string) *models.Group {
	random := rand.New(rand.NewPCG(1, 1))
	g := &models.Group{Features: &models.Features{}, Outcomes: []string{"a", "b", "c"}}
	for k := range dims {
		g.Features.Dimensions = append(g.Features.Dimensions, fmt.Sprint("d", k))
	}
	for i := range 12 * dims {
		g.Features.Values = append(g.Features.Values, random.Float64())
		g.Features.Stimuli = append(g.Features.Stimuli[:i/dims], fmt.Sprint(i/dims))
	}
	for i := range people * trials {
		probe := random.IntN(12)
		g.Items = append(g.Items, models.Item{Probe: probe, Feedback: int(3 * g.Features.Row(probe)[0])})
		g.Sequences = append(g.Sequences[:i/trials], models.Sequence{First: i / trials * trials, End: i + 1})
	}
	g.Counts = make([]float64, 3*len(g.Items))
	for person, own := range split(g) {
		logP := predictAt(t, m, own, params(person))
		kernel.Exp(logP, logP)
		for i := range own.Items {
			own.Counts[3*i+int(distuv.NewCategorical(logP[3*i:][:3], random).Rand())] = 1
		}
	}
	return g
}

func atFirstStart(int) string { return "" }

func TestBatchesEqualSinglePoints(t *testing.T) {
	for _, m := range all {
		for _, c := range []struct{ people, neighbours int }{{1, 3}, {2, 20}, {60, 6}} {
			g, random := simulated(t, m, c.people, 37, 3, atFirstStart), rand.New(rand.NewPCG(2, 2))
			params := `{"lapse": "free", "bias": "free"}`
			if m.attends {
				params = `{"lapse": "free", "metric": "free", "shape": "free", "learning_rate": {"max": 0.1}}`
			}
			if m.freeAttention {
				params = `{"bias": "free", "metric": "free"}`
			}
			settings, _ := param.Parse(params)
			problem, err := estimate.NewProblem(t.Context(), m, g, models.Options{}, settings)
			if err != nil {
				t.Fatal(err)
			}
			l, lanes := problem.Layout, c.neighbours+1
			points, logPs := make([][]float64, 3*lanes), make([][]float64, 3*lanes)
			for i := range points {
				u, x := make([]float64, l.Slots()), make([]float64, len(l.Coordinates))
				for slot := range u {
					u[slot] = 0.3 + 0.2*random.Float64()
				}
				points[i] = l.Initial()
				l.Draw(u, points[i])
				l.Locate(points[i], x)
				l.Values(x, points[i])
				if logPs[i], err = estimate.Predict(t.Context(), m, g, l.Parameters(points[i]), models.Options{}); err != nil {
					t.Fatal(err)
				}
			}
			simd.Each(func(level simd.Level) {
				for tolerance, build := range map[float64]func([]float64) (estimate.Objective, error){1e-9: problem.Objective, 2e-3: problem.Single} {
					if build != nil && (level != simd.Portable || c.people < 60) {
						objective, _ := build(g.Counts)
						checkBatch(t, fmt.Sprint(m.name, c, level), objective, g, points, logPs, tolerance)
					}
				}
			})
		}
	}
}

// checkBatch takes the points as three stencils.
func checkBatch(t *testing.T, name string, objective estimate.Objective, g *models.Group, points, logPs [][]float64, tolerance float64) {
	losses, n := make([]float64, len(points)), len(points)/3-1
	out := []*optimize.Point{{}, {}, {}}
	for _, point := range out {
		point.Reset(n, optimize.Curvature)
	}
	if err := errors.Join(estimate.Losses(t.Context(), objective, points, losses), objective.(estimate.Differ).Differences(t.Context(), points, out)); err != nil {
		t.Fatal(err)
	}
	for i, logP := range logPs {
		point, base, own := out[i/(n+1)], logPs[i-i%(n+1)], i%(n+1)-1
		got, want := []float64{losses[i], point.Value}, []float64{-floats.Dot(g.Counts, logP), -floats.Dot(g.Counts, base)}
		for j := 0; own >= 0 && j < n; j++ {
			bend := 0.0
			for cell, x := range base {
				bend += math.Exp(x) * (logP[cell] - x) * (logPs[i-own+j][cell] - x)
			}
			got, want = append(got, point.Gradient[own], point.Curvature[own*n+j]), append(want, want[0]-want[1], bend)
		}
		if !floats.EqualApprox(got, want, tolerance) {
			t.Fatalf("%s, point %d: %v, want %v", name, i, got, want)
		}
	}
}

// The third person is taught as the first is, and the fourth too but for one feedback.
func TestPeopleWhoAreTaughtAlikeCountAsTheyDoAlone(t *testing.T) {
	const trials = 20
	for _, m := range all {
		g := simulated(t, m, 4, trials, 2, atFirstStart)
		copy(g.Items[2*trials:], g.Items[:trials])
		copy(g.Items[3*trials:], g.Items[:trials])
		g.Items[4*trials-2].Feedback = models.NoFeedback
		measure := func(g *models.Group) (loss float64, logP, state []float64) {
			problem, err := estimate.NewProblem(t.Context(), m, g, models.Options{}, nil)
			if err != nil {
				t.Fatal(err)
			}
			objective, _ := problem.Objective(g.Counts)
			losses := []float64{0}
			states, err := estimate.Trace(t.Context(), m, g, parametersAt(t, m, g, ""), models.Options{})
			if err := errors.Join(err, estimate.Losses(t.Context(), objective, [][]float64{problem.Layout.Initial()}, losses)); err != nil {
				t.Fatal(err)
			}
			return losses[0], predictAt(t, m, g, ""), states[len(states)-1].Values
		}
		left, logP, state := measure(g)
		for i, own := range split(g) {
			loss, ownLogP, ownState := measure(own)
			if left -= loss; !slices.Equal(ownLogP, logP[3*trials*i:][:3*trials]) || !slices.Equal(ownState, state[trials*i:][:trials]) {
				t.Errorf("%s: person %d differs", m.name, i+1)
			}
		}
		if !(math.Abs(left) < 1e-9) {
			t.Errorf("%s: the loss differs by %g", m.name, left)
		}
	}
}

func TestTheConcentratedGainIsTheBest(t *testing.T) {
	for _, m := range []*Model{ALCOVE, GCM, SUSTAIN, Rational} {
		g := simulated(t, m, 2, 50, 2, atFirstStart)
		problem, err := estimate.NewProblem(t.Context(), m, g, models.Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		objective, _ := problem.Objective(g.Counts)
		at, _ := problem.Layout.Span(problem.Gain)
		points, found, losses := [][]float64{problem.Layout.Initial(), problem.Layout.Initial(), problem.Layout.Initial()}, make([]float64, 3), make([]float64, 3)
		points[1][at], points[2][at] = 0.05, 20
		err = objective.(estimate.Concentrator).Concentrate(t.Context(), points, found, problem.Layout.Entries[at].Bounds, 1e-6)
		points[1][at], points[2][at] = 0.99*points[0][at], 1.01*points[0][at]
		if err = errors.Join(err, estimate.Losses(t.Context(), objective, points, losses)); err != nil || floats.MinIdx(losses) != 0 || math.Abs(losses[0]-found[0]) > 1e-9 || floats.Max(found)-floats.Min(found) > 1e-3 {
			t.Errorf("%s: found %v, and near the first %v; %v", m.name, found, losses, err)
		}
	}
}

// What a fit absorbs is what it takes off Pearson's X² of each stimulus's summed counts.
func TestTheAbsorbedShareIsWhatFitsRemove(t *testing.T) {
	const samples = 300
	g, random := simulated(t, GCM, 1, 60, 2, atFirstStart), rand.New(rand.NewPCG(3, 3))
	truth, ids := predictAt(t, GCM, g, ""), make([]int, len(g.Items))
	kernel.Exp(truth, truth)
	for i, item := range g.Items {
		ids[i] = item.Probe
	}
	pearson := func(counts, logP []float64) (sum float64) {
		misses, means := make([]float64, 36), make([]float64, 36)
		for cell, n := range counts {
			at, mean := 3*ids[cell/3]+cell%3, 1000*math.Exp(logP[cell])
			misses[at], means[at] = misses[at]+n-mean, means[at]+mean
		}
		for at, miss := range misses {
			sum += miss * miss / max(means[at], 1e-9)
		}
		return sum
	}
	var before, after float64
	for range samples {
		for i := range g.Items {
			first := distuv.Binomial{N: 1000, P: truth[3*i], Src: random}.Rand()
			second := distuv.Binomial{N: 1000 - first, P: truth[3*i+1] / (truth[3*i+1] + truth[3*i+2]), Src: random}.Rand()
			copy(g.Counts[3*i:], []float64{first, second, 1000 - first - second})
		}
		results, err := estimate.Fit(t.Context(), GCM, []*models.Group{g}, models.Options{PointEstimates: true})
		if err != nil {
			t.Fatal(err)
		}
		before, after = before+pearson(g.Counts, predictAt(t, GCM, g, "")), after+pearson(g.Counts, results[0].LogP)
	}
	share, err := estimate.Absorbed(t.Context(), GCM, g, parametersAt(t, GCM, g, ""), models.Options{}, ids)
	if removed := 1 - after/before; err != nil || !(math.Abs(share/removed-1) < 0.15) {
		t.Errorf("the share is %g (%v), and fits remove %g", share, err, removed)
	}
}

func TestAFitDoesNotDependOnTheFeaturesUnits(t *testing.T) {
	// Where attention is chaotic, a change of rounding is enough to find another optimum.
	calm := map[*Model]string{ALCOVE: `{"attention_rate": {"max": 0.02}}`}
	for _, m := range []*Model{ALCOVE, GCM, Rational} {
		g := simulated(t, m, 1, 150, 2, atFirstStart)
		var nlls []float64
		for _, unit := range []float64{1, 1e-7, 500} {
			own := *g
			own.Features = &models.Features{Dimensions: g.Features.Dimensions, Stimuli: g.Features.Stimuli, Values: slices.Clone(g.Features.Values)}
			floats.AddConst(1000, own.Features.Values)
			floats.Scale(unit, own.Features.Values)
			results, err := estimate.Fit(t.Context(), m, []*models.Group{&own}, models.Options{Params: calm[m], PointEstimates: true})
			if err != nil {
				t.Fatal(err)
			}
			nlls = append(nlls, results[0].NLL)
		}
		if !(floats.Max(nlls)-floats.Min(nlls) < 0.02) {
			t.Errorf("%s: %v", m.name, nlls)
		}
	}
}

func TestAPeriodJoinsTheEnds(t *testing.T) {
	g, options := simulated(t, ALCOVE, 1, 40, 2, atFirstStart), models.Options{Periods: map[string]float64{"d1": 1}}
	for _, m := range []*Model{ALCOVE, GCM} {
		parameters := parametersAt(t, m, g, "")
		before, err := estimate.Predict(t.Context(), m, g, parameters, options)
		for row := range g.Features.Stimuli {
			g.Features.Row(row)[1] = math.Mod(g.Features.Row(row)[1]+0.4, 1) + float64(row%3)
		}
		after, later := estimate.Predict(t.Context(), m, g, parameters, options)
		if err != nil || later != nil || !floats.EqualApprox(before, after, 1e-9) {
			t.Errorf("%s changes when the circle turns: %v, %v", m.name, err, later)
		}
	}
}

func TestRefusals(t *testing.T) {
	g := simulated(t, ALCOVE, 1, 2000, 2, atFirstStart)
	_, overflow := estimate.Predict(t.Context(), ALCOVE, g, parametersAt(t, ALCOVE, g, `{"sensitivity": 0.01, "learning_rate": 1, "attention_rate": 0}`), models.Options{})
	_, circular := Prototype.Bind(g, models.Options{Periods: map[string]float64{"d0": 1}})
	results, err := estimate.Fit(t.Context(), ALCOVE, []*models.Group{g}, models.Options{Params: `{"sensitivity": 0.01, "learning_rate": 1}`, Starts: 1})
	if err != nil {
		t.Fatal(err)
	}
	g.Features.Values[0] = 7
	_, outside := SUSTAIN.Bind(g, models.Options{})
	for want, err := range map[string]error{"overflows": overflow, "oscillates": results[0].Err, "cannot take periods": circular, "d0 is 7 for stimulus 0; scale": outside} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Far past learning_rate·Σh² = 2, outputs swing wildly, and a tiny decisiveness makes chance matches of them.
func TestAFitDoesNotRestOnAnOscillation(t *testing.T) {
	g, names := readStudy(t, "shepard")
	for _, guesser := range []string{"12/VI", "45/V", "99/VI"} {
		own := split(g)[slices.Index(names, guesser)]
		results, err := estimate.Fit(t.Context(), ALCOVE, []*models.Group{own}, models.Options{Params: `{"attention_rate": {"min": 1e-4}}`, PointEstimates: true})
		if err != nil {
			t.Fatal(err)
		}
		states, err := estimate.Trace(t.Context(), ALCOVE, own, results[0].Parameters, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		// The trace has the attention to three dimensions, and then the evidence for two categories.
		sensitivity, rate := results[0].Parameters[0].Value, results[0].Parameters[1].Value
		for i, item := range own.Items {
			squares := 0.0
			for node := range own.Features.Stimuli {
				distance := 0.0
				for k, x := range own.Features.Row(node) {
					distance += states[k].Values[i] * math.Abs(x-own.Features.At(item.Probe, k))
				}
				squares += math.Exp(-2 * sensitivity * distance)
			}
			if states[3+item.Feedback].Values[i] < 1 && rate*squares > 2+1e-9 {
				t.Fatalf("%s, trial %d: learning_rate·Σh² is %g at %v", guesser, i+1, rate*squares, results[0].Parameters)
			}
		}
	}
}

// Without attention learning, and with every node active, ALCOVE oscillates from a learning_rate of 2/nodes.
func TestAPointAtTheEdgeOfOscillationHasASlope(t *testing.T) {
	g := simulated(t, ALCOVE, 1, 200, 2, atFirstStart)
	settings, _ := param.Parse(`{"sensitivity": 1e-9, "attention_rate": 0}`)
	problem, err := estimate.NewProblem(t.Context(), ALCOVE, g, models.Options{}, settings)
	if err != nil {
		t.Fatal(err)
	}
	objective, _ := problem.Objective(g.Counts)
	within, past := problem.Layout.Initial(), problem.Layout.Initial()
	within[1], past[1] = 2.0/12-1e-6, 2.0/12+1e-6
	var points [2]optimize.Point
	for i := range points {
		points[i].Reset(1, optimize.Curvature)
	}
	if err := objective.(estimate.Differ).Differences(t.Context(), [][]float64{within, past, past, within}, []*optimize.Point{&points[0], &points[1]}); err != nil {
		t.Fatal(err)
	}
	if sum := points[0].Value + points[0].Gradient[0]; math.IsNaN(sum) || math.IsInf(sum, 0) || !math.IsInf(points[1].Value, 1) {
		t.Errorf("within the edge %+v, and past it %+v", points[0], points[1])
	}
}

// These people's fits are as good at any greater sensitivity, so their profiles start on a plateau.
func TestALimitIsFoundFromAPlateau(t *testing.T) {
	g, names := readStudy(t, "shepard")
	for _, name := range []string{"7/II", "10/III", "11/V", "28/V"} {
		fit := func(options models.Options) models.Result {
			results, err := estimate.Fit(t.Context(), GCM, split(g)[slices.Index(names, name):][:1], options)
			if err != nil {
				t.Fatal(err)
			}
			return results[0]
		}
		best := fit(models.Options{})
		lower := best.Parameters[0].Lower
		if !(lower > 0) {
			t.Fatalf("%s: %+v has no lower limit", name, best.Parameters[0])
		}
		held := fit(models.Options{Params: fmt.Sprintf(`{"sensitivity": %g}`, lower), Starts: 24, PointEstimates: true})
		if cost := held.NLL - best.NLL; !(math.Abs(cost-1.92) < 0.05) {
			t.Errorf("%s: a sensitivity of %g costs %g", name, lower, cost)
		}
	}
}

func TestTheTraceIsTheStateBeforeFeedback(t *testing.T) {
	g := &models.Group{
		Features: &models.Features{Dimensions: []string{"x"}, Stimuli: []string{"1", "2"}, Values: []float64{0, 1}}, Outcomes: []string{"a", "b"},
		Items:     []models.Item{{Probe: 0, Feedback: 0}, {Probe: 1, Feedback: 1}, {Probe: 1, Feedback: models.NoFeedback}, {Probe: 1, Feedback: 0}},
		Sequences: []models.Sequence{{End: 3}, {First: 3, End: 4}},
	}
	none := math.NaN()
	for _, c := range []struct {
		model        *Model
		params, name string
		want         []float64
	}{
		{SUSTAIN, "", "clusters", []float64{0, 1, 2, 0}},
		{SUSTAIN, "", "winner", []float64{none, 1, 2, none}},
		{SUSTAIN, `{"learning_rate": 0.5}`, "tuningx", []float64{1, 1.5, 2, 1}},
		{Rational, `{"coupling": 0.45}`, "winner", []float64{none, none, 2, none}},
		{Prototype, "", "prototypeb/x", []float64{none, none, 1, none}},
		{GCM, `{"sensitivity": 1, "decay": 1}`, "evidencea", []float64{0, math.Exp(-1), math.Exp(-2), 0}},
		{ALCOVERatio, "", "attentionx", []float64{1, 1, 1, 1}},
	} {
		states, err := estimate.Trace(t.Context(), c.model, g, parametersAt(t, c.model, g, c.params), models.Options{})
		at := slices.IndexFunc(states, func(s models.State) bool { return s.Name+s.Element == c.name })
		if err != nil || at < 0 || fmt.Sprintf("%.9g", states[at].Values) != fmt.Sprintf("%.9g", c.want) {
			t.Errorf("%s: %v, %v; want %s of %v", c.model.name, states, err, c.name, c.want)
		}
	}
}

// The search over a shared value that makes jumps must do as well as trying a grid of them.
func TestSharingWhereTheLikelihoodJumps(t *testing.T) {
	for m, shared := range map[*Model]string{Rational: "coupling", SUSTAIN: learningRate} {
		groups := split(simulated(t, m, 4, 60, 2, func(person int) string { return fmt.Sprintf(`{%q: 0.3, %q: %d}`, shared, m.gain, 2+person) }))
		fit := func(setting string, intervals bool) (results []models.Result, nll float64) {
			results, err := estimate.Fit(t.Context(), m, groups, models.Options{Params: fmt.Sprintf(`{%q: %s}`, shared, setting), PointEstimates: !intervals})
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range results {
				nll += r.NLL
			}
			return results, nll
		}
		results, nll := fit(`"shared"`, true)
		at := slices.IndexFunc(results[0].Parameters, func(p param.Parameter) bool { return p.Name == shared })
		p := results[0].Parameters[at]
		if other := results[3].Parameters[at]; other.Value != p.Value || other.Lower != p.Lower || !(p.Lower <= p.Value && p.Value <= p.Upper) {
			t.Errorf("%s: the groups have %+v and %+v", m.name, p, other)
		}
		for _, value := range []float64{0.02, 0.1, 0.2, 0.3, 0.4, 0.6, 0.9} {
			_, own := fit(fmt.Sprint(value), false)
			if own < nll-0.5 || own < nll+1.92 && (value < p.Lower || value > p.Upper) {
				t.Errorf("%s: %+v has an nll of %.2f, and %g of %.2f", m.name, p, nll, value, own)
			}
		}
	}
}
