package dialect

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
)

// catdb checks foreign keys itself, after each statement. DuckDB's check counts rows that the
// transaction has deleted, refuses many updates of a parent, and misses what others commit.
// A key is kept as a check that always passes, whose text is part of the file format:
// catdb_references('PARENT COLUMN…', [child_column IS NULL, …]). The names are in hexadecimal,
// and the parent's is empty when a table refers to itself.
const referenceCheck = "catdb_references"

// Reference is a foreign key. Its tables are in one schema.
type Reference struct {
	Child, Parent          RelationName
	Columns, ParentColumns []string
	Native                 bool // made in file format 1, and checked by DuckDB
}

var storedReference = regexp.MustCompile(`^` + referenceCheck + `\('([0-9a-f ]*)'`)

// ReadReference reads a stored check on some columns of a table. It reports false for any other check.
func ReadReference(table RelationName, columns []string, expression string) (Reference, bool) {
	match := storedReference.FindStringSubmatch(expression)
	if match == nil {
		return Reference{}, false
	}
	names := mapSlice(strings.Split(match[1], " "), func(digits string) string {
		name, _ := hex.DecodeString(digits)
		return string(name)
	})
	parent := RelationName{table.Schema, cmp.Or(names[0], table.Name)}
	return Reference{Child: table, Parent: parent, Columns: columns, ParentColumns: names[1:]}, len(columns) == len(names)-1
}

// foreignKey translates the constraint on some columns of a table.
func (t *translator) foreignKey(r *Relation, columns []string, con *pg.Constraint) string {
	const noAction, restrict = "a", "r"
	for _, action := range []string{con.FkDelAction, con.FkUpdAction} {
		t.refuse(action != noAction && action != restrict, "a foreign key with CASCADE, SET NULL or SET DEFAULT")
	}
	t.refuse(t.plan.Tag == "ALTER TABLE", "adding a foreign key to an existing table")
	t.refuse(con.FkMatchtype == "f", "MATCH FULL")
	t.refuse(len(slices.Compact(slices.Sorted(slices.Values(columns)))) < len(columns), "a foreign key that has a column twice")
	parent, parentName := r, ""
	if name := con.Pktable; name.Relname != r.Name || name.Schemaname != "" && name.Schemaname != r.Schema {
		parent = t.table(name) // the key restricts what can be done to that table
		parentName = parent.Name
	}
	t.refuse(parent.Schema != r.Schema, "a foreign key to another schema")
	key := mapSlice(words(con.PkAttrs), func(name string) string { return t.tableColumn(parent, name).Name })
	if len(key) == 0 {
		key = parent.Key
	}
	switch {
	case len(key) == 0:
		panic(t.errorf(pgerrcode.UndefinedObject, "there is no primary key for referenced table %q", parent.Name))
	case !parent.isUnique(key):
		panic(t.errorf(pgerrcode.InvalidForeignKey, "there is no unique constraint matching given keys for referenced table %q", parent.Name))
	case len(key) != len(columns):
		panic(t.errorf(pgerrcode.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree"))
	}
	tests := make([]string, len(key))
	for i, name := range columns {
		own, other := t.tableColumn(r, name).Type, t.tableColumn(parent, key[i]).Type
		if category := own.Info().Category; !own.Is(other) && (category != other.Info().Category || category != 'N' && category != 'S') {
			panic(t.errorf(pgerrcode.DatatypeMismatch, "key columns %q and %q are of incompatible types: %s and %s", name, key[i], own, other))
		}
		tests[i] = engine.Ident(name) + " IS NULL"
	}
	names := mapSlice(append([]string{parentName}, key...), func(name string) string { return hex.EncodeToString([]byte(name)) })
	return fmt.Sprintf("CHECK (%s('%s', [%s]))", referenceCheck, strings.Join(names, " "), commas(tests))
}

// declareKeys gives a new table its keys, to which its own foreign keys may refer.
func declareKeys(r *Relation, elements []*pg.Node) {
	declare := func(con *pg.Constraint, columns []string) {
		switch con.GetContype() {
		case pg.ConstrType_CONSTR_PRIMARY:
			r.Key = columns
			fallthrough
		case pg.ConstrType_CONSTR_UNIQUE:
			r.Unique = append(r.Unique, quoted(columns))
		}
	}
	for _, element := range elements {
		declare(element.GetConstraint(), words(element.GetConstraint().GetKeys()))
		for _, node := range element.GetColumnDef().GetConstraints() {
			declare(node.GetConstraint(), []string{element.GetColumnDef().Colname})
		}
	}
}

// keepReferences fails if a foreign key needs a table's name, or a column's when one is given.
func (t *translator) keepReferences(r *Relation, column string) {
	for _, ref := range r.References {
		gone := slices.Contains(t.dropped, ref.Child) || column == "" && ref.Child == ref.Parent
		if ref.Parent == r.FullName() && !gone && (column == "" || slices.Contains(ref.ParentColumns, column)) {
			panic(t.hinted(pgerrcode.DependentObjectsStillExist, "Drop that table first.", "a foreign key of table %q depends on table %q", ref.Child.Name, r.Name))
		}
	}
}

// Check is a foreign key that a change may have broken.
type Check struct {
	Reference
	Freed   bool // the parent lost keys; otherwise the child gained some
	OnlyNew bool // only rows that were inserted can break it
}

// Checks lists what has to hold once a change is made.
func (c Change) Checks() (checks []Check) {
	sets := func(columns []string) bool {
		return slices.ContainsFunc(c.set, func(name string) bool { return slices.Contains(columns, name) })
	}
	for _, ref := range c.Table.References {
		if ref.Child == c.Table.FullName() && (sets(ref.Columns) || c.Verb != Updates && c.Verb != Deletes) {
			checks = append(checks, Check{Reference: ref, OnlyNew: !sets(ref.Columns) && c.Table.HasRowIDs()})
		}
		if ref.Parent == c.Table.FullName() && (sets(ref.ParentColumns) || c.Verb == Deletes) {
			checks = append(checks, Check{Reference: ref, Freed: true})
		}
	}
	return checks
}

// Orphan selects, as one text, a key of the child that the parent lacks. OnlyNew begins at a rowid.
func (c Check) Orphan(from int64) string {
	var own, same []string
	for i, name := range c.Columns {
		own = append(own, "child."+engine.Ident(name))
		same = append(same, "parent."+engine.Ident(c.ParentColumns[i])+" = "+own[i])
	}
	return fmt.Sprintf("SELECT concat_ws(', ', %s) FROM %s AS child ANTI JOIN %s AS parent ON %s WHERE %s IS NOT NULL%s LIMIT 1",
		commas(own), StoredName(c.Child.Schema, c.Child.Name), StoredName(c.Parent.Schema, c.Parent.Name), strings.Join(same, " AND "),
		strings.Join(own, " IS NOT NULL AND "), ifElse(c.OnlyNew, fmt.Sprint(" AND child.rowid >= ", from), ""))
}

// Parent selects the row that a plain INSERT of one row refers to, which is much quicker than [Check.Orphan].
// It is empty for any other change, and holds only if the statement does not vary.
func (c Change) Parent(ref Reference) string {
	same := make([]string, len(ref.Columns))
	for i, name := range ref.Columns {
		if c.row[name] == "" || c.Verb != Inserts {
			return ""
		}
		same[i] = engine.Ident(ref.ParentColumns[i]) + " = (" + c.row[name] + ")"
	}
	return "SELECT 1 FROM " + StoredName(ref.Parent.Schema, ref.Parent.Name) + " WHERE " + strings.Join(same, " AND ")
}
