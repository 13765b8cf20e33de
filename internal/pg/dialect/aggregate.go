package dialect

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgtypes"
)

// aggregate adds the call's DISTINCT, ORDER BY, FILTER and OVER to SQL such as sum(x).
func (c *call) aggregate(sql string) string {
	return c.aggregateInOrder(sql, c.sortList(c.node.AggOrder, c.value))
}

func (c *call) aggregateInOrder(sql string, order []string) string {
	f := c.node
	name, args, _ := strings.Cut(strings.TrimSuffix(sql, ")"), "(")
	if f.AggDistinct {
		args = "DISTINCT " + args
	}
	sql = name + "(" + args + clause("ORDER BY", order) + ")"
	if f.AggFilter != nil {
		sql += " FILTER (WHERE " + c.condition("FILTER", f.AggFilter) + ")"
	}
	if f.Over != nil {
		return sql + " OVER (" + c.window(f.Over) + ")"
	}
	c.scope.aggregated = true
	return sql
}

// collect is an aggregate whose result shows the order of its input.
func (c *call) collect(sql string) string {
	order := c.sortList(c.node.AggOrder, c.value)
	switch {
	case len(order) > 0 || c.node.Over != nil:
	case c.node.AggDistinct:
		order = []string{c.args[0].sql + " NULLS LAST"} // PostgreSQL finds the distinct values by sorting
	default:
		order = positions(c.scope.items...)
	}
	return c.aggregateInOrder(sql, order)
}

// defineCalls defines a function from a template in which each @f(…)@ is an aggregate or window call.
func defineCalls(kind callKind, signature, template string) {
	signature, result, _ := strings.Cut(signature, ") ")
	typ := resultType(result)
	defineWith(kind, signature, func(c *call) expr {
		parts := strings.Split(strings.ReplaceAll(template, "{name}", c.name), "@")
		args := sqlOf(c.args)
		if len(parts) > 3 {
			args = mapSlice(args, steady) // so that DuckDB computes equal aggregates once
		}
		for i := 1; i < len(parts); i += 2 {
			parts[i] = c.aggregate(substitute(parts[i], args))
		}
		return expr{sql: strings.Join(parts, ""), typ: typ(c)}
	})
}

func defineAggregate(signature, template string) { defineCalls(aggregateKind, signature, template) }

func defineAggregates() {
	const plain = "@{name}({*})@"
	defineAggregate("count() int8", "@count(*)@")
	defineWith(aggregateKind, "count(any)", func(c *call) expr {
		return expr{sql: c.aggregate("count(" + identity(c.args[0]) + ")"), typ: int8Type}
	})
	for _, integer := range []string{"int2", "int4"} {
		defineAggregate("sum("+integer+") int8", "CAST(@sum({1})@ AS BIGINT)")
	}
	defineWith(aggregateKind, "sum(int8)", sumExactly)
	defineWith(aggregateKind, "sum(numeric)", sumExactly)
	defineAggregate("sum(float4) float4", "CAST(@sum({1})@ AS FLOAT)")
	defineWith(aggregateKind, "sum avg(float8)", floatTotal)
	defineAggregate("avg(float4) float8", plain)
	defineAggregate("avg(interval) interval", plain)
	defineAggregate("sum(interval) interval", "(to_months(CAST(@sum(year({1}) * 12 + month({1}))@ AS INTEGER)) + "+
		"to_days(CAST(@sum(day({1}))@ AS INTEGER)) + to_microseconds(CAST(@sum(epoch_us({1} - date_trunc('day', {1})))@ AS BIGINT)))")
	const spreads = "stddev stddev_samp stddev_pop variance var_samp var_pop"
	defineAggregate(spreads+"(float8) float8", squares(plain))
	for _, exact := range []string{"int2", "int4", "int8"} {
		defineAggregate("avg "+spreads+"("+exact+") floating", plain)
		defineAggregate("bit_and bit_or bit_xor("+exact+") same", plain)
	}
	defineAggregate(spreads+"(numeric) floating", squares(plain))
	defineWith(aggregateKind, "avg(numeric)", func(c *call) expr {
		// The quotient of the exact sum is the nearest double to the mean.
		counted := ifElse(c.args[0].typ.isFloating(), shared(c.args[0]), c.args[0].sql)
		return c.divide(sumExactly(c), expr{sql: c.aggregate("count(" + counted + ")"), typ: decimalType(19, 0)})
	})
	defineWith(aggregateKind, "min max(any)", extreme)
	defineAggregate("bool_and bool_or(bool) bool", plain)
	defineAggregate("every(bool) bool", "@bool_and({1})@")
	defineRegressions()
	defineCollectors()
	defineOrderedSets()
}

