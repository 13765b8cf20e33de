package engine

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each column of the table is a constant, which only the metadata hold.
const (
	tornColumns  = 60
	tornConstant = 7_700_000_000
)

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeManyGroups makes a file with blocks of metadata that DuckDB reads only when it scans the table.
func writeManyGroups(t *testing.T) (path string) {
	path = filepath.Join(t.TempDir(), "a.duckdb")
	var columns []string
	for i := range tornColumns {
		columns = append(columns, fmt.Sprintf("%d AS c%d", tornConstant+i, i))
	}
	db, err := Open(Config{})
	succeed(t, err)
	succeed(t, db.script("ATTACH "+Literal(path)+" AS a (ROW_GROUP_SIZE 2048)"))
	succeed(t, db.script("CREATE TABLE a.t AS SELECT range AS i, "+strings.Join(columns, ", ")+" FROM range(2048 * 120)"))
	succeed(t, db.Close())
	return path
}

// spoil changes the middle block, which is one of those.
func spoil(t *testing.T, path string, change func(block []byte)) {
	content, err := os.ReadFile(path)
	succeed(t, err)
	const size = 256 << 10
	change(content[len(header{})+2*size:][:size])
	succeed(t, os.WriteFile(path, content, 0o600))
}

// crashInCheckpoint commits a change, and leaves a log that shows an unfinished checkpoint if one was begun.
func crashInCheckpoint(t *testing.T, path, change string) {
	db, err := Open(Config{Path: path})
	succeed(t, err)
	conn, err := db.Connect()
	succeed(t, err)
	succeed(t, conn.Script(t.Context(), "SET debug_checkpoint_abort = 'before_header'", "BEGIN", change))
	succeed(t, conn.Commit(t.Context(), "COMMIT"))
	if conn.Checkpoint(t.Context()) == nil {
		t.Fatal("the checkpoint ended")
	}
	conn.Close()
	_ = db.Close() // of a database that has failed
}

func readNumber(t *testing.T, path, sql string) (number int64, err error) {
	db, err := Open(Config{Path: path})
	if err != nil {
		return 0, err
	}
	defer db.Close()
	conn, err := db.Connect()
	succeed(t, err)
	defer conn.Close()
	err = conn.EachRow(t.Context(), sql, func(row Row) error {
		number = row.Int(0)
		return nil
	})
	return number, err
}

func TestATornBlockThatTheLogNeedsIsMended(t *testing.T) {
	path := writeManyGroups(t)
	crashInCheckpoint(t, path, "UPDATE t SET c7 = 1 WHERE i % 2048 = 0")
	spoil(t, path, func(block []byte) { block[0]++ })
	if got, err := readNumber(t, path, "SELECT count(*) FROM t WHERE c7 = 1"); got != 120 || err != nil {
		t.Errorf("%d rows have the change: %v", got, err)
	}
}

func TestEarlierDamageIsNotTakenForATornBlock(t *testing.T) {
	path := writeManyGroups(t)
	spoil(t, path, func(block []byte) {
		copy(block, bytes.ReplaceAll(block, binary.AppendUvarint(nil, tornConstant+7), binary.AppendUvarint(nil, tornConstant+5000)))
	})
	crashInCheckpoint(t, path, "CREATE TABLE other AS SELECT 5::bigint AS n")
	if got, err := readNumber(t, path, "SELECT sum(c7 - 7700000007)::bigint FROM t"); err == nil || !strings.Contains(err.Error(), "Corrupt") {
		t.Errorf("the damaged column is off by %d: %v", got, err)
	}
	if got, err := readNumber(t, path, "FROM other"); got != 5 || err != nil {
		t.Errorf("the commit has %d: %v", got, err)
	}
}

func TestTheMetadataBlocksAreThoseThatDuckDBLists(t *testing.T) {
	db, err := Open(Config{Path: writeManyGroups(t)})
	succeed(t, err)
	defer db.Close()
	conn, err := db.Connect()
	succeed(t, err)
	defer conn.Close()
	// These leave free blocks, and blocks that columns share.
	for _, change := range []string{"CREATE TABLE a AS SELECT hash(range) AS h, range % 7 AS m FROM range(99999)", "CREATE TABLE b AS FROM a LIMIT 99", "DROP TABLE t"} {
		succeed(t, conn.Script(t.Context(), change))
		succeed(t, conn.Checkpoint(t.Context()))
		var want []uint64
		succeed(t, conn.EachRow(t.Context(), "SELECT block_id FROM pragma_metadata_info() ORDER BY 1", func(row Row) error {
			want = append(want, uint64(row.Int(0)))
			return nil
		}))
		got, err := db.file.metadataBlocks()
		if slices.Sort(got); err != nil || !slices.Equal(got, want) {
			t.Errorf("after %s: blocks %v, want %v (%v)", change, got, want, err)
		}
	}
}
