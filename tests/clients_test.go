package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

// runClient runs an outside program that has to succeed, and returns all that it printed.
func runClient(t *testing.T, env []string, input, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	cmd.Env, cmd.Stdin = env, strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, output)
	}
	return string(output)
}

func mustPrint(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is not in:\n%s", part, output)
		}
	}
}

func TestClientConformance(t *testing.T) {
	script := testenv.Shared(t, "clients", "run.sh")
	python := testenv.Python(t, "psycopg", "psycopg2", "asyncpg", "sqlalchemy", "pandas")
	for _, program := range []string{"psql", "Rscript", "java"} {
		testenv.Program(t, program)
	}
	s := startServer(t)
	c := s.config(t)
	cmd := exec.CommandContext(t.Context(), script, c.Host, fmt.Sprint(c.Port), c.User, c.Database)
	cmd.Env = append(s.env(t), "PYTHON="+python, "CHECK_TIMEOUT=30", "RUN_BUDGET=300")
	output, _ := cmd.CombinedOutput()
	if string(output) != "101 passed, 0 failed\n" {
		t.Errorf("got:\n%s", output)
	}
}

// examplesIn joins the code blocks of one language in docs/clients.md, and points them at a server.
func examplesIn(t *testing.T, language string, s *testServer) string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "clients.md"))
	if err != nil {
		t.Fatal(err)
	}
	var code strings.Builder
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		code.Write(block[1])
	}
	return strings.NewReplacer("5433", fmt.Sprint(s.config(t).Port), "catdb.duckdb", s.path).Replace(code.String())
}

// The numbers are those of a direct Nelder-Mead fit of the model's formula in SciPy.
func TestClientExamples(t *testing.T) {
	t.Run("R", func(t *testing.T) {
		s := startServer(t)
		mustPrint(t, runClient(t, nil, examplesIn(t, "r", s), "Rscript", "--vanilla", "-"), "shapes_gcm 300 132.917", "0.662")
	})
	t.Run("Python", func(t *testing.T) {
		s := startServer(t)
		python := testenv.Python(t, "psycopg", "sqlalchemy", "pandas")
		mustPrint(t, runClient(t, nil, examplesIn(t, "python", s), python, "-"), "132.917", "0.662", "('shapes_gaussian', 132.92")
		if got := queryText(t, s.connect(t), "SELECT fit FROM models.fits ORDER BY 1"); got != "shapes_gaussian\nshapes_gcm" {
			t.Errorf("stored fits: %q", got)
		}
	})
	t.Run("psql", func(t *testing.T) {
		testenv.Program(t, "psql")
		mustPrint(t, runClient(t, nil, examplesIn(t, "sh", startServer(t)), "sh", "-e"), "heldout_probability", "TABLE(fit text, model text")
	})
}

func TestODBC(t *testing.T) {
	s := startServer(t)
	c := s.config(t)
	// The second way fetches through a cursor, as Tableau does.
	for i, options := range []string{"", ";UseDeclareFetch=1;Fetch=2"} {
		source := fmt.Sprintf("Driver=PostgreSQL Unicode;Server=%s;Port=%d;Database=%s;UID=%s;PWD=%s%s", c.Host, c.Port, c.Database, c.User, c.Password, options)
		script := strings.ReplaceAll(`CREATE TABLE trials (id integer PRIMARY KEY, rt float8, pay numeric(6,2), run_on date)
INSERT INTO trials SELECT i, i / 4.0, 1.5, {d '2024-03-01'} FROM generate_series(1, 5) i
SELECT * FROM trials ORDER BY id
help
help trials
`, "trials", fmt.Sprint("trials", i))
		output := runClient(t, nil, script, "isql", "-b", "-v", "-3", "-d|", "-k", source)
		mustPrint(t, output, "1|0.25|1.50|2024-03-01", "5|1.25|1.50|2024-03-01",
			fmt.Sprintf("catdb|public|trials%d|TABLE", i), fmt.Sprintf("catdb|public|trials%d|pay|2|numeric|6|", i))
		if strings.Contains(output, "ERROR") {
			t.Error(output)
		}
	}
}

func TestPgbench(t *testing.T) {
	s := startServer(t)
	runClient(t, s.env(t), "", "pgbench", "-i")
	if got := queryText(t, s.connect(t), "SELECT count(*), max(aid) FROM pgbench_accounts"); got != "100000|100000" {
		t.Errorf("accounts: %s", got)
	}
	for _, protocol := range []string{"simple", "extended", "prepared"} {
		mustPrint(t, runClient(t, s.env(t), "", "pgbench", "--select-only", "-c", "2", "-t", "50", "-M", protocol), "processed: 100/100")
	}
}

func TestTabCompletion(t *testing.T) {
	s := startServer(t)
	testenv.Program(t, "psql")
	mustExec(t, s.connect(t), "CREATE SCHEMA laboratory; CREATE TABLE trials (participant text); CREATE INDEX by_person ON trials (participant)")
	runClient(t, s.env(t), "", testenv.Python(t), filepath.Join("clients", "complete.py"),
		"SELECT * FROM tri", "trials",
		"SELECT * FROM models.predi", "predictions",
		"SELECT * FROM trials WHERE part", "participant",
		`\dn labo`, "laboratory",
		`\d by_p`, "by_person",
		`\df drop_f`, "drop_fit",
		`\du anal`, "analyst",
		`\dT smalli`, "smallint",
		"SHOW statement_t", "statement_timeout")
}
