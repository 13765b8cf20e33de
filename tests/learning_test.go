package tests

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/internal/testenv"
)

func TestLearnersGiveTheReferenceProbabilities(t *testing.T) {
	var cases []struct {
		Data, Case, Model string
		Params            map[string]json.RawMessage
	}
	if err := json.Unmarshal(fileBytes(t, testenv.Shared(t, "data", "learning_reference", "cases.json")), &cases); err != nil || len(cases) != 22 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	s := startServer(t)
	for _, data := range []string{"shepard", "continuous"} {
		for kind, file := range map[string]string{"features": "features", "judgments": "judgments", "table --as expected": "expected", "table --as nll": "nll"} {
			kind, flags, _ := strings.Cut(kind, " ")
			loadReference(t, s, fmt.Sprintf("load %s %s learning_reference/%[1]s/%[3]s.csv %s", data, kind, file, flags))
		}
	}
	conn := s.connect(t)
	for _, c := range cases {
		// What a case leaves unsaid is at its neutral value.
		for name, value := range map[string]string{"gamma": "1", "attention": map[string]string{"shepard": "0.3333333333333333", "continuous": "0.5"}[c.Data]} {
			if c.Params[name] == nil && (strings.HasSuffix(c.Model, "_learning") || c.Model == "rational" && name == "gamma") {
				c.Params[name] = json.RawMessage(value)
			}
		}
		for _, lapse := range []struct{ value, column string }{{"0.1", "nll_lapse_0_1"}, {"0", "nll"}} {
			c.Params["lapse"] = json.RawMessage(lapse.value)
			params, _ := json.Marshal(c.Params)
			expectNear(t, conn, 0, 1e-7, fmt.Sprintf(`SELECT max(abs(f.nll - want.%s) + abs(f.n - want.n) + f.k)
				FROM fit('f', model => $1, dataset => $2, params => $3, group_by => 'participant', replace => true) f
				JOIN %s.nll want ON want."case" = $4 AND want.participant::text = f.grp`, lapse.column, c.Data), c.Model, c.Data, string(params), c.Case)
		}
		want := map[string]string{"shepard": "ARRAY[p_a, p_b]", "continuous": "ARRAY[p_a, p_b, p_c]"}[c.Data]
		for _, from := range []string{"models.trial_predictions", "predict('f', judgments => 'SELECT participant, trial, stimulus, feedback FROM judgments')"} {
			expectNear(t, conn, 0, 1e-9, fmt.Sprintf(`SELECT max(coalesce(abs(probability - (%s)[ascii(category) - 64]), 1))
				FROM %s.expected e LEFT JOIN %s p ON p.grp = e.participant::text AND p.trial = e.trial WHERE e."case" = $1`, want, c.Data, from), c.Case)
		}
	}
}

func loadShepard(t *testing.T) (*testServer, *pgx.Conn) {
	t.Helper()
	s := startServer(t)
	loadReference(t, s, "load shepard features shepard/features.csv")
	loadReference(t, s, "load shepard judgments shepard/judgments.csv")
	return s, s.connect(t)
}

func TestLearnersReachTheBestKnownFitsOfShepard(t *testing.T) {
	_, conn := loadShepard(t)
	const fit = `SELECT sum(nll) FROM fit($1, model => $1, dataset => 'shepard', group_by => 'participant,condition', params => $2, intervals => false)`
	// A fit may be better than the best that the reference found.
	expectNear(t, conn, 11278.58, 3, "SELECT greatest(("+fit+"), 11278.58)", "alcove", `{"sensitivity": {"min": 0.01, "max": 20}, "decisiveness": {"min": 0.01, "max": 20},
		"learning_rate": {"min": 0.0001, "max": 1}, "attention_rate": {"min": 0.0001, "max": 1}}`)
	// The reference bounds each sensitivity·attention to 20, which params cannot say. A sum of up to 60 contains that.
	expectNear(t, conn, 11230.69, 3, "SELECT greatest(("+fit+"), 11230.69)", "gcm_learning", `{"sensitivity": {"max": 60}, "decay": {"min": 0.000001, "max": 5},
		"background": {"min": 0.000001, "max": 100}, "gamma": {"min": 0.05, "max": 20}}`)
	expectNear(t, conn, 19436, 0.5, "SELECT sum(n) * ln(2) FROM models.fits WHERE fit = 'alcove'")
}

