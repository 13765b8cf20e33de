package tests

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"catdb/engine"
	"catdb/internal/testenv"
	"catdb/schema"
)

// simulateStudy makes a dataset in which the first of eight dimensions predicts the answers.
func simulateStudy(t *testing.T, conn *pgx.Conn, dataset string, stimuli int) {
	t.Helper()
	mustExec(t, conn, fmt.Sprintf(`CREATE SCHEMA %[1]s;
		CREATE TABLE %[1]s.features AS SELECT i AS stimulus, array_agg(sin(i * k * k) ORDER BY k) AS features
			FROM generate_series(1, %[2]d) AS i, generate_series(1, 8) AS k GROUP BY i;
		CREATE TABLE %[1]s.labels AS SELECT stimulus, features[1] > 0 AS category FROM %[1]s.features;
		CREATE TABLE %[1]s.judgments AS SELECT stimulus, features[1] > 1.2 * sin(stimulus * 3 + k) AS response
			FROM %[1]s.features, generate_series(1, 4) AS k`, dataset, stimuli))
}

// storedBlobs stops the server and counts the distinct pieces of data that its fits have left in the file.
func storedBlobs(t *testing.T, s *testServer) (count int64) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	db, err := engine.Open(engine.Config{Path: s.path})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	err = conn.EachRow(t.Context(), "SELECT count(*) FROM "+schema.BlobsTable+" WHERE piece = 0", func(row engine.Row) error {
		count = row.Int(0)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return count
}

func TestALongFitShowsProgressHoldsItsNameAndCancels(t *testing.T) {
	s := startServer(t)
	notices := make(chan string, 100)
	config := s.config(t)
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { notices <- notice.Message }
	fitter, other := connectWith(t, config), s.connect(t)
	simulateStudy(t, other, "big", 30000)

	ended := make(chan error)
	go func() {
		_, err := fitter.Exec(context.Background(), "SELECT * FROM fit('slow', model => 'exemplar_attention', dataset => 'big', folds => 1000)")
		ended <- err
	}()
	select {
	case notice := <-notices:
		if !strings.HasPrefix(notice, "slow: ") {
			t.Errorf("the notice is %q", notice)
		}
	case err := <-ended:
		t.Fatalf("the fit ended with %v before any notice", err)
	}
	if got := queryText(t, other, "SELECT fit, model, seconds > 1, started_by FROM models.progress"); got != "slow|exemplar_attention|t|catdb" {
		t.Errorf("models.progress has %q", got)
	}
	for _, sql := range []string{"SELECT * FROM fit('slow', model => 'classic_prototype', dataset => 'big')", "SELECT * FROM drop_fit('slow')"} {
		if got := queryError(t, other, sql); got.Code != pgerrcode.LockNotAvailable {
			t.Errorf("%s: %v", sql, got)
		}
	}

	if err := fitter.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	select {
	case err := <-ended:
		if sqlState(err) != pgerrcode.QueryCanceled {
			t.Errorf("the fit ended with %v", err)
		}
	case <-time.After(time.Second):
		t.Errorf("the fit ran on for over a second, and ended with %v", <-ended)
	}
	if got := queryText(t, fitter, "SELECT fit FROM models.fits UNION ALL SELECT fit FROM models.predictions UNION ALL SELECT fit FROM models.progress"); got != "" {
		t.Errorf("a cancelled fit left %q", got)
	}
	if got := storedBlobs(t, s); got != 0 {
		t.Errorf("a cancelled fit left %d blobs", got)
	}
}

func TestFitsShareTheirDataWhileOthersAreDropped(t *testing.T) {
	s := startServer(t)
	simulateStudy(t, s.connect(t), "small", 20)
	var clients sync.WaitGroup
	for client := range 3 {
		conn := s.connect(t)
		clients.Go(func() {
			for round := range 15 {
				// Every other round joins a transaction, and so commits long after it has written.
				begin := []string{"BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ"}[round%2]
				_, err := conn.Exec(t.Context(), fmt.Sprintf(`%s; SELECT * FROM fit('%[2]d', model => 'classic_prototype', dataset => 'small'); COMMIT;
					SELECT * FROM predict('%[2]d', features => 'features'); SELECT * FROM drop_fit('%[2]d')`, begin, client))
				if err != nil {
					t.Errorf("client %d, round %d: %v", client, round, err)
					return
				}
			}
		})
	}
	clients.Wait()
	mustExec(t, s.connect(t), `SELECT * FROM fit('a', model => 'classic_prototype', dataset => 'small');
		SELECT * FROM fit('b', model => 'exemplar', dataset => 'small', judgments => 'SELECT * FROM judgments WHERE stimulus > 1');
		SELECT * FROM fit('b', model => 'exemplar', dataset => 'small', replace => true)`)
	if got := storedBlobs(t, s); got != 2 {
		t.Errorf("two fits of the same data have %d blobs, want one of features and one of responses", got)
	}
}

func TestOneOfManySessionsGetsAName(t *testing.T) {
	s := startServer(t)
	simulateStudy(t, s.connect(t), "small", 200)
	conns := []*pgx.Conn{s.connect(t), s.connect(t), s.connect(t), s.connect(t)}
	outcomes := make(chan error)
	for seed, conn := range conns {
		go func() {
			_, err := conn.Exec(t.Context(), "SELECT * FROM fit('one', model => 'exemplar', dataset => $1, seed => $2, ridge => $3)", "small", seed, nil)
			outcomes <- err
		}()
	}
	winners := 0
	for range conns {
		switch err := <-outcomes; {
		case err == nil:
			winners++
		case sqlState(err) != pgerrcode.LockNotAvailable && sqlState(err) != pgerrcode.DuplicateObject:
			t.Error(err)
		}
	}
	if got := queryText(t, conns[0], "SELECT (SELECT count(*) FROM models.fits), count(*) FROM models.predictions"); winners != 1 || got != "1|400" {
		t.Errorf("%d sessions succeeded, and left fits and predictions %s", winners, got)
	}
}

func TestAFitReadByPandasIsKept(t *testing.T) {
	const script = `
import pandas as pd, sqlalchemy
engine = sqlalchemy.create_engine("postgresql+psycopg2://")
pd.DataFrame({"stimulus": [1.0, 2.0], "x": [0.0, 1.0]}).to_sql("features", engine)
pd.DataFrame({"stimulus": [1, 2], "category": ["A", "B"]}).to_sql("exemplars", engine)
pd.DataFrame({"stimulus": ["1"] * 4, "response": ["A", "A", "A", "B"]}).to_sql("judgments", engine)
with engine.connect() as connection:
    pd.read_sql("SELECT * FROM fit(%(name)s, model => 'classic_prototype', seed => %(seed)s)", connection, params={"name": "kept", "seed": 3})
`
	python := exec.CommandContext(t.Context(), testenv.Python(t, "pandas", "sqlalchemy", "psycopg2"), "-c", script)
	s := startServer(t)
	python.Env = s.env(t)
	if output, err := python.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	conn := s.connect(t)
	if got := queryText(t, conn, "SELECT fit, dimensions, seed FROM models.fits"); got != "kept|x|3" {
		t.Errorf("got %q", got)
	}
	expectNear(t, conn, 0.75, 1e-4, "SELECT probability FROM models.predictions WHERE category = 'A'")
}

func TestAFitIsReplayedFromTheLog(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	simulateStudy(t, conn, "small", 20)
	const predicted = "SELECT * FROM predict('logged', features => 'features')"
	want := queryText(t, conn, "SELECT * FROM fit('logged', model => 'exemplar', dataset => 'small'); "+predicted)

	// A copy of the files of a running server is what a crash would leave.
	crashed := filepath.Join(t.TempDir(), "crashed.duckdb")
	for _, suffix := range []string{"", ".wal"} {
		content, err := os.ReadFile(s.path + suffix)
		if err := errors.Join(err, os.WriteFile(crashed+suffix, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if got := queryText(t, startServerOn(t, crashed).connect(t), "SELECT * FROM models.progress; "+predicted); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
