package tests

import (
	"strings"
	"testing"
)

func TestWalksOfSeveralPeople(t *testing.T) {
	conn := startServer(t).connect(t)
	const fixed = `"sensitivity": 1, "background": 0, "rate": 20, "start": 0.5, "lapse": 0.01, "longest_rt": 4`
	if _, err := conn.Exec(t.Context(), `CREATE SCHEMA walks;
		CREATE TABLE walks.features AS SELECT i AS stimulus, i * 0.5 AS x FROM generate_series(1, 4) AS s(i);
		CREATE TABLE walks.exemplars AS SELECT stimulus, CASE WHEN stimulus < 3 THEN 'A' ELSE 'B' END AS category FROM walks.features;
		CREATE TABLE walks.blank AS SELECT stimulus, category AS response, 1.0 AS rt FROM walks.exemplars;
		SELECT nll FROM fit('truth', model => 'random_walk', dataset => 'walks', judgments => 'blank', params => '{`+fixed+`, "boundary": 6, "nondecision": 0.3}');
		CREATE TABLE walks.judgments AS SELECT participant, stimulus, response, rt FROM simulate('truth', participants => 8, repeats => 12)`); err != nil {
		t.Fatal(err)
	}
	wantText(t, conn, "SELECT count(*), bool_and(converged) FROM fit('all', model => 'random_walk', dataset => 'walks', population => 'participant', params => '{"+fixed+"}')", "8|t")
	const typical = "SELECT value FROM models.population WHERE term = 'typical' AND parameter = $1"
	expectNear(t, conn, 6, 0.6, typical, "boundary")
	expectNear(t, conn, 0.3, 0.04, typical, "nondecision")

	const mixed = `SELECT * FROM fit('mixed', model => 'random_walk', dataset => 'walks',
		judgments => 'SELECT participant, stimulus, response, CASE WHEN participant = 1 THEN 1000 * rt ELSE rt END AS rt FROM judgments'`
	for _, rest := range []string{")", ", group_by => 'participant', participant => '')"} {
		if message := queryError(t, conn, mixed+rest).Message; !strings.Contains(message, "milliseconds") {
			t.Error(message)
		}
	}
}
