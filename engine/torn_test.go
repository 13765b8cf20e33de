package engine

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

func TestChecksumIsDuckDBs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.duckdb")
	db, err := Open(Config{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	if err := db.script("CREATE TABLE " + Catalog + ".main.t AS FROM range(10)"); err != nil {
		t.Fatal(err)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	block := content[len(header{}):][:256<<10]
	if got, want := checksum(block[8:]), binary.LittleEndian.Uint64(block); got != want {
		t.Errorf("checksum %d, want %d", got, want)
	}
}
