package dialect

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"catdb/internal/pg/pgerr"
)

// effect is something that a statement does to a table.
type effect int

// DuckDB shuts the database down at the commit of a transaction that deletes, reshapes and indexes one table in that order:
// it looks for the new index's columns in the deleted rows, which have the old ones.
const (
	deletes  effect = iota + 1
	reshapes        // adds, drops or retypes a column
	indexes
	renames
	creates // DuckDB holds the rows of a new table apart, so nothing done to it counts
)

type tableEffect struct {
	table  RelationName
	effect effect
	from   RelationName // of a renamed table
}

func (t *translator) affects(r *Relation, e effect) {
	t.plan.effects = append(t.plan.effects, tableEffect{table: RelationName{r.Schema, r.Name}, effect: e})
}

// updates notes an UPDATE. DuckDB changes an array or an indexed column by deleting the row and inserting another.
func (t *translator) updates(r *Relation, c Column) {
	if c.Type.IsArray() || slices.ContainsFunc(r.Indexed, func(text string) bool { return mayName(text, c.Name) }) {
		t.affects(r, deletes)
	}
}

// mayName compares words alone, so that quoting does not matter.
func mayName(text, name string) bool {
	words := func(s string) string {
		return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ")
	}
	return words(name) == "" || strings.Contains(" "+words(text)+" ", " "+words(name)+" ")
}

// History is what a transaction has done to tables. The zero History is a new transaction's.
type History struct{ reached map[RelationName]effect }

// Add takes a plan that is about to run, and refuses one that DuckDB could not commit.
func (h *History) Add(plan *Plan) error {
	for _, next := range plan.effects {
		if h.reached == nil {
			h.reached = map[RelationName]effect{}
		}
		switch follows := next.effect == h.reached[next.table]+1; {
		case next.effect == renames:
			h.reached[next.table] = h.reached[next.from]
		case next.effect == indexes && follows:
			return pgerr.Unsupported("cannot add a key or index to %q: this transaction has deleted or replaced its rows, and then changed its columns", next.table.Name).
				WithHint("Commit those changes first.")
		case next.effect == creates || follows:
			h.reached[next.table] = next.effect
		}
	}
	return nil
}

// Clone returns a history that later additions to h leave as it is.
func (h *History) Clone() History { return History{maps.Clone(h.reached)} }

func (p *Plan) has(e effect) bool {
	return slices.ContainsFunc(p.effects, func(done tableEffect) bool { return done.effect == e })
}

// Redefines reports whether the statement alters or drops what it writes.
func (p *Plan) Redefines() bool { return strings.HasPrefix(p.Tag, "ALTER ") || p.Drops() }

// Drops reports whether the statement is a DROP.
func (p *Plan) Drops() bool { return strings.HasPrefix(p.Tag, "DROP ") }

// Fills returns the table that CREATE TABLE AS makes.
func (p *Plan) Fills() (table RelationName, ok bool) {
	if !p.has(creates) || p.Tag == "CREATE TABLE" {
		return table, false
	}
	return p.effects[len(p.effects)-1].table, true
}
