package tests

import (
	"math"
	"testing"

	"github.com/jackc/pgx/v5"
)

func expectText(t *testing.T, conn *pgx.Conn, sql, want string) {
	t.Helper()
	if got := queryText(t, conn, sql); got != want {
		t.Errorf("%s gave\n%s\nwant\n%s", sql, got, want)
	}
}

func TestMeasuresOnCIFAR10H(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load c judgments cifar10h/judgments.csv")
	loadReference(t, s, "load c features cifar10h/densenet_probs.npy --columns airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck")
	conn := s.connect(t)
	mustExec(t, conn, "SELECT * FROM fit('b', model => 'baseline', dataset => 'c'); CREATE TABLE scores AS SELECT * FROM evaluate('b')")
	for column, want := range map[string]float64{"spearman": 0.8164, "second_best_accuracy": 0.3244, "accuracy": 0.9302, "rmsd": 0.0677, "r": 0.9718} {
		expectNear(t, conn, want, 0.00005, "SELECT "+column+" FROM scores WHERE band = 'all'")
	}
	expectNear(t, conn, 0.917, 0.001, "SELECT noise_ceiling FROM scores WHERE band = 'all'")
	expectText(t, conn, "SELECT round(nll, 1), second_best_items FROM scores WHERE band = 'all'", "164415.5|5607")
	expectText(t, conn, "SELECT band, items FROM scores ORDER BY items DESC", "all|10000\nlow|8756\nmedium|1031\nhigh|213")
	// A model that predicts the answers themselves leaves no deviance, so the rest of the nll is the saturated one.
	expectNear(t, conn, 78914.4, 0.1, "SELECT (SELECT nll FROM models.fits) - sum(deviance) / 2 FROM misfits('b', level => 1)")
}

func nosofsky(t *testing.T) *pgx.Conn {
	t.Helper()
	s := startServer(t)
	loadReference(t, s, "load n nosofsky1989/")
	conn := s.connect(t)
	mustExec(t, conn, `
		SELECT * FROM fit('gcm', model => 'gcm', dataset => 'n', group_by => 'condition', params => '{"shape": 2}');
		SELECT * FROM fit('prototype', model => 'prototype', dataset => 'n', group_by => 'condition')`)
	return conn
}

func TestRecoverTellsExemplarsFromPrototypes(t *testing.T) {
	expectText(t, nosofsky(t), `SELECT generator, won >= 0.95 FROM recover(ARRAY['gcm', 'prototype'], samples => 60)
		WHERE grp = 'crisscross' AND generator = fitted AND parameter IS NULL ORDER BY 1`, "gcm|t\nprototype|t")
}

func TestRecoverTellsHomogeneityFromNone(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load g gratings_simulated/")
	conn := s.connect(t)
	const known = `"noise": [0.15, 0.13, 0.4], "weight": [1, 1.16, 0.4], "shape": 1.08`
	mustExec(t, conn, `
		SELECT * FROM fit('with', model => 'nemo', dataset => 'g', starts => 2, params => '{`+known+`}');
		SELECT * FROM fit('without', model => 'nemo', dataset => 'g', starts => 2, params => '{`+known+`, "homogeneity": 0}')`)
	expectText(t, conn, "SELECT lr_against, lr_df, lr_p < 1e-10 FROM compare(ARRAY['with', 'without']) WHERE fit = 'with'", "without|1|t")
	expectText(t, conn, `SELECT generator, won >= 0.8 FROM recover(ARRAY['with', 'without'], samples => 5, criterion => 'bic')
		WHERE generator = fitted AND parameter IS NULL ORDER BY 1`, "with|t\nwithout|t")
	expectText(t, conn, "SELECT sum(n), count(DISTINCT (study, probe)) FROM simulate_lists('with', participants => 2)", "31950|355")
	expectNear(t, conn, 0, 1.5, "SELECT sum(e.nll) - (SELECT nll FROM models.fits WHERE fit = 'with') FROM evaluate('with', group_by => 'probe') e WHERE band = 'all'")
}

func TestMDSRecoversNosofskysCoordinates(t *testing.T) {
	conn := nosofsky(t)
	// Twenty simulated people rate each pair from 1 to 9, with a seeded error of up to 1.5 either way.
	mustExec(t, conn, `
		CREATE TABLE pairs AS SELECT a.stimulus AS a, b.stimulus AS b, sqrt((a.angle - b.angle)^2 + (a.size - b.size)^2) AS distance
		FROM n.features a, n.features b WHERE a.stimulus < b.stimulus;
		CREATE TABLE ratings AS
		SELECT a, b, greatest(1, least(9, round(1 + 8 * exp(-distance / 1.5) + ascii(md5(a || '/' || b || '/' || person)) % 7 / 2.0 - 1.5))) AS rating
		FROM pairs, generate_series(1, 20) person;
		CREATE TABLE space AS SELECT * FROM mds(pairs => 'ratings', dimensions => 2, kind => 'similarity')`)
	// The squared Procrustes correlation, with the planes as complex numbers, under a rotation or a reflection.
	expectNear(t, conn, 1, 0.01, `
		WITH p AS (SELECT angle - avg(angle) OVER () AS a, size - avg(size) OVER () AS b, features[1] AS x, features[2] AS y
		           FROM n.features JOIN space USING (stimulus))
		SELECT greatest(sum(a*x + b*y)^2 + sum(a*y - b*x)^2, sum(a*x - b*y)^2 + sum(a*y + b*x)^2) / (sum(a*a + b*b) * sum(x*x + y*y)) FROM p`)
	expectText(t, conn, "SELECT count(*), bool_and(stress BETWEEN 0.005 AND 0.1) FROM space", "16|t")
}

