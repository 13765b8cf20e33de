package engine

import (
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// A file can hold what DuckDB would not accept afresh. That must not make a backup impossible.

// dropLostDefaults drops those whose sequence is gone, which a table that a foreign key of format 1 refers to can have.
func (r *rebuilder) dropLostDefaults() {
	var defaults, drops []string
	r.each("SELECT schema_name, table_name, column_name, column_default FROM duckdb_columns()"+inCatalog+
		" AND NOT is_generated AND contains(column_default, 'nextval(')", func(row Row) {
		defaults = append(defaults, row.Text(3))
		drops = append(drops, "ALTER TABLE "+Stored(row.Text(0), row.Text(1))+" ALTER "+Ident(row.Text(2))+" DROP DEFAULT")
	})
	for i, sql := range defaults {
		if stmt, err := r.conn.Prepare(r.ctx, "SELECT "+sql); err == nil {
			stmt.Close()
		} else if pgerr.HasCode(err, pgerrcode.UndefinedTable) {
			r.run(drops[i])
		}
	}
}

// copying is a variable of DuckDB's that only a rebuild sets. Stored checks name it, so it is part of the file format.
const copying = "catdb_copying"

// waivable returns a check that holds as before, except in a rebuild. It is spelt as DuckDB prints it.
func waivable(check string) string {
	return "CHECK(CASE  WHEN ((getvariable('" + copying + "') IS NULL)) THEN " + strings.TrimPrefix(check, "CHECK") + " ELSE NULL END)"
}

// isWaived reports whether a line of [describeAll] is among the others in its waivable form.
func (r *rebuilder) isWaived(line string, others []string) bool {
	return slices.ContainsFunc(r.waived, func(check string) bool {
		start, ok := strings.CutSuffix(line, check)
		return ok && slices.Contains(others, start+waivable(check))
	})
}

// waiveFailedCheck clears the error if it is that rows of the first table fail a check, as they can one on now() or on the
// time zone. DuckDB can neither skip a check nor add one, so the table is made again, with the later ones that refer to it.
func (r *rebuilder) waiveFailedCheck(tables []string, parents map[string][]string) bool {
	failure := r.err
	if !pgerr.HasCode(failure, pgerrcode.CheckViolation) {
		return false
	}
	r.err = nil
	var failed string
	r.each("SELECT schema_name, table_name, constraint_text FROM duckdb_constraints()"+inCatalog+" AND constraint_type = 'CHECK'", func(row Row) {
		if check := row.Text(2); Ident(row.Text(0), row.Text(1)) == tables[0] && strings.Contains(failure.Error(), check) && !strings.Contains(check, copying) {
			failed = check
		}
	})
	if failed == "" {
		r.err = failure
		return false
	}
	remade := []string{tables[0]}
	for _, table := range tables[1:] {
		if slices.ContainsFunc(parents[table], func(parent string) bool { return slices.Contains(remade, parent) }) {
			remade = append(remade, table)
		}
	}
	definitions := r.tableDefinitions()
	if r.err != nil {
		return false
	}
	definitions[tables[0]][0] = strings.ReplaceAll(definitions[tables[0]][0], failed, waivable(failed))
	for _, table := range slices.Backward(remade) {
		r.run("DROP TABLE " + Catalog + "." + table)
	}
	for _, table := range remade {
		r.run(definitions[table]...)
	}
	r.waived = append(r.waived, failed)
	return r.err == nil
}

// tableDefinitions returns the SQL that makes each table, then its indexes and comments.
func (r *rebuilder) tableDefinitions() map[string][]string {
	definitions := map[string][]string{}
	r.each(`SELECT schema_name, table_name, sql, comment, 'TABLE', table_name, NULL, 1 AS step FROM duckdb_tables()`+inCatalog+`
		UNION ALL SELECT schema_name, table_name, sql, comment, 'INDEX', index_name, NULL, 2 FROM duckdb_indexes()`+inCatalog+`
		UNION ALL SELECT schema_name, table_name, NULL, comment, 'COLUMN', table_name, column_name, 3 FROM duckdb_columns()`+inCatalog+`
		ORDER BY step`, func(row Row) {
		table, object := Ident(row.Text(0), row.Text(1)), Stored(row.Text(0), row.Text(5))
		if !row.IsNull(6) {
			object += "." + Ident(row.Text(6))
		}
		if !row.IsNull(2) {
			definitions[table] = append(definitions[table], row.Text(2))
		}
		if !row.IsNull(3) {
			definitions[table] = append(definitions[table], "COMMENT ON "+row.Text(4)+" "+object+" IS "+Literal(row.Text(3)))
		}
	})
	return definitions
}
