package tests

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sync/errgroup"
)

func TestOneQueryCannotTakeTheServerDown(t *testing.T) {
	const rows = " FROM generate_series(1, 3000) AS g"
	for _, sql := range []string{
		"SELECT max(length(repeat(repeat('x', 1000), 2000 + g)))" + rows,
		"SELECT repeat(repeat('x', 1000), 2000 + g)" + rows,
		"SELECT length(replace(repeat('x', 1000000), 'x', repeat('y', 1000000)))",
		"SELECT length(regexp_replace(repeat('x', 1000000), 'x', repeat('y', 10000), 'g'))",
		"SELECT max(length(regexp_replace(g::text, '^.', repeat(repeat('y', 1000), 2000))))" + rows,
		"SELECT max(length(format('%s%s', g, repeat(repeat('y', 1000), 2000))))" + rows,
		"SELECT length(format(repeat('%1$999999s', 5000), 'x'))",
		"SELECT length(array_to_string(array_fill(1, ARRAY[100000]), repeat('y', 100000)))",
		"SELECT max(cardinality(array_fill(g, ARRAY[1000000 + g])))" + rows,
		"SELECT array_fill(1, ARRAY[1000000])" + rows,
		"CREATE TABLE big AS SELECT repeat(repeat('x', 1000), 2000 + g)" + rows,
		`SELECT * FROM fit('big', model => 'exemplar', features => 'SELECT i AS stimulus, i AS x FROM generate_series(1, 7000) i',
			exemplars => 'SELECT i AS stimulus, i AS category FROM generate_series(1, 7000) i', judgments => 'SELECT i AS stimulus, i AS response FROM generate_series(1, 7000) i')`,
		"SELECT * FROM pca('SELECT i AS stimulus, array_fill(i::float8, ARRAY[1000]) AS features FROM generate_series(1, 250000) i', 1)",
	} {
		t.Run("", func(t *testing.T) { wantOutOfMemory(t, sql) })
	}
}

// One chunk of these rows would take more than the limit.
func TestWideRowsAreCopiedWithinTheLimit(t *testing.T) {
	p := startProcess(t, filepath.Join(t.TempDir(), "lab.duckdb"), "--memory-limit", "100MB")
	conn := p.connect(t)
	mustExec(t, conn, "CREATE TABLE t (features float8[])")
	rows := strings.Repeat("{"+strings.Repeat("1,", 9999)+"1}\n", 500)
	_, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(rows), "COPY t FROM STDIN")
	succeed(t, err)
	wantText(t, conn, "SELECT count(*) FROM t", "500")
}

// Each of 2,400 rows lists the names of 3,000 dimensions, so one chunk needs more than the limit.
func TestListsPastTheLimitFailOnlyTheirQuery(t *testing.T) {
	p := startProcess(t, filepath.Join(t.TempDir(), "lab.duckdb"), "--memory-limit", "100MB")
	conn := p.connect(t)
	mustExec(t, conn, `CREATE TABLE features AS SELECT i AS stimulus, array_agg(sin(i * k::float8)::real) AS features
			FROM generate_series(1, 30) i, generate_series(1, 3000) k GROUP BY i;
		CREATE TABLE exemplars AS SELECT stimulus, stimulus % 2 AS category FROM features WHERE stimulus <= 4;
		CREATE TABLE judgments AS SELECT stimulus, stimulus % 2 AS response, g FROM features, generate_series(1, 80) g;
		SELECT count(*) FROM fit('f', 'exemplar', group_by => 'g', intervals => false, params => '{"sensitivity": 1}')`)
	wantCode(t, conn, "SELECT sum(cardinality(features) + cardinality(dimensions)) FROM stimuli('f')", pgerrcode.OutOfMemory)
	wantText(t, conn, "SELECT count(*) FROM stimuli('f')", "2400")
}

// wantOutOfMemory runs a query while another session writes.
func wantOutOfMemory(t *testing.T, sql string) {
	p := startProcess(t, filepath.Join(t.TempDir(), "lab.duckdb"), "--memory-limit", "100MB")
	capped(t, p.cmd.Process)
	conn, other := p.connect(t), p.connect(t)
	mustExec(t, other, "CREATE TABLE t (n int)")
	working, stop := context.WithCancel(t.Context())
	var group errgroup.Group
	group.Go(func() (err error) {
		for err == nil && working.Err() == nil {
			_, err = other.Exec(t.Context(), "INSERT INTO t SELECT count(*) FROM t; SELECT pg_sleep(0.02)")
		}
		return err
	})
	wantCode(t, conn, sql, pgerrcode.OutOfMemory)
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	t.Logf("%s after %.60s", regexp.MustCompile(`VmHWM.*`).Find(status), sql)
	wantText(t, conn, "SELECT length(repeat(repeat('x', 1000), 20000))", "20000000")
	stop()
	succeed(t, group.Wait())
}
