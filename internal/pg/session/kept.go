package session

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/catalog"
	"catdb/internal/pg/dialect"
)

// firstNewRow is the rowid of the first row that a DuckDB transaction adds to a table. Committed rows lie below it.
const firstNewRow = 36028797018960000

// exactInParquet matches the types that come back from Parquet as they were. Any other is kept as DuckDB's text.
var exactInParquet = regexp.MustCompile(`^(BOOLEAN|SMALLINT|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL\(.*\)|VARCHAR|BLOB|UUID)(\[\])?$`)

// Rows up to these sizes are much quicker to keep as VALUES than in a file.
const (
	valuesRows  = 32
	valuesBytes = 64 << 10
)

// keep saves the rows of a query and returns the FROM item that reads them.
// If they may be few, it may run the query twice.
func (s *Session) keep(ctx context.Context, st *step, mayBeFew bool, query string, args ...engine.Value) (string, error) {
	if mayBeFew {
		if values, err := s.asValues(ctx, query, args); values != "" || err != nil {
			return values, err
		}
	}
	file, err := os.CreateTemp(s.db.engine.SpoolDir(), "kept-*.parquet")
	if err != nil {
		return "", err
	}
	st.file = file.Name()
	if err := file.Close(); err != nil {
		return "", err
	}
	_, err = s.conn.Exec(ctx, "COPY ("+query+") TO "+engine.Literal(st.file)+" (FORMAT parquet, COMPRESSION uncompressed, USE_TMP_FILE false)", args...)
	return readParquet(st.file), err
}

// asValues is empty for rows that are too many, or none.
func (s *Session) asValues(ctx context.Context, query string, args []engine.Value) (string, error) {
	rows, err := s.conn.Query(ctx, fmt.Sprint(asText(query), " LIMIT ", valuesRows+1), args...)
	if err != nil {
		return "", err
	}
	var names, lines []string
	for _, column := range rows.Columns() {
		names = append(names, engine.Ident(column.Name))
	}
	size := 0
	err = rows.Each(ctx, func(chunk *engine.Chunk) error {
		for i := 0; i < chunk.Len() && size <= valuesBytes; i++ {
			cells := slices.Repeat([]string{"CAST(NULL AS VARCHAR)"}, len(names))
			for column := range cells {
				if row := (engine.Row{Chunk: chunk, Index: i}); !row.IsNull(column) {
					cells[column] = engine.Literal(row.Text(column))
				}
			}
			lines = append(lines, "("+strings.Join(cells, ", ")+")")
			size += len(lines[len(lines)-1])
		}
		return nil
	})
	if len(lines) == 0 || len(lines) > valuesRows || size > valuesBytes {
		return "", err
	}
	return "(FROM (VALUES " + strings.Join(lines, ", ") + ") AS kept(" + strings.Join(names, ", ") + "))", err
}

func asText(query string) string { return "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (" + query + ")" }

func readParquet(path string) string {
	return "read_parquet(" + engine.Literal(path) + ", hive_partitioning = false)"
}

// stage keeps the part of a change that may vary, and returns the plan that applies it.
func (s *Session) stage(ctx context.Context, p *plan, args []engine.Value, st *step) (*plan, error) {
	kept, err := s.keep(ctx, st, p.Sequences == nil, asText(p.Staging.Query), args...)
	applying := *p.Plan
	applying.SQL = p.Staging.Apply(kept)
	return &plan{Plan: &applying}, err
}

// keepOwed copies the rows that are owed to a table out of DuckDB's transaction.
func (s *Session) keepOwed(ctx context.Context, table dialect.RelationName) error {
	st := s.tx.journal.owedTo(table)
	if st == nil {
		return nil
	}
	stored, err := s.writableColumns(ctx, st.into)
	if err != nil {
		return err
	}
	var names, values []string
	for _, c := range stored {
		value := engine.Ident(c.name)
		if names = append(names, value); !exactInParquet.MatchString(c.typeName) {
			value = "CAST(" + value + " AS VARCHAR)"
		}
		values = append(values, fmt.Sprint(value, " AS catdb_", len(values)))
	}
	into := st.into.SQL
	last := firstNewRow + s.tx.journal.rowsAdded(table) - 1
	if s.tx.journal.rewrites { // which may have added rows too
		if last, err = s.number(ctx, fmt.Sprint("SELECT max(rowid) FROM ", into, " WHERE rowid >= ", firstNewRow)); err != nil {
			return err
		}
	}
	kept, err := s.keep(ctx, st, st.rows <= valuesRows, fmt.Sprint("SELECT ", strings.Join(values, ", "), " FROM ", into, " WHERE rowid > ", last-st.rows))
	if err != nil {
		return err
	}
	st.zone, st.run = s.engineZone, func(ctx context.Context) error {
		return s.conn.Script(ctx, "INSERT INTO "+into+" ("+strings.Join(names, ", ")+") SELECT * FROM "+kept)
	}
	return nil
}

// storedColumn is a column as DuckDB has it.
type storedColumn struct{ name, typeName, byDefault string }

// storedColumns gives a generated column no default.
func (s *Session) storedColumns(ctx context.Context, table *dialect.Relation) ([]storedColumn, error) {
	return s.listColumns(ctx, `SELECT column_name, column_type, "default" FROM (DESCRIBE `+table.SQL+`)`)
}

// writableColumns leaves out the generated ones, whose expression only pragma_table_info calls a default.
func (s *Session) writableColumns(ctx context.Context, table *dialect.Relation) ([]storedColumn, error) {
	return s.listColumns(ctx, `SELECT name, type, "default" FROM (DESCRIBE `+table.SQL+`) POSITIONAL JOIN pragma_table_info(`+engine.Literal(table.SQL)+`)
		WHERE "default" IS NOT NULL OR dflt_value IS NULL`)
}

// columnLists are the answers of [Session.listColumns] under one version of the catalog.
type columnLists struct {
	version catalog.Version
	columns map[string][]storedColumn
}

// listColumns remembers its answers, since most INSERTs ask.
func (s *Session) listColumns(ctx context.Context, query string) (columns []storedColumn, err error) {
	if version := s.catalog.Version(); s.stored.columns == nil || s.stored.version != version {
		s.stored = columnLists{version, map[string][]storedColumn{}}
	}
	if columns, known := s.stored.columns[query]; known {
		return columns, nil
	}
	err = s.conn.EachRow(ctx, query, func(row engine.Row) error {
		columns = append(columns, storedColumn{row.Text(0), row.Text(1), row.Text(2)})
		return nil
	})
	if err == nil {
		s.stored.columns[query] = columns
	}
	return columns, err
}
