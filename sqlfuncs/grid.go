package sqlfuncs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/dataset"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/store"
	"catdb/schema"
)

func (s *Set) gridFunction() session.Function {
	params := slices.Clone(s.fitFunction().Params)
	params[1] = session.Param{Name: "models", Kind: session.TextsArg, Required: true}
	params[slices.IndexFunc(params, func(p session.Param) bool { return p.Name == schema.Features })].Kind = session.TextsArg
	return session.Function{
		Name:    "fit_grid",
		Summary: "Fits each of some models to each of some tables of features, stores the fits, and compares them",
		Params:  params,
		Columns: gridRows(new(ranking), nil, nil).Columns(),
		Writes:  true,
		Run:     s.fitGrid,
	}
}

func (s *Set) fitGrid(ctx context.Context, call *session.Call) (engine.Source, error) {
	cells, tables, err := planGrid(ctx, call)
	if err != nil {
		return nil, err
	}
	fits, shared := make([]*store.Fit, len(cells)), false
	var reader dataset.Reader
	for i, c := range cells {
		c.stage, c.reader = fmt.Sprintf("fit %d of %d, ", i+1, len(cells)), &reader
		if fits[i], err = s.runFit(ctx, call, c); err == nil && fits[i] != c.fit { // it was stored before, and came without its predictions
			fits[i], err = s.fits.Load(ctx, call, c.fit.Name)
		}
		switch {
		case errors.Is(err, errShareDone):
			shared = true
		case err != nil:
			return nil, fmt.Errorf("%s: %w", c.fit.Name, err)
		}
	}
	if shared {
		return nil, errShareDone
	}
	ranking, err := s.rank(ctx, call, fits)
	if err != nil {
		return nil, err
	}
	return gridRows(ranking, fits, tables), nil
}

// planGrid returns the fits and each one's table, and finds what faults it can before any is made.
func planGrid(ctx context.Context, call *session.Call) (cells []*fitJob, tables []string, err error) {
	names, features := call.Texts("models"), call.Texts(schema.Features)
	if !call.Has(schema.Features) {
		features = []string{""}
	}
	if len(names) == 0 || len(features) == 0 {
		return nil, nil, pgerr.Invalid("fit_grid needs at least one model, and one table of features")
	}
	for at, table := range features {
		label := schema.Features
		if table != "" {
			label = table
			relation, err := call.Relation(ctx, call.Text("dataset"), table)
			if err != nil {
				return nil, nil, err
			}
			if relation.IsQuery {
				return nil, nil, pgerr.Invalid("features must name tables or views, since the fits are named for them").WithHint("Make the query a view.")
			}
		}
		for _, model := range names {
			c, err := newFitJob(call, strings.Join([]string{call.Text("name"), label, model}, "/"), model)
			if err != nil {
				return nil, nil, err
			}
			label := label
			// Copies of one model would split its share of the people, and of the weights.
			if c.request.Model.NoFeatures {
				if at > 0 {
					continue
				}
				c.fit.Name, label = call.Text("name")+"/"+model, ""
			}
			if slices.ContainsFunc(cells, func(other *fitJob) bool { return other.fit.Name == c.fit.Name }) {
				return nil, nil, pgerr.Invalid("the grid has %s twice", c.fit.Name)
			}
			if len(cells) > 0 && !c.explainsLike(cells[0]) {
				return nil, nil, pgerr.Invalid("%s and %s explain different kinds of answer, so they cannot be compared", names[0], model)
			}
			c.request.Features = table
			cells, tables = append(cells, c), append(tables, label)
		}
	}
	return cells, tables, nil
}

func (j *fitJob) explainsLike(other *fitJob) bool {
	a, b := j.request, other.request
	return dataset.ResponseRole(a.Model.Task) == dataset.ResponseRole(b.Model.Task) && a.TimeColumn == b.TimeColumn && a.RatingColumn == b.RatingColumn
}

func gridRows(r *ranking, fits []*store.Fit, tables []string) *engine.Frame {
	features := store.OptionalTexts(schema.Features, func(i int) string { return tables[r.rows[i].Fit] })
	return engine.NewFrame(len(r.rows), slices.Insert(r.columns(fits), 1, features)...)
}
