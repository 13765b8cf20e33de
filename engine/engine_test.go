package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

func connect(t *testing.T, config engine.Config) *engine.Conn {
	t.Helper()
	db, err := engine.Open(config)
	must(t, err)
	conn, err := db.Connect()
	must(t, err)
	t.Cleanup(func() {
		conn.Close()
		must(t, db.Close())
	})
	return conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, conn *engine.Conn, sql, want string, args ...engine.Value) {
	t.Helper()
	var got []string
	must(t, conn.EachRow(t.Context(), "SELECT r::VARCHAR FROM ("+sql+") q(r)", func(row engine.Row) error {
		got = append(got, row.Text(0))
		return nil
	}, args...))
	if joined := strings.Join(got, " / "); joined != want {
		t.Errorf("%s = %q, want %q", sql, joined, want)
	}
}

func expectCode(t *testing.T, conn *engine.Conn, sql, code string) {
	t.Helper()
	err := conn.EachChunk(t.Context(), sql, func(*engine.Chunk) error { return nil })
	if !pgerr.HasCode(err, code) {
		t.Errorf("%s: got %#v, want SQLSTATE %s", sql, err, code)
	}
}

var twice = engine.Scalar{
	Name: "twice", Params: []engine.Type{engine.BigInt.Type()}, Result: engine.BigInt.Type(),
	Run: func(args *engine.Chunk, out *engine.Vector) error {
		for i := range args.Len() {
			switch n := args.Vector(0).Int(i); n {
			case 13:
				panic("unlucky")
			case -1:
				return pgerr.New(pgerrcode.DataException, "negative").WithHint("try 1")
			default:
				engine.Values[int64](out)[i] = 2 * n
			}
		}
		return nil
	},
}

