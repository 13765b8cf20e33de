package tests

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

func TestShin1992(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load shin1992 shin1992/")
	conn := s.connect(t)
	expectNear(t, conn, 2309.70, 0.01, "SELECT nll FROM fit('shin', model => 'gcm_recognition', dataset => 'shin1992')")
	const value = "SELECT value FROM models.parameters WHERE parameter = $1 AND coalesce(element, '') = $2"
	expectNear(t, conn, 4.905, 0.005, value, "sensitivity", "")
	expectNear(t, conn, 0.280, 0.001, value, "criterion", "")
	for dimension, published := range map[string]float64{"x1": 0.006, "x2": 0.084, "x3": 0.102, "x4": 0.392, "x5": 0.218, "x6": 0.198} {
		expectNear(t, conn, published, 0.001, value, "attention", dimension)
	}
}

func TestSimulatedGratings(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load gratings features gratings_simulated/features.csv")
	loadReference(t, s, "load gratings trials gratings_simulated/trials.csv")
	loadReference(t, s, "load gratings table gratings_simulated/true_p_yes.csv --as truth")
	conn := s.connect(t)
	fit := func(name, column, arguments string) string {
		return "SELECT " + column + " FROM fit('" + name + "', model => 'nemo', dataset => 'gratings'" + arguments + ")"
	}

	const generating = `, params => '{"noise": [0.15, 0.13, 0.40], "weight": [1, 1.16, 0.40], "recency": [1, 0.75, 0.60, 0.50],
		"homogeneity": -0.84, "sensitivity": 3, "shape": 1.08}'`
	const asArguments = `ARRAY[0.15, 0.13, 0.40], ARRAY[1, 1.16, 0.40], ARRAY[1, 0.75], -0.84, 3, 1.08,
		(SELECT value FROM models.parameters WHERE fit = 'generating' AND parameter = 'criterion' AND element = '2')`
	expectNear(t, conn, 4748, 1.5, fit("generating", "nll", generating))
	expectNear(t, conn, 0.0468, 0.0003, fit("generating", "rmsd", generating))
	expectNear(t, conn, 355, 0, `SELECT count(*) FROM models.list_predictions AS p
		JOIN gratings.truth AS t ON t.study = array_to_string(p.study, ' ') AND t.probe = p.probe WHERE abs(t.p_yes - p.p_yes) < 0.01`)
	expectNear(t, conn, 0, 1e-6, `WITH point AS (SELECT stimulus, ARRAY[vertical, horizontal, phase] AS at FROM gratings.features)
		SELECT max(abs(p_yes - nemo_p_yes(ARRAY[a.at, b.at], p.at, `+asArguments+`)))
		FROM models.list_predictions JOIN point AS a ON a.stimulus = study[1] JOIN point AS b ON b.stimulus = study[2]
		JOIN point AS p ON p.stimulus = probe WHERE cardinality(study) = 2`)

	expectNear(t, conn, 4741.3, 1.5, fit("likelihood", "nll", ""))
	expectNear(t, conn, 0.25, 0.25, fit("likelihood", "nll_error", ""))
	const homogeneity = " FROM models.parameters WHERE fit = 'likelihood' AND parameter = 'homogeneity'"
	expectNear(t, conn, -0.84, 0.02, "SELECT value"+homogeneity)
	// Robust over the 355 lists. The information alone gives 0.042, and a bootstrap of the lists 0.059.
	expectNear(t, conn, 0.049, 0.005, "SELECT std_error"+homogeneity)
	expectNear(t, conn, 0.0450, 0.0003, fit("rmsd", "rmsd", ", objective => 'rmsd'"))
	expectNear(t, conn, 4860.4, 1.5, fit("summed", "nll", `, params => '{"homogeneity": 0}'`))
	expectNear(t, conn, 0.056, 0.01, fit("genetic", "rmsd", ", objective => 'rmsd', optimizer => 'genetic'"))
	expectNear(t, conn, 15, 15, fit("folds", "heldout_nll - nll", ", folds => 5"))
	expectNear(t, conn, 0, 0, "SELECT ("+fit("likelihood", "nll", "")+") - ("+
		fit("shuffled", "nll", ", trials => 'SELECT * FROM trials ORDER BY md5(array_to_string(study, '''') || probe), response'")+")")

	const unseen = "SELECT p_yes FROM predict_lists('generating', trials => $1)"
	expectNear(t, conn, 0, 1e-6, `SELECT (`+unseen+`) - nemo_p_yes(ARRAY[ARRAY[0.4, 0.4, 0], ARRAY[0.4, 0.4, 0]], ARRAY[0.4, 0.4, 0.7854], `+asArguments+`)`,
		"SELECT ARRAY['g01', 'g01'] AS study, 'g02' AS probe")
	if e := queryError(t, conn, unseen, "SELECT ARRAY['g01', 'g02', 'g03', 'g04', 'g05'] AS study, 'g01' AS probe"); !strings.Contains(e.Message, "length 5") {
		t.Errorf("a length that was not fitted: %v", e)
	}
}

