package tests

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"catdb/engine"
)

// inBackground starts a statement that has to wait, and returns the function that collects its error.
func inBackground(t *testing.T, conn *pgx.Conn, sql string) func() error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := conn.Exec(context.Background(), sql)
		ended <- err
	}()
	select {
	case err := <-ended:
		t.Fatalf("%s did not wait: %v", sql, err)
	case <-time.After(50 * time.Millisecond):
	}
	return func() error { return <-ended }
}

func twoClients(t *testing.T, setup string) (a, b *pgx.Conn) {
	s := startServer(t)
	a, b = s.connect(t), s.connect(t)
	mustExec(t, a, setup)
	return a, b
}

const twoCounters = "CREATE TABLE t (id int PRIMARY KEY, n int, tags text[]); INSERT INTO t VALUES (1, 0); CREATE TABLE u AS SELECT 0 AS n; CREATE TABLE log (n int)"

func TestEveryRouteToARowWaitsItsTurn(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, b, "PREPARE double AS UPDATE t SET n = n * 2")
	for second, want := range map[string]string{
		"UPDATE t SET n = n * 2 RETURNING n":                                     "2",
		"UPDATE t SET tags = '{a}'":                                              "1",
		"INSERT INTO t VALUES (1, 9) ON CONFLICT (id) DO UPDATE SET n = t.n * 2": "2",
		"WITH w AS (UPDATE t SET n = n * 2 RETURNING n) SELECT * FROM w":         "2",
		"COPY (UPDATE t SET n = n * 2 RETURNING n) TO STDOUT":                    "2",
		"EXPLAIN ANALYZE UPDATE t SET n = n * 2":                                 "2",
		"EXECUTE double":                                                         "2",
		"BEGIN; INSERT INTO log VALUES (1); UPDATE t SET n = n * 2; COMMIT":      "2",
		"ALTER TABLE t ALTER n TYPE int USING n * 2":                             "2",
		"DELETE FROM t WHERE n = 1":                                              "",
		"TRUNCATE t":                                                             "",
	} {
		mustExec(t, a, "DELETE FROM t; INSERT INTO t VALUES (1, 0)")
		mustExec(t, a, "BEGIN; UPDATE t SET n = n + 1")
		wait := inBackground(t, b, second)
		mustExec(t, a, "COMMIT")
		if err := wait(); err != nil {
			t.Errorf("%s: %v", second, err)
		}
		if got := queryText(t, a, "SELECT n FROM t"); got != want {
			t.Errorf("%s left %q, want %q", second, got, want)
		}
	}
}

func TestWaitingEnds(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, a, "BEGIN; UPDATE t SET n = 1")
	mustExec(t, b, "INSERT INTO t VALUES (2, 0); SELECT * FROM t; EXPLAIN DELETE FROM t; UPDATE u SET n = 1")
	if _, err := b.PgConn().CopyFrom(t.Context(), strings.NewReader("3\n"), "COPY t (id) FROM STDIN"); err != nil {
		t.Fatal(err)
	}
	wantCode(t, b, "SET lock_timeout = '20ms'; DELETE FROM t", pgerrcode.LockNotAvailable)
	wantCode(t, b, "SET statement_timeout = '100ms'; DELETE FROM t", pgerrcode.QueryCanceled)
	wait := inBackground(t, b, "DELETE FROM t")
	if err := b.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := wait(); sqlState(err) != pgerrcode.QueryCanceled {
		t.Errorf("got %v after a cancel", err)
	}

	wait = inBackground(t, b, "UPDATE t SET n = 5")
	mustExec(t, a, "DROP TABLE t; COMMIT")
	if err := wait(); sqlState(err) != pgerrcode.UndefinedTable {
		t.Errorf("got %v once the table was dropped", err)
	}

	mustExec(t, a, "BEGIN; SAVEPOINT p; UPDATE u SET n = 7; ROLLBACK TO p")
	mustExec(t, b, "UPDATE u SET n = n + 1")
	mustExec(t, a, "UPDATE u SET n = 7")
	wait = inBackground(t, b, "UPDATE u SET n = n + 1")
	a.PgConn().Conn().Close()
	if err := wait(); err != nil {
		t.Errorf("got %v once the holder had vanished", err)
	}
	wantText(t, b, "TABLE u", "3")
}