func TestParameters(t *testing.T) {
	conn := connect(t, engine.Config{})
	expect(t, conn, "SELECT $p3::INT + $p1::INT", "4", engine.IntValue(1), engine.Value{}, engine.IntValue(3))
	expect(t, conn, "SELECT $1::VARCHAR IS NULL", "false", engine.TextValue(""))
	expect(t, conn, "SELECT $1::BLOB IS NULL", "false", engine.BlobValue(nil))
	expect(t, conn, "SELECT $1::VARCHAR[]", "[]", engine.TextsValue(nil))
	expect(t, conn, "SELECT $1::DOUBLE[]", "[0.5, NULL]", engine.ListValue(engine.Double.Type(), []engine.Value{engine.FloatValue(0.5), {}}))
	expect(t, conn, "SELECT $1::DATE", "1970-01-03", engine.CountedValue(engine.Date, 2))
	for _, text := range []string{"a\x00b", "\xff"} {
		if _, err := conn.Exec(t.Context(), "SELECT $1", engine.TextValue(text)); !pgerr.HasCode(err, pgerrcode.CharacterNotInRepertoire) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestFrameRoundTrip(t *testing.T) {
	conn := connect(t, engine.Config{})
	const rows = 5000
	text := func(i int) string { return strings.Repeat("é", i%20) }
	list := func(i int) []string { return slices.Repeat([]string{text(i)}, i%4) }
	frame := engine.NewFrame(rows,
		engine.Ints("i", func(i int) int64 { return int64(i) }),
		engine.Texts("s", text),
		engine.Floats("x", func(i int) float64 { return math.Sqrt(float64(i%7 - 1)) }),
		engine.TextLists("l", list))
	must(t, conn.Script(t.Context(), "CREATE TABLE t (i BIGINT, s TEXT, x DOUBLE, l TEXT[])"))
	inserted, err := conn.Insert(t.Context(), "t", frame)
	must(t, err)
	seen := 0
	must(t, conn.EachRow(t.Context(), "FROM t", func(row engine.Row) error {
		i := int(row.Int(0))
		seen++
		if row.Text(1) != text(i) || row.IsNull(2) != (i%7 == 0) || !slices.Equal(row.Texts(3), list(i)) {
			return fmt.Errorf("row %d changed", i)
		}
		return nil
	}))
	if inserted != rows || seen != rows {
		t.Errorf("inserted %d and read %d rows, want %d", inserted, seen, rows)
	}
	slot := conn.DB().Publish(frame)
	defer slot.Close()
	expect(t, conn, "SELECT count(*) FROM "+slot.SQL(), "5000")
	expect(t, conn, "SELECT count(*) FROM "+slot.SQL()+" a JOIN "+slot.SQL()+" b USING (i) WHERE a.x = 2", "714")
}

func TestRowCounts(t *testing.T) {
	conn := connect(t, engine.Config{})
	for _, c := range []struct {
		sql  string
		want int64
	}{{"CREATE TABLE t AS FROM range(7)", 7}, {"CREATE TABLE u (a INT)", 0}, {"DELETE FROM t WHERE range < 2", 2}} {
		if got, err := conn.Exec(t.Context(), c.sql); err != nil || got != c.want {
			t.Errorf("%s: %d rows, %v", c.sql, got, err)
		}
	}
}

func TestAFunctionFailsOnlyItsStatement(t *testing.T) {
	conn := connect(t, engine.Config{Scalars: []engine.Scalar{twice}})
	expectCode(t, conn, "SELECT twice(range) FROM range(20)", pgerrcode.InternalError)
	_, err := conn.Exec(t.Context(), "SELECT twice(-1)")
	if e := pgerr.From(err, ""); *e != (pgerr.Error{Code: pgerrcode.DataException, Message: "negative", Hint: "try 1"}) {
		t.Errorf("got %#v", e)
	}
	expect(t, conn, "SELECT twice(4)", "8")
}

func TestSQLStates(t *testing.T) {
	conn := connect(t, engine.Config{})
	must(t, conn.Script(t.Context(), "CREATE TABLE t (a INT PRIMARY KEY, b INT CHECK (b > 0))", "INSERT INTO t VALUES (1, 1)"))
	for sql, code := range map[string]string{
		"FROM nowhere":                   "42P01",
		"SELECT nope FROM t":             "42703",
		"SELECT nope(1)":                 "42883",
		"CREATE TABLE t (a INT)":         "42P07",
		"INSERT INTO t VALUES (1, 1)":    "23505",
		"INSERT INTO t VALUES (NULL, 1)": "23502",
		"INSERT INTO t VALUES (2, 0)":    "23514",
		"SELECT 'x'::INT":                "22P02",
		"SELECT 2147483647::INT + 1":     "22003",
		"SELECT (FROM range(2))":         "21000",
		"SELECT CASE WHEN range = 900000 THEN error(" + engine.Literal(engine.ErrorText("22012", "late")) + ") END FROM range(1000000)": "22012",
	} {
		expectCode(t, conn, sql, code)
	}
}

func TestAStreamSurvivesAnotherStatement(t *testing.T) {
	conn := connect(t, engine.Config{})
	rows, err := conn.Query(t.Context(), "FROM range(1000000)")
	must(t, err)
	first, err := rows.Next(t.Context())
	must(t, err)
	total := first.Len()
	expect(t, conn, "SELECT 7", "7")
	must(t, rows.Each(t.Context(), func(chunk *engine.Chunk) error {
		total += chunk.Len()
		return nil
	}))
	if total != 1000000 {
		t.Errorf("read %d rows", total)
	}
}

func TestCancel(t *testing.T) {
	conn := connect(t, engine.Config{})
	for _, delay := range []time.Duration{0, 20 * time.Microsecond, time.Millisecond, 30 * time.Millisecond} {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		err := conn.EachChunk(ctx, "SELECT sum(hash(range)) FROM range(1000000000000)", func(*engine.Chunk) error { return nil })
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("after %v: got %v", delay, err)
		}
		expect(t, conn, "SELECT 1", "1")
	}
}

func TestLogReplayFindsGoFunctions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catdb.duckdb")
	config := engine.Config{Path: path, Scalars: []engine.Scalar{twice}}
	db, err := engine.Open(config)
	must(t, err)
	conn, err := db.Connect()
	must(t, err)
	must(t, conn.Script(t.Context(), "CREATE TABLE t (a BIGINT CHECK (twice(a) > 0))", "INSERT INTO t VALUES (2)",
		"ALTER TABLE t ADD COLUMN b BIGINT DEFAULT twice(3)"))
	conn.Close()
	must(t, db.Abandon())
	for _, name := range []string{path, path + ".wal"} {
		info, err := os.Stat(name)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
	expect(t, connect(t, config), "SELECT a + b FROM t", "8")
}

func TestSandbox(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside.csv")
	must(t, os.WriteFile(outside, []byte("a\n1\n"), 0o600))
	conn := connect(t, engine.Config{Sandbox: true})
	expectCode(t, conn, "FROM read_csv("+engine.Literal(outside)+")", pgerrcode.InsufficientPrivilege)
	inside := engine.Literal(filepath.Join(conn.DB().SpoolDir(), "a.parquet"))
	must(t, conn.Script(t.Context(), "COPY (SELECT 5) TO "+inside))
	expect(t, conn, "FROM read_parquet("+inside+")", "5")
}

func TestPrepareRunsNothing(t *testing.T) {
	conn := connect(t, engine.Config{})
	if _, err := conn.Prepare(t.Context(), "CREATE TABLE t (a INT); SELECT 1"); err == nil {
		t.Error("prepared two statements at once")
	}
	expectCode(t, conn, "FROM t", pgerrcode.UndefinedTable)
}
