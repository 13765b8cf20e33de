package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/disk"
	"catdb/internal/pg/pgerr"
)

// Prepare gives a database in memory whatever the stored views need from outside the file.
type Prepare func(context.Context, *Conn) error

var errInMemory = errors.New("a database in memory has no file")

// CopyTo writes what is committed to a new file, which holds nothing that was deleted.
func (db *DB) CopyTo(ctx context.Context, path string, prepare Prepare) error {
	if db.file == nil {
		return errInMemory
	}
	// A fault of DuckDB's while it rebuilds then ends only the copy's database.
	raw := path + ".raw"
	defer os.Remove(raw)
	if err := db.copyFiles(ctx, raw); err != nil {
		return err
	}
	defer db.lendMemory()()
	return rebuild(ctx, db.config, raw, path, prepare)
}

// copyFiles copies the file and its log between two commits.
func (db *DB) copyFiles(ctx context.Context, path string) error {
	if err := db.commits.Acquire(ctx, everyone); err != nil {
		return err
	}
	defer db.commits.Release(everyone)
	if err := db.file.locked(db.file.checkInPlace); err != nil {
		return err
	}
	if err := copyFile(ctx, path, db.file.file); err != nil {
		return err
	}
	log, err := disk.Open(db.file.stem+logSuffix, os.O_RDONLY, 0)
	if errors.Is(err, fs.ErrNotExist) && !db.file.lostLog() {
		return nil
	}
	if err != nil {
		return err
	}
	defer log.Close()
	return copyFile(ctx, path+logSuffix, log)
}

func copyFile(ctx context.Context, path string, from *os.File) error {
	to, err := disk.Open(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, disk.Private)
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

// compactPatience bounds the wait for other connections, since new statements wait behind it.
const compactPatience = 5 * time.Second

// Compact replaces the file with a copy that holds nothing that was deleted.
// All other connections wait for it. c must have no transaction open.
func (c *Conn) Compact(ctx context.Context, prepare Prepare) error {
	db := c.db
	if db.file == nil {
		return errInMemory
	}
	c.setStreamAside(ctx)
	waiting, cancel := context.WithTimeout(ctx, compactPatience)
	defer cancel()
	if db.users.Acquire(waiting, everyone) != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return pgerr.New(pgerrcode.ObjectInUse, "cannot rewrite the file while other sessions use it").
			WithHint("Let their queries finish, and end their transactions and cursors. Nothing was changed.")
	}
	defer db.users.Release(everyone)
	alone, err := db.connect()
	if err != nil {
		return err
	}
	defer alone.Close()
	alone.entered = 1 // for good, as this holds every share

	folder := filepath.Join(db.spoolDir, "compact-"+rand.Text())
	if err := disk.MakePrivateFolder(folder); err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	fresh := filepath.Join(folder, "fresh.duckdb")
	// With no log, a crash leaves one whole file or the other.
	if err := alone.Checkpoint(ctx); err != nil {
		return err
	}
	if err := db.CopyTo(ctx, fresh, prepare); err != nil {
		return err
	}
	if err := db.commits.Acquire(ctx, everyone); err != nil {
		return err
	}
	defer db.commits.Release(everyone)
	return db.file.locked(func() error { return db.file.replace(alone, fresh) })
}

// replace puts another file in f's place, and has DuckDB use it.
func (f *dataFile) replace(conn *Conn, path string) error {
	if err := f.checkInPlace(); err != nil {
		return err
	}
	fresh, err := disk.Open(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	inheritAccess(fresh, f.file)
	if err := fresh.Sync(); err != nil {
		return errors.Join(err, fresh.Close())
	}
	err = f.swap(fresh, func() error {
		return errors.Join(conn.Script(context.Background(), "DETACH "+Catalog), f.closeLog(), f.file.Close())
	})
	if err != nil {
		return err
	}
	if err := f.link(); err != nil {
		return err
	}
	return f.attach(conn)
}
