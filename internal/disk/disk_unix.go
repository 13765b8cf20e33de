//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"
)

// Open is [os.OpenFile].
func Open(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag, mode)
}

// MakePrivateFolder makes a folder that only its owner may enter.
func MakePrivateFolder(path string) error { return os.Mkdir(path, 0o700) }

// SyncFolder makes the names in a folder survive a loss of power.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Alias lets a file be read under a second name.
func Alias(path, alias string) error { return os.Symlink(path, alias) }
