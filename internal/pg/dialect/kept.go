package dialect

import (
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// keep casts a column of a new table or view to the alias that keeps its type.
func (t *translator) keep(e expr, kind Kind) expr {
	typ := e.typ.Kept()
	switch elem := ifElse(e.typ.IsArray(), e.typ.elem(), e.typ); {
	case elem.Type != pgtypes.Numeric || elem.isFloating():
	case kind == Table && elem.scale == 0 && !isLong(elem):
		e = t.eachElement(e, func(v expr) expr { return t.convert(v, floatingType) }) // it prints the same, and takes any later value
	default:
		typ = pgtypes.KeptDecimal(elem.whole+elem.scale, elem.scale)
		typ = ifElse(e.typ.IsArray(), typ.Array(), typ)
	}
	if t.checkKept(typ); typ.IsAliased() {
		e.sql = "CAST(" + e.sql + " AS " + typ.DuckDB() + ")"
	}
	return e
}

func (t *translator) checkKept(typ pgtypes.Type) {
	t.refuse(typ.Array().Is(pgtypes.BPChar.Array()) && !typ.IsAliased(),
		fmt.Sprintf("a char(n) longer than %d, other than as a plain column in CREATE TABLE,", pgtypes.MaxKeptLength))
}

// storedValue reads a column, whose name is in SQL.
func storedValue(name string, typ pgtypes.Type) expr {
	e := expr{sql: name, typ: typeOf(typ)}
	if typ.IsAliased() {
		e.sql, e.aliased = castSQL(name, e.typ), name
	}
	return e
}

// Rows is the relation for a FROM clause, with DuckDB's plain types in place of aliases.
func (r *Relation) Rows() string {
	if !slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Type.IsAliased() }) {
		return r.SQL
	}
	return "(SELECT " + commas(mapSlice(r.Columns, func(c Column) string {
		return storedValue(engine.Ident(c.Name), c.Type).sql + " AS " + engine.Ident(c.Name)
	})) + " FROM " + r.SQL + ")"
}

// CheckedRows selects the rows of a FROM item for some columns, and fails where a numeric one would change a value.
func CheckedRows(rows string, columns []Column) string {
	var names, checked []string
	for i, c := range columns {
		name := fmt.Sprint("catdb_", i)
		check := "catdb_numeric(CAST(%s AS VARCHAR))"
		names = append(names, name)
		if _, scale, chosen := c.Type.ChosenDigits(); chosen {
			check = fmt.Sprintf("catdb_unrounded(CAST(%%s AS VARCHAR), %d)", scale)
		}
		if c.Type.Plain() == pgtypes.Numeric {
			checked = append(checked, fmt.Sprintf(check, name)+" AS "+name)
		} else if c.Type.Plain() == pgtypes.Numeric.Array() {
			checked = append(checked, "list_transform("+name+", lambda e: "+fmt.Sprintf(check, "e")+") AS "+name)
		}
	}
	if checked == nil {
		return "SELECT * FROM " + rows
	}
	return "SELECT * REPLACE (" + commas(checked) + ") FROM " + rows + " AS given(" + commas(names) + ")"
}
