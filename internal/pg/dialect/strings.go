package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgtypes"
)

func defineStrings() {
	define("||(text, text) text", "({1} || {2})")
	define("||(bytea, bytea) bytea", "({1} || {2})")
	joinAsText := func(c *call) expr { return textExpr("(" + c.asText(c.args[0]) + " || " + c.asText(c.args[1]) + ")") }
	defineFunc("||(text, anynonarray)", joinAsText)
	defineFunc("||(anynonarray, text)", joinAsText)
	defineFunc("concat(any...)", func(c *call) expr { return textExpr("concat(" + commas(mapSlice(c.args, c.padded)) + ")") })
	defineFunc("concat_ws(text, any...)", func(c *call) expr { return textExpr("concat_ws(" + commas(mapSlice(c.args, c.padded)) + ")") })
	format := func(c *call) expr {
		return textExpr("catdb_format(" + c.args[0].sql + ", CAST([" + commas(mapSlice(c.args[1:], c.padded)) + "] AS VARCHAR[]))")
	}
	defineFunc("format(text)", format)
	defineFunc("format(text, any...)", format)
	define("quote_ident(text) text", "CASE WHEN {1} IS NOT NULL THEN catdb_format('%I', [{1}]) END")
	define("parse_ident(text) text[]", "catdb_parse_ident({1}, true)")
	define("parse_ident(text, bool) text[]", "catdb_parse_ident({1}, {2})")
	defineFunc("quote_nullable(any)", func(c *call) expr { return textExpr("catdb_format('%L', [" + c.asText(c.args[0]) + "])") })
	defineFunc("quote_literal(any)", func(c *call) expr {
		return textExpr("nullif(catdb_format('%L', [" + c.asText(c.args[0]) + "]), 'NULL')")
	})

	define("length char_length character_length(text) int4", asInt4("length({1})"))
	define("octet_length(text) int4", asInt4("strlen({1})"))
	define("bit_length(text) int4", asInt4("8 * strlen({1})"))
	define("length octet_length(bytea) int4", asInt4("octet_length({1})"))
	define("lower(text) text", "lower({1})")
	define("upper initcap reverse(text) text", "catdb_{name}({1})")
	define("ascii(text) int4", "ascii({1})")
	define("chr(int4) text", guard("{1} <= 0", pgerrcode.ProgramLimitExceeded, "character number must be positive", "chr({1})"))
	define("left right(text, int4) text", `"{name}"({1}, {2})`)
	defineFunc("repeat(text, int4)", func(c *call) expr {
		return textExpr(c.fill("repeat({1}, " + c.bounded("{2}", "strlen({1}) * {2}", maxTextBytes, "bytes") + ")"))
	})
	define("replace translate(text, text, text) text", "{name}({*})")
	define("position strpos(text, text) int4", asInt4("strpos({1}, {2})"))
	define("starts_with ^@(text, text) bool", "starts_with({1}, {2})")
	define("ltrim rtrim(text) text", "{name}({1}, ' ')")
	define("btrim(text) text", "trim({1}, ' ')")
	define("ltrim rtrim(text, text) text", "{name}({1}, {2})")
	define("btrim(text, text) text", "trim({1}, {2})")
	defineFunc("lpad rpad(text, int4)", func(c *call) expr { return textExpr(c.fill("{name}({1}, " + c.paddedLength() + ", ' ')")) })
	defineFunc("lpad rpad(text, int4, text)", func(c *call) expr {
		return textExpr(c.fill("CASE WHEN {3} = '' THEN left({1}, " + atLeastZero("{2}") + ") ELSE {name}({1}, " + c.paddedLength() + ", {3}) END"))
	})
	define("split_part(text, text, int4) text", guard("{3} = 0", pgerrcode.InvalidParameterValue, "field position must not be zero",
		"CASE WHEN {1} || {2} || {3} IS NULL THEN NULL WHEN {2} <> '' THEN split_part({1}, {2}, {3}) WHEN abs({3}) = 1 THEN {1} ELSE '' END"))
	defineSubstrings()
	defineEncodings()
}

