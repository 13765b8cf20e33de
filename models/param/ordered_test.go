package param

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func orderedLayout(log bool, params string) (*Layout, error) {
	spec := Spec{Name: "criterion", Domain: Real, Ordered: 4}
	if log {
		spec.Domain, spec.Log = Positive, true
	}
	for i, name := range strings.Split("abcdefgh", "") {
		spec.Elements = append(spec.Elements, Element{Name: name, Value: float64(1 + i%4), Free: true})
	}
	settings, err := Parse(params)
	if err != nil {
		return nil, err
	}
	return NewLayout([]Spec{spec}, settings)
}

func TestOrderedValuesNeverDecreaseAndPullIsTheirDerivative(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, log := range []bool{false, true} {
		for _, params := range []string{
			"", `{"criterion": {"b": 0.5}}`, `{"criterion": {"a": 2, "d": 2.5}}`, `{"criterion": {"min": 0.1, "max": 3}}`,
			`{"criterion": {"c": {"min": 2}, "f": {"max": 1.5}}}`, "dropped",
		} {
			l, err := orderedLayout(log, strings.TrimPrefix(params, "dropped"))
			if params == "dropped" {
				l, err = l.WithoutClasses("criterion", [][]bool{{true, true, false, true, true}, {true, false, false, true, true}})
			}
			if err != nil {
				t.Fatal(err)
			}
			for range 20 {
				checkOrdered(t, params, l, random)
			}
		}
	}
}

func checkOrdered(t *testing.T, name string, l *Layout, random *rand.Rand) {
	t.Helper()
	x, values, bySlot := make([]float64, len(l.Coordinates)), l.Initial(), make([]float64, l.Slots())
	for i, c := range l.Coordinates {
		least := c.Clamp(-2)
		x[i] = least + (0.01+0.98*random.Float64())*(c.Clamp(least+2)-least)
	}
	for slot := range bySlot {
		bySlot[slot] = random.NormFloat64()
	}
	weighted := func(x []float64) (sum float64) {
		l.Values(x, values)
		for i, value := range values {
			if slot := l.Slot(i); slot >= 0 {
				sum += bySlot[slot] * value
			}
		}
		return sum
	}
	located, pulled := make([]float64, len(x)), make([]float64, len(x))
	l.Values(x, values)
	l.Locate(values, located)
	l.Pull(x, values, bySlot, pulled)
	if !slices.IsSorted(values[:4]) || !slices.IsSorted(values[4:]) {
		t.Fatalf("%s: %v", name, values)
	}
	for i := range x {
		up, down := slices.Clone(x), slices.Clone(x)
		up[i], down[i] = x[i]+1e-6, x[i]-1e-6
		if want := (weighted(up) - weighted(down)) / 2e-6; math.Abs(pulled[i]-want) > 1e-5*(1+math.Abs(want)) || math.Abs(located[i]-x[i]) > 1e-9 {
			t.Fatalf("%s, coordinate %d: slope %v, want %v; located %v, want %v", name, i, pulled[i], want, located[i], x[i])
		}
	}
}

func TestEmptyClassesLoseTheirElements(t *testing.T) {
	l, _ := orderedLayout(false, "")
	l, err := l.WithoutClasses("criterion", [][]bool{{false, true, false, true, false}, {true, true, true, true, true}})
	if err != nil {
		t.Fatal(err)
	}
	x, values := make([]float64, len(l.Coordinates)), l.Initial()
	l.Locate(values, x)
	l.Values(x, values)
	if own, _ := l.Count(); own != 5 || !slices.Equal(values, []float64{math.Inf(-1), 2, 2, math.Inf(1), 1, 2, 3, 4}) {
		t.Errorf("%d parameters: %v", own, values)
	}
}

func TestSettingsThatBreakTheOrderAreRefused(t *testing.T) {
	for params, want := range map[string]string{
		`{"criterion": {"a": 2, "c": 1}}`:          "criterion[c] is below criterion[a]",
		`{"criterion": {"a": 2, "d": {"max": 1}}}`: "criterion[d] is below criterion[a]",
		`{"criterion": "equal"}`:                   `cannot be "equal"`,
		`{"criterion": {"a": "shared"}}`:           "all be shared",
	} {
		if _, err := orderedLayout(false, params); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", params, err)
		}
	}
}
