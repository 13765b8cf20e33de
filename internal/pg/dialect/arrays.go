package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgtypes"
)

func defineArrays() {
	defineFunc("|| array_cat(anyarray, anyarray)", func(c *call) expr {
		c.refuse(c.args[0].typ.nesting != c.args[1].typ.nesting, "joining arrays of different dimensions")
		joined := c.fill("CASE WHEN {1} IS NOT NULL OR {2} IS NOT NULL THEN list_concat({1}, {2}) END")
		if c.args[0].typ.nesting > 0 {
			joined = rectangular(joined)
		}
		return expr{sql: joined, typ: c.args[0].typ.bare()}
	})
	oneDimension("|| array_append(anyarray, anyelement)", 0, "list_append({1}, {2})")
	oneDimension("|| array_prepend(anyelement, anyarray)", 1, "list_prepend({1}, {2})")
	oneDimension("array_remove(anyarray, anyelement)", 0, "list_filter({1}, lambda e: e IS DISTINCT FROM {2})")
	oneDimension("array_replace(anyarray, anyelement, anyelement)", 0,
		"list_transform({1}, lambda e: CASE WHEN e IS NOT DISTINCT FROM {2} THEN {3} ELSE e END)")
	oneDimension("trim_array(anyarray, int4)", 0, guard("{2} < 0 OR {2} > len({1})", pgerrcode.ArraySubscriptError,
		"number of elements to trim is out of range", "list_slice({1}, 1, len({1}) - {2})"))
	flattened("array_position(anyarray, anyelement) int4", "list_position({1}, {2})")
	flattened("array_positions(anyarray, anyelement) int4[]",
		"CAST(list_filter(generate_series(1, len({1})), lambda i: {1}[i] IS NOT DISTINCT FROM {2}) AS INTEGER[])")
	flattened("cardinality(anyarray) int4", asInt4("len({1})"))
	// A NULL element is contained in nothing.
	flattened("@>(anyarray, anyarray) bool", "CASE WHEN {1} IS NOT NULL THEN list_has_all({1}, {2}) AND list_count({2}) = len({2}) END")
	flattened("<@(anyarray, anyarray) bool", "CASE WHEN {2} IS NOT NULL THEN list_has_all({2}, {1}) AND list_count({1}) = len({1}) END")
	flattened("&&(anyarray, anyarray) bool", "list_has_any({1}, {2})")
	defineFunc("array_fill(anynonarray, int4[])", func(c *call) expr {
		return expr{typ: c.args[0].typ.array(), sql: c.fill("CASE WHEN len({2}) = 1 THEN repeat([{1}], " + c.bounded("{2}[1]", "{2}[1]", maxListLength, "elements") + ") ELSE " +
			raise(pgerrcode.FeatureNotSupported, "array_fill supports one dimension") + " END")}
	})
	defineBounds()
	defineArrayText()
	defineSeries()
}

// oneDimension defines a function whose result has the type of its array argument.
func oneDimension(signature string, array int, template string) {
	defineFunc(signature, func(c *call) expr {
		c.refuse(c.args[array].typ.nesting > 0, c.name+" on an array of several dimensions")
		c.refuse(strings.Contains(template, "DISTINCT") && holdsJSONB(c.args[array].typ), c.name+" on an array of jsonb")
		return expr{sql: c.fill(template), typ: c.args[array].typ.bare()}
	})
}

// flattened defines a function that ignores the dimensions of its arrays.
func flattened(signature, template string) {
	signature, result, _ := strings.Cut(signature, ") ")
	typ := signatureType(result)
	defineFunc(signature, func(c *call) expr {
		c.args = mapSlice(mapSlice(c.args, respelled), flat)
		return expr{sql: c.fill(template), typ: typ}
	})
}

// extent is the length of one dimension of an array: NULL when it is empty or has no such dimension.
func extent(array, dimension expr) string {
	var cases strings.Builder
	for level := range array.typ.nesting + 1 {
		length := asInt4("nullif(len({1}" + strings.Repeat("[1]", level) + "), 0)")
		if dimension.sql == fmt.Sprint(level+1) {
			return fill(length, array.sql)
		}
		fmt.Fprintf(&cases, " WHEN %d THEN %s", level+1, length)
	}
	return fill("CASE {2}"+cases.String()+" END", array.sql, dimension.sql)
}

func lowerBound(array expr) int { return count(!array.typ.isVector()) }

