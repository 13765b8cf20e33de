package tests

import (
	"fmt"
	"testing"

	"github.com/jackc/pgerrcode"
)

const (
	family    = "CREATE TABLE p (id int PRIMARY KEY, up int REFERENCES p); CREATE TABLE c (p int REFERENCES p); CREATE TABLE log (n int); INSERT INTO p VALUES (1), (2)"
	startOver = "SAVEPOINT s; INSERT INTO log VALUES (1); ROLLBACK TO s"
)

func TestStartingOverOrRenamingLeavesNoOrphan(t *testing.T) {
	a, b := twoClients(t, "SELECT 1")
	for i, c := range []struct{ first, other, then, code string }{
		{"INSERT INTO c VALUES (1)", "DELETE FROM p WHERE id = 1", "TABLE p", pgerrcode.ForeignKeyViolation},
		{"INSERT INTO c VALUES (1)", "UPDATE p SET id = 3 WHERE id = 1", startOver, pgerrcode.ForeignKeyViolation},
		{"DELETE FROM p WHERE id = 1", "INSERT INTO c VALUES (1)", startOver, pgerrcode.ForeignKeyViolation},
		{"DELETE FROM p WHERE id = 1", "INSERT INTO c VALUES (1)", "ALTER TABLE c RENAME TO d", pgerrcode.ForeignKeyViolation},
		{"DELETE FROM p WHERE id = 1", "INSERT INTO c VALUES (1); ALTER TABLE c RENAME TO d", "SELECT 1", pgerrcode.ForeignKeyViolation},
		{"DROP TABLE c; DELETE FROM p WHERE id = 1", "INSERT INTO p VALUES (3, 1)", "ALTER TABLE p RENAME TO q", pgerrcode.ForeignKeyViolation},
		{"INSERT INTO c VALUES (1)", "DELETE FROM p WHERE id = 2", startOver, ""},
		{"DELETE FROM p WHERE id = 1", "INSERT INTO c VALUES (2)", "ALTER TABLE c RENAME TO d", ""},
		{"DELETE FROM p WHERE id = 1", "DROP TABLE c", "SELECT 1", ""},
		{"INSERT INTO c VALUES (1)", "ALTER TABLE c RENAME TO d", "SELECT 1", pgerrcode.SerializationFailure},
	} {
		mustExec(t, a, fmt.Sprintf("CREATE SCHEMA s%d; SET search_path = s%[1]d; %s", i, family))
		mustExec(t, b, fmt.Sprint("SET search_path = s", i))
		mustExec(t, a, "BEGIN; "+c.first)
		mustExec(t, b, c.other)
		mustExec(t, a, c.then)
		if _, err := a.Exec(t.Context(), "COMMIT"); (err == nil) != (c.code == "") || err != nil && sqlState(err) != c.code {
			t.Errorf("%+v: COMMIT gave %v", c, err)
		}
	}
}

