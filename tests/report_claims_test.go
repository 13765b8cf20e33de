package tests

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/report"
)

func TestReportUsesHeldoutPredictions(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportCategories+"; SELECT * FROM fit('folded', model => 'gcm', dataset => 'shapes', folds => 3)")
	r := buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"folded"}, By: []string{"participant"}})
	r.plots("The answer", where{"series": ""}, "x", "SELECT heldout_nll / n FROM models.fits WHERE fit = 'folded'")
	r.plots("Observed against predicted", where{"series": ""}, "x", "SELECT heldout_probability FROM models.predictions WHERE fit = 'folded'")
	r.plots("Confusion matrices", where{"panel": "folded"}, "y,x,value", `
		SELECT l.category, p.category, sum(heldout_probability * n) / sum(n)::float8 FROM models.predictions AS p JOIN shapes.labels AS l ON p.stimulus = l.stimulus::text
		WHERE fit = 'folded' GROUP BY 1, 2`)
	r.plots("Choices by participant", where{"panel": "Response “C”", "series": "folded"}, "x,y", `SELECT participant, sum(j.n * heldout_probability) / sum(j.n)::float8
		FROM shapes.judgments AS j JOIN models.predictions AS p ON p.stimulus = j.stimulus::text AND category = 'C' AND fit = 'folded' GROUP BY 1`)
	row := r.part("Observed against predicted").Tables[0].Rows[0].Cells
	expectText(t, conn, "SELECT 'held out', round(rmsd::numeric, 4) FROM evaluate('folded', heldout => true) WHERE band = 'all'", row[1]+"|"+row[2])
	fitted := buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"prototype"}})
	for _, title := range []string{"Choices by stimulus", "Observed against predicted", "Confusion matrices"} {
		r.says(title, "The predictions are held out")
		fitted.says(title, "fitted to these same answers")
	}

	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"folded", "prototype"}})
	if names := r.plotted("Choices by stimulus", where{"panel": "Response “A”", "x": "1"}, "series"); fmt.Sprint(names) != "[[people] [folded (held out)] [prototype]]" {
		t.Errorf("among both kinds, the fits are called %q", names)
	}
	if slices.Contains(r.titles(), "Each person's best model") {
		t.Error("a held-out fit is set against a fitted one for each person")
	}
	mustExec(t, conn, "SELECT * FROM fit('rival', model => 'classic_prototype', dataset => 'shapes', folds => 3)")
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"folded", "rival"}})
	r.plots("Each person's best model", where{"panel": "Paired differences"}, "label,x", `
		SELECT participant, sum(j.n * ln(heldout_probability) * CASE fit WHEN 'folded' THEN 1 ELSE -1 END)
		FROM shapes.judgments AS j JOIN models.predictions AS p ON p.stimulus = j.stimulus::text AND category = response AND fit IN ('folded', 'rival') GROUP BY 1`)

	// QAIC ranks fits to one person, and their folds still give the level.
	for _, model := range []string{"gcm", "prototype"} {
		mustExec(t, conn, "SELECT * FROM fit('one ' || $1, model => $1, dataset => 'shapes', folds => 3, participant => '', intervals => false)", model)
	}
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"one gcm", "one prototype"}})
	r.says("The answer", "by QAIC")
	r.plots("The answer", where{"panel": "Fit to the answers", "series": ""}, "y,x", "SELECT fit, heldout_nll / n FROM models.fits WHERE fit LIKE 'one %'")

	// With people held out, a stimulus has a prediction in each fold, and so none to draw.
	mustExec(t, conn, "SELECT * FROM fit('people', model => 'gcm', dataset => 'shapes', folds => 4, fold_by => 'participant')")
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"people"}})
	r.lacksOnly(nil)
	r.says("Observed against predicted", "fitted to these same answers")

	mustExec(t, conn, reportLists+"; SELECT * FROM fit('folded lists', model => 'gcm_recognition', dataset => 'lists', folds => 3)")
	r = buildReport(t, conn, report.Request{Dataset: "lists", Fits: []string{"folded lists"}})
	r.plots("Accuracy by list length", where{"panel": "Targets", "series": "folded lists"}, "x,y",
		"SELECT cardinality(study), sum(heldout_p_yes * n) / sum(n)::float8 FROM models.list_predictions WHERE fit = 'folded lists' AND target GROUP BY 1")
}

