package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/engine"
)

func copyIn(t *testing.T, conn *pgx.Conn, sql, data string) string {
	tag, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), sql)
	if err != nil {
		return sqlState(err)
	}
	return tag.String()
}

func copyOut(t *testing.T, conn *pgx.Conn, sql string) string {
	var data strings.Builder
	if _, err := conn.PgConn().CopyTo(t.Context(), &data, sql); err != nil {
		return sqlState(err)
	}
	return data.String()
}

func TestCopyInputMatchesPostgreSQL(t *testing.T) {
	theirs, ours := connectPostgres(t), startServer(t).connect(t)
	for _, conn := range []*pgx.Conn{theirs, ours} {
		mustExec(t, conn, "CREATE TABLE t (a text, b varchar(8))")
	}
	const binaryHeader = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	cases := map[string][]string{
		"": {
			"", "a\tb", "a\t\\N\n\t\\\\N\n", "\\t\\n\\r\\b\\f\\v\\q\\101\\x41\\x4\\xg\\1\\8\tx\\\ty\\\nz\n", "a\tb\r\nc\td\r\n", "a\tb\rc\td\r", "a\tb\nc\td\r\n",
			"a\tb\n\\.\n", "a\tb\n\\.x\n", "a\n", "a\tb\tc\n", "a\tb\n\n", "\xff\tb\n", "\\000\tb\n", "\\303\\251\tb\n",
			"a\ttoo long for it\n", "a\tblanks          \n",
		},
		"(DELIMITER '|', NULL '', HEADER)": {"a|b\n|x\\|y\n"},
		"(FORMAT csv)": {
			"a,b\n,\"\"\n", "\"a,\"\"b\"\"\r\nc\",d\n", " a , \"b\" \n", "a\"b,c\"d,e\n", "\"open,b\n", "a\\,\\N\n", "\"\\.\",x\n\\.\n", "a,b\r\nc,d", "a,b\nc\rd,e\n", "a,b,\n",
		},
		"(FORMAT csv, HEADER)":       {"", "any\n", "\"x\ny\",z\n1,2\n"},
		"(FORMAT csv, HEADER match)": {"a,b\n1,2\n", "b,a\n1,2\n", "a\n1,2\n"},
		`(FORMAT csv, QUOTE '''', ESCAPE '\', DELIMITER ';', NULL 'NA')`: {`'it\'s \\ \x';NA` + "\n'NA';'a''b'\n"},
		"(FORMAT csv, FORCE_NULL (a), FORCE_NOT_NULL (b))":               {"\"\",\n,\"\"\n"},
		"(FORMAT csv, ENCODING 'latin1')":                                {"\xe9,\xff\n"},
		"CSV HEADER NULL AS 'x' QUOTE AS '|'":                            {"h\n|a,|,x\n"},
		"(FORMAT binary)": {
			"", "PGCOPY but not really one", binaryHeader + "\xff\xff", binaryHeader + "\x00\x02\x00\x00\x00\x01a\xff\xff\xff\xff\xff\xff",
			binaryHeader + "\x00\x01\x00\x00\x00\x00\xff\xff", binaryHeader + "\x00\x02\x00\x00\x00\x09a", binaryHeader + "\xff\xffx", binaryHeader + "\x00\x02\xff\xff\xff\xf0",
		},
	}
	for _, refused := range []string{
		"FORMAT xml", "nope 1", "FORMAT csv, FORMAT csv", "DELIMITER 'ab'", "DELIMITER 'a'", `DELIMITER E'\n'`, `QUOTE '"'`, "FORMAT binary, NULL 'x'",
		"FORMAT binary, HEADER", "HEADER maybe", "FORMAT csv, FORCE_QUOTE *", "FORMAT csv, FORCE_NULL (c)", "FORMAT csv, QUOTE ','", "FORMAT csv, NULL ','", "ENCODING 'x'",
	} {
		cases["("+refused+")"] = []string{""}
	}
	for options, inputs := range cases {
		for _, data := range inputs {
			load := func(conn *pgx.Conn) string {
				mustExec(t, conn, "DELETE FROM t")
				return copyIn(t, conn, "COPY t FROM STDIN "+options, data) + " " + copyOut(t, conn, "COPY t TO STDOUT")
			}
			if got, want := load(ours), load(theirs); got != want {
				t.Errorf("%s %q: got %q, want %q", options, data, got, want)
			}
		}
	}
}

