package estimate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/param"
)

// logistic has P(yes) = 1/(1 + exp(−intercept − slope·x)), whose fits are known in closed form.
type logistic struct {
	group  *models.Group
	layout *param.Layout
	counts []float64
}

func (l logistic) yes(values []float64, item int) float64 {
	return 1 / (1 + math.Exp(-values[0]-values[1]*l.group.Features.Values[item]))
}

func (l logistic) Evaluate(_ context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	for item, x := range l.group.Features.Values {
		p, no, yes, slopes := l.yes(values, item), l.counts[2*item], l.counts[2*item+1], []float64{1, x}
		out.Value -= yes*math.Log(p) + no*math.Log(max(1-p, 1e-300))
		for i := range slopes {
			if row := l.layout.Slot(i); row >= 0 && need >= optimize.Gradient {
				out.Gradient[row] += ((yes+no)*p - yes) * slopes[i]
				for j := range slopes {
					if column := l.layout.Slot(j); column >= 0 && need >= optimize.Curvature {
						out.Curvature[row*l.layout.Slots()+column] += (yes + no) * p * (1 - p) * slopes[i] * slopes[j]
					}
				}
			}
		}
	}
	return nil
}

func (l logistic) Score(_ context.Context, values []float64, items []int, logP []float64) (float64, error) {
	for _, item := range items {
		logP[2*item], logP[2*item+1] = math.Log1p(-l.yes(values, item)), math.Log(l.yes(values, item))
	}
	return math.NaN(), nil
}

func (l logistic) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	for u, unit := range units {
		l.counts = make([]float64, len(l.counts))
		for _, t := range unit.Tallies {
			l.counts[t.Cell] = t.N
		}
		if err := l.Evaluate(ctx, values, optimize.Gradient, &optimize.Point{Gradient: rows[u*l.layout.Slots():]}); err != nil {
			return err
		}
	}
	return nil
}

// regression is a model with derivatives of its own.
type regression struct{ group *models.Group }

func (regression) Info() models.Info             { return models.Info{Name: "regression"} }
func (regression) Methods(models.Options) string { return "" }
func (regression) Bind(g *models.Group, _ models.Options) (models.Likelihood, error) {
	return regression{g}, nil
}

func (regression) Params() []param.Spec {
	free := param.Scalar(param.Element{Free: true, Starts: param.Range{Min: -1, Max: 1}})
	return []param.Spec{{Name: "intercept", Domain: param.Real, Elements: free}, {Name: "slope", Domain: param.Real, Elements: free}}
}

func (r regression) Predict(_ context.Context, values, logP []float64) error {
	for i, x := range r.group.Features.Values {
		logOdds := values[0] + values[1]*x
		logP[2*i], logP[2*i+1] = -math.Log1p(math.Exp(logOdds)), -math.Log1p(math.Exp(-logOdds))
	}
	return nil
}

func (r regression) Plan(_ context.Context, layout *param.Layout) (*Problem, error) {
	return &Problem{Starts: 3, Objective: func(counts []float64) (Objective, error) { return logistic{r.group, layout, counts}, nil }}, nil
}

// underived is regression, left to differences.
type underived struct{ regression }

func (underived) Bind(g *models.Group, _ models.Options) (models.Likelihood, error) {
	return underived{regression{g}}, nil
}

func (underived) Plan(context.Context, *param.Layout) (*Problem, error) {
	return &Problem{Starts: 3}, nil
}

