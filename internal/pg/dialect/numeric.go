package dialect

import (
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgtypes"
)

// sureDigits is the longest decimal that always survives as a double.
const sureDigits = 15

// spelled is a numeric, or an array of them, that is read from text. It is floating unless its use takes the exact digits.
func (t *translator) spelled(text expr) expr {
	e := t.eachElement(text, func(v expr) expr { return expr{sql: "catdb_numeric(" + v.sql + ")", typ: floatingType} })
	e.spelling = text.sql
	return e
}

// element is the variable e of a lambda over an array.
func (t *translator) element(array expr) (list string, e expr) {
	if array.spelling != "" {
		return array.spelling, t.spelled(textExpr("e"))
	}
	return array.sql, expr{sql: "e", typ: array.typ.member()}
}

// fromSpelling converts a spelled numeric to a type that may hold more of it than a double does.
func (t *translator) fromSpelling(e expr, to valueType) string {
	if to.isInteger() {
		return castSQL(t.input(textExpr(e.spelling), decimalType(pgtypes.MaxPrecision, 0)), to)
	}
	return t.input(textExpr(e.spelling), to)
}

// digits is the text of a numeric, with all that is known of it.
func (t *translator) digits(e expr) string {
	if e.spelling != "" {
		return e.spelling
	}
	return t.output(e)
}

// exactDigits returns those of an integer or an exact numeric.
func exactDigits(typ valueType) (whole, scale int, ok bool) {
	if typ.isInteger() {
		return integerDigits[typ.OID], 0, true
	}
	return typ.whole, typ.scale, typ.Is(pgtypes.Numeric) && !typ.isFloating()
}

// isLong reports an exact type with more digits than a double is sure of.
func isLong(typ valueType) bool {
	whole, scale, ok := exactDigits(typ)
	return ok && whole+scale > sureDigits
}

// longAsFloating fails on a value that a double would change.
func (t *translator) longAsFloating(e expr) string {
	if e.literal != nil {
		_, err := codec.ParseNumeric([]byte(*e.literal))
		t.check(err)
		return castSQL(engine.Literal(*e.literal), floatingType)
	}
	checked := "catdb_numeric(CAST({1} AS VARCHAR))"
	if e.typ.scale < sureDigits {
		// DuckDB's cast finds the nearest double while the digits are few.
		limit := strings.Repeat("9", sureDigits-e.typ.scale)
		checked = "CASE WHEN {1} BETWEEN -" + limit + " AND " + limit + " THEN CAST({1} AS DOUBLE) ELSE " + checked + " END"
	}
	return fill(checked, e.sql)
}

// approximate makes a number floating for a product, a quotient or a function, which its last digits change as little.
func (t *translator) approximate(e expr) expr {
	if e.spelling == "" && !isLong(e.typ) {
		return t.convert(e, floatingType)
	}
	return expr{sql: t.convert(e, float8Type).sql, typ: floatingType}
}

var flipped = strings.NewReplacer("<", ">", ">", "<")

// boundSpelled lets long exact numbers be compared with spelled ones, which become decimals that compare alike.
func (t *translator) boundSpelled(op string, values []expr) {
	if !slices.ContainsFunc(values, func(v expr) bool { return isLong(v.typ) }) {
		return
	}
	scale := 0
	for i, v := range values {
		if v.typ.isUnknown() && slices.ContainsFunc(values, func(v expr) bool { return v.typ.Is(pgtypes.Numeric) }) {
			values[i] = t.cast(v, pgtypes.Numeric)
		}
		if _, decimals, exact := exactDigits(values[i].typ); exact {
			scale = max(scale, decimals)
		} else if (values[i].spelling == "" || values[i].typ.IsArray()) && !v.null {
			return
		}
	}
	typ := decimalType(pgtypes.MaxPrecision, scale)
	for i, v := range values {
		if v.spelling != "" {
			side := ifElse(i == 0, flipped.Replace(op), op)
			values[i] = expr{sql: castSQL(fmt.Sprintf("catdb_numeric_bound(%s, %d, '%s')", v.spelling, scale, side), typ), typ: typ}
		}
	}
}

// unrounded converts numbers to an exact type, and fails where that would change one.
func (t *translator) unrounded(e expr, to valueType) expr {
	e = t.cast(e, ifElse(to.IsArray(), pgtypes.Numeric.Array(), pgtypes.Numeric))
	if e.null || !e.typ.isFloating() && e.typ.scale <= to.scale {
		return t.convert(e, to)
	}
	return t.eachElement(e, func(v expr) expr {
		v.spelling = fmt.Sprintf("catdb_unrounded(%s, %d)", t.digits(v), to.scale)
		v.typ = floatingType
		return t.convert(v, decimalType(to.whole, to.scale))
	})
}
