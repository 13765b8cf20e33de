package sqlfuncs

import (
	"context"
	"slices"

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

func (s *Set) traceFunction() session.Function {
	return session.Function{
		Name:    "trace",
		Summary: "Gives a learner's state on each trial, before its feedback",
		Params:  append([]session.Param{nameParam, {Name: schema.Judgments}, {Name: schema.Features}}, sequenceParams...),
		Columns: stateRows(nil, nil).Columns(),
		Run:     s.trace,
	}
}

func (s *Set) trace(ctx context.Context, call *session.Call) (engine.Source, error) {
	fit, err := s.fits.Load(ctx, call, call.Text("name"))
	if err != nil {
		return nil, err
	}
	if !fit.Data.Task.IsOrdered() {
		return nil, pgerr.Invalid("fit %q is of a %s model, which does not learn and so has no state to trace", fit.Name, fit.Data.Task)
	}
	model, err := registry.Find(fit.Model)
	if err != nil {
		return nil, err
	}
	groups, err := askedGroups(ctx, call, fit)
	if err != nil {
		return nil, err
	}
	if groups == nil {
		groups = fit.Data.Groups
	}
	states := make([][]models.State, len(groups))
	err = parallel.For(ctx, len(groups), func(i int) (err error) {
		if fit.Results[i].Err == nil && len(groups[i].Items) > 0 {
			states[i], err = estimate.Trace(ctx, model, &groups[i].Group, fit.Results[i].Parameters, fit.Options)
		}
		return err
	})
	return stateRows(groups, states), err
}

// stateRows has a row for each trial and element of the state.
func stateRows(groups []*dataset.Group, states [][]models.State) *engine.Frame {
	rows := dataset.NumberRows(groups, func(group int) int { return len(states[group]) })
	at := func(row int) (state *models.State, trial int) {
		group, index := rows.Locate(row)
		return &states[group][index%len(states[group])], index / len(states[group])
	}
	name := func(row int) string {
		state, _ := at(row)
		return state.Name
	}
	element := func(row int) string {
		state, _ := at(row)
		return state.Element
	}
	value := func(row int) float64 {
		state, trial := at(row)
		return state.Values[trial]
	}
	return engine.NewFrame(rows.Len(), slices.Concat(
		[]engine.Series{engine.Texts("grp", rows.GroupName)},
		rows.TrialColumns(dataset.Itself),
		[]engine.Series{engine.Texts(schema.Stimulus, rows.Probe), engine.Texts("state", name), store.OptionalTexts("element", element), engine.Floats("value", value)},
	)...)
}
