package recognize

import (
	"math"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

func TestGCMMatchesThePlainDefinition(t *testing.T) {
	g := randomDesign(2, []int{1, 11}, 4, seeded(1))
	r := fit(t, GCM{}, g, models.Options{
		Params:  `{"sensitivity": 3, "attention": [0.3, 0.7], "metric": 1.5, "shape": 1.2, "criterion": 0.4, "lapse": 0.1}`,
		Periods: map[string]float64{"x1": 1},
	})
	for i, item := range g.Items {
		sum, probe := 0.0, g.Features.Row(item.Probe)
		for _, studied := range item.Study {
			x := g.Features.Row(studied)
			around := min(math.Abs(x[1]-probe[1]), 1-math.Abs(x[1]-probe[1]))
			d := math.Pow(0.3*math.Pow(math.Abs(x[0]-probe[0]), 1.5)+0.7*math.Pow(around, 1.5), 1/1.5)
			sum += math.Exp(-3 * math.Pow(d, 1.2))
		}
		near(t, "P(yes)", math.Exp(r.LogP[2*i+models.Yes]), 0.9*sum/(sum+0.4)+0.05, 1e-12)
		near(t, "P(no)", math.Exp(r.LogP[2*i+models.No]), 0.9*0.4/(sum+0.4)+0.05, 1e-12)
	}
}

func TestGCMWorksInLogs(t *testing.T) {
	g := &models.Group{
		Features: &models.Features{Dimensions: []string{"x"}, Stimuli: []string{"a", "b"}, Values: []float64{0, 40}},
		Outcomes: []string{"no", "yes"}, Items: []models.Item{{Study: []int{0}, Probe: 1}}, Counts: []float64{0, 1},
	}
	near(t, "nll", fit(t, GCM{}, g, models.Options{Params: `{"sensitivity": 1, "shape": 2, "criterion": 1}`}).NLL, 1600, 1e-9)
}

func TestGCMGradientMatchesFiniteDifferences(t *testing.T) {
	g := simulated([]int{1, 4}, 6, 10, 2)
	f, err := newFamiliarity(g, map[string]float64{"x0": 1})
	if err != nil {
		t.Fatal(err)
	}
	settings, _ := param.Parse(`{"shape": "free", "metric": {"start": 1.6}, "lapse": {"start": 0.1}}`)
	layout, err := f.Layout(settings)
	if err != nil {
		t.Fatal(err)
	}
	checkGradient(t, f.newObjective(layout, g.Counts), layout, layout.Initial(), 1e-5, 1e-7)
}

// A large study takes several batches, and starts on a sample of its lists.
func TestGCMRecoversALargeStudy(t *testing.T) {
	g := randomDesign(2, []int{1, 5, 20}, 500, seeded(3))
	truth := fit(t, GCM{}, g, models.Options{Params: `{"sensitivity": 6, "attention": [0.8, 0.2], "criterion": 0.7}`})
	pYes := make([]float64, len(g.Items))
	for i, item := range g.Items {
		sum, probe := 0.0, g.Features.Row(item.Probe)
		for _, studied := range item.Study {
			x := g.Features.Row(studied)
			sum += math.Exp(-6 * math.Hypot(math.Sqrt(0.8)*(x[0]-probe[0]), math.Sqrt(0.2)*(x[1]-probe[1])))
		}
		pYes[i] = sum / (sum + 0.7)
		near(t, "P(yes)", math.Exp(truth.LogP[2*i+models.Yes]), pYes[i], 1e-12)
	}
	answer(g, pYes, 20, seeded(4))
	if problem, err := estimate.NewProblem(t.Context(), GCM{}, g, models.Options{}, nil); err != nil || problem.Rough == nil {
		t.Fatalf("the study is not sampled: %v", err)
	}
	for i, p := range fit(t, GCM{}, g, models.Options{}).Parameters {
		if p.Free {
			near(t, p.Name+p.Element, p.Value, truth.Parameters[i].Value, 3.5*p.StdError)
		}
	}
}

func TestGCMIgnoresEachDimensionsUnit(t *testing.T) {
	for _, params := range []string{"", `{"metric": 1}`, `{"shape": 2}`} {
		g := simulated([]int{2, 4}, 40, 20, 5)
		want := fit(t, GCM{}, g, models.Options{Params: params}).NLL
		for i := range g.Features.Stimuli {
			g.Features.Row(i)[0] *= 1e5
			g.Features.Row(i)[1] *= 1e-5
		}
		near(t, "nll with "+params, fit(t, GCM{}, g, models.Options{Params: params}).NLL, want, 1e-3)
	}
}
