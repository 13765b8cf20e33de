package tests

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"catdb/engine"
	"catdb/schema"
)

var writeFormat = flag.Bool("write-format", false, "make testdata/format/N.duckdb.gz for the current format")

func formatFile(format int) string { return fmt.Sprintf("testdata/format/%d.duckdb.gz", format) }

// simulatedFits has a fit of each family, with fixed parameters so that its predictions are known, and a searched one.
const simulatedFits = `
	CREATE SCHEMA line;
	CREATE TABLE line.features AS SELECT i AS stimulus, i::float8 AS x FROM generate_series(0, 2) AS i;
	CREATE TABLE line.exemplars AS SELECT * FROM (VALUES (0, 'a'), (2, 'b')) AS v(stimulus, category);
	CREATE TABLE line.judgments AS SELECT * FROM (VALUES ('p1', 0, 'a', 9), ('p1', 0, 'b', 1), ('p2', 0, 'a', 3), ('p2', 0, 'b', 1)) AS v(participant, stimulus, response, n);
	CREATE TABLE line.trials AS SELECT ARRAY[0, 1] AS study, 0 AS probe, true AS response;
	SELECT * FROM fit('fixed', model => 'gcm', dataset => 'line', params => '{"sensitivity": 1, "shape": 1, "bias": [0.5, 0.5]}');
	SELECT * FROM fit('each', model => 'gcm', dataset => 'line', params => '{"shape": 1, "bias": [0.5, 0.5]}', group_by => 'participant');
	SELECT * FROM fit('lists', model => 'gcm_recognition', dataset => 'line', params => '{"sensitivity": 1, "criterion": 1}')`

