package battery

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// variant is a model under some params, with its fit.
type variant struct {
	model  models.Model
	params string
	form   estimate.Form
	models.Result
}

func (v *variant) String() string { return v.model.Info().Name + v.params }

// checkOtherRule fits the models, and perhaps their neighbours, to answers that follow none of them.
func checkOtherRule(t *testing.T, k kind, fitted []models.Model, g *models.Group, neighbours bool) {
	fits := variantsFor(t, fitted, g, neighbours)
	for _, v := range fits {
		v.fit(t, k, g)
	}
	checkSpecialCases(t, g, fits)
}

// variantsFor lists the models, and perhaps their neighbours, which differ from them in one parameter.
func variantsFor(t *testing.T, fitted []models.Model, g *models.Group, neighbours bool) (variants []*variant) {
	for _, model := range fitted {
		preset, err := estimate.NewForm(model, g, models.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if variants = append(variants, &variant{model: model, form: preset}); !neighbours {
			continue
		}
		for _, params := range neighbouringParams(preset.Layout) {
			// A model may refuse one, as a prototype model does gamma beside sensitivity.
			if form, err := estimate.NewForm(model, g, models.Options{Params: params}); err == nil {
				variants = append(variants, &variant{model: model, params: params, form: form})
			}
		}
	}
	return variants
}

// fit also holds the reported nll to the plain one.
func (v *variant) fit(t *testing.T, k kind, g *models.Group) {
	results, err := estimate.Fit(t.Context(), v.model, []*models.Group{g}, models.Options{Params: v.params, PointEstimates: true})
	if err == nil {
		v.Result, err = results[0], results[0].Err
	}
	if err != nil {
		t.Fatalf("%v: %v", v, err)
	}
	if math.IsNaN(v.NLLError) {
		v.NLLError = 0
	}
	plain, plainError := k.plainNLL(t, v.model, g, v.Parameters)
	if !(math.Abs(v.NLL-plain) <= 1e-5*math.Abs(plain)+1e-6+4*math.Hypot(v.NLLError, plainError)) {
		t.Errorf("%v reports an nll of %v, which in plain float64 is %v ± %.2g", v, v.NLL, plain, plainError)
	}
}

// neighbouringParams frees each fixed parameter, and fixes each free one: at its start, and far from it.
func neighbouringParams(layout *param.Layout) (all []string) {
	for at := 0; at < len(layout.Entries); {
		spec := layout.Entries[at].Spec
		values := layout.Initial()[at:][:len(spec.Elements)]
		at += len(values)
		if !layout.Frees(spec.Name) {
			all = append(all, fmt.Sprintf(`{%q: "free"}`, spec.Name))
			continue
		}
		fix := func(factor float64) {
			text, _ := json.Marshal(floats.ScaleTo(make([]float64, len(values)), factor, values))
			all = append(all, fmt.Sprintf(`{%q: %s}`, spec.Name, text))
		}
		switch {
		case spec.Shares > 0:
			for k := range values {
				values[k] = 1 / float64(spec.Shares)
			}
			if fix(1); spec.Log {
				break
			}
			for k := range values {
				values[k] = float64(1 - min(k%spec.Shares, 1))
			}
			fix(1)
		case spec.Log:
			fix(1)
			fix(0.01)
			fix(10)
		default:
			fix(1)
		}
	}
	return all
}

// trailsSpecialCases has the models that are known to miss [checkSpecialCases], and why. docs/validation.md says by how much.
var trailsSpecialCases = map[string]string{
	"sustain": "its likelihood jumps, and the search does not always find the best piece",
}

func checkSpecialCases(t *testing.T, g *models.Group, fits []*variant) {
	// Every categorization model guesses as its sensitivity or gamma falls to 0.
	guessing := g.GuessingNLL(g.Counts)
	for _, outer := range fits {
		if name := outer.model.Info().Name; trailsSpecialCases[name] != "" && !*long {
			if outer.params == "" {
				t.Run(name, func(t *testing.T) { t.Skip("fails under -long: " + trailsSpecialCases[name]) })
			}
			continue
		}
		if outer.params == "" && outer.model.Info().Task == models.Categorization && outer.NLL > guessing+0.01 {
			t.Errorf("%v has an nll of %.3f, and guessing %.3f", outer, outer.NLL, guessing)
		}
		for _, inner := range fits {
			slack := 0.01 + 1e-5*math.Abs(inner.NLL)
			if outer.NLLError+inner.NLLError > 0 { // a simulated likelihood is searched on a blurred likeness
				slack = 0.5 + 3*math.Hypot(outer.NLLError, inner.NLLError)
			}
			if outer.form.Nests(inner.form, false, param.Sharing{}) && outer.NLL > inner.NLL+slack {
				t.Errorf("%v has an nll of %.3f, and its special case %v %.3f", outer, outer.NLL, inner, inner.NLL)
			}
		}
	}
}
