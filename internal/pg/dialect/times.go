package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgtypes"
)

func micros(seconds string) string {
	return "to_microseconds(CAST(" + seconds + " * 1000000 AS BIGINT))"
}

func defineTimes() {
	defineTimeArithmetic()
	defineFunc("now transaction_timestamp()", func(c *call) expr { return c.now() })
	define("statement_timestamp clock_timestamp() timestamptz", "catdb_clock()")
	defineEach("timestamptz timestamp date time interval", "isfinite(T) bool", "isfinite({1})")
	for _, typ := range []string{"timestamptz", "timestamp", "date", "time", "interval"} {
		defineFunc("extract(text, "+typ+")", func(c *call) expr { return c.byUnit(extract) })
		defineFunc("date_part(text, "+typ+")", func(c *call) expr {
			if c.args[1].typ.Is(pgtypes.Date) {
				c.args[1] = c.cast(c.args[1], pgtypes.Timestamp)
			}
			return c.byUnit(func(unit string, value expr) expr { return c.convert(extract(unit, value), float8Type) })
		})
	}
	for _, typ := range []string{"timestamptz", "timestamp", "interval"} {
		defineFunc("date_trunc(text, "+typ+")", func(c *call) expr { return c.byUnit(dateTrunc) })
	}
	defineFunc("date_trunc(text, timestamptz, text)", func(c *call) expr {
		return c.builtin("timezone", c.args[2], c.builtin("date_trunc", c.args[0], c.builtin("timezone", c.args[2], c.args[1])))
	})
	const step, since = "epoch_us({1})", "(epoch_us({2}) - epoch_us({3}))"
	defineEach("timestamptz timestamp", "date_bin(interval, T, T) T", guard("year({1}) <> 0 OR month({1}) <> 0 OR "+step+" <= 0",
		pgerrcode.FeatureNotSupported, "the stride must be above zero, with no months or years",
		fmt.Sprintf("({2} - to_microseconds((%s %% %s + %[2]s) %% %[2]s))", since, step)))
	define("age(timestamptz, timestamptz) interval", "age(CAST({1} AS TIMESTAMP), CAST({2} AS TIMESTAMP))")
	define("age(timestamp, timestamp) interval", "age({1}, {2})")
	for _, typ := range []string{"timestamptz", "timestamp"} {
		defineFunc("age("+typ+")", func(c *call) expr {
			return c.builtin("age", c.cast(c.cast(c.now(), pgtypes.Date), c.args[0].typ.Bare()), c.args[0])
		})
	}
	define("justify_days justify_hours justify_interval(interval) interval", "catdb_justify({1}, '{name}')")
	defineEach("timestamptz timestamp time", "overlaps(T, T, T, T) bool", "CASE WHEN {1} IS NULL OR {2} IS NULL OR {3} IS NULL OR {4} IS NULL THEN "+
		raise(pgerrcode.FeatureNotSupported, "OVERLAPS with a NULL end is not supported")+
		" ELSE least({1}, {2}) = least({3}, {4}) OR least({1}, {2}) < greatest({3}, {4}) AND least({3}, {4}) < greatest({1}, {2}) END")
	defineZones()
	defineTimeConstructors()
}

// now is the time of the transaction. Stored SQL can name only DuckDB's.
func (t *translator) now() expr {
	sql := "now()"
	if t.storing == "" && t.envOverloads("now") != nil {
		sql = t.envCall("now")
	}
	return expr{sql: sql, typ: typeOf(pgtypes.Timestamptz)}
}

func defineTimeArithmetic() {
	const infix, flipped = "({1} {name} {2})", "({2} + {1})"
	define("+ -(date, int4) date", infix)
	define("+(int4, date) date", flipped)
	define("-(date, date) int4", asInt4("{1} - {2}"))
	define("+ -(date, interval) timestamp", infix)
	define("+(interval, date) timestamp", flipped)
	define("+(date, time) timestamp", infix)
	define("+(time, date) timestamp", flipped)
	defineFunc("+(timestamptz, interval)", func(c *call) expr { return later(c.args[0], c.args[1].sql) })
	defineFunc("+(interval, timestamptz)", func(c *call) expr { return later(c.args[1], c.args[0].sql) })
	defineFunc("-(timestamptz, interval)", func(c *call) expr { return later(c.args[0], "(- "+c.args[1].sql+")") })
	defineEach("interval timestamp time", "+ -(T, interval) T", infix)
	defineEach("timestamp time", "+(interval, T) T", flipped)
	define("-(timestamp, timestamp) interval", infix)
	// A day of the difference is 24 hours, whatever the clocks did.
	define("-(timestamptz, timestamptz) interval", "(timezone('UTC', {1}) - timezone('UTC', {2}))")
	define("-(time, time) interval", "to_microseconds(epoch_us({1}) - epoch_us({2}))")
	define("-(interval) interval", "(- {1})")
	define("*(interval, float8) interval", "catdb_scale({1}, {2}, 1)")
	define("*(float8, interval) interval", "catdb_scale({2}, {1}, 1)")
	define("/(interval, float8) interval", "catdb_scale({1}, 1, {2})")
}