// Nine people answer alike but for their number of slips, and the first few make none.
func TestReportLeavesOutDivergedEstimates(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA line; SET search_path = line;
		CREATE TABLE features AS SELECT i AS stimulus, i / 4.0 AS x FROM generate_series(1, 8) AS i;
		CREATE TABLE exemplars AS SELECT stimulus, (stimulus > 4)::int AS category FROM features;
		CREATE VIEW answers AS SELECT participant, stimulus, category AS response, 30 AS n FROM exemplars, generate_series(1, 9) AS participant
			UNION ALL SELECT participant, stimulus, 1 - category, participant FROM exemplars, generate_series(1, 9) AS participant`)
	sensitivity := func(perfect, where string) []string {
		mustExec(t, conn, `SELECT * FROM fit('each', model => 'gcm', dataset => 'line', group_by => 'participant', params => '{"bias": 0.5}', replace => true,
			judgments => 'SELECT * FROM answers WHERE (n = 30 OR participant > `+perfect+`) AND `+where+`')`)
		return buildReport(t, conn, report.Request{Dataset: "line"}).part("Parameters").Tables[0].Rows[0].Cells
	}

	cells := sensitivity("2", "true")
	// The estimates fall with the slips, so the median is the fifth person's.
	expectText(t, conn, "SELECT round(value::numeric, 2) FROM models.parameters WHERE grp = '5' AND parameter = 'sensitivity'", cells[1])
	if !strings.HasSuffix(cells[2], " or more") || cells[4] != "2" {
		t.Errorf("with two who diverge: %q", cells)
	}
	if cells := sensitivity("5", "true"); cells[1] != "diverged" {
		t.Errorf("with five who diverge: %q", cells)
	}
	if cells := sensitivity("1", "participant < 3"); cells[2] != "diverged" {
		t.Errorf("by itself: %q", cells)
	}
}

// The answers are throws of a die, and the features are noise.
func TestReportFindsNoStructureInNoise(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA noise; SET search_path = noise;
		CREATE TABLE features AS SELECT stimulus, array_agg((hash(concat(stimulus, ' ', d)) % 1000)::float8 / 1000 ORDER BY d) AS features
			FROM generate_series(1, 600) AS stimulus, generate_series(1, 200) AS d GROUP BY stimulus;
		CREATE TABLE exemplars AS SELECT stimulus, stimulus % 3 AS category FROM features;
		CREATE TABLE judgments AS SELECT participant, stimulus, (hash(concat(participant, '/', stimulus)) % 3)::int AS response
			FROM features, generate_series(1, 3) AS participant;
		SELECT * FROM fit('three', model => 'classic_prototype', dataset => 'noise');
		SELECT * FROM fit('one', model => 'classic_prototype', dataset => 'noise', judgments => 'SELECT * FROM judgments WHERE participant = 1')`)

	// Sorted by the commonest of all three answers, the diagonal would be 0.63.
	r := buildReport(t, conn, report.Request{Dataset: "noise", Fits: []string{"three"}})
	cells := r.numbers("Confusion matrices", where{"panel": "People"}, "value")
	if len(cells) != 9 || slices.ContainsFunc(cells, func(share float64) bool { return math.Abs(share-1.0/3) > 0.1 }) {
		t.Errorf("people's matrix is %v", cells)
	}
	// Axes found on the stimuli drawn would set the categories over a standard deviation apart.
	var means []float64
	for _, category := range []string{"0", "1", "2"} {
		means = append(means, stat.Mean(r.numbers("LDA projections", where{"series": category}, "x"), nil))
	}
	if apart := (slices.Max(means) - slices.Min(means)) / stat.StdDev(r.numbers("LDA projections", nil, "x"), nil); !(apart < 0.5) {
		t.Errorf("the projection sets the categories %v standard deviations apart", apart)
	}
	if ceilings := r.plotted("The answer", where{"series": "noise ceiling"}, "x"); ceilings != nil {
		t.Errorf("three answers give the noise ceiling %v", ceilings)
	}

	r = buildReport(t, conn, report.Request{Dataset: "noise", Fits: []string{"one"}})
	r.lacksOnly(nil)
	r.has("Observed against predicted", "LDA projections")
}

