package tests

import (
	"os"
	"strings"
	"testing"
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
