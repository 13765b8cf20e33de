package tests

import (
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/report"
)

const reportTimes = `CREATE SCHEMA timed;
	CREATE TABLE timed.features AS SELECT i AS stimulus, i::float8 AS x FROM generate_series(1, 4) AS i;
	CREATE TABLE timed.exemplars AS SELECT stimulus, CASE WHEN stimulus < 3 THEN 'A' ELSE 'B' END AS category FROM timed.features;
	CREATE TABLE timed.judgments AS SELECT participant, stimulus, CASE WHEN (category = 'A') = (trial % (3 + 9 * abs(2 * stimulus - 5) / 2) > 0) THEN 'A' ELSE 'B' END AS response,
		0.25 + participant / 50.0 - ln((1 + hash(concat(participant, stimulus, trial)) % 9973) / 9974::float8) / (1 + abs(stimulus - 2.5)) AS rt
		FROM timed.exemplars, generate_series(1, 8) AS participant, generate_series(1, 49) AS trial;
	SELECT * FROM fit('walk', model => 'random_walk', dataset => 'timed', group_by => 'participant', starts => 1, intervals => false)`

func TestReportOfTimes(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportTimes)
	r := buildReport(t, conn, report.Request{Dataset: "timed"})
	r.lacksOnly(nil)
	r.plots("Response times", where{"panel": "The commoner response", "series": "people", "label": "response A, quantile 0.7"}, "x,y,y_high", `
		SELECT stimulus, avg(smooth), avg(smooth) + 2.364624252 * stddev_samp(step) / sqrt(8) FROM (
			SELECT stimulus, percentile_cont(0.7) WITHIN GROUP (ORDER BY rt) AS smooth, percentile_disc(0.7) WITHIN GROUP (ORDER BY rt) AS step
			FROM timed.judgments WHERE response = 'A' AND stimulus < 3 GROUP BY stimulus, participant) AS own GROUP BY 1`)
	r.plots("Response times", where{"panel": "The rarer response", "series": "walk", "label": "response A, quantile 0.1"}, "x,y",
		"SELECT stimulus, avg(rt_10) FROM predict_times('walk') WHERE response = 'A' AND stimulus = '3' GROUP BY 1")
	r.plots("Choices by stimulus", where{"series": "walk"}, "x,y", "SELECT stimulus, avg(probability) FROM predict_times('walk') WHERE response = 'A' GROUP BY 1")

	// Lists that nobody answered twice have no quantiles.
	mustExec(t, conn, `CREATE TABLE timed.trials AS SELECT ARRAY[stimulus::text] AS study, (1 + participant % 4)::text AS probe, response = 'A' AS response, rt FROM timed.judgments;
		SELECT * FROM fit('lists', model => 'random_walk_recognition', dataset => 'timed', starts => 1, intervals => false)`)
	r = buildReport(t, conn, report.Request{Dataset: "timed", Fits: []string{"lists"}})
	r.lacksOnly(nil)
	means, counts := r.numbers("Response times", nil, "y"), r.numbers("Response times", nil, "n")
	expectNear(t, conn, stat.Mean(means, counts), 1e-8, "SELECT avg(rt) FROM timed.trials")
	expectNear(t, conn, stat.Mean(r.numbers("Response times", nil, "x"), counts), 1e-8, "SELECT sum(n * mean_rt) / sum(n)::float8 FROM predict_times('lists')")
}
