package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
)

const (
	logSuffix = ".wal"
	// allCommits is the weight in DB.commits that keeps every commit waiting.
	allCommits = math.MaxInt64
)

// Commit runs COMMIT or CHECKPOINT, waiting while [DB.CopyTo] reads the file.
// Once a copy may be under way, no change may reach the file by another route.
func (c *Conn) Commit(ctx context.Context, sql string) error {
	c.setStreamAside(ctx)
	if err := c.db.commits.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.db.commits.Release(1)
	return c.Script(ctx, sql)
}

// LogSize returns the bytes of commits since the last checkpoint.
func (db *DB) LogSize() int64 {
	if db.file == nil {
		return 0
	}
	info, err := os.Stat(db.file.Name() + logSuffix)
	if err != nil {
		return 0
	}
	return info.Size()
}

// CopyTo writes what is committed to a new file. It copies the file and its log
// between two commits, and opens the copy as after a crash. DuckDB's COPY FROM
// DATABASE will not do: a view over a view can make it shut the source down.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	if db.file == nil {
		return errors.New("a database in memory cannot be copied")
	}
	if err := db.copyFiles(ctx, path); err != nil {
		return err
	}
	config := db.config
	config.Path = path
	copied, err := Open(config)
	if err != nil {
		return err
	}
	// Close would not report a checkpoint that failed.
	return errors.Join(copied.script("CHECKPOINT "+Catalog), copied.Close())
}

func (db *DB) copyFiles(ctx context.Context, path string) error {
	if err := db.commits.Acquire(ctx, allCommits); err != nil {
		return err
	}
	defer db.commits.Release(allCommits)
	if err := copyFile(ctx, path, db.file); err != nil {
		return err
	}
	log, err := os.Open(db.file.Name() + logSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer log.Close()
	return copyFile(ctx, path+logSuffix, log)
}

func copyFile(ctx context.Context, path string, from *os.File) error {
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	const step = 64 << 20
	for _, err = from.Seek(0, io.SeekStart); err == nil; {
		if _, err = io.CopyN(to, from, step); err == nil {
			err = context.Cause(ctx)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, to.Close())
}