// padded is the output of a value, for a function whose answer depends on the padding of a char(n).
func (t *translator) padded(e expr) string {
	if e.typ.Type == pgtypes.BPChar && !e.null {
		panic(t.hinted(pgerrcode.FeatureNotSupported, "Cast it to text, which has no padding, or to char(n).", "the padding of this character value is not known"))
	}
	return t.output(e)
}

func defineSubstrings() {
	// Positions before the first count towards the length. DuckDB counts them from the end.
	const from = "CASE WHEN {2} < 1 THEN 1 ELSE {2} END"
	part := guard("{3} < 0", pgerrcode.SubstringError, "negative substring length not allowed",
		"substring({1}, "+from+", CASE WHEN {2} < 1 THEN "+atLeastZero("CAST({3} AS BIGINT) + {2} - 1")+" ELSE {3} END)")
	define("substring substr(text, int4) text", "substring({1}, "+from+")")
	defineFunc("substring substr(text, int4, int4)", func(c *call) expr {
		if isPositive(c.args[1]) && isPositive(c.args[2]) {
			return textExpr(c.fill("substring({*})"))
		}
		return textExpr(c.fill(part))
	})
	// Bytes are cut as pairs of hexadecimal digits.
	for _, params := range []string{"int4", "int4, int4"} {
		defineFunc("substring substr(bytea, "+params+")", func(c *call) expr {
			args := []expr{textExpr(c.fill("hex({1})")), {sql: c.fill("(2 * {2} - 1)"), typ: int4Type}}
			if len(c.args) > 2 {
				args = append(args, expr{sql: c.fill("(2 * {3})"), typ: int4Type})
			}
			return expr{sql: "unhex(" + c.builtin("substr", args...).sql + ")", typ: c.args[0].typ}
		})
	}
	overlay := func(length string) string {
		return guard("{3} < 1", pgerrcode.SubstringError, "negative substring length not allowed",
			"(left({1}, {3} - 1) || {2} || substring({1}, "+strings.ReplaceAll(from, "{2}", "({3} + "+length+")")+"))")
	}
	define("overlay(text, text, int4) text", overlay("length({2})"))
	define("overlay(text, text, int4, int4) text", overlay("{4}"))
}

func isPositive(e expr) bool { return e.literal != nil && e.sql[0] >= '1' && e.sql[0] <= '9' }

func defineEncodings() {
	define("md5(text) text", "md5({1})")
	define("md5(bytea) text", "md5({1})")
	define("sha256(bytea) bytea", "unhex(sha256({1}))")
	define("to_hex(int4) text", "lower(hex({1} & 4294967295))")
	define("to_hex(int8) text", "lower(hex({1}))")
	defineEach("int4", "get_byte(bytea, T) T", guard("{2} < 0 OR {2} >= octet_length({1})", pgerrcode.ArraySubscriptError,
		"index is out of range", asInt4("'0x' || substring(hex({1}), 2 * {2} + 1, 2)")))
	either := func(hex, base64 string) string {
		return "CASE WHEN lower({2}) = 'hex' THEN " + hex + " WHEN lower({2}) = 'base64' THEN " + base64 +
			" WHEN {2} IS NOT NULL THEN " + raise(pgerrcode.FeatureNotSupported, "the encodings are hex and base64") + " END"
	}
	// PostgreSQL breaks base64 into lines.
	define("encode(bytea, text) text", either("lower(hex({1}))", `regexp_replace(base64({1}), '([^=]{76})', '\1' || chr(10), 'g')`))
	define("decode(text, text) bytea", either(`catdb_bytea('\x' || {1})`, `from_base64(regexp_replace({1}, '\s', '', 'g'))`))
	utf8 := func(value string) string {
		return guard("upper({2}) NOT IN ('UTF8', 'UTF-8')", pgerrcode.FeatureNotSupported, "the only encoding is UTF8",
			"CASE WHEN {2} IS NOT NULL THEN "+value+" END")
	}
	define("convert_to(text, name) bytea", utf8("encode({1})"))
	define("convert_from(bytea, name) text", utf8("decode({1})"))
}

