package tests

import (
	"testing"

	"catdb/internal/report"
)

// Eight people learn two problems of four stimuli. The second is harder, and two of them stop it early.
const reportLearning = `CREATE SCHEMA learning;
	CREATE TABLE learning.features AS SELECT i AS stimulus, i % 2 AS x, i / 2 AS y FROM generate_series(0, 3) AS i;
	CREATE TABLE learning.judgments AS SELECT participant, problem, participant % 2 AS hand, 10 * trial AS trial, stimulus, feedback,
			CASE WHEN hash(concat(participant, problem, trial)) % 100 < 50 - trial * (3 - problem) / 3 THEN 1 - feedback ELSE feedback END AS response
		FROM (SELECT *, (stimulus % 2 + (problem - 1) * (stimulus / 2)) % 2 AS feedback
			FROM (SELECT *, (trial * 3 + participant) % 4 AS stimulus FROM generate_series(1, 8) AS participant, generate_series(1, 2) AS problem, generate_series(1, 60) AS trial) AS shown
			WHERE problem = 1 OR participant > 2 OR trial <= 40) AS taught;
	SELECT * FROM fit('alcove', model => 'alcove', dataset => 'learning', sequence_by => 'participant,problem', starts => 1, intervals => false);
	SELECT * FROM fit('exemplars', model => 'gcm_learning', dataset => 'learning', sequence_by => 'participant,problem', starts => 1, intervals => false)`

func TestReportOfLearning(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportLearning)
	r := buildReport(t, conn, report.Request{Dataset: "learning", By: []string{"hand"}})
	r.lacksOnly(nil)
	r.says("Learning curves", "blocks of 4 trials")
	r.says("Learning curves", "Some sequences end early")
	const (
		middle   = "(trial / 10 - 1) / 4 * 4 + 2.5"
		together = "Learning curves, with the conditions together"
	)
	observed := withIntervals("SELECT "+middle+", participant, participant, (response = feedback)::int FROM learning.judgments WHERE problem = 1", tOf8)
	r.plots("Learning curves", where{"panel": "problem: 1", "series": "people"}, "x,y,y_low,y_high", observed)
	r.plots(together, where{"panel": "People", "series": "problem: 1"}, "x,y,y_low,y_high", observed)
	const predicted = "SELECT " + middle + ", avg(probability) FROM models.trial_predictions WHERE fit = 'alcove' AND category = feedback AND sequence LIKE '%/2' GROUP BY 1"
	r.plots("Learning curves", where{"panel": "problem: 2", "series": "alcove"}, "x,y", predicted)
	r.plots(together, where{"panel": "alcove", "series": "problem: 2"}, "x,y", predicted)
	r.plots("Learning curves by hand", where{"panel": "hand: 1", "series": "people"}, "x,y",
		"SELECT "+middle+", avg((response = feedback)::int) FROM learning.judgments WHERE hand = 1 GROUP BY 1")
	r.plots("The answer", where{"series": "guessing"}, "x", "SELECT ln(2)")
}
