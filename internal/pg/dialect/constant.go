package dialect

import (
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgtypes"
)

func (t *translator) literal(c *pg.A_Const) expr {
	switch value := c.Val.(type) {
	case nil:
		return nullExpr
	case *pg.A_Const_Ival:
		return integerConstant(int64(value.Ival.Ival))
	case *pg.A_Const_Fval:
		text := strings.ReplaceAll(value.Fval.Fval, "_", "")
		base := 10
		if strings.ContainsAny(text, "xXoObB") {
			base = 0
		}
		if n, err := strconv.ParseInt(text, base, 64); err == nil {
			return integerConstant(n)
		}
		return t.numericConstant(text)
	case *pg.A_Const_Boolval:
		return boolExpr(strconv.FormatBool(value.Boolval.Boolval))
	case *pg.A_Const_Sval:
		return stringConstant(value.Sval.Sval)
	}
	panic(t.unsupported("a bit string"))
}

func integerConstant(n int64) expr {
	text := strconv.FormatInt(n, 10)
	switch {
	case n != int64(int32(n)):
		return typedLiteral(text, int8Type)
	case n < 0:
		return expr{sql: castSQL(text, int4Type), typ: int4Type, literal: &text}
	}
	return expr{sql: text, typ: int4Type, literal: &text}
}

// numericConstant is exact when the digits fit a DECIMAL with room to compute.
func (t *translator) numericConstant(text string) expr {
	plain, err := pgfunc.Input(text, pgtypes.Numeric)
	t.check(err)
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	if whole[0] > '9' || len(whole)+len(fraction) > pgtypes.MaxPrecision || len(fraction) > maxExactScale {
		_, err := pgfunc.Input(plain, pgtypes.Float8)
		t.check(err)
		e := t.spelled(stringConstant(plain))
		if _, err := codec.ParseNumeric([]byte(plain)); err == nil {
			e.sql, e.literal = castSQL(e.spelling, floatingType), &plain
		}
		return e
	}
	e := typedLiteral(plain, decimalType(len(whole), len(fraction)))
	if fraction != "" && plain[0] != '-' {
		e.sql = plain
	}
	return e
}

// relativeTimes are the words that stand for a time.
var relativeTimes = map[string]string{
	"now":       "{1}",
	"today":     "CAST(CAST({1} AS DATE) AS TIMESTAMPTZ)",
	"tomorrow":  "CAST(CAST({1} AS DATE) + 1 AS TIMESTAMPTZ)",
	"yesterday": "CAST(CAST({1} AS DATE) - 1 AS TIMESTAMPTZ)",
}

// constant reads an untyped string as a value of a type, though not yet of its modifier.
func (t *translator) constant(text string, to valueType) expr {
	quoted := expr{sql: engine.Literal(text), typ: textType, literal: &text}
	switch {
	case to.isString():
		return quoted
	case to.isVector():
		return t.arrayConstant("{"+strings.Join(strings.Fields(text), ",")+"}", to.Elem().Array())
	case to.IsArray():
		return t.arrayConstant(text, to.Bare())
	case to.Is(pgtypes.Numeric):
		return t.numericConstant(text)
	case isRegistered(to.Type), to.Is(pgtypes.Record), to.Is(pgtypes.Char):
		return t.convert(quoted, to)
	}
	if sql, ok := relativeTimes[strings.ToLower(text)]; ok && to.Info().Category == 'D' {
		return expr{sql: fill(sql, t.now().sql), typ: typeOf(pgtypes.Timestamptz)}
	}
	plain, err := pgfunc.Input(text, to.Type)
	t.check(err)
	if isDecoded(to) && (to.Info().Category != 'D' || !isPlainTime(plain)) {
		return t.convert(quoted, to)
	}
	return typedLiteral(plain, to)
}

// isPlainTime reports the commonest spellings of a time, which DuckDB can be left to read.
func isPlainTime(text string) bool {
	for _, layout := range []string{time.DateOnly, time.DateTime} {
		if _, err := time.Parse(layout, text); err == nil && len(text) == len(layout) {
			return true
		}
	}
	return false
}

func (t *translator) arrayConstant(text string, to pgtypes.Type) expr {
	elements, lengths, err := codec.SplitArray([]byte(text))
	t.check(err)
	members := mapSlice(elements, func(element []byte) expr {
		if element == nil {
			return t.cast(nullExpr, to.Elem())
		}
		return t.cast(stringConstant(string(element)), to.Elem())
	})
	if len(members) == 0 {
		return emptyArray(to)
	}
	members, _ = t.unify("ARRAY", members)
	for i := len(lengths) - 1; i >= 0; i-- {
		var arrays []expr
		for ; len(members) > 0; members = members[lengths[i]:] {
			arrays = append(arrays, arrayOf(members[:lengths[i]]))
		}
		members = arrays
	}
	return members[0]
}

func emptyArray(typ pgtypes.Type) expr {
	return expr{sql: castSQL("[]", typeOf(typ)), typ: typeOf(typ), items: []expr{}}
}

// arrayOf builds an array from members of one type.
func arrayOf(members []expr) expr {
	return expr{sql: "[" + commas(sqlOf(members)) + "]", typ: members[0].typ.array(), items: members}
}

// array translates ARRAY[...]. A cast around it gives the type of its elements, else that is zero.
func (t *translator) array(a *pg.A_ArrayExpr, elem pgtypes.Type) expr {
	if len(a.Elements) == 0 {
		if elem.OID == 0 {
			panic(t.hinted(pgerrcode.IndeterminateDatatype, "Explicitly cast to the desired type, for example ARRAY[]::integer[].",
				"cannot determine type of empty array"))
		}
		return emptyArray(elem.Array())
	}
	members := mapSlice(a.Elements, func(node *pg.Node) expr {
		if inner := node.GetAArrayExpr(); inner != nil {
			return t.array(inner, elem)
		}
		switch member := t.expr(node); {
		case elem.OID == 0:
			return member
		case member.typ.IsArray():
			return t.explicitCast(member, elem.Array())
		default:
			return t.explicitCast(member, elem)
		}
	})
	members, typ := t.unify("ARRAY", members)
	array := arrayOf(members)
	if typ.IsArray() {
		array.sql = rectangular(array.sql)
	}
	return array
}

// rectangular refuses a list of lists that is no PostgreSQL array.
func rectangular(sql string) string {
	return fill(guard("len(list_distinct(list_transform({1}, lambda e: coalesce(len(e), 0)))) > 1", pgerrcode.ArraySubscriptError,
		"multidimensional arrays must have array expressions with matching dimensions", "{1}"), sql)
}
