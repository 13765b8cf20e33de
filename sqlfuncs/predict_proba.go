package sqlfuncs

import (
	"context"
	"math"
	"slices"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/internal/store"
	"catdb/models"
	"catdb/models/registry"
)

func (s *Set) predictProbaScalars() []session.Scalar {
	text, numbers := engine.Varchar.Type(), engine.ListOf(engine.Double.Type())
	overload := func(names []string, params ...engine.Type) session.Scalar {
		run := func(args *engine.Chunk, out *engine.Vector) error { return s.predictProba(args, len(params), out) }
		return session.Scalar{
			Scalar:     engine.Scalar{Name: "predict_proba", Params: params, Result: numbers, Volatile: true, Run: run},
			Summary:    "A stored fit's probability of each category, in order, for a new stimulus",
			ParamNames: names,
		}
	}
	return []session.Scalar{
		overload([]string{"name", "features"}, text, numbers),
		overload([]string{"name", "features", "grp"}, text, numbers, text),
	}
}

// batch is the rows of a chunk that ask about one group of one fit.
type batch struct {
	fit, group string
	named      bool // the call gave the group
}

func (s *Set) predictProba(args *engine.Chunk, arity int, out *engine.Vector) error {
	batches := map[batch][]int{}
	for row := range args.Len() {
		if args.Vector(0).IsNull(row) || args.Vector(1).IsNull(row) || args.Vector(arity-1).IsNull(row) {
			out.SetNull(row)
			continue
		}
		key := batch{fit: args.Vector(0).Text(row), named: arity == 3}
		if key.named {
			key.group = args.Vector(2).Text(row)
		}
		batches[key] = append(batches[key], row)
	}
	// DuckDB gives a function no way to see a cancel, and looks for one between chunks.
	ctx, fits := context.Background(), map[string]*store.Fit{}
	for key, rows := range batches {
		if fits[key.fit] == nil {
			fit, err := s.fits.Committed(ctx, key.fit)
			if err != nil {
				return err
			}
			fits[key.fit] = fit
		}
		if err := key.answer(ctx, fits[key.fit], args.Vector(1), rows, out); err != nil {
			return err
		}
	}
	return nil
}

func (b batch) answer(ctx context.Context, fit *store.Fit, features *engine.Vector, rows []int, out *engine.Vector) error {
	index, err := b.findGroup(fit)
	if err != nil {
		return err
	}
	asked, err := withStimuli(fit.Data.Groups[index].Group, features, rows)
	if err != nil {
		return err
	}
	fit.Data.Normalization.Apply(asked.Features, len(asked.Features.Stimuli)-len(rows))
	model, err := registry.Find(fit.Model)
	if err != nil {
		return err
	}
	logP, err := registry.Estimator(fit.Options).Predict(ctx, model, asked, &fit.Results[index], fit.Options)
	if err != nil {
		return err
	}
	offset, width := out.Extend(len(logP)), len(asked.Outcomes)
	probabilities := engine.Values[float64](out.Child())[offset:]
	for i, value := range logP {
		probabilities[i] = math.Exp(value)
	}
	for i, row := range rows {
		out.SetList(row, offset+i*width, width)
	}
	return nil
}

func (b batch) findGroup(fit *store.Fit) (int, error) {
	groups := fit.Data.Groups
	index := slices.IndexFunc(groups, func(g *dataset.Group) bool { return !b.named || g.Name() == b.group })
	if err := checkFunction(fit, "predict", ""); err != nil {
		return 0, err
	}
	switch {
	case fit.Data.Task.IsOrdered():
		return 0, pgerr.Invalid("fit %q is of a learner, whose answer depends on the trials before it", fit.Name).WithHint("Use predict with judgments.")
	case !b.named && len(groups) > 1:
		return 0, pgerr.Invalid("fit %q has %d groups", fit.Name, len(groups)).WithHint("Name one: predict_proba(name, features, grp).")
	case index < 0:
		names := make([]string, len(groups))
		for i, group := range groups {
			names[i] = group.Name()
		}
		return 0, phrase.Unknown("group", b.group, names)
	case fit.Results[index].Err != nil:
		return 0, pgerr.Invalid("group %s of fit %q was not fitted: %v", b.group, fit.Name, fit.Results[index].Err)
	case len(groups[index].Memories) > 1:
		return 0, pgerr.Invalid("fit %q has a memory for each value of match_on", fit.Name).WithHint("Use predict, which gives a row for each.")
	}
	return index, nil
}

// withStimuli returns a copy of group whose items are new stimuli with the features in some rows.
func withStimuli(group models.Group, arrays *engine.Vector, rows []int) (*models.Group, error) {
	fitted := group.Features
	dimensions := len(fitted.Dimensions)
	group.Items, group.Counts, group.Features = nil, nil, &models.Features{
		Dimensions: fitted.Dimensions,
		Stimuli:    slices.Concat(fitted.Stimuli, make([]string, len(rows))),
		Values:     slices.Grow(slices.Clip(fitted.Doubles()), len(rows)*dimensions),
	}
	for i, row := range rows {
		offset, length := arrays.List(row)
		if length != dimensions {
			return nil, pgerr.Invalid("predict_proba: features has %d values, but the fit has %d dimensions: %s", length, dimensions, phrase.First(fitted.Dimensions, 10))
		}
		for k := range length {
			value := arrays.Child().Float(offset + k)
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return nil, pgerr.Invalid("predict_proba: features has a NULL, NaN or infinite value")
			}
			group.Features.Values = append(group.Features.Values, value)
		}
		group.Items = append(group.Items, models.Item{Probe: len(fitted.Stimuli) + i})
	}
	return &group, nil
}