// TestWriteFormat is the generator. Once a format is released, its file never changes.
func TestWriteFormat(t *testing.T) {
	if !*writeFormat {
		t.Skip("needs -write-format")
	}
	s := startServer(t)
	stock(t, s.connect(t))
	mustExec(t, s.connect(t), simulatedFits)
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	err := s.Close()
	_, packErr := packer.Write(fileBytes(t, s.path))
	if err := errors.Join(err, packErr, packer.Close(), os.WriteFile(formatFile(schema.Format), packed.Bytes(), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func fileBytes(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func unpackFormat(t *testing.T, format int) shell { return unpack(t, formatFile(format)) }

func unpack(t *testing.T, path string) shell {
	t.Helper()
	unpacker, err := gzip.NewReader(bytes.NewReader(fileBytes(t, path)))
	if err != nil {
		t.Fatal(err)
	}
	content, err := io.ReadAll(unpacker)
	if err != nil {
		t.Fatal(err)
	}
	s := newShell(t)
	s.write(filepath.Base(s.db), string(content))
	return s
}

func TestEveryFormatOpens(t *testing.T) {
	for format := 1; format <= schema.Format; format++ {
		s := startServerOn(t, unpackFormat(t, format).db)
		checkEveryKindOfObject(t, s)
		conn := s.connect(t)
		wantText(t, conn, "SELECT fit, model, grp, n FROM models.fits ORDER BY 1, 3",
			"a|exemplar|all|80\neach|gcm|p1|10\neach|gcm|p2|4\nfixed|gcm|all|14\nlists|gcm_recognition|all|1")
		// P(a | 0) is 1 / (1 + exp(-2c)), so the best c is half the log odds, ln(9)/2 and ln(3)/2.
		wantText(t, conn, "SELECT round(value::numeric, 3) FROM models.parameters WHERE fit = 'each' AND parameter = 'sensitivity' ORDER BY grp", "1.099\n0.549")
		wantText(t, conn, "SELECT round(probability::numeric, 4) FROM models.predictions WHERE fit = 'fixed' AND stimulus = '0' AND category = 'a'", "0.8808")
		wantText(t, conn, "SELECT round(probability::numeric, 4) FROM predict('fixed', features => 'SELECT 9 AS stimulus, 0.5 AS x') WHERE category = 'a'", "0.7311")
		wantText(t, conn, "SELECT round(p_yes::numeric, 4) FROM models.list_predictions", "0.5777")
		wantText(t, conn, "SELECT round(p_yes::numeric, 4) FROM predict_lists('lists', trials => 'SELECT ARRAY[0, 1] AS study, 2 AS probe')", "0.3348")
		wantText(t, conn, `SELECT count(*), max(abs(p.probability - again.probability)) < 1e-5
			FROM models.predictions p JOIN predict('a', features => 'lab.features') again USING (stimulus, category) WHERE fit = 'a'`, "40|t")
		// The same call must find its stored fit, and not a name in use.
		mustExec(t, conn, "SELECT * FROM fit('a', model => 'exemplar', dataset => 'lab')")
	}
}

func TestFitsOfFormat1KeepTheirNumbersAndSayWhatToRedo(t *testing.T) {
	s := startServerOn(t, unpack(t, "testdata/format/1_every_model.duckdb.gz").db)
	s.restart(t)
	conn := s.connect(t)
	for then, now := range map[string]string{
		"then_fits":        "SELECT fit, grp, k, nll, heldout_nll, data_hash FROM every_fit",
		"then_parameters":  "SELECT fit, grp, parameter, element, value, std_error, lower, upper, free FROM models.parameters",
		"then_predictions": "SELECT * FROM models.predictions",
	} {
		wantText(t, conn, "SELECT count(*) FROM ((TABLE "+then+" EXCEPT ALL "+now+") UNION ALL ("+now+" EXCEPT ALL TABLE "+then+")) differences", "0")
	}
	wantText(t, conn, "SELECT count(DISTINCT fit), obj_description('estimates'::regclass), col_description('estimates'::regclass, 4) FROM estimates", "11|it's mine|the estimate")
	wantText(t, conn, "SELECT col_description('models.fits'::regclass, 2)", "Name of the model")
	if code := queryError(t, conn, "DROP VIEW every_fit").Code; code != "2BP01" {
		t.Errorf("dropping a view that another rests on gave %s", code)
	}
	doubts := func(doubt string) string {
		return queryText(t, conn, "SELECT string_agg(DISTINCT fit, ' ' ORDER BY fit) FROM models.fits WHERE outdated AND warnings LIKE '%"+doubt+"%'")
	}
	if got := doubts("held-out") + ", " + doubts("likelihood may"); got != "exemplar gcm gcm_recognition quadratic_prototype, nemo" {
		t.Errorf("warned of %s", got)
	}
	wantText(t, conn, "SELECT count(*) FROM models.fits WHERE fit = 'prototype' AND warnings LIKE '%earlier%'", "0")
	wantText(t, conn, `SELECT DISTINCT "interval" FROM models.parameters WHERE lower IS NOT NULL`, "unadjusted")
	wantText(t, conn, `SELECT max(abs(p.probability - again.probability)) < 1e-9 FROM then_predictions p
		JOIN predict('gcm', features => 'features') again USING (grp, stimulus, category) WHERE fit = 'gcm'`, "t")
	wantText(t, conn, "SELECT DISTINCT resampled, samples, lower < upper FROM bootstrap('exemplar', samples => 5)", "participant|5|t")
	wantText(t, conn, "SELECT min(samples) FROM recover(ARRAY['exemplar'], samples => 2)", "2")
	wantText(t, conn, "SELECT heldout_nll, note LIKE '%call fit again%' FROM compare(ARRAY['exemplar', 'prototype']) WHERE fit = 'exemplar'", "NULL|t")
	wantText(t, conn, "SELECT lr_against, lr_p, aic_weight, note LIKE '%who answered%' FROM compare(ARRAY['classic_prototype', 'exemplar']) WHERE fit = 'exemplar'", "NULL|NULL|NULL|t")

	score := queryText(t, conn, "SELECT round(score::numeric, 3) FROM compare(ARRAY['quadratic_prototype', 'prototype']) WHERE fit = 'quadratic_prototype'")
	if code := queryError(t, conn, "SELECT * FROM fit('quadratic_prototype', model => 'quadratic_prototype', ridge => 2, folds => 4)").Code; code != "42710" {
		t.Errorf("other arguments gave %s", code)
	}
	wantText(t, conn, "SELECT outdated, participant, warnings LIKE '%earlier%' FROM fit('quadratic_prototype', model => 'quadratic_prototype', ridge => 1, folds => 4)", "f|participant|f")
	wantText(t, conn, "SELECT round(heldout_nll::numeric, 3) FROM fit('afresh', model => 'quadratic_prototype', ridge => 1, folds => 5)", score)
}

func TestEveryCallOfFormat1CanBeRepeated(t *testing.T) {
	conn := startServerOn(t, unpack(t, "testdata/format/1_every_model.duckdb.gz").db).connect(t)
	if code := queryError(t, conn, "SELECT * FROM fit('prototype', model => 'prototype', self_match => true)").Code; code != "42710" {
		t.Errorf("a call that asks for intervals gave %s", code)
	}
	for line := range strings.Lines(string(fileBytes(t, "testdata/format/every_model.sql"))) {
		if strings.Contains(line, "FROM fit(") {
			mustExec(t, conn, line)
		}
	}
	wantText(t, conn, `SELECT count(DISTINCT fit), bool_or(outdated), bool_and(f.data_hash = old.data_hash)
		FROM models.fits f JOIN then_fits old USING (fit, grp)`, "11|f|t")
}

func TestANewerFormatIsRefusedUntouched(t *testing.T) {
	s := unpackFormat(t, schema.Format)
	db, err := engine.Open(engine.Config{Path: s.db})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	err = conn.Script(t.Context(), "UPDATE catdb_meta.format SET version = version + 1")
	conn.Close()
	// The change stays in the log, which a careless refusal would checkpoint.
	if err := errors.Join(err, db.Abandon()); err != nil {
		t.Fatal(err)
	}
	file, log := fileBytes(t, s.db), fileBytes(t, s.db+".wal")
	s.fails("newer catdb", "serve", "--listen", "127.0.0.1:0")
	s.fails("newer catdb", "sql", "-c", "SELECT 1")
	if !bytes.Equal(file, fileBytes(t, s.db)) || !bytes.Equal(log, fileBytes(t, s.db+".wal")) {
		t.Error("the file or its log changed")
	}
}