func TestADeadlockFailsOneAndFreesTheOther(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, a, "BEGIN; UPDATE t SET n = n + 1")
	mustExec(t, b, "BEGIN; UPDATE u SET n = n + 1")
	wait := inBackground(t, a, "UPDATE u SET n = n + 1")
	_, errB := b.Exec(t.Context(), "UPDATE t SET n = n + 1")
	errA := wait()
	if (errA == nil) == (errB == nil) || sqlState(errA) != pgerrcode.DeadlockDetected && sqlState(errB) != pgerrcode.DeadlockDetected {
		t.Errorf("got %v and %v", errA, errB)
	}
	mustExec(t, a, "COMMIT")
	mustExec(t, b, "COMMIT")
	wantText(t, a, "SELECT t.n, u.n FROM t, u", "1|1")
}

func TestReadCommittedSeesCommitsAfterAWrite(t *testing.T) {
	a, b := twoClients(t, twoCounters+"; CREATE VIEW v AS SELECT sum(n) AS n FROM u; CREATE TABLE draws (id serial, x float8 DEFAULT random())")
	mustExec(t, a, "BEGIN")
	drawn := queryText(t, a, "INSERT INTO draws DEFAULT VALUES RETURNING *, now()")
	for i, c := range []struct{ other, own, want string }{
		{"UPDATE u SET n = 1", "TABLE u", "1"},
		{"INSERT INTO u VALUES (2)", "TABLE v", "3"},
		{"INSERT INTO u VALUES (3)", "INSERT INTO log TABLE v RETURNING n", "6"},
		{"CREATE TABLE late AS SELECT 4 AS n", "TABLE late", "4"},
		{"ALTER TABLE late ADD m int DEFAULT 5", "SELECT m FROM late", "5"},
		{"INSERT INTO t VALUES (2, 0)", "INSERT INTO t VALUES (2, 0) ON CONFLICT DO NOTHING RETURNING id", ""},
		{"INSERT INTO t VALUES (3, 0)", "UPDATE t SET n = 1 WHERE id = 1 RETURNING id", "1"},
		{"INSERT INTO t VALUES (4, 0)", "DELETE FROM t WHERE id > 3 RETURNING id", "4"},
	} {
		mustExec(t, b, c.other)
		if got := queryText(t, a, c.own); got != c.want {
			t.Errorf("%d: %s gave %q, want %q", i, c.own, got, c.want)
		}
	}
	wantText(t, a, "SELECT *, now() FROM draws", drawn)
	// The DELETE cannot be made again without this row, and the UPDATE must not miss it.
	mustExec(t, b, "INSERT INTO t VALUES (5, 0)")
	wantText(t, a, "SELECT count(*) FROM t", "3")
	wantCode(t, a, "UPDATE t SET n = 2", pgerrcode.SerializationFailure)
}

func TestRepeatableReadKeepsItsViewOrFails(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, a, "BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO log VALUES (1); SAVEPOINT p")
	mustExec(t, b, "UPDATE t SET n = 1 RETURNING n")
	wantText(t, a, "SELECT n FROM t", "0")
	wantCode(t, a, "UPDATE t SET n = n + 1", pgerrcode.SerializationFailure)
	wantText(t, a, "ROLLBACK TO p; INSERT INTO log VALUES (2); ROLLBACK TO p; SELECT log.n, u.n FROM log, u", "1|0")
	wantCode(t, a, "SELECT n FROM t", pgerrcode.SerializationFailure)
}

