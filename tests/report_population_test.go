package tests

import (
	"testing"

	"catdb/internal/report"
)

const reportPopulation = `; CREATE VIEW grid.aged AS SELECT *, 20 + participant AS age FROM grid.judgments;
	SELECT * FROM fit('population', model => 'gcm', dataset => 'grid', judgments => 'aged', population => 'participant', covariates => 'age')`

func TestReportOfAPopulation(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportPeople+reportPopulation)
	r := buildReport(t, conn, report.Request{Dataset: "grid", Fits: []string{"population"}})
	r.lacksOnly(nil)
	r.plots("The population", where{"panel": "attention, x", "series": "people"}, "label,x,x_low,y",
		"SELECT grp, value, lower, (rank() OVER (ORDER BY value) - 0.5) / 12 FROM models.coordinates WHERE parameter = 'attention' AND element = 'x'")
	// One SD above the mean. Of two shares that sum to 0, each has half the variance.
	for panel, variance := range map[string]string{"sensitivity": "1", "attention, x": "0.5"} {
		r.plots("The population", where{"panel": panel, "series": "population", "y": "0.8413447461"}, "x", `
			SELECT sum(value * CASE term WHEN 'sd' THEN sqrt(`+variance+`) ELSE 1 END) FROM models.population
			WHERE term IN ('mean', 'sd') AND '`+panel+`' LIKE concat_ws(', ', parameter, element) || '%'`)
	}
	r.plots("Effects", where{"panel": "Each unit of age"}, "y,x,x_low,x_high",
		"SELECT concat_ws(', ', parameter, element), value, lower, upper FROM models.population WHERE term = 'age' AND coalesce(element, '') NOT IN ('y', 'B')")
	r.plots("People against their posterior predictions", nil, "label,x,y", `
		SELECT grp, sum(n * probability) / sum(n)::float8, sum(n * observed) / sum(n)::float8
		FROM models.predictions AS p JOIN grid.exemplars AS e ON p.stimulus = e.stimulus::text AND p.category = e.category WHERE fit = 'population' GROUP BY 1`)
	const title = "People against new, simulated people"
	r.plots(title, where{"series": "people", "y": "6"}, "label,x", "SELECT participant, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 FROM grid.judgments WHERE stimulus = 6 GROUP BY 1")
	r.plots(title, where{"series": "simulated people"}, "y,x", `SELECT stimulus, avg(share) FROM (
		SELECT stimulus, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 AS share FROM simulate('population', participants => 1000) GROUP BY grp, participant, stimulus) AS s GROUP BY 1`)
	expectText(t, conn, "SELECT count(DISTINCT (grp, participant)) FROM simulate('population', participants => 1000)", "1000")
}
