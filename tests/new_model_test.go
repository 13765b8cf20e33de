package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"catdb/internal/testenv"
)

// buildWithNearest builds catdb as the manual says to add a model, without changing the checkout.
func buildWithNearest(s shell) string {
	registry := filepath.Join(testenv.Root(), "models", "registry", "registry.go")
	source, err := os.ReadFile(registry)
	if err != nil {
		s.t.Fatal(err)
	}
	s.write("registry.go", strings.NewReplacer(
		"import (\n", "import (\n\t\"catdb/examples/nearest\"\n",
		"[]models.Model{\n", "[]models.Model{\n\tnearest.Model{},\n").Replace(string(source)))
	overlay, _ := json.Marshal(map[string]map[string]string{"Replace": {registry: filepath.Join(s.folder, "registry.go")}})
	s.write("overlay.json", string(overlay))
	binary := filepath.Join(s.folder, "catdb")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-overlay", filepath.Join(s.folder, "overlay.json"), "-o", binary, "./cmd/catdb")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		s.t.Fatalf("go build: %v\n%s", err, output)
	}
	return binary
}

func TestOneRegistryLineAddsAModel(t *testing.T) {
	s := newShell(t)
	s.binary = buildWithNearest(s)
	s.run("sql", "-c", `CREATE SCHEMA d;
		CREATE TABLE d.features AS SELECT i AS stimulus, sin(i::float8) AS x, cos(2.3::float8 * i) AS y FROM generate_series(1, 30) i;
		CREATE TABLE d.exemplars AS SELECT stimulus, CASE WHEN x + y > 0 THEN 'a' ELSE 'b' END AS category FROM d.features WHERE stimulus <= 10;
		SELECT * FROM fit('truth', 'nearest', 'd', judgments => $$SELECT stimulus, 'a' AS response, 20 AS n FROM d.features$$,
			params => '{"sensitivity": 3, "attention": [0.75, 0.25]}');
		CREATE TABLE d.judgments AS SELECT * FROM simulate('truth', participants => 8);
		SELECT * FROM drop_fit('truth');
		SELECT * FROM fit('near', 'nearest', 'd', folds => 5);
		SELECT * FROM fit('proto', 'prototype', 'd', folds => 5);
		SELECT * FROM fit('people', 'nearest', 'd', population => 'participant')`)
	s.holds(`SELECT converged, heldout_nll BETWEEN nll AND nll + 10 FROM models.fits WHERE fit = 'near'`, "t,t")
	s.holds(`SELECT abs(value - truth) < 3 * std_error, upper - lower BETWEEN 3.9 * std_error AND 6 * std_error, std_error < 0.05 * truth
		FROM models.parameters JOIN (VALUES ('sensitivity', '', 3), ('attention', 'x', 0.75)) t(name, dimension, truth)
		ON name = parameter AND dimension = coalesce(element, '') WHERE fit = 'near'`, "t,t,t\nt,t,t")
	s.holds(`SELECT abs(value - 3) < 0.4 FROM models.population WHERE parameter = 'sensitivity' AND term = 'typical'`, "t")
	s.holds(`SELECT fit FROM compare(ARRAY['proto', 'near']) WHERE rank = 1`, "near")
	s.holds(`SELECT count(*), min(won) FROM recover(ARRAY['near', 'proto'], samples => 3) WHERE parameter IS NULL AND generator = fitted`, "2,1")
	s.run("report", "d", "-o", "report.html")
	s.reportNames("report.html", "near")
}
