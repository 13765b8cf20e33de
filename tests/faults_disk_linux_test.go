package tests

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sys/unix"
)

// limitFiles stands in for a full disk: no file of the process can grow past the size.
func (p *process) limitFiles(t *testing.T, bytes uint64) {
	t.Helper()
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil); err != nil {
		t.Fatal(err)
	}
}

func TestAFullDisk(t *testing.T) {
	const noise = "INSERT INTO t SELECT random() FROM generate_series(1, %d)"
	for _, c := range []struct {
		name, sql string
		stops     bool
	}{
		{name: "commit", sql: fmt.Sprintf(noise, 100_000)},
		{name: "large load", sql: fmt.Sprintf(noise, 1_000_000)},
		{name: "fit", sql: "SELECT * FROM fit('f', model => 'classic_prototype', dataset => 'lab')"},
		{name: "backup", sql: "COPY catdb TO STDOUT (FORMAT duckdb)"},
		{name: "checkpoint", sql: "CHECKPOINT", stops: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "lab.duckdb")
			p := startProcess(t, path)
			conn := p.connect(t)
			simulateStudy(t, conn, "lab", 3000)
			mustExec(t, conn, "CREATE TABLE t (x float8)")
			mustExec(t, conn, "CHECKPOINT")
			mustExec(t, conn, "INSERT INTO t VALUES (1)")
			p.limitFiles(t, 100_000)
			wantCode(t, conn, c.sql, pgerrcode.DiskFull)

			const state, before = "SELECT count(*), (SELECT count(*) FROM models.fits), (SELECT count(*) FROM lab.judgments) FROM t", "1|0|12000"
			want := before
			if c.stops {
				defer time.AfterFunc(time.Minute, p.kill).Stop()
				if _ = p.wait(); p.cmd.ProcessState.ExitCode() != 1 || !strings.Contains(p.log.String(), "the database has stopped") {
					t.Errorf("the server ended with %v\n%s", p.cmd.ProcessState, &p.log)
				}
			} else {
				wantText(t, conn, state, before)
				p.limitFiles(t, unix.RLIM_INFINITY)
				mustExec(t, conn, c.sql)
				want = queryText(t, conn, state)
				p.kill()
			}
			wantText(t, startServerOn(t, path).connect(t), state, want)
		})
	}
}

// A limit on the size of files cuts each write short at that offset, as a crash can.
func TestACheckpointThatIsCutShortInAnyBlockLosesNothing(t *testing.T) {
	const tables = 300 // whose metadata fill several blocks
	made, sum := newShell(t), "SELECT sum(n) FROM (TABLE t0"
	script := "CREATE TABLE t0 AS SELECT 1 AS n;"
	for i := 1; i < tables; i++ {
		script += fmt.Sprintf("CREATE TABLE t%d AS SELECT 1 AS n;", i)
		sum += fmt.Sprintf(" UNION ALL TABLE t%d", i)
	}
	made.withInput(script).run("sql")
	made.run("sql", "-c", "INSERT INTO t7 VALUES (1)")
	for limit := 30_000; limit < len(fileBytes(t, made.db)) && limit < 2<<20; limit += 190_000 {
		s := newShell(t)
		overwrite(t, made.db, s.db)
		p := startProcess(t, s.db)
		conn := p.connect(t)
		p.limitFiles(t, uint64(limit))
		mustExec(t, conn, "INSERT INTO t1 VALUES (1); INSERT INTO t299 VALUES (1)")
		_, _ = conn.Exec(t.Context(), "CHECKPOINT") // which fails if it writes past the limit
		p.kill()
		s.holds(sum+") a", fmt.Sprint(tables+3))
	}
}