func TestColors(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load colors colors/")
	conn := s.connect(t)
	const fit = `SELECT nll FROM fit($1, model => 'nemo', dataset => 'colors', trials => 'SELECT * FROM trials WHERE participant = 5',
		params => '{"recency": 1, "shape": 2' || $2 || '}')`
	expectNear(t, conn, 724.2, 0.5, fit, "reference", `, "noise": [0.72, 0.76, 0.07, 0.07], "weight": [1, 0.7, 4.8, 4.9], "sensitivity": 0.62, "homogeneity": 0`)
	expectNear(t, conn, 724.2, 0.5, fit, "summed", `, "homogeneity": 0`)
	// Homogeneity adds less than the 1.92 that a likelihood-ratio test asks for.
	expectNear(t, conn, 723.6, 1, fit, "homogeneity", "")
}

// The two surfaces on the page of scalar functions pass through the fits at the same parameters.
func TestLikelihoodSurfaces(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "scalar-functions.md"))
	if err != nil {
		t.Fatal(err)
	}
	surface := func(i int, where string) string {
		query, _, _ := strings.Cut(strings.Split(string(page), "```sql")[i], ";")
		return "SELECT nll FROM (" + query + ") AS surface WHERE " + where
	}
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE SCHEMA study;
		CREATE TABLE study.features AS SELECT i::text AS stimulus, sin(i) / 2 AS x, cos(3 * i) / 2 AS y FROM generate_series(1, 9) AS i;
		CREATE TABLE study.exemplars AS SELECT stimulus, CASE WHEN x > 0 THEN 'A' ELSE 'B' END AS category FROM study.features WHERE stimulus < '7';
		CREATE TABLE study.judgments AS SELECT stimulus, response, CASE WHEN (x > 0) = (response = 'A') THEN 8 ELSE 3 END AS n
			FROM study.features, (VALUES ('A'), ('B')) AS responses(response);
		CREATE TABLE study.trials AS SELECT ARRAY[a.stimulus, b.stimulus] AS study, p.stimulus AS probe, p.stimulus IN (a.stimulus, b.stimulus) AS response
			FROM study.features AS a, study.features AS b, study.features AS p WHERE a.stimulus < '3' AND b.stimulus > '7' AND p.stimulus IN ('1', '5')`)
	expectNear(t, conn, 0, 1e-9, `SELECT nll - (`+surface(1, "sensitivity = 2.5 AND attention_x = 0.75")+`)
		FROM fit('gcm', model => 'gcm', dataset => 'study', params => '{"sensitivity": 2.5, "attention": [0.75, 0.25], "bias": "equal"}')`)
	expectNear(t, conn, 0, 0.01, `SELECT nll - (`+surface(2, "homogeneity = -0.5")+`) FROM fit('nemo', model => 'nemo', dataset => 'study',
		params => '{"noise": [0.15, 0.13], "weight": 1, "recency": 1, "homogeneity": -0.5, "sensitivity": 3, "shape": 1}')`)
}