func TestAlterTableFillsTheRowsThatOthersHaveAdded(t *testing.T) {
	a, b := twoClients(t, "CREATE TABLE log (n int); SET TimeZone = 'UTC'")
	for alter, filled := range map[string]string{
		"ADD x float8 DEFAULT random()":                 "x",
		"ADD x int DEFAULT 1 + 1":                       "x",
		"ADD x uuid NOT NULL DEFAULT gen_random_uuid()": "x",
		"ALTER at TYPE timestamptz":                     "at",
	} {
		mustExec(t, a, "DROP TABLE IF EXISTS t; CREATE TABLE t (at timestamp)")
		mustExec(t, a, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
		mustExec(t, b, "INSERT INTO t VALUES ('2020-01-01')")
		wantCode(t, a, "ALTER TABLE t "+alter, pgerrcode.SerializationFailure)
		mustExec(t, a, "ROLLBACK")

		mustExec(t, a, "BEGIN; INSERT INTO log VALUES (1)")
		mustExec(t, b, "INSERT INTO t VALUES ('2020-01-02')")
		mustExec(t, a, "ALTER TABLE t "+alter+"; COMMIT")
		wantText(t, b, "SELECT count("+filled+") FROM t", "2")
	}
}

func TestRollbackToDoesNotWidenARepeatableReadsChanges(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	for _, change := range []string{"UPDATE u SET n = 5", "DELETE FROM u"} {
		mustExec(t, a, "BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO log VALUES (1)")
		mustExec(t, b, "INSERT INTO u VALUES (1)")
		mustExec(t, a, startOver)
		wantCode(t, a, change, pgerrcode.SerializationFailure)
		mustExec(t, a, "ROLLBACK")
	}
}

func TestStartingOverSparesASchemaMadeMeanwhile(t *testing.T) {
	a, b := twoClients(t, twoCounters)
	mustExec(t, a, "BEGIN; DROP SCHEMA IF EXISTS late CASCADE")
	mustExec(t, b, "CREATE SCHEMA late; CREATE TABLE late.t AS SELECT 1 AS n")
	wantCode(t, a, startOver, pgerrcode.SerializationFailure)
	wantCode(t, a, "COMMIT", pgerrcode.TransactionRollback)
	wantText(t, b, "TABLE late.t", "1")
}

func TestStartingOverKeepsTheSettingThatAnUpsertRead(t *testing.T) {
	a, _ := twoClients(t, twoCounters)
	mustExec(t, a, `BEGIN; SET application_name = '7';
		INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET n = current_setting('application_name')::int;
		SET application_name = '8'; `+startOver+"; COMMIT")
	wantText(t, a, "SELECT n FROM t", "7")
}

func TestRowsWithNoColumnsAreNotTakenForOne(t *testing.T) {
	a, _ := twoClients(t, "CREATE TABLE t (id serial)")
	wantCode(t, a, "INSERT INTO t SELECT FROM generate_series(1, 5)", pgerrcode.FeatureNotSupported)
}

// With more than one thread, the rows that such a LIMIT takes differ from run to run.
func TestStartingOverKeepsTheRowsThatALimitTook(t *testing.T) {
	a, _ := twoClients(t, `CREATE TABLE log (n int); CREATE TABLE queue AS SELECT i FROM generate_series(1, 500000) AS i;
		CREATE TABLE keys AS SELECT i::bigint * 7919 % 500009 AS k FROM queue`)
	mustExec(t, a, "BEGIN; WITH gone AS (DELETE FROM queue WHERE i IN (SELECT k FROM keys GROUP BY k LIMIT 5000) RETURNING i) SELECT count(*) FROM gone")
	left := queryText(t, a, "SELECT sum(i) FROM queue")
	for range 3 {
		mustExec(t, a, startOver)
		wantText(t, a, "SELECT sum(i) FROM queue", left)
	}
}

func TestAPreparedInsertLooksForItsParentEachTime(t *testing.T) {
	a, b := twoClients(t, family+"; PREPARE add AS INSERT INTO c VALUES ($1); PREPARE second AS INSERT INTO c VALUES (2)")
	mustExec(t, a, "EXECUTE add(1); EXECUTE second")
	wantCode(t, a, "EXECUTE add(3)", pgerrcode.ForeignKeyViolation)
	mustExec(t, b, "TRUNCATE c; DELETE FROM p WHERE id = 2; INSERT INTO p VALUES (3)")
	mustExec(t, a, "EXECUTE add(3)")
	wantCode(t, a, "EXECUTE add(2)", pgerrcode.ForeignKeyViolation)
	wantCode(t, a, "EXECUTE second", pgerrcode.ForeignKeyViolation)
}

func TestTruncateLeavesNoRowThatItsSnapshotHides(t *testing.T) {
	a, b := twoClients(t, "CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
	mustExec(t, a, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
	mustExec(t, b, "INSERT INTO t VALUES (2)")
	if code := queryError(t, a, "TRUNCATE t").Code; code != pgerrcode.SerializationFailure {
		t.Errorf("TRUNCATE gave %s", code)
	}
	mustExec(t, a, "ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t; TRUNCATE t; COMMIT")
	wantText(t, b, "SELECT count(*) FROM t", "0")
}
