package dataset

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// Source is where relations are found, and where notices go.
type Source interface {
	Conn() *engine.Conn
	// Relation resolves the name of a table or view, first in the dataset, or a SELECT.
	Relation(ctx context.Context, dataset, nameOrQuery string) (*engine.Relation, error)
	// Relations lists the tables and views of a dataset.
	Relations(ctx context.Context, dataset string) ([]string, error)
	Notice(format string, args ...any)
}

// open finds the relation that the user gave, or else the dataset's own.
func open(ctx context.Context, source Source, dataset, role, given string) (*relation, error) {
	found, err := lookUp(ctx, source, dataset, role, given)
	switch {
	case err == nil:
		return found, nil
	case given == "" && isAbsent(err):
		return nil, absent(ctx, source, dataset, role)
	}
	return nil, withChoices(ctx, source, dataset, pgerr.From(fmt.Errorf("%s: %w", role, err), pgerrcode.InternalError))
}

// lookUp is open without the cost of explaining a failure.
func lookUp(ctx context.Context, source Source, dataset, role, given string) (*relation, error) {
	name, label := cmp.Or(given, role), cmp.Or(given, role)
	if given == "" && dataset != "" {
		name, label = engine.Ident(dataset, role), dataset+"."+role
	}
	found, err := source.Relation(ctx, dataset, name)
	if err != nil {
		return nil, err
	}
	if found.IsQuery {
		label = "the " + role + " query"
	}
	return &relation{role: role, origin: cmp.Or(given, role), label: label, conn: source.Conn(), sql: found.SQL, isQuery: found.IsQuery, columns: found.Columns}, nil
}

func isAbsent(err error) bool {
	return pgerr.HasCode(err, pgerrcode.UndefinedTable) || pgerr.HasCode(err, pgerrcode.InvalidSchemaName)
}

func absent(ctx context.Context, source Source, dataset, role string) error {
	if dataset == "" {
		return pgerr.New(pgerrcode.UndefinedTable, "no dataset was given, and there is no relation %q on the search path", role).
			WithHint("Give dataset => 'name', or %s => a table, view or SELECT.", role)
	}
	return withChoices(ctx, source, dataset, pgerr.New(pgerrcode.UndefinedTable, "dataset %q has no relation %q", dataset, role).
		WithHint("Load it with: catdb load %s %s FILE. Or give %[2]s => a table, view or SELECT.", dataset, role))
}

// withChoices tells of a missing relation what the dataset does have, or which datasets there are.
func withChoices(ctx context.Context, source Source, dataset string, failure *pgerr.Error) error {
	if dataset == "" || !isAbsent(failure) {
		return failure
	}
	relations, err := source.Relations(ctx, dataset)
	if err != nil {
		return err
	}
	if len(relations) > 0 {
		failure.Message += "; the dataset has " + phrase.First(relations, 40)
		return failure
	}
	var datasets []string
	err = source.Conn().EachRow(ctx, "SELECT DISTINCT table_schema FROM information_schema.tables WHERE table_catalog = $1 ORDER BY 1", func(row engine.Row) error {
		if schema.CheckDatasetName(row.Text(0)) == nil {
			datasets = append(datasets, row.Text(0))
		}
		return nil
	}, engine.TextValue(engine.Catalog))
	failure.Message = phrase.Unknown("dataset", dataset, datasets).Error()
	return cmp.Or(err, error(failure))
}
