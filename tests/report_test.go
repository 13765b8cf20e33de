package tests

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report"
)

const reportCategories = `CREATE SCHEMA shapes;
	CREATE TABLE shapes.features AS SELECT i AS stimulus, i % 3 + sin(i) / 2 AS x, (i % 3) % 2 + cos(7 * i) AS y FROM generate_series(1, 45) AS i;
	CREATE TABLE shapes.labels AS SELECT stimulus, chr(65 + stimulus % 3) AS category FROM shapes.features;
	CREATE TABLE shapes.judgments AS SELECT participant, stimulus, chr(65 + c) AS response,
		((1 + participant % 3 + stimulus % 4) * 6 * exp(-abs(x - c) - abs(y - c % 2) / 2))::int AS n
		FROM shapes.features, generate_series(0, 2) AS c, generate_series(1, 8) AS participant;
	SELECT * FROM fit('prototype', model => 'classic_prototype', dataset => 'shapes');
	SELECT * FROM fit('gcm', model => 'gcm', dataset => 'shapes');
	SELECT * FROM fit('each', model => 'gcm', dataset => 'shapes', group_by => 'participant')`

func TestReportOfALaboratoryStudy(t *testing.T) {
	s := startServer(t)
	admin := s.connect(t)
	mustExec(t, admin, reportCategories+"; CREATE USER student PASSWORD 'secret' IN ROLE reader")
	conn := s.connectAs(t, "student", "secret")
	r := buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"prototype", "gcm"}, By: []string{"participant"}})
	r.lacksOnly(nil)
	r.has("Stimulus space", "Choices by stimulus", "Choices by participant", "Observed against predicted", "Confusion matrices", "Worst-fitted stimuli", "Attention weights")

	const ranked = " FROM compare(ARRAY['prototype', 'gcm'])"
	r.says("The answer", queryText(t, conn, `SELECT format('gcm is clearly best, by how well it predicts held-out people: it leads the next, prototype, by %s in log-likelihood',
		round(delta::numeric, (delta < 100)::int))`+ranked+" WHERE rank = 2 AND delta > 2 * delta_se"))
	r.plots("The answer", where{"panel": "Fit to the answers", "series": ""}, "y,x", "SELECT fit, score / n"+ranked)
	r.plots("The answer", where{"series": "guessing"}, "x", "SELECT ln(3)")
	r.plots("The answer", where{"series": "noise ceiling"}, "x", `
		WITH counts AS (SELECT stimulus, sum(n)::int AS c, (sum(sum(n)) OVER (PARTITION BY stimulus))::int AS total FROM shapes.judgments GROUP BY stimulus, response),
		entropies AS (SELECT total, least(sum(c::float8 / total / i), ln(3)) AS h FROM counts JOIN generate_series(1, 5000) AS i ON i >= c AND i < total GROUP BY stimulus, total)
		SELECT sum(h * total) / sum(total) FROM entropies`)
	r.plots("The answer", where{"panel": "Distance behind the best", "y": "prototype"}, "x,x_low,x_high",
		fmt.Sprintf("SELECT delta, delta - %g * delta_se, delta + %[1]g * delta_se%s WHERE rank = 2", tOf8, ranked))

	const ofB = "SELECT stimulus, participant, stimulus, (response = 'B')::int FROM shapes.judgments JOIN generate_series(1, 50) AS answer ON answer <= n"
	r.says("Choices by stimulus", "intervals over people")
	r.plots("Choices by stimulus", where{"panel": "Response “B”", "series": "people"}, "x,y,y_low,y_high", withIntervals(ofB, tOf8))
	r.plots("Choices by stimulus", where{"panel": "Response “B”", "series": "prototype"}, "x,y", "SELECT stimulus, probability FROM predict('prototype') WHERE category = 'B'")
	r.plots("Choices by participant", where{"panel": "Accuracy", "series": "people"}, "x,y,n",
		"SELECT participant, sum(n * (response = category)::int)::float8 / sum(n)::float8, sum(n) FROM shapes.judgments JOIN shapes.labels USING (stimulus) GROUP BY 1")
	r.plots("Choices by participant", where{"panel": "Response “C”", "series": "gcm"}, "x,y", `SELECT participant, sum(n * probability) / sum(n)::float8
		FROM shapes.judgments AS j JOIN predict('gcm') AS p ON p.stimulus = j.stimulus::text AND category = 'C' GROUP BY 1`)
	r.plots("Observed against predicted", where{"panel": "gcm", "series": ""}, "x,y", "SELECT probability, observed FROM models.predictions WHERE fit = 'gcm'")

	r.plots("Stimulus space", where{"panel": "Response “B”", "series": "people's answers"}, "label,x,y,value",
		"SELECT stimulus, x, y, sum(n * (response = 'B')::int)::float8 / sum(n)::float8 FROM shapes.judgments JOIN shapes.features USING (stimulus) GROUP BY 1, 2, 3")
	r.plots("Stimulus space", where{"panel": "Response “B”", "series": "exemplar of “C”"}, "x,y", "SELECT x, y FROM shapes.features JOIN shapes.labels USING (stimulus) WHERE category = 'C'")
	ground := r.plotted("Stimulus space", where{"panel": "Response “B”", "series": "gcm"}, "x,y")
	for _, cell := range [][]string{ground[5], ground[700]} {
		r.plots("Stimulus space", where{"panel": "Response “B”", "x": cell[0], "y": cell[1]}, "value", "SELECT (predict_proba('gcm', ARRAY["+cell[0]+", "+cell[1]+"]::float8[]))[2]")
	}

	r.plots("Confusion matrices", where{"panel": "People"}, "y,x,value", `SELECT category, response, sum(n)::float8 / sum(sum(n)) OVER (PARTITION BY category)
		FROM shapes.judgments JOIN shapes.labels USING (stimulus) GROUP BY category, response`)
	r.plots("Confusion matrices", where{"panel": "prototype"}, "y,x,value", `
		SELECT l.category, p.category, sum(probability * n) / sum(n)::float8 FROM shapes.judgments AS j JOIN shapes.labels AS l USING (stimulus)
		JOIN predict('prototype') AS p ON p.stimulus = j.stimulus::text GROUP BY 1, 2`)
	r.plots("Attention weights", nil, "y,x,x_low,x_high", "SELECT element, value, lower, upper FROM models.parameters WHERE fit = 'gcm' AND parameter = 'attention'")
	worst := queryText(t, conn, "SELECT stimulus FROM models.predictions WHERE fit = 'gcm' AND observed > 0 GROUP BY 1 ORDER BY sum(n * observed * ln(observed / probability)) DESC LIMIT 1")
	if got := r.part("Worst-fitted stimuli").Tables[0].Rows[0].Cells[0]; got != worst {
		t.Errorf("the worst stimulus is %s, not %s", worst, got)
	}
	if got := r.part("Methods").Passages[0].Text; got != queryText(t, conn, "SELECT * FROM methods('gcm')") {
		t.Errorf("methods: %s", got)
	}

	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"each"}})
	r.lacksOnly(nil)
	const weights = " FROM models.parameters WHERE fit = 'each' AND parameter = 'attention'"
	r.plots("Attention weights", where{"series": ""}, "y,x", "SELECT element, median(value)"+weights+" GROUP BY element")
	r.plots("Attention weights", where{"series": "one group"}, "label,y,x", "SELECT grp, element, value"+weights)

	// A fit holds its data, so only --by needs the tables.
	mustExec(t, admin, `SELECT * FROM fit('few', model => 'gcm', dataset => 'shapes', judgments => 'SELECT * FROM judgments WHERE participant = 1');
		DROP TABLE shapes.features; DROP TABLE shapes.labels; UPDATE shapes.judgments SET n = n + 1 WHERE stimulus = 3`)
	r = buildReport(t, conn, report.Request{Dataset: "shapes", By: []string{"participant"}})
	r.lacksOnly(map[string]string{"The answer": "different judgments", "Choices by participant": "have changed since"})
	if got := len(r.plotted("The answer", where{"panel": "Distance behind the best"}, "y")); got != 3 {
		t.Errorf("%d fits were compared, of the 3 that can be", got)
	}
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"few"}})
	r.says("Choices by stimulus", "intervals over single answers")
	r.plots("Choices by stimulus", where{"panel": "Response “A”", "series": "people"}, "x,y_high", `
		SELECT stimulus, (2 * n * p + 3.841458821 + sqrt(3.841458821 * (3.841458821 + 4 * n * p * (1 - p)))) / (2 * (n + 3.841458821))
		FROM (SELECT stimulus, n, observed AS p FROM models.predictions WHERE fit = 'few' AND category = 'A') AS cells`)
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"gcm"}})
	r.plots("Confusion matrices", where{"panel": "People"}, "y,x,value", `
		WITH totals AS (SELECT stimulus, category AS response, round(observed * n) AS n FROM models.predictions WHERE fit = 'gcm'),
		tops AS (SELECT stimulus, own.response, (array_agg(other.response ORDER BY other.n - (other.response = own.response)::int DESC, other.response))[1] AS top
			FROM totals AS own JOIN totals AS other USING (stimulus) GROUP BY 1, 2)
		SELECT top, response, sum(n)::float8 / sum(sum(n)) OVER (PARTITION BY top) FROM totals JOIN tops USING (stimulus, response) GROUP BY top, response`)
}

