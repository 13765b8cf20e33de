package dataset

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/internal/phrase"
	"catdb/schema"
)

// open finds the relation that the user gave, or else the dataset's own.
func open(ctx context.Context, call *session.Call, dataset, role, given string) (*relation, error) {
	found, err := lookUp(ctx, call, dataset, role, given)
	switch {
	case err == nil:
		return found, nil
	case given == "" && isAbsent(err):
		return nil, absent(ctx, call, dataset, role)
	}
	return nil, withChoices(ctx, call, dataset, pgerr.From(fmt.Errorf("%s: %w", role, err), pgerrcode.InternalError))
}

// lookUp is open without the cost of explaining a failure.
func lookUp(ctx context.Context, call *session.Call, dataset, role, given string) (*relation, error) {
	name, label := cmp.Or(given, role), cmp.Or(given, role)
	if given == "" && dataset != "" {
		name, label = engine.Ident(dataset, role), dataset+"."+role
	}
	found, err := call.Relation(ctx, dataset, name)
	if err != nil {
		return nil, err
	}
	if found.IsQuery {
		label = "the " + role + " query"
	}
	return &relation{role: role, origin: cmp.Or(given, role), label: label, conn: call.Conn(), sql: found.SQL, columns: found.Columns}, nil
}

func isAbsent(err error) bool {
	return pgerr.HasCode(err, pgerrcode.UndefinedTable) || pgerr.HasCode(err, pgerrcode.InvalidSchemaName)
}

func absent(ctx context.Context, call *session.Call, dataset, role string) error {
	if dataset == "" {
		return pgerr.New(pgerrcode.UndefinedTable, "no dataset was given, and there is no relation %q on the search path", role).
			WithHint("Give dataset => 'name', or %s => a table, view or SELECT.", role)
	}
	return withChoices(ctx, call, dataset, pgerr.New(pgerrcode.UndefinedTable, "dataset %q has no relation %q", dataset, role).
		WithHint("Load it with: catdb load %s %s FILE. Or give %[2]s => a table, view or SELECT.", dataset, role))
}

// withChoices tells of a missing relation what the dataset does have, or which datasets there are.
func withChoices(ctx context.Context, call *session.Call, dataset string, failure *pgerr.Error) error {
	if dataset == "" || !isAbsent(failure) {
		return failure
	}
	relations, err := call.Relations(ctx, dataset)
	if err != nil {
		return err
	}
	if len(relations) > 0 {
		failure.Message += "; the dataset has " + phrase.First(relations, 40)
		return failure
	}
	var datasets []string
	err = call.Conn().EachRow(ctx, "SELECT DISTINCT table_schema FROM information_schema.tables WHERE table_catalog = $1 ORDER BY 1", func(row engine.Row) error {
		if schema.CheckDatasetName(row.Text(0)) == nil {
			datasets = append(datasets, row.Text(0))
		}
		return nil
	}, engine.TextValue(engine.Catalog))
	failure.Message = phrase.Unknown("dataset", dataset, datasets).Error()
	return cmp.Or(err, error(failure))
}
