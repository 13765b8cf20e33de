package tests

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// expectNear checks a query's one number.
func expectNear(t *testing.T, conn *pgx.Conn, want, tolerance float64, sql string, args ...any) {
	t.Helper()
	var got float64
	if err := conn.QueryRow(t.Context(), sql, args...).Scan(&got); err != nil {
		t.Fatalf("%s %v: %v", sql, args, err)
	}
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s %v: got %.6g, want %.6g ± %g", sql, args, got, want, tolerance)
	}
}

func TestCIFAR10HReferenceFits(t *testing.T) {
	const categories = " --columns airplane,automobile,bird,cat,deer,dog,frog,horse,ship,truck"
	s := startServer(t)
	for _, load := range []string{
		"labels cifar10h/labels.csv",
		"judgments cifar10h/judgments.csv",
		"features cifar10h/resnet56.npy --as resnet56",
		"features cifar10h/resnet20.npy --as resnet20",
		"features cifar10h/resnet56_logits.npy --as logits" + categories,
		"features cifar10h/densenet_probs.npy --as densenet" + categories,
	} {
		loadReference(t, s, "load cifar10h "+load)
	}
	conn := s.connect(t)
	for _, want := range []struct {
		model, features string
		selfMatch       bool
		nll, gamma      float64
	}{
		{"classic_prototype", "resnet56", false, 196744.8, 0.10822},
		{"classic_prototype", "resnet56", true, 196501.1, 0},
		{"linear_prototype", "resnet56", false, 189157.3, 0},
		{"quadratic_prototype", "resnet56", false, 176964.2, 0},
		{"exemplar", "resnet56", false, 187970.1, 0},
		{"exemplar_attention", "resnet56", false, 185133.2, 1.03},
		{"exemplar_attention", "resnet20", false, 206619.2, 0},
		{"baseline_logits", "logits", false, 196070.1, 0.30882},
		{"baseline", "densenet", false, 164415.5, 0.41965},
	} {
		name := fmt.Sprint(want.model, " ", want.features, " ", want.selfMatch)
		expectNear(t, conn, want.nll, 2, "SELECT nll FROM fit($1, model => $2, dataset => 'cifar10h', features => $3, self_match => nullif($4, false))",
			name, want.model, want.features, want.selfMatch)
		expectNear(t, conn, want.nll, 2, "SELECT -sum(observed * n * ln(probability)) FROM models.predictions WHERE fit = $1 AND observed > 0", name)
		expectText(t, conn, "SELECT converged FROM models.fits WHERE fit = '"+name+"'", "t")
		if want.gamma != 0 {
			expectNear(t, conn, want.gamma, want.gamma/50, "SELECT value FROM models.parameters WHERE fit = $1 AND parameter = 'gamma'", name)
		}
		expectNear(t, conn, 0, 1e-4, `SELECT max(abs(p.probability - stored.probability))
			FROM predict($1, features => 'SELECT * FROM ' || $2 || ' WHERE stimulus LIKE ''17%''') AS p
			JOIN models.predictions AS stored USING (stimulus, category) WHERE fit = $1`, name, want.features)
	}
	const folded = "fit('folded', model => 'linear_prototype', dataset => 'cifar10h', features => 'resnet56', folds => 5)"
	expectNear(t, conn, 1000, 1000, "SELECT heldout_nll - nll FROM "+folded)
	expectNear(t, conn, 0, 0.01, "SELECT (SELECT heldout_nll FROM "+folded+") + sum(observed * n * ln(heldout_probability)) FROM models.predictions WHERE fit = 'folded'")
}

func TestLaboratoryReferenceFits(t *testing.T) {
	s := startServer(t)
	loadReference(t, s, "load nosofsky1989 nosofsky1989/")
	loadReference(t, s, "load class class_simulated/")
	loadReference(t, s, "load dots table dots/raw_trials.csv --as raw")
	conn := s.connect(t)

	mustExec(t, conn, `SELECT * FROM fit('gcm', model => 'gcm', dataset => 'nosofsky1989', group_by => 'condition', params => '{"shape": 2}')`)
	for condition, want := range map[string][4]float64{
		"size":       {814.69, 1.60, .10, .50},
		"angle":      {1050.49, 3.20, .98, .43},
		"diagonal":   {1375.78, 2.42, .81, .49},
		"crisscross": {1466.23, 1.66, .81, .45},
	} {
		const parameter = "SELECT value FROM models.parameters WHERE fit = 'gcm' AND grp = $1 AND "
		expectNear(t, conn, want[0], 0.01, "SELECT nll FROM models.fits WHERE fit = 'gcm' AND grp = $1", condition)
		expectNear(t, conn, want[1], 0.02, parameter+"parameter = 'sensitivity'", condition)
		expectNear(t, conn, want[2], 0.01, parameter+"parameter = 'attention' AND element = 'angle'", condition)
		expectNear(t, conn, want[3], 0.01, parameter+"parameter = 'bias' AND element = '1'", condition)
	}

	expectNear(t, conn, 236629.8, 0.3, "SELECT sum(nll) FROM fit('class', model => 'gcm', dataset => 'class', group_by => 'participant')")

	// Here all three relations are the raw trials, with their other columns left in.
	const coordinates = "x1,y1,x2,y2,x3,y3,x4,y4,x5,y5,x6,y6,x7,y7,x8,y8,x9,y9"
	mustExec(t, conn, "CREATE VIEW dots.features AS SELECT *, concat_ws(' ', "+coordinates+") AS stimulus FROM dots.raw")
	for _, want := range []struct {
		model, params string
		nll           float64
	}{
		{"prototype", "", 2663.58},
		{"gcm", "", 2679.03},
		{"gcm", `, "sensitivity": {"min": 0.01, "max": 10}, "gamma": {"min": 0.1, "max": 10}`, 2651.56},
	} {
		expectNear(t, conn, want.nll, 0.1, `SELECT sum(nll) FROM fit('dots', model => $1, params => $2, dimensions => $3, dataset => 'dots', replace => true,
			exemplars => 'SELECT * FROM features WHERE phase = 1', judgments => 'SELECT * FROM features WHERE phase = 2', group_by => 'subject', match_on => 'subject')`,
			want.model, `{"attention": "equal", "bias": "equal"`+want.params+"}", coordinates)
	}
}

// The answers are so nearly perfect that the profile rises, and then falls again.
func TestAFlatProfileHasNoUpperLimit(t *testing.T) {
	conn := startServer(t).connect(t)
	for _, relation := range []string{"features", "exemplars", "judgments"} {
		header, _, _ := strings.Cut(string(fileBytes(t, "testdata/numbers/flat_profile/"+relation+".csv")), "\n")
		columns := strings.NewReplacer(",x", ",x float8", ",y", ",y float8", "strength", "strength float8", "stimulus", "stimulus text", "category", "category text", "response", "response text")
		mustExec(t, conn, "CREATE TABLE "+relation+" ("+columns.Replace(header)+")")
		rows := bytes.NewReader(fileBytes(t, "testdata/numbers/flat_profile/"+relation+".csv"))
		if _, err := conn.PgConn().CopyFrom(t.Context(), rows, "COPY "+relation+" FROM STDIN CSV HEADER"); err != nil {
			t.Fatal(err)
		}
	}
	mustExec(t, conn, `SELECT * FROM fit('flat', model => 'gcm', params => '{"metric": 1}')`)
	wantText(t, conn, `SELECT round(lower::numeric, 1), upper IS NULL, std_error IS NULL, "interval" FROM models.parameters WHERE parameter = 'sensitivity'`, "1.5|t|t|profile")
}
