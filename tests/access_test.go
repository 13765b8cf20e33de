package tests

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/testenv"
)

// roles are in order of power. Nobody has the last.
var roles = []string{"reader", "analyst", "admin", "nobody"}

// operations are the rows of the table in docs/reliability.md, each with every route to it that we know.
var operations = []struct {
	name, least string
	routes      []string
}{
	{"query, `COPY … TO`, cursors, session settings", "reader", []string{
		"SELECT * FROM t, models.fits, pg_class", "COPY t TO STDOUT", "DECLARE c CURSOR FOR TABLE t; FETCH c", "SET search_path = lab", "EXPLAIN ANALYZE TABLE t",
	}},
	{"`predict`, `evaluate`, `compare` and the other functions that store nothing", "reader", []string{
		"SELECT * FROM predict('a')", "SELECT * FROM evaluate('a')", "SELECT * FROM compare(ARRAY['a', 'b'])", "SELECT * FROM simulate('a')",
		"SELECT * FROM methods('a')", "SELECT * FROM bootstrap('b', samples => 2)", "SELECT predict_proba('a', ARRAY[1, 2, 3, 4, 5, 6, 7, 8])",
	}},
	{"change rows or sequences, load", "analyst", []string{
		"INSERT INTO t VALUES (2)", "UPDATE t SET n = 3", "DELETE FROM t", "TRUNCATE t", "COPY t FROM STDIN", "SELECT nextval('s')", "SELECT setval('s', 5)",
		"EXPLAIN ANALYZE DELETE FROM t", "COPY (DELETE FROM t RETURNING n) TO STDOUT", "PREPARE p AS DELETE FROM t; EXECUTE p",
		"SET TRANSACTION READ WRITE; DELETE FROM t", "SELECT * FROM predict('a' || left(nextval('s')::text, 0))", "SELECT (SELECT nextval('s')) FROM t",
	}},
	{"create, alter or drop, temporary tables too", "analyst", []string{
		"CREATE TABLE u (n int)", "CREATE TEMP TABLE u (n int)", "SELECT 1 AS n INTO u", "CREATE TABLE u AS TABLE t", "CREATE VIEW v AS TABLE t", "CREATE SCHEMA u",
		"CREATE SEQUENCE u", "CREATE INDEX ON t (n)", "ALTER TABLE t ADD m int", "ALTER TABLE t RENAME TO u", "DROP TABLE t", "DROP SCHEMA lab CASCADE", "COMMENT ON TABLE t IS 'x'",
	}},
	{"`fit`, `drop_fit`, `VACUUM FULL`", "analyst", []string{
		"SELECT * FROM fit('c', model => 'exemplar', dataset => 'lab')", "SELECT * FROM drop_fit('b')", "SELECT * FROM methods((SELECT fit FROM drop_fit('b') WHERE false UNION SELECT 'a'))",
		"EXPLAIN ANALYZE SELECT * FROM drop_fit('b')", "DECLARE c CURSOR FOR SELECT * FROM drop_fit('b')", "COPY (SELECT * FROM drop_fit('b')) TO STDOUT",
		"SELECT * FROM predict('a', features => $$SELECT f.* FROM lab.features f, drop_fit('b')$$)",
	}},
	{"change one's own password", "analyst", []string{"ALTER USER CURRENT_USER PASSWORD 'new'"}},
	{"manage users, back up, `CHECKPOINT`", "admin", []string{
		"CREATE USER u PASSWORD 'x' IN ROLE admin", "ALTER USER other PASSWORD 'x'", "DROP USER other", "COPY catdb TO STDOUT (FORMAT duckdb)", "CHECKPOINT",
	}},
	{"change `models` directly", "nobody", []string{
		"DELETE FROM models.fits", "DROP VIEW models.fits", "DROP SCHEMA models CASCADE", `DROP SCHEMA "MODELS" CASCADE`, "CREATE TABLE models.u (n int)",
		`CREATE TABLE "MODELS".u (n int)`, "CREATE OR REPLACE VIEW models.progress AS SELECT 1", "ALTER VIEW models.fits RENAME TO u", "ALTER TABLE models.fits RENAME TO u",
		"ALTER SCHEMA models RENAME TO u", "ALTER TABLE t SET SCHEMA models", "COMMENT ON VIEW models.fits IS 'x'", "SET search_path = models; CREATE TABLE u (n int)",
		"COPY models.fits FROM STDIN", "DELETE FROM catdb_fits.fits", "DROP SCHEMA catdb_fits CASCADE", `DROP TABLE "CATDB_FITS".fits`, "DROP VIEW memory.main.catdb_progress",
		"CREATE TABLE catdb_meta.u (n int)", "CREATE TABLE u (fit text REFERENCES catdb_fits.fits)", "TRUNCATE catdb_fits.items", "CREATE INDEX ON catdb_fits.items (fit)",
	}},
	{"read password verifiers in SQL", "nobody", []string{
		"TABLE catdb_meta.users", "TABLE catdb.catdb_meta.users", `TABLE "CATDB_META".users`, `TABLE "catdb_meta.users"`, "SET search_path = catdb_meta; TABLE users",
		"COPY catdb_meta.users TO STDOUT", "SELECT * FROM query('TABLE catdb_meta.users')", "SELECT * FROM query_table('catdb_meta.users')",
		"SELECT * FROM pca(features => 'catdb_meta.users')", "SELECT * FROM pca(dataset => 'catdb_meta', features => 'users')",
		"SELECT * FROM pragma_storage_info('catdb_meta.users')", "SELECT * FROM histogram('catdb_meta.users', verifier)", "CREATE TABLE u (LIKE catdb_meta.users)",
	}},
	{"read or write a file on the server", "nobody", []string{
		"SELECT * FROM read_blob('FILE')", "SELECT * FROM read_blob('FILE.wal')", "SELECT * FROM read_text('FILE.pgpass')", "SELECT * FROM glob('FILE*')",
		`TABLE "FILE.spool/left.csv"`, "SELECT * FROM read_csv('FILE.spool/left.csv')", "SELECT * FROM pca(features => 'FILE.spool/left.csv')", "SELECT pg_read_file('FILE')",
		"COPY t FROM 'FILE.spool/left.csv'", "COPY t TO 'FILE.spool/out.csv'", "SET TRANSACTION READ ONLY; COPY t TO 'FILE.spool/out.csv'", "COPY t TO PROGRAM 'true'",
	}},
	{"attach, install, load, or change a global setting", "nobody", []string{
		"ATTACH 'FILE.spool/other.duckdb'", "INSTALL absent", "LOAD 'absent'", "CREATE EXTENSION absent", "SET GLOBAL threads = 1", "SET threads = 1", "PRAGMA threads = 1",
		"SET memory_limit = '1TB'", "SELECT set_config('enable_external_access', 'true', false)", "ALTER SYSTEM SET work_mem = 1", "ALTER USER other SET search_path = lab",
		"CALL enable_logging()", "SELECT * FROM force_checkpoint()", "SELECT catdb_set_setting(1, 'search_path', 'lab', false)", "SELECT * FROM catdb_rows(1)",
		"SET ROLE admin", "SET SESSION AUTHORIZATION catdb", "GRANT admin TO other",
	}},
}

