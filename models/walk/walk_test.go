package walk

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// oneList is a recognition walk whose familiarity is 1, so that its log odds are −ln criterion.
func oneList(times ...float64) *walk {
	g := &models.Group{Features: &models.Features{Dimensions: []string{"x"}, Stimuli: []string{"1"}, Values: []float64{0}}, Response: models.TimedChoice, Outcomes: []string{"no", "yes"}}
	for _, time := range times {
		g.Items = append(g.Items, models.Item{Study: []int{0}, Time: time})
	}
	likelihood, _ := Recognition.Bind(g, models.Options{})
	return likelihood.(*walk)
}

// valuesFor gives oneList a drift v and a separation a.
func valuesFor(v, a, start, nondecision, lapse float64) []float64 {
	half := math.Asinh(v)
	return []float64{1, a / math.Cosh(half), start, nondecision, lapse, 3, math.Exp(-2 * half), 1, 2, 1, 1}
}

func TestTheDensityHasItsReferenceValues(t *testing.T) {
	logP := make([]float64, 4)
	if err := oneList(0.1, 1).Predict(t.Context(), valuesFor(1, 1.5, 0.4, 0, 0), logP); err != nil {
		t.Fatal(err)
	}
	if math.Abs(logP[models.No]+0.42588651749) > 1e-10 || math.Abs(logP[2+models.No]+3.00791312911) > 1e-10 {
		t.Errorf("ln f is %v", logP)
	}
}

func TestTimingsAreIntegralsOfTheDensity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for sample := range 40 {
		v := []float64{0, 1e-5, 1, 1, 8}[sample%5] * random.NormFloat64()
		values := valuesFor(v, 0.5+2*random.Float64(), 0.1+0.8*random.Float64(), 0.2, 0.1*float64(sample%2))
		timings, _ := oneList(1).Timings(t.Context(), values)
		for outcome := range 2 {
			timing, lapse := timings[0], values[lapseAt]
			integral := func(end, power float64) float64 {
				const nodes = 400
				roots, weights, logP := make([]float64, nodes), make([]float64, nodes), make([]float64, 2*nodes)
				quad.Legendre{}.FixedLocations(roots, weights, 0, math.Sqrt(max(end-0.2, 1e-9)))
				times := make([]float64, nodes)
				for i, root := range roots {
					times[i] = 0.2 + root*root
				}
				pure := slices.Clone(values)
				pure[lapseAt] = 0
				_ = oneList(times...).Predict(t.Context(), pure, logP)
				sum := lapse / 6 * math.Pow(min(end, 3), power+1) / (power + 1)
				for i, time := range times {
					sum += (1 - lapse) * weights[i] * 2 * roots[i] * math.Pow(time, power) * math.Exp(logP[2*i+outcome])
				}
				return sum / math.Exp(timing.LogP(outcome))
			}
			if total, mean := integral(40, 0), integral(40, 1); math.Abs(total-1) > 1e-6 || math.Abs(mean-timing.Mean(outcome)) > 1e-6 {
				t.Errorf("%v, outcome %d: the density sums to %v with a mean of %v, want 1 and %v", values, outcome, total, mean, timing.Mean(outcome))
			}
			for _, p := range []float64{1e-4, 0.1, 0.5, 0.9, 0.9999} {
				if got := integral(timing.Quantile(outcome, p), 0); math.Abs(got-p) > 1e-6 {
					t.Errorf("%v, outcome %d: %v of the density lies below quantile %v", values, outcome, got, p)
				}
			}
		}
	}
}