func TestDifferencesGiveTheFitOfExactDerivatives(t *testing.T) {
	g := table([3]float64{-2, 40, 9}, [3]float64{-1, 31, 20}, [3]float64{0, 22, 24}, [3]float64{1, 17, 35}, [3]float64{3, 3, 44})
	results, err := Fit(t.Context(), underived{}, []*models.Group{g}, models.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range fit(t, models.Options{}, g)[0].Parameters {
		if got := results[0].Parameters[i]; !(math.Abs(got.Value-want.Value)+math.Abs(got.StdError-want.StdError)+math.Abs(got.Lower-want.Lower) < 1e-7) {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
}

// table makes a group from rows of x, no and yes.
func table(rows ...[3]float64) *models.Group {
	g := &models.Group{Features: &models.Features{Dimensions: []string{"x"}}, Outcomes: []string{"no", "yes"}}
	for i, row := range rows {
		g.Features.Stimuli, g.Features.Values = append(g.Features.Stimuli, strconv.Itoa(i)), append(g.Features.Values, row[0])
		g.Items, g.Counts = append(g.Items, models.Item{Probe: i}), append(g.Counts, row[1:]...)
	}
	return g
}

func fit(t *testing.T, options models.Options, groups ...*models.Group) []models.Result {
	t.Helper()
	results, err := Fit(t.Context(), regression{}, groups, options)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) < 1e-3) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func TestLogOddsRatio(t *testing.T) {
	slope := fit(t, models.Options{}, table([3]float64{0, 30, 10}, [3]float64{1, 20, 40}))[0].Parameters[1]
	stdError := math.Sqrt(1./30 + 1./10 + 1./20 + 1./40)
	near(t, "slope", slope.Value, math.Log(6))
	near(t, "standard error", slope.StdError, stdError)
	near(t, "upper", slope.Upper, math.Log(6)+1.96*stdError)
}

func TestASharedSlopePoolsWhatTheGroupsKnow(t *testing.T) {
	results := fit(t, models.Options{Params: `{"slope": "shared"}`},
		table([3]float64{0, 30, 10}, [3]float64{1, 20, 40}), table([3]float64{0, 0, 0}), table([3]float64{0, 10, 10}, [3]float64{1, 5, 30}))
	if results[1].Err == nil || results[0].K+results[2].K != 3 {
		t.Errorf("the empty group has error %v, and the others k = %d and %d", results[1].Err, results[0].K, results[2].K)
	}
	information := 1/(1./30+1./10+1./20+1./40) + 1/(1./10+1./10+1./5+1./30)
	for group, intercept := range map[int]float64{0: -math.Log(3), 2: 0} {
		p := results[group].Parameters
		near(t, "intercept", p[0].Value, intercept)
		near(t, "slope", p[1].Value, math.Log(6))
		near(t, "standard error", p[1].StdError, 1/math.Sqrt(information))
	}
}

func TestLeaveOneOut(t *testing.T) {
	r := fit(t, models.Options{Params: `{"slope": 0}`, Folds: 3}, table([3]float64{0, 9, 1}, [3]float64{0, 5, 5}, [3]float64{0, 2, 8}))[0]
	for item, want := range []float64{13. / 20, 9. / 20, 6. / 20} {
		near(t, "held-out P(yes)", math.Exp(r.HeldoutLogP[2*item+1]), want)
	}
}

func TestNoFalseIntervals(t *testing.T) {
	for _, c := range []struct {
		warning, params string
		group           *models.Group
		limited         bool
	}{
		{"on a bound", `{"slope": {"max": 1}}`, table([3]float64{0, 30, 10}, [3]float64{1, 20, 40}), true},
		{"diverging", ``, table([3]float64{0, 10, 10}, [3]float64{1, 0, 40}), true},
		{"not identified", ``, table([3]float64{2, 30, 10}), false},
		{"not identified", ``, table([3]float64{0, 30, 10}), false},
	} {
		r := fit(t, models.Options{Params: c.params}, c.group)[0]
		slope, warnings := r.Parameters[1], fmt.Sprint(r.Warnings)
		if !math.IsNaN(slope.StdError) || slope.Upper > 1 || math.IsNaN(slope.Lower) == c.limited || !strings.Contains(warnings, c.warning) || !strings.Contains(warnings, "slope") {
			t.Fatalf("want %s: got %v with %s", c.warning, slope, warnings)
		}
		if c.limited {
			if cost := fit(t, models.Options{Params: fmt.Sprintf(`{"slope": %g}`, slope.Lower)}, c.group)[0].NLL - r.NLL; math.Abs(cost-1.92) > 0.05 {
				t.Errorf("%s: the lower limit %g costs %g", c.warning, slope.Lower, cost)
			}
		}
	}
}

// With one parameter, the robust variance of the mean log odds has a closed form.
func TestPeopleAreASample(t *testing.T) {
	yeses := []float64{10, 35, 50, 62, 93}
	pooled, byPerson := table([3]float64{0, 250, 250}), []*models.Group{}
	for id, yes := range yeses {
		pooled.People = append(pooled.People, models.Unit{ID: id, Tallies: []models.Tally{{Cell: 0, N: 100 - yes}, {Cell: 1, N: yes}}})
		byPerson = append(byPerson, table([3]float64{0, 100 - yes, yes}))
		byPerson[id].People = pooled.People[id:][:1]
	}
	stdError := stat.StdErr(stat.StdDev(yeses, nil)/100, 5) / 0.25
	for _, r := range []models.Result{
		fit(t, models.Options{Params: `{"slope": 0}`}, pooled)[0],
		fit(t, models.Options{Params: `{"slope": 0, "intercept": "shared"}`}, byPerson...)[3],
	} {
		p := r.Parameters[0]
		near(t, "standard error", p.StdError, stdError)
		near(t, "upper", p.Upper, 2.776445*stdError)
		if p.Interval != "wald, robust over participants" {
			t.Errorf("the method is %q", p.Interval)
		}
	}
}

func TestFaultsOfAllGroupsAreErrors(t *testing.T) {
	groups := []*models.Group{table([3]float64{0, 1, 1}), table([3]float64{0, 1, 1})}
	for want, options := range map[string]models.Options{
		"folds must be": {Folds: 1}, "starts must be": {Starts: -1}, "ridge must be": {Ridge: math.NaN()},
		"no free attention": {Ridge: 1}, "choose from intercept, slope": {Params: `{"slop": 1}`},
	} {
		if _, err := Fit(t.Context(), regression{}, groups, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	_, err := Fit(t.Context(), broken{}, groups, models.Options{})
	if _, ok := errors.AsType[*parallel.PanicError](err); !ok {
		t.Errorf("a panic gave %v", err)
	}
}

type broken struct{ regression }

func (broken) Bind(*models.Group, models.Options) (models.Likelihood, error) { panic("broken model") }