// Twelve people sort a grid by a line, each at an angle of their own, in two blocks.
const reportPeople = `CREATE SCHEMA grid;
	CREATE TABLE grid.features AS SELECT i AS stimulus, (i % 4)::float8 AS x, (i / 4)::float8 AS y FROM generate_series(0, 15) AS i;
	CREATE TABLE grid.exemplars AS SELECT stimulus, CASE WHEN x + y > 3 THEN 'A' ELSE 'B' END AS category FROM grid.features WHERE x + y <> 3;
	CREATE TABLE grid.judgments AS SELECT participant, block, stimulus, response,
		(1 + 20 / (1 + exp(side * block * (cos(participant / 8.0) * (x - 1.5) + sin(participant / 8.0) * (y - 1.5)))))::int AS n
		FROM grid.features, (VALUES ('A', -1), ('B', 1)) AS r(response, side), generate_series(1, 12) AS participant, generate_series(1, 2) AS block;
	SELECT * FROM fit('gcm', model => 'gcm', dataset => 'grid', group_by => 'participant', intervals => false);
	SELECT * FROM fit('prototype', model => 'prototype', dataset => 'grid', group_by => 'participant', intervals => false)`

func TestReportOfEachPerson(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportPeople)
	r := buildReport(t, conn, report.Request{Dataset: "grid", By: []string{"block"}})
	r.lacksOnly(nil)
	mustExec(t, conn, "CREATE TABLE ranked AS SELECT * FROM compare(ARRAY['gcm', 'prototype'])")
	if strings.Contains(r.page, "intervals =&gt; false") || strings.Contains(r.page, "has warnings") || strings.Contains(r.page, "Lines through the dots") {
		t.Error("the page warns of the intervals that were not asked for, or says that it draws them")
	}
	const title = "Each person's best model"
	r.plots(title, where{"panel": "Best fit"}, "y,x", "SELECT fit, groups_won FROM ranked WHERE is_total")
	r.plots(title, where{"panel": "Paired differences"}, "label,series,x", `
		SELECT grp, 'best fitted by ' || min(fit) FILTER (WHERE rank = 1), sum(CASE WHEN fit = (SELECT fit FROM ranked WHERE is_total AND rank = 1) THEN -score ELSE score END)
		FROM ranked WHERE NOT is_total GROUP BY grp`)
	r.says("The answer", queryText(t, conn, "SELECT format('%s%% of people follow %s', round(100 * frequency), fit) FROM ranked WHERE is_total ORDER BY frequency DESC LIMIT 1"))
	r.plots("Choices by block", where{"panel": "Accuracy", "series": "people"}, "x,y",
		"SELECT block, sum(n * (response = category)::int)::float8 / sum(n)::float8 FROM grid.judgments JOIN grid.exemplars USING (stimulus) GROUP BY 1")

	winner := queryText(t, conn, "SELECT fit FROM ranked WHERE grp = '7' AND rank = 1")
	r.plots("Each person's boundary", where{"panel": "7: " + winner, "series": "people's answers"}, "x,y,value",
		"SELECT x, y, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 FROM grid.judgments JOIN grid.features USING (stimulus) WHERE participant = 7 GROUP BY 1, 2")
	line := r.plotted("Each person's boundary", where{"panel": "7: " + winner, "series": "boundary"}, "x,y")
	for _, at := range [][]string{line[0], line[len(line)/2], line[len(line)-1]} {
		expectNear(t, conn, 0.5, 0.005, "SELECT (predict_proba($1, ARRAY["+at[0]+", "+at[1]+"]::float8[], '7'))[1]", winner)
	}

	mustExec(t, conn, `SELECT * FROM fit('a', model => 'gcm', dataset => 'grid', group_by => 'block', dimensions => 'x');
		SELECT * FROM fit('b', model => 'prototype', dataset => 'grid', group_by => 'block', dimensions => 'x')`)
	r = buildReport(t, conn, report.Request{Dataset: "grid", Fits: []string{"a", "b"}})
	r.lacksOnly(nil)
	r.plots("Best model in each group", nil, "series,y,x", "SELECT fit, grp, delta FROM compare(ARRAY['a', 'b']) WHERE NOT is_total")
	r.plots("Stimulus space", where{"panel": "block: 2", "series": "people"}, "x,y",
		"SELECT x, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 FROM grid.judgments JOIN grid.features USING (stimulus) WHERE block = 2 GROUP BY 1")

	// Models that the report knows nothing of, of which one reads no features. Twelve conditions are too many, so panels go by the first column.
	mustExec(t, conn, "CREATE VIEW grid.parted AS SELECT *, stimulus % 6 AS part FROM grid.judgments")
	strategies := []string{"guessing", "rule", "linear_bound"}
	for _, model := range strategies {
		mustExec(t, conn, "SELECT * FROM fit($1, model => $1, dataset => 'grid', group_by => 'participant,block', intervals => false)", model)
		mustExec(t, conn, "SELECT * FROM fit($1 || ' in parts', model => $1, dataset => 'grid', judgments => 'parted', group_by => 'block,part', intervals => false)", model)
	}
	r = buildReport(t, conn, report.Request{Dataset: "grid", Fits: strategies})
	r.lacksOnly(nil)
	r.plots("Each person's best model in each condition", nil, "x,y,series",
		"SELECT split_part(grp, '/', 1), split_part(grp, '/', 2), fit FROM compare(ARRAY['guessing', 'rule', 'linear_bound']) WHERE rank = 1 AND NOT is_total")
	line = r.plotted("Each person's boundary", where{"panel": "6/2: linear_bound", "series": "boundary"}, "x,y")
	expectNear(t, conn, 0.5, 0.005, "SELECT (predict_proba('linear_bound', ARRAY["+line[9][0]+", "+line[9][1]+"]::float8[], '6/2'))[1]")
	for _, fit := range []string{"guessing in parts", "rule in parts"} {
		r = buildReport(t, conn, report.Request{Dataset: "grid", Fits: []string{fit}})
		r.lacksOnly(nil)
		r.plots("Choices by stimulus", where{"panel": "block: 2", "series": "people"}, "x,y",
			"SELECT stimulus, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 FROM grid.judgments WHERE block = 2 GROUP BY 1")
	}
}

