package tests

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// gridStudy has simulated answers to 40 stimuli, with two narrow tables of features and a wide one.
func gridStudy(t *testing.T) *pgx.Conn {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE TABLE features AS SELECT i AS stimulus, 50 + 30 * sin(i::float8) AS x, 0.1 * cos(2.3::float8 * i) AS y FROM generate_series(1, 40) i;
		CREATE TABLE noise AS SELECT i AS stimulus, sin(17.7::float8 * i * i) AS x, cos(5.1::float8 * i * i) AS y FROM generate_series(1, 40) i;
		CREATE TABLE wide AS SELECT i AS stimulus, array_agg((sin(i::float8) + 2 + sin(0.37::float8 * i * k))::real ORDER BY k) AS features
			FROM generate_series(1, 40) i, generate_series(1, 300) k GROUP BY i;
		CREATE TABLE exemplars AS SELECT stimulus, CASE WHEN x > 50 THEN 'a' ELSE 'b' END AS category FROM features WHERE stimulus <= 12;
		CREATE TABLE judgments AS SELECT stimulus, half, response, round(15 + sign * (x - 50) / (2 + half))::int AS n
			FROM features, (VALUES ('a', 1), ('b', -1)) r(response, sign), generate_series(1, 2) half`)
	return conn
}

func TestFitGridEqualsItsFitsAndTheirComparison(t *testing.T) {
	conn := gridStudy(t)
	const grid = `fit_grid('g', models => ARRAY['gcm', 'prototype', 'exemplar'], features => ARRAY['features', 'noise'], group_by => 'half')`
	const columns = `SELECT model, grp, rank, criterion, score, delta_se, groups_won FROM `
	got, names := queryText(t, conn, columns+grid), []string(nil)
	for _, table := range []string{"features", "noise"} {
		for _, model := range []string{"gcm", "prototype", "exemplar"} {
			names = append(names, "'"+table+model+"'")
			mustExec(t, conn, `SELECT * FROM fit($1, model => $2, features => $3, group_by => 'half')`, table+model, model, table)
		}
	}
	if want := queryText(t, conn, columns+`compare(ARRAY[`+strings.Join(names, ", ")+`])`); got != want {
		t.Errorf("the grid gives\n%s\nwant\n%s", got, want)
	}
	mustExec(t, conn, `SELECT * FROM drop_fit('g/noise/gcm')`)
	const made = `SELECT max(created_at) FROM models.fits WHERE fit = 'g/features/gcm'`
	before := queryText(t, conn, made)
	if got := queryText(t, conn, `SELECT bool_and(fit = 'g/' || features || '/' || model), count(*) FROM `+grid); got != "t|18" || queryText(t, conn, made) != before {
		t.Errorf("run again, the grid gives %s, or made a stored fit anew", got)
	}
	if got := queryText(t, conn, `SELECT fit, rank FROM fit_grid('one', ARRAY['gcm'])`); got != "one/features/gcm|1" {
		t.Errorf("a grid of one gives %s", got)
	}
}

// The answers are random, so fits that read them apart could not be compared.
func TestFitGridReadsTheAnswersOnce(t *testing.T) {
	conn := gridStudy(t)
	const drawn = `SELECT stimulus, response, n + floor(9 * random())::int AS n FROM judgments`
	mustExec(t, conn, `SELECT * FROM fit_grid('r', ARRAY['prototype', 'exemplar'], features => ARRAY['features', 'noise', 'wide'], judgments => $1)`, drawn)
	wantText(t, conn, `SELECT count(*), count(DISTINCT n) FROM models.fits`, "6|1")

	mustExec(t, conn, `CREATE VIEW more AS SELECT stimulus, x, y, stimulus % 4 + 1 AS block FROM noise UNION ALL SELECT 0, 1, 1, 0;
		CREATE VIEW blocked AS SELECT *, stimulus % 4 + 2 AS block FROM features`)
	const arguments = `dimensions => 'x,y', folds => 2, fold_by => 'block')`
	mustExec(t, conn, `SELECT * FROM fit_grid('g', ARRAY['exemplar'], features => ARRAY['more', 'blocked'], `+arguments)
	// A stored fit's name is refused to a call whose data differ in any way.
	mustExec(t, conn, `SELECT * FROM fit('g/blocked/exemplar', 'exemplar', features => 'blocked', `+arguments)
}

func TestFitGridHasAModelWithoutFeaturesOnce(t *testing.T) {
	wantText(t, gridStudy(t), `SELECT count(*), min(fit), count(features)
		FROM fit_grid('g', ARRAY['guessing', 'gcm'], features => ARRAY['features', 'noise']) WHERE model = 'guessing'`, "1|g/guessing|0")
}

func TestFitGridRefusesBeforeItFits(t *testing.T) {
	conn := gridStudy(t)
	for arguments, want := range map[string]string{
		`ARRAY['gcm', 'gmc']`:  `unknown model "gmc"`,
		`ARRAY['gcm', 'nemo']`: "different kinds",
		`ARRAY['gcm', 'gcm']`:  "twice",
		`ARRAY[]::text[]`:      "at least one model",
		`ARRAY['gcm'], features => ARRAY['features', 'absent']`:  `"absent" does not exist`,
		`ARRAY['gcm'], features => ARRAY['SELECT * FROM noise']`: "tables or views",
		`ARRAY['gcm'], normalize => 'l2'`:                        "choose from unit, zscore",
	} {
		if got := queryError(t, conn, `SELECT * FROM fit_grid('g', `+arguments+`)`).Message; !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", arguments, got, want)
		}
	}
	if got := queryText(t, conn, `SELECT count(*) FROM models.fits`); got != "0" {
		t.Errorf("%s fits were stored", got)
	}
}

func TestFitGridIsSharedAmongTasks(t *testing.T) {
	conn := gridStudy(t)
	const statement = `SELECT model, grp, score FROM fit_grid('g', models => ARRAY['gcm', 'prototype'], features => ARRAY['features', 'noise'], group_by => 'half')`
	mustExec(t, conn, `CREATE TABLE parts (task int, work text, unit bigint, result bytea)`)
	for task := 1; task <= 3; task++ {
		mustExec(t, conn, `INSERT INTO parts SELECT $2::int, work, unit, result FROM cluster_task($1, $2::int, 3)`, statement, task)
	}
	if got := queryText(t, conn, `SELECT array_agg(n ORDER BY task), (SELECT count(*) FROM models.fits) FROM (SELECT task, count(*) AS n FROM parts GROUP BY task) c`); got != "{3,3,2}|0" {
		t.Errorf("the tasks' units, and the fits stored: %s", got)
	}
	mustExec(t, conn, `SET catdb.parts = 'parts'`)
	collected := queryText(t, conn, statement)
	if want := queryText(t, gridStudy(t), statement); collected != want {
		t.Errorf("collected\n%s\nwant\n%s", collected, want)
	}
}

func TestNormalizeEqualsDoingSoInSQL(t *testing.T) {
	conn := gridStudy(t)
	mustExec(t, conn, `CREATE TABLE fresh AS SELECT stimulus + 100 AS stimulus, 1.1 * x AS x, y + 0.05 AS y FROM features WHERE stimulus < 6`)
	for method, normalized := range map[string]string{
		"unit":   `SELECT stimulus, x / sqrt(x * x + y * y) AS x, y / sqrt(x * x + y * y) AS y FROM `,
		"zscore": `SELECT stimulus, (x - mx) / sx AS x, (y - my) / sy AS y FROM (SELECT avg(x) mx, avg(y) my, stddev(x) sx, stddev(y) sy FROM features) s, `,
	} {
		const params = `'{"sensitivity": 3, "attention": [0.7, 0.3], "bias": "equal"}'`
		mustExec(t, conn, `SELECT * FROM fit('a', 'gcm', normalize => $1, params => `+params+`, replace => true)`, method)
		mustExec(t, conn, `SELECT * FROM fit('b', 'gcm', features => $1, params => `+params+`, replace => true)`, normalized+"features")
		got := queryText(t, conn, `SELECT count(*), max(abs(a.probability - b.probability)) < 1e-9, max(abs((predict_proba('a', ARRAY[x, y]))[1] - b.probability)) < 1e-9
			FROM predict('a', features => 'fresh') a JOIN predict('b', features => '`+normalized+`fresh') b USING (stimulus, category)
			JOIN fresh f ON f.stimulus::text = a.stimulus WHERE category = 'a'`)
		if got != "5|t|t" {
			t.Errorf("%s: %s", method, got)
		}
		// The report's maps put a fit's stimuli and its predictions in one space.
		got = queryText(t, conn, `SELECT count(*), max(abs(features[1] - x) + abs(features[2] - y)) < 1e-12 FROM stimuli('a') s JOIN features f ON f.stimulus::text = s.stimulus`)
		if got != "40|t" {
			t.Errorf("%s, stimuli: %s", method, got)
		}
		mustExec(t, conn, `SELECT * FROM fit('w', 'exemplar', features => 'wide', normalize => $1, replace => true)`, method)
		got = queryText(t, conn, `SELECT count(*), max(abs(a.probability - b.probability)) < 1e-5, max(abs((predict_proba('w', features))[1] - b.probability)) < 1e-5
			FROM predict('w', features => 'wide') a JOIN predict('w') b USING (stimulus, category) JOIN wide w ON w.stimulus::text = a.stimulus WHERE category = 'a'`)
		if got != "40|t|t" {
			t.Errorf("%s, wide: %s", method, got)
		}
	}
}
