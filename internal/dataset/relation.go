package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// relation is a table, view or query in one role of the contract.
type relation struct {
	role    string
	origin  string // the name or query that the user gave, or else the role
	label   string // for messages
	conn    *engine.Conn
	sql     string
	isQuery bool
	columns []engine.Column
	byName  map[string]engine.Column // in lower case
}

func (r *relation) String() string { return r.label }

// column finds a column by its name, or by the header that loading made its name from.
func (r *relation) column(name string) (engine.Column, bool) {
	if r.byName == nil {
		r.byName = map[string]engine.Column{}
		for _, column := range slices.Backward(r.columns) {
			r.byName[strings.ToLower(column.Name)] = column
		}
	}
	column, found := r.byName[strings.ToLower(name)]
	if !found {
		column, found = r.byName[cell.Name(name)]
	}
	return column, found
}

func (r *relation) has(name string) bool {
	_, found := r.column(name)
	return found
}

// having keeps the names that are columns of r.
func (r *relation) having(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.has(name) })
}

func (r *relation) require(names ...string) error {
	for _, name := range names {
		if !r.has(name) {
			return pgerr.New(pgerrcode.UndefinedColumn, "%s: %v", r, phrase.Unknown("column", name, r.columnNames())).
				WithHint("%s", r.contractHint())
		}
	}
	return nil
}

func (r *relation) contractHint() string {
	contract, _ := schema.FindRelation(r.role)
	return fmt.Sprintf("As %s, a relation needs %s, and any column named in the call. A SELECT can rename columns with AS.",
		r.role, strings.Join(contract.Required, ", "))
}

func (r *relation) columnNames() []string {
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	return names
}

// id returns the SQL for a column's text form, or for a list of such texts.
func (r *relation) id(name string) string {
	column, _ := r.column(name)
	if column.Type.Elem != nil && name == schema.Study {
		return fmt.Sprintf("list_transform(%s, lambda item: %s)", engine.Ident(column.Name), idOf("item", *column.Type.Elem))
	}
	return idOf(engine.Ident(column.Name), column.Type)
}

// idOf writes a whole number without a fraction, since pandas and R make floats of ids.
func idOf(value string, t engine.Type) string {
	switch t.ID {
	case engine.Real, engine.Double:
		return fmt.Sprintf("CASE WHEN isnan(%[1]s) THEN NULL WHEN %[1]s = trunc(%[1]s) AND abs(%[1]s) < 1e18 THEN %[1]s::BIGINT::VARCHAR ELSE %[1]s::VARCHAR END", value)
	case engine.Decimal:
		return fmt.Sprintf(`regexp_replace(%s::VARCHAR, '\.0*$|(\.\d*[1-9])0+$', '\1')`, value)
	}
	return value + "::VARCHAR"
}

// weight returns the SQL for an optional column of counts or strengths.
func (r *relation) weight(name string) string {
	if !r.has(name) {
		return "1::DOUBLE"
	}
	return engine.Ident(name) + "::DOUBLE"
}

// number returns the SQL for a column as a number, which is NULL for text that is none. A date or time is in seconds.
func (r *relation) number(name string) string {
	switch column, _ := r.column(name); column.Type.ID {
	case engine.Date, engine.Time, engine.Timestamp, engine.TimestampTZ, engine.TimestampS, engine.TimestampMS, engine.TimestampNS, engine.Interval:
		return "epoch(" + engine.Ident(column.Name) + ")"
	default:
		return "TRY_CAST(" + engine.Ident(column.Name) + " AS DOUBLE)"
	}
}

// position is [relation.number] for a column that orders rows. It also reads dates and times that were loaded as text.
func (r *relation) position(name string) string {
	if column, _ := r.column(name); column.Type.ID == engine.Varchar {
		return "coalesce(" + r.number(name) + ", epoch(TRY_CAST(" + engine.Ident(column.Name) + " AS TIMESTAMPTZ)))"
	}
	return r.number(name)
}

// scan streams the expressions, followed by the columns that parts reads.
func (r *relation) scan(ctx context.Context, expressions []string, parts *partitions, visit func(*engine.Chunk) error) error {
	parts.firstVector = len(expressions)
	for _, name := range slices.Concat(parts.columns, parts.watched) {
		expressions = append(expressions, r.id(name))
	}
	var refusal error
	err := r.conn.EachChunk(ctx, "SELECT "+strings.Join(expressions, ", ")+" FROM "+r.sql, func(chunk *engine.Chunk) error {
		refusal = visit(chunk)
		return refusal
	})
	if err != nil && refusal == nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", r, err)
	}
	return err
}

// countStimuli returns the number of ids in a table or view, and 0 for a query, which is run only once.
func (r *relation) countStimuli(ctx context.Context) (rows int, err error) {
	if r.isQuery {
		return 0, nil
	}
	err = r.conn.EachRow(ctx, "SELECT count(DISTINCT "+r.id(schema.Stimulus)+") FROM "+r.sql, func(row engine.Row) error {
		rows = int(row.Int(0))
		return nil
	})
	if err != nil && ctx.Err() == nil {
		return 0, fmt.Errorf("%s: %w", r, err)
	}
	return rows, err
}

func (r *relation) nullIn(column string) error {
	return pgerr.New(pgerrcode.NullValueNotAllowedDataException, "%s has a NULL in column %q", r, column).
		WithHint("Fill it in, or leave such rows out with %s => 'SELECT … WHERE …'.", r.role)
}

func (r *relation) empty() error { return pgerr.New(pgerrcode.NoDataFound, "%s has no rows", r) }

// spell gives the names of columns of r in the case that r has them.
func (r *relation) spell(names []string) []string {
	var spelt []string
	for _, name := range names {
		column, _ := r.column(name)
		spelt = append(spelt, column.Name)
	}
	return spelt
}
