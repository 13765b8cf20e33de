package tests

import (
	"math"
	"slices"
	"strings"
	"testing"

	"catdb/internal/report"
	"catdb/internal/report/chart"
)

func (r reported) says(title, words string) {
	r.t.Helper()
	if caption := r.part(title).Caption; !strings.Contains(caption, words) {
		r.t.Errorf("%s does not say %q: %s", title, words, caption)
	}
}

func TestReportUsesHeldoutPredictions(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, reportCategories+"; SELECT * FROM fit('folded', model => 'gcm', dataset => 'shapes', folds => 3)")
	r := buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"folded"}})
	const scores = " FROM evaluate('folded', heldout => true) WHERE band = 'all'"
	r.expect(r.points("Observed against predicted", 0, chart.Cloud, "*"), pointX, "SELECT heldout_probability FROM models.predictions WHERE fit = 'folded' ORDER BY 1")
	r.expect(r.points("Spearman correlation by entropy band", 0, chart.Bars, "*"), pointX, "SELECT spearman"+scores)
	r.expect(r.points("Confusion matrices", 1, chart.Cells, "*"), pointValue, `
		SELECT sum(heldout_probability * n) / sum(n)::float8 FROM models.predictions AS p JOIN shapes.labels AS l ON p.stimulus = l.stimulus::text
		WHERE fit = 'folded' GROUP BY l.category, p.category ORDER BY l.category, p.category`)
	row := r.part("Observed against predicted").Tables[0].Rows[0].Cells
	expectText(t, conn, "SELECT 'held out', round(rmsd::numeric, 4)"+scores, row[1]+"|"+row[2])
	for _, title := range []string{"Observed against predicted", "Spearman correlation by entropy band", "Second-best accuracy", "Confusion matrices"} {
		r.says(title, "The predictions are held out")
		buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"prototype"}}).says(title, "fitted to these same answers")
	}

	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"folded", "prototype"}})
	if names := r.part("Second-best accuracy").Chart.Panels[0].Y.Names; !slices.Equal(names, []string{"folded (held out)", "prototype"}) {
		t.Errorf("among both kinds, the fits are called %q", names)
	}

	// With people held out, a stimulus has a prediction in each fold, and so none to draw.
	mustExec(t, conn, "SELECT * FROM fit('people', model => 'gcm', dataset => 'shapes', folds => 4, fold_by => 'participant')")
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"people"}})
	r.lacksOnly(nil)
	r.says("Observed against predicted", "fitted to these same answers")
	r.expect(r.points("Second-best accuracy", 0, chart.Bars, "*"), pointX, "SELECT second_best_accuracy FROM evaluate('people', heldout => true) WHERE band = 'all'")

	mustExec(t, conn, reportLists+"; SELECT * FROM fit('folded lists', model => 'gcm_recognition', dataset => 'lists', folds => 3)")
	r = buildReport(t, conn, report.Request{Dataset: "lists", Fits: []string{"folded lists"}})
	const targets = "SELECT sum(heldout_p_yes * n) / sum(n)::float8 FROM models.list_predictions WHERE fit = 'folded lists' AND target"
	r.expect(r.points("Accuracy by list length", 0, chart.Dots, "folded lists"), pointY, targets+" GROUP BY cardinality(study) ORDER BY cardinality(study)")
	r.expect(r.points("Hits and false alarms", 0, chart.Dots, "folded lists"), pointX, targets)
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

// The answers are coin tosses, and the features are noise.
func TestReportFindsNoStructureInNoise(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA noise; SET search_path = noise;
		CREATE TABLE features AS SELECT stimulus, array_agg((hash(concat(stimulus, ' ', d)) % 1000)::float8 / 1000 ORDER BY d) AS features
			FROM generate_series(1, 600) AS stimulus, generate_series(1, 200) AS d GROUP BY stimulus;
		CREATE TABLE exemplars AS SELECT stimulus, stimulus % 2 AS category FROM features;
		CREATE TABLE judgments AS SELECT participant, stimulus, (hash(concat(participant, '/', stimulus)) % 2)::int AS response
			FROM features, generate_series(1, 3) AS participant;
		SELECT * FROM fit('three', model => 'classic_prototype', dataset => 'noise');
		SELECT * FROM fit('one', model => 'classic_prototype', dataset => 'noise', judgments => 'SELECT * FROM judgments WHERE participant = 1')`)

	// Sorted by the commonest of all three answers, the diagonal would be 0.75.
	r := buildReport(t, conn, report.Request{Dataset: "noise", Fits: []string{"three"}})
	cells := r.points("Confusion matrices", 0, chart.Cells, "*")
	if len(cells) != 4 || slices.ContainsFunc(cells, func(p chart.Point) bool { return math.Abs(p.Value-0.5) > 0.1 }) {
		t.Errorf("people's matrix is %v", cells)
	}
	// Axes found on the stimuli drawn would put about three quarters on their own category's side.
	var right, all float64
	for _, p := range r.points("LDA projections", 0, chart.Cloud, "*") {
		if all++; p.X > 0 == (p.Y > 0.5) {
			right++
		}
	}
	if !(math.Abs(right/all-0.5) < 0.1) {
		t.Errorf("the projection separates %v of %v stimuli", right, all)
	}
	if ceilings := r.points("Spearman correlation by entropy band", 0, chart.Limits, "*"); ceilings != nil {
		t.Errorf("three answers give the noise ceiling %v", ceilings)
	}

	r = buildReport(t, conn, report.Request{Dataset: "noise", Fits: []string{"one"}})
	r.lacksOnly(map[string]string{
		"Second-best accuracy": "two categories", "Entropy of the judgments": "only one answer",
		"Confusion matrices": "by construction", "Attention weights": "no fit estimates attention",
	})
	if panels := r.part("Spearman correlation by entropy band").Chart.Panels; len(panels) != 1 {
		t.Errorf("single answers have %d entropy bands", len(panels)-1)
	}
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
		SELECT * FROM fit('linear', model => 'linear_prototype', dataset => 'quirks');
		SELECT * FROM fit('classic', model => 'classic_prototype', dataset => 'quirks')`)
	expectText(t, conn, "SELECT fit FROM models.fits ORDER BY aic LIMIT 1", "linear")
	r := buildReport(t, conn, report.Request{Dataset: "quirks"})
	if first := r.part("Model comparison").Tables[0].Rows[0].Cells; first[1] != "classic" {
		t.Errorf("the first row is %q", first)
	}
	r.says("Model comparison", "stimuli that were held out")
	r.says("Worst-fitted stimuli", "under classic")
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
