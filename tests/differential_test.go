package tests

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// TestDifferential runs each file of testdata/differential on catdb and on PostgreSQL, after
// fixture.sql, and compares rows, column names and types, parameter types, tags and SQLSTATEs.
//
// A line is a statement, with any parameters after " <- " and split by " | ". It may begin with:
//
//	=  expressions split by " ;; ", each to be selected from one row
//	~  numbers need agree only in value, to 14 digits; this also goes before =
//	!  PostgreSQL accepts the statement, and catdb must refuse it as unsupported; this also goes before =
func TestDifferential(t *testing.T) {
	paths, _ := filepath.Glob("testdata/differential/*.txt")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			both := startBoth(t)
			for number, line := range linesOf(t, path) {
				for _, c := range parseComparisons(line) {
					if difference := both.difference(t, c); difference != "" {
						t.Errorf("line %d: %s\n%s", number+1, c.sql, difference)
					}
				}
			}
		})
	}
}

func linesOf(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

type comparison struct {
	sql                  string
	params               [][]byte
	approximate, refused bool
}

func parseComparisons(line string) (all []comparison) {
	if line == "" || strings.HasPrefix(line, "--") {
		return nil
	}
	var c comparison
	line, c.refused = strings.CutPrefix(line, "!")
	line, c.approximate = strings.CutPrefix(line, "~")
	if expressions, ok := strings.CutPrefix(line, "="); ok {
		for expression := range strings.SplitSeq(expressions, " ;; ") {
			c.sql = "select " + strings.TrimSpace(expression)
			all = append(all, c)
		}
		return all
	}
	sql, params, hasParams := strings.Cut(line, " <- ")
	for param := range strings.SplitSeq(params, " | ") {
		if param == "NULL" {
			c.params = append(c.params, nil)
		} else if hasParams {
			c.params = append(c.params, []byte(param))
		}
	}
	c.sql = strings.TrimSpace(sql)
	return []comparison{c}
}

// twoServers is a connection to each, on databases with the same tables.
type twoServers struct{ catdb, postgres *pgx.Conn }

func startBoth(t *testing.T) twoServers {
	both := twoServers{postgres: connectPostgres(t), catdb: startServer(t).connect(t)}
	for _, line := range linesOf(t, "testdata/differential/fixture.sql") {
		mustExec(t, both.postgres, line)
		mustExec(t, both.catdb, line)
	}
	return both
}

type outcome struct {
	err   error
	shape string // the columns, the parameters' types and the tag
	types []uint32
	rows  [][]string
}

func (o outcome) String() string {
	if o.err != nil {
		return o.err.Error()
	}
	return fmt.Sprintf("%s %q", o.shape, o.rows)
}

func observe(t *testing.T, conn *pgx.Conn, c comparison) (o outcome) {
	described, err := conn.PgConn().Prepare(t.Context(), "", c.sql, nil)
	if err != nil {
		return outcome{err: err}
	}
	result := conn.PgConn().ExecPrepared(t.Context(), "", c.params, nil, nil).Read()
	for _, field := range described.Fields {
		o.shape += fmt.Sprintf("%s:%d ", field.Name, field.DataTypeOID)
		o.types = append(o.types, field.DataTypeOID)
	}
	o.err, o.shape = result.Err, fmt.Sprint(o.shape, described.ParamOIDs, " ", result.CommandTag)
	for _, row := range result.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = string(cell); cell == nil {
				cells[i] = "<null>"
			}
		}
		o.rows = append(o.rows, cells)
	}
	if !endsInOrder.MatchString(c.sql) {
		slices.SortFunc(o.rows, slices.Compare)
	}
	return o
}

var endsInOrder = regexp.MustCompile(`order by [^()]*$`)

// difference is empty when the servers agree.
func (s twoServers) difference(t *testing.T, c comparison) string {
	want, got := observe(t, s.postgres, c), observe(t, s.catdb, c)
	if c.refused && want.err == nil && sqlState(got.err) == pgerrcode.FeatureNotSupported {
		return ""
	}
	if c.refused {
		return fmt.Sprintf("not refused: postgres %v, catdb %v", want, got)
	}
	return want.difference(got, c.approximate)
}

