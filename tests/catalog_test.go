package tests

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

func readCatalogScript(t *testing.T, name string) string {
	content, err := os.ReadFile("testdata/catalog/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestCatalogAnswersAsPostgreSQL(t *testing.T) {
	database := connectPostgres(t).Config().Database
	const mark = "=== next ==="
	var commands []string
	script := "\\set ON_ERROR_STOP on\n" + readCatalogScript(t, "setup.sql") + "\\unset ON_ERROR_STOP\n"
	for line := range strings.Lines(readCatalogScript(t, "same.psql")) {
		if !strings.HasPrefix(line, "--") {
			commands, script = append(commands, line), script+`\echo `+mark+"\n"+line
		}
	}
	answers := func(url, first string) []string {
		output := runClient(t, nil, first+script, "psql", "-Xq", "-v", "VERBOSITY=sqlstate", "-P", "null=NULL", url)
		return strings.Split(output, mark)[1:]
	}
	got := answers(startServer(t).URL(), "")
	want := answers(runningPostgres.URL, `\c `+database+"\nCREATE ROLE analyst SUPERUSER; SET ROLE analyst;\n")
	for i, command := range commands {
		if got[i] != want[i] {
			t.Errorf("%s--- catdb%s--- PostgreSQL%s", command, got[i], want[i])
		}
	}
}

// Sessions share cached snapshots, and yet each must see its own last change.
func TestCatalogUnderConcurrentChanges(t *testing.T) {
	s := startServer(t)
	var group errgroup.Group
	for client := range 4 {
		conn := s.connect(t)
		group.Go(func() error {
			for width := 1; width <= 10; width++ {
				name, listed := fmt.Sprint("t", client), 0
				change := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (c0 integer); ALTER TABLE %[1]s ADD c%d text", name, width)
				if _, err := conn.Exec(t.Context(), change); err != nil {
					return err
				}
				err := conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_attribute WHERE attrelid = $1::text::regclass", name).Scan(&listed)
				if err != nil || listed != width+1 {
					return fmt.Errorf("%s has %d columns, and %d are listed: %w", name, width+1, listed, err)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}
