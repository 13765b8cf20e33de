package sqlfuncs

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/registry"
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
			f, err := newComparedFit(fit, fittedGroups(fit))
			if err != nil {
				return nil, err
			}
			estimation, err := registry.Estimator(f.Options).Methods(ctx, f.Model, f.Groups, f.Results, f.Options)
			if err != nil {
				return nil, err
			}
			return rows(strings.Join([]string{
				strings.TrimSpace(f.Model.Methods(f.Options) + estimation), describeParameters(fit), describeData(fit) + fit.Data.Normalization.Methods() + describeShrinkage(fit) + describeFolds(fit) + describeIntervals(fit),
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
		case differsByGroup(fit, elements):
			fixed = append(fixed, elements[0].Name+" (each group's own)")
		case !slices.ContainsFunc(elements, func(p models.Parameter) bool { return p.Value != elements[0].Value }):
			fixed = append(fixed, fmt.Sprintf("%s = %.4g", elements[0].Name, elements[0].Value))
		default:
			var values []string
			for _, p := range elements {
				values = append(values, fmt.Sprintf("%.4g", p.Value))
			}
			fixed = append(fixed, fmt.Sprintf("%s = (%s)", elements[0].Name, phrase.First(values, 8)))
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
	if n := len(fit.Options.Params); n > 500 {
		text += " The settings are in models.fits.params."
	} else if n > 0 {
		text += " The settings were " + fit.Options.Params + "."
	}
	return text
}

func differsByGroup(fit *store.Fit, elements []models.Parameter) bool {
	values := map[[2]string]float64{}
	for _, p := range elements {
		values[[2]string{p.Name, p.Element}] = p.Value
	}
	return slices.ContainsFunc(fit.Results, func(r models.Result) bool {
		return slices.ContainsFunc(r.Parameters, func(p models.Parameter) bool {
			value, known := values[[2]string{p.Name, p.Element}]
			return known && math.Abs(value-p.Value) > 0
		})
	})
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
	text := fmt.Sprintf("The data were %.0f %s", math.Round(answers), fit.Data.ResponseRole())
	if slices.ContainsFunc(fit.Data.Groups, func(g *dataset.Group) bool { return models.Fractional(g.Counts) }) {
		text = "The data were proportions, without counts, of " + fit.Data.ResponseRole()
	}
	if dimensions := len(fit.Data.Dimensions); dimensions == 1 {
		text += " of stimuli in one dimension"
	} else if dimensions > 1 {
		text += fmt.Sprintf(" of stimuli in %d dimensions", dimensions)
	}
	if fit.Data.GroupBy != nil {
		text += fmt.Sprintf(", fitted in %d groups by %s", len(fitted), strings.Join(fit.Data.GroupBy, " and "))
	}
	if failed := len(fit.Results) - len(fitted); failed > 0 {
		text += fmt.Sprintf("; %d more could not be fitted", failed)
	}
	text += "." + describeSequences(fit)
	if len(fit.Data.MatchOn) > 0 {
		text += fmt.Sprintf(" Each response was matched with the stimuli of its own %s.", strings.Join(fit.Data.MatchOn, " and "))
	}
	switch group := fit.Data.Groups[fitted[0]]; {
	case group.TwinsOut:
		text += " Each stimulus was left out of the memory that it was compared with, as was every other with the same features."
	case !group.SelfMatch:
		text += " Each stimulus was left out of the memory that it was compared with."
	}
	return text
}

func describeSequences(fit *store.Fit) string {
	sequences := 0
	for _, group := range fittedGroups(fit) {
		sequences += len(fit.Data.Groups[group].Sequences)
	}
	if sequences == 0 {
		return ""
	}
	text := " The learner met the trials in the order of " + strings.Join(fit.Data.OrderBy, " and ")
	if sequences > 1 {
		text += fmt.Sprintf(", and started afresh in each of %d sequences, one for each %s", sequences, strings.Join(fit.Data.SequenceBy, " and "))
	}
	return text + ". A trial without a response still gave its feedback."
}

func describeFolds(fit *store.Fit) string {
	units := tasks[fit.Data.Task].folds
	switch {
	case fit.Options.Folds == 0:
		return ""
	case fit.Outdated:
		return fmt.Sprintf(" Its %d folds were started from the fit to all the data, so its held-out scores may be too good.", fit.Options.Folds)
	case fit.Data.FoldBy != "":
		units = "the values of " + fit.Data.FoldBy
	}
	return fmt.Sprintf(" Held-out scores come from %d-fold cross-validation over %s; each fold was fitted afresh.", fit.Options.Folds, units)
}

var intervalWords = map[string]string{
	"profile":    "profile-likelihood intervals",
	"extent":     "the extents of all the points found that a likelihood-ratio test does not reject",
	"wald":       "Wald intervals, on a log or logit scale where the parameter has one",
	"posterior":  "central intervals of the posterior",
	"unadjusted": "profile-likelihood or Wald intervals that take every answer as independent",
}

func describeIntervals(fit *store.Fit) string {
	var methods []string
	for _, result := range fit.Results {
		for _, p := range result.Parameters {
			if p.Interval != "" && !slices.Contains(methods, p.Interval) {
				methods = append(methods, p.Interval)
			}
		}
	}
	if methods == nil {
		return ""
	}
	for i, method := range methods {
		base, units, robust := strings.Cut(method, ", robust over ")
		methods[i] = intervalWords[base]
		switch {
		case robust && base == "extent": // which has no derivatives to make a sandwich of
			methods[i] += ", with the critical value raised by how much the log likelihood ratio varies over " + units + ", and with Student's t"
		case robust:
			methods[i] += ", widened by a cluster-robust (sandwich) variance over " + units + " with Student's t"
		}
	}
	return " The 95% intervals are " + strings.Join(methods, "; or ") + "."
}
