package tests

import (
	"context"
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"go.uber.org/goleak"
)

// endlessQuery would run for hours.
const endlessQuery = "SELECT count(*) FROM generate_series(1, 10000000000000) AS s(x) WHERE x < 0"

// startEndless returns once the server has begun a query that ends only when stopped.
// The query's transaction holds row 1 of the table held.
func startEndless(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	mustExec(t, conn, "CREATE TABLE held (id int, n int); INSERT INTO held VALUES (1, 0)")
	conn.PgConn().Frontend().Send(simpleQuery("UPDATE held SET n = n + 100; DROP TABLE IF EXISTS absent; " + endlessQuery))
	if err := conn.PgConn().Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	awaitMessage[*pgproto3.NoticeResponse](t, conn)
}

func awaitMessage[M pgproto3.BackendMessage](t *testing.T, conn *pgx.Conn) M {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	for {
		message, err := conn.PgConn().ReceiveMessage(ctx)
		if err != nil {
			t.Fatal(err)
		}
		if found, ok := message.(M); ok {
			return found
		}
	}
}

// awaitRelease waits until no other transaction holds the row, and checks that the holder was rolled back.
func awaitRelease(t *testing.T, conn *pgx.Conn) {
	t.Helper()
	wantText(t, conn, "SET LOCAL lock_timeout = '20s'; UPDATE held SET n = n + 1 RETURNING n", "1")
}

func TestCancelNeedsTheKey(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	startEndless(t, conn)

	socket, err := net.Dial("tcp", conn.PgConn().Conn().RemoteAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	wrong := append([]byte{^conn.PgConn().SecretKey()[0]}, conn.PgConn().SecretKey()[1:]...)
	request, _ := (&pgproto3.CancelRequest{ProcessID: conn.PgConn().PID(), SecretKey: wrong}).Encode(nil)
	if _, err := socket.Write(request); err != nil {
		t.Fatal(err)
	}
	if answer, err := io.ReadAll(socket); len(answer) > 0 || err != nil {
		t.Fatalf("got %q, %v", answer, err)
	}
	time.Sleep(50 * time.Millisecond)
	other := s.connect(t)
	if code := queryError(t, other, "SET lock_timeout = 1; UPDATE held SET n = 5").Code; code != "55P03" {
		t.Fatalf("the query should still hold its row: %s", code)
	}

	if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
		t.Fatal(err)
	}
	if code := awaitMessage[*pgproto3.ErrorResponse](t, conn).Code; code != "57014" {
		t.Errorf("got %s", code)
	}
	awaitMessage[*pgproto3.ReadyForQuery](t, conn)
	awaitRelease(t, conn)
}

// Metabase cancels after every result.
func TestLateCancelMissesTheNextStatement(t *testing.T) {
	conn := startServer(t).connect(t)
	for range 100 {
		if got := queryText(t, conn, "SELECT count(*) FROM generate_series(1, 100000)"); got != "100000" {
			t.Fatal(got)
		}
		if err := conn.PgConn().CancelRequest(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTimeoutEndsAStalledCopy(t *testing.T) {
	conn := startServer(t).connect(t)
	mustExec(t, conn, "CREATE TABLE t (n int)")
	conn.PgConn().Frontend().Send(simpleQuery("SET LOCAL statement_timeout = 200; COPY t FROM STDIN"))
	conn.PgConn().Frontend().Send(&pgproto3.CopyData{Data: []byte("1\n")})
	if err := conn.PgConn().Frontend().Flush(); err != nil {
		t.Fatal(err)
	}
	if code := awaitMessage[*pgproto3.ErrorResponse](t, conn).Code; code != "57014" {
		t.Errorf("got %s", code)
	}
	awaitMessage[*pgproto3.ReadyForQuery](t, conn)
	if got := queryText(t, conn, "SELECT count(*) FROM t"); got != "0" {
		t.Errorf("%s rows were loaded", got)
	}
}

func TestVanishedClientFreesItsWork(t *testing.T) {
	const holding = "CREATE TABLE held (id int, n int); INSERT INTO held VALUES (1, 0); COMMIT; BEGIN; UPDATE held SET n = 100"
	begin := func(t *testing.T, conn *pgx.Conn, sql string) {
		mustExec(t, conn, holding)
		conn.PgConn().Frontend().Send(simpleQuery(sql))
		if err := conn.PgConn().Frontend().Flush(); err != nil {
			t.Fatal(err)
		}
	}
	for name, work := range map[string]func(*testing.T, *pgx.Conn){
		"computing":           startEndless,
		"idle in transaction": func(t *testing.T, conn *pgx.Conn) { mustExec(t, conn, holding) },
		"receiving": func(t *testing.T, conn *pgx.Conn) {
			begin(t, conn, "SELECT * FROM generate_series(1, 10000000000000)")
			awaitMessage[*pgproto3.DataRow](t, conn)
		},
		"copying": func(t *testing.T, conn *pgx.Conn) {
			begin(t, conn, "COPY held FROM STDIN; COMMIT")
			awaitMessage[*pgproto3.CopyInResponse](t, conn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			before := goleak.IgnoreCurrent()
			t.Cleanup(func() { goleak.VerifyNone(t, before) })
			s := startServer(t)
			conn := s.connect(t)
			work(t, conn)
			conn.PgConn().Conn().Close()
			awaitRelease(t, s.connect(t))
		})
	}
}
