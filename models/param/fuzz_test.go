package param_test

import (
	"errors"
	"math"
	"testing"

	"catdb/models/param"
)

// fuzzedSpecs has each kind of parameter: scalars, a vector, and shares with a scale.
func fuzzedSpecs() []param.Spec {
	wide := param.Range{Min: 0.1, Max: 10}
	return []param.Spec{
		{Name: "c", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Value: 1, Free: true, Starts: wide})},
		{Name: "g", Domain: param.Unit, Elements: param.Scalar(param.Element{Value: 0, Starts: param.Unit})},
		{Name: "v", Domain: param.Real, Elements: param.Each([]string{"x", "y"}, param.Element{Value: 1, Starts: wide})},
		{Name: "w", Domain: param.Unit, Shares: 3, ScaledBy: "c", Elements: param.Each([]string{"x", "y", "z"}, param.Element{Value: 1.0 / 3, Free: true})},
	}
}

// FuzzSettings checks that any text is either refused or gives possible values.
func FuzzSettings(f *testing.F) {
	for _, seed := range []string{
		``, `{}`, `{"c": 2, "g": "free"}`, `{"w": [0.2, 0.3, 0.5], "v": "equal"}`, `{"w": {"x": 0.5}, "c": "shared"}`,
		`{"c": {"min": 1, "max": 5, "start": 2}}`, `{"v": {"x": "free", "y": {"min": -1}}}`, `{"w": {"min": 0.1, "max": 0.6}}`, `{"v": [1e308, null]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		settings, err := param.Parse(text)
		var layout *param.Layout
		if err == nil {
			layout, err = param.NewLayout(fuzzedSpecs(), settings)
		}
		if err != nil {
			if !errors.Is(err, param.ErrSettings) {
				t.Fatalf("%q: %v is not an error of the settings", text, err)
			}
			return
		}
		values, x := layout.Initial(), make([]float64, len(layout.Coordinates))
		layout.Locate(values, x)
		layout.Values(x, values)
		for i, value := range values {
			const rounding = 1e-9
			if spec := layout.Entries[i].Spec; math.IsNaN(value) || value < spec.Domain.Min-rounding || value > spec.Domain.Max+rounding {
				t.Fatalf("%q starts %s at %g", text, spec.Name, value)
			}
		}
	})
}
