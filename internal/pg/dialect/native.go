package dialect

import (
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// withheld lists DuckDB's scalar functions that users cannot call. They read or change the
// state of the engine, take SQL text, or mean something else than PostgreSQL's of the same name.
var (
	withheld = wordSet(`current_query current_query_id current_connection_id current_transaction_id current_setting current_schemas
		getenv getvariable in_search_path write_log stats sleep_ms index_key get_block_size parse_duckdb_log_message
		json_serialize_sql json_serialize_plan json_deserialize_sql finalize combine combine_aggr to_aggregate_state invoke error
		make_type get_type vector_type constant_or_null format_type format_pg_type txid_current
		col_description obj_description shobj_description get_bit set_bit bit_count json_object`)
	withheldPrefixes = []string{"catdb_", "duckdb_", "pragma_", "pg_", "has_", "inet_", "_"}
)

// interpolating lists DuckDB's aggregates that would cut their result to the scale of a decimal.
var interpolating = wordSet("median mad quantile_cont")

func isWithheld(name string) bool {
	// DuckDB would find the function of the same name in lower case.
	plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	return !plain || withheld[name] || slices.ContainsFunc(withheldPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// otherCall translates a cast written as a call, or a call of one of DuckDB's own scalar or aggregate functions.
func (t *translator) otherCall(c *call, names []string) expr {
	if typ, isType := pgtypes.ByName(c.name); isType && len(c.args) == 1 {
		return t.explicitCast(c.args[0], typ)
	}
	if isWithheld(c.name) {
		panic(t.noFunction(c.name, c.args))
	}
	t.refuse(c.node.AggWithinGroup || c.node.FuncVariadic, "WITHIN GROUP or VARIADIC in a call of "+c.name)
	args, samples := make([]string, len(c.args)), make([]string, len(c.args))
	for i, arg := range c.args {
		if i == 0 && interpolating[c.name] && arg.typ.Is(pgtypes.Numeric) {
			arg = t.approximate(arg)
		}
		args[i], samples[i] = t.nativeArgument(arg)
		if names != nil && names[i] != "" {
			label := engine.Ident(names[i]) + " := "
			args[i], samples[i] = label+args[i], label+samples[i]
		}
	}
	name := engine.Ident(c.name)
	sample := name + "(" + commas(samples) + ")"
	if c.node.Over != nil {
		sample += " OVER (ORDER BY 1 + 0)"
	}
	typ, err := t.env.Describe(t.ctx, "SELECT "+sample)
	if pgerr.HasCode(err, pgerrcode.UndefinedFunction) || err != nil && strings.Contains(err.Error(), "table function") {
		panic(t.noFunction(c.name, c.args))
	}
	t.check(err)
	result := adopt(c.aggregate(name+"("+commas(args)+")"), typ)
	if interpolating[c.name] && c.args[0].typ.Is(pgtypes.Numeric) {
		return t.cast(result, ifElse(result.typ.IsArray(), pgtypes.Numeric.Array(), pgtypes.Numeric))
	}
	return result
}

// nativeArgument returns an argument's SQL, and SQL of the same type that names no column.
func (t *translator) nativeArgument(e expr) (sql, sample string) {
	if e.typ.isUnknown() && e.param == 0 {
		return e.sql, e.sql
	}
	if e = t.resolved(e); e.literal != nil || e.sql == "true" || e.sql == "false" {
		return e.sql, e.sql
	}
	if len(e.items) > 0 && e.typ.IsArray() && !slices.ContainsFunc(e.items, func(item expr) bool { return item.literal == nil }) {
		return e.sql, e.sql
	}
	return e.sql, castSQL("NULL", e.typ)
}

// adopt gives a value of DuckDB's the nearest PostgreSQL type.
func adopt(sql string, native engine.Type) expr {
	typ := adoptedType(native)
	return expr{sql: castSQL(sql, typ), typ: typ}
}

func adoptedType(native engine.Type) valueType {
	switch native.ID {
	case engine.List, engine.Array:
		return adoptedType(*native.Elem).array()
	case engine.Map, engine.Struct:
		return typeOf(pgtypes.JSON)
	case engine.HugeInt, engine.UHugeInt, engine.UBigInt:
		return decimalType(pgtypes.MaxPrecision, 0)
	}
	return typeOf(pgtypes.Of(native)).bare()
}