// shared is SQL for an argument of several aggregates. DuckDB computes it once if it is a call, and not volatile.
func shared(e expr) string {
	if e.aliased != "" || !strings.Contains(e.sql, "(") {
		return e.sql
	}
	return "(+ " + steady(e.sql) + ")"
}

// makesHugeNumbers matches the ways in which a statement comes near the largest double.
var makesHugeNumbers = regexp.MustCompile(`(?i)\b(exp|pow|power)"?\s*\(|\^|\de\+?[1-9]\d\d`)

// floatTotal builds sum or avg. Telling an overflow from an infinite input takes a second
// aggregate, and a third more time, so only a statement that makes huge numbers has it.
func floatTotal(c *call) expr {
	if !makesHugeNumbers.MatchString(c.stmt.Text) {
		return expr{sql: c.aggregate(c.fill("{name}({1})")), typ: float8Type}
	}
	x := shared(c.args[0])
	return expr{sql: "catdb_in_range(" + c.aggregate(c.name+"("+x+")") + ", " + c.aggregate("max(abs("+x+"))") + ")", typ: float8Type}
}

// squares fails on a sum of squares that has overflowed. An infinite input makes it NaN instead.
func squares(sql string) string { return "catdb_in_range(" + sql + ")" }

func sumExactly(c *call) expr {
	typ := c.args[0].typ
	if typ.isFloating() {
		x := shared(c.args[0])
		size := c.aggregate(fmt.Sprintf("sum(abs(%s) * %e)", x, pgfunc.SizeUnit))
		return expr{sql: "catdb_decimal_sum(" + c.aggregate("fsum("+x+")") + ", " + size + ")", typ: floatingType}
	}
	typ = decimalType(pgtypes.MaxPrecision, typ.scale)
	return expr{sql: castSQL(c.aggregate("sum("+c.args[0].sql+")"), typ), typ: typ}
}

func extreme(c *call) expr {
	typ := c.args[0].typ.picked()
	switch {
	case typ.isJSON(), holdsJSONB(typ), typ.Is(pgtypes.Bool), typ.Is(pgtypes.Record), typ.Is(pgtypes.UUID), typ.Is(pgtypes.Bytea):
		panic(c.noFunction(c.name, c.args))
	case typ.Is(pgtypes.Varchar), typ.Is(pgtypes.Name), typ.Is(pgtypes.Char):
		typ = textType
	}
	return expr{sql: c.aggregate(c.fill("{name}({1})")), typ: typ}
}

func defineRegressions() {
	const pair = "(float8, float8) float8"
	defineAggregate("regr_avgx regr_avgy"+pair, "@{name}({*})@")
	defineAggregate("covar_pop covar_samp regr_sxx regr_sxy regr_syy"+pair, squares("@{name}({*})@"))
	defineAggregate("regr_count(float8, float8) int8", "CAST(@regr_count({*})@ AS BIGINT)")
	// With no spread, PostgreSQL gives NULL and DuckDB NaN.
	x, y := squares("@regr_sxx({*})@"), squares("@regr_syy({*})@")
	defineAggregate("corr"+pair, "CASE WHEN "+x+" <> 0 AND "+y+" <> 0 THEN @corr({*})@ END")
	defineAggregate("regr_slope regr_intercept"+pair, "CASE WHEN "+x+" <> 0 THEN @{name}({*})@ END")
	defineAggregate("regr_r2"+pair, "CASE WHEN "+x+" <> 0 AND "+y+" >= 0 THEN @regr_r2({*})@ END")
}

