// Package server wires a database file, catdb's SQL functions and the protocol
// together, for the commands and the tests.
package server

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
	"catdb/sqlfuncs"
	"catdb/sqlfuncs/scalar"
)

// openFiles are the paths that this process holds. DuckDB's lock keeps out only other processes.
var openFiles sync.Map

// database is an open file.
type database struct {
	*session.Database
	path string
	// localPassword is that of [session.LocalUser], made for this run.
	localPassword string
}

// resolve returns the one name of a database file, so that all users of it look for the same side files.
func resolve(path string) (string, error) {
	if path == "" {
		return "", errors.New("the name of the database file is empty")
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) {
		resolved, err = filepath.EvalSymlinks(filepath.Dir(path))
		folder := resolved
		resolved = filepath.Join(folder, filepath.Base(path))
		// A link may be made before its file.
		if target, notLink := os.Readlink(resolved); err == nil && notLink == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(folder, target)
			}
			return resolve(target)
		}
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

// open fails with object_in_use when the file is held. path comes from [resolve].
func open(path, memoryLimit string) (*database, error) {
	if _, held := openFiles.LoadOrStore(path, true); held {
		return nil, withAddress(path, pgerr.New(pgerrcode.ObjectInUse, "%s is in use by this process", path))
	}
	opened, err := openWithFunctions(path, memoryLimit)
	if err != nil {
		openFiles.Delete(path)
		if pgerr.HasCode(err, pgerrcode.ObjectInUse) {
			return nil, withAddress(path, err)
		}
		return nil, err
	}
	db := &database{Database: opened, path: path, localPassword: rand.Text()}
	// The file was free, so a password file was left by a server that died.
	if err := errors.Join(removePassfile(path), db.SetRunPassword(session.LocalUser, db.localPassword)); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return db, nil
}

func openWithFunctions(path, memoryLimit string) (*session.Database, error) {
	set := sqlfuncs.New()
	db, err := session.Open(session.Config{Path: path, MemoryLimit: memoryLimit, Functions: set.Functions(), Scalars: append(scalar.Functions(), set.Scalars()...)})
	if err != nil {
		return nil, err
	}
	if err := set.Attach(context.Background(), db.Engine()); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *database) close() error {
	defer openFiles.Delete(db.path)
	return db.Close()
}

// withAddress adds to a refusal where the file's holder serves it.
func withAddress(path string, inUse error) error {
	if entry, err := readPassfile(path); err == nil {
		return pgerr.New(pgerrcode.ObjectInUse, "%v, which serves it at %s", inUse, entry.address())
	}
	return inUse
}
