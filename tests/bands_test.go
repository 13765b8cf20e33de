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

func TestFoldsOfPeopleKeepTheBands(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `
		CREATE TABLE features AS SELECT i AS stimulus, i / 4.0 AS x FROM generate_series(1, 12) AS i;
		CREATE TABLE exemplars AS SELECT stimulus, (stimulus > 6)::int AS category FROM features;
		CREATE TABLE judgments AS SELECT participant, stimulus, (stimulus > participant)::int AS response FROM features, generate_series(1, 12) AS participant;
		SELECT fit FROM fit('g', model => 'gcm', folds => 6, fold_by => 'participant')`)
	expectText(t, conn, "SELECT band, n FROM evaluate('g', heldout => true)", queryText(t, conn, "SELECT band, n FROM evaluate('g')"))
}
