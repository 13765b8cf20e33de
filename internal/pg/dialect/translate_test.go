package dialect

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// testEnv has the table lab.trials, the sequence lab.ids, the catalog pg_class,
// the table function fit and the session's function version.
type testEnv struct{ conn *engine.Conn }

func newTestEnv(t testing.TB) testEnv {
	db, err := engine.Open(engine.Config{})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		conn.Close()
		db.Close()
	})
	return testEnv{conn}
}

var trialColumns = []Column{{"id", pgtypes.Int4}, {"subject", pgtypes.Text}, {"rt", pgtypes.Float8}}

func (testEnv) Relation(_ context.Context, _, name string) (*Relation, error) {
	kind, ok := map[string]Kind{"trials": Table, "ids": Sequence, "pg_class": Virtual}[name]
	if !ok {
		return nil, nil
	}
	return &Relation{Schema: "lab", Name: name, Kind: kind, SQL: name, Columns: trialColumns}, nil
}

func (testEnv) TableFunction(_ context.Context, call *pg.FuncCall) (*Relation, error) {
	if lastWord(call.Funcname) != "fit" {
		return nil, nil
	}
	return &Relation{Kind: Virtual, SQL: "rows()", Columns: trialColumns}, nil
}

func (testEnv) Function(_ context.Context, name string) ([]Function, error) {
	if name != "version" {
		return nil, nil
	}
	return []Function{{Result: pgtypes.Text, Transient: true}}, nil
}

func (testEnv) Namesakes(context.Context, string) ([]string, error) { return nil, nil }

func (testEnv) CreationSchema(context.Context) (string, error) { return "public", nil }

func (testEnv) Defaults(context.Context, *Relation) ([]string, error) { return nil, nil }

func (e testEnv) Describe(ctx context.Context, sql string) (engine.Type, error) {
	stmt, err := e.conn.Prepare(ctx, sql)
	if err != nil {
		return engine.Type{}, err
	}
	defer stmt.Close()
	return stmt.Columns()[0].Type, nil
}

func (e testEnv) translate(t testing.TB, sql string) (*Plan, error) {
	statements, err := Parse(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return Translate(t.Context(), statements[0], e, nil)
}

func (e testEnv) mustTranslate(t testing.TB, sql string) *Plan {
	plan, err := e.translate(t, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return plan
}

func TestSimpleQueriesStaySimple(t *testing.T) {
	got := newTestEnv(t).mustTranslate(t, "select subject, avg(rt), count(*) from trials t where id / 2 > 3 group by 1 order by 2 desc").SQL
	want := `SELECT "t"."subject" AS "subject", avg("t"."rt") AS "avg", count(*) AS "count" FROM trials AS "t" ` +
		`WHERE (("t"."id" // 2) > 3) GROUP BY 1 ORDER BY 2 DESC NULLS FIRST`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestNestedCallsDoNotGrowExponentially(t *testing.T) {
	env := newTestEnv(t)
	for _, form := range []string{
		"sqrt(%)", "row(%)", "round(%)", "nullif(%, 1)", "% ^ 2", "(array[%, 1])[id]", "(% = any(array[1, 2] || id))::int", "(% between 1 and 2)::int",
		"case % when 1 then 1 when 2 then 2 end", "((%, 1) < (2, 3))::int", "(row(%, 1) is null)::int",
		"array_length(array[%], id)", "length(array_dims(array[[%]]))", "(nullif(to_jsonb(%), '1'))::int",
		"extract(epoch from now() + % * interval '1 day')", "(% = any($1))::int", "((%, 1) in ((1, 1), (2, 2)))::int",
	} {
		sql := "rt"
		for range 30 {
			sql = "(" + strings.ReplaceAll(form, "%", sql) + ")"
		}
		plan, err := env.translate(t, "select "+sql+" from trials")
		if err == nil && len(plan.SQL) > 100_000 || err != nil && !pgerr.HasCode(err, pgerrcode.StatementTooComplex) {
			t.Errorf("%s: %v", form, err)
		}
	}
}

func TestWritesNameWhatAStatementChanges(t *testing.T) {
	env := newTestEnv(t)
	trials := []RelationName{{"lab", "trials"}}
	for sql, want := range map[string][]RelationName{
		"select * from trials":                                      nil,
		"insert into trials select * from trials":                   trials,
		"with gone as (delete from trials returning id) table gone": trials,
		"explain analyze update trials set id = 1":                  trials,
		"truncate trials":                                           trials,
		"comment on column trials.id is 'x'":                        trials,
		"alter table trials rename to old":                          {{"lab", "trials"}, {"lab", "old"}},
		"create index i on trials (id)":                             {{"lab", "trials"}, {"lab", "i"}},
		"select nextval('ids')":                                     {{"lab", "ids"}},
		"select 1 as a into copy":                                   {{"public", "copy"}},
		"create temp view v as select 1":                            {{TempSchema, "v"}},
		"drop schema lab cascade":                                   {{"lab", ""}},
	} {
		if got := env.mustTranslate(t, sql).Writes; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", sql, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	env := newTestEnv(t)
	for code, statements := range map[string][]string{
		pgerrcode.UndefinedFunction: {
			"select * from read_text('notes.txt')", "select * from read_csv('trials.csv')", "select glob('*')", "select * from query('select 1')",
			"select * from query_table('trials')", "select * from duckdb_settings()", "select * from catdb_rows(1)", "select catdb_jsonb('1')",
			`select "NEXTVAL"('ids')`, "select current_query()", "select json_serialize_plan('select 1')", "select * from checkpoint()",
			"select main.lower('a')",
		},
		pgerrcode.UndefinedTable:        {`select * from "trials.csv"`},
		pgerrcode.InsufficientPrivilege: {"delete from pg_class", "create table pg_catalog.t (a int)"},
		pgerrcode.FeatureNotSupported: {
			"create view v as select * from fit('a')", "create view v as select * from pg_class", "create table t (a text default version())",
			"create view v as select nextval('ids')", "load 'httpfs'", "call checkpoint()",
		},
	} {
		for _, sql := range statements {
			if _, err := env.translate(t, sql); !pgerr.HasCode(err, code) {
				t.Errorf("%s: got %v, want SQLSTATE %s", sql, err, code)
			}
		}
	}
}

func TestTranslationStopsWithItsContext(t *testing.T) {
	statements, _ := Parse("select 1")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Translate(ctx, statements[0], testEnv{}, nil); !pgerr.HasCode(err, pgerrcode.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

func TestDuckDBFunctionsGetPostgresTypes(t *testing.T) {
	plan := newTestEnv(t).mustTranslate(t,
		"select median(rt), quantile_cont(rt, array[0.1, 0.9]), arg_max(subject, rt), list_sum(list(id)) / 2, histogram(id), levenshtein('a', $1) from trials")
	want := []pgtypes.Type{pgtypes.Float8, pgtypes.Float8.Array(), pgtypes.Text, pgtypes.Numeric, pgtypes.JSON, pgtypes.Int8}
	if got := mapSlice(plan.Columns, func(c Column) pgtypes.Type { return c.Type }); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkTranslate(b *testing.B) {
	env := newTestEnv(b)
	statements, _ := Parse("select subject, round(avg(rt), 2), count(*) from trials where id + 1 > $1 and subject like 's%' group by 1 order by 2 desc")
	for b.Loop() {
		if _, err := Translate(b.Context(), statements[0], env, nil); err != nil {
			b.Fatal(err)
		}
	}
}
