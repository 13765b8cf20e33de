package tests

import (
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
)

func wantOutOfRange(t *testing.T, conn *pgx.Conn, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		if failure := queryError(t, conn, sql); failure.Code != pgerrcode.NumericValueOutOfRange || failure.Hint == "" {
			t.Errorf("%s: %v", sql, failure)
		}
	}
}

// PostgreSQL takes all of these. catdb cannot hold them, and must not change them.
func TestANumericIsRefusedWhereItWouldChange(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE TABLE free (x numeric, xs numeric[]); CREATE TABLE long AS SELECT 9007199254740993 AS id;
		CREATE TABLE chosen AS SELECT 0.05 AS x, ARRAY[0.05] AS xs`)
	wantOutOfRange(t, conn,
		"INSERT INTO free VALUES (9007199254740993)",
		"INSERT INTO free VALUES (1700000000.123456789)",
		"INSERT INTO free VALUES (123456789012345678901234567890123456789012)",
		"INSERT INTO free VALUES ('1e-400'::text::numeric)",
		"INSERT INTO free SELECT id FROM long",
		"INSERT INTO free (xs) SELECT ARRAY[id] FROM long",
		"ALTER TABLE long ALTER id TYPE numeric",
		"SELECT id = 9007199254740992 / 1.0 FROM long",
		"SELECT id - 1 / 2.0 FROM long",
		"SELECT (123456789012 / 1.0 * 1103515245) % 97",
		"INSERT INTO chosen VALUES (1e-25)",
		"INSERT INTO chosen (xs) VALUES ('{0.125}')",
		"UPDATE chosen SET x = x / 4",
	)
	for _, c := range []struct{ table, data, want string }{
		{"free", "9007199254740993\t\\N", pgerrcode.NumericValueOutOfRange},
		{"free", "1\t{1e-400}", pgerrcode.NumericValueOutOfRange},
		{"free", "1.2e-25\t{0.33333333333333333333,NaN}", "COPY 1"},
		{"chosen", "1e-25\t\\N", pgerrcode.NumericValueOutOfRange},
		{"chosen", "1\t{0.125}", pgerrcode.NumericValueOutOfRange},
		{"chosen", "12.500\t{25e-2}", "COPY 1"},
	} {
		if got := copyIn(t, conn, "COPY "+c.table+" FROM STDIN", c.data+"\n"); got != c.want {
			t.Errorf("COPY of %q to %s: got %s, want %s", c.data, c.table, got, c.want)
		}
	}
	wantText(t, conn, "SELECT x::float8, xs FROM free", "1.2e-25|{0.3333333333333333,NaN}")
	mustExec(t, conn, "ALTER TABLE chosen ALTER x TYPE numeric; UPDATE chosen SET x = x / 4")
	wantText(t, conn, "SELECT * FROM chosen ORDER BY x", "0.0125|{0.05}\n3.125|{0.25}")
}

func TestAMedianOfDecimalsIsNotCut(t *testing.T) {
	wantText(t, startServer(t).connect(t), "SELECT median(x), mad(x), quantile_cont(x, 0.25) FROM (VALUES (1.25), (1.26)) v(x)", "1.255|0.005|1.2525")
}

func TestColumnsKeepTheirTypesAfterACrash(t *testing.T) {
	s := startServer(t)
	mustExec(t, s.connect(t), `CREATE TABLE r (p numeric); INSERT INTO r VALUES (1e-25); ALTER TABLE r ADD c char(2) DEFAULT 'a';
		CREATE VIEW v AS SELECT *, 0.50 AS half, '[1e2]'::json AS j FROM r`)
	wantText(t, s.afterCrash(t).connect(t), "SELECT pg_typeof(p), p::float8, c, half, j FROM v", "numeric|1e-25|a |0.50|[1e2]")
}

func TestFitsReadNumericColumns(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, `CREATE TABLE features AS SELECT i::numeric AS stimulus, i / 2.0 AS x, i * 0.5 AS y FROM generate_series(0, 2) i;
		CREATE VIEW exemplars AS SELECT * FROM (VALUES (0, 'a'::char(2)), (2, 'b')) v(stimulus, category);
		CREATE TABLE judgments (stimulus numeric, response text, n numeric); INSERT INTO judgments VALUES (0, 'a', 1)`)
	// The other exemplar lies at distance 1, so the likelihood is 1 / (1 + exp(-1)).
	wantText(t, conn, `SELECT round(nll, 4) FROM fit('f', model => 'gcm',
		params => '{"sensitivity": 1, "shape": 1, "bias": [0.5, 0.5], "attention": [0.5, 0.5]}')`, "0.3133")
}

func TestNumericColumnsOfFormat1(t *testing.T) {
	conn := startServerOn(t, unpack(t, "testdata/format/1_numeric.duckdb.gz").db).connect(t)
	wantText(t, conn, "SELECT * FROM results ORDER BY id", "2|0.25|NULL\n12345678901234567891|0.123456789012345678|{0.1,2}")
	wantText(t, conn, "SELECT * FROM accuracy, totals", "0.625|0.63|2.5|0.3|0.45")
	wantText(t, conn, "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 'results'::regclass AND attnum > 0", "numeric\nnumeric\nnumeric[]")
	mustExec(t, conn, "INSERT INTO results VALUES ($1, 1 / 3000.0, ARRAY[0.1::float8 + 0.2])", "12345678901234567892")
	wantText(t, conn, "SELECT p, ps FROM results WHERE id = '12345678901234567892'::text::numeric", "0.000333333333333333|{0.3}")
	wantOutOfRange(t, conn, "INSERT INTO results VALUES (3, 1.2e-25)", "UPDATE results SET p = 3e-19::float8", "INSERT INTO prices VALUES (1.2345e-16)")
	if got := copyIn(t, conn, "COPY prices FROM STDIN", "1e-25\n"); got != pgerrcode.NumericValueOutOfRange {
		t.Errorf("COPY: %s", got)
	}
	// The upgrade steps.
	mustExec(t, conn, `DROP VIEW totals; ALTER TABLE prices ALTER x TYPE numeric; INSERT INTO prices VALUES (1.2e-25);
		CREATE OR REPLACE VIEW accuracy AS SELECT avg(correct) AS mean FROM answers`)
	wantText(t, conn, "SELECT count(*), (SELECT round(100 * mean) FROM accuracy) FROM prices WHERE x > 0", "3|63")
}

func TestVacuumKeepsTheTypesOfColumns(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE TABLE r AS SELECT 1e-25 AS p, 0.50 AS half; CREATE VIEW v AS SELECT *, 'a'::char(2) AS c FROM r")
	mustExec(t, conn, "VACUUM FULL")
	wantText(t, conn, "SELECT pg_typeof(p), p::float8, half, c FROM v", "numeric|1e-25|0.50|a ")
}