func TestBootstrap(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	// With only the bias free and the probe midway, the estimate is the share of A, whose errors have formulas.
	mustExec(t, conn, `
		CREATE TABLE features AS SELECT * FROM (VALUES ('a', -1), ('b', 1), ('probe', 0)) f(stimulus, x);
		CREATE TABLE exemplars AS SELECT * FROM (VALUES ('a', 'A'), ('b', 'B')) e(stimulus, category);
		CREATE TABLE judgments AS SELECT participant, 'probe' AS stimulus, response, CASE WHEN response = 'A' THEN 10 + 2 * participant ELSE 90 - 2 * participant END AS n
		FROM generate_series(1, 39) participant, unnest(ARRAY['A', 'B']) response;
		SELECT * FROM fit('f', model => 'gcm', params => '{"sensitivity": 1}');
		SELECT * FROM fit('anonymous', model => 'gcm', params => '{"sensitivity": 1}', participant => '')`)
	ofAnswers, ofPeople := math.Sqrt(0.25/3900), 0.02*math.Sqrt((39*39-1)/12.0/38)
	expectNear(t, conn, ofAnswers, 1e-6, "SELECT std_error FROM models.parameters WHERE element = 'A' AND fit = 'anonymous'")
	expectNear(t, conn, ofPeople, 1e-4, "SELECT std_error FROM models.parameters WHERE element = 'A' AND fit = 'f'")
	expectNear(t, conn, ofPeople, 0.07*ofPeople, "SELECT std_error FROM bootstrap('anonymous', resample => 'participant') WHERE element = 'A'")
	mustExec(t, conn, `SELECT * FROM fit('shared', model => 'gcm', group_by => 'participant', params => '{"sensitivity": 1, "bias": "shared"}')`)
	expectNear(t, conn, ofPeople, 1e-4, "SELECT std_error FROM models.parameters WHERE element = 'A' AND fit = 'shared' AND grp = '7'")
	expectNear(t, conn, ofPeople, 0.15*ofPeople, "SELECT std_error FROM bootstrap('shared', samples => 200) WHERE element = 'A' AND grp = '7'")
	// A value that only one person has varies with that person's 100 answers.
	for _, level := range []string{"participant", "participant = 7"} {
		mustExec(t, conn, `SELECT * FROM fit('own', model => 'gcm', group_by => 'participant,level', params => '{"sensitivity": 1, "bias": {"shared": "level"}}',
			judgments => 'SELECT *, `+level+` AS level FROM judgments WHERE participant < 10', replace => true)`)
		ofOne := math.Sqrt(0.24 * 0.76 / 100)
		expectNear(t, conn, ofOne, 0.15*ofOne, "SELECT std_error FROM bootstrap('own', samples => 200) WHERE element = 'A' AND grp LIKE '7/%'")
	}
	expectNear(t, conn, ofAnswers, 0.07*ofAnswers, "SELECT std_error FROM bootstrap('f', resample => 'answers') WHERE element = 'A' AND resampled = 'answers'")
	expectNear(t, conn, ofPeople, 0.07*ofPeople, "SELECT std_error FROM bootstrap('f') WHERE element = 'A' AND resampled = 'participant'")
	expectNear(t, conn, 0.5+2.02*ofPeople, 0.2*ofPeople, "SELECT upper FROM bootstrap('f') WHERE element = 'A'")
	expectText(t, conn, `SELECT count(DISTINCT std_error) FROM (SELECT * FROM bootstrap('f', samples => 20, seed => 1)
		UNION ALL SELECT * FROM bootstrap('f', samples => 20, seed => 1) UNION ALL SELECT * FROM bootstrap('f', samples => 20, seed => 2)) b WHERE element = 'A'`, "2")
	mustExec(t, conn, "UPDATE judgments SET n = n + 1 WHERE participant = 3")
	expectText(t, conn, "SELECT DISTINCT resampled FROM bootstrap('f', samples => 2)", "participant")
	if failure := queryError(t, conn, "SELECT * FROM bootstrap('anonymous', resample => 'participant')"); failure.Code != "55000" {
		t.Errorf("after a change: %v", failure)
	}
}

// The crisscross likelihood is far from a parabola, which makes it the hard case for intervals.
func TestIntervalsCoverTheTrueValues(t *testing.T) {
	expectText(t, nosofsky(t), `SELECT count(*), min(coverage) >= 0.90, max(coverage) <= 0.99 FROM recover(ARRAY['gcm'], samples => 400)
		WHERE parameter IS NOT NULL`, "20|t|t")
}
