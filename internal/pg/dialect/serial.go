package dialect

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
)

// A serial column's default names its sequence with the database unquoted, as no other call of nextval does.
// That spelling is the record of ownership, and part of the file format. DuckDB's own OWNED BY cannot
// serve: after a crash, it fails to replay the dropping of the table, and the file does not open.

// serial makes the sequence of a column, and returns the column's default.
func (t *translator) serial(table *Relation, c Column, options []*pg.Node) string {
	name := t.unusedName(table.Schema, table.Name+"_"+c.Name+"_seq")
	sequence := &Relation{Schema: table.Schema, Name: name, SQL: StoredName(table.Schema, name)}
	t.plan.MakesSequences = true
	t.run("CREATE " + createSQL("SEQUENCE", sequence) + t.sequenceOptions(options))
	return "nextval(" + engine.Literal(strings.Replace(sequence.SQL, `"`, "", 2)) + ")"
}

// serials returns DuckDB's names of the sequences that a table owns.
func (t *translator) serials(table *Relation) (sequences []string) {
	defaults, err := t.env.Defaults(t.ctx, table)
	t.check(err)
	for _, sql := range defaults {
		if name, ok := strings.CutPrefix(sql, "nextval('"); ok && !strings.HasPrefix(name, `"`) && strings.HasSuffix(name, `"')`) {
			sequences = append(sequences, strings.ReplaceAll(strings.TrimSuffix(name, "')"), "''", "'"))
		}
	}
	return sequences
}
