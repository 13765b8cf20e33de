//go:build unix

package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"catdb/internal/disk"
)

// keepFilesPrivate is for DuckDB, which makes its log and spill files with no option for their mode.
func keepFilesPrivate() error {
	unix.Umask(0o077)
	return nil
}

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
		return inUse(path, holder)
	}
	return noLocks(path, cause)
}

// isHeld is never so, since no program can keep others from opening a file.
func isHeld(error) bool { return false }

// changeTime is when a file was last written, renamed or linked. Unlike its modification time, no copy keeps it.
func changeTime(path string) (time.Time, error) {
	var info unix.Stat_t
	err := unix.Stat(path, &info)
	return time.Unix(info.Ctim.Unix()), err
}

// inheritAccess gives a rewritten file the old one's owner and mode. Only root may give a file away.
func inheritAccess(file, from *os.File) {
	old, err := from.Stat()
	if err != nil {
		return
	}
	if info, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(int(info.Uid), int(info.Gid))
	}
	_ = file.Chmod(old.Mode()) // some file systems have no modes
}

// swap makes another file f's, and has release let go of the old one. The name is never without a lock.
func (f *dataFile) swap(fresh *os.File, release func() error) error {
	err := lock(fresh)
	if err == nil {
		err = os.Rename(fresh.Name(), f.path)
	}
	if err != nil {
		return errors.Join(err, fresh.Close())
	}
	err = errors.Join(disk.SyncFolder(filepath.Dir(f.path)), release())
	f.file = fresh
	return err
}
