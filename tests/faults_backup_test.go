package tests

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
)

// everyKindOfObject has tables whose names sort against their foreign keys, and likewise views.
const everyKindOfObject = `
	CREATE SCHEMA study;
	CREATE TABLE study.sessions (id serial PRIMARY KEY, code varchar(4) UNIQUE CHECK (code <> ''), notes jsonb DEFAULT '{}', at timestamptz DEFAULT now());
	CREATE TABLE study.answers (id int GENERATED ALWAYS AS IDENTITY, session int NOT NULL REFERENCES study.sessions, rt numeric(6, 1), twice float8 GENERATED ALWAYS AS (rt * 2) STORED);
	CREATE TABLE study.mentors (id int PRIMARY KEY, mentor int REFERENCES study.mentors);
	CREATE INDEX by_session ON study.answers (session);
	CREATE SEQUENCE tickets START 100 INCREMENT 5;
	CREATE VIEW study.slow AS SELECT session, round(rt / 1000, 2) AS seconds, to_char(rt, '9990.0') AS shown FROM study.answers WHERE rt > 500;
	CREATE VIEW study.counted AS SELECT count(*) AS n FROM study.slow;
	CREATE VIEW best AS SELECT fit, similarity(ARRAY[0.0], ARRAY[0.0], 1) AS one FROM models.fits;
	COMMENT ON TABLE study.answers IS 'simulated';
	COMMENT ON COLUMN study.answers.rt IS 'in ms';
	INSERT INTO study.sessions (code) VALUES ('a'), ('b');
	INSERT INTO study.answers (session, rt) VALUES (1, 450), (2, 1250.5);
	INSERT INTO study.mentors VALUES (1, NULL);
	INSERT INTO study.mentors VALUES (2, 1);
	SELECT nextval('tickets');
	CREATE USER ann PASSWORD 'secret' IN ROLE analyst`

func checkEveryKindOfObject(t *testing.T, s *testServer) {
	t.Helper()
	conn := s.connectAs(t, "ann", "secret")
	wantText(t, conn, "SELECT session, seconds, trim(shown), n FROM study.slow, study.counted", "2|1.25|1250.5|1")
	wantText(t, conn, "SELECT DISTINCT one FROM best", "1")
	wantText(t, conn, "SELECT * FROM study.mentors ORDER BY id", "1|NULL\n2|1")
	wantText(t, conn, "SELECT nextval('tickets')", "105")
	wantText(t, conn, "INSERT INTO study.sessions (code) VALUES ('c') RETURNING id, notes", "3|{}")
	wantText(t, conn, "INSERT INTO study.answers (session, rt) VALUES (3, 2) RETURNING id, twice", "3|4")
	wantText(t, conn, "SELECT obj_description('study.answers'::regclass), col_description('study.answers'::regclass, 3), 'study.by_session'::regclass", "simulated|in ms|study.by_session")
	wantCode(t, conn, "INSERT INTO study.answers (session) VALUES (9)", pgerrcode.ForeignKeyViolation)
	wantCode(t, conn, "DELETE FROM study.sessions", pgerrcode.ForeignKeyViolation)
	wantCode(t, conn, "INSERT INTO study.mentors VALUES (3, 9)", pgerrcode.ForeignKeyViolation)
	wantCode(t, conn, "INSERT INTO study.sessions (code) VALUES ('a')", pgerrcode.UniqueViolation)
	wantCode(t, conn, "INSERT INTO study.sessions (code) VALUES ('')", pgerrcode.CheckViolation)
	wantCode(t, conn, "INSERT INTO study.sessions (code) VALUES ('too long')", pgerrcode.StringDataRightTruncationDataException)
}

func stock(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	simulateStudy(t, conn, "lab", 20)
	mustExec(t, conn, "SELECT * FROM fit('a', model => 'exemplar', dataset => 'lab')")
	mustExec(t, conn, everyKindOfObject)
}

func TestABackupUnderWritesRestores(t *testing.T) {
	sh, s := servedShell(t)
	conn := s.connect(t)
	stock(t, conn)
	const predictions = "SELECT * FROM predict('a', features => 'lab.features') ORDER BY stimulus, category"
	want := queryText(t, conn, predictions)
	mustExec(t, conn, "CREATE TABLE gone (n int); CREATE VIEW orphan AS TABLE gone; CREATE TABLE credits (n int); CREATE TABLE debits (n int)")
	_, _ = conn.Exec(t.Context(), "DROP TABLE gone CASCADE")

	const transfer = "INSERT INTO credits VALUES (1); INSERT INTO debits VALUES (1)"
	mustExec(t, conn, transfer)
	writing, stop := context.WithCancel(t.Context())
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for err == nil && writing.Err() == nil {
			_, err = conn.Exec(t.Context(), transfer)
		}
		return err
	})
	sh.run("backup", "copy.duckdb")
	sh.fails("in use", "serve", "--listen", "127.0.0.1:0") // reading the file has not dropped its lock
	stop()
	if err := writer.Wait(); err != nil {
		t.Fatal(err)
	}

	restored := startServerOn(t, filepath.Join(sh.folder, "copy.duckdb"))
	checkEveryKindOfObject(t, restored)
	wantText(t, restored.connect(t), predictions, want)
	wantText(t, restored.connect(t), "SELECT sum(n) = (SELECT sum(n) FROM debits) FROM credits", "t")
}
