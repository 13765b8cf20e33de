package schema

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"catdb/engine"
)

// withFile opens the file, lends a connection, and closes as a server would.
func withFile(t *testing.T, path string, use func(*engine.Conn) error) error {
	t.Helper()
	db, err := engine.Open(engine.Config{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	failure := use(conn)
	conn.Close()
	release := db.Close
	if failure != nil {
		release = db.Abandon
	}
	if err := release(); err != nil {
		t.Fatal(err)
	}
	return failure
}

func TestEveryResultColumnIsDescribedAfterReopening(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.duckdb")
	for range 2 {
		err := withFile(t, path, func(conn *engine.Conn) error {
			if err := Migrate(t.Context(), conn); err != nil {
				return err
			}
			for sql, want := range map[string]int{
				"SELECT count(*) FROM duckdb_views() WHERE schema_name = 'models' AND coalesce(comment, '') = ''":   0,
				"SELECT count(*) FROM duckdb_columns() WHERE schema_name = 'models' AND coalesce(comment, '') = ''": 0,
				"SELECT count(*) FROM models.progress": 0,
				"SELECT version FROM " + formatTable:   Format,
			} {
				if got, err := queryNumber(t.Context(), conn, sql); got != want || err != nil {
					t.Errorf("%s: got %d, %v; want %d", sql, got, err, want)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	for want, statements := range map[string][]string{
		"has format 99":      {noProgress, format1, "UPDATE " + formatTable + " SET version = 99"},
		"catdb did not make": {"CREATE TABLE mine AS SELECT 1 AS x"},
	} {
		path := filepath.Join(t.TempDir(), "other.duckdb")
		if err := withFile(t, path, func(conn *engine.Conn) error { return conn.Script(t.Context(), statements...) }); err != nil {
			t.Fatal(err)
		}
		before, _ := os.ReadFile(path)
		err := withFile(t, path, func(conn *engine.Conn) error { return Migrate(t.Context(), conn) })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(path); len(before) == 0 || !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestDatasetNames(t *testing.T) {
	for name, allowed := range map[string]bool{
		"cifar10h": true, "public": true, "catdb2": true,
		"": false, "Temp": false, "main": false, "models": false, "pg_x": false, "catdb_fits": false,
	} {
		if err := CheckDatasetName(name); (err == nil) != allowed {
			t.Errorf("%q: %v", name, err)
		}
	}
}
