package tests

import (
	"testing"

	"catdb/internal/report"
)

const reportRatings = `CREATE SCHEMA rated;
	CREATE TABLE rated.features AS SELECT i::text AS stimulus, sin(i) AS x FROM generate_series(0, 10) AS i;
	CREATE TABLE rated.trials AS SELECT *, (1 + (hash(trial::text) % 100 + 70 * (probe = ANY (study))::int + 3 * participant) / 50)::int AS rating
		FROM (SELECT trial, trial % 3 AS delay, trial % 8 AS participant, (trial % 7)::text AS probe, ARRAY[(trial % 5)::text, (trial % 11)::text] AS study
			FROM generate_series(1, 2400) AS trial) AS design;
	SELECT * FROM fit('unequal', model => 'unequal_variance', dataset => 'rated', rating => 'rating', intervals => false);
	SELECT * FROM fit('familiarity', model => 'gcm_recognition', dataset => 'rated', rating => 'rating', intervals => false)`

func TestReportOfRatings(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportRatings)
	r := buildReport(t, conn, report.Request{Dataset: "rated", By: []string{"delay"}})
	r.lacksOnly(nil)
	const steps = "SELECT 'above ' || step, participant, concat(study, probe), (rating > step)::int FROM rated.trials, generate_series(1, 4) AS step WHERE "
	r.plots("ROC", where{"series": "people"}, "label,y,y_low,y_high", withIntervals(steps+"probe = ANY (study)", tOf8))
	r.plots("ROC", where{"series": "people"}, "label,x,x_low,x_high", withIntervals(steps+"probe <> ALL (study)", tOf8))
	r.plots("ROC", where{"series": "familiarity"}, "x,y", "SELECT predicted_false_alarm_rate, predicted_hit_rate FROM roc('familiarity')")
	r.plots("ROC by delay", where{"panel": "delay: 2", "series": "people"}, "x,y", "SELECT false_alarm_rate, hit_rate FROM roc('familiarity', group_by => 'delay') WHERE condition = '2'")
	// The unequal-variance model's zROC is a line through its criteria.
	r.plots("zROC", where{"series": "unequal", "label": "above 2"}, "x,y", `
		SELECT -criterion, (separation - criterion) / spread FROM (
			SELECT sum(value) FILTER (WHERE parameter = 'criterion' AND element = '2') AS criterion, sum(value) FILTER (WHERE parameter = 'separation') AS separation,
				sum(value) FILTER (WHERE parameter = 'spread') AS spread FROM models.parameters WHERE fit = 'unequal') AS p`)
	r.plots("Use of the ratings", where{"panel": "Targets", "series": "people", "x": "3"}, "y", "SELECT avg((rating = 3)::int) FROM rated.trials WHERE probe = ANY (study)")
	r.plots("The answer", where{"series": "guessing"}, "x", "SELECT ln(5)")

	// With no people and few lists, the intervals are over single answers.
	mustExec(t, conn, `SELECT * FROM fit('bare', model => 'equal_variance', dataset => 'rated', rating => 'rating',
		trials => 'SELECT probe = ANY (study) AS target, rating FROM trials')`)
	r = buildReport(t, conn, report.Request{Dataset: "rated", Fits: []string{"bare"}})
	r.lacksOnly(nil)
	r.says("ROC", "over single answers")
	r.plots("ROC", where{"series": "people"}, "x,y", "SELECT false_alarm_rate, hit_rate FROM roc('bare')")
}

// A published table has proportions, and no counts to rest an interval on.
func TestReportOfProportions(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA printed; SET search_path = printed;
		CREATE TABLE features AS SELECT i AS stimulus, i / 4.0 AS x FROM generate_series(1, 8) AS i;
		CREATE TABLE exemplars AS SELECT stimulus, (stimulus > 4)::int AS category FROM features;
		CREATE TABLE judgments AS SELECT stimulus, response, abs(1 - response - stimulus / 9.0) AS n FROM features, generate_series(0, 1) AS response;
		SELECT * FROM fit('gcm', model => 'gcm', dataset => 'printed', objective => 'rmsd');
		SELECT * FROM fit('prototype', model => 'prototype', dataset => 'printed', objective => 'rmsd')`)
	r := buildReport(t, conn, report.Request{Dataset: "printed"})
	r.lacksOnly(nil)
	r.plots("Choices by stimulus", where{"series": "people"}, "x,y,y_low,n", "SELECT stimulus, n, NULL, NULL FROM judgments WHERE response = 0")
	r.plots("The answer", nil, "y,x", "SELECT fit, rmsd FROM models.fits")
	r.says("The answer", queryText(t, conn, "SELECT fit || ' has the least RMSD, ' || round(rmsd::numeric, 4) FROM models.fits ORDER BY rmsd LIMIT 1"))
}
