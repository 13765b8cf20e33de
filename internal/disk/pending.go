// Package disk is the file operations that differ between Unix and Windows.
package disk

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Private is the mode of a file that only its owner may read, on Windows too.
const Private fs.FileMode = 0o600

// Pending is a file that takes its name only once it is whole and on disk.
type Pending struct {
	*os.File
	path      string
	committed bool
}

// Create starts a file that will replace any at the path. Unless it is [Private], it keeps that one's mode.
func Create(path string, mode fs.FileMode) (*Pending, error) {
	file, err := Open(filepath.Join(filepath.Dir(path), ".catdb-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, err
	}
	if old, err := os.Stat(path); err == nil && mode != Private {
		_ = file.Chmod(old.Mode()) // some file systems have no modes
	}
	return &Pending{File: file, path: path}, nil
}

// Commit gives the file its name.
func (p *Pending) Commit() error {
	if err := errors.Join(p.Sync(), p.Close()); err != nil {
		return err
	}
	err := os.Rename(p.Name(), p.path)
	p.committed = err == nil
	return err
}

// Discard removes the file, unless it was committed.
func (p *Pending) Discard() {
	if !p.committed {
		p.Close()
		os.Remove(p.Name())
	}
}

// WriteFile replaces a file whole, or not at all.
func WriteFile(path string, content []byte, mode fs.FileMode) error {
	file, err := Create(path, mode)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(content); err != nil {
		return err
	}
	return file.Commit()
}
