package dialect

import (
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
)

// Access is what a statement reads and changes, from which a session knows
// what to wait for, and how to make the same changes again.
type Access struct {
	Reads   []*Relation // besides the rows that an UPDATE or DELETE itself looks through
	Changes []Change
	// Varies marks a statement that may give other values when it runs again over the same rows.
	Varies bool
	// Sequences has the [SequenceKey] of each that the statement may advance, and Restarts of each that it sets back.
	Sequences, Restarts []string
	MakesSequences      bool
	// Refills is the table to whose rows an ALTER TABLE gives values by an UPDATE, which skips those that it cannot see.
	Refills *Relation
	// Staging is nil unless the statement is one UPDATE, DELETE or upsert.
	Staging *Staging
	// Matching selects the rowid of each row that an UPDATE or DELETE would change, if only that row decides.
	Matching string
}

// Verb is what a [Change] does.
type Verb int

// Only the first needs no other writer of its table to have finished.
const (
	Inserts    Verb = iota
	InsertsNew      // ON CONFLICT DO NOTHING
	Upserts
	Updates
	Deletes
)

// Change is one INSERT, UPDATE or DELETE within a statement.
type Change struct {
	Table   *Relation
	Verb    Verb
	Empties bool              // TRUNCATE, which takes even the rows that a snapshot hides
	set     []string          // the columns that it updates
	row     map[string]string // the SQL of each column of a single row of VALUES
}

// OnlyAdds reports whether the rows that were in the table stay as they are.
func (c Change) OnlyAdds() bool { return c.Verb == Inserts || c.Verb == InsertsNew }

// Staging splits a change in two, so that all that varies can be kept.
type Staging struct {
	Query string
	// Apply returns the statement that takes the query's rows, as text, from a FROM item.
	Apply func(rows string) string
}

// Clock is the SQL for the time of the transaction. A session that makes its
// changes again sets [ClockVariable] to the time that they first had.
const (
	ClockVariable = "catdb_now"
	Clock         = "coalesce(getvariable('" + ClockVariable + "'), now())"
)

// FullName returns the relation's name with its schema.
func (r *Relation) FullName() RelationName { return RelationName{r.Schema, r.Name} }

// HasRowIDs reports whether DuckDB's rowid can be read, which a column of that name hides.
func (r *Relation) HasRowIDs() bool {
	return !slices.ContainsFunc(r.Columns, func(c Column) bool { return strings.EqualFold(c.Name, "rowid") })
}

// SequenceKey is the same for each way that DuckDB's SQL spells a sequence's full name.
func SequenceKey(name string) string { return strings.ReplaceAll(name, `"`, "") }

var sequenceCall = regexp.MustCompile(`(?:next|set)val\('((?:[^']|'')*)'`)

// Evaluates notes an expression or statement that will run.
func (a *Access) Evaluates(sql string) {
	if !varies(sql) {
		return
	}
	a.Varies = true
	for _, call := range sequenceCall.FindAllStringSubmatch(sql, -1) {
		if key := SequenceKey(strings.ReplaceAll(call[1], "''", "'")); !slices.Contains(a.Sequences, key) {
			a.Sequences = append(a.Sequences, key)
		}
	}
}

func varies(sql string) bool { return mayVary(strings.ReplaceAll(sql, Clock, "")) }

// noteEvaluations ends a translation.
func (t *translator) noteEvaluations() {
	p := &t.plan
	// Other definitions only store their expressions.
	if _, fills := p.Fills(); p.ChangesSchema && !fills && !p.has(reshapes) {
		return
	}
	if len(p.Writes) > 0 {
		for _, sql := range p.Before {
			p.Evaluates(sql)
		}
		p.Evaluates(p.SQL)
	}
}

// defaults returns the default of each of a table's columns, or "" where it has none.
func (t *translator) defaults(r *Relation) []string {
	defaults, err := t.env.Defaults(t.ctx, r)
	t.check(err)
	return append(slices.Clip(defaults), make([]string, max(len(r.Columns)-len(defaults), 0))...)
}

// spelledDefault writes a column's default into a statement, with the time that the session has.
func (t *translator) spelledDefault(r *Relation, c Column) string {
	sql := t.defaults(r)[columnIndex(r, c.Name)]
	if sql == "" {
		sql = "NULL"
	}
	parts := strings.Split(sql, "'")
	for i := 0; i < len(parts); i += 2 { // the others are inside strings
		if strings.Contains(parts[i], "now()") {
			parts[i] = strings.ReplaceAll(parts[i], "now()", t.now().sql)
		}
	}
	return "CAST(" + strings.Join(parts, "'") + " AS " + c.Type.DuckDB() + ")"
}

// rowHash tells a row from another that has come to have its rowid.
func rowHash(r *Relation, alias string) string {
	return "hash(" + commas(mapSlice(r.Columns, func(c Column) string { return alias + engine.Ident(c.Name) })) + ")"
}
