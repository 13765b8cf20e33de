package dialect

import (
	"fmt"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// expr is a translated expression. Its SQL needs no parentheses around it.
type expr struct {
	sql string
	typ valueType

	literal *string // the text of a string or number constant
	null    bool    // the constant NULL
	param   int     // the number of a bare parameter
	items   []expr  // the members of a row or array constructor, or of a constant array

	spelling string // SQL for the text that a floating numeric, or an array of them, is read from
	aliased  string // a column's name, if the SQL only casts away the alias of its type
}

// valueType is a PostgreSQL type together with the way DuckDB holds it.
type valueType struct {
	pgtypes.Type
	// A numeric, or an array's numeric element, is a DECIMAL with these digits
	// before and after the point, or a DOUBLE when scale is floating.
	whole, scale int
	nesting      int     // an array's dimensions beyond the first
	fields       []field // of a record, or of an array's record element
}

type field struct {
	name string
	typ  valueType
}

// floating is the scale of a numeric whose digits depend on its value, such as a quotient or a column that states none.
const floating = -1

var (
	boolType     = typeOf(pgtypes.Bool)
	int4Type     = typeOf(pgtypes.Int4)
	int8Type     = typeOf(pgtypes.Int8)
	float8Type   = typeOf(pgtypes.Float8)
	textType     = typeOf(pgtypes.Text)
	unknownType  = typeOf(pgtypes.Unknown)
	floatingType = valueType{Type: pgtypes.Numeric, scale: floating}
	nullExpr     = expr{sql: "NULL", typ: unknownType, null: true}
)

// typeOf returns the type as a column holds it.
func typeOf(t pgtypes.Type) valueType {
	if t.IsArray() {
		v := typeOf(t.Elem())
		v.Type = t.Plain()
		return v
	}
	if precision, scale, ok := t.PrecisionScale(); ok {
		return valueType{Type: t, whole: precision - scale, scale: scale}
	}
	if precision, scale, ok := t.ChosenDigits(); ok {
		return valueType{Type: pgtypes.Numeric, whole: precision - scale, scale: scale}
	}
	if t.Is(pgtypes.Numeric) {
		return floatingType
	}
	return valueType{Type: t.Plain()}
}

// decimalType returns an exact numeric, with as many of the whole digits as fit.
func decimalType(whole, scale int) valueType {
	return valueType{Type: pgtypes.Numeric, whole: min(max(whole, 1), pgtypes.MaxPrecision-scale), scale: scale}
}

func recordType(fields ...field) valueType { return valueType{Type: pgtypes.Record, fields: fields} }

// array returns the type with one more dimension.
func (v valueType) array() valueType {
	if v.IsArray() {
		v.nesting++
	}
	v.Type = v.Array()
	return v
}

// elem returns the type of an array's innermost elements.
func (v valueType) elem() valueType {
	v.Type, v.nesting = v.Elem(), 0
	return v
}

// member returns the type with one dimension fewer.
func (v valueType) member() valueType {
	if v.nesting == 0 {
		return v.elem()
	}
	v.nesting--
	return v
}

// over returns an array of the same dimensions as v, with other elements.
func (v valueType) over(elem valueType) valueType {
	array := elem.array()
	array.nesting = v.nesting
	return array
}

// depth counts the arrays and records around the innermost value.
func (v valueType) depth() (depth int) {
	for _, f := range v.fields {
		depth = max(depth, f.typ.depth()+1)
	}
	return depth + v.nesting + count(v.IsArray())
}

func (v valueType) bare() valueType {
	v.Type = v.Bare()
	return v
}

// picked is the type of one value chosen from many, which keeps only the length that a char(n) is padded to.
func (v valueType) picked() valueType { return ifElse(v.Is(pgtypes.BPChar), v, v.bare()) }

func (v valueType) isUnknown() bool  { return v.Is(pgtypes.Unknown) }
func (v valueType) isFloating() bool { return v.scale == floating }
func (v valueType) isFloat() bool    { return v.Is(pgtypes.Float4) || v.Is(pgtypes.Float8) }
func (v valueType) isInteger() bool  { return integerDigits[v.OID] > 0 }
func (v valueType) isString() bool   { return v.Info().Category == 'S' }
func (v valueType) isJSON() bool     { return v.Is(pgtypes.JSON) || v.Is(pgtypes.JSONB) }

// isVector reports an array of the catalog that counts from zero.
func (v valueType) isVector() bool { return v.Is(pgtypes.Int2Vector) || v.Is(pgtypes.OIDVector) }

var integerDigits = map[uint32]int{pgtypes.Int2.OID: 5, pgtypes.Int4.OID: 10, pgtypes.Int8.OID: 19}

// isRegistered reports the types that hold an OID and print a name.
func isRegistered(t pgtypes.Type) bool { return strings.HasPrefix(t.Info().Name, "reg") }

func isOID(t pgtypes.Type) bool { return t.Is(pgtypes.OID) || isRegistered(t) }

func (v valueType) duckDB() string {
	switch {
	case v.IsArray():
		return v.member().duckDB() + "[]"
	case v.isFloating():
		return "DOUBLE"
	case v.Is(pgtypes.Numeric):
		return fmt.Sprintf("DECIMAL(%d,%d)", v.whole+v.scale, v.scale)
	case v.Is(pgtypes.Record):
		fields := make([]string, len(v.fields))
		for i, f := range v.fields {
			fields[i] = fieldKey(i) + " " + f.typ.duckDB()
		}
		return "STRUCT(" + commas(fields) + ")"
	}
	return v.DuckDB()
}

// fieldKey is DuckDB's name for a record's field. The PostgreSQL names may repeat.
func fieldKey(i int) string { return fmt.Sprint("f", i+1) }

func textExpr(sql string) expr { return expr{sql: sql, typ: textType} }
func boolExpr(sql string) expr { return expr{sql: sql, typ: boolType} }

func stringConstant(text string) expr {
	return expr{sql: engine.Literal(text), typ: unknownType, literal: &text}
}

func castSQL(sql string, to valueType) string { return "CAST(" + sql + " AS " + to.duckDB() + ")" }

func sqlOf(exprs []expr) []string { return mapSlice(exprs, func(e expr) string { return e.sql }) }

// record builds a row from named values.
func record(columns []column) expr {
	row := expr{typ: recordType()}
	packed := make([]string, len(columns))
	for i, c := range columns {
		row.typ.fields = append(row.typ.fields, field{c.name, c.typ})
		row.items = append(row.items, c.expr)
		packed[i] = fieldKey(i) + " := " + c.sql
	}
	row.sql = "struct_pack(" + commas(packed) + ")"
	return row
}

// fieldsOf takes a record apart.
func fieldsOf(row expr) []column {
	columns := make([]column, len(row.typ.fields))
	for i, f := range row.typ.fields {
		columns[i] = column{f.name, expr{sql: "struct_extract(" + row.sql + ", '" + fieldKey(i) + "')", typ: f.typ}}
		if row.items != nil {
			columns[i].expr = row.items[i]
		}
	}
	return columns
}
