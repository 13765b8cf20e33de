package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

func TestMDSOfNoisyRatings(t *testing.T) {
	conn, folder := startServer(t).connect(t), filepath.Join("testdata", "noisy_ratings")
	mustExec(t, conn, "CREATE TABLE ratings (a int, b int, value int); CREATE TABLE truth (stimulus int, w float8, x float8, y float8, z float8)")
	for _, table := range []string{"ratings", "truth"} {
		data, err := os.ReadFile(filepath.Join(folder, table+".csv"))
		if err == nil {
			_, err = conn.PgConn().CopyFrom(t.Context(), strings.NewReader(string(data)), "COPY "+table+" FROM STDIN (FORMAT csv, HEADER)")
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	const distances = `CREATE TABLE %s AS WITH space AS MATERIALIZED (%s)
		SELECT p.stimulus::int AS a, q.stimulus::int AS b, sqrt(sum((p.features[j] - q.features[j])^2)) AS d
		FROM space p, space q, generate_series(1, 4) j WHERE p.stimulus::int < q.stimulus::int GROUP BY 1, 2`
	mustExec(t, conn, fmt.Sprintf(distances, "real_gaps", "SELECT stimulus, ARRAY[w, x, y, z] AS features FROM truth"))
	for table, metric := range map[string]bool{"ordinal": false, "metric": true} {
		mustExec(t, conn, fmt.Sprintf(distances, table, fmt.Sprintf("SELECT * FROM mds('ratings', 4, 'similarity', metric => %v)", metric)))
		expectNear(t, conn, 1, 0.13, "SELECT corr(f.d, r.d) FROM "+table+" f JOIN real_gaps r USING (a, b)")
	}
	expectText(t, conn, `SELECT dimensions, stress IS NULL, heldout_explained <= explained, delta >= 0
		FROM mds_dimensions('ratings', 1, 'similarity', folds => 2)`, "0|t|t|t\n1|f|t|t")

	output, err := exec.Command(testenv.Python(t, "scipy"), filepath.Join(folder, "least_squares.py")).Output()
	if err != nil {
		t.Fatal(err)
	}
	squaredError, theirs, _ := strings.Cut(strings.TrimSpace(string(output)), " ")
	want, err := strconv.ParseFloat(squaredError, 64)
	if err != nil {
		t.Fatal(err)
	}
	expectNear(t, conn, want, 1e-4*want, `SELECT (1 - corr(value, d)^2) * var_pop(value) * count(*) FROM ratings JOIN metric USING (a, b)`)
	expectNear(t, conn, 1, 0.002, `SELECT corr(d, ('{`+theirs+`}'::float8[])[place]) FROM (SELECT d, row_number() OVER (ORDER BY a, b) AS place FROM metric) m`)
}

func TestMDSTakesASquareMatrix(t *testing.T) {
	conn := startServer(t).connect(t)
	const (
		scale = "SELECT stimulus, round(features[1]::numeric, 3), round(features[2]::numeric, 3) FROM mds($$%s$$, kind => '%s', metric => true)"
		rows  = "('ant', 9, 7, 2, 1), ('bee', 7, 9, 4, 2), ('cod', 2, 4, 9, 6), ('eel', 1, 2, 6, 9)"
	)
	mustExec(t, conn, "CREATE TABLE m AS SELECT * FROM (VALUES "+rows+") m(id, ant, bee, cod, eel)")
	mustExec(t, conn, `CREATE TABLE long AS SELECT id AS a, (ARRAY['ant', 'bee', 'cod', 'eel'])[j] AS b, (ARRAY[ant, bee, cod, eel])[j] AS value
		FROM m, generate_series(1, 4) j`)
	const triangle = "SELECT * FROM (VALUES ('ant', 9, %[1]s, %[1]s, %[2]s), ('bee', 7, 9, %[1]s, %[2]s), ('cod', 2, 4, 9, %[2]s), ('eel', 1, 2, 6, %[2]s)) m(id, ant, bee, cod, eel)"
	for _, c := range []struct{ kind, long, square string }{
		{"similarity", "long", "m"},
		{"confusion", "long", "m"},
		{"similarity", "long", "SELECT id, cod, ant, eel, bee FROM m ORDER BY id DESC"},
		{"similarity", "long", "SELECT ant, bee, cod, eel FROM m ORDER BY id"},
		{"similarity", "long", "SELECT id, ant AS v1, bee AS v2, cod AS v3, eel AS v4 FROM m ORDER BY id"},
		{"similarity", "long", "SELECT id, ARRAY[ant, bee, cod, eel] FROM m ORDER BY id"},
		{"similarity", "SELECT * FROM long WHERE a > b", fmt.Sprintf(triangle, "NULL", "NULL::text")},
		{"distance", "SELECT * FROM long WHERE a > b", fmt.Sprintf(triangle, "0", "0")},
		{"similarity", "SELECT * FROM long WHERE 'eel' NOT IN (a, b)", "SELECT id AS unnamed_1, ant, bee, cod FROM m WHERE id <> 'eel'"},
		{"distance", "VALUES (1, 2, 3), (1, 3, 4), (2, 3, 5)", "SELECT * FROM (VALUES (0, 1, 2, 3), (1, 1, 3, 4), (2, 2, 3, 5)) p(index, x, y, d)"},
	} {
		expectText(t, conn, fmt.Sprintf(scale, c.square, c.kind), queryText(t, conn, fmt.Sprintf(scale, c.long, c.kind)))
	}
	for query, want := range map[string]string{
		"SELECT id, ant, bee, cod, eel AS elk FROM m":                 "has no column for the rows eel",
		"SELECT id, ARRAY[ant, bee, cod, eel] FROM m ORDER BY bee":    "its diagonal does not look like",
		"SELECT replace(id, 'bee', 'ant'), ant, bee, cod, eel FROM m": `the id "ant" of its row 2 is empty or repeated`,
		"SELECT * FROM m WHERE id <> 'ant'":                           "cannot tell the pairs",
		"SELECT id, ant, bee, cod, 'x' AS eel FROM m":                 "cannot tell the pairs",
	} {
		if failure := queryError(t, conn, fmt.Sprintf(scale, query, "similarity")); !strings.Contains(failure.Message, want) {
			t.Errorf("%s: got %q, want %q", query, failure.Message, want)
		}
	}
}
