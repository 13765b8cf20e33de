package tests

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"catdb/internal/pg/dialect"
)

// samples has a value of each type, by the type's name in pg_type.
var samples = map[string]string{
	"bool": "true", "int2": "2::int2", "int4": "3", "int8": "4::int8", "numeric": "1.25", "float4": "0.5::float4", "float8": "2.5::float8",
	"text": "'12'::text", "varchar": "'1'::varchar", "name": "'n'::name", "bytea": "'ab'::bytea", "oid": "7::oid",
	"date": "date '2024-02-29'", "time": "time '10:30:01.5'", "timestamp": "timestamp '2024-03-01 12:00'",
	"timestamptz": "timestamptz '2024-07-01 12:00+00'", "interval": "interval '1 day 2 hours'",
	"uuid": "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "json": `'{"12": [1]}'::json`, "jsonb": `'[1, "12"]'::jsonb`,
	"_int4": "array[3, 1]", "_text": "array['12']", "_float8": "array[0.5::float8]", "unknown": "'1'",
}

// polymorphic says which samples stand for PostgreSQL's pseudo-types.
var polymorphic = map[string]string{
	"any": "text", "anyelement": "int4", "anynonarray": "int4", "anycompatible": "int4", "anyarray": "_int4", "anycompatiblearray": "_int4",
}

// agreesOrRefuses lets catdb lack what PostgreSQL has, but not answer otherwise.
func (s twoServers) agreesOrRefuses(t *testing.T, expression string) (agrees bool) {
	c := comparison{sql: "select " + expression}
	want, got := observe(t, s.postgres, c), observe(t, s.catdb, c)
	refusals := []string{pgerrcode.FeatureNotSupported, pgerrcode.UndefinedFunction, pgerrcode.CannotCoerce, pgerrcode.InvalidParameterValue}
	if got.err != nil && (slices.Contains(refusals, sqlState(got.err)) || want.err != nil && !strings.HasPrefix(sqlState(got.err), "XX")) {
		if want.err == nil {
			t.Logf("refused: %s", expression)
		}
		return want.err != nil
	}
	if difference := want.difference(got, true); difference != "" {
		t.Errorf("%s\n%s", c.sql, difference)
	}
	return true
}

func (s twoServers) compareAll(t *testing.T, expressions []string) {
	agreed := 0
	for _, expression := range expressions {
		if s.agreesOrRefuses(t, expression) {
			agreed++
		}
	}
	if agreed < len(expressions)*85/100 {
		t.Errorf("catdb refused %d of %d expressions", len(expressions)-agreed, len(expressions))
	}
}

func TestDifferentialOnEveryPairOfTypes(t *testing.T) {
	var expressions []string
	types := slices.Sorted(maps.Keys(samples))
	for _, a := range types {
		for _, b := range types {
			for _, form := range []string{"%s + %s", "%s - %s", "%s * %s", "%s / %s", "%s || %s", "%s <= %s", "coalesce(%s, %s)", "nullif(%s, %s)"} {
				expressions = append(expressions, fmt.Sprintf(form, samples[a], samples[b]))
			}
			expressions = append(expressions, fmt.Sprintf("(%s)::%s", samples[a], b))
		}
	}
	startBoth(t).compareAll(t, expressions)
}

// TestDifferentialOnEverySignature calls each of PostgreSQL's signatures of the functions that the dialect defines,
// on samples and with each argument NULL.
func TestDifferentialOnEverySignature(t *testing.T) {
	both := startBoth(t)
	rows, _ := both.postgres.Query(t.Context(), `select proname::text, array(select typname::text from unnest(proargtypes) a join pg_type t on t.oid = a)
		from pg_proc where provolatile <> 'v' and prokind in ('f', 'a') and pronargs > 0 and pronamespace = 'pg_catalog'::regnamespace order by 1, 2`)
	var name string
	var types, expressions []string
	_, err := pgx.ForEachRow(rows, []any{&name, &types}, func() error {
		args := make([]string, len(types))
		for i, typ := range types {
			if standIn, ok := polymorphic[typ]; ok {
				types[i] = standIn
			}
			args[i] = samples[types[i]]
		}
		if !dialect.HasFunction(name) || slices.Contains(args, "") {
			return nil
		}
		expressions = append(expressions, fmt.Sprintf(`"%s"(%s)`, name, strings.Join(args, ", ")))
		for i := range args {
			withNull := slices.Replace(slices.Clone(args), i, i+1, "null::"+types[i])
			expressions = append(expressions, fmt.Sprintf(`"%s"(%s)`, name, strings.Join(withNull, ", ")))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	both.compareAll(t, expressions)
}
