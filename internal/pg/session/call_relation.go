package session

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// Relation resolves an argument that names a table or view, or is a SELECT.
// Names are looked up in the dataset, if there is one, and then on the search path.
func (c *Call) Relation(ctx context.Context, dataset, nameOrQuery string) (*engine.Relation, error) {
	env := &environment{session: c.session, dataset: dataset}
	named, err := env.namedRelation(ctx, nameOrQuery)
	if named != nil {
		named.SQL = named.Rows()
	}
	switch {
	case err != nil:
		return nil, err
	case named != nil:
		if err := c.session.catchUpReading(ctx, named); err != nil {
			return nil, err
		}
		columns, err := c.session.conn.Describe(ctx, named.SQL)
		return &engine.Relation{SQL: named.SQL, Columns: columns}, err
	case !looksLikeQuery(nameOrQuery):
		return nil, missingRelation(dataset, nameOrQuery)
	}
	relation, err := c.queryRelation(ctx, env, nameOrQuery)
	if err != nil {
		failure := pgerr.From(fmt.Errorf("in the query given to %s: %w", c.function.Name, err), pgerrcode.InternalError)
		failure.Position = 0 // it counts into the argument, not into the client's statement
		return nil, failure
	}
	return relation, nil
}

// Relations lists the tables and views of a schema.
func (c *Call) Relations(ctx context.Context, schema string) ([]string, error) {
	var names []string
	err := c.session.conn.EachRow(ctx, `SELECT table_name FROM information_schema.tables
		WHERE table_catalog = $1 AND table_schema = $2 AND NOT starts_with(table_schema, 'catdb_') ORDER BY 1`,
		func(row engine.Row) error {
			names = append(names, row.Text(0))
			return nil
		}, engine.TextValue(engine.Catalog), engine.TextValue(schema))
	return names, err
}

func missingRelation(dataset, name string) error {
	if dataset == "" {
		return pgerr.New(pgerrcode.UndefinedTable, "relation %q does not exist", name)
	}
	return pgerr.New(pgerrcode.UndefinedTable, "relation %q does not exist in dataset %q or on the search path", name, dataset)
}

// namedRelation takes the name as it stands, and then as SQL would read it.
func (e *environment) namedRelation(ctx context.Context, name string) (*dialect.Relation, error) {
	if relation, err := e.Relation(ctx, "", name); relation != nil || err != nil {
		return relation, err
	}
	if schema, table, qualified := strings.Cut(name, "."); qualified {
		if relation, err := e.Relation(ctx, schema, table); relation != nil || err != nil {
			return relation, err
		}
	}
	switch parts, _ := splitIdentifiers(name, '.'); len(parts) {
	case 1:
		return e.Relation(ctx, "", parts[0])
	case 2:
		return e.Relation(ctx, parts[0], parts[1])
	}
	return nil, nil
}

func looksLikeQuery(text string) bool { return strings.ContainsAny(strings.TrimSpace(text), " \t\n(") }

func (c *Call) queryRelation(ctx context.Context, env *environment, sql string) (*engine.Relation, error) {
	statements, err := dialect.Parse(sql)
	if err != nil {
		return nil, err
	}
	notOneSelect := pgerr.Invalid("a relation is the name of a table or view, or one SELECT that changes nothing")
	if len(statements) != 1 || statements[0].Tree.GetSelectStmt() == nil {
		return nil, notOneSelect
	}
	p, err := env.plan(ctx, statements[0], nil)
	if err != nil {
		return nil, err
	}
	c.plans = append(c.plans, p)
	if p.writes() || len(p.Params) > 0 {
		return nil, notOneSelect
	}
	if err := c.session.catchUpReading(ctx, p.Reads...); err != nil {
		return nil, err
	}
	if err := c.session.runCalls(ctx, p, nil); err != nil {
		return nil, err
	}
	columns := p.stmt.Columns()
	names := make([]string, len(columns))
	for i := range columns {
		columns[i].Name = p.Columns[i].Name
		names[i] = engine.Ident(columns[i].Name)
	}
	return &engine.Relation{SQL: fmt.Sprintf("(SELECT * FROM (%s) AS given(%s))", p.SQL, strings.Join(names, ", ")), Columns: columns, IsQuery: true}, nil
}
