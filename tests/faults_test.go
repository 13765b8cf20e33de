package tests

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
)

func TestEveryKindOfObjectIsReplayedAfterAKill(t *testing.T) {
	path := filepath.Join(t.TempDir(), "catdb.duckdb")
	p := startProcess(t, path)
	stock(t, p.connect(t))
	p.kill()
	if _, err := os.Stat(path + ".wal"); err != nil {
		t.Fatal(err)
	}
	s := startServerOn(t, path)
	s.restart(t)
	checkEveryKindOfObject(t, s)
}

func TestADatasetMayHaveTheFilesName(t *testing.T) {
	s := startServerOn(t, filepath.Join(t.TempDir(), "lab.duckdb"))
	simulateStudy(t, s.connect(t), "lab", 20)
	s.restart(t)
	wantText(t, s.connect(t), "SELECT count(*) FROM lab.features", "20")
}

func TestSIGTERMRollsBackAndCheckpoints(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lab.duckdb")
	p := startProcess(t, path)
	conn := p.connect(t)
	mustExec(t, conn, "CREATE TABLE t AS SELECT 1 AS n")
	mustExec(t, conn, "BEGIN; UPDATE t SET n = 2; DECLARE c CURSOR FOR SELECT * FROM generate_series(1, 10000000000000); FETCH c")
	p.terminate(t)
	if left, _ := filepath.Glob(path + ".*"); left != nil {
		t.Errorf("the server left %v", left)
	}
	wantText(t, startServerOn(t, path).connect(t), "TABLE t", "1")
}

func TestAnIdleReaderStallsNobody(t *testing.T) {
	s := startServer(t)
	reader, writer := s.connect(t), s.connect(t)
	mustExec(t, writer, "CREATE TABLE t AS SELECT 1 AS n")
	mustExec(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
	mustExec(t, writer, "UPDATE t SET n = 2; SET statement_timeout = '20s'")
	if _, err := writer.Exec(t.Context(), "CHECKPOINT"); err != nil && sqlState(err) != pgerrcode.ObjectInUse {
		t.Errorf("CHECKPOINT: %v", err)
	}
	wantText(t, writer, "UPDATE t SET n = 3 RETURNING n", "3")
	wantText(t, reader, "TABLE t; COMMIT; TABLE t", "3")
	mustExec(t, writer, "CHECKPOINT")
}

func TestPreparingSeveralStatementsRunsNone(t *testing.T) {
	conn := startServer(t).connect(t)
	if _, err := conn.Prepare(t.Context(), "", "CREATE TABLE t (n int); SELECT 1"); sqlState(err) != pgerrcode.SyntaxError {
		t.Errorf("got %v", err)
	}
	wantCode(t, conn, "TABLE t", pgerrcode.UndefinedTable)
}

func TestPartOfATransactionIsNeverKept(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE TABLE t (n int PRIMARY KEY)")
	wantText(t, conn, "BEGIN; SAVEPOINT s; INSERT INTO t VALUES (1); ROLLBACK TO s; INSERT INTO t VALUES (2); COMMIT; TABLE t", "2")

	// A cursor that fails while it is set aside takes DuckDB's transaction with it.
	_, err := conn.Exec(t.Context(), `BEGIN; INSERT INTO t VALUES (3);
		DECLARE c CURSOR FOR SELECT 1 / (i - 3000000) FROM generate_series(1, 3000000) AS i; FETCH c; INSERT INTO t VALUES (4); COMMIT`)
	want := map[bool]string{true: "2\n3\n4", false: "2"}[err == nil]
	wantText(t, conn, "ROLLBACK; SELECT n FROM t ORDER BY n", want)
}

func TestAnAbandonedCursorLeavesTheTransactionWhole(t *testing.T) {
	conn := startServer(t).connect(t)
	wantText(t, conn, `BEGIN; CREATE TABLE t AS SELECT 1 AS n;
		DECLARE c CURSOR FOR SELECT * FROM generate_series(1, 10000000000000); FETCH c; CLOSE c;
		INSERT INTO t VALUES (2); DECLARE d CURSOR FOR SELECT * FROM generate_series(1, 10000000000000); FETCH d;
		COMMIT; SELECT sum(n) FROM t`, "3")
}

func TestRollingBackToASavepointClosesLaterCursors(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "BEGIN; DECLARE early CURSOR FOR SELECT 1; SAVEPOINT s; DECLARE late CURSOR FOR SELECT 2; ROLLBACK TO s")
	wantText(t, conn, "FETCH early", "1")
	wantCode(t, conn, "FETCH late", pgerrcode.InvalidCursorName)
}

func TestDroppingASchemaTakesNoTableOfAnother(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE SCHEMA pilot; CREATE TABLE pilot.t (id serial); CREATE TABLE kept (id int DEFAULT nextval('pilot.t_id_seq')); INSERT INTO kept DEFAULT VALUES")
	wantCode(t, conn, "DROP SCHEMA pilot CASCADE", pgerrcode.DependentObjectsStillExist)
	mustExec(t, conn, "ALTER TABLE kept ALTER id DROP DEFAULT")
	wantText(t, conn, "DROP SCHEMA pilot CASCADE; TABLE kept", "1")
}

func TestClosingACursorStopsItsThreads(t *testing.T) {
	conn := startProcess(t, filepath.Join(t.TempDir(), "lab.duckdb")).connect(t)
	mustExec(t, conn, "BEGIN; CREATE TABLE t AS SELECT 1 AS n; DECLARE c CURSOR FOR "+endlessQuery)
	time.Sleep(100 * time.Millisecond) // for a thread to take up the query
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if _, err := conn.Exec(ctx, "CLOSE c"); err != nil {
		t.Fatal(err)
	}
	wantText(t, conn, "COMMIT; TABLE t", "1")
}
