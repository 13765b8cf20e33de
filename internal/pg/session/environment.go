package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// environment resolves the names of one statement, and collects its calls of table functions.
type environment struct {
	session   *Session
	dataset   string // searched before the search path
	statement *dialect.Statement
	declared  []pgtypes.Type
	calls     []*callSite
	transient bool // it calls a function whose answer depends on the session or the catalog
}

// Relation implements [dialect.Env].
func (e *environment) Relation(ctx context.Context, schema, name string) (*dialect.Relation, error) {
	if schema == "" && e.dataset != "" {
		if relation, err := e.Relation(ctx, e.dataset, name); relation != nil || err != nil {
			return relation, err
		}
	}
	return e.session.relation(ctx, schema, name)
}

// relation also finds what others have made or altered since the transaction's snapshot.
func (s *Session) relation(ctx context.Context, schema, name string) (*dialect.Relation, error) {
	if err := s.catchUp(ctx, false, definitionOf(name)); err != nil {
		return nil, err
	}
	return s.catalog.Relation(ctx, schema, name)
}

// Namesakes implements [dialect.Env].
func (e *environment) Namesakes(ctx context.Context, name string) ([]string, error) {
	return e.session.catalog.Namesakes(ctx, name)
}

// CreationSchema implements [dialect.Env].
func (e *environment) CreationSchema(ctx context.Context) (string, error) {
	return e.session.catalog.CreationSchema(ctx)
}

// Defaults implements [dialect.Env].
func (e *environment) Defaults(ctx context.Context, table *dialect.Relation) (defaults []string, err error) {
	columns, err := e.session.storedColumns(ctx, table)
	for _, column := range columns {
		defaults = append(defaults, column.byDefault)
	}
	return defaults, err
}

// Describe implements [dialect.Env].
func (e *environment) Describe(ctx context.Context, sql string) (engine.Type, error) {
	stmt, err := e.session.conn.Prepare(ctx, sql)
	if err != nil {
		return engine.Type{}, err
	}
	defer stmt.Close()
	return stmt.Columns()[0].Type, nil
}

// Function implements [dialect.Env].
func (e *environment) Function(ctx context.Context, name string) ([]dialect.Function, error) {
	if name == "now" {
		return e.nowFunction(), nil
	}
	overloads, err := e.overloads(ctx, name)
	e.transient = e.transient || slices.ContainsFunc(overloads, func(f dialect.Function) bool { return f.Transient })
	return overloads, err
}

func (e *environment) overloads(ctx context.Context, name string) ([]dialect.Function, error) {
	db := e.session.db
	if overloads := db.scalars[name]; overloads != nil {
		return overloads, nil
	}
	if overloads := e.session.infoFunction(name); overloads != nil {
		return overloads, nil
	}
	if db.functions[name] != nil {
		return nil, pgerr.New(pgerrcode.WrongObjectType, "%s returns a table", name).WithHint("Write SELECT * FROM %s(…).", name)
	}
	return e.session.catalog.Function(ctx, name)
}

// infoFunction returns the functions whose answer depends on the session.
func (s *Session) infoFunction(name string) []dialect.Function {
	constant := func(result pgtypes.Type, sql string) []dialect.Function {
		return []dialect.Function{dialect.Inline(result, func([]dialect.Argument) string { return sql })}
	}
	text, boolean := pgtypes.Text, pgtypes.Bool
	switch name {
	case "current_user", "session_user", "current_role", "user":
		return constant(pgtypes.Name, engine.Literal(s.user))
	case "current_database", "current_catalog":
		return constant(pgtypes.Name, engine.Literal(engine.Catalog))
	case "version":
		return constant(text, engine.Literal(fmt.Sprintf("PostgreSQL %s (catdb, DuckDB %s)", serverVersion, engine.Version())))
	case "pg_backend_pid":
		return constant(pgtypes.Int4, fmt.Sprint(s.id))
	case "pg_advisory_unlock_all": // Pools call it on reset. No such lock can be taken.
		return constant(pgtypes.Void, "''")
	case "current_setting":
		return []dialect.Function{
			dialect.Inline(text, func(a []dialect.Argument) string {
				return fmt.Sprintf("%s(%d, %s, false)", getSettingFunction, s.id, a[0].SQL)
			}, text),
			dialect.Inline(text, func(a []dialect.Argument) string {
				return fmt.Sprintf("%s(%d, %s, %s)", getSettingFunction, s.id, a[0].SQL, a[1].SQL)
			}, text, boolean),
		}
	case "set_config":
		return []dialect.Function{dialect.Inline(text, func(a []dialect.Argument) string {
			return fmt.Sprintf("%s(%d, %s, %s, %s)", setSettingFunction, s.id, a[0].SQL, a[1].SQL, a[2].SQL)
		}, text, text, boolean)}
	}
	return nil
}

const (
	getSettingFunction = "catdb_get_setting"
	setSettingFunction = "catdb_set_setting"
)

// settingScalars back current_setting and set_config. The first argument is the session's id.
func (db *Database) settingScalars() []engine.Scalar {
	id, text, boolean := engine.Integer.Type(), engine.Varchar.Type(), engine.Boolean.Type()
	answer := func(ask func(*settings, engine.Row) (string, bool, error)) func(*engine.Chunk, *engine.Vector) error {
		return func(args *engine.Chunk, out *engine.Vector) error {
			for i := range args.Len() {
				row := engine.Row{Chunk: args, Index: i}
				s, _ := db.sessions.Load(uint32(row.Int(0)))
				value, found, err := ask(s.(*Session).settings, row)
				if err != nil {
					return err
				}
				if out.SetText(i, value); !found {
					out.SetNull(i)
				}
			}
			return nil
		}
	}
	return []engine.Scalar{
		{Name: getSettingFunction, Params: []engine.Type{id, text, boolean}, Result: text, TakesNull: true,
			Run: answer(func(s *settings, row engine.Row) (string, bool, error) {
				setting, err := s.show(row.Text(1))
				if err != nil && (row.Bool(2) || row.IsNull(1)) {
					return "", false, nil
				}
				return setting.Value, true, err
			})},
		{Name: setSettingFunction, Params: []engine.Type{id, text, text, boolean}, Result: text, TakesNull: true, Volatile: true,
			Run: answer(func(s *settings, row engine.Row) (string, bool, error) {
				var value *string
				if !row.IsNull(2) {
					value = new(row.Text(2))
				}
				if err := s.set(row.Text(1), value, row.Bool(3)); err != nil {
					return "", false, err
				}
				setting, err := s.show(row.Text(1))
				return setting.Value, true, err
			})},
	}
}
