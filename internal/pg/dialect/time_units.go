package dialect

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgtypes"
)

var unitAliases = map[string]string{
	"centuries": "century", "millennia": "millennium", "y": "year", "yr": "year", "mon": "month", "qtr": "quarter", "w": "week", "d": "day",
	"h": "hour", "hr": "hour", "m": "minute", "min": "minute", "s": "second", "sec": "second",
	"ms": "millisecond", "msec": "millisecond", "us": "microsecond", "usec": "microsecond",
}

var (
	clockUnits    = wordSet("hour minute second millisecond microsecond")
	spanUnits     = wordSet("millennium century decade year quarter month day")
	calendarUnits = wordSet("week dow isodow doy isoyear julian")
	zoneUnits     = wordSet("timezone timezone_hour timezone_minute")
)

// hasUnit reports whether extract, or date_trunc, knows a unit, and whether the value's type has it.
func (c *call) hasUnit(unit string) (known, applies bool) {
	typ := c.args[1].typ
	known = clockUnits[unit] || spanUnits[unit] || unit == "week" ||
		c.name != "date_trunc" && (calendarUnits[unit] || zoneUnits[unit] || unit == "epoch")
	lacks := clockUnits[unit] && typ.Is(pgtypes.Date) || spanUnits[unit] && typ.Is(pgtypes.Time) ||
		calendarUnits[unit] && (typ.Is(pgtypes.Time) || typ.Is(pgtypes.Interval)) || zoneUnits[unit] && !typ.Is(pgtypes.Timestamptz)
	return known, known && !lacks
}

// byUnit applies f for the unit that the first argument names.
func (c *call) byUnit(f func(unit string, value expr) expr) expr {
	written, value := c.args[0].literal, c.args[1]
	if written == nil {
		return c.byVaryingUnit(f)
	}
	unit := strings.ToLower(*written)
	if unitAliases[unit] == "" {
		unit = strings.TrimSuffix(unit, "s")
	}
	if full, ok := unitAliases[unit]; ok {
		unit = full
	}
	known, applies := c.hasUnit(unit)
	if !known {
		panic(c.errorf(pgerrcode.InvalidParameterValue, "unit %q not recognized for type %s", *written, value.typ.Bare()))
	}
	c.refuse(!applies, fmt.Sprintf("unit %q for type %s", unit, value.typ.Bare()))
	return f(unit, value)
}

func (c *call) byVaryingUnit(f func(unit string, value expr) expr) expr {
	units := []string{"epoch"}
	for _, set := range []map[string]bool{clockUnits, spanUnits, calendarUnits, zoneUnits} {
		units = append(units, slices.Sorted(maps.Keys(set))...)
	}
	var branches strings.Builder
	var result expr
	for _, unit := range units {
		if _, applies := c.hasUnit(unit); applies {
			if result = f(unit, expr{sql: "{2}", typ: c.args[1].typ}); result.typ.Is(pgtypes.Numeric) {
				result = c.convert(result, floatingType)
			}
			fmt.Fprintf(&branches, " WHEN lower({1}) IN ('%s', '%[1]ss') THEN %s", unit, result.sql)
		}
	}
	unknown := raise(pgerrcode.InvalidParameterValue, "unit not recognized for type "+c.args[1].typ.Bare().String())
	return expr{sql: c.fill("CASE" + branches.String() + " WHEN {1} IS NOT NULL THEN " + unknown + " END"), typ: result.typ}
}

// growingUnits are infinite for an infinite time, which no DECIMAL holds. The others are NULL.
var growingUnits = wordSet("epoch julian isoyear year decade century millennium")

func extract(unit string, value expr) expr {
	if growingUnits[unit] && !value.typ.Is(pgtypes.Interval) && !value.typ.Is(pgtypes.Time) {
		value.sql = fill(guard("isinf({1})", pgerrcode.FeatureNotSupported, "extracting this from an infinite time is not supported", "{1}"), value.sql)
	}
	scaled := func(count string, scale int) expr {
		typ := decimalType(19-scale, scale)
		return expr{sql: castSQL(fmt.Sprintf("CAST(%s AS DECIMAL(19,0)) * 0.%0*d", count, scale, 1), typ), typ: typ}
	}
	part := "date_part('" + unit + "', " + value.sql + ")"
	switch {
	case unit == "second":
		return scaled("microsecond("+value.sql+")", 6)
	case unit == "millisecond":
		return scaled("microsecond("+value.sql+")", 3)
	case unit == "epoch" && value.typ.Is(pgtypes.Interval):
		// A year is 365.25 days here, and 360 to epoch_us.
		return scaled(fill("epoch_us({1}) + year({1}) * 453600000000", value.sql), 6)
	case unit == "epoch" && !value.typ.Is(pgtypes.Date):
		return scaled("epoch_us("+value.sql+")", 6)
	case unit == "julian" && !value.typ.Is(pgtypes.Date):
		return expr{sql: part, typ: floatingType}
	case unit == "year" && !value.typ.Is(pgtypes.Interval):
		part = fill("CASE WHEN {1} > 0 THEN {1} ELSE {1} - 1 END", part) // there is no year 0
	}
	return expr{sql: castSQL(part, decimalType(12, 0)), typ: decimalType(12, 0)}
}

func dateTrunc(unit string, value expr) expr {
	sql := "date_trunc('" + unit + "', " + value.sql + ")"
	if clockUnits[unit] && value.typ.Is(pgtypes.Timestamptz) {
		// The offset stays, also in an hour that the clocks repeat.
		sql = fill("({1} - coalesce(to_microseconds(epoch_us(CAST({1} AS TIMESTAMP)) - epoch_us(date_trunc('"+unit+"', CAST({1} AS TIMESTAMP)))), INTERVAL 0 DAY))", value.sql)
	}
	if years := map[string]int{"century": 100, "millennium": 1000}[unit]; years > 0 && !value.typ.Is(pgtypes.Interval) {
		// These begin in their year 1.
		sql = castSQL(fmt.Sprintf("make_date((year(%s) - 1) // %d * %[2]d + 1, 1, 1)", value.sql, years), value.typ)
	}
	return expr{sql: sql, typ: value.typ.bare()}
}
