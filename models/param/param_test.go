package param

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// specs has one parameter of each kind.
func specs() []Spec {
	recency := Each([]string{"0", "1", "2"}, Element{Value: 1, Free: true, Starts: Unit})
	recency[0].Free, recency[0].Anchor = false, true
	return []Spec{
		{Name: "gamma", Domain: Positive, Log: true, Elements: Scalar(Element{Value: 1, Starts: Range{0.5, 2}})},
		{Name: "shape", Domain: Positive, Elements: Scalar(Element{Value: 1, Bounds: Range{0.5, 3}})},
		{Name: "recency", Domain: NonNegative, Elements: recency},
		{Name: "sensitivity", Domain: Positive, Log: true, Elements: Scalar(Element{Value: 2, Free: true, Starts: Range{1, 9}})},
		{Name: "attention", Domain: Unit, Shares: 4, ScaledBy: "sensitivity", Gain: "gamma", Elements: Each([]string{"a", "b", "c", "d"}, Element{Free: true})},
		{Name: "bias", Domain: Unit, Shares: 3, Log: true, Elements: Each([]string{"x", "y", "z"}, Element{Free: true})},
	}
}

func layoutOf(text string) (*Layout, error) {
	settings, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return NewLayout(specs(), settings)
}

var accepted = []struct {
	text        string
	own, shared int
	name        string
	initial     []float64
}{
	{``, 8, 0, "attention", []float64{0.25, 0.25, 0.25, 0.25}},
	{`{"gamma": "free", "shape": {"start": 2}}`, 10, 0, "shape", []float64{2}},
	{`{"shape": {"min": 4}}`, 9, 0, "shape", []float64{4}},
	{`{"sensitivity": 3}`, 7, 0, "sensitivity", []float64{3}},
	{`{"sensitivity": {"min": 3, "max": 3}}`, 7, 0, "sensitivity", []float64{3}},
	{`{"sensitivity": {"min": 0, "max": 1}}`, 8, 0, "sensitivity", []float64{1}},
	{`{"recency": 0.5}`, 6, 0, "recency", []float64{0.5, 0.5, 0.5}},
	{`{"recency": "equal"}`, 7, 0, "recency", []float64{1, 1, 1}},
	{`{"recency": [1, "free", 0.2]}`, 7, 0, "recency", []float64{1, 1, 0.2}},
	{`{"attention": "equal"}`, 5, 0, "attention", []float64{0.25, 0.25, 0.25, 0.25}},
	{`{"attention": {"b": 0.4}, "gamma": "free"}`, 8, 0, "attention", []float64{0.2, 0.4, 0.2, 0.2}},
	{`{"attention": {"b": 1}}`, 5, 0, "attention", []float64{0, 1, 0, 0}},
	{`{"attention": [0.33, 0.33, 0.33, 0]}`, 5, 0, "attention", []float64{1. / 3, 1. / 3, 1. / 3, 0}},
	{`{"attention": {"min": 0.1, "max": 0.4}}`, 8, 0, "attention", []float64{0.25, 0.25, 0.25, 0.25}},
	{`{"attention": {"d": {"max": 0.3}}}`, 8, 0, "attention", []float64{0.25, 0.25, 0.25, 0.25}},
	{`{"bias": {"x": 0.5, "y": 0.2}}`, 6, 0, "bias", []float64{0.5, 0.2, 0.3}},
	{`{"attention": "shared"}`, 5, 3, "attention", []float64{0.25, 0.25, 0.25, 0.25}},
	{`{"sensitivity": {"max": 5, "shared": true}}`, 7, 1, "sensitivity", []float64{2}},
}

func TestSettings(t *testing.T) {
	for _, c := range accepted {
		l, err := layoutOf(c.text)
		if err != nil {
			t.Fatal(c.text, err)
		}
		from, to := l.Span(c.name)
		if own, shared := l.Count(); own != c.own || shared != c.shared || !floats.EqualApprox(l.Initial()[from:to], c.initial, 1e-12) {
			t.Errorf("%s: %d own and %d shared, with %s %v", c.text, own, shared, c.name, l.Initial()[from:to])
		}
		if settings, _ := Parse(c.text); settings.Share() != (c.shared > 0) {
			t.Errorf("%s: Share is %v", c.text, settings.Share())
		}
	}
}

