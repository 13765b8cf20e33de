package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"text/tabwriter"

	"github.com/jackc/pgx/v5/pgconn"

	"catdb/internal/testenv"
)

// loadReference runs a catdb command, given without its name, in the folder of reference data, or for an example in the repository.
func loadReference(t *testing.T, s *testServer, command string) {
	t.Helper()
	load := exec.CommandContext(t.Context(), catdbBinary(t), append(strings.Fields(command), "--db", s.path)...)
	load.Dir = testenv.Shared(t, "data")
	if strings.Contains(command, "examples/") {
		load.Dir = testenv.Root()
	}
	if output, err := load.CombinedOutput(); err != nil {
		t.Fatalf("catdb %s: %v\n%s", command, err, output)
	}
}

// TestRecipes runs the sh and sql blocks of the page. A text block is the output of the statement before it.
func TestRecipes(t *testing.T) {
	const fence = "```"
	path := filepath.Join(testenv.Root(), "docs", "recipes.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	s := startServer(t)
	conn, parts := s.connect(t), strings.Split(string(page), fence)
	var results []*pgconn.Result
	for i := 1; i < len(parts); i += 2 {
		switch language, body, _ := strings.Cut(parts[i], "\n"); language {
		case "sh":
			loadReference(t, s, strings.TrimPrefix(body, "catdb "))
		case "sql":
			if results, err = conn.PgConn().Exec(t.Context(), body).ReadAll(); err != nil {
				t.Fatalf("%s%v", body, err)
			}
		case "text":
			got := alignedTable(results[len(results)-1])
			if parts[i] = "text\n" + got; got != body && !*rewrite {
				t.Errorf("%s--- got\n%s--- want\n%s", parts[i-2], got, body)
			}
		}
	}
	if *rewrite {
		if err := os.WriteFile(path, []byte(strings.Join(parts, fence)), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func alignedTable(result *pgconn.Result) string {
	var names []string
	for _, field := range result.FieldDescriptions {
		names = append(names, field.Name)
	}
	var table strings.Builder
	aligned := tabwriter.NewWriter(&table, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, strings.Join(names, "\t"))
	for _, row := range result.Rows {
		fmt.Fprintln(aligned, strings.ReplaceAll(rowText(row), "|", "\t"))
	}
	aligned.Flush()
	return table.String()
}
