package tests

import (
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report"
	"catdb/internal/report/chart"
)

// reported is a report of one section, with the page that shows it.
type reported struct {
	t     *testing.T
	conn  *pgx.Conn
	parts []report.Part
	page  string
}

var svgElement = regexp.MustCompile(`(?s)<svg .*?</svg>`)

// buildReport also checks that every figure is well-formed XML with finite coordinates.
func buildReport(t *testing.T, conn *pgx.Conn, request report.Request) reported {
	t.Helper()
	built, err := report.Build(t.Context(), conn, request)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := built.Write(&page); err != nil {
		t.Fatal(err)
	}
	for _, svg := range svgElement.FindAllString(page.String(), -1) {
		decoder := xml.NewDecoder(strings.NewReader(svg))
		for err = nil; err == nil; {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Errorf("a faulty figure (%v): %.300s", err, svg)
		}
	}
	return reported{t, conn, built.Sections[0].Parts, page.String()}
}

func (r reported) part(title string) report.Part {
	r.t.Helper()
	i := slices.IndexFunc(r.parts, func(p report.Part) bool { return p.Title == title })
	if i < 0 {
		r.t.Fatalf("no part %q", title)
	}
	return r.parts[i]
}

// lacksOnly checks which parts have a reason, and that each reason has some words.
func (r reported) lacksOnly(reasons map[string]string) {
	r.t.Helper()
	for _, p := range r.parts {
		if want, expected := reasons[p.Title]; expected != (p.Reason != "") || !strings.Contains(p.Reason, want) {
			r.t.Errorf("%s has the reason %q, want %q", p.Title, p.Reason, want)
		}
	}
}

// points gathers a panel's points of one mark, from the series of a name or with "*" from all.
func (r reported) points(title string, panel int, mark chart.Mark, name string) (points []chart.Point) {
	r.t.Helper()
	p := r.part(title)
	if p.Chart == nil {
		r.t.Fatalf("%s has no figure: %s", title, p.Reason)
	}
	for _, series := range p.Chart.Panels[panel].Series {
		if series.Mark == mark && (name == "*" || series.Name == name) {
			points = append(points, series.Points...)
		}
	}
	return points
}

// expect compares one coordinate of some points with a query's column.
func (r reported) expect(points []chart.Point, of func(chart.Point) float64, sql string) {
	r.t.Helper()
	rows, _ := r.conn.Query(r.t.Context(), sql)
	want, err := pgx.CollectRows(rows, pgx.RowTo[float64])
	if err != nil {
		r.t.Fatalf("%s: %v", sql, err)
	}
	same := slices.EqualFunc(points, want, func(p chart.Point, v float64) bool { return math.Abs(of(p)-v) <= 1e-6*max(1, math.Abs(v)) })
	if !same || len(want) == 0 {
		r.t.Errorf("%s\n gives %v\n drawn %v", sql, want, points)
	}
}

func pointX(p chart.Point) float64     { return p.X }
func pointY(p chart.Point) float64     { return p.Y }
func pointLow(p chart.Point) float64   { return p.Low }
func pointValue(p chart.Point) float64 { return p.Value }

const reportCategories = `CREATE SCHEMA shapes;
	CREATE TABLE shapes.features AS SELECT i AS stimulus, i % 3 + sin(i) / 2 AS x, (i % 3) % 2 + cos(7 * i) AS y FROM generate_series(1, 45) AS i;
	CREATE TABLE shapes.labels AS SELECT stimulus, chr(65 + stimulus % 3) AS category FROM shapes.features;
	CREATE TABLE shapes.judgments AS SELECT participant, stimulus, chr(65 + c) AS response,
		((1 + participant % 3 + stimulus % 4) * 6 * exp(-abs(x - c) - abs(y - c % 2) / 2))::int AS n
		FROM shapes.features, generate_series(0, 2) AS c, generate_series(1, 8) AS participant;
	SELECT * FROM fit('prototype', model => 'classic_prototype', dataset => 'shapes');
	SELECT * FROM fit('gcm', model => 'gcm', dataset => 'shapes');
	SELECT * FROM fit('each', model => 'gcm', dataset => 'shapes', group_by => 'participant')`

