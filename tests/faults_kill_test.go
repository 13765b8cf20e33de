package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sync/errgroup"
)

// killedWork is numbered steps, each of which must be there whole or not at all.
type killedWork struct {
	name string
	step func(ctx context.Context, conn *pgx.Conn, n int) error
	// last gives the number of the last step, and whole gives whether all that is stored agrees with it.
	last, whole string
	done        int
}

func execStep(format string) func(context.Context, *pgx.Conn, int) error {
	return func(ctx context.Context, conn *pgx.Conn, n int) error {
		_, err := conn.Exec(ctx, fmt.Sprintf(format, n))
		return err
	}
}

// replaceByCopy does what catdb load --replace does.
func replaceByCopy(ctx context.Context, conn *pgx.Conn, n int) error {
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "DROP TABLE loaded; CREATE TABLE loaded (step int, i int, noise float8)"); err != nil {
			return err
		}
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"loaded"}, []string{"step", "i", "noise"},
			pgx.CopyFromSlice(loadedRows(n), func(i int) ([]any, error) { return []any{n, i, rand.Float64()}, nil }))
		return err
	})
}

// loadedRows alternates, because DuckDB writes a large load to the file and a small one to the log.
func loadedRows(step int) int { return 1000 + step%2*150000 }

func TestKills(t *testing.T) {
	works := []*killedWork{{
		name: "commits",
		step: execStep("BEGIN; INSERT INTO ledger (step) VALUES (%[1]d); UPDATE total SET n = n + %[1]d; COMMIT"),
		last: "SELECT count(*) FROM ledger", whole: "SELECT sum(step) = (TABLE total) AND count(*) = max(step) AND count(DISTINCT id) = count(*) FROM ledger",
	}, {
		name: "loads", step: replaceByCopy,
		last: "SELECT max(step) FROM loaded", whole: "SELECT min(step) = max(step) AND count(DISTINCT i) = count(*) AND count(*) = 1000 + max(step) % 2 * 150000 FROM loaded",
	}, {
		name: "fits",
		step: execStep(`SELECT * FROM fit('f', model => 'exemplar', dataset => 'lab', seed => %[1]d, replace => true,
			judgments => 'SELECT *, %[1]d AS n FROM lab.judgments')`),
		last: "SELECT seed FROM models.fits",
		whole: `SELECT count(*) = 400 AND bool_and(p.n = 4 * f.seed AND abs(p.probability - again.probability) < 1e-4)
			FROM models.fits f, models.predictions p JOIN predict('f', features => 'lab.features') again USING (stimulus, category)`,
	}}
	path := filepath.Join(t.TempDir(), "lab.duckdb")
	p := startProcess(t, path)
	conn := p.connect(t)
	simulateStudy(t, conn, "lab", 200)
	mustExec(t, conn, "CREATE TABLE ledger (id serial PRIMARY KEY, step int); CREATE TABLE total AS SELECT 0::int8 AS n; CREATE TABLE loaded (step int)")
	for _, work := range works {
		if work.done = 1; work.step(t.Context(), conn, 1) != nil {
			t.Fatalf("the first of the %s failed", work.name)
		}
	}
	for range *kills {
		killDuring(t, p, works)
		p = startProcess(t, path)
		conn = p.connect(t)
		for _, work := range works {
			stored, _ := strconv.Atoi(queryText(t, conn, work.last))
			if stored != work.done && stored != work.done+1 || queryText(t, conn, work.whole) != "t" {
				t.Fatalf("%d %s were acknowledged, and the file has %d, whole: %s", work.done, work.name, stored, queryText(t, conn, work.whole))
			}
			work.done = stored
		}
	}
	t.Logf("%d kills during %d commits, %d loads and %d fits", *kills, works[0].done, works[1].done, works[2].done)
}

func killDuring(t *testing.T, p *process, works []*killedWork) {
	t.Helper()
	var clients errgroup.Group
	// run returns nil when the connection breaks, and any error that the server sends.
	run := func(step func(*pgx.Conn) error) {
		conn := p.connect(t)
		clients.Go(func() error {
			for {
				if err := step(conn); err != nil {
					if _, sent := errors.AsType[*pgconn.PgError](err); sent {
						return err
					}
					return nil
				}
			}
		})
	}
	for _, work := range works {
		run(func(conn *pgx.Conn) error {
			err := work.step(t.Context(), conn, work.done+1)
			if err == nil {
				work.done++
			}
			return err
		})
	}
	run(func(conn *pgx.Conn) error {
		time.Sleep(rand.N(400 * time.Millisecond))
		if _, err := conn.Exec(t.Context(), "CHECKPOINT"); err != nil && sqlState(err) != pgerrcode.ObjectInUse {
			return err
		}
		return nil
	})
	time.Sleep(rand.N(time.Second))
	p.kill()
	if err := clients.Wait(); err != nil {
		t.Fatalf("%v\n%s", err, &p.log)
	}
}