// Two layers describe 120 pictures in three categories, and people agree on some more than on others.
const reportPictures = `CREATE SCHEMA pictures; SET search_path = pictures;
	CREATE TABLE labels AS SELECT i AS stimulus, chr(65 + i % 3) AS category FROM generate_series(1, 120) AS i;
	CREATE TABLE deep AS SELECT stimulus, array_agg((stimulus % 3 = d)::int + sin(stimulus * (d + 7)) / 2 ORDER BY d) AS features FROM labels, generate_series(0, 5) AS d GROUP BY 1;
	CREATE TABLE shallow AS SELECT stimulus, array_agg((stimulus % 3 = d)::int + sin(stimulus * (d + 11)) ORDER BY d) AS features FROM labels, generate_series(0, 5) AS d GROUP BY 1;
	CREATE TABLE judgments AS SELECT stimulus, chr(65 + (stimulus + slip) % 3) AS response, (ARRAY[40 - stimulus % 17 - stimulus % 5, stimulus % 17, stimulus % 5])[slip + 1] AS n
		FROM labels, generate_series(0, 2) AS slip;
	CREATE TABLE simulated AS SELECT * FROM dimensionality_simulation(ARRAY['complex'], ARRAY[2, 4], ARRAY[4, 8], draws => 4);
	SELECT * FROM fit('deep classic', model => 'classic_prototype', dataset => 'pictures', features => 'deep', folds => 5);
	SELECT * FROM fit('deep exemplar', model => 'exemplar', dataset => 'pictures', features => 'deep', folds => 5);
	SELECT * FROM fit('shallow classic', model => 'classic_prototype', dataset => 'pictures', features => 'shallow', folds => 5)`

