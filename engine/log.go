package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"catdb/internal/disk"
)

const (
	logSuffix = ".wal"
	// sideLogSuffix is where DuckDB puts commits made during a checkpoint. Here commits wait, but catdb 0.1.0 could leave one.
	sideLogSuffix = ".wal.checkpoint"
)

// The kinds of entry in a log that matter here.
const (
	blocksEntry     = 29  // rows that were written to the file itself, which the log only points at
	checkpointEntry = 99  // a checkpoint has begun
	commitEntry     = 100 // the end of a transaction
)

// logOpening comes before the file's id, in version 2 of DuckDB's log.
var logOpening = []byte{100, 0, 98, 101, 0, 2, 102, 0, 16}

var errNoLogHeader = errors.New("the log has no header")

// logReader follows a log from one commit to the next.
type logReader struct {
	file        *os.File
	id          fileID
	checkpoints uint64 // of the file, when the log began
	offset      int64  // the end of what has been read
}

// loggedCommit is one transaction in a log.
type loggedCommit struct {
	start, end   int64
	digest       uint64 // never 0
	namesBlocks  bool
	isCheckpoint bool
}

// openLog fails with errNoLogHeader if the log is cut short or is no log.
func openLog(path string) (*logReader, error) {
	file, err := disk.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	r := &logReader{file: file}
	if err := r.readHeader(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (r *logReader) readHeader() error {
	start := make([]byte, 64)
	n, err := r.file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	rest, whole := bytes.CutPrefix(start[:n], logOpening)
	number := func() uint64 {
		value, size := binary.Uvarint(rest)
		rest, whole = rest[max(size, 0):], whole && size > 0
		return value
	}
	for i := range r.id {
		r.id[i] = byte(number())
	}
	rest, counted := bytes.CutPrefix(rest, []byte{103, 0})
	r.checkpoints = number()
	rest, ended := bytes.CutPrefix(rest, []byte{255, 255})
	if !whole || !counted || !ended {
		return errNoLogHeader
	}
	r.offset = int64(n - len(rest))
	return nil
}

// newCommits returns the whole transactions that follow those already read.
func (r *logReader) newCommits() (commits []loggedCommit, err error) {
	// An entry has its size, its checksum, and then a field with its kind.
	const frame, kindAt = 16, 18
	var entry [kindAt + 1]byte
	info, err := r.file.Stat()
	if err != nil {
		return nil, err
	}
	for next := (loggedCommit{start: r.offset, end: r.offset}); next.end+kindAt < info.Size(); {
		if _, err := r.file.ReadAt(entry[:], next.end); errors.Is(err, io.EOF) {
			break // a commit that failed has been cut off
		} else if err != nil {
			return nil, err
		}
		size := binary.LittleEndian.Uint64(entry[:])
		if size == 0 || size > uint64(info.Size()-next.end-frame) {
			break
		}
		next.end += frame + int64(size)
		next.digest = (next.digest*31 + binary.LittleEndian.Uint64(entry[8:])) | 1
		next.namesBlocks = next.namesBlocks || entry[kindAt] == blocksEntry
		next.isCheckpoint = next.isCheckpoint || entry[kindAt] == checkpointEntry
		if entry[kindAt] == commitEntry {
			commits, r.offset = append(commits, next), next.end
			next = loggedCommit{start: r.offset, end: r.offset}
		}
	}
	return commits, nil
}
