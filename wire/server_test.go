package wire

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"catdb/engine"
	"catdb/internal/pg/session"
)

func TestMain(m *testing.M) {
	zerolog.SetGlobalLevel(zerolog.Disabled)
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture serves a database in memory, with a function that panics.
type fixture struct {
	*Server
	address string
}

func newFixture(t testing.TB) fixture {
	db := must(session.Open(session.Config{Functions: []session.Function{{
		Name: "explode", Columns: []engine.Column{{Name: "n", Type: engine.BigInt.Type()}},
		Run: func(context.Context, *session.Call) (engine.Source, error) { panic("on purpose") },
	}}}))
	if err := db.SetRunPassword(session.AdminUser, "secret"); err != nil {
		t.Fatal(err)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	f := fixture{NewServer(db, nil, zerolog.Nop()), listener.Addr().String()}
	f.Listen(listener)
	t.Cleanup(func() {
		f.Shutdown(0)
		db.Close()
	})
	return f
}

func (f fixture) connect(t testing.TB, settings string) (*pgconn.PgConn, error) {
	conn, err := pgconn.Connect(t.Context(), "postgres://catdb:secret@"+f.address+"/catdb?sslmode=prefer&"+settings)
	if err == nil {
		t.Cleanup(func() { conn.Close(context.Background()) })
	}
	return conn, err
}

func code(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return "no SQLSTATE"
}

// answers sends raw bytes, hangs up, and returns the SQLSTATEs that come back before the server does too.
func answers(t *testing.T, socket net.Conn, raw []byte) (codes []string) {
	defer socket.Close()
	go func() {
		_, _ = socket.Write(raw) // the server may hang up first
		_ = socket.(*net.TCPConn).CloseWrite()
	}()
	if err := socket.SetDeadline(time.Now().Add(20 * time.Second)); err != nil {
		t.Fatal(err)
	}
	frontend := pgproto3.NewFrontend(socket, io.Discard)
	frontend.SetMaxBodyLen(1 << 24)
	for {
		message, err := frontend.Receive()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the server neither answers nor hangs up")
		}
		if err != nil {
			return codes
		}
		if failure, ok := message.(*pgproto3.ErrorResponse); ok {
			codes = append(codes, failure.Code)
		}
	}
}

func encode(messages ...pgproto3.FrontendMessage) (raw []byte) {
	for _, message := range messages {
		raw = must(message.Encode(raw))
	}
	return raw
}

var startup = &pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "catdb"}}

