package sqlfuncs

import (
	"context"
	"fmt"
	"math"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/num/parallel"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/registry"
	"catdb/schema"
)

func (s *Set) predictFunction() session.Function {
	return session.Function{
		Name:    "predict",
		Summary: "Gives a categorization fit's probability of each category, for the fitted stimuli or for new ones",
		Params:  []session.Param{nameParam, {Name: schema.Features}},
		Columns: new(predictions).categoryRows().Columns(),
		Run:     s.predict,
	}
}

func (s *Set) predictListsFunction() session.Function {
	return session.Function{
		Name:    "predict_lists",
		Summary: "Gives a recognition fit's probability of yes, for the fitted lists or for new ones",
		Params:  []session.Param{nameParam, {Name: schema.Trials}, {Name: schema.Features}},
		Columns: new(predictions).listRows().Columns(),
		Run:     s.predictLists,
	}
}

func (s *Set) predict(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if fit.Data.Task != models.Categorization {
		return nil, pgerr.Invalid("fit %q is of a recognition model", fit.Name).WithHint("Use predict_lists.")
	}
	p, err := predictionsOf(ctx, call, fit)
	return p.categoryRows(), err
}

func (s *Set) predictLists(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if fit.Data.Task != models.Recognition {
		return nil, pgerr.Invalid("fit %q is of a categorization model", fit.Name).WithHint("Use predict.")
	}
	p, err := predictionsOf(ctx, call, fit)
	return p.listRows(), err
}

// predictions are log probabilities for the items of each group of a fit.
type predictions struct {
	groups []*dataset.Group
	logP   [][]float64 // by group; nil for one that was not fitted, or was asked nothing
}

// askedGroups returns a fit's groups with the items that the arguments features and trials give, or nil without them.
func askedGroups(ctx context.Context, call *session.Call, fit *store.Fit) ([]*dataset.Group, error) {
	features := call.Text(schema.Features)
	switch lists := fit.Data.Task == models.Recognition; {
	case call.Has(schema.Trials) && !lists:
		return nil, pgerr.Invalid("fit %q is of a categorization model, which takes no trials", fit.Name)
	case call.Has(schema.Trials):
		return fit.Data.AskLists(ctx, call, fit.Dataset, call.Text(schema.Trials), features)
	case !call.Has(schema.Features):
		return nil, nil
	case lists:
		return fit.Data.MoveLists(ctx, call, fit.Dataset, features)
	}
	return fit.Data.AskStimuli(ctx, call, fit.Dataset, features)
}

// predictionsOf predicts the items that the arguments ask for, or reads what was stored for the fit's own.
func predictionsOf(ctx context.Context, call *session.Call, fit *store.Fit) (predictions, error) {
	asked, err := askedGroups(ctx, call, fit)
	switch {
	case err != nil:
		return predictions{}, err
	case asked != nil:
		return predictGroups(ctx, fit, asked)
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
		if p.logP[i], err = estimate.Predict(ctx, model, &groups[i].Group, fit.Results[i].Parameters, fit.Options); err != nil && len(groups) > 1 {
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
	return engine.NewFrame(cells.Len(),
		engine.Texts("grp", cells.GroupName),
		engine.Texts("stimulus", cells.Probe),
		engine.Texts("category", cells.Outcome),
		engine.Floats("probability", func(row int) float64 { return math.Exp(logP(row)) }),
		engine.Floats("log_probability", logP),
		store.OptionalTexts("matched", cells.MatchName))
}

// listRows has a row for each item.
func (p predictions) listRows() *engine.Frame {
	items := dataset.NumberItems(p.groups, p.has)
	return engine.NewFrame(items.Len(),
		engine.Texts("grp", items.GroupName),
		engine.TextLists("study", items.Study),
		engine.Texts("probe", items.Probe),
		engine.Floats("p_yes", func(row int) float64 {
			group, item := items.Locate(row)
			return math.Exp(p.logP[group][2*item+models.Yes])
		}),
		engine.Bools("target", items.Target),
		store.OptionalTexts("matched", items.MatchName))
}

func (p predictions) has(group int) bool { return p.logP[group] != nil }