func defineBounds() {
	bound := func(signature string, sql func(length string, lower int) string) {
		defineFunc(signature, func(c *call) expr {
			return expr{sql: sql(extent(c.args[0], c.args[1]), lowerBound(c.args[0])), typ: int4Type}
		})
	}
	bound("array_length(anyarray, int4)", func(length string, _ int) string { return length })
	bound("array_upper(anyarray, int4)", func(length string, lower int) string { return fmt.Sprintf("(%s - %d)", length, 1-lower) })
	bound("array_lower(anyarray, int4)", func(length string, lower int) string {
		return fmt.Sprintf("CASE WHEN %s > 0 THEN %d END", length, lower)
	})
	defineFunc("array_ndims(anyarray)", func(c *call) expr {
		return expr{sql: fmt.Sprintf("CASE WHEN len(%s) > 0 THEN %d END", c.args[0].sql, c.args[0].typ.nesting+1), typ: int4Type}
	})
	defineFunc("array_dims(anyarray)", func(c *call) expr {
		var dimensions []string
		for level := range c.args[0].typ.nesting + 1 {
			dimensions = append(dimensions, "'[1:' || "+extent(c.args[0], integerConstant(int64(level+1)))+" || ']'")
		}
		return textExpr("(" + strings.Join(dimensions, " || ") + ")")
	})
	defineWith(setKind, "generate_subscripts(anyarray, int4)", func(c *call) expr {
		lower := lowerBound(c.args[0])
		return expr{sql: fmt.Sprintf("CAST(range(%d, %s + %[1]d) AS INTEGER[])", lower, extent(c.args[0], c.args[1])), typ: int4Type}
	})
}

func defineArrayText() {
	join := func(c *call) expr {
		texts := c.eachElement(flat(c.args[0]), func(e expr) expr { return textExpr(c.padded(e)) }).sql
		if len(c.args) > 2 {
			texts = fill("list_transform({1}, lambda e: coalesce(e, {2}))", texts, c.args[2].sql)
		}
		return textExpr("catdb_join(" + texts + ", " + c.args[1].sql + ")")
	}
	defineFunc("array_to_string(anyarray, text)", join)
	defineFunc("array_to_string(anyarray, text, text)", join)
	const split = "CASE WHEN {1} = '' THEN CAST([] AS VARCHAR[]) WHEN {2} = '' AND {1} IS NOT NULL THEN [{1}] ELSE string_split({1}, coalesce({2}, '')) END"
	for name, result := range map[string]string{"string_to_array": "text[]", "string_to_table": "setof text"} {
		define(name+"(text, text) "+result, split)
		define(name+"(text, text, text) "+result, "list_transform("+split+", lambda e: nullif(e, {3}))")
	}
}

func defineSeries() {
	defineWith(setKind, "unnest(anyarray)", func(c *call) expr { return expr{sql: flat(c.args[0]).sql, typ: c.args[0].typ.elem()} })
	defineWith(setKind, "_pg_expandarray(anyarray)", func(c *call) expr {
		member := record([]column{{"x", expr{sql: "e", typ: c.args[0].typ.elem()}}, {"n", expr{sql: asInt4("i"), typ: int4Type}}})
		return expr{sql: "list_transform(" + flat(c.args[0]).sql + ", lambda e, i: " + member.sql + ")", typ: member.typ}
	})
	for _, params := range []string{"int4, int4", "int8, int8", "int4, int4, int4", "int8, int8, int8"} {
		defineWith(setKind, "generate_series("+params+")", series("CAST(%s AS DOUBLE)", "0"))
	}
	for _, params := range []string{"timestamptz, timestamptz, interval", "timestamp, timestamp, interval"} {
		defineWith(setKind, "generate_series("+params+")", series("epoch(%s)", "INTERVAL 0 DAY"))
	}
	defineWith(setKind, "generate_series(numeric, numeric)", numericSeries)
	defineWith(setKind, "generate_series(numeric, numeric, numeric)", numericSeries)
}

// series builds a generate_series that DuckDB has too. measure is the format that makes an argument a double.
func series(measure, zeroStep string) func(*call) expr {
	return func(c *call) expr {
		typ, args := c.args[0].typ, append(c.args, integerConstant(1))[:3]
		if !isPositive(args[2]) {
			args[2].sql = fill(nonzeroStep(zeroStep), sqlOf(args)...)
		}
		steps := "(" + fmt.Sprintf(measure, "{2}") + " - " + fmt.Sprintf(measure, "{1}") + ") / " + fmt.Sprintf(measure, "{3}")
		list := fill("generate_series({1}, "+c.bounded("{2}", steps, maxListLength, "steps")+", {3})", sqlOf(args)...)
		return expr{sql: castSQL(list, typ.array()), typ: typ, items: args}
	}
}

func nonzeroStep(zero string) string {
	return guard("{3} = "+zero, pgerrcode.InvalidParameterValue, "step size cannot equal zero", "{3}")
}

func numericSeries(c *call) expr {
	args := append(c.args, c.numericConstant("1"))[:3]
	place := func(i int) expr { return expr{sql: fmt.Sprintf("{%d}", i+1), typ: args[i].typ} }
	step := expr{sql: nonzeroStep("0"), typ: args[2].typ}
	last := "CAST(floor(" + c.divide(c.numericOperation("-", place(1), place(0)), step).sql + ") AS BIGINT)"
	member := c.numericOperation("+", place(0), c.numericOperation("*", c.cast(expr{sql: "i", typ: int4Type}, pgtypes.Numeric), place(2)))
	member.sql = fill("list_transform(generate_series(0, "+c.bounded(last, last, maxListLength, "steps")+"), lambda i: "+member.sql+")", sqlOf(args)...)
	return member
}
