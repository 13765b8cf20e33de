package tests

import (
	"bufio"
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// shell runs the built command in a folder of its own, where CATDB_DB names the database.
type shell struct {
	t          *testing.T
	folder, db string
	stdin      string
	env        []string
	binary     string // another build than the usual
}

func newShell(t *testing.T) shell {
	folder := t.TempDir()
	return shell{t: t, folder: folder, db: filepath.Join(folder, "lab.duckdb")}
}

// servedShell works on a file that a server has open.
func servedShell(t *testing.T) (shell, *testServer) {
	s := newShell(t)
	return s, startServerOn(t, s.db)
}

func (s shell) withInput(text string) shell {
	s.stdin = text
	return s
}

func (s shell) write(name, content string) {
	s.t.Helper()
	path := filepath.Join(s.folder, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		s.t.Fatal(err)
	}
}

func (s shell) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), cmp.Or(s.binary, catdbBinary(s.t)), args...)
	cmd.Dir, cmd.Env, cmd.Stdin = s.folder, append(os.Environ(), "CATDB_DB="+s.db), strings.NewReader(s.stdin)
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// run returns the standard output of a command that has to succeed.
func (s shell) run(args ...string) string {
	s.t.Helper()
	cmd := s.command(args...)
	var problems strings.Builder
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("catdb %q: %v\n%s", args, err, &problems)
	}
	return string(output)
}

func (s shell) prints(want string, args ...string) {
	s.t.Helper()
	if got := s.run(args...); !strings.Contains(got, want) {
		s.t.Errorf("catdb %q printed\n%s\nwant\n%s", args, got, want)
	}
}

func (s shell) fails(want string, args ...string) {
	s.t.Helper()
	cmd := s.command(args...)
	var problems strings.Builder
	cmd.Stderr = &problems
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(problems.String(), want) {
		s.t.Errorf("catdb %q: %v with\n%s\nwant a failure with %q", args, cmd.ProcessState, &problems, want)
	}
}

// holds compares a query's rows, as CSV without the header.
func (s shell) holds(sql, want string) {
	s.t.Helper()
	_, got, _ := strings.Cut(s.run("sql", "--format", "csv", "-c", sql), "\n")
	if got != want+"\n" {
		s.t.Errorf("%s gave\n%swant\n%s", sql, got, want)
	}
}

// startUntil starts a command, and returns its first line that holds the text.
func (s shell) startUntil(text string, args ...string) (*exec.Cmd, string) {
	s.t.Helper()
	cmd := s.command(args...)
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		s.t.Fatal(err)
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), text) {
			return cmd, lines.Text()
		}
	}
	s.t.Fatalf("catdb %q ended without printing %q: %v", args, text, cmd.Wait())
	return nil, ""
}