// later adds an interval's months and then its days to the local time, and then the rest to the instant.
// DuckDB's own sum takes them in another order, which shows when the clocks change.
func later(instant expr, span string) expr {
	const local = "CASE WHEN {2} = INTERVAL 0 DAY THEN {1} ELSE CAST(CAST({1} AS TIMESTAMP) + {2} AS TIMESTAMPTZ) END"
	sql := fill(local, fill(local, instant.sql, "date_trunc('month', "+span+")"), "to_days(day("+span+"))")
	return expr{sql: "(" + sql + " + " + fill("({1} - date_trunc('day', {1}))", span) + ")", typ: instant.typ}
}

// zoneHours has the offsets of the commonest abbreviations, which do not follow summer time.
var zoneHours = map[string]int{
	"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4,
	"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11,
}

func defineZones() {
	// DuckDB reads abbreviations and offsets, such as PST and UTC+2, otherwise than PostgreSQL does.
	zone := guard("NOT contains({1}, '/') AND upper({1}) NOT IN ('UTC', 'GMT')", pgerrcode.FeatureNotSupported,
		"a time zone must be UTC, a name such as Europe/Paris, or an interval", "{1}")
	convert := func(result pgtypes.Type) func(*call) expr {
		return func(c *call) expr {
			name := c.args[0]
			if name.literal != nil {
				if hours, ok := zoneHours[strings.ToUpper(*name.literal)]; ok {
					return c.builtin("timezone", expr{sql: fmt.Sprintf("to_hours(%d)", hours), typ: typeOf(pgtypes.Interval)}, c.args[1])
				}
			}
			if name.literal == nil || !strings.Contains(*name.literal, "/") && !strings.EqualFold(*name.literal, "UTC") {
				name.sql = fill(zone, name.sql)
			}
			return expr{sql: "timezone(" + name.sql + ", " + c.args[1].sql + ")", typ: typeOf(result)}
		}
	}
	defineFunc("timezone(text, timestamptz)", convert(pgtypes.Timestamp))
	defineFunc("timezone(text, timestamp)", convert(pgtypes.Timestamptz))
	define("timezone(interval, timestamptz) timestamp", "(timezone('UTC', {2}) + {1})")
	define("timezone(interval, timestamp) timestamptz", "timezone('UTC', {2} - {1})")
}

func defineTimeConstructors() {
	date := guard("{1} < 1", pgerrcode.DatetimeFieldOverflow, "the year must be 1 or later", "make_date({1}, {2}, {3})")
	stamp := "(" + date + " + make_time({4}, {5}, {6}))"
	define("make_date(int4, int4, int4) date", date)
	define("make_time(int4, int4, float8) time", "make_time({*})")
	define("make_timestamp(int4, int4, int4, int4, int4, float8) timestamp", stamp)
	define("make_timestamptz(int4, int4, int4, int4, int4, float8) timestamptz", "CAST("+stamp+" AS TIMESTAMPTZ)")
	define("make_interval(int4, int4, int4, int4, int4, int4, float8) interval",
		"(to_years({1}) + to_months({2}) + to_weeks({3}) + to_days({4}) + to_hours({5}) + to_minutes({6}) + "+micros("{7}")+")")
	define("to_timestamp(float8) timestamptz", "to_timestamp({1})")
	define("to_timestamp(text, text) timestamptz", "CAST(catdb_parse_time({1}, {2}) AS TIMESTAMPTZ)")
	define("to_date(text, text) date", "CAST(left(catdb_parse_time({1}, {2}), 10) AS DATE)")
	define("to_char(timestamptz, text) text", "catdb_to_char({1}, {2}, "+sessionZone+")")
	define("to_char(timestamp, text) text", "catdb_to_char({1}, {2})")
	define("to_char(interval, text) text", "catdb_to_char({1}, {2})")
	for _, number := range []string{"float8", "float4", "numeric", "int4", "int8"} {
		defineFunc("to_char("+number+", text)", func(c *call) expr {
			value := c.args[0]
			digits := map[uint32]int{pgtypes.Float8.OID: 15, pgtypes.Float4.OID: 6}[value.typ.OID]
			return textExpr(fmt.Sprintf("catdb_to_char(%s, %s, %d)", c.output(value), c.args[1].sql, digits))
		})
	}
}
