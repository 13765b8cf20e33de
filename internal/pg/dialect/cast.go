package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// cast converts to a PostgreSQL type. Where that leaves a numeric's digits open, the value keeps its own.
func (t *translator) cast(e expr, to pgtypes.Type) expr {
	target := typeOf(to)
	switch {
	case to == pgtypes.Numeric:
		if e.typ.isUnknown() && e.literal != nil {
			return t.numericConstant(*e.literal)
		}
		target = numericFor(e)
	case to == pgtypes.Numeric.Array() && e.typ.isUnknown() && e.literal != nil:
		return t.arrayConstant(*e.literal, to)
	case to == pgtypes.Numeric.Array() && e.typ.IsArray():
		target = numericFor(expr{typ: e.typ.elem()}).array()
	case e.typ.Is(to):
		target.fields = e.typ.fields
	}
	return t.convert(e, target)
}

// numericFor returns the numeric that holds a value without loss.
func numericFor(e expr) valueType {
	switch {
	case e.typ.Is(pgtypes.Numeric):
		return e.typ.bare()
	case e.typ.isInteger() && e.literal != nil:
		return decimalType(len(strings.TrimPrefix(*e.literal, "-")), 0)
	case e.typ.isInteger():
		return decimalType(integerDigits[e.typ.OID], 0)
	}
	return floatingType
}

// convert casts to a type and to its way of being held. The caller has checked that the cast is allowed.
func (t *translator) convert(e expr, to valueType) expr {
	switch {
	case to.isUnknown():
		return e
	case e.null:
		return expr{sql: castSQL("NULL", to), typ: to, null: true}
	case e.typ.isUnknown() && e.param > 0:
		return t.convert(t.inferParam(e.param, to.Bare()), to)
	case e.typ.isUnknown() && e.literal != nil:
		return t.convert(t.constant(*e.literal, to), to)
	case e.typ.IsArray() && to.IsArray():
		return t.convertArray(e, to)
	case e.typ.isString() && to.isFloating() && !to.IsArray():
		return t.spelled(e)
	case e.typ.Is(pgtypes.JSONB) && (isNumber(to.Type) || to.Is(pgtypes.Bool)):
		return t.jsonScalar(e, to)
	case e.spelling != "" && isNumber(to.Type) && !to.isFloating():
		return expr{sql: t.fromSpelling(e, to), typ: to}
	}
	converted := expr{sql: limited(t.conversion(e, to), e.typ, to), typ: to}
	if converted.sql == e.sql {
		e.typ = to
		return e
	}
	if isNumber(e.typ.Type) && isNumber(to.Type) && to.Mod == pgtypes.NoMod && castContextOf(e.typ.Type, to.Type) == implicit {
		converted.literal = e.literal
	}
	return converted
}

func (t *translator) convertArray(e expr, to valueType) expr {
	if e.items != nil && len(e.items) == 0 {
		return expr{sql: castSQL("[]", to), typ: to, items: e.items}
	}
	converted := t.eachElement(e, func(v expr) expr { return t.convert(v, to.elem()) })
	converted.typ.Type = to.Type
	if converted.sql == e.sql {
		converted.param = e.param
	} else if e.typ.elem().isString() && to.isFloating() && e.typ.nesting == 0 {
		converted.spelling = e.sql
	}
	if e.items != nil && e.typ.nesting == 0 {
		converted.items = mapSlice(e.items, func(v expr) expr { return t.convert(v, to.elem()) })
		converted.sql = "[" + commas(sqlOf(converted.items)) + "]"
	}
	return converted
}

// limited cuts text to the length of its type.
func limited(sql string, from, to valueType) string {
	if from.Type == to.Type {
		return sql
	}
	if length, ok := to.MaxLength(); ok {
		sql = fmt.Sprintf("left(%s, %d)", sql, length)
	}
	// A character value is held without its padding, which no comparison or function sees.
	if to.Is(pgtypes.BPChar) {
		return "rtrim(" + sql + ", ' ')"
	}
	return sql
}