func (s shell) interrupt(cmd *exec.Cmd, wantExit int) {
	s.t.Helper()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		s.t.Fatal(err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != wantExit {
		s.t.Errorf("after Ctrl-C: %v, want exit status %d", cmd.ProcessState, wantExit)
	}
}

func TestCommandHelp(t *testing.T) {
	s := newShell(t)
	for _, command := range []string{"serve", "load", "sql", "demo", "user", "user add", "user list", "user passwd", "user remove", "backup", "version"} {
		s.prints("Examples:\n  catdb "+command, append(strings.Fields(command), "--help")...)
	}
	s.prints("DuckDB", "version")
	s.prints("judgments", "__complete", "load", "study", "ju")
	s.prints("complete", "completion", "bash")
	s.fails("serve", "srve")
	s.fails("Usage: catdb load DATASET", "load", "study")
	s.fails("choose from csv, json, table", "sql", "-c", "SELECT 1", "--format", "xml")
}

func TestCommandSQLFormats(t *testing.T) {
	s := newShell(t)
	const query = `SELECT -1 AS n, '=1+1' AS text, NULL::text AS absent, '' AS empty, true AS yes, ARRAY[1.5, NULL]::float8[] AS list`
	s.prints("  n | text | absent | empty | yes | list\n----+------+--------+-------+-----+------------\n -1 | =1+1 |        |       | t   | {1.5,NULL}\n(1 row)\n", "sql", "-c", query)
	s.prints("n,text,absent,empty,yes,list\n-1,'=1+1,,\"\",t,\"{1.5,NULL}\"\n", "sql", "-c", query, "--format", "csv")
	s.prints(`[{"n":-1,"text":"=1+1","absent":null,"empty":"","yes":true,"list":[1.5,null]}]`, "sql", "-c", query, "--format", "json")
	s.prints("[]\n", "sql", "-c", "SELECT 1 WHERE false", "--format", "json")
	s.prints(`a\x1b[2J`, "sql", "-c", `SELECT E'a\x1b[2J'`)
}

func TestCommandSQLScripts(t *testing.T) {
	s := newShell(t)
	s.write("script.sql", "\ufeffCREATE TABLE t (a text); -- one; two\nINSERT INTO t VALUES (';');\nSELECT\n  nosuch FROM t;\nDROP TABLE t")
	s.fails("script.sql:4: ", "sql", "-f", "script.sql")
	s.withInput("b\n").prints("COPY 1", "sql", "-c", "COPY t FROM STDIN")
	s.withInput("COPY t TO STDOUT").prints(";\nb\n", "sql")
	s.fails("without COMMIT", "sql", "-c", "BEGIN; DELETE FROM t")
	s.holds("SELECT count(*) FROM t", "2")
}

func TestCommandSQLIsCancelledByCtrlC(t *testing.T) {
	s := newShell(t)
	cmd, _ := s.startUntil("started", "sql", "-c", "SELECT 'started'; SELECT sum(a * b % 7) FROM generate_series(1::bigint, 1000000) a, generate_series(1::bigint, 1000000) b")
	time.Sleep(100 * time.Millisecond)
	s.interrupt(cmd, 130)
}

func TestCommandServe(t *testing.T) {
	s := newShell(t)
	cmd, url := s.startUntil("postgres", "serve", "--listen", "127.0.0.1:0")
	s.run("sql", "-c", "CREATE TABLE t AS SELECT 7 AS a")
	newShell(t).prints("7", "sql", "--url", url, "-c", "SELECT a FROM t")
	s.fails("lab.duckdb", "serve", "--listen", "127.0.0.1:0")
	s.interrupt(cmd, 0)
	s.holds("SELECT a FROM t", "7")
}

func TestCommandDemo(t *testing.T) {
	s := newShell(t)
	s.run("sql", "-c", "CREATE SCHEMA demo; CREATE TABLE demo.judgments AS SELECT 7 AS mine")
	s.prints("These data are simulated.", "demo", "--no-serve")
	cmd, line := s.startUntil("psql '", "demo", "--listen", "127.0.0.1:0")
	s.prints("gcm", "sql", "--url", strings.Split(line, "'")[1], "-c", "SELECT model FROM models.fits ORDER BY heldout_nll LIMIT 1")
	s.prints("A server already has this database open.", "demo", "--listen", "127.0.0.1:0")
	s.interrupt(cmd, 0)
	s.holds("SELECT mine FROM demo.judgments", "7")
	s.holds("SELECT abs(value - 6) < 0.5 FROM models.parameters WHERE fit = 'demo_gcm' AND parameter = 'sensitivity'", "t")
}

func TestCommandUser(t *testing.T) {
	s, server := servedShell(t)
	const name = `Ada "o'Brien"`
	logsIn := func(password string) bool {
		config := server.config(t)
		config.User, config.Password = name, password
		conn, err := pgx.ConnectConfig(t.Context(), config)
		return err == nil && conn.Close(t.Context()) == nil
	}
	s.fails("the password is empty", "user", "add", name)
	s.withInput("first\n").fails("choose from admin, analyst, reader", "user", "add", name, "--role", "boss")
	s.withInput("first\n").run("user", "add", name, "--role", "analyst")
	s.prints(name+" | analyst", "user", "list")
	if !logsIn("first") {
		t.Error("the new user cannot log in")
	}
	s.withInput("second").run("user", "passwd", name)
	if !logsIn("second") || logsIn("first") {
		t.Error("the password did not change")
	}
	s.run("user", "remove", name)
	s.fails("does not exist", "user", "remove", name)
}

func TestCommandBackup(t *testing.T) {
	s, server := servedShell(t)
	writer := server.connect(t)
	mustExec(t, writer, "CREATE TABLE t AS SELECT 7 AS a")
	mustExec(t, writer, "BEGIN; INSERT INTO t VALUES (8)")
	s.run("backup", "copy.duckdb")
	s.fails("already exists", "backup", "copy.duckdb")
	s.fails("there is no folder nowhere", "backup", "nowhere/copy.duckdb")
	s.fails("there is no database", "backup", "other.duckdb", "--db", "mistyped.duckdb")

	s.withInput("secret").run("user", "add", "student", "--role", "analyst")
	t.Setenv("PGPASSWORD", "secret")
	s.fails("admin", "backup", "other.duckdb", "--url", server.URL()+"&user=student")
	if left, _ := filepath.Glob(filepath.Join(s.folder, "*other*")); left != nil {
		t.Errorf("a failed backup left %v", left)
	}

	s.db = filepath.Join(s.folder, "copy.duckdb")
	if info, err := os.Stat(s.db); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the backup is not private: %v, %v", info, err)
	}
	s.holds("SELECT a FROM t", "7")
}