// The diffusion must be the limit of the walk that it is named for, and not only consistent with itself.
func TestTheDiscreteWalkAgrees(t *testing.T) {
	const steps, from, rate, odds, walks = 40, 16, 2000.0, 0.06, 20_000
	random, up := rand.New(rand.NewPCG(3, 4)), 1/(1+math.Exp(-odds))
	var ups, upTime float64
	for range walks {
		at, time := from, 0.0
		for ; 0 < at && at < steps; at-- {
			if time += random.ExpFloat64() / rate; random.Float64() < up {
				at += 2
			}
		}
		if at == steps {
			ups, upTime = ups+1, upTime+time
		}
	}
	timings, _ := oneList(1).Timings(t.Context(), []float64{rate, steps, float64(from) / steps, 0, 0, 3, math.Exp(-odds), 1, 2, 1, 1})
	if p, mean := math.Exp(timings[0].LogP(models.Yes)), timings[0].Mean(models.Yes); math.Abs(p-ups/walks) > 0.012 || math.Abs(mean*ups/upTime-1) > 0.025 {
		t.Errorf("P(yes) is %v in %v s, and %v in %v s for the walk", p, mean, ups/walks, upTime/ups)
	}
}

func randomGroup(model Model, random *rand.Rand) *models.Group {
	g := &models.Group{Features: &models.Features{Dimensions: []string{"x", "y", "z"}}, Response: models.TimedChoice, Outcomes: []string{"a", "b"}}
	traces := make([]models.Trace, 8)
	for i := range traces {
		g.Features.Stimuli = append(g.Features.Stimuli, fmt.Sprint(i))
		g.Features.Values = append(g.Features.Values, random.Float64(), random.Float64(), random.Float64())
		traces[i] = models.Trace{Stimulus: i, Category: i % 2, Strength: 0.5 + random.Float64()}
		item := models.Item{Probe: i, Time: 0.1}
		if model.lists {
			item.Study = []int{0, 1, 2 + i%3}
		}
		for range 6 {
			item.Time += random.Float64() / 2
			g.Items, g.Counts = append(g.Items, item), append(g.Counts, float64(random.IntN(3)), float64(random.IntN(2)))
		}
	}
	g.Memories = [][]models.Trace{traces}
	return g
}

func TestDerivativesMatchDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for sample := range 12 {
		model := []Model{Categorization, Recognition}[sample%2]
		g := randomGroup(model, random)
		settings, _ := param.Parse([]string{`{"shape": "free", "metric": "free"}`, `{"lapse": 0, "rate": 9}`, `{}`}[sample%3])
		p, err := estimate.NewProblem(t.Context(), model, g, models.Options{Periods: map[string]float64{"y": 0.8}}, settings)
		if err != nil {
			t.Fatal(err)
		}
		objective, _ := p.Objective(g.Counts)
		values, slots := p.Layout.Initial(), p.Layout.Slots()
		at := func(need optimize.Need) (point optimize.Point) {
			point.Reset(slots, need)
			_ = objective.Evaluate(t.Context(), values, need, &point)
			return point
		}
		var units []models.Unit
		for cell, n := range g.Counts {
			for range int(n) {
				units = append(units, models.Unit{Tallies: []models.Tally{{Cell: cell, N: 1}}})
			}
		}
		exact, scores := at(optimize.Curvature), make([]float64, len(units)*slots)
		_ = objective.Gradients(t.Context(), values, units, scores)
		check := func(what string, got, want float64) {
			if !(math.Abs(got-want) <= 1e-5*(1+math.Abs(want))) {
				t.Errorf("sample %d, %s: %v, want %v", sample, what, got, want)
			}
		}
		for i, value := range values {
			slot, label := p.Layout.Slot(i), p.Layout.Entries[i].Label()
			if slot < 0 {
				continue
			}
			values[i] = value * (1 + 1e-6)
			above := at(optimize.Value).Value
			values[i] = value * (1 - 1e-6)
			check("slope of "+label, exact.Gradient[slot], (above-at(optimize.Value).Value)/(2e-6*value))
			values[i] = value
			for other := range slots {
				var sum, product float64
				for row := range slices.Chunk(scores, slots) {
					sum, product = sum+row[slot], product+row[slot]*row[other]
				}
				check("summed scores of "+label, sum, exact.Gradient[slot])
				check("curvature of "+label, exact.Curvature[slot*slots+other], product)
			}
		}
	}
}