func (t *translator) conversion(e expr, to valueType) string {
	from := e.typ
	switch {
	case from.Is(to.Type) && !from.Is(pgtypes.Numeric) && !from.Is(pgtypes.Record), isOID(from.Type) && isOID(to.Type):
		return e.sql
	case to.Is(pgtypes.Name) && from.Is(pgtypes.Bool):
		return t.output(e)
	case to.isString():
		return t.asText(e)
	case to.Is(pgtypes.Char):
		return "left(" + e.sql + ", 1)"
	case from.isString():
		return t.input(e, to)
	case from.isJSON() && to.isJSON():
		return normalized("jsonb", e.sql)
	case isNumber(from.Type) && isNumber(to.Type):
		return t.numberConversion(e, to)
	case from.Is(pgtypes.Time) && to.Is(pgtypes.Interval):
		return "to_microseconds(epoch_us(" + e.sql + "))"
	case from.Is(pgtypes.Interval):
		return "(TIME '00:00' + " + e.sql + ")"
	case from.Is(pgtypes.Timestamptz) && to.Is(pgtypes.Time):
		return "CAST(CAST(" + e.sql + " AS TIMESTAMP) AS TIME)"
	case from.duckDB() == to.duckDB():
		return e.sql
	case from.Is(pgtypes.Record):
		panic(t.unsupported("matching records whose fields differ in number or type"))
	}
	return castSQL(e.sql, to)
}

func (t *translator) numberConversion(e expr, to valueType) string {
	from := e.typ
	switch {
	case from.isFloat() && to.Is(pgtypes.Numeric):
		// PostgreSQL keeps only the digits that the float is sure of.
		digits := ifElse(from.Is(pgtypes.Float4), "6", "15")
		return t.numberConversion(expr{sql: "catdb_significant(" + e.sql + ", " + digits + ")", typ: floatingType}, to)
	case from.duckDB() == to.duckDB():
		return e.sql
	case from.Is(pgtypes.Float8) && to.Is(pgtypes.Float4):
		return fill(guard("{1} <> 0 AND CAST({1} AS FLOAT) = 0", pgerrcode.NumericValueOutOfRange, "value out of range: underflow", "CAST({1} AS FLOAT)"), e.sql)
	case from.isFloating() && to.Is(pgtypes.Int8):
		// A long double is another whole number than the decimal that it stands for.
		return fill("CASE WHEN abs({1}) BETWEEN 1e15 AND 9.2e18 THEN CAST(catdb_text(round({1}), false) AS BIGINT) ELSE CAST(round({1}) AS BIGINT) END", e.sql)
	case from.isFloating() && to.isInteger():
		return castSQL("round("+e.sql+")", to)
	case from.isFloating() && to.Is(pgtypes.Numeric):
		// The shortest text is the decimal that the double stands for.
		return castSQL("catdb_text("+e.sql+", false)", to)
	case isLong(from) && to.isFloating():
		return t.longAsFloating(e)
	case isLong(from) && from.scale > 0 && to.isFloat():
		// DuckDB's own cast of a wide decimal can miss the nearest double.
		return castSQL("CAST("+e.sql+" AS VARCHAR)", to)
	}
	return castSQL(e.sql, to)
}

func (t *translator) jsonScalar(e expr, to valueType) expr {
	kind, via := "number", floatingType
	switch {
	case to.Is(pgtypes.Bool):
		kind, via = "boolean", boolType
	case to.isFloat():
		via = to
	}
	checked := guard("catdb_json_typeof({1}) <> '"+kind+"'", pgerrcode.InvalidParameterValue,
		"cannot cast this jsonb value to type "+to.Bare().String(), "CAST({1} AS VARCHAR)")
	if via.isFloating() {
		return t.convert(t.spelled(textExpr(fill(checked, e.sql))), to)
	}
	return expr{sql: castSQL(fill(checked, e.sql), via), typ: to}
}

// input reads text as a value of a type.
func (t *translator) input(e expr, to valueType) string {
	switch {
	case isRegistered(to.Type):
		return t.envCall(to.Info().Name+"in", t.convert(e, textType))
	case to.IsArray():
		return t.convert(expr{sql: "catdb_array_input(" + e.sql + ")", typ: textType.array()}, to).sql
	case to.Is(pgtypes.Timestamptz):
		return "catdb_timestamptz(" + e.sql + ", " + sessionZone + ")"
	case isDecoded(to):
		return "catdb_" + to.Info().Name + "(" + e.sql + ")"
	case to.Is(pgtypes.Record):
		panic(t.unsupported("input of a record"))
	}
	return castSQL(fmt.Sprintf("catdb_input(%s, %d)", e.sql, to.OID), to)
}

const sessionZone = "current_setting('TimeZone')"

// isDecoded reports the types whose text DuckDB's cast reads otherwise than PostgreSQL does.
func isDecoded(typ valueType) bool {
	return typ.Is(pgtypes.Bytea) || hasPrecision(typ.Type) && !typ.Is(pgtypes.Timetz) || typ.Is(pgtypes.Date)
}

