package loaders

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/schema"
)

// dataset is the schema that a load writes to.
type dataset struct {
	conn *pgx.Conn
	name string
	// tables holds the names of each table's columns.
	tables map[string][]string
	// types holds their types, as information_schema names them.
	types map[string]map[string]string
	// staged holds this load's tables so far.
	staged []*staged
}

func survey(ctx context.Context, conn *pgx.Conn, name string) (*dataset, error) {
	d := &dataset{conn: conn, name: name, tables: map[string][]string{}, types: map[string]map[string]string{}}
	rows, _ := conn.Query(ctx, `SELECT table_name::text, column_name::text, data_type::text FROM information_schema.columns
		WHERE table_schema = $1`, name)
	var table, column, dataType string
	_, err := pgx.ForEachRow(rows, []any{&table, &column, &dataType}, func() error {
		if d.types[table] == nil {
			d.types[table] = map[string]string{}
		}
		d.types[table][column] = dataType
		d.tables[table] = append(d.tables[table], column)
		return nil
	})
	return d, err
}

func (d *dataset) ident(table string) string { return pgx.Identifier{d.name, table}.Sanitize() }

func (d *dataset) checkFree(table string, mode Mode) error {
	if d.tables[table] == nil || mode != Create {
		return nil
	}
	return pgerr.New(pgerrcode.DuplicateTable, "%s.%s already exists", displayName(d.name), displayName(table)).
		WithHint("Give --replace or --append, or another name with --as.")
}

// defined returns the values of a column, in the tables that define stimuli and
// categories and not in those that hold answers.
func (d *dataset) defined(ctx context.Context, column, condition string) (values []string, err error) {
	query := func(from string) string {
		return fmt.Sprintf("SELECT DISTINCT CAST(%[1]s AS text)%s WHERE %[1]s IS NOT NULL AND %[3]s", column, from, condition)
	}
	for _, table := range slices.Sorted(maps.Keys(d.tables)) {
		if !defines(table, d.tables[table], column) {
			continue
		}
		rows, _ := d.conn.Query(ctx, query(" FROM "+d.ident(table)))
		if values, err = pgx.AppendRows(values, rows, pgx.RowTo[string]); err != nil {
			return nil, err
		}
	}
	for _, table := range d.staged {
		if !defines(table.Kind, table.sent, column) {
			continue
		}
		err := table.conn.EachRow(ctx, query(table.from()), func(row engine.Row) error {
			values = append(values, row.Text(0))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func defines(table string, columns []string, column string) bool {
	holdsAnswers := slices.Contains(columns, schema.Response) && !slices.Contains([]string{schema.Features, schema.Exemplars, schema.Labels}, table)
	return slices.Contains(columns, column) && slices.Contains(columns, schema.Stimulus) && !holdsAnswers
}

func (d *dataset) categories(ctx context.Context) ([]string, error) {
	return d.defined(ctx, schema.Category, "true")
}

// stimuliSpeltMissing returns the ids such as NA and null.
func (d *dataset) stimuliSpeltMissing(ctx context.Context) ([]string, error) {
	spellings := commas(each(cell.MissingSpellings, engine.Literal))
	return d.defined(ctx, schema.Stimulus, "lower(CAST(stimulus AS text)) IN ("+spellings+")")
}

// countStimuli counts them in the first table that should have them all. It
// returns no name if there is none.
func (d *dataset) countStimuli(ctx context.Context, except string) (name string, stimuli int, err error) {
	for _, table := range []string{schema.Labels, schema.Judgments, schema.Features} {
		if table != except && slices.Contains(d.tables[table], schema.Stimulus) {
			err := d.conn.QueryRow(ctx, "SELECT count(DISTINCT stimulus) FROM "+d.ident(table)).Scan(&stimuli)
			return table, stimuli, err
		}
	}
	return "", 0, nil
}

func (d *dataset) create(ctx context.Context) error {
	_, err := d.conn.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+pgx.Identifier{d.name}.Sanitize())
	return err
}

func (d *dataset) store(ctx context.Context, mode Mode) error {
	return pgx.BeginFunc(ctx, d.conn, func(pgx.Tx) error {
		if err := d.create(ctx); err != nil {
			return err
		}
		for _, table := range d.staged {
			if err := d.storeTable(ctx, table, mode); err != nil {
				return err
			}
		}
		return nil
	})
}

// storeTable inspects the rows while they travel. A fault rolls them back.
func (d *dataset) storeTable(ctx context.Context, table *staged, mode Mode) error {
	if err := d.define(ctx, table, mode); err != nil {
		return err
	}
	inspected := make(chan error, 1)
	go func() { inspected <- table.inspect(ctx) }()
	copyErr := d.copy(ctx, table)
	if err := cmp.Or(<-inspected, copyErr); err != nil {
		return err
	}
	return table.compareRows(ctx)
}

func (d *dataset) define(ctx context.Context, table *staged, mode Mode) error {
	ident, exists := d.ident(table.tableName()), d.tables[table.tableName()] != nil
	if exists && mode == Append {
		return d.extend(ctx, table)
	}
	if exists {
		if _, err := d.conn.Exec(ctx, "DROP TABLE "+ident); err != nil {
			return err
		}
		table.note("replaced the earlier table")
	}
	columns := each(table.columns, func(c engine.Column) string { return engine.Ident(c.Name) + " " + pgtypes.Of(c.Type).String() })
	_, err := d.conn.Exec(ctx, "CREATE TABLE "+ident+" ("+commas(columns)+")")
	return err
}

func (d *dataset) copy(ctx context.Context, table *staged) error {
	file, err := os.Open(table.path)
	if err != nil {
		return err
	}
	defer file.Close()
	columns := each(table.sent, func(name string) string { return engine.Ident(name) })
	_, err = d.conn.PgConn().CopyFrom(ctx, file, fmt.Sprintf("COPY %s (%s) FROM STDIN (FORMAT parquet)", d.ident(table.tableName()), commas(columns)))
	return err
}