func definePatterns() {
	defineFunc("~~ ~~* !~~ !~~*(text, text)", func(c *call) expr {
		word, escape := "LIKE", ` ESCAPE '\'`
		if strings.HasSuffix(c.name, "*") {
			word = "ILIKE"
		}
		// Without an escape, DuckDB turns simple patterns into faster tests.
		if pattern := c.args[1].literal; pattern != nil && !strings.Contains(*pattern, `\`) {
			escape = ""
		}
		return negatedIf(c.name[0] == '!', boolExpr(c.fill("({1} "+word+" {2}"+escape+")")))
	})
	define("like_escape(text, text) text", "catdb_like_escape({1}, {2})")
	define("similar_to_escape(text) text", `catdb_similar({1}, '\')`)
	define("similar_to_escape(text, text) text", "catdb_similar({1}, {2})")
	defineFunc("~ ~* !~ !~*(text, text)", func(c *call) expr {
		flags := ""
		if strings.HasSuffix(c.name, "*") {
			flags = "i"
		}
		return negatedIf(c.name[0] == '!', c.matches(c.args[0], c.args[1], stringConstant(flags)))
	})
	defineFunc("regexp_like(text, text)", func(c *call) expr { return c.matches(c.args[0], c.args[1], stringConstant("")) })
	defineFunc("regexp_like(text, text, text)", func(c *call) expr { return c.matches(c.args[0], c.args[1], c.args[2]) })
	define("substring(text, text) text", "catdb_regexp_match({1}, {2}, '')[1]")
	defineFunc("substring(text, text, text)", func(c *call) expr { panic(c.unsupported("SUBSTRING with SIMILAR")) })
	withFlags := func(name, params, result, template string) {
		last := fmt.Sprintf("{%d}", strings.Count(params, ",")+2)
		define(name+"("+params+") "+result, strings.ReplaceAll(template, "{flags}", "''"))
		define(name+"("+params+", text) "+result, strings.ReplaceAll(template, "{flags}", last))
	}
	withFlags("regexp_match", "text, text", "text[]", "catdb_regexp_match({1}, {2}, {flags})")
	withFlags("regexp_matches", "text, text", "setof text[]", "catdb_regexp_matches({1}, {2}, {flags})")
	withFlags("regexp_replace", "text, text, text", "text", "catdb_regexp_replace({1}, {2}, {flags}, {3})")
	withFlags("regexp_split_to_array", "text, text", "text[]", "catdb_regexp_split({1}, {2}, {flags})")
	withFlags("regexp_split_to_table", "text, text", "setof text", "catdb_regexp_split({1}, {2}, {flags})")
	define("regexp_count(text, text) int4", asInt4("len(catdb_regexp_matches({1}, {2}, 'g'))"))
	define("regexp_substr(text, text) text", "catdb_regexp_match({1}, '(' || {2} || ')', '')[1]")
}

// matches leaves the matching to DuckDB, which needs only the pattern in its own syntax.
func (t *translator) matches(text, pattern, flags expr) expr {
	translated := "catdb_regexp(" + pattern.sql + ", " + flags.sql + ")"
	if pattern.literal != nil && flags.literal != nil {
		re2, err := pgfunc.Regexp(*pattern.literal, *flags.literal)
		t.check(err)
		translated = engine.Literal(re2)
	}
	if pattern.literal != nil && !pgfunc.HasBoundary(*pattern.literal) {
		return boolExpr("regexp_matches(" + text.sql + ", " + translated + ")")
	}
	// Only catdb's own search refuses the texts in which RE2 would misplace the edge of a word.
	return boolExpr(fill(`CASE WHEN contains(lower({2}), '\y') THEN len(catdb_regexp_matches({1}, {2}, {3})) > 0 `+
		"ELSE regexp_matches({1}, catdb_regexp({2}, {3})) END", text.sql, pattern.sql, flags.sql))
}
