// Package tests runs catdb end to end, through a real server and real clients.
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

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"catdb/internal/pg/session"
	"catdb/internal/server"
	"catdb/internal/testenv"
)

// testPassword is that of the admin catdb on every test server.
const testPassword = "test-password"

// runFolder holds what the tests of one run share.
var runFolder string

func TestMain(m *testing.M) {
	var err error
	if runFolder, err = os.MkdirTemp("", "catdb-tests-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(runFolder)
	m.Run()
	if runningPostgres != nil {
		if err := runningPostgres.Stop(); err != nil {
			panic(err)
		}
	}
}

var buildBinary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(runFolder, "catdb")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/catdb")
	build.Dir = testenv.Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
})

// catdbBinary returns the path of the command, which is built once a run.
func catdbBinary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// testServer is a server in this process, on a free loopback port, that stops with its test.
type testServer struct {
	*server.Server
	path string
}

// startServer serves a new file.
func startServer(t testing.TB) *testServer {
	t.Helper()
	return startServerOn(t, filepath.Join(t.TempDir(), "test.duckdb"))
}

func startServerOn(t testing.TB, path string) *testServer {
	t.Helper()
	return startConfigured(t, server.Config{Path: path, Listen: "127.0.0.1:0", Password: testPassword, Log: zerolog.Nop()})
}

func startConfigured(t testing.TB, config server.Config) *testServer {
	t.Helper()
	running, err := server.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := running.Close(); err != nil {
			t.Errorf("closing the server: %v", err)
		}
	})
	return &testServer{running, config.Path}
}

// restart stops the server and serves its file again, on another port.
func (s *testServer) restart(t testing.TB) {
	t.Helper()
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	*s = *startServerOn(t, s.path)
}

// config returns the settings that log in as the admin catdb.
func (s *testServer) config(t testing.TB) *pgx.ConnConfig {
	t.Helper()
	config, err := pgx.ParseConfig(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	config.User, config.Password = session.AdminUser, testPassword
	return config
}

// env returns this process's environment with the PG… variables that lead libpq to the server.
func (s *testServer) env(t testing.TB) []string {
	t.Helper()
	c := s.config(t)
	return append(os.Environ(), "PGHOST="+c.Host, fmt.Sprint("PGPORT=", c.Port), "PGDATABASE="+c.Database, "PGUSER="+c.User, "PGPASSWORD="+c.Password)
}

// connect logs in as the admin catdb.
func (s *testServer) connect(t testing.TB) *pgx.Conn {
	t.Helper()
	return connectWith(t, s.config(t))
}

func (s *testServer) connectAs(t testing.TB, user, password string) *pgx.Conn {
	t.Helper()
	config := s.config(t)
	config.User, config.Password = user, password
	return connectWith(t, config)
}

func connectWith(t testing.TB, config *pgx.ConnConfig) *pgx.Conn {
	t.Helper()
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// mustExec runs statements that have to succeed.
func mustExec(t testing.TB, conn *pgx.Conn, sql string, args ...any) {
	t.Helper()
	if _, err := conn.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
}

// queryText returns the last statement's rows as the server spelt them: a line
// a row, columns joined by "|", and NULL for null.
func queryText(t testing.TB, conn *pgx.Conn, sql string) string {
	t.Helper()
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var lines []string
	for _, row := range results[len(results)-1].Rows {
		lines = append(lines, rowText(row))
	}
	return strings.Join(lines, "\n")
}

func rowText(row [][]byte) string {
	cells := make([]string, len(row))
	for i, cell := range row {
		if cells[i] = string(cell); cell == nil {
			cells[i] = "NULL"
		}
	}
	return strings.Join(cells, "|")
}

// queryError returns the error of a statement that has to fail.
func queryError(t testing.TB, conn *pgx.Conn, sql string, args ...any) *pgconn.PgError {
	t.Helper()
	_, err := conn.Exec(t.Context(), sql, args...)
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		t.Fatalf("%s: got %v, want an error from the server", sql, err)
	}
	return failure
}

// sqlState returns an error's SQLSTATE, or its text if it did not come from a server.
func sqlState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return fmt.Sprint(err)
}
