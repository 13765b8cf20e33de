package tests

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"catdb/internal/server"
	"catdb/internal/testenv"
)

func dialFile(t *testing.T, path string) *server.Conn {
	t.Helper()
	conn, err := server.Dial(t.Context(), server.Target{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func psqlAnswer(t *testing.T, url, sql string) string {
	t.Helper()
	output, err := exec.Command(testenv.Program(t, "psql"), "-XAtw", "-c", sql, url).CombinedOutput()
	if err != nil {
		t.Fatalf("psql: %v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func TestPrintedURLLogsInWithNoSecret(t *testing.T) {
	var log bytes.Buffer
	path := filepath.Join(t.TempDir(), "my lab & co+ 100%.duckdb")
	s := startConfigured(t, server.Config{Path: path, Listen: "127.0.0.1:0", Password: testPassword, Log: zerolog.New(zerolog.SyncWriter(&log))})
	if got := psqlAnswer(t, s.URL(), "SELECT current_user"); got != "local" {
		t.Errorf("logged in as %q", got)
	}
	local, err := pgx.ParseConfig(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	if e := queryError(t, connectWith(t, local), "CREATE USER ann PASSWORD 'one' '"+testPassword+"'"); !strings.Contains(e.Message, testPassword) {
		t.Errorf("the test needs an error that quotes the password, not %v", e)
	}
	mistaken := s.config(t)
	mistaken.User = testPassword
	if _, err := pgx.ConnectConfig(t.Context(), mistaken); sqlState(err) != "28P01" {
		t.Errorf("got %v", err)
	}
	checkPrivate(t, path)

	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if shown := s.URL() + log.String(); strings.Contains(shown, testPassword) || strings.Contains(shown, local.Password) || !strings.Contains(shown, "login failed") {
		t.Errorf("the URL and log are:\n%s", shown)
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("a stopped server left %v", left)
	}
}

func checkPrivate(t *testing.T, path string) {
	t.Helper()
	files, err := os.ReadDir(filepath.Dir(path))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if info, err := file.Info(); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", file.Name(), info, err)
		}
	}
}

func TestTLSBeyondLoopback(t *testing.T) {
	config := server.Config{Path: filepath.Join(t.TempDir(), "test.duckdb"), Listen: "0.0.0.0:0", Log: zerolog.Nop()}
	s := startConfigured(t, config)
	checkPrivate(t, config.Path)
	if _, err := pgx.Connect(t.Context(), s.URL()+"&sslmode=disable"); sqlState(err) != "28000" {
		t.Errorf("without TLS: %v", err)
	}
	conn := dialFile(t, config.Path)
	startEndless(t, conn.Conn)
	if err := conn.PgConn().CancelRequest(t.Context()); err != nil || awaitMessage[*pgproto3.ErrorResponse](t, conn.Conn).Code != "57014" {
		t.Errorf("no cancel: %v", err)
	}
	pinned := filepath.Join(t.TempDir(), "pinned.crt")
	if certificate, err := os.ReadFile(config.Path + ".crt"); err != nil || os.WriteFile(pinned, certificate, 0o600) != nil {
		t.Fatal("could not copy the certificate")
	}
	// The certificate outlives a restart, and one that is given applies on loopback too.
	given := server.Config{Path: config.Path, Listen: "127.0.0.1:0", CertFile: pinned, KeyFile: config.Path + ".key", Log: zerolog.Nop()}
	for _, next := range []server.Config{config, given} {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
		s = startConfigured(t, next)
		if got := psqlAnswer(t, s.URL()+"&sslmode=verify-full&channel_binding=require&sslrootcert="+pinned, "SELECT 1"); got != "1" {
			t.Errorf("got %q", got)
		}
	}
}

func TestFailedStartReleasesTheFile(t *testing.T) {
	taken := startServer(t).config(t)
	path := filepath.Join(t.TempDir(), "test.duckdb")
	for want, config := range map[string]server.Config{
		"--listen":    {Path: path, Listen: fmt.Sprintf("%s:%d", taken.Host, taken.Port)},
		"and its key": {Path: path, Listen: "127.0.0.1:0", CertFile: "a.crt"},
		"a.crt":       {Path: path, Listen: "127.0.0.1:0", CertFile: "a.crt", KeyFile: "a.key"},
		"nowhere":     {Path: filepath.Join(filepath.Dir(path), "nowhere", "test.duckdb")},
	} {
		if _, err := server.Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mention of %s", err, want)
		}
	}
	startServerOn(t, path)
}

func TestSecondServeNamesTheHolder(t *testing.T) {
	s := startServer(t)
	output, err := exec.Command(catdbBinary(t), "serve", "--db", s.path, "--listen", "127.0.0.1:0").CombinedOutput()
	for _, want := range []string{fmt.Sprintf("PID %d", os.Getpid()), fmt.Sprintf("127.0.0.1:%d", s.config(t).Port)} {
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("want %q in %q (%v)", want, output, err)
		}
	}
	mustExec(t, dialFile(t, s.path).Conn, "SELECT 1")
}

func TestShutdownDrainsAndRollsBack(t *testing.T) {
	s := startServer(t)
	open, loading := s.connect(t), s.connect(t)
	mustExec(t, open, "CREATE TABLE t (n int)")
	mustExec(t, open, "BEGIN; INSERT INTO t VALUES (1)")
	frontend := loading.PgConn().Frontend()
	frontend.Send(simpleQuery("COPY t FROM STDIN"))
	if err := frontend.Flush(); err != nil {
		t.Fatal(err)
	}
	awaitMessage[*pgproto3.CopyInResponse](t, loading)

	var closing errgroup.Group
	closing.Go(s.Close)
	if _, err := open.PgConn().ReceiveMessage(t.Context()); sqlState(err) != "57P01" {
		t.Errorf("the idle client got %v", err)
	}
	frontend.Send(&pgproto3.CopyData{Data: []byte("2\n")})
	frontend.Send(&pgproto3.CopyDone{})
	if err := frontend.Flush(); err != nil {
		t.Fatal(err)
	}
	awaitMessage[*pgproto3.CommandComplete](t, loading)
	if err := closing.Wait(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(s.path + ".wal"); err == nil {
		t.Error("the log was not checkpointed")
	}
	if got := queryText(t, dialFile(t, s.path).Conn, "SELECT n FROM t"); got != "2" {
		t.Errorf("the table holds %q", got)
	}
}

func TestDialFindsTheServer(t *testing.T) {
	s := startServer(t)
	mustExec(t, s.connect(t), "CREATE TABLE original (n int)")
	link := filepath.Join(t.TempDir(), "link.duckdb")
	if err := os.Symlink(s.path, link); err != nil {
		t.Fatal(err)
	}
	// These are meant for another server.
	t.Setenv("PGPASSWORD", "other")
	t.Setenv("PGSSLMODE", "verify-full")
	t.Setenv("PGSSLROOTCERT", "missing.crt")
	t.Setenv("PGOPTIONS", "-c search_path=other")
	mustExec(t, dialFile(t, link).Conn, "SELECT * FROM original")

	// A copied password file must not lead to the original.
	other := filepath.Join(t.TempDir(), "test.duckdb")
	if passfile, err := os.ReadFile(s.path + ".pgpass"); err != nil || os.WriteFile(other+".pgpass", passfile, 0o600) != nil {
		t.Fatal("could not copy the password file")
	}
	if code := queryError(t, dialFile(t, other).Conn, "SELECT * FROM original").Code; code != "42P01" {
		t.Errorf("got %s", code)
	}
}

func TestDialPassesOnARefusal(t *testing.T) {
	s := startServer(t)
	t.Setenv("PGTZ", "Nowhere/Special")
	if _, err := server.Dial(t.Context(), server.Target{Path: s.path}); sqlState(err) != "22023" {
		t.Errorf("got %v", err)
	}
}

func TestDialPastAStalePassfile(t *testing.T) {
	s := startServer(t)
	address := fmt.Sprintf("127.0.0.1:%d", s.config(t).Port)
	stale, err := os.ReadFile(s.path + ".pgpass")
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	dialInProcess := func() {
		if err := os.WriteFile(s.path+".pgpass", stale, 0o600); err != nil {
			t.Fatal(err)
		}
		conn := dialFile(t, s.path)
		if _, overTCP := conn.PgConn().Conn().(*net.TCPConn); overTCP {
			t.Error("connected to a port")
		}
		if err := conn.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	dialInProcess()
	// Another database's server has taken the port.
	startConfigured(t, server.Config{Path: filepath.Join(t.TempDir(), "other.duckdb"), Listen: address, Log: zerolog.Nop()})
	dialInProcess()
}

func TestDialsTakeTurns(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	path := filepath.Join(t.TempDir(), "test.duckdb")
	const add = "CREATE TABLE IF NOT EXISTS t (n int); INSERT INTO t VALUES (1)"
	binary := catdbBinary(t)
	var commands errgroup.Group
	for range 2 {
		commands.Go(exec.Command(binary, "sql", "--db", path, "-c", add).Run)
		commands.Go(func() error {
			conn, err := server.Dial(t.Context(), server.Target{Path: path})
			if err != nil {
				return err
			}
			defer conn.Close(t.Context())
			_, err = conn.Exec(t.Context(), add)
			return err
		})
	}
	if err := commands.Wait(); err != nil {
		t.Fatal(err)
	}
	conn := dialFile(t, path)
	defer conn.Close(t.Context())

	// A cancel reaches a server that has no port.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := conn.Exec(ctx, endlessQuery); sqlState(err) != "57014" {
		t.Errorf("got %v", err)
	}
	if got := queryText(t, conn.Conn, "SELECT count(*) FROM t"); got != "4" {
		t.Errorf("%s of 4 rows", got)
	}
}