func TestLogin(t *testing.T) {
	f := newFixture(t)
	for settings, want := range map[string]string{
		"password=wrong": pgerrcode.InvalidPassword, "user=nobody": pgerrcode.InvalidPassword, "user=local": pgerrcode.InvalidPassword,
		"dbname=other": pgerrcode.InvalidCatalogName, "no_such_setting=1": pgerrcode.UndefinedObject,
	} {
		if _, err := f.connect(t, settings); code(err) != want {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
	conn := must(f.connect(t, "max_protocol_version=3.2&_pq_.extension=1&application_name=lab"))
	if got := conn.ParameterStatus("application_name"); got != "lab" {
		t.Errorf("application_name is %q", got)
	}
}

func TestFailedLoginsAreSlowed(t *testing.T) {
	f := newFixture(t)
	started := time.Now()
	for range 3 {
		if _, err := pgconn.Connect(t.Context(), "postgres://catdb:wrong@"+f.address+"/catdb?sslmode=disable"); err == nil {
			t.Fatal("logged in")
		}
	}
	if took := time.Since(started); took < 7*firstPenalty {
		t.Errorf("three guesses took only %v", took)
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := NewServer(nil, nil, zerolog.Nop())
		defer server.Shutdown(0)
		clientEnd, serverEnd := net.Pipe()
		server.Serve(serverEnd)
		started := time.Now() // on the test's own clock
		if answer, err := io.ReadAll(clientEnd); err != nil || time.Since(started) != LoginTimeout {
			t.Errorf("got %q, %v after %v", answer, err, time.Since(started))
		}
	})
}

func TestBadMessagesEndTheConnection(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		name     string
		loggedIn bool
		raw      []byte
		want     string
	}{
		{"HTTP", false, []byte("GET / HTTP/1.1\r\n\r\n"), pgerrcode.ProtocolViolation},
		{"query before login", false, encode(startup, &pgproto3.Query{String: "SELECT 1"}), pgerrcode.ProtocolViolation},
		{"long password", false, append(encode(startup), 'p', 0, 1, 0, 0), pgerrcode.ProgramLimitExceeded},
		{"long message", true, []byte{'Q', 0x7f, 0, 0, 0}, pgerrcode.ProgramLimitExceeded},
		{"unknown message", true, []byte{'?', 0, 0, 0, 4}, pgerrcode.ProtocolViolation},
		{"short Bind", true, []byte{'B', 0, 0, 0, 5, 0}, pgerrcode.ProtocolViolation},
	} {
		if got := answers(t, f.socket(t, c.loggedIn), c.raw); len(got) != 1 || got[0] != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

func (f fixture) socket(t *testing.T, loggedIn bool) net.Conn {
	if !loggedIn {
		return must(net.Dial("tcp", f.address))
	}
	return must(must(f.connect(t, "statement_timeout=1000")).Hijack()).Conn
}

func TestPanicFailsOneStatement(t *testing.T) {
	conn := must(newFixture(t).connect(t, ""))
	if err := conn.Exec(t.Context(), "SELECT * FROM explode()").Close(); code(err) != pgerrcode.InternalError {
		t.Errorf("got %v", err)
	}
	if err := conn.Exec(t.Context(), "SELECT 1").Close(); err != nil {
		t.Error(err)
	}
}

func TestSessionLimit(t *testing.T) {
	f := newFixture(t)
	for range MaxSessions {
		must(f.connect(t, "sslmode=disable"))
	}
	if _, err := f.connect(t, ""); code(err) != pgerrcode.TooManyConnections {
		t.Errorf("got %v", err)
	}
}

func TestShutdownEndsWhatOutlastsItsPatience(t *testing.T) {
	f := newFixture(t)
	silent := must(net.Dial("tcp", f.address))
	defer silent.Close()
	idle, busy, deaf := must(f.connect(t, "")), must(f.connect(t, "")), must(f.connect(t, ""))
	if !deaf.ExecParams(t.Context(), "SELECT * FROM generate_series(1, 10000000000000)", nil, nil, nil, nil).NextRow() {
		t.Fatal("no rows")
	}
	results := busy.Exec(t.Context(), "SELECT 1; DROP TABLE IF EXISTS absent; SELECT count(*) FROM generate_series(1, 10000000000000)")
	results.NextResult()
	f.Shutdown(50 * time.Millisecond)
	_, idleErr := idle.ReceiveMessage(t.Context())
	for _, err := range []error{idleErr, results.Close()} {
		if code(err) != pgerrcode.AdminShutdown {
			t.Errorf("got %v", err)
		}
	}
}

// FuzzMessages checks that no bytes, before or after login, cause a panic or a hang.
func FuzzMessages(f *testing.F) {
	f.Add(false, encode(&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{}, startup))
	f.Add(false, encode(&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("abcd")}))
	f.Add(false, encode(startup, &pgproto3.SASLInitialResponse{AuthMechanism: scramPlain, Data: []byte("n,,n=,r=abc")}))
	f.Add(true, encode(&pgproto3.Query{String: "SELECT 1"}, &pgproto3.FunctionCall{}, &pgproto3.Terminate{}))
	f.Add(true, encode(
		&pgproto3.Parse{Name: "s", Query: "SELECT $1, $2", ParameterOIDs: []uint32{23, 1022}}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0}, Parameters: [][]byte{{0, 0, 0, 1}, []byte("{1}")}, ResultFormatCodes: []int16{1}},
		&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Flush{}, &pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Sync{},
	))
	f.Add(true, encode(
		&pgproto3.Query{String: "BEGIN; CREATE TABLE t (n int); COPY t FROM STDIN; COPY t TO STDOUT"},
		&pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{},
	))
	served := newFixture(f)
	f.Fuzz(func(t *testing.T, loggedIn bool, raw []byte) {
		for _, got := range answers(t, served.socket(t, loggedIn), raw) {
			if got == pgerrcode.InternalError {
				t.Error("an internal error")
			}
		}
	})
}