func TestReportOfCategorization(t *testing.T) {
	s := startServer(t)
	admin := s.connect(t)
	mustExec(t, admin, reportCategories+"; CREATE USER student PASSWORD 'secret' IN ROLE reader")
	conn := s.connectAs(t, "student", "secret")
	r := buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"prototype", "gcm"}})
	r.lacksOnly(nil)

	const ranked = " FROM compare(ARRAY['prototype', 'gcm']) ORDER BY rank"
	if best := queryText(t, conn, "SELECT fit"+ranked+" LIMIT 1"); best != "gcm" {
		t.Fatalf("the best fit is %s", best)
	}
	r.expect(r.points("Model comparison", 0, chart.Intervals, "*"), pointX, "SELECT delta"+ranked)
	r.expect(r.points("Model comparison", 0, chart.Intervals, "*"), pointLow, "SELECT delta - 2 * delta_se"+ranked)
	r.expect(r.points("Model comparison", 1, chart.Dots, "*"), pointX, "SELECT nll"+ranked)
	r.says("Model comparison", "participants who were held out")
	for panel, band := range []string{"all", "low", "medium", "high"} {
		from := " FROM evaluate('gcm') WHERE band = '" + band + "'"
		r.expect(r.points("Spearman correlation by entropy band", panel, chart.Bars, "*")[:1], pointX, "SELECT spearman"+from)
		r.expect(r.points("Spearman correlation by entropy band", panel, chart.Limits, "*")[:1], pointX, "SELECT noise_ceiling"+from)
		r.expect(r.points("Second-best accuracy", panel, chart.Bars, "*")[:1], pointX, "SELECT second_best_accuracy"+from)
	}
	r.expect(r.points("Entropy of the judgments", 0, chart.Columns, "*"), pointY, `
		WITH counts AS (SELECT stimulus, sum(n)::int AS c, (sum(sum(n)) OVER (PARTITION BY stimulus))::int AS total FROM shapes.judgments GROUP BY stimulus, response),
		entropies AS (SELECT least(sum(c::float8 / total / i), ln(3)) AS h FROM counts JOIN generate_series(1, 5000) AS i ON i >= c AND i < total GROUP BY stimulus),
		scaled AS (SELECT (h - min(h) OVER ()) / (max(h) OVER () - min(h) OVER ()) AS h FROM entropies)
		SELECT count(*)::float8 FROM scaled GROUP BY least(floor(h * 30), 29) ORDER BY least(floor(h * 30), 29)`)
	r.expect(r.points("Confusion matrices", 0, chart.Cells, "*"), pointValue, `
		SELECT sum(n)::float8 / sum(sum(n)) OVER (PARTITION BY category) FROM shapes.judgments JOIN shapes.labels USING (stimulus)
		GROUP BY category, response ORDER BY category, response`)
	r.expect(r.points("Confusion matrices", 2, chart.Cells, "*"), pointValue, `
		SELECT sum(probability * n) / sum(n)::float8 FROM shapes.judgments AS j JOIN shapes.labels AS l USING (stimulus)
		JOIN predict('prototype') AS p ON p.stimulus = j.stimulus::text GROUP BY l.category, p.category ORDER BY l.category, p.category`)
	r.expect(r.points("LDA projections", 0, chart.Cloud, "B"), pointY,
		"SELECT features[2] FROM lda(dataset => 'shapes') WHERE stimulus::int % 3 = 1 ORDER BY md5(stimulus)")
	const attention = " FROM models.parameters WHERE fit = 'gcm' AND parameter = 'attention' ORDER BY element"
	r.expect(r.points("Attention weights", 0, chart.Intervals, "*"), pointX, "SELECT value"+attention)
	r.expect(r.points("Attention weights", 0, chart.Intervals, "*"), pointLow, "SELECT lower"+attention)
	r.expect(r.points("Observed against predicted", 0, chart.Cloud, "*"), pointY, "SELECT observed FROM models.predictions WHERE fit = 'gcm' ORDER BY probability")
	worst := queryText(t, conn, "SELECT stimulus FROM models.predictions WHERE fit = 'gcm' AND observed > 0 GROUP BY 1 ORDER BY sum(n * observed * ln(observed / probability)) DESC LIMIT 1")
	if got := r.part("Worst-fitted stimuli").Tables[0].Rows[0].Cells[0]; got != worst {
		t.Errorf("the worst stimulus is %s, not %s", worst, got)
	}
	if got := r.part("Methods").Passages[0].Text; got != queryText(t, conn, "SELECT * FROM methods('gcm')") {
		t.Errorf("methods: %s", got)
	}

	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"each"}})
	r.lacksOnly(nil)
	r.expect(r.points("Attention weights", 0, chart.Intervals, "*"), pointX,
		"SELECT median(value) FROM models.parameters WHERE fit = 'each' AND parameter = 'attention' GROUP BY element ORDER BY element")
	r.expect(r.points("Second-best accuracy", 0, chart.Bars, "*"), pointX,
		"SELECT sum(second_best_accuracy * second_best_items) / sum(second_best_items)::float8 FROM evaluate('each') WHERE band = 'all'")

	mustExec(t, admin, `SELECT * FROM fit('few', model => 'gcm', dataset => 'shapes', judgments => 'SELECT * FROM judgments WHERE participant = 1');
		DROP TABLE shapes.features; DROP TABLE shapes.labels`)
	r = buildReport(t, conn, report.Request{Dataset: "shapes"})
	r.lacksOnly(map[string]string{"Model comparison": "different judgments", "LDA projections": "features"})
	if got := len(r.points("Model comparison", 1, chart.Dots, "*")); got != 3 {
		t.Errorf("%d fits were compared, of the 3 that can be", got)
	}
	r = buildReport(t, conn, report.Request{Dataset: "shapes", Fits: []string{"gcm"}})
	r.expect(r.points("Confusion matrices", 0, chart.Cells, "*"), pointValue, `
		WITH totals AS (SELECT stimulus, response, sum(n) AS n FROM shapes.judgments GROUP BY 1, 2),
		tops AS (SELECT stimulus, own.response, (array_agg(other.response ORDER BY other.n - (other.response = own.response)::int DESC, other.response))[1] AS top
			FROM totals AS own JOIN totals AS other USING (stimulus) GROUP BY 1, 2)
		SELECT sum(n)::float8 / sum(sum(n)) OVER (PARTITION BY top) FROM totals JOIN tops USING (stimulus, response) GROUP BY top, response ORDER BY top, response`)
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
		correct = "SELECT avg((response = old)::int)::float8" + trials
		yes     = "SELECT avg(response::int)::float8" + trials
		lag     = "CASE probe WHEN study[3] THEN 0 WHEN study[2] THEN 1 WHEN study[1] THEN 2 ELSE 3 END"
	)
	r.expect(r.points("Accuracy by list length", 0, chart.Dots, "people"), pointY, correct+"WHERE old GROUP BY cardinality(study) ORDER BY cardinality(study)")
	r.expect(r.points("Accuracy by list length", 1, chart.Dots, "summed"), pointY,
		"SELECT avg(1 - p_yes)"+trials+"WHERE NOT old GROUP BY cardinality(study) ORDER BY cardinality(study)")
	r.expect(r.points("Accuracy by lag", 2, chart.Dots, "people"), pointY, correct+"WHERE cardinality(study) = 3 GROUP BY "+lag+" ORDER BY "+lag)
	for panel, where := range []string{"WHERE old", "WHERE NOT old"} {
		const title, by = "Hits and false alarms by block", " GROUP BY block ORDER BY block"
		r.expect(r.points(title, panel, chart.Limits, "people"), pointX, yes+where+by)
		r.expect(r.points(title, panel, chart.Dots, "summed"), pointX, "SELECT avg(p_yes)"+trials+where+by)
		r.expect(r.points("Hits and false alarms by trial", panel, chart.Limits, "people"), pointX, yes+where+" GROUP BY (trial - 1) / 300 ORDER BY (trial - 1) / 300")
	}
	r.expect(r.points("Hits and false alarms by participant", 0, chart.Cloud, "*"), pointY, yes+"WHERE old GROUP BY participant ORDER BY participant")
	r.expect(r.points("Observed against predicted", 0, chart.Cloud, "lures"), pointX, "SELECT p_yes FROM models.list_predictions WHERE NOT target ORDER BY 1")
	middle := r.points("Similarity curve", 0, chart.Line, "*")[30:31]
	r.expect(middle, pointY, fmt.Sprintf("SELECT exp(-value * %g::float8 ^ 1.5) FROM models.parameters WHERE parameter = 'sensitivity'", middle[0].X))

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
		CASE WHEN a.category = b.category THEN 9 ELSE 2 END AS n FROM exemplars AS a, exemplars AS b`)
	for _, model := range []string{"gcm", "prototype"} {
		mustExec(t, conn, "SELECT * FROM fit($1, model => $2, dataset => $3, group_by => 'condition')", name+model, model, dataset)
	}
	var picture strings.Builder
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 600, 300))); err != nil {
		t.Fatal(err)
	}
	mustExec(t, conn, "CREATE TABLE images AS SELECT stimulus, CASE WHEN stimulus LIKE '%9' THEN $1::bytea ELSE $2::bytea END AS image FROM features",
		[]byte(name), []byte(picture.String()))
	mustExec(t, conn, "RESET search_path")

	r := buildReport(t, conn, report.Request{Dataset: dataset})
	r.lacksOnly(map[string]string{"Worst-fitted stimuli": "not a PNG", "Second-best accuracy": "two categories"})
	for markup, want := range map[string]int{"<img src=x": 0, "<script": 1, `<img src="data:image/png`: 8, "</svg>": strings.Count(r.page, "<figure>")} {
		if got := strings.Count(r.page, markup); got != want {
			t.Errorf("the page has %s %d times, want %d", markup, got, want)
		}
	}
	rows := r.part("Worst-fitted stimuli").Tables[0].Rows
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
	r.lacksOnly(map[string]string{"Attention weights": "no fit estimates attention"})
	if len(r.page) > 200_000 || !strings.Contains(r.page, "Of 100 categories, only the 20") || !strings.Contains(r.page, "are binned") {
		t.Errorf("the page has %d bytes, or does not say what it left out", len(r.page))
	}
	r.expect(r.points("Observed against predicted", 0, chart.Line, "*")[:1], pointY,
		"SELECT sum(observed * n) / sum(n)::float8 FROM models.predictions WHERE probability < 0.12")

	// With no labels, each stimulus goes by its commonest choice, and people take c73 for c9 most.
	mustExec(t, conn, `ALTER TABLE many.labels RENAME TO truth;
		CREATE VIEW many.exemplars AS SELECT stimulus, 'c' || category AS category FROM many.truth;
		CREATE VIEW many.named AS SELECT stimulus, 'c' || response AS response, n FROM many.judgments
			UNION ALL SELECT stimulus, 'c9', 3 FROM many.truth WHERE category = 73;
		SELECT * FROM fit('many', model => 'classic_prototype', dataset => 'many', judgments => 'named', replace => true)`)
	r = buildReport(t, conn, report.Request{Dataset: "many"})
	r.lacksOnly(map[string]string{"Attention weights": "no fit estimates attention"})
	shown := r.part("Confusion matrices").Chart.Panels[0].Y.Names
	if len(shown) != 20 || shown[19] != "c73" || !slices.Contains(shown[:slices.Index(shown, "c10")], "c9") {
		t.Errorf("the matrix has the categories %v", shown)
	}
	r.expect(r.points("Entropy of the judgments", 0, chart.Columns, "*")[:1], pointLow, "SELECT (5 / 5.0 + (1 + 1 / 2.0 + 1 / 3.0 + 1 / 4.0 + 1 / 5.0))::float8 / 6")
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
	if addresses := regexp.MustCompile(`https?://[^"]*`).FindAllString(string(page), -1); len(slices.Compact(addresses)) != 1 {
		t.Errorf("the page names more than SVG's namespace: %q", addresses)
	}
	shared := s.command("report", "lists", "-o", "shared.html")
	shared.Path, shared.Args = "/bin/sh", append([]string{"sh", "-c", `umask 022 && exec "$@"`, "sh"}, shared.Args...)
	if err := shared.Run(); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(s.folder, "shared.html")); err != nil || info.Mode().Perm() != 0o644 {
		t.Errorf("the page does not follow the umask: %v, %v", info, err)
	}
	s.fails("choose from summed", "report", "lists", "--fit", "sumed")
	s.fails("those that have are lists", "report", "list")
	s.fails("must end in .html", "report", "lists", "-o", s.db)
}