func greyPicture(t *testing.T) []byte {
	t.Helper()
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 600, 300))); err != nil {
		t.Fatal(err)
	}
	return picture.Bytes()
}

func TestReportOfManyPictures(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportPictures)
	mustExec(t, conn, "CREATE TABLE images AS SELECT stimulus, $1::bytea AS image FROM labels", greyPicture(t))
	r := buildReport(t, conn, report.Request{Dataset: "pictures"})
	r.lacksOnly(nil)
	r.has("Fit by representation and model", "From clear to ambiguous", "Observed against predicted", "Entropy of the judgments", "Rank correlation by ambiguity",
		"Second-best accuracy", "Confusion matrices", "LDA projections", "Dimensionality simulation", "Worst-fitted stimuli")

	r.plots("Fit by representation and model", nil, "series,x,y", "SELECT model, features, heldout_nll / n FROM models.fits")
	mustExec(t, conn, `CREATE VIEW entropies AS SELECT stimulus, -sum((n + 1) / 43::float8 * ln((n + 1) / 43::float8)) AS h FROM judgments GROUP BY 1`)
	r.plots("Entropy of the judgments", where{"series": ""}, "y", `SELECT count(*) FROM (
		SELECT (h - min(h) OVER ()) / (max(h) OVER () - min(h) OVER ()) AS h FROM entropies) AS scaled GROUP BY least(floor(h * 30), 29)`)
	shown := r.plotted("From clear to ambiguous", where{"series": "people", "y": "A"}, "label,panel")
	for i, end := range map[int]string{0: "min", len(shown) - 1: "max"} {
		expectText(t, conn, "SELECT abs(h - (SELECT "+end+"(h) FROM entropies)) < 1e-9, 'Entropy ' || round(h::numeric, 2) FROM entropies WHERE stimulus = "+shown[i][0], "t|"+shown[i][1])
	}
	r.plots("From clear to ambiguous", where{"series": "people", "label": shown[2][0]}, "y,x", "SELECT response, n / 40::float8 FROM judgments WHERE stimulus = "+shown[2][0])
	r.plots("From clear to ambiguous", where{"series": "deep classic", "label": shown[2][0]}, "y,x",
		"SELECT category, heldout_probability FROM models.predictions WHERE fit = 'deep classic' AND stimulus = '"+shown[2][0]+"'")
	for title, band := range map[string]string{"All stimuli": "all", "Low entropy": "low", "High entropy": "high"} {
		from := " FROM evaluate('deep classic', heldout => true) WHERE band = '" + band + "'"
		r.plots("Rank correlation by ambiguity", where{"panel": title, "y": "deep classic"}, "x,x_low", "SELECT spearman, spearman - 1.959964 * spearman_se"+from)
		r.plots("Rank correlation by ambiguity", where{"panel": title, "series": "noise ceiling"}, "x", "SELECT noise_ceiling"+from)
		r.plots("Second-best accuracy", where{"panel": title, "y": "deep classic"}, "x", "SELECT second_best_accuracy"+from)
	}
	expectText(t, conn, `WITH ranks AS (
			SELECT stimulus, 2 * rank() OVER (PARTITION BY stimulus ORDER BY observed) + count(*) OVER (PARTITION BY stimulus, observed) AS a,
				rank() OVER (PARTITION BY stimulus ORDER BY probability) AS b FROM models.predictions WHERE fit = 'deep classic'
		), each_one AS (SELECT corr(a, b) AS r FROM ranks GROUP BY stimulus)
		SELECT abs(stddev_samp(r) / sqrt(count(r)) - (SELECT spearman_se FROM evaluate('deep classic', threshold => 0) WHERE band = 'all')) < 1e-12 FROM each_one`, "t")
	r.says("Observed against predicted", "intervals over stimuli")
	r.plots("Observed against predicted", where{"panel": "deep classic", "series": "mean observed"}, "x,y", `
		SELECT avg(heldout_probability), avg(observed) FROM models.predictions WHERE fit = 'deep classic' GROUP BY floor(10 * heldout_probability)`)
	const halves = "SELECT stimulus, category FROM (SELECT *, row_number() OVER (PARTITION BY category ORDER BY md5(stimulus::text)) AS place FROM labels) AS dealt WHERE place % 2 = "
	r.plots("LDA projections", where{"panel": "deep"}, "label,series,x,y", `SELECT h.stimulus, category, features[1], features[2]
		FROM lda(dataset => 'pictures', features => 'deep', labels => '`+halves+`1') AS l JOIN (`+halves+`0) AS h ON l.stimulus = h.stimulus::text`)
	r.plots("Dimensionality simulation", nil, "panel,x,y,value", "SELECT structure, dimensions, size, 100 * (exemplar_accuracy - prototype_accuracy) FROM simulated")
}