func TestLearnersGiveTheReferenceCurvesOfShepard(t *testing.T) {
	s, conn := loadShepard(t)
	loadReference(t, s, "load shepard table shepard/reference/curves.csv --as curves")
	file, err := os.Open(testenv.Shared(t, "data", "shepard", "reference", "orders.csv"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	orders, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	mustExec(t, conn, "CREATE TABLE orders (name text, run int, stimuli text)")
	if _, err := conn.CopyFrom(t.Context(), pgx.Identifier{"orders"}, []string{"name", "run", "stimuli"}, pgx.CopyFromSlice(len(orders)-1, func(i int) ([]any, error) {
		return []any{orders[i+1][0], i, orders[i+1][2]}, nil
	})); err != nil {
		t.Fatal(err)
	}
	mustExec(t, conn, `CREATE TABLE runs AS SELECT name, type, run, trial, stimulus, substr(categories, stimulus::int, 1) AS feedback
		FROM orders, unnest(string_to_array(stimuli, ' ')) WITH ORDINALITY AS shown(stimulus, trial),
		     unnest(ARRAY['AAAABBBB', 'AABBBBAA', 'AAABBABB', 'AAABABBB', 'AAABBBBA', 'ABBABAAB']) WITH ORDINALITY AS types(categories, type)`)
	for _, c := range []struct {
		model, order, params    string
		squaredError, tolerance float64
	}{
		{"alcove", "accurate", `{"sensitivity": 5.8219, "decisiveness": 1.9539, "attention_rate": 0.9856, "learning_rate": 0.0754}`, 0.1422, 1e-8},
		// This reference starts each attention at 0.33, where ours are thirds. With thirds NumPy differs from it by 1.9e-4 too.
		{"alcove_ratio", "accurate", `{"sensitivity": 6.33, "background": 0.011, "attention_rate": 0.409, "learning_rate": 0.179}`, 0.0622, 2e-4},
		{"sustain", "eights", `{"focus": 9.01245, "competition": 1.252233, "decisiveness": 16.924073, "learning_rate": 0.092327}`, 0.0643, 1e-8},
	} {
		mustExec(t, conn, "SELECT n FROM fit($1, model => $1, dataset => 'shepard', sequence_by => 'participant,condition', params => $2)", c.model, c.params)
		mustExec(t, conn, fmt.Sprintf(`CREATE TABLE %s AS SELECT split_part(sequence, '/', 1)::int AS type, (trial + 15) / 16 AS block, avg(1 - probability) AS predicted
			FROM predict('%[1]s', judgments => $$SELECT * FROM runs WHERE name = '%s'$$, sequence_by => 'type,run') WHERE category = feedback GROUP BY 1, 2`, c.model, c.order))
		joined := " FROM shepard.curves c JOIN " + c.model + " USING (type, block) HAVING count(*) = 96"
		expectNear(t, conn, c.squaredError, 5e-5, "SELECT sum((predicted - error) ^ 2)"+joined)
		expectNear(t, conn, 0, c.tolerance, "SELECT max(abs(predicted - c."+c.model+"))"+joined)
	}
}

// simulateLearners makes 12 simulated people, who each learn two problems for 40 trials and are then tested on 16.
func simulateLearners(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	mustExec(t, conn, `CREATE TABLE features AS SELECT i AS stimulus, (i % 4) / 3.0::float8 AS x, (i / 4)::float8 AS y FROM generate_series(0, 7) i;
		CREATE TABLE exemplars AS SELECT stimulus, CASE WHEN x < 0.5 THEN 'A' ELSE 'B' END AS category FROM features;
		CREATE TABLE design AS SELECT problem, trial, stimulus, CASE WHEN trial <= 40 THEN category END AS feedback, category AS response
			FROM generate_series(1, 2) problem, generate_series(1, 56) trial, exemplars WHERE stimulus = (trial * (2 * problem + 1)) % 8;
		SELECT fit('truth', model => 'gcm_learning', judgments => 'design', sequence_by => 'problem',
			params => '{"sensitivity": 3, "attention": 0.5, "decay": 0.05, "background": 1, "gamma": 1}');
		CREATE TABLE judgments AS SELECT participant, sequence AS problem, trial, stimulus, feedback, response FROM simulate('truth', participants => 12)`)
}

const onlySensitivity = `params => '{"attention": 0.5, "decay": 0.05, "background": 1, "gamma": 1}'`

func TestALearnersFoldsAndResamplesKeepSequencesWhole(t *testing.T) {
	conn := startServer(t).connect(t)
	simulateLearners(t, conn)
	fit := func(name, arguments string) {
		mustExec(t, conn, fmt.Sprintf("SELECT fit('%s', model => 'gcm_learning', %s, %s)", name, onlySensitivity, arguments))
	}
	fit("all", "sequence_by => 'participant,problem', folds => 12")
	fit("others", "sequence_by => 'participant,problem', judgments => 'SELECT * FROM judgments WHERE participant > 1'")
	expectNear(t, conn, 0, 1e-4, `SELECT max(abs(heldout_probability - p.probability)) FROM models.trial_predictions
		JOIN predict('others', judgments => 'SELECT * FROM judgments WHERE participant = 1') p USING (sequence, trial, category) WHERE fit = 'all'`)
	wantText(t, conn, `SELECT "interval" LIKE '%robust over participants', lower < 3 AND 3 < upper FROM models.parameters WHERE fit = 'all' AND free`, "t|t")

	fit("unnamed", "sequence_by => 'who,problem', judgments => 'SELECT participant AS who, problem, trial, stimulus, feedback, response FROM judgments'")
	fit("each", "group_by => 'participant', sequence_by => 'problem', judgments => 'SELECT * FROM judgments WHERE participant = 1'")
	fit("many", "sequence_by => 'who,problem', judgments => 'SELECT 1 AS participant, participant AS who, problem, trial, stimulus, feedback, response FROM judgments'")
	fit("one", `folds => 4, judgments => 'SELECT trial, stimulus, feedback, CASE WHEN trial > 3 THEN response END AS response FROM judgments WHERE participant = 1 AND problem = ''1'''`)
	wantText(t, conn, "SELECT count(*), count(heldout_probability) FROM models.trial_predictions WHERE fit = 'one'", "112|106")
	expectNear(t, conn, 0, 1e-9, `SELECT (SELECT nll FROM evaluate('one', heldout => true)) + sum(ln(heldout_probability)) FROM models.trial_predictions WHERE fit = 'one' AND category = response`)
	for name, resampled := range map[string]string{"all": "participant", "unnamed": "sequences", "each": "simulated", "many": "sequences", "one": "simulated"} {
		wantText(t, conn, "SELECT resampled, lower < value FROM bootstrap('"+name+"', samples => 20)", resampled+"|t")
	}
	// The people are alike, so simulation, resampling and the likelihood must tell of the same error.
	for _, resample := range []string{"participant", "simulated"} {
		expectNear(t, conn, 0, 0.5, `SELECT ln(b.std_error / p.std_error) FROM bootstrap('all', samples => 60, resample => $1) b, models.parameters p WHERE fit = 'all' AND free`, resample)
	}
	if failure := queryError(t, conn, "SELECT * FROM bootstrap('all', resample => 'answers')"); !strings.Contains(failure.Message, "participant, sequences, simulated") {
		t.Errorf("resampling single trials gave %v", failure)
	}
}

func TestLearnersAreComparedAndRecovered(t *testing.T) {
	conn := startServer(t).connect(t)
	simulateLearners(t, conn)
	mustExec(t, conn, `CREATE VIEW tested AS SELECT participant, problem, trial, stimulus, feedback, CASE WHEN feedback IS NULL THEN response END AS response FROM judgments;
		SELECT fit('true', model => 'gcm_learning', sequence_by => 'participant,problem', `+onlySensitivity+`);
		SELECT fit('forgetful', model => 'gcm_learning', sequence_by => 'participant,problem', params => '{"attention": 0.5, "decay": 2, "background": 1, "gamma": 1}');
		SELECT fit('decaying', model => 'gcm_learning', sequence_by => 'participant,problem', params => '{"attention": 0.5, "background": 1, "gamma": 1}');
		SELECT fit('learner', model => 'gcm_learning', judgments => 'tested', sequence_by => 'participant,problem', `+onlySensitivity+`);
		SELECT fit('static', model => 'gcm', judgments => 'tested');
		SELECT fit('learners', model => 'gcm_learning', judgments => 'tested', group_by => 'participant', sequence_by => 'problem', `+onlySensitivity+`);
		SELECT fit('statics', model => 'exemplar', judgments => 'tested', group_by => 'participant')`)
	wantText(t, conn, "SELECT fit, criterion, delta > 2 * delta_se FROM compare(ARRAY['true', 'forgetful']) ORDER BY rank", "true|heldout_participants|f\nforgetful|heldout_participants|t")
	wantText(t, conn, "SELECT lr_df, lr_p < 0.01 FROM compare(ARRAY['decaying', 'forgetful']) WHERE fit = 'decaying'", "1|t")
	for _, pair := range []string{"'learner', 'static'", "'learners', 'statics'", "'static', 'learners'"} {
		wantText(t, conn, "SELECT min(n), max(n), max(delta_se) BETWEEN 0.1 AND 20, count(lr_p) FROM compare(ARRAY["+pair+"]) WHERE is_total", "384|384|t|0")
	}
	if failure := queryError(t, conn, "SELECT * FROM compare(ARRAY['true', 'static'])"); !strings.Contains(failure.Message, "different judgments") {
		t.Errorf("fits of other responses gave %v", failure)
	}
	wantText(t, conn, "SELECT bool_and(won > 0.7) FROM recover(ARRAY['true', 'forgetful'], samples => 4, criterion => 'aic') WHERE generator = fitted AND parameter IS NULL", "t")
}

func TestFeedbackIsLoadedAsTheResponsesAreSpelt(t *testing.T) {
	for _, names := range [][2]string{{"yes", "no"}, {"TRUE", "FALSE"}, {"01", "02"}, {"1.0", "2.0"}, {" Left", "Right "}} {
		s := newShell(t)
		s.write("features.csv", "stimulus,x\n1,0\n2,1\n")
		s.write("judgments.csv", fmt.Sprintf("trial,stimulus,response,right\n1,1,%[1]s,%[1]s\n2,2,%[1]s,%[2]s\n3,2,%[2]s,NA\n4,1,NA,\n", names[0], names[1]))
		s.run("load", "d", "features", "features.csv")
		s.run("load", "d", "judgments", "judgments.csv", "--map", "feedback=right")
		got := s.run("sql", "-c", `SELECT n FROM fit('f', model => 'rational', dataset => 'd', intervals => false)`,
			"-c", "SELECT count(feedback) || ' taught, ' || count(*) FILTER (WHERE response = feedback) || ' right' FROM predict('f') p JOIN (SELECT trial, response, category FROM models.trial_predictions) t USING (trial, category)")
		if !strings.Contains(got, "4 taught, 2 right") {
			t.Errorf("%q gave %s", names, got)
		}
	}
}

// A test trial teaches nothing, so its stimulus cannot change what is predicted before it.
func TestANewStimulusDoesNotChangeTheFittedLearner(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE TABLE features AS SELECT i AS stimulus, 0.3 + i / 20.0 AS size, i % 2 AS colour FROM generate_series(1, 6) s(i);
		CREATE TABLE judgments AS SELECT i AS trial, 1 + i % 6 AS stimulus, i % 6 / 3 AS response, i % 6 / 3 AS feedback FROM generate_series(1, 24) s(i)`)
	const transfer = `predict('%s', features => 'SELECT * FROM features UNION ALL SELECT 7, 1, %g',
		judgments => 'SELECT trial, stimulus, feedback FROM judgments UNION ALL SELECT 25, 7, NULL')`
	for _, model := range []string{"alcove", "alcove_ratio", "sustain", "gcm_learning", "prototype_learning", "rational"} {
		mustExec(t, conn, fmt.Sprintf("SELECT fit('%s', model => '%[1]s', params => '{\"lapse\": 0.2}', starts => 1, intervals => false)", model))
		expectNear(t, conn, 0, 1e-9, fmt.Sprintf("SELECT max(abs(a.probability - b.probability)) FROM "+transfer+" a JOIN predict('%[1]s') b USING (trial, category)", model, 1.0))
	}
	if failure := queryError(t, conn, fmt.Sprintf("SELECT * FROM "+transfer, "rational", 0.5)); !strings.Contains(failure.Message, "two values of colour, and stimulus 7 has a third") {
		t.Errorf("a third value gave %v", failure)
	}
}

func TestTimesLoadedAsTextOrderTheTrials(t *testing.T) {
	conn := startServer(t).connect(t)
	simulateLearners(t, conn)
	mustExec(t, conn, `CREATE VIEW timed AS SELECT *, ('2020-01-01'::timestamp + trial * interval '1.5 seconds')::text AS shown FROM judgments`)
	const fit = "(SELECT nll FROM fit('%s', model => 'gcm_learning', judgments => 'timed', sequence_by => 'participant,problem', order_by => '%[1]s', " + onlySensitivity + "))"
	expectNear(t, conn, 0, 1e-9, "SELECT "+fmt.Sprintf(fit, "trial")+" - "+fmt.Sprintf(fit, "shown"))
}

func TestMethodsNameTheIntervalsOfALikelihoodThatJumps(t *testing.T) {
	conn := startServer(t).connect(t)
	simulateLearners(t, conn)
	mustExec(t, conn, "SELECT fit('r', model => 'rational', sequence_by => 'participant,problem')")
	wantText(t, conn, "SELECT methods LIKE '%are the extents%varies over participants%', methods LIKE '%sandwich%' FROM methods('r')", "t|f")
}

func TestALearnerIsFittedInParts(t *testing.T) {
	conn := startServer(t).connect(t)
	simulateLearners(t, conn)
	const fit = "SELECT * FROM fit('%s', model => 'alcove', group_by => 'participant,problem', judgments => 'SELECT * FROM judgments WHERE participant < 3', folds => 2, intervals => false)"
	mustExec(t, conn, fmt.Sprintf(fit, "here"))
	mustExec(t, conn, fmt.Sprintf("CREATE TABLE parts AS SELECT * FROM cluster_task($$%s$$, 1, 2); INSERT INTO parts SELECT * FROM cluster_task($$%[1]s$$, 2, 2)", fmt.Sprintf(fit, "there")))
	mustExec(t, conn, "SET catdb.parts = 'parts'; "+fmt.Sprintf(fit, "there"))
	const rows = "SELECT grp, trial, category, probability, heldout_probability FROM models.trial_predictions WHERE fit = "
	wantText(t, conn, differences(rows+"'here'", rows+"'there'"), "0|t")
}