// asText is the cast to text, which differs from output for two types.
func (t *translator) asText(e expr) string {
	switch {
	case e.typ.Is(pgtypes.Bool):
		return "CAST(" + e.sql + " AS VARCHAR)"
	case e.typ.Is(pgtypes.BPChar):
		return e.sql
	}
	return t.output(e)
}

// output prints a value as PostgreSQL sends it in text.
func (t *translator) output(e expr) string {
	e = t.resolved(e)
	switch typ := e.typ; {
	case typ.isVector():
		return "array_to_string(" + e.sql + ", ' ')"
	case typ.IsArray():
		members := "list_transform(" + e.sql + ", lambda e: " + t.output(expr{sql: "e", typ: typ.member()}) + ")"
		if typ.nesting > 0 {
			return "('{' || catdb_join(" + members + ", ',') || '}')"
		}
		return "catdb_text(" + members + ")"
	case typ.Is(pgtypes.Record):
		fields := mapSlice(fieldsOf(expr{sql: "r", typ: typ}), func(c column) string { return t.output(c.expr) })
		return "invoke(lambda r: CASE WHEN r IS NOT NULL THEN catdb_record_text([" + commas(fields) + "]) END, " + e.sql + ")"
	case typ.Is(pgtypes.Bool):
		return "left(CAST(" + e.sql + " AS VARCHAR), 1)"
	case isRegistered(typ.Type):
		return t.envCall(typ.Info().Name+"out", e)
	case typ.isFloat(), typ.isFloating():
		return fmt.Sprintf("catdb_text(%s, %t)", e.sql, typ.isFloat())
	case typ.Is(pgtypes.Numeric):
		return decimalText(e)
	case typ.Is(pgtypes.Timestamptz):
		return "catdb_text(" + e.sql + ", " + sessionZone + ")"
	case typ.Is(pgtypes.Interval), typ.Is(pgtypes.Date), typ.Is(pgtypes.Timestamp):
		return "catdb_text(" + e.sql + ")"
	case typ.Is(pgtypes.Bytea):
		return `('\x' || lower(hex(` + e.sql + ")))"
	case typ.Is(pgtypes.JSONB):
		return "CAST(" + normalized("jsonb", e.sql) + " AS VARCHAR)"
	case typ.duckDB() != "VARCHAR":
		return "CAST(" + e.sql + " AS VARCHAR)"
	}
	if length, ok := e.typ.MaxLength(); ok && e.typ.Is(pgtypes.BPChar) {
		return fmt.Sprintf("rpad(%s, %d, ' ')", e.sql, length)
	}
	return e.sql
}

func decimalText(e expr) string {
	// With no room for a whole digit, DuckDB prints .5 for 0.5.
	text := "CAST(" + castSQL(e.sql, decimalType(e.typ.whole, e.typ.scale)) + " AS VARCHAR)"
	if e.typ.scale == pgtypes.FormerScale && e.typ.whole+e.typ.scale == pgtypes.MaxPrecision {
		return "rtrim(rtrim(" + text + ", '0'), '.')"
	}
	return text
}

// inferParam gives a parameter the type that its first typed use calls for.
func (t *translator) inferParam(number int, typ pgtypes.Type) expr {
	if declared := t.plan.Params[number-1]; declared.OID == 0 || declared.Is(pgtypes.Unknown) {
		t.refuse(typ.Is(pgtypes.Record), "a parameter of type record")
		t.plan.Params[number-1] = typ
	}
	return t.param(number)
}

// maxParams is the most that the protocol can bind.
const maxParams = 65535

func (t *translator) param(number int) expr {
	if number < 1 || number > maxParams || t.storing != "" {
		panic(t.errorf(pgerrcode.UndefinedParameter, "there is no parameter $%d", number))
	}
	for len(t.plan.Params) < number {
		t.plan.Params = append(t.plan.Params, pgtypes.Type{})
	}
	declared := t.plan.Params[number-1]
	if declared.OID == 0 || declared.Is(pgtypes.Unknown) {
		return expr{typ: unknownType, param: number}
	}
	typ := typeOf(declared.Bare())
	if isRegistered(declared) {
		return t.convert(textExpr(castSQL(fmt.Sprint("$p", number), textType)), typ) // clients bind a name
	}
	e := expr{sql: castSQL(fmt.Sprint("$p", number), typ), typ: typ}
	if typ.isFloating() {
		text := ifElse(typ.IsArray(), textType.array(), textType)
		e = t.spelled(expr{sql: castSQL(fmt.Sprint("$p", number), text), typ: text})
	}
	e.param = number
	return e
}

func typedLiteral(text string, to valueType) expr {
	return expr{sql: castSQL(engine.Literal(text), to), typ: to, literal: &text}
}