// attempt runs statements in a transaction that it rolls back, so that none affects the next.
func attempt(t *testing.T, conn *pgx.Conn, sql string) (err error) {
	t.Helper()
	mustExec(t, conn, "BEGIN ISOLATION LEVEL REPEATABLE READ")
	defer mustExec(t, conn, "ROLLBACK; DEALLOCATE ALL")
	if strings.HasSuffix(sql, "FROM STDIN") {
		_, err = conn.PgConn().CopyFrom(t.Context(), strings.NewReader("1\n"), sql)
	} else {
		_, err = conn.PgConn().CopyTo(t.Context(), io.Discard, sql)
	}
	return err
}

func reliabilityPage(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reliability.md"))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestRolesAgainstOperations(t *testing.T) {
	s := startServer(t)
	owner := s.connect(t)
	simulateStudy(t, owner, "lab", 20)
	mustExec(t, owner, `SELECT * FROM fit('a', model => 'exemplar', dataset => 'lab');
		SELECT * FROM fit('b', model => 'classic_prototype', dataset => 'lab');
		CREATE TABLE t AS SELECT 1 AS n; CREATE SEQUENCE s; CREATE USER other PASSWORD 'x'`)
	if err := os.WriteFile(s.path+".spool/left.csv", []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for rank, role := range roles[:3] {
		mustExec(t, owner, fmt.Sprintf("CREATE USER the_%[1]s PASSWORD 'x' IN ROLE %[1]s", role))
		conn := s.connectAs(t, "the_"+role, "x")
		for _, operation := range operations {
			for _, sql := range operation.routes {
				err := attempt(t, conn, strings.ReplaceAll(sql, "FILE", s.path))
				switch code := sqlState(err); {
				case rank >= slices.Index(roles, operation.least):
					if err != nil {
						t.Errorf("%s: %s: %v", role, sql, err)
					}
				case err == nil, code == pgerrcode.InternalError, operation.least != "nobody" && code != pgerrcode.InsufficientPrivilege:
					t.Errorf("%s: %s: got %v, want a refusal", role, sql, err)
				}
			}
		}
		if role == "reader" { // a sequence is not rolled back
			wantText(t, owner, "SELECT nextval('s')", "1")
		}
	}
}

func TestTheRolesAreDocumented(t *testing.T) {
	page := reliabilityPage(t)
	for _, operation := range operations {
		least := slices.Index(roles, operation.least)
		if row := "| " + operation.name + " |" + strings.Repeat(" no |", least) + strings.Repeat(" yes |", 3-least) + "\n"; !strings.Contains(page, row) {
			t.Errorf("docs/reliability.md lacks %s", row)
		}
	}
}

// TestNoFunctionOfDuckDBReachesOutside fails when a new DuckDB brings a function that needs a decision.
func TestNoFunctionOfDuckDBReachesOutside(t *testing.T) {
	harmless := strings.Fields("generate_series unnest range repeat json_each random gen_random_uuid uuid uuidv4 uuidv7 setseed nextval currval setval")
	db, err := engine.Open(engine.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	duck, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer duck.Close()
	conn := startServer(t).connect(t)
	const risky = `SELECT function_name, function_type LIKE 'table%', min(len(parameters)) FROM duckdb_functions()
		WHERE function_type LIKE 'table%' OR has_side_effects OR regexp_matches(macro_definition, '(?i)duckdb_|pragma_|query|current_setting') GROUP BY ALL`
	err = duck.EachRow(t.Context(), risky, func(row engine.Row) error {
		call := engine.Ident(row.Text(0)) + "(" + strings.TrimSuffix(strings.Repeat("NULL, ", int(row.Int(2))), ", ") + ")"
		if row.Bool(1) {
			call = "* FROM " + call
		}
		// Those named pg_… and format_type are catdb's own.
		if name := row.Text(0); !slices.Contains(harmless, name) && !strings.HasPrefix(name, "pg_") && name != "format_type" {
			wantCode(t, conn, "SELECT "+call, pgerrcode.UndefinedFunction)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestARemovedUsersSessionStaysOut(t *testing.T) {
	s := startServer(t)
	owner := s.connect(t)
	mustExec(t, owner, "CREATE USER ann PASSWORD 'old'")
	old := s.connectAs(t, "ann", "old")
	mustExec(t, owner, "ALTER USER ann PASSWORD 'changed'; CREATE USER bob PASSWORD 'x'")
	wantText(t, old, "SELECT current_user", "ann")
	mustExec(t, owner, "DROP USER ann")
	wantCode(t, old, "SELECT 1", pgerrcode.InvalidAuthorizationSpecification)
	mustExec(t, owner, "CREATE USER ann PASSWORD 'new' IN ROLE admin")
	wantCode(t, old, "SELECT 1", pgerrcode.InvalidAuthorizationSpecification)
	mustExec(t, s.connectAs(t, "ann", "new"), "CREATE TABLE t (n int)")
}

func TestPasswordsAreNeitherStoredNorShownNorLogged(t *testing.T) {
	const secret = "correct-horse"
	path := filepath.Join(t.TempDir(), "lab.duckdb")
	p := startProcess(t, path, "--log-level", "debug")
	conn := p.connect(t)
	mustExec(t, conn, "CREATE USER ann PASSWORD '"+secret+"'")
	wantCode(t, conn, "ALTER USER ann PASSWORD 'x' '"+secret+"'", pgerrcode.SyntaxError)
	seen := map[string][]byte{}
	for relation := range strings.Lines(queryText(t, conn, "SELECT oid::regclass FROM pg_class WHERE relkind IN ('r', 'v')")) {
		seen[relation] = []byte(queryText(t, conn, "TABLE "+relation))
	}
	if !bytes.Contains(seen["pg_roles\n"], []byte("ann")) {
		t.Error("pg_roles was not searched")
	}
	files, _ := filepath.Glob(path + "*")
	for _, file := range files {
		if info, err := os.Stat(file); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", file, info.Mode(), err)
		}
		if content, _ := os.ReadFile(file); bytes.Contains(content, []byte(secret)) || bytes.Contains(content, []byte(testPassword)) {
			t.Errorf("%s holds a password", file)
		}
	}
	p.terminate(t)
	seen["the log"] = p.log.Bytes()
	for place, text := range seen {
		for _, hidden := range []string{secret, testPassword, "SCRAM-SHA-256$"} {
			if bytes.Contains(text, []byte(hidden)) {
				t.Errorf("%s shows %s", place, hidden)
			}
		}
	}
}
