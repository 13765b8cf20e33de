package tests

import "testing"

func TestFewAnswersAreNotDisagreement(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `
		CREATE TABLE features AS SELECT i AS stimulus, i % 2 + i / 100.0 AS x FROM generate_series(1, 9) AS i;
		CREATE TABLE labels AS SELECT stimulus, stimulus % 2 AS category FROM features;
		CREATE TABLE judgments AS SELECT stimulus, category AS response, CASE WHEN stimulus <= 4 THEN 5 WHEN stimulus = 9 THEN 1 ELSE 100 END AS n FROM labels
			UNION ALL SELECT 8, 1, 10;
		SELECT fit FROM fit('e', model => 'exemplar')`)
	expectText(t, conn, "SELECT band, items, n, noise_ceiling IS NULL FROM evaluate('e')", "all|9|431|t\nlow|7|320|t\nmedium|0|0|t\nhigh|1|110|f")
}
