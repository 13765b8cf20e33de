package sqlfuncs

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/registry"
	"catdb/schema"
)

func (s *Set) predictFunction() session.Function {
	return session.Function{
		Name:    "predict",
		Summary: "Gives a fit's probability of each category, for the fitted stimuli or trials, or for new ones",
		Params:  append([]session.Param{nameParam, {Name: schema.Features}, {Name: schema.Judgments}}, sequenceParams...),
		Columns: new(predictions).categoryRows().Columns(),
		Run:     s.predictor("", predictions.categoryRows),
	}
}

func (s *Set) predictListsFunction() session.Function {
	return session.Function{
		Name:    "predict_lists",
		Summary: "Gives a recognition fit's probability of yes, for the fitted lists or for new ones",
		Params:  []session.Param{nameParam, {Name: schema.Trials}, {Name: schema.Features}},
		Columns: new(predictions).listRows().Columns(),
		Run:     s.predictor("_lists", predictions.listRows),
	}
}

func (s *Set) predictor(suffix string, rows func(predictions) *engine.Frame) func(context.Context, *session.Call) (engine.Source, error) {
	return func(ctx context.Context, call *session.Call) (engine.Source, error) {
		fit, err := s.fits.Load(ctx, call, call.Text("name"))
		if err != nil {
			return nil, err
		}
		if err := checkFunction(fit, "predict", suffix); err != nil {
			return nil, err
		}
		p, err := predictionsOf(ctx, call, fit)
		return rows(p), err
	}
}

// predictions are log probabilities for the items of each group of a fit.
type predictions struct {
	groups []*dataset.Group
	logP   [][]float64 // by group; nil for one that was not fitted, or was asked nothing
}

// askedGroups returns a fit's groups with the items that the arguments ask for, or nil if they ask for none.
func askedGroups(ctx context.Context, call *session.Call, fit *store.Fit) ([]*dataset.Group, error) {
	questions, err := readQuestions(call, fit)
	if err != nil || !call.Has(fit.Data.ResponseRole()) && !call.Has(schema.Features) {
		return nil, err
	}
	if call.Has(fit.Data.ResponseRole()) {
		questions.Responses = cmp.Or(questions.Responses, fit.Data.ResponseRole())
	} else {
		questions.Features = cmp.Or(questions.Features, schema.Features)
	}
	return fit.Data.Ask(ctx, call, questions)
}

// predictionsOf predicts the items that the arguments ask for, or reads what was stored for the fit's own.
func predictionsOf(ctx context.Context, call *session.Call, fit *store.Fit) (predictions, error) {
	asked, err := askedGroups(ctx, call, fit)
	switch {
	case err != nil:
		return predictions{}, err
	case asked != nil:
		return predictGroups(ctx, fit, dataset.Choices(asked))
	}
	if fit, err = fit.Choices(ctx); err != nil {
		return predictions{}, err
	}
	p := predictions{groups: fit.Data.Groups}
	for _, result := range fit.Results {
		p.logP = append(p.logP, result.LogP)
	}
	return p, nil
}

// predictGroups applies each of the fit's results to the group in its place.
func predictGroups(ctx context.Context, fit *store.Fit, groups []*dataset.Group) (predictions, error) {
	p := predictions{groups, make([][]float64, len(groups))}
	model, err := registry.Find(fit.Model)
	if err != nil {
		return p, err
	}
	return p, parallel.For(ctx, len(groups), func(i int) (err error) {
		if fit.Results[i].Err != nil || len(groups[i].Items) == 0 {
			return nil
		}
		if p.logP[i], err = registry.Estimator(fit.Options).Predict(ctx, model, &groups[i].Group, &fit.Results[i], fit.Options); err != nil && len(groups) > 1 {
			return fmt.Errorf("group %s: %w", groups[i].Name(), err)
		}
		return err
	})
}

// categoryRows has a row for each item and outcome.
func (p predictions) categoryRows() *engine.Frame {
	cells := dataset.NumberOutcomes(p.groups, p.has)
	logP := func(row int) float64 {
		group, cell := cells.Locate(row)
		return p.logP[group][cell]
	}
	return engine.NewFrame(cells.Len(), append([]engine.Series{
		engine.Texts("grp", cells.GroupName),
		engine.Texts("stimulus", cells.Probe),
		engine.Texts("category", cells.Outcome),
		engine.Floats("probability", func(row int) float64 { return math.Exp(logP(row)) }),
		engine.Floats("log_probability", logP),
		store.OptionalTexts("matched", cells.MatchName),
	}, cells.TrialColumns(dataset.Itself)...)...)
}

// listRows has a row for each item, or with ratings for each item and rating.
func (p predictions) listRows() *engine.Frame {
	items, rated := dataset.NumberItems(p.groups, p.has), p.isRated()
	if rated {
		items = dataset.NumberOutcomes(p.groups, p.has)
	}
	probability := func(row int) float64 {
		group, at := items.Locate(row)
		if !rated {
			at = 2*at + models.Yes
		}
		return math.Exp(p.logP[group][at])
	}
	return engine.NewFrame(items.Len(),
		engine.Texts("grp", items.GroupName),
		engine.TextLists("study", items.Study),
		engine.Texts("probe", items.Probe),
		engine.Floats("p_yes", probability).NullWhere(func(int) bool { return rated }),
		engine.Bools("target", items.Target),
		store.OptionalTexts("matched", items.MatchName),
		engine.Ints("rating", p.ratingOf).NullWhere(func(int) bool { return !rated }),
		engine.Floats("probability", probability).NullWhere(func(int) bool { return !rated }))
}

func (p predictions) isRated() bool {
	return len(p.groups) > 0 && p.groups[0].Response == models.Rating
}

// ratingOf returns that of a numbered outcome. All groups have the same scale.
func (p predictions) ratingOf(cell int) int64 { return int64(cell%len(p.groups[0].Outcomes) + 1) }

func (p predictions) has(group int) bool { return p.logP[group] != nil }