func TestRollbackToKeepsEarlierValues(t *testing.T) {
	s := startServer(t)
	conn, other := s.connect(t), s.connect(t)
	mustExec(t, conn, `CREATE TABLE t (id serial PRIMARY KEY, x float8 DEFAULT random(), at timestamptz DEFAULT now(), u uuid DEFAULT gen_random_uuid(), twice int GENERATED ALWAYS AS (id * 2) STORED);
		CREATE TABLE source AS SELECT 1 AS n; INSERT INTO t (x) SELECT g FROM generate_series(1, 20) g;
		CREATE TABLE kinds (k int PRIMARY KEY, i interval, z timestamptz, d date, tz timetz, f real[], s text[], b bytea, n numeric, j jsonb, e text)`)
	const kinds = `(1, '1 mon -2 days 00:00:00.000001', '1850-01-01 00:00:00.000001', 'infinity', '01:02:03+05:30', '{NaN,0.1,1e-40,NULL}',
		ARRAY['NULL', NULL, '', ' a', '"', '''', '\', '[,]'], '\x005c27ff', 1.25, '{"a": [1.0]}', '')`
	mustExec(t, conn, "BEGIN; SET LOCAL TIME ZONE 'Asia/Kolkata'")
	for _, sql := range []string{
		"INSERT INTO t DEFAULT VALUES",
		"COPY",
		"UPDATE t SET x = random(), u = DEFAULT WHERE random() < 0.5",
		"UPDATE t SET at = now() WHERE id < 5",
		"DELETE FROM t WHERE random() < 0.2 AND id > 5 RETURNING id",
		"INSERT INTO t (id) VALUES (1), (1000) ON CONFLICT (id) DO UPDATE SET x = excluded.x, at = now()",
		"UPDATE t SET x = x + n FROM source WHERE id = 2",
		"WITH w AS (INSERT INTO t (x) SELECT n FROM source RETURNING id) INSERT INTO t (x) SELECT id + random() FROM w",
		"WITH gone AS (DELETE FROM t WHERE id % 7 = 6 RETURNING x) INSERT INTO t (x) SELECT x + random() FROM gone",
		"INSERT INTO t (id) VALUES (2), (1001) ON CONFLICT (id) DO UPDATE SET x = random()",
		"WITH w AS (UPDATE t SET x = random() WHERE id > 10) SELECT 1",
		"UPDATE t SET x = random() WHERE id > 18",
		"INSERT INTO kinds VALUES " + kinds + " ON CONFLICT DO NOTHING",
		"INSERT INTO kinds SELECT k + 1, i, z, d, tz, f, s, b, n, j, e FROM kinds ON CONFLICT (k) DO UPDATE SET e = ''",
		"UPDATE kinds SET d = '2024-01-01 20:00Z'::timestamptz WHERE k = 1",
		"SET LOCAL TIME ZONE 'UTC'",
		"CREATE TEMP TABLE drawn AS SELECT random() AS x, 1.5 AS y FROM generate_series(1, 3)",
		"CREATE TABLE made (id serial PRIMARY KEY, n int); INSERT INTO made (n) VALUES (1), (2); ALTER TABLE made RENAME n TO m",
	} {
		if sql != "COPY" {
			mustExec(t, conn, sql)
		} else if _, err := conn.PgConn().CopyFrom(t.Context(), strings.NewReader("0.1\n0.2\n"), "COPY t (x) FROM STDIN"); err != nil {
			t.Fatal(err)
		}
	}
	wantText(t, conn, "SELECT count(DISTINCT (i, z, tz, f, s, b, n, j, e)::text) FROM kinds", "1")
	contents := func() string {
		return queryText(t, conn, "SELECT *, now() FROM t ORDER BY id") + queryText(t, conn, "TABLE kinds ORDER BY k") + queryText(t, conn, "TABLE drawn") + queryText(t, conn, "TABLE made")
	}
	want := contents()
	mustExec(t, other, "UPDATE source SET n = 100")
	mustExec(t, conn, "SAVEPOINT p")
	for _, undone := range []string{"DELETE FROM t; DROP TABLE made", "INSERT INTO t (id) VALUES (1)", "SELECT 1 / (id - 1) FROM t", "TRUNCATE t, made RESTART IDENTITY"} {
		_, _ = conn.Exec(t.Context(), undone)
		mustExec(t, conn, "ROLLBACK TO p")
		if got := contents(); got != want {
			t.Fatalf("after %s: got\n%s\nwant\n%s", undone, got, want)
		}
	}
	wantText(t, conn, "INSERT INTO made (m) VALUES (3) RETURNING id", "3")
	mustExec(t, conn, "COMMIT")
	wantText(t, s.afterCrash(t).connect(t), "INSERT INTO t DEFAULT VALUES RETURNING id > 25", "t")
}

func TestABatchSkipsItsDuplicates(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE TABLE given (i int PRIMARY KEY); CREATE TABLE numbered (id serial, i int UNIQUE, at timestamptz DEFAULT now())")
	mustExec(t, conn, "BEGIN")
	for i := range 120 {
		for _, table := range []string{"given", "numbered"} {
			mustExec(t, conn, "SAVEPOINT p")
			if _, err := conn.Exec(t.Context(), "INSERT INTO "+table+" (i) VALUES ($1)", i-i%25/24); err != nil {
				mustExec(t, conn, "ROLLBACK TO p")
			}
			mustExec(t, conn, "RELEASE p")
		}
	}
	wantText(t, conn, "COMMIT; SELECT count(*), count(*) FILTER (WHERE id = i + 1), count(DISTINCT at) FROM given JOIN numbered USING (i)", "116|116|1")
}

