package scalar

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

func connect(t *testing.T) *engine.Conn {
	var config engine.Config
	for _, function := range Functions() {
		config.Scalars = append(config.Scalars, function.Scalar)
	}
	db, err := engine.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// evaluate returns the value of SELECT expression, with NaN for NULL.
func evaluate(t *testing.T, conn *engine.Conn, expression string) (value float64, err error) {
	rows, err := conn.Query(t.Context(), "SELECT (SELECT "+expression+")::DOUBLE")
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	err = rows.Each(t.Context(), func(c *engine.Chunk) error {
		value = c.Vector(0).Float(0)
		return nil
	})
	return value, err
}

func expect(t *testing.T, conn *engine.Conn, expression string, want, tolerance float64) {
	t.Helper()
	if got, err := evaluate(t, conn, expression); err != nil || !(got == want || math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, %v; want %v", expression, got, err, want)
	}
}

func TestWorkedValues(t *testing.T) {
	conn := connect(t)
	for expression, want := range map[string]float64{
		"similarity([0, 0], [3, 4], 2)":                                                       math.Exp(-2 * math.Sqrt(12.5)),
		"similarity([1, 2], [1, 2], 5, [], 0.7, 1.3)":                                         1,
		"similarity([0, 0], [3, 4], 1, [0.25, 0.75], 1, 1)":                                   math.Exp(-3.75),
		"similarity([0, 0], [1, 1], 1, [0.33, 0.66])":                                         math.Exp(-1),
		"similarity([350, 0], [730, 7], 0.01, [1, 0], 1, 2, [360, 0])":                        math.Exp(-0.2),
		"prototype_loglik([30, 0], [[0, 0], [1, 0]], [1, 0], 2, [], 2)":                       -59,
		"exemplar_loglik([30, 0], [[0, 0], [1, 0]], [1, 2], [1, 0], 2, [], 2)":                -59,
		"exemplar_loglik([0], [[1]], [1], [2, 0], 1)":                                         0,
		"prototype_loglik([0], [[2000], [0], [0]], [1, 0, 0], 1)":                             -2000 - math.Ln2,
		"exemplar_loglik([0], [[1]], [1], [2, 1], 1)":                                         math.Inf(-1),
		"exemplar_loglik([0], [[1], [1]], [1, 2], [1, 0], 1, [], 1, 2, 1, [], 0, [], [3, 1])": math.Log(0.75),
		"choice_probabilities([1, 3, 0])[2]":                                                  0.75,
		"choice_probabilities([1e-300, 3e-300], 2, [0.75, 0.25], 0.2)[2]":                     0.8*0.75 + 0.1,
		"choice_entropy([5, 5, 0])":                                                           math.Ln2,
		"choice_entropy(repeat([0], 40), 1)":                                                  math.Log(40),
	} {
		expect(t, conn, expression, want, 1e-12)
	}
}

// The rows differ in size and in every parameter, and span several chunks.
func TestAgreesWithListFunctions(t *testing.T) {
	conn := connect(t)
	const rows = `(SELECT *, list_transform(raw, lambda v: v / list_sum(raw)) AS w FROM (
		SELECT 1 + i % 5 AS d, list_transform(range(d), lambda k: sin(i + k)) AS probe, list_transform(range(d), lambda k: 1.1 + cos(i * k)) AS raw,
			list_transform(range(2 + i % 11), lambda j: list_transform(range(d), lambda k: sin(i * j + 7 * k))) AS memory,
			list_transform(memory, lambda x, j: 1 + j % 2) AS labels, [i % 3, 2] AS n, 1 + i % 4 AS c,
			[1, 2, 1.4][1 + i % 3] AS shape, [1, 2, 2, 2.7][1 + i % 4] AS metric, 0.5 + i % 2 AS gamma, i % 7 / 20 AS lapse
		FROM range(5000) numbers(i)))`
	const s = "exp(-c * list_sum(list_transform(probe, lambda v, k: w[k] * abs(v - x[k]) ^ metric)) ^ (shape / metric))"
	const loglik = "n[1] * ln((1 - lapse) * a / (a + b) + lapse / 2) + n[2] * ln((1 - lapse) * b / (a + b) + lapse / 2)"
	const family = "n, c, w, shape, metric, gamma, [0.3, 0.7], lapse"
	for ours, members := range map[string]string{
		"exemplar_loglik(probe, memory, labels, " + family + ")": "list_filter(memory, lambda x, j: labels[j] = %d)",
		"prototype_loglik(probe, memory[:2], " + family + ")":    "[memory[%d]]",
	} {
		support := func(category int) string {
			return "list_sum(list_transform(" + fmt.Sprintf(members, category) + ", lambda x: " + s + ")) ^ gamma"
		}
		expect(t, conn, fmt.Sprintf("max(abs(%s - (%s))) FROM (SELECT *, 0.3 * %s AS a, 0.7 * %s AS b FROM %s)", ours, loglik, support(1), support(2), rows), 0, 1e-10)
	}
	expect(t, conn, "max(abs(similarity(probe, x, c, w, shape, metric) - "+s+")) FROM (SELECT *, memory[2] AS x FROM "+rows+")", 0, 1e-13)
	expect(t, conn, "choice_probabilities([0, 2], 2, [], 0, 1)[1]", 0.1, 1e-13)
	expect(t, conn, "prototype_loglik([0], [[0], [1e4]], [0, 1], 1, [], 1, 2, 1, [], 0, [], 0.5)", math.Log(0.25), 1e-13)
	expect(t, conn, "exemplar_loglik([0], [[0]], [1], [0, 1], 1, [], 1, 2, 1, [], 0, [], [], 0.5)", math.Log(0.25), 1e-13)
	expect(t, conn, "max(list_distance(choice_probabilities(raw), w)) FROM "+rows, 0, 1e-13)
	expect(t, conn, "max(abs(choice_entropy(raw) + list_sum(list_transform(w, lambda p: p * ln(p))))) FROM "+rows, 0, 1e-13)
}

func TestNEMO(t *testing.T) {
	conn := connect(t)
	// With one item and one dimension, "yes" is the memory falling within 0.5 of the probe.
	const single = "[0.4], [2], [], 0, 1, 1, exp(-1)"
	inside := distuv.UnitNormal.CDF((0.5-0.3)/0.4) - distuv.UnitNormal.CDF((-0.5-0.3)/0.4)
	pYes := 0.998*inside + 0.001
	expect(t, conn, "nemo_p_yes([[0.3]], [0], "+single+")", pYes, 3e-4)
	expect(t, conn, "nemo_p_yes([[10.3]], [0], "+single+", 500, 0, 2, [10])", inside, 0.01)
	expect(t, conn, "nemo_loglik([[0.3]], [0], 3, 5, "+single+")", 3*math.Log(pYes)+2*math.Log(1-pYes), 1e-3)
	// Without noise the evidence is plain. The last item studied is lag 0.
	expect(t, conn, "nemo_evidence([[1], [3]], [0], [0], [], [1, 0.5, 9], -2, 1, 1)", math.Exp(-3)+0.5*math.Exp(-1)-2*math.Exp(-2), 1e-6)
	// A row's value does not depend on the rows beside it.
	const varied = "nemo_p_yes(repeat([x], 1 + i % 3), x, x, [], [], 0.2, 2, 1, 0.9, 100 + i % 2) FROM (SELECT i, repeat([0.3], 1 + i % 4) AS x FROM range(%s) r(i))"
	among := "any_value(p) FILTER (i = 5) FROM (SELECT i, " + strings.Replace(varied, "%s", "24", 1) + ") t(i, p)"
	alone, _ := evaluate(t, conn, strings.Replace(varied, "%s", "5, 6", 1))
	expect(t, conn, among, alone, 0)
}

func TestNullGivesNull(t *testing.T) {
	conn := connect(t)
	for _, call := range []string{
		"similarity(x, [1, 2], 1)", "similarity([1, 2], [1, 2], 1, [], x[1])", "prototype_loglik([1, 2], [[1, 2], [0, 0]], x, 1)",
		"exemplar_loglik(x, [[1, 2]], [1], [1], 1)", "choice_probabilities(x)", "choice_entropy(x)", "choice_entropy(coalesce(x, [0]))",
		"nemo_p_yes([[1, 2]], x, [1, 1], [], [], 0, 1, 1, 0.5, 1)", "nemo_loglik([[1, 2]], [1, 2], x[1], 1, [1, 1], [], [], 0, 1, 1, 0.5, 1)",
	} {
		const rows = "(SELECT CASE WHEN i % 3 > 0 THEN [1, i]::DOUBLE[] END AS x FROM range(3000) r(i))"
		expect(t, conn, "count_if(("+call+" IS NULL) = (x IS NULL)) FROM "+rows, 3000, 0)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	conn := connect(t)
	for expression, want := range map[string]string{
		"similarity([1, 2], [1], 1)":                              "stimulus needs one value for each dimension of the probe (2), and has 1",
		"similarity([1, NULL], [1, 2], 1)":                        "probe holds a NULL",
		"similarity([1], ['NaN'::DOUBLE], 1)":                     "stimulus must be finite, not NaN",
		"similarity([], [], 1)":                                   "probe is empty",
		"similarity([1], [2], -1)":                                "sensitivity must be finite and above 0, not -1",
		"similarity([1, 2], [1, 2], 1, [1, 1])":                   "attention must sum to 1, not 2",
		"prototype_loglik([1], [[1], NULL], [1, 1], 1)":           "prototypes holds a NULL",
		"prototype_loglik([1], [[1], [1, 2]], [1, 1], 1)":         "each array in prototypes needs one value",
		"prototype_loglik([1], [[1]], [1, 1], 1)":                 "counts needs one value for each prototype",
		"exemplar_loglik([1], [[1]], [3], [1, 1], 1)":             "from 1 to 2, not 3",
		"exemplar_loglik([1], [], [], [1, 1], 1)":                 "no category has",
		"choice_probabilities([0, 0])":                            "similarities sum to 0",
		"choice_probabilities([0, 1], 1, [1, 0])":                 "no category has",
		"choice_probabilities([1, 2], 1, [], 1.5)":                "lapse must be between 0 and 1, not 1.5",
		"nemo_p_yes([], [1], [1], [], [], 0, 1, 1, 0.5)":          "a study list is empty",
		"nemo_p_yes([[1]], [1], [1], [-1], [], 0, 1, 1, 0.5)":     "weight must be finite and at least 0, not -1",
		"nemo_p_yes([[1], [2]], [1], [1], [], [1], 0, 1, 1, 0)":   "recency needs one value for each lag",
		"nemo_loglik([[1]], [1], 3, 2, [1], [], [], 0, 1, 1, 0)":  "yes (3) is more than n (2)",
		"nemo_p_yes([[1]], [1], [1], [], [], 0, 1, 1, 0.5, 1e12)": "draws must be between 1 and 8388608",
	} {
		if _, err := evaluate(t, conn, expression); !pgerr.HasCode(err, "22023") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expression, err, want)
		}
	}
}