var refused = map[string]string{
	`[1]`:                                     "must be a JSON object",
	`{"gamma": `:                              "not valid JSON",
	`{"gama": 1}`:                             "choose from gamma, shape",
	`{"gamma": 0}`:                            "gamma must be above 0",
	`{"gamma": 1e999}`:                        "not a finite number",
	`{"gamma": null}`:                         "gamma must be a number",
	`{"gamma": true}`:                         "gamma must be a number",
	`{"gamma": "loose"}`:                      "choose from free, equal, shared",
	`{"gamma": [1, 2]}`:                       "gamma is one number",
	`{"gamma": {"least": 1}}`:                 "choose from min, max, start",
	`{"gamma": {"min": 2, "max": 1}}`:         "above its max",
	`{"gamma": {"max": 2, "start": 3}}`:       "start of gamma",
	`{"recency": -1}`:                         "recency[0] must be at least 0",
	`{"recency": [1]}`:                        "needs 3 values (0, 1, 2)",
	`{"attention": {"e": 1}}`:                 "choose from a, b, c, d",
	`{"attention": 0.5}`:                      "must sum to 1, not 2",
	`{"attention": {"max": 0.2}}`:             "cannot sum to 1",
	`{"attention": {"a": "shared"}}`:          "all be shared alike, or none",
	`{"attention": {"a": {"min": {"x": 1}}}}`: "must be a number",
}

func TestRefusals(t *testing.T) {
	for text, want := range refused {
		if _, err := layoutOf(text); !errors.Is(err, ErrSettings) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func randomPoint(l *Layout, random *rand.Rand) (x, values []float64) {
	u := make([]float64, l.Slots())
	for i := range u {
		u[i] = 0.05 + 0.9*random.Float64()
	}
	x, values = make([]float64, len(l.Coordinates)), l.Initial()
	l.Draw(u, values)
	l.Locate(values, x)
	l.Values(x, values)
	return x, values
}

func TestPullAgainstFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range slices.Repeat(accepted, 5) {
		l, _ := layoutOf(c.text)
		x, values := randomPoint(l, random)
		for i, coordinate := range l.Coordinates {
			x[i] = Range{coordinate.Min + 0.1*random.Float64() + 0.01, coordinate.Max - 0.1*random.Float64() - 0.01}.Clamp(x[i])
		}
		bySlot, pulled := make([]float64, l.Slots()), make([]float64, len(x))
		for i := range bySlot {
			bySlot[i] = random.NormFloat64()
		}
		l.Values(x, values)
		l.Pull(x, values, bySlot, pulled)
		along := func(i int, step float64) (sum float64) {
			moved := slices.Clone(x)
			moved[i] += step
			l.Values(moved, values)
			for v, value := range values {
				if l.Slot(v) >= 0 {
					sum += bySlot[l.Slot(v)] * value
				}
			}
			return sum
		}
		for i := range x {
			if want := (along(i, 1e-6) - along(i, -1e-6)) / 2e-6; math.Abs(pulled[i]-want) > 1e-6*(1+math.Abs(want)) {
				t.Errorf("%s: slope by %s is %v, want %v", c.text, l.Coordinates[i].Entry.Label(), pulled[i], want)
			}
		}
	}
}

// FuzzSettings checks that any accepted text gives only possible values.
func FuzzSettings(f *testing.F) {
	for _, c := range accepted {
		f.Add(c.text, uint64(1))
	}
	for text := range refused {
		f.Add(text, uint64(2))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		l, err := layoutOf(text)
		if err != nil {
			if !errors.Is(err, ErrSettings) {
				t.Fatal(err)
			}
			return
		}
		_, values := randomPoint(l, rand.New(rand.NewPCG(seed, 0)))
		for i, e := range l.Entries {
			if allowed := e.Bounds; e.Free && !(values[i] >= allowed.Min-1e-9 && values[i] <= allowed.Max+1e-9) || math.IsNaN(values[i]) {
				t.Errorf("%s = %v", e.Label(), values[i])
			}
		}
		for _, name := range []string{"attention", "bias"} {
			if from, to := l.Span(name); math.Abs(floats.Sum(values[from:to])-1) > 1e-9 {
				t.Errorf("%s = %v", name, values[from:to])
			}
		}
	})
}