func TestCommitFailsAfterRollbackToHasFailed(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, a, "BEGIN; ALTER TABLE u ADD x float8 DEFAULT random(); SAVEPOINT p; DELETE FROM u")
	wantCode(t, a, "ROLLBACK TO p", pgerrcode.FeatureNotSupported)
	wantCode(t, a, "COMMIT", pgerrcode.TransactionRollback)
	mustExec(t, a, "BEGIN; INSERT INTO t VALUES (2); SAVEPOINT p; DELETE FROM u")
	mustExec(t, b, "INSERT INTO t VALUES (2, 5)")
	wantCode(t, a, "ROLLBACK TO p", pgerrcode.SerializationFailure)
	wantCode(t, a, "COMMIT", pgerrcode.TransactionRollback)
	wantText(t, a, "SELECT t.n, u.* FROM t, u WHERE id = 2", "5|0")
}

func TestNoCommitLeavesAnOrphan(t *testing.T) {
	a, b := twoClients(t, "CREATE TABLE people (id int PRIMARY KEY); CREATE TABLE answers (person int REFERENCES people); INSERT INTO people SELECT generate_series(1, 60)")
	mustExec(t, a, "BEGIN; INSERT INTO answers VALUES (1)")
	mustExec(t, b, "DELETE FROM people WHERE id = 1")
	wantCode(t, a, "COMMIT", pgerrcode.ForeignKeyViolation)
	mustExec(t, a, "BEGIN; DELETE FROM people WHERE id = 2")
	mustExec(t, b, "INSERT INTO answers VALUES (2)")
	wantCode(t, a, "COMMIT", pgerrcode.ForeignKeyViolation)
	mustExec(t, a, "BEGIN; INSERT INTO answers VALUES (3)")
	mustExec(t, b, "DELETE FROM people WHERE id = 4; INSERT INTO people VALUES (100)")
	mustExec(t, a, "INSERT INTO answers VALUES (100); COMMIT")

	for id := 10; id < 60; id++ {
		var racing sync.WaitGroup
		var errA, errB error
		racing.Go(func() { _, errA = a.Exec(t.Context(), fmt.Sprintf("INSERT INTO answers VALUES (%d)", id)) })
		racing.Go(func() { _, errB = b.Exec(t.Context(), fmt.Sprint("DELETE FROM people WHERE id = ", id)) })
		if racing.Wait(); (errA == nil) == (errB == nil) {
			t.Errorf("person %d: got %v and %v", id, errA, errB)
		}
	}
	wantText(t, a, "SELECT count(*) FROM answers WHERE person NOT IN (TABLE people)", "0")
}

func TestConcurrentTransfersKeepTheirTotal(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	mustExec(t, conn, "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (id int, n int); CREATE TABLE log (id serial PRIMARY KEY); INSERT INTO a VALUES (0, 0); INSERT INTO b VALUES (0, 0)")
	var running sync.WaitGroup
	committed := make([]int, 4)
	for i := range committed {
		client, updates := s.connect(t), []string{"UPDATE a SET n = n + 1 RETURNING n", "UPDATE b SET n = n - 1"}
		running.Go(func() {
			for range 15 {
				_, err := client.Exec(t.Context(), "BEGIN; INSERT INTO log DEFAULT VALUES; "+updates[i%2]+"; SAVEPOINT p; "+updates[0]+"; ROLLBACK TO p; "+updates[1-i%2]+"; COMMIT")
				if err == nil {
					committed[i]++
				} else if _, rollback := client.Exec(t.Context(), "ROLLBACK"); rollback != nil || sqlState(err) != pgerrcode.DeadlockDetected {
					t.Error(err, rollback)
				}
			}
		})
	}
	running.Wait()
	wantText(t, conn, "SELECT a.n, -b.n, (SELECT count(*) FROM log) FROM a, b", fmt.Sprintf("%[1]d|%[1]d|%[1]d", committed[0]+committed[1]+committed[2]+committed[3]))
}

