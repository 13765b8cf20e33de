//go:build unix

package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sys/unix"

	"catdb/internal/pg/pgerr"
)

// keepFilesPrivate is for DuckDB, which makes its log and spill files with no option for their mode.
func keepFilesPrivate() { unix.Umask(0o077) }

// lock takes the lock that DuckDB takes. It is the process's, and closing any descriptor of the file drops it.
func lock(file *os.File) error {
	whole := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(file.Fd(), unix.F_SETLK, &whole)
	if err == nil {
		return nil
	}
	holder := "another process"
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &whole) == nil && whole.Pid > 0 {
		holder += fmt.Sprintf(" (PID %d)", whole.Pid)
	}
	return lockError(file.Name(), holder, err)
}

func lockError(path, holder string, cause error) error {
	if errors.Is(cause, unix.EAGAIN) || errors.Is(cause, unix.EACCES) {
		return pgerr.New(pgerrcode.ObjectInUse, "%s is in use by %s", path, holder)
	}
	return pgerr.New(pgerrcode.IOError, "the file system of %s has no locks (%v), so two programs could ruin the file", path, cause).
		WithHint("Keep the database on a local disk, and put its backups here.")
}

// changeTime is when a file was last written, renamed or linked. Unlike its modification time, no copy keeps it.
func changeTime(path string) (time.Time, error) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	return time.Unix(info.Ctim.Unix()), err
}

// takeOwner keeps a file its owner's when root rewrites it. Nobody else may give a file away.
func takeOwner(file *os.File, from fs.FileInfo) {
	if info, ok := from.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(info.Uid), int(info.Gid))
	}
}

// SyncFolder makes the names in a folder survive a loss of power.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
