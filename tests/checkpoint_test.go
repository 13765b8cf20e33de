package tests

import (
	"os"
	"testing"
	"time"
)

func TestAPauseAfterALargeCommitEmptiesTheLog(t *testing.T) {
	s := startServer(t)
	conn := s.connect(t)
	// Too few rows for DuckDB to write them past the log.
	mustExec(t, conn, "CREATE TABLE wide AS SELECT i, repeat(md5(i::text), 8) AS filler FROM generate_series(1, 100000) AS i")
	logSize := func() int64 {
		if info, err := os.Stat(s.path + ".wal"); err == nil {
			return info.Size()
		}
		return 0
	}
	for deadline := time.Now().Add(time.Minute); logSize() > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the log still has %d bytes", logSize())
		}
	}
	s.restart(t)
	wantText(t, s.connect(t), "SELECT count(*), sum(length(filler)) FROM wide", "100000|25600000")
}
