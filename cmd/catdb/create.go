package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5"

	"catdb/engine"
	"catdb/internal/disk"
)

func isAbsent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// isNew reports whether the flags name a database file of which there is no trace.
func (a *app) isNew() bool {
	return a.url == "" && a.path != "" && isAbsent(a.path) && engine.CheckNoLog(a.path) == nil && isAbsent(a.path+".pgpass")
}

func checkFolderOf(path string) error {
	if folder := filepath.Dir(path); isAbsent(folder) {
		return fmt.Errorf("cannot make %s: there is no folder %s", path, folder)
	}
	return nil
}

func (a *app) noteNew() { a.console.report("NOTICE: starting a new database in "+a.path, "", "") }

// connectedOrUntouched is for work that leaves no new database behind if it
// fails. A new one is built apart and then linked into place, because deleting
// it afterwards could take another command's work with it. If another command
// was first, or the file system has no links, the work runs again.
func (a *app) connectedOrUntouched(ctx context.Context, work func(*pgx.Conn) error) error {
	if !a.isNew() {
		return a.connected(ctx, work)
	}
	if err := checkFolderOf(a.path); err != nil {
		return err
	}
	folder, err := os.MkdirTemp(filepath.Dir(a.path), "catdb.new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	draft := filepath.Join(folder, defaultFile)
	if err := a.connectedTo(ctx, draft, work); err != nil {
		return err
	}
	if engine.CheckNoLog(draft) != nil || os.Link(draft, a.path) != nil {
		return a.connected(ctx, work)
	}
	a.noteNew()
	return disk.SyncFolder(filepath.Dir(a.path))
}
