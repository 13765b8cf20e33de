package tests

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"
)

const soakClients = 64

// soakClient knows the right answer to everything that it asks.
type soakClient struct {
	id      int
	config  *pgx.ConnConfig
	conn    *pgx.Conn
	balance int
	nll     string // of the fit that every client makes
}

const soakFit = "SELECT round(nll::numeric, 4) FROM fit('%s', model => 'exemplar', dataset => 'lab', replace => true)"

func (c *soakClient) want(ctx context.Context, want, sql string) error {
	results, err := c.conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return fmt.Errorf("%s: %w", sql, err)
	}
	if rows := results[len(results)-1].Rows; len(rows) != 1 || rowText(rows[0]) != want {
		return fmt.Errorf("%s gave %q, want %s", sql, rows, want)
	}
	return nil
}

func (c *soakClient) read(ctx context.Context) error {
	var total, own int
	err := c.conn.QueryRow(ctx, "SELECT sum(n), sum(n) FILTER (WHERE client = $1 AND side = 1) FROM accounts", c.id).Scan(&total, &own)
	if err == nil && (total != 0 || own != c.balance) {
		return fmt.Errorf("the accounts sum to %d, and client %d has %d, not %d", total, c.id, own, c.balance)
	}
	return err
}

func (c *soakClient) write(ctx context.Context) error {
	end := "ROLLBACK"
	if rand.N(4) > 0 {
		end, c.balance = "COMMIT", c.balance+1
	}
	const update = "UPDATE accounts SET n = n + side WHERE client = %[1]d AND side = "
	return c.want(ctx, fmt.Sprint(c.balance), fmt.Sprintf("BEGIN; "+update+"1; "+update+"-1; %[2]s; SELECT max(n) FROM accounts WHERE client = %[1]d", c.id, end))
}

func (c *soakClient) load(ctx context.Context) error {
	table := fmt.Sprint("loaded", c.id)
	if _, err := c.conn.Exec(ctx, "CREATE TABLE "+table+" (n int)"); err != nil {
		return err
	}
	if _, err := c.conn.PgConn().CopyFrom(ctx, strings.NewReader(strings.Repeat("2\n", 5000)), "COPY "+table+" FROM STDIN"); err != nil {
		return err
	}
	if err := c.want(ctx, "10000", "SELECT sum(n) FROM "+table); err != nil {
		return err
	}
	_, err := c.conn.Exec(ctx, "DROP TABLE "+table)
	return err
}

func (c *soakClient) fit(ctx context.Context) error {
	name := fmt.Sprint("fit", c.id)
	if err := c.want(ctx, c.nll, fmt.Sprintf(soakFit, name)); err != nil {
		return err
	}
	return c.want(ctx, "t", fmt.Sprintf(`SELECT abs(sum(probability) - 50) < 1e-3 AND abs(max((predict_proba('%[1]s', features))[1]) - 0.5) <= 0.5
		FROM predict('%[1]s') p JOIN lab.features f ON p.stimulus = f.stimulus::text`, name))
}

func (c *soakClient) browse(ctx context.Context) error {
	return c.want(ctx, "30000", `BEGIN; DECLARE c CURSOR WITH HOLD FOR SELECT * FROM generate_series(1, 50000); MOVE 10 c;
		SELECT count(*) FROM information_schema.columns; COMMIT; MOVE 29989 c; FETCH c`)
}

func (c *soakClient) cancel(ctx context.Context) error {
	sql := []string{endlessQuery, fmt.Sprintf("SELECT * FROM bootstrap('reference', samples => 1000000, seed => %d)", c.id)}[rand.N(2)]
	ended := make(chan error, 1)
	go func() {
		_, err := c.conn.Exec(ctx, sql)
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			if sqlState(err) != pgerrcode.QueryCanceled {
				return fmt.Errorf("%s ended with %w", sql, err)
			}
			return nil
		case <-time.After(rand.N(30 * time.Millisecond)):
			if err := c.conn.PgConn().CancelRequest(ctx); err != nil {
				return err
			}
		}
	}
}

// vanish leaves a transaction open and a result unread.
func (c *soakClient) vanish(ctx context.Context) (err error) {
	c.conn.PgConn().Frontend().Send(simpleQuery(fmt.Sprintf("BEGIN; INSERT INTO accounts VALUES (%d, 1, 1); SELECT * FROM generate_series(1, 10000000000000)", c.id)))
	if err := c.conn.PgConn().Frontend().Flush(); err != nil {
		return err
	}
	if _, err := c.conn.PgConn().ReceiveMessage(ctx); err != nil {
		return err
	}
	c.conn.PgConn().Conn().Close()
	c.conn, err = pgx.ConnectConfig(ctx, c.config)
	return err
}

func (c *soakClient) step(ctx context.Context) error {
	if c.id == 0 && rand.N(10) == 0 {
		_, err := c.conn.PgConn().CopyTo(ctx, io.Discard, "COPY catdb TO STDOUT (FORMAT duckdb)")
		return err
	}
	if _, err := c.conn.Exec(ctx, "CLOSE ALL"); err != nil {
		return err
	}
	steps := []func(context.Context) error{c.read, c.read, c.read, c.read, c.write, c.write, c.write, c.load, c.fit, c.browse, c.cancel, c.vanish}
	return steps[rand.N(len(steps))](ctx)
}

func TestManyClients(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	simulateStudy(t, conn, "lab", 50)
	mustExec(t, conn, fmt.Sprintf("CREATE TABLE accounts AS SELECT client, side, 0 AS n FROM generate_series(0, %d) AS client, unnest(ARRAY[1, -1]) AS side", soakClients-1))
	nll := queryText(t, conn, fmt.Sprintf(soakFit, "reference"))
	quiet := goleak.IgnoreCurrent()
	clients := make([]*soakClient, soakClients)
	for id := range clients {
		clients[id] = &soakClient{id: id, config: s.config(t), conn: s.connect(t), nll: nll}
	}

	// Memory is read between rounds, when nothing runs. The first rounds fill the caches.
	rounds := min(10, 1+int(*soak/(10*time.Second)))
	var steps atomic.Int64
	var resident []int
	for range rounds {
		running, ctx := errgroup.WithContext(t.Context())
		end := time.Now().Add(*soak / time.Duration(rounds))
		for _, c := range clients {
			running.Go(func() (err error) {
				for ; err == nil && time.Now().Before(end); steps.Add(1) {
					err = c.step(ctx)
				}
				return err
			})
		}
		if err := running.Wait(); err != nil {
			t.Fatal(err)
		}
		debug.FreeOSMemory()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		resident = append(resident, residentMB(os.Getpid()))
		t.Logf("%d steps, %d MB resident, %d MB of Go heap, %d goroutines", steps.Load(), residentMB(os.Getpid()), memory.HeapAlloc>>20, runtime.NumGoroutine())
	}
	if settled, last := resident[rounds/2], resident[rounds-1]; last > settled+settled/4 {
		t.Errorf("memory grew from %d to %d MB", settled, last)
	}
	for _, c := range clients {
		c.conn.Close(t.Context())
	}
	goleak.VerifyNone(t, quiet)
}
