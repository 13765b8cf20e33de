package tests

import (
	"fmt"
	"testing"
)

// A server keeps recent fits in memory, and a REPEATABLE READ transaction always reads them from the file.
func TestAFitInMemoryIsTheFitInTheFile(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	simulateStudy(t, conn, "d", 40)
	mustExec(t, conn, `CREATE TABLE d.halves AS SELECT *, stimulus % 2 AS half FROM d.judgments UNION ALL SELECT 1, NULL, 2;
		CREATE TABLE d.trials AS SELECT ARRAY[i, i + 1] AS study, i + i % 3 AS probe, sin(i * k) > 0.4 * (i % 3) - 0.5 AS response
			FROM generate_series(1, 30) AS i, generate_series(1, 5) AS k;
		SELECT fit('a', model => 'exemplar', dataset => 'd', judgments => 'halves', group_by => 'half', folds => 2);
		SELECT fit('b', model => 'classic_prototype', dataset => 'd', judgments => 'halves', group_by => 'half', folds => 2);
		SELECT fit('r', model => 'gcm_recognition', dataset => 'd', dimensions => '1,2')`)
	for _, call := range []string{
		"predict('a')", "predict('a', 'features')", "evaluate('a')", "evaluate('a', heldout => true)", "evaluate('a', 'halves')",
		"compare(ARRAY['a', 'b'])", "misfits('a', 1)", "diagnostic_stimuli(ARRAY['a', 'b'])", "simulate('a')", "methods('a')",
		"bootstrap('a', 5)", "recover(ARRAY['a', 'b'], 3)", "predict_lists('r')", "predict_lists('r', 'trials')", "simulate_lists('r')", "evaluate('r')",
	} {
		query := "SELECT * FROM " + call
		first, second := queryText(t, conn, query), queryText(t, conn, query)
		mustExec(t, conn, "BEGIN ISOLATION LEVEL REPEATABLE READ")
		stored := queryText(t, conn, query)
		mustExec(t, conn, "COMMIT")
		if stored == "" || first != stored || second != stored {
			t.Errorf("%s gave\n%s\nand then\n%s\nbut the file has\n%s", call, first, second, stored)
		}
	}
}

func TestOtherSessionsSeeAFitChangeExactlyAtItsCommit(t *testing.T) {
	s := startServer(t)
	writer, reader, snapshot := s.connect(t), s.connect(t), s.connect(t)
	simulateStudy(t, writer, "d", 20)
	const ask = "SELECT sum(log_probability) FROM predict('f')"
	refit := func(gamma int) string {
		mustExec(t, writer, fmt.Sprintf(`SELECT fit('f', model => 'classic_prototype', dataset => 'd', params => '{"gamma": %d}', replace => true)`, gamma))
		return queryText(t, writer, ask)
	}
	expect := func(when, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", when, got, want)
		}
	}
	one := refit(1)
	mustExec(t, snapshot, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	two := refit(2)
	if one == two {
		t.Fatal("the two fits predict the same")
	}
	expect("after a replacement", queryText(t, reader, ask), two)
	expect("in an older snapshot", queryText(t, snapshot, ask), one)
	mustExec(t, snapshot, "COMMIT")

	for _, end := range []struct{ command, want string }{{"ROLLBACK", two}, {"COMMIT", one}} {
		mustExec(t, writer, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
		expect("in its own transaction", refit(1), one)
		expect("before "+end.command, queryText(t, reader, ask), two)
		mustExec(t, writer, end.command)
		expect("after "+end.command, queryText(t, reader, ask), end.want)
	}
	mustExec(t, writer, "SELECT drop_fit('f')")
	expect("after drop_fit", queryError(t, reader, ask).Code, "42704")
}

func TestAFunctionSeesAColumnThatAnotherSessionAdded(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	simulateStudy(t, conn, "d", 20)
	const fit = "SELECT n FROM fit('f', model => 'classic_prototype', dataset => 'd', replace => true)"
	before := queryText(t, conn, fit)
	mustExec(t, s.connect(t), "ALTER TABLE d.judgments ADD n integer DEFAULT 2")
	if after := queryText(t, conn, fit); before != "80" || after != "160" {
		t.Errorf("n went from %s to %s, want 80 to 160", before, after)
	}
}