const reportLists = `CREATE SCHEMA lists;
	CREATE TABLE lists.features AS SELECT i::text AS stimulus, sin(i) AS x, cos(3 * i) AS y FROM generate_series(0, 10) AS i;
	CREATE TABLE lists.trials AS SELECT *, probe = ANY (study) AS old, (trial * 7919 % 101 < CASE WHEN probe = ANY (study) THEN 80 ELSE 25 END) AS response
		FROM (SELECT trial, trial % 4 AS block, trial % 29 AS participant, (trial % 7)::text AS probe,
			(ARRAY[(trial % 5)::text, (trial % 8)::text, (trial % 2)::text])[1:1 + trial % 3] AS study FROM generate_series(1, 3000) AS trial) AS design;
	SELECT * FROM fit('summed', model => 'gcm_recognition', dataset => 'lists', params => '{"shape": 1.5}')`

func TestReportOfRecognition(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportLists)
	request := report.Request{Dataset: "lists", By: []string{"block", "participant", "trial", "mood"}}
	r := buildReport(t, conn, request)
	r.lacksOnly(map[string]string{"Hits and false alarms by mood": "choose from"})

	const (
		trials  = " FROM lists.trials JOIN (SELECT study, probe, p_yes FROM models.list_predictions) AS p USING (study, probe) "
		correct = ", avg((response = old)::int)::float8" + trials
		lag     = "SELECT CASE probe WHEN study[3] THEN '0' WHEN study[2] THEN '1' WHEN study[1] THEN '2' ELSE 'lure' END"
	)
	r.plots("Accuracy by list length", where{"panel": "Lures", "series": "people"}, "x,y,y_low,y_high",
		withIntervals("SELECT cardinality(study), participant, concat(study, probe), (NOT response)::int FROM lists.trials WHERE NOT old", tOf29))
	r.plots("Accuracy by list length", where{"panel": "Lures", "series": "summed"}, "x,y", "SELECT cardinality(study), avg(1 - p_yes)"+trials+"WHERE NOT old GROUP BY 1")
	r.plots("Accuracy by lag", where{"panel": "Lists of 3", "series": "people"}, "x,y", lag+correct+"WHERE cardinality(study) = 3 GROUP BY 1")
	r.plots("Accuracy by lag and block", where{"panel": "Lists of 3, block: 2", "series": "people"}, "x,y", lag+correct+"WHERE cardinality(study) = 3 AND block = 2 GROUP BY 1")
	for panel, kind := range map[string]string{"Hits": "WHERE old", "False alarms": "WHERE NOT old"} {
		const yes = ", avg(response::int)::float8" + trials
		r.plots("Hits and false alarms by block", where{"panel": panel, "series": "people"}, "x,y", "SELECT block"+yes+kind+" GROUP BY 1")
		r.plots("Hits and false alarms by block", where{"panel": panel, "series": "summed"}, "x,y", "SELECT block, avg(p_yes)"+trials+kind+" GROUP BY 1")
		r.plots("Hits and false alarms by participant", where{"panel": panel, "series": "people"}, "x,y", "SELECT participant"+yes+kind+" GROUP BY 1")
		r.plots("Hits and false alarms by trial", where{"panel": panel, "series": "people"}, "x,y",
			"SELECT ((trial - 1) / 300 * 300 + 1) || ' to ' || ((trial - 1) / 300 * 300 + 300)"+yes+kind+" GROUP BY 1")
	}
	r.plots("Observed against predicted", where{"series": "lure"}, "x,y", "SELECT 1 - p_yes, 1 - observed FROM models.list_predictions WHERE NOT target")
	r.plots("Observed against predicted", where{"series": "lag 0"}, "x,y", "SELECT p_yes, observed FROM models.list_predictions WHERE probe = study[cardinality(study)]")
	r.plots("Observed against predicted, by block", where{"series": "block: 1"}, "x,y",
		"SELECT avg(CASE WHEN old THEN p_yes ELSE 1 - p_yes END)"+correct+"WHERE block = 1 GROUP BY study, probe")
	middle := r.plotted("Similarity curve", nil, "x")[30][0]
	r.plots("Similarity curve", where{"x": middle}, "y", "SELECT exp(-value * "+middle+"::float8 ^ 1.5) FROM models.parameters WHERE parameter = 'sensitivity'")

	mustExec(t, conn, "DROP TABLE lists.trials")
	request.By = request.By[:1]
	buildReport(t, conn, request).lacksOnly(map[string]string{"Hits and false alarms by block": "trials"})
}

