package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// original is the alias of the file that is read. The new one is [Catalog], which defaults and views name.
const original = "catdb_original"

// rebuild makes a new file from the definitions and rows of another, which it spoils.
// DuckDB's own way, COPY FROM DATABASE, fails on a view over a view and on a table that refers to itself.
func rebuild(ctx context.Context, config Config, from, to string, prepare Prepare) (err error) {
	config.Path, config.Sandbox = "", false
	db, err := Open(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	conn, err := db.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	r := &rebuilder{ctx: ctx, conn: conn}
	r.run("SET temp_directory = "+Literal(to+".spill"), "DETACH "+Catalog, attachSQL(from, Catalog), "USE "+Catalog)
	if r.err == nil {
		r.err = prepare(ctx, conn)
	}
	r.dropLostDefaults()
	before := r.texts(describeAll)
	drops, definitions := r.layeredViews()
	r.run(drops...)
	r.run("USE memory", "DETACH "+Catalog, attachSQL(from, original), attachSQL(to, Catalog), "USE "+Catalog,
		"COPY FROM DATABASE "+original+" TO "+Catalog+" (SCHEMA)")
	r.copyTables()
	r.run("SET enable_view_dependencies = true")
	r.run(definitions...)
	// What counts is what the next start will read.
	r.run("CHECKPOINT "+Catalog, "USE memory", "DETACH "+Catalog, attachSQL(to, Catalog), "USE "+Catalog)
	after := r.texts(describeAll)
	for _, line := range before {
		if _, kept := slices.BinarySearch(after, line); !kept && !r.isWaived(line, after) && r.err == nil {
			return fmt.Errorf("the copy would lack %s", line)
		}
	}
	return r.err
}

// rebuilder does nothing more after an error.
type rebuilder struct {
	ctx  context.Context
	conn *Conn
	err  error
	// waived are the checks that rows no longer pass.
	waived []string
}

func (r *rebuilder) run(statements ...string) {
	if r.err == nil {
		r.err = r.conn.Script(r.ctx, statements...)
	}
}

func (r *rebuilder) each(sql string, visit func(Row)) {
	if r.err == nil {
		r.err = r.conn.EachRow(r.ctx, sql, func(row Row) error { visit(row); return nil })
	}
}

func (r *rebuilder) texts(sql string) (texts []string) {
	r.each(sql, func(row Row) { texts = append(texts, row.Text(0)) })
	return texts
}

const inCatalog = " WHERE database_name = '" + Catalog + "'"

// describeAll has a line for all that a file holds besides rows.
const describeAll = `WITH objects(oid, name, definition, comment) AS (
		SELECT table_oid, schema_name || '.' || table_name, '', comment FROM duckdb_tables()` + inCatalog + `
		UNION ALL SELECT view_oid, schema_name || '.' || view_name, '', comment FROM duckdb_views()` + inCatalog + ` AND NOT internal
		UNION ALL SELECT sequence_oid, schema_name || '.' || sequence_name, sql, comment FROM duckdb_sequences()` + inCatalog + `
		UNION ALL SELECT index_oid, schema_name || '.' || index_name, expressions || is_unique, comment FROM duckdb_indexes()` + inCatalog + `)
	SELECT concat_ws(' ', name, definition, comment) FROM objects
	UNION ALL SELECT concat_ws(' ', 'schema', schema_name, comment) FROM duckdb_schemas()` + inCatalog + `
	UNION ALL SELECT concat_ws(' ', 'column', schema_name, table_name, column_name, data_type, column_default, comment) FROM duckdb_columns()` + inCatalog + `
	UNION ALL SELECT concat_ws(' ', 'constraint', schema_name, table_name, constraint_text) FROM duckdb_constraints()` + inCatalog + `
	ORDER BY 1`

// layeredViews returns the SQL to drop the views that depend on anything, and to make them again.
func (r *rebuilder) layeredViews() (drops, definitions []string) {
	var views []string
	definition, needs := map[string][]string{}, map[string][]string{}
	r.each(`SELECT v.schema_name, v.view_name, v.sql, v.comment, base.schema_name, base.view_name
		FROM duckdb_views() v JOIN duckdb_dependencies() d ON d.refobjid = v.view_oid LEFT JOIN duckdb_views() base ON base.view_oid = d.objid
		WHERE v.database_name = '`+Catalog+`' ORDER BY v.view_oid`, func(row Row) {
		name := Stored(row.Text(0), row.Text(1))
		if definition[name] == nil {
			views, definition[name] = append(views, name), []string{row.Text(2)}
			if !row.IsNull(3) {
				definition[name] = append(definition[name], "COMMENT ON VIEW "+name+" IS "+Literal(row.Text(3)))
			}
		}
		needs[name] = append(needs[name], Stored(row.Text(4), row.Text(5)))
	})
	r.each("SELECT schema_name, table_name, column_name, comment FROM duckdb_columns()"+inCatalog+" AND comment IS NOT NULL", func(row Row) {
		if name := Stored(row.Text(0), row.Text(1)); definition[name] != nil {
			definition[name] = append(definition[name], "COMMENT ON COLUMN "+name+"."+Ident(row.Text(2))+" IS "+Literal(row.Text(3)))
		}
	})
	for _, name := range neededFirst(views, needs) {
		drops, definitions = append(drops, "DROP VIEW "+name), append(definitions, definition[name]...)
	}
	slices.Reverse(drops)
	return drops, definitions
}

// neededFirst orders names so that each follows those among them that it needs.
func neededFirst(names []string, needs map[string][]string) (ordered []string) {
	waiting := map[string]bool{}
	for _, name := range names {
		waiting[name] = true
	}
	var place func([]string)
	place = func(names []string) {
		for _, name := range names {
			if waiting[name] {
				delete(waiting, name)
				place(needs[name])
				ordered = append(ordered, name)
			}
		}
	}
	place(names)
	return ordered
}

func (r *rebuilder) copyTables() {
	var tables []string
	columns, parents, rowNeeds := map[string][]string{}, map[string][]string{}, map[string][]string{}
	r.each(`SELECT schema_name, table_name, column_name FROM duckdb_columns()`+inCatalog+`
		AND table_oid IN (SELECT table_oid FROM duckdb_tables()) AND NOT is_generated ORDER BY table_oid, column_index`, func(row Row) {
		table := Ident(row.Text(0), row.Text(1))
		if columns[table] == nil {
			tables = append(tables, table)
		}
		columns[table] = append(columns[table], Ident(row.Text(2)))
	})
	r.each(`SELECT schema_name, table_name, referenced_table, constraint_column_names, referenced_column_names
		FROM duckdb_constraints()`+inCatalog+` AND constraint_type = 'FOREIGN KEY'`, func(row Row) {
		table, parent := Ident(row.Text(0), row.Text(1)), Ident(row.Text(0), row.Text(2))
		if parents[table] = append(parents[table], parent); parent == table {
			rowNeeds[table] = append(rowNeeds[table], parentCopied(table, row.Texts(3), row.Texts(4)))
		}
	})
	indexed := map[string]bool{}
	r.each("SELECT schema_name, table_name FROM duckdb_tables()"+inCatalog+" AND index_count > 0", func(row Row) {
		indexed[Ident(row.Text(0), row.Text(1))] = true
	})
	tables = neededFirst(tables, parents)
	r.run("SET VARIABLE " + copying + " = true")
	for i, table := range tables {
		list := strings.Join(columns[table], ", ")
		insert := fmt.Sprintf("INSERT INTO %s.%s (%s) SELECT %[3]s FROM %s.%[2]s AS child", Catalog, table, list, original)
		rows := r.count(original + "." + table)
		for again := true; again; again = r.waiveFailedCheck(tables[i:], parents) {
			switch {
			case rowNeeds[table] != nil:
				r.copyByGeneration(table, insert, strings.Join(rowNeeds[table], " AND "))
			case indexed[table]:
				r.copyInBatches(insert, rows)
			default:
				r.run(insert)
			}
		}
		if r.count(Catalog+"."+table) != rows && r.err == nil {
			r.err = fmt.Errorf("the copy would lack rows of %s", table)
		}
	}
}

func (r *rebuilder) count(table string) (rows int64) {
	r.each("SELECT count(*) FROM "+table, func(row Row) { rows = row.Int(0) })
	return rows
}

// indexedRowBytes is a generous guess at the memory that one new row takes in a table's indexes.
const indexedRowBytes = 2000

// copyInBatches is for a table with indexes, whose new entries DuckDB holds twice until a commit, and in memory until a checkpoint.
func (r *rebuilder) copyInBatches(insert string, rows int64) {
	batch := r.conn.db.memoryLimit / indexedRowBytes
	for done := int64(0); done < rows && r.err == nil; done += batch {
		r.run(fmt.Sprintf("%s LIMIT %d OFFSET %d", insert, batch, done))
		if rows > batch/8 {
			r.run("CHECKPOINT " + Catalog)
		}
	}
}

// parentCopied is true of a child row whose key refers to nothing, or to a row that is in the new table.
func parentCopied(table string, keys, targets []string) string {
	var unset, equal []string
	for i, key := range keys {
		unset, equal = append(unset, "child."+Ident(key)+" IS NULL"), append(equal, "child."+Ident(key)+" = parent."+Ident(targets[i]))
	}
	return fmt.Sprintf("(%s OR EXISTS (FROM %s.%s AS parent WHERE %s))", strings.Join(unset, " OR "), Catalog, table, strings.Join(equal, " AND "))
}

// copyByGeneration is for a table that refers to itself, since DuckDB wants a parent there before the statement that adds its child.
func (r *rebuilder) copyByGeneration(table, insert, ready string) {
	r.run("CREATE OR REPLACE TEMP TABLE waiting AS SELECT rowid AS id FROM " + original + "." + table)
	for copied := int64(1); copied > 0 && r.err == nil; {
		r.run("CREATE OR REPLACE TEMP TABLE ready AS SELECT rowid AS id FROM "+original+"."+table+" AS child WHERE rowid IN (FROM temp.waiting) AND "+ready,
			insert+" WHERE rowid IN (FROM temp.ready) ORDER BY rowid")
		if r.err == nil {
			copied, r.err = r.conn.runOnce(r.ctx, "DELETE FROM temp.waiting WHERE id IN (FROM temp.ready)")
		}
	}
}