func defineCollectors() {
	list := func(c *call) expr {
		return expr{sql: c.collect("list(" + c.args[0].sql + ")"), typ: c.args[0].typ.picked().array()}
	}
	defineWith(aggregateKind, "array_agg(any)", func(c *call) expr {
		all := list(c)
		if c.args[0].typ.IsArray() {
			all.sql = rectangular(fill(guard("list_count({1}) < len({1})", pgerrcode.NullValueNotAllowedDataException, "cannot accumulate null arrays", "{1}"), all.sql))
		}
		return all
	})
	defineWith(aggregateKind, "string_agg(text, text)", func(c *call) expr {
		separator := c.args[1]
		if separator.null {
			separator.sql = "''"
		} else if separator.literal == nil && separator.param == 0 && !c.node.AggDistinct {
			// DuckDB takes only a constant separator. Each value follows its own, but for the first.
			pairs := c.collect("list(" + c.fill("CASE WHEN {1} IS NOT NULL THEN [coalesce({2}, ''), {1}] END") + ")")
			return textExpr(fill("CASE WHEN list_count({1}) > 0 THEN array_to_string(flatten({1})[2:], '') END", pairs))
		}
		return textExpr(c.collect("string_agg(" + c.args[0].sql + ", " + separator.sql + ")"))
	})
	defineWith(aggregateKind, "json_agg jsonb_agg(any)", func(c *call) expr {
		separator := "', '"
		if typ := c.args[0].typ; typ.IsArray() || typ.Is(pgtypes.Record) {
			separator = "', ' || chr(10) || ' '"
		}
		return c.jsonResult(c.jsonArray(list(c), separator))
	})
	defineWith(aggregateKind, "json_object_agg jsonb_object_agg(any, any)", func(c *call) expr {
		return c.jsonResult("('{ ' || " + c.collect("string_agg("+c.jsonMember(c.args[0], c.args[1])+", ', ')") + " || ' }')")
	})
}

func defineOrderedSets() {
	within := func(c *call, name, value string, rest ...string) string {
		order := []string{value + c.direction(c.node.AggOrder[0].GetSortBy(), c.args[len(c.args)-1].typ)}
		c.refuse(c.node.Over != nil, "OVER with an ordered-set aggregate")
		filter := strings.TrimPrefix(c.aggregateInOrder("f()", nil), "f()")
		return name + "(" + commas(rest) + ") WITHIN GROUP (" + clause("ORDER BY", order)[1:] + ")" + filter
	}
	percentile := func(c *call) expr {
		fraction, value := c.args[0], c.args[1]
		// DuckDB would read a negative fraction as a descending order.
		for _, e := range append([]expr{fraction}, fraction.items...) {
			if e.literal != nil && strings.HasPrefix(*e.literal, "-") {
				panic(c.errorf(pgerrcode.NumericValueOutOfRange, "percentile value %s is not between 0 and 1", *e.literal))
			}
		}
		typ := value.typ.picked()
		if fraction.typ.IsArray() {
			typ = typ.array()
		}
		return expr{sql: within(c, c.name, value.sql, fraction.sql), typ: typ}
	}
	for _, fraction := range []string{"float8", "float8[]"} {
		defineWith(orderedSetKind, "percentile_cont("+fraction+", float8)", percentile)
		defineWith(orderedSetKind, "percentile_cont("+fraction+", interval)", func(c *call) expr {
			panic(c.hinted(pgerrcode.FeatureNotSupported, "Order by extract(epoch FROM ...).", "percentile_cont over intervals is not supported"))
		})
		defineWith(orderedSetKind, "percentile_disc("+fraction+", any)", percentile)
	}
	defineWith(orderedSetKind, "mode(any)", func(c *call) expr {
		return expr{sql: within(c, "mode", c.args[0].sql), typ: c.args[0].typ.picked()}
	})
}