// Each stimulus has its own tendency, which no feature explains, and AIC credits the weights with it.
func TestReportRanksAsCompareDoes(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA quirks; SET search_path = quirks;
		CREATE TABLE features AS SELECT stimulus, array_agg((hash(concat(stimulus, ' ', d)) % 1000)::float8 / 1000 ORDER BY d) AS features
			FROM generate_series(1, 120) AS stimulus, generate_series(1, 40) AS d GROUP BY stimulus;
		CREATE TABLE exemplars AS SELECT stimulus, stimulus % 2 AS category FROM features;
		CREATE TABLE judgments AS SELECT stimulus, response, abs(100 * response - 5 - (hash(stimulus::text) % 91)::int) AS n
			FROM features, generate_series(0, 1) AS response;
		SELECT * FROM fit('linear', model => 'linear_prototype', dataset => 'quirks', ridge => 0);
		SELECT * FROM fit('classic', model => 'classic_prototype', dataset => 'quirks')`)
	expectText(t, conn, "SELECT fit FROM models.fits ORDER BY aic LIMIT 1", "linear")
	r := buildReport(t, conn, report.Request{Dataset: "quirks"})
	if first := r.part("Model comparison").Tables[0].Rows[0].Cells; first[1] != "classic" {
		t.Errorf("the first row is %q", first)
	}
	r.says("Model comparison", "stimuli that were held out")
	r.says("Worst-fitted stimuli", "under classic")
	r.says("The answer", "classic ranks first, but predicts no better than guessing.")
}

func TestReportWithholdsTheIntervalsOfAnOutdatedFit(t *testing.T) {
	conn := startServerOn(t, unpackFormat(t, 1).db).connect(t)
	expectText(t, conn, "SELECT count(upper) > 0 FROM models.parameters WHERE fit = 'each'", "t")
	r := buildReport(t, conn, report.Request{Dataset: "line", Fits: []string{"each"}})
	if passages := r.part("Fits").Passages; len(passages) != 1 || !strings.Contains(passages[0].Text, "Call fit again") {
		t.Errorf("the page says %q", passages)
	}
	if columns := r.part("Parameters").Tables[0].Columns; columns[len(columns)-1].Name != "Estimate" {
		t.Errorf("the parameters have the columns %v", columns)
	}
}

// In Medin and Schaffer's design, four stimuli share each corner of any two dimensions.
func TestReportMapsEachSliceOfAFactorialDesign(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA cube; SET search_path = cube;
		CREATE TABLE features AS SELECT i AS stimulus, i % 2 AS a, i / 2 % 2 AS b, i / 4 % 2 * 0.1 AS c, i / 8 * 0.3 AS d FROM generate_series(0, 15) AS i;
		CREATE TABLE exemplars AS SELECT stimulus, CASE WHEN a + b > 0 THEN 'A' ELSE 'B' END AS category FROM features WHERE stimulus % 3 > 0;
		CREATE TABLE judgments AS SELECT stimulus, 'A' AS response, 5 + 9 * (a + b) + stimulus / 4 AS n FROM features UNION ALL SELECT stimulus, 'B', 12 FROM features;
		SELECT * FROM fit('gcm', model => 'gcm', dataset => 'cube', params => '{"attention": "equal"}')`)
	r := buildReport(t, conn, report.Request{Dataset: "cube"})
	r.lacksOnly(nil)
	const title, slice = "Stimulus space", "c = 0.1, d = 0"
	const answers = "SELECT stimulus, a, b, sum(n * (response = 'A')::int)::float8 / sum(n)::float8 FROM judgments JOIN features USING (stimulus) GROUP BY 1, 2, 3"
	r.plots(title, where{"series": "people's answers"}, "label,x,y,value", answers)
	r.plots(title, where{"panel": slice, "series": "exemplar of “A”"}, "x,y", "SELECT a, b FROM features JOIN exemplars USING (stimulus) WHERE category = 'A' AND c > 0 AND d = 0")
	cell := r.plotted(title, where{"panel": slice, "series": "gcm"}, "x,y")[300]
	r.plots(title, where{"panel": slice, "x": cell[0], "y": cell[1]}, "value", "SELECT (predict_proba('gcm', ARRAY["+cell[0]+", "+cell[1]+", 0.1, 0]::float8[]))[1]")
}