func TestReportKeepsNamesAsText(t *testing.T) {
	const name = `<img src=x onerror=alert(1)></text></svg><script>'";\--&]]>`
	const dataset = `a"<img src=x>';--`
	conn, schema := startServer(t).connect(t), pgx.Identifier{dataset}.Sanitize()
	mustExec(t, conn, "CREATE SCHEMA "+schema+"; SET search_path = "+schema)
	mustExec(t, conn, `CREATE TABLE features AS SELECT $1 || i AS stimulus, sin(i) AS "<img src=x>", cos(5 * i) AS y FROM generate_series(1, 9) AS i`, name)
	mustExec(t, conn, "CREATE TABLE exemplars AS SELECT $1::text AS condition, stimulus, $1 || chr(1) || (y > 0) AS category FROM features", name)
	mustExec(t, conn, `CREATE TABLE judgments AS SELECT DISTINCT a.condition, a.stimulus, b.category AS response,
		CASE WHEN a.category = b.category THEN 900 ELSE 2 + 800 * (right(a.stimulus, 1)::int % 2) END AS n FROM exemplars AS a, exemplars AS b`)
	for _, model := range []string{"gcm", "prototype"} {
		mustExec(t, conn, "SELECT * FROM fit($1, model => $2, dataset => $3, group_by => 'condition')", name+model, model, dataset)
	}
	mustExec(t, conn, "CREATE TABLE images AS SELECT stimulus, CASE WHEN stimulus LIKE '%9' THEN $1::bytea ELSE $2::bytea END AS image FROM features",
		[]byte(name), greyPicture(t))
	mustExec(t, conn, "RESET search_path")

	r := buildReport(t, conn, report.Request{Dataset: dataset, By: []string{"condition", name}})
	r.lacksOnly(map[string]string{"Worst-fitted stimuli": "not a PNG", "Choices by " + name: "choose from"})
	if got := r.plotted("Choices by condition", where{"series": name + "gcm", "panel": "Accuracy"}, "x"); len(got) != 1 || got[0][0] != name {
		t.Errorf("the CSV names the condition %q", got)
	}
	for _, file := range r.files {
		if !regexp.MustCompile(`^[a-z0-9-]+\.(svg|csv)$`).MatchString(file.Name) {
			t.Errorf("a file is named %q", file.Name)
		}
	}
	rows := r.part("Worst-fitted stimuli").Tables[0].Rows
	for markup, want := range map[string]int{"<img src=x": 0, "<script": 1, `<img src="data:image/png`: len(rows) - 1, "</svg>": strings.Count(r.page, "<svg xmlns")} {
		if got := strings.Count(r.page, markup); got != want {
			t.Errorf("the page has %s %d times, want %d", markup, got, want)
		}
	}
	shown := rows[slices.IndexFunc(rows, func(row report.Row) bool { return row.Picture != nil })]
	if size, err := png.DecodeConfig(strings.NewReader(string(shown.Picture))); err != nil || size.Width != 128 || size.Height != 64 {
		t.Errorf("the picture became %v, %v", size, err)
	}
}