// TestCopyBothWays moves every type from PostgreSQL to catdb, which must then write the same bytes.
func TestCopyBothWays(t *testing.T) {
	theirs, ours := connectPostgres(t), startServer(t).connect(t)
	const table = `CREATE TABLE t (id int8, small int2, ok bool, r real, x float8, pay numeric(9,2), free numeric, s text, c char(3), raw bytea, d date,
		clock time, ts timestamp, tz timestamptz, span interval, u uuid, j jsonb, xs float8[], words text[])`
	mustExec(t, theirs, table)
	mustExec(t, theirs, `INSERT INTO t SELECT i, -i, i % 2 = 0, i / 7.0, 1e13 * i / 3, i / 8.0, i + 0.5, repeat(E'a,"\\\t\né', i % 4), 'x',
		decode(md5(i::text), 'hex'), date '1960-01-01' + i * 9, time '00:00' + i * interval '1.25 s', timestamp '1969-12-30' + i * interval '1 h 1 us',
		timestamptz '2024-01-01' + i * interval '2 h', i * interval '-1 day +1 s', md5(i::text)::uuid, '{"a":  1}',
		array[i / 3.0, NULL], array['', 'a b', 'NULL'] FROM generate_series(1, 2500) i;
		INSERT INTO t (id, xs) VALUES (0, '{}')`)
	for _, conn := range []*pgx.Conn{theirs, ours} {
		mustExec(t, conn, "SET TIME ZONE 'Europe/London'")
	}
	for _, c := range []struct{ both, out string }{
		{"FORMAT text", ""}, {"FORMAT binary", ""}, {"FORMAT csv, HEADER", ""}, {"DELIMITER ':', NULL 'nil', HEADER, ENCODING 'WIN1252'", ""},
		{`FORMAT csv, DELIMITER '.', ESCAPE '\', NULL '1'`, ", FORCE_QUOTE (id, xs)"}, {"FORMAT csv", ", FORCE_QUOTE *"},
	} {
		mustExec(t, ours, "DROP TABLE IF EXISTS t; "+table)
		out := fmt.Sprintf("COPY (SELECT * FROM t ORDER BY id) TO STDOUT (%s%s)", c.both, c.out)
		want := copyOut(t, theirs, out)
		if tag := copyIn(t, ours, "COPY t FROM STDIN ("+c.both+")", want); tag != "COPY 2501" {
			t.Fatalf("%s: %s", c.both, tag)
		}
		if got := copyOut(t, ours, out); got != want {
			at := 0
			for at < min(len(got), len(want)) && got[at] == want[at] {
				at++
			}
			t.Errorf("%s: from byte %d, got %.60q, want %.60q", out, at, got[at:], want[at:])
		}
	}
}

func TestCopyParquet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	db, err := engine.Open(engine.Config{Setup: []string{"COPY (SELECT i, [i / 2] FROM range(50000) AS r(i)) TO " + engine.Literal(path)}})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t)
	conn := s.connect(t)
	mustExec(t, conn, "CREATE TABLE t (xs float8[], id int)")
	const load = "COPY t (id, xs) FROM STDIN (FORMAT parquet)"
	if got := copyIn(t, conn, load, string(file[:len(file)/2])); strings.HasPrefix(got, "COPY") {
		t.Errorf("half a file gave %s", got)
	}
	if got := copyIn(t, conn, load, string(file)) + " " + queryText(t, conn, "SELECT count(*), max(xs[1]) FROM t"); got != "COPY 50000 50000|24999.5" {
		t.Errorf("got %s", got)
	}
	if left, _ := filepath.Glob(s.path + ".spool/*.parquet"); len(left) > 0 {
		t.Errorf("%v were left behind", left)
	}
}
