package dialect

import (
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

func defineJSON() {
	for _, kind := range []string{"jsonb", "json"} {
		// each defines a function for both types. A ~ stands for the type's name.
		each := func(signature, template string) { define(strings.ReplaceAll(signature, "~", kind), template) }
		get := func(names, textNames, params, path, container string) {
			value := "catdb_json_get(" + normalized(kind, "{1}") + ", " + path + ", '" + container + "')"
			each(names+"(~, "+params+") ~", value)
			each(textNames+"(~, "+params+") text", "catdb_json_text("+value+")")
		}
		get("->", "->>", "text", "[{2}]", "object")
		get("->", "->>", "int4", "[CAST({2} AS VARCHAR)]", map[string]string{"json": "array", "jsonb": "array or scalar"}[kind])
		get("#>", "#>>", "text[]", "{2}", "")
		for name, op := range map[string]string{"_extract_path": "#>", "_extract_path_text": "#>>"} {
			defineFunc(kind+name+"("+kind+", text...)", func(c *call) expr { return c.operator(op, c.args[0], arrayOf(c.args[1:])) })
		}
		document := normalized(kind, "{1}")
		each("~_typeof(~) text", "catdb_json_typeof({1})")
		each("~_array_length(~) int4", asInt4("len(catdb_json_values({1}, 'array'))"))
		each("~_array_elements(~) setof ~", "catdb_json_values("+document+", 'array')")
		each("~_array_elements_text(~) setof text", "list_transform(catdb_json_values("+document+", 'array'), lambda e: catdb_json_text(e))")
		each("~_object_keys(~) setof text", "catdb_json_keys("+document+")")
		each("~_strip_nulls(~) ~", normalized(kind, "catdb_json_strip_nulls({1})"))
		defineWith(setKind, kind+"_each "+kind+"_each_text("+kind+")", func(c *call) expr {
			value := expr{sql: "e[2]", typ: c.args[0].typ}
			if strings.HasSuffix(c.name, "_text") {
				value = textExpr("catdb_json_text(e[2])")
			}
			member := record([]column{{"key", textExpr("e[1]")}, {"value", value}})
			pairs := c.fill("list_zip(catdb_json_keys(" + document + "), catdb_json_values(" + document + ", 'object'))")
			return expr{sql: "list_transform(" + pairs + ", lambda e: " + member.sql + ")", typ: member.typ}
		})
	}
	defineJSONB()
	defineJSONBuilders()
}

// normalized gives JSON the spelling of jsonb, which stored and bound values may lack.
func normalized(kind, sql string) string {
	if kind == "json" || strings.HasPrefix(sql, "catdb_jsonb(") {
		return sql
	}
	return "catdb_jsonb(" + sql + ")"
}

func defineJSONB() {
	define("@>(jsonb, jsonb) bool", "catdb_jsonb_contains({1}, {2})")
	define("<@(jsonb, jsonb) bool", "catdb_jsonb_contains({2}, {1})")
	define("? jsonb_exists(jsonb, text) bool", "list_contains(catdb_jsonb_strings({1}), {2})")
	define("?|(jsonb, text[]) bool", "list_has_any(catdb_jsonb_strings({1}), {2})")
	define("?&(jsonb, text[]) bool", "list_has_all(catdb_jsonb_strings({1}), {2})")
	define("||(jsonb, jsonb) jsonb", "catdb_jsonb_concat({1}, {2})")
	define("-(jsonb, text) jsonb", "CASE WHEN {2} IS NOT NULL THEN catdb_jsonb_without({1}, [{2}]) END")
	define("-(jsonb, text[]) jsonb", "catdb_jsonb_without({1}, {2})")
	define("-(jsonb, int4) jsonb", guard("catdb_json_typeof({1}) <> 'array'", pgerrcode.InvalidParameterValue,
		"cannot delete by position from other than an array", "catdb_jsonb_set({1}, [CAST({2} AS VARCHAR)], '', false)"))
	define("#-(jsonb, text[]) jsonb", "catdb_jsonb_set({1}, {2}, '', false)")
	define("jsonb_set(jsonb, text[], jsonb) jsonb", "catdb_jsonb_set({1}, {2}, {3}, true)")
	define("jsonb_set(jsonb, text[], jsonb, bool) jsonb", "catdb_jsonb_set({*})")
	define("jsonb_pretty(jsonb) text", "catdb_jsonb_pretty({1})")
}

func defineJSONBuilders() {
	convert := func(c *call) expr { return c.jsonResult(c.toJSON(c.args[0])) }
	defineFunc("to_json to_jsonb(any)", convert)
	defineFunc("array_to_json(anyarray)", convert)
	defineFunc("row_to_json(record)", convert)
	array := func(c *call) expr { return c.jsonResult(enclosed("[", mapSlice(c.args, c.jsonOrNull), ", ", "]")) }
	defineFunc("json_build_array jsonb_build_array()", array)
	defineFunc("json_build_array jsonb_build_array(any...)", array)
	object := func(c *call) expr {
		if len(c.args)%2 != 0 {
			panic(c.errorf(pgerrcode.InvalidParameterValue, "argument list must have even number of elements"))
		}
		var members []string
		for i := 0; i < len(c.args); i += 2 {
			members = append(members, c.jsonMember(c.args[i], c.args[i+1]))
		}
		return c.jsonResult(enclosed("{", members, ", ", "}"))
	}
	defineFunc("json_build_object jsonb_build_object()", object)
	defineFunc("json_build_object jsonb_build_object(any...)", object)
}

// enclosed joins texts between two brackets.
func enclosed(opening string, items []string, separator, closing string) string {
	return "('" + opening + "' || concat_ws('" + separator + "', " + commas(append(items, "NULL")) + ") || '" + closing + "')"
}

// jsonResult makes text the result of a function, as jsonb if its name says so.
func (c *call) jsonResult(text string) expr {
	if strings.Contains(c.name, "jsonb") {
		return expr{sql: "catdb_jsonb(" + text + ")", typ: typeOf(pgtypes.JSONB)}
	}
	return expr{sql: "CAST(" + text + " AS JSON)", typ: typeOf(pgtypes.JSON)}
}

func jsonString(text string) string { return "catdb_json_quote(" + text + ")" }

func (t *translator) jsonOrNull(e expr) string { return "coalesce(" + t.toJSON(e) + ", 'null')" }

func (t *translator) jsonMember(key, value expr) string {
	name := "coalesce(" + jsonString(t.asText(key)) + ", " + raise(pgerrcode.InvalidParameterValue, "an object's key must not be null") + ")"
	return "(" + name + " || ' : ' || " + t.jsonOrNull(value) + ")"
}

func (t *translator) jsonArray(e expr, separator string) string {
	members := "list_transform(" + e.sql + ", lambda e: " + t.jsonOrNull(expr{sql: "e", typ: e.typ.member()}) + ")"
	return "('[' || catdb_join(" + members + ", " + separator + ") || ']')"
}

// toJSON spells a value as JSON text. NULL stays NULL.
func (t *translator) toJSON(e expr) string {
	switch typ := e.typ; {
	case typ.IsArray():
		return t.jsonArray(e, "','")
	case typ.Is(pgtypes.Record):
		members := mapSlice(fieldsOf(expr{sql: "r", typ: typ}), func(c column) string {
			return jsonString(engine.Literal(c.name)) + " || ':' || " + t.jsonOrNull(c.expr)
		})
		return "invoke(lambda r: CASE WHEN r IS NOT NULL THEN " + enclosed("{", members, ",", "}") + " END, " + e.sql + ")"
	case typ.isFloat(), typ.isFloating():
		return `regexp_replace(` + t.output(e) + `, '^-?[IN].*', '"\0"')`
	case typ.isJSON(), typ.Is(pgtypes.Bool), isNumber(typ.Type):
		return t.asText(e)
	case typ.Is(pgtypes.Timestamp), typ.Is(pgtypes.Timestamptz):
		return jsonString(`regexp_replace(regexp_replace(` + t.output(e) + `, ' ', 'T'), '(T.*[+-]\d\d)$', '\1:00')`)
	}
	return jsonString(t.output(e))
}