func TestReportStaysSmall(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA many;
		CREATE TABLE many.features AS SELECT i AS stimulus, sin(i % 100) + sin(i) / 9 AS x, cos(3 * (i % 100)) + cos(7 * i) / 9 AS y FROM generate_series(1, 1500) AS i;
		CREATE TABLE many.labels AS SELECT stimulus, stimulus % 100 AS category FROM many.features;
		CREATE TABLE many.judgments AS SELECT stimulus, (stimulus + slip) % 100 AS response, 5 - 4 * slip AS n FROM many.features, generate_series(0, 1) AS slip;
		SELECT * FROM fit('many', model => 'classic_prototype', dataset => 'many')`)
	r := buildReport(t, conn, report.Request{Dataset: "many"})
	r.lacksOnly(nil)
	if len(r.page) > 250_000 || !strings.Contains(r.page, "Of 100 categories, only the 20") || !strings.Contains(r.page, "The shades count") {
		t.Errorf("the page has %d bytes, or does not say what it left out", len(r.page))
	}
	r.plots("Observed against predicted", where{"series": ""}, "x_low,y_low,value",
		"SELECT least(floor(25 * probability), 24) / 25, floor(25 * observed) / 25, count(*) FROM models.predictions GROUP BY 1, 2")

	// With no labels, each stimulus goes by its commonest choice, and people take c73 for c9 most.
	mustExec(t, conn, `ALTER TABLE many.labels RENAME TO truth;
		CREATE VIEW many.exemplars AS SELECT stimulus, 'c' || category AS category FROM many.truth;
		CREATE VIEW many.named AS SELECT stimulus, 'c' || response AS response, n FROM many.judgments
			UNION ALL SELECT stimulus, 'c9', 3 FROM many.truth WHERE category = 73;
		SELECT * FROM fit('many', model => 'classic_prototype', dataset => 'many', judgments => 'named', replace => true)`)
	r = buildReport(t, conn, report.Request{Dataset: "many"})
	r.lacksOnly(nil)
	shown := r.part("Confusion matrices").Chart.Panels[0].Y.Names
	if len(shown) != 20 || shown[19] != "c73" || !slices.Contains(shown[:slices.Index(shown, "c10")], "c9") {
		t.Errorf("the matrix has the categories %v", shown)
	}
	r.plots("Entropy of the judgments", where{"y": "1485"}, "x_low", "SELECT (5 / 5.0 + (1 + 1 / 2.0 + 1 / 3.0 + 1 / 4.0 + 1 / 5.0))::float8 / 6")
}

func TestReportCommand(t *testing.T) {
	s := newShell(t)
	s.fails("there is no database", "report", "lists")
	s.run("sql", "-c", reportLists)
	s.prints("wrote page.html", "report", "lists", "-o", "page.html", "--fit", "summed", "--by", "block")
	page, err := os.ReadFile(filepath.Join(s.folder, "page.html"))
	if err != nil || !strings.Contains(string(page), `download="lists-hits-and-false-alarms-by-block.svg"`) {
		t.Errorf("the page lacks its figure: %v", err)
	}
	if addresses := regexp.MustCompile(`https?://[^"]*`).FindAllString(string(page), -1); len(slices.Compact(slices.Sorted(slices.Values(addresses)))) != 2 {
		t.Errorf("the page names more than SVG's namespaces: %q", addresses)
	}
	shared := s.command("report", "lists", "-o", "shared.html", "--figures", "paper/figures")
	shared.Path, shared.Args = "/bin/sh", append([]string{"sh", "-c", `umask 022 && exec "$@"`, "sh"}, shared.Args...)
	if err := shared.Run(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"shared.html", "paper/figures/lists-accuracy-by-lag.svg", "paper/figures/lists-accuracy-by-lag.csv"} {
		if info, err := os.Stat(filepath.Join(s.folder, name)); err != nil || info.Mode().Perm() != 0o644 {
			t.Errorf("%s does not follow the umask: %v, %v", name, info, err)
		}
	}
	for name, width := range map[string]string{"accuracy-by-lag": "183mm", "the-answer": "89mm"} {
		if svg := fileBytes(t, filepath.Join(s.folder, "paper/figures/lists-"+name+".svg")); !bytes.Contains(svg, []byte(` width="`+width+`"`)) {
			t.Errorf("%s is not %s wide: %.200s", name, width, svg)
		}
	}
	s.fails("--figures", "report", "lists", "--figures", "page.html")
	s.fails("choose from summed", "report", "lists", "--fit", "sumed")
	s.fails("those that have are lists", "report", "list")
	s.fails("must end in .html", "report", "lists", "-o", s.db)
}