// Everyone gives a stimulus the same answer, so only the stimuli vary: 30 of the 60 in each half get an A.
func TestReportTakesManyStimuliForASampleBesidePeople(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA crossed; SET search_path = crossed;
		CREATE TABLE features AS SELECT stimulus, stimulus::float8 AS x FROM generate_series(0, 119) AS stimulus;
		CREATE TABLE exemplars AS SELECT stimulus, CASE WHEN stimulus < 60 THEN 'A' ELSE 'B' END AS category FROM features;
		CREATE TABLE judgments AS SELECT participant, stimulus, stimulus % 2 AS half, CASE WHEN stimulus < 60 THEN 'A' ELSE 'B' END AS response
			FROM features, generate_series(1, 8) AS participant;
		SELECT * FROM fit('one', model => 'prototype', dataset => 'crossed', folds => 2, fold_by => 'participant');
		SELECT * FROM fit('twin', model => 'prototype', dataset => 'crossed', folds => 2, fold_by => 'participant')`)
	r := buildReport(t, conn, report.Request{Dataset: "crossed", By: []string{"half"}})
	r.plots("Choices by half", where{"series": "people", "panel": "Response “A”"}, "x,y,y_low,y_high",
		withIntervals("SELECT half, participant, stimulus, (response = 'A')::int FROM crossed.judgments", tOf8))
	r.says("Choices by half", "over people and stimuli")
	r.says("The answer", "one, twin score the same")
	r.says("Model comparison", "not the folds that the fits were made with")
}

// Among fits that explain nothing, the one with the fewest parameters leads by many standard errors.
func TestReportCrownsNoFitToGuesses(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA coins; SET search_path = coins;
		CREATE TABLE features AS SELECT i AS stimulus, i % 4 AS x, i / 4 AS y FROM generate_series(0, 15) AS i;
		CREATE TABLE exemplars AS SELECT stimulus, x + y > 3 AS category FROM features WHERE stimulus % 3 > 0;
		CREATE TABLE draws AS SELECT participant, stimulus, hash(concat_ws(' ', participant, stimulus, block)) % 100 AS draw
			FROM generate_series(1, 30) AS participant, features, generate_series(1, 6) AS block`)
	for _, c := range []struct {
		share, entropy float64
		finding        string
	}{
		{0.5, 0.693, "no better than guessing, once"},
		{0.8, 0.500, "no better than guessing with a bias"},
	} {
		mustExec(t, conn, fmt.Sprintf(`CREATE OR REPLACE VIEW judgments AS SELECT participant, stimulus, draw < %g AS response FROM draws;
			SELECT * FROM fit_grid('grid', ARRAY['gcm', 'prototype'], dataset => 'coins', group_by => 'participant', intervals => false, replace => true)`, 100*c.share))
		r := buildReport(t, conn, report.Request{Dataset: "coins"})
		if answer := r.part("The answer"); !strings.Contains(answer.Finding, c.finding) || strings.Contains(answer.Context, "follow") || strings.Contains(answer.Context, "changed") {
			t.Errorf("a share of %g gives: %s %s", c.share, answer.Finding, answer.Context)
		}
		if ceiling := r.numbers("The answer", where{"series": "noise ceiling"}, "x")[0]; math.Abs(ceiling-c.entropy) > 0.03 {
			t.Errorf("the noise ceiling is %g, and the true entropy %g", ceiling, c.entropy)
		}
		r.plots("Each person's best model", where{"panel": "Best fit"}, "y", "VALUES ('gcm'), ('prototype')")
	}
	mustExec(t, conn, "DELETE FROM draws WHERE participant = 1")
	buildReport(t, conn, report.Request{Dataset: "coins"}).says("The answer", "answers have changed")
	mustExec(t, conn, "DROP VIEW judgments")
	buildReport(t, conn, report.Request{Dataset: "coins"}).lacksOnly(nil)
}
