package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/jackc/pgerrcode"

	"catdb/internal/disk"
	"catdb/internal/pg/pgerr"
)

// dataFile watches over the file and the log that DuckDB writes.
type dataFile struct {
	path string
	stem string // what DuckDB opens: path, or a hard link to it
	torn bool   // the last checkpoint was cut short

	mu sync.Mutex
	// file stays open, since closing any descriptor of it would drop DuckDB's lock.
	file       *os.File
	header     header     // as this process left it
	log        *logReader // nil until a commit has made one
	committing int        // commits under way
	earlier    *stamp     // the one before the claim of a log that is not there yet
	fault      error      // once set, nothing more is written
}

// openFile makes the file if it is missing, and refuses one that is held or has another's log.
func (c *Conn) openFile(path string) (*dataFile, error) {
	if !exists(path) {
		if err := CheckNoLog(path); err != nil {
			return nil, err
		}
	}
	file, err := disk.Open(path, os.O_RDWR|os.O_CREATE, disk.Private)
	if isHeld(err) {
		return nil, inUse(path, "another process")
	} else if err != nil {
		return nil, err
	}
	f := &dataFile{path: path, stem: Stem(path), file: file}
	if err := f.prepare(c); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

func inUse(path, holder string) error {
	return pgerr.New(pgerrcode.ObjectInUse, "%s is in use by %s", path, holder)
}

func noLocks(path string, cause error) error {
	return pgerr.New(pgerrcode.IOError, "the file system of %s has no locks (%v), so two programs could ruin the file", path, cause).
		WithHint("Keep the database on a local disk, and put its backups here.")
}

func (f *dataFile) prepare(c *Conn) error {
	if err := lock(f.file); err != nil {
		return err
	}
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		if err := CheckNoLog(f.path); err != nil {
			return err
		}
		if err := c.writeEmptyDatabase(f.file); err != nil {
			return err
		}
	}
	if f.header, err = readHeader(f.file); err != nil || !f.header.isDuckDB() {
		return refusal("%s is not a valid DuckDB database file", f.path)
	}
	if err := f.checkLog(); err != nil {
		return err
	}
	return f.link()
}

// writeEmptyDatabase fills a file that is already locked, which DuckDB cannot do.
func (c *Conn) writeEmptyDatabase(to *os.File) error {
	folder, err := os.MkdirTemp("", "catdb-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "empty.duckdb")
	if err := c.Script(context.Background(), attachSQL(path, "empty"), "DETACH empty"); err != nil {
		return err
	}
	empty, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if _, err := to.Write(empty); err != nil {
		return errors.Join(err, to.Truncate(0))
	}
	return to.Sync()
}

func (f *dataFile) link() error {
	if f.stem == f.path {
		return nil
	}
	if err := f.unlink(); err != nil {
		return err
	}
	if err := os.Link(f.path, f.stem); err != nil {
		return refusal("DuckDB misreads the path %q, and a link to it could not be made: %v", f.path, err).
			WithHint(`Choose a shorter path, with no ? or \ in it.`)
	}
	return nil
}

func (f *dataFile) unlink() error {
	if f.stem == f.path || !exists(f.stem) {
		return nil
	}
	return os.Remove(f.stem)
}

// attach hands the file to DuckDB. That drops the lock for a moment, so the header is read again.
func (f *dataFile) attach(c *Conn) (err error) {
	if f.torn {
		err, f.torn = f.attachTorn(c), false
	} else {
		err = c.Script(context.Background(), attachSQL(f.stem, Catalog))
	}
	if pgerr.HasCode(err, pgerrcode.ObjectInUse) {
		return inUse(f.path, "another process")
	} else if err != nil {
		return err
	}
	f.header, err = readHeader(f.file)
	return err
}

// isAt reports whether a path still leads to an open file.
func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	named, missing := os.Stat(path)
	return err == nil && missing == nil && os.SameFile(opened, named)
}

// locked runs a step unless the file has been lost. A step that fails loses it.
func (f *dataFile) locked(step func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.fault == nil {
		if err := step(); err != nil {
			f.fault = pgerr.From(err, pgerrcode.IOError)
		}
	}
	return f.fault
}

func (f *dataFile) checkInPlace() error {
	if !isAt(f.file, f.path) {
		return pgerr.New(pgerrcode.IOError, "%s was moved, removed or replaced while it was open", f.path)
	}
	if now, err := readHeader(f.file); err != nil || now != f.header {
		return pgerr.New(pgerrcode.IOError, "%s was overwritten while it was open", f.path)
	}
	return nil
}

// beforeCommit claims the log that the commit may begin.
func (f *dataFile) beforeCommit() error {
	if err := f.checkInPlace(); err != nil {
		return err
	}
	f.committing++
	mark, next := f.header.stamp(), f.header.checkpoints()+1
	if f.log != nil || f.earlier != nil || mark.log == next && exists(f.stem+logSuffix) {
		return nil
	}
	f.earlier = &mark
	return f.header.writeStamp(f.file, stamp{log: next})
}

// withdrawClaim follows a commit that changed nothing, so that a copy of the idle file accepts no log.
func (f *dataFile) withdrawClaim() error {
	if f.committing > 0 || f.earlier == nil {
		return nil
	}
	defer func() { f.earlier = nil }()
	return f.header.writeStamp(f.file, *f.earlier)
}

// afterCommit brings the stamp up to the log, before anyone hears of the commit.
func (f *dataFile) afterCommit() (err error) {
	f.committing--
	if err := f.checkInPlace(); err != nil {
		return err
	}
	if f.log == nil {
		if f.log, err = openLog(f.stem + logSuffix); errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoLogHeader) {
			return f.withdrawClaim()
		} else if err != nil {
			return err
		}
		f.earlier = nil
	}
	commits, err := f.log.newCommits()
	if err != nil {
		return err
	}
	mark := f.header.stamp()
	for _, commit := range commits {
		if mark.first == 0 {
			mark.first = commit.digest
		}
		if commit.namesBlocks {
			mark.holds = uint64(commit.end)
		}
	}
	if mark == f.header.stamp() {
		return nil
	}
	return errors.Join(f.header.writeStamp(f.file, mark), f.file.Sync())
}

// lostLog reports whether the log that DuckDB writes to has been taken away.
func (f *dataFile) lostLog() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.log != nil && !isAt(f.log.file, f.stem+logSuffix)
}

// afterCheckpoint takes note of what DuckDB has written, and lets go of a log that it has removed.
func (f *dataFile) afterCheckpoint() error {
	now, err := readHeader(f.file)
	if err != nil || now.checkpoints() == f.header.checkpoints() {
		return err
	}
	copy(f.header[headerBytes:], now[headerBytes:])
	return f.closeLog()
}

func (f *dataFile) closeLog() error {
	if f.log == nil {
		return nil
	}
	defer func() { f.log = nil }()
	return f.log.file.Close()
}
