package sqlfuncs

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/choices"
	"catdb/engine"
	"catdb/models"
	"catdb/models/registry"
	"catdb/session"
	"catdb/sqlfuncs/store"
)

func (s *Set) methodsFunction() session.Function {
	rows := func(text string) *engine.Frame {
		return engine.NewFrame(1, engine.Texts("methods", engine.At([]string{text})))
	}
	return session.Function{
		Name:    "methods",
		Summary: "Describes a fit for a paper: its equations, data, estimation and provenance",
		Params:  []session.Param{nameParam},
		Columns: rows("").Columns(),
		Run: func(ctx context.Context, call *session.Call) (engine.Source, error) {
			fit, err := s.fits.Load(ctx, call, call.Text("name"))
			if err != nil {
				return nil, err
			}
			model, err := registry.Find(fit.Model)
			if err != nil {
				return nil, err
			}
			return rows(strings.Join([]string{
				model.Methods(fit.Options), describeParameters(fit), describeData(fit),
				fmt.Sprintf("The fit was made with catdb %s (model %s, seed %d, data hash %s).", fit.Release, fit.Model, fit.Options.Seed, fit.DataHash()),
			}, " ")), nil
		},
	}
}

// describeParameters reads the first group that was fitted.
func describeParameters(fit *store.Fit) string {
	result := fit.Results[fittedGroups(fit)[0]]
	var free, fixed []string
	for rest := result.Parameters; len(rest) > 0; {
		end := 1
		for end < len(rest) && rest[end].Name == rest[0].Name {
			end++
		}
		switch elements := rest[:end]; {
		case slices.ContainsFunc(elements, func(p models.Parameter) bool { return p.Free }):
			free = append(free, elements[0].Name)
		case !slices.ContainsFunc(elements, func(p models.Parameter) bool { return p.Value != elements[0].Value }):
			fixed = append(fixed, fmt.Sprintf("%s = %.4g", elements[0].Name, elements[0].Value))
		default:
			var values []string
			for _, p := range elements {
				values = append(values, fmt.Sprintf("%.4g", p.Value))
			}
			fixed = append(fixed, fmt.Sprintf("%s = (%s)", elements[0].Name, choices.First(values, 8)))
		}
		rest = rest[end:]
	}
	text := "No parameter was free."
	if free != nil {
		text = fmt.Sprintf("We estimated %s (%s).", strings.Join(free, ", "), describeCount(fit))
	}
	if fixed != nil {
		text += " Not estimated: " + strings.Join(fixed, ", ") + "."
	}
	if fit.Options.Params != "" {
		text += " The settings were " + fit.Options.Params + "."
	}
	return text
}

func describeCount(fit *store.Fit) string {
	fitted, k := fittedGroups(fit), 0
	for _, group := range fitted {
		k += fit.Results[group].K
	}
	if len(fitted) > 1 {
		return fmt.Sprintf("k = %d over all groups", k)
	}
	return fmt.Sprintf("k = %d", k)
}

func describeData(fit *store.Fit) string {
	fitted, answers := fittedGroups(fit), 0.0
	for _, group := range fitted {
		answers += fit.Results[group].N
	}
	text := fmt.Sprintf("The data were %.0f %s of stimuli in %d dimensions", math.Round(answers), fit.Data.ResponseRole(), len(fit.Data.Dimensions))
	if fit.Data.GroupBy != nil {
		text += fmt.Sprintf(", fitted in %d groups by %s", len(fitted), strings.Join(fit.Data.GroupBy, " and "))
	}
	if failed := len(fit.Results) - len(fitted); failed > 0 {
		text += fmt.Sprintf("; %d more could not be fitted", failed)
	}
	if text += "."; !fit.Data.Groups[fitted[0]].SelfMatch {
		text += " Each stimulus was left out of the memory that it was compared with."
	}
	return text
}