func TestRollbackToKeepsFitsUsersAndManyRows(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	simulateStudy(t, conn, "lab", 12)
	mustExec(t, conn, "SET statement_timeout = '1min'; CREATE TABLE t (id serial, x float8, wait interval)")
	mustExec(t, conn, "BEGIN; INSERT INTO t (x, wait) SELECT random(), g * interval '1 microsecond' FROM generate_series(1, 150000) g")
	mustExec(t, conn, "UPDATE t SET x = random() + $1 WHERE id % $2 = 0", 1.5, 100)
	mustExec(t, conn, "SELECT * FROM fit('kept', model => 'exemplar', dataset => 'lab'); CREATE USER ada PASSWORD 'secret'")
	const contents = "SELECT md5(string_agg(t::text, '' ORDER BY id)), (SELECT string_agg(fit, '') FROM models.fits) FROM t"
	want := queryText(t, conn, contents)
	mustExec(t, conn, "SAVEPOINT p; SELECT drop_fit('kept'); SELECT * FROM fit('undone', model => 'classic_prototype', dataset => 'lab'); DROP USER ada; ROLLBACK TO p; COMMIT")
	wantText(t, s.connectAs(t, "ada", "secret"), contents, want)
	wantText(t, conn, "SELECT count(*) > 0 FROM predict('kept')", "t")
}

// File format 1 has DuckDB's own foreign keys.
func TestOldForeignKeysStillHold(t *testing.T) {
	s := startServer(t)
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	db, err := engine.Open(engine.Config{Path: s.path})
	if err != nil {
		t.Fatal(err)
	}
	direct, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	err = direct.Script(t.Context(), "USE catdb.public", "CREATE TABLE people (id int PRIMARY KEY)", "CREATE TABLE answers (person int REFERENCES people)")
	if direct.Close(); errors.Join(err, db.Close()) != nil {
		t.Fatal(err)
	}
	s = startServerOn(t, s.path)
	a, b := s.connect(t), s.connect(t)
	mustExec(t, a, "BEGIN")
	for id := range 20 {
		mustExec(t, a, fmt.Sprintf("INSERT INTO people VALUES (%d); INSERT INTO answers VALUES (%[1]d)", id))
	}
	wantCode(t, a, "SAVEPOINT p; INSERT INTO answers VALUES (99)", pgerrcode.ForeignKeyViolation)
	wantText(t, a, "ROLLBACK TO p; INSERT INTO people VALUES (99); COMMIT; SELECT count(*) FROM answers", "20")
	mustExec(t, a, "BEGIN; INSERT INTO answers VALUES (99)")
	mustExec(t, b, "DELETE FROM people WHERE id = 99")
	wantCode(t, a, "COMMIT", pgerrcode.SerializationFailure)
	if failure := queryError(t, a, "DELETE FROM answers; DELETE FROM people"); !strings.Contains(failure.Hint, "make the referring table again") {
		t.Errorf("got %v, with the hint %q", failure, failure.Hint)
	}
	wantText(t, a, `CREATE TABLE saved AS TABLE answers; DROP TABLE answers; CREATE TABLE answers (person int REFERENCES people);
		INSERT INTO answers TABLE saved; DROP TABLE saved; SELECT count(*) FROM answers`, "20")
	mustExec(t, a, "DELETE FROM answers; DELETE FROM people")
}

// Others' inserts make the transaction start over, or ask whether they matter, many times.
func TestATransactionOutlastsABusyInserter(t *testing.T) {
	a, b := twoClients(t, `CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 30) g;
		CREATE TABLE "odd ""name""" (id serial, "a b" text DEFAULT 'now() '' now()', rowid_ int)`)
	mustExec(t, a, "BEGIN")
	for id := 1; id <= 30; id++ {
		mustExec(t, a, `INSERT INTO "odd ""name""" (rowid_) SELECT count(*) FROM t`)
		mustExec(t, b, "INSERT INTO t VALUES ($1, 0)", 100+id)
		mustExec(t, a, "UPDATE t SET n = n + 1 WHERE id = $1", id)
	}
	mustExec(t, a, "COMMIT")
	wantText(t, b, `SELECT count(*), sum(n) FROM t`, "60|30")
	wantText(t, b, `SELECT count(*), bool_and(rowid_ = 29 + id), min("a b") FROM "odd ""name"""`, "30|t|now() ' now()")
}