func (o outcome) difference(got outcome, approximate bool) string {
	if o.err != nil && got.err != nil && sqlState(o.err) == sqlState(got.err) {
		return ""
	}
	if o.err != nil || got.err != nil || o.shape != got.shape {
		return fmt.Sprintf("postgres: %v\ncatdb:    %v", o, got)
	}
	for r, row := range o.rows {
		for i, want := range row {
			if cell := got.rows[r][i]; cell != want && (!approximate || !closeNumbers(o.types[i], want, cell)) {
				return fmt.Sprintf("row %d, column %d: postgres %q, catdb %q", r+1, i+1, want, cell)
			}
		}
	}
	return ""
}

// closeNumbers compares numbers, or arrays of them, by value.
func closeNumbers(oid uint32, a, b string) bool {
	tolerance := map[uint32]float64{
		pgtype.NumericOID: 1e-14, pgtype.NumericArrayOID: 1e-14, pgtype.Float8OID: 1e-14, pgtype.Float8ArrayOID: 1e-14, pgtype.Float4OID: 1e-6,
	}[oid]
	split := func(s string) []string { return strings.Split(strings.Trim(s, "{}"), ",") }
	return tolerance > 0 && slices.EqualFunc(split(a), split(b), func(a, b string) bool {
		x, errX := strconv.ParseFloat(a, 64)
		y, errY := strconv.ParseFloat(b, 64)
		return a == b || errX == nil && errY == nil && math.Abs(x-y) <= tolerance*max(math.Abs(x), 0.01)
	})
}

// afterCrash serves a copy of a running server's files, which is what a crash would leave.
func (s *testServer) afterCrash(t *testing.T) *testServer {
	crashed := filepath.Join(t.TempDir(), "crashed.duckdb")
	for _, suffix := range []string{"", ".wal"} {
		content, err := os.ReadFile(s.path + suffix)
		if err := errors.Join(err, os.WriteFile(crashed+suffix, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return startServerOn(t, crashed)
}

func TestDefinitionsAreReplayedFromTheLog(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	for _, line := range slices.Concat(linesOf(t, "testdata/differential/fixture.sql"), linesOf(t, "testdata/differential/changes.txt")) {
		for _, c := range parseComparisons(line) {
			observe(t, conn, c)
		}
	}
	const contents = `SELECT table_name, column_name, data_type, column_default FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 2;
		SELECT * FROM a ORDER BY k; SELECT id, n FROM grown ORDER BY id; INSERT INTO parent DEFAULT VALUES RETURNING id`
	if got, want := queryText(t, s.afterCrash(t).connect(t), contents), queryText(t, conn, contents); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAlteredColumnsKeepTheirValuesAfterACrash(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	mustExec(t, conn, `SET TIME ZONE 'Asia/Tokyo'; CREATE TABLE t (n int, naive timestamp, zoned timestamptz, seconds float8);
		INSERT INTO t VALUES (1, '2024-01-01 05:00', '2024-01-01 05:00', 80000), (2, NULL, NULL, NULL)`)
	for _, change := range []string{
		"ADD chance float8 NOT NULL DEFAULT random()", "ADD made timestamptz NOT NULL DEFAULT now()", "ADD due timestamptz NOT NULL DEFAULT '2024-01-01'",
		"ALTER n TYPE float8[] USING ARRAY[n, random()]", "ALTER naive TYPE timestamptz", "ALTER zoned TYPE date",
		"ALTER seconds TYPE date USING to_timestamp(seconds)", "ADD id serial PRIMARY KEY",
	} {
		mustExec(t, conn, "ALTER TABLE t "+change)
	}
	mustExec(t, conn, "INSERT INTO t DEFAULT VALUES")
	const contents = "SET TIME ZONE 'UTC'; SELECT * FROM t ORDER BY id"
	wantText(t, s.afterCrash(t).connect(t), contents, queryText(t, conn, contents))
}
