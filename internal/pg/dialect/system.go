package dialect

import (
	"fmt"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

func defineSystem() {
	define("gen_random_uuid() uuid", "gen_random_uuid()")
	define("pg_sleep(float8) void", "coalesce(CAST(sleep_ms(CAST({1} * 1000 AS BIGINT)) AS VARCHAR), '')")
	defineFunc("pg_typeof(any)", func(c *call) expr {
		typ := c.args[0].typ
		if c.expr(c.node.Args[0]).typ.isUnknown() {
			typ = unknownType
		}
		// Naming the argument keeps an aggregate in it one.
		return expr{sql: fmt.Sprintf("CAST(CASE WHEN true OR %s IS NULL THEN %d END AS BIGINT)", c.args[0].sql, typ.OID), typ: typeOf(pgtypes.RegType)}
	})
	defineFunc("num_nulls num_nonnulls(any...)", func(c *call) expr {
		test := map[string]string{"num_nulls": " IS NULL", "num_nonnulls": " IS NOT NULL"}[c.name]
		return expr{sql: asInt4("list_sum([" + commas(mapSlice(c.args, func(e expr) string { return asInt4(e.sql + test) })) + "])"), typ: int4Type}
	})
	// DuckDB's currval would show other sessions' values.
	for _, signature := range []string{"currval(any)", "lastval()"} {
		defineFunc(signature, func(c *call) expr {
			panic(c.hinted(pgerrcode.FeatureNotSupported, "Use INSERT ... RETURNING.", "%s is not supported", c.name))
		})
	}
	define("pg_partition_ancestors(regclass) setof regclass", "CAST([] AS BIGINT[])") // no table has partitions
	for _, signature := range []string{"nextval(any)", "setval(any, int8)", "setval(any, int8, bool)"} {
		defineFunc(signature, func(c *call) expr {
			c.refuse(c.storing == "a view", "a view that changes a sequence")
			sequence := c.changed(c.sequence(c.node.Args[0]), Sequence)
			c.uses(sequence)
			c.args[0].sql = engine.Literal(StoredName(sequence.Schema, sequence.Name))
			return expr{sql: c.fill("{name}({*})"), typ: int8Type}
		})
	}
}

// sequence finds the sequence that a constant names.
func (t *translator) sequence(node *pg.Node) *Relation {
	for node.GetTypeCast() != nil {
		node = node.GetTypeCast().Arg
	}
	text := node.GetAConst().GetSval()
	t.refuse(text == nil, "naming a sequence with other than a constant")
	parsed, err := Parse("TABLE " + text.Sval)
	if err != nil || len(parsed) != 1 || len(parsed[0].Tree.GetSelectStmt().GetFromClause()) != 1 {
		panic(t.errorf(pgerrcode.InvalidName, "invalid name syntax"))
	}
	name := parsed[0].Tree.GetSelectStmt().FromClause[0].GetRangeVar()
	name.Location = t.location
	return t.relation(name)
}
