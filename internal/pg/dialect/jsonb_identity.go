package dialect

import (
	"slices"

	"catdb/internal/pg/pgtypes"
)

// Equal jsonb values can be spelled differently, as 1 and 1.0 are, and DuckDB compares only spellings.

func holdsJSONB(typ valueType) bool {
	return typ.Array().Is(pgtypes.JSONB.Array()) || slices.ContainsFunc(typ.fields, func(f field) bool { return holdsJSONB(f.typ) })
}

func hasJSONB(columns []column) bool {
	return slices.ContainsFunc(columns, func(c column) bool { return holdsJSONB(c.typ) })
}

// identity is SQL that is the same for equal values.
func identity(e expr) string {
	switch {
	case !holdsJSONB(e.typ):
		return e.sql
	case e.typ.IsArray():
		return "list_transform(" + e.sql + ", lambda e: " + identity(expr{sql: "e", typ: e.typ.member()}) + ")"
	case e.typ.fields != nil:
		fields := mapSlice(fieldsOf(expr{sql: "r", typ: e.typ}), func(c column) column { return column{c.name, expr{sql: identity(c.expr)}} })
		return "invoke(lambda r: CASE WHEN r IS NOT NULL THEN " + record(fields).sql + " END, " + e.sql + ")"
	}
	return "catdb_jsonb_key(" + e.sql + ")"
}

// respelled gives a value the one spelling that all equal values share.
func respelled(e expr) expr {
	if !holdsJSONB(e.typ) {
		return e
	}
	return expr{sql: castSQL(identity(e), e.typ), typ: e.typ}
}

// checkKey refuses a value of a key or unique index that DuckDB would compare by its spelling.
func (t *translator) checkKey(typ valueType) {
	t.refuse(holdsJSONB(typ), "jsonb in a key or a unique index")
}
