package engine

/*
#cgo LDFLAGS: -Wl,--wrap=__imp_CreateFileW

void catdb_set_security(void *);
*/
import "C"

import (
	"errors"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"catdb/internal/disk"
)

// keepFilesPrivate is for DuckDB, which makes its log and spill files with no option for who may read them.
var keepFilesPrivate = sync.OnceValue(func() error {
	descriptor, err := disk.OwnerOnly()
	if err == nil {
		C.catdb_set_security(C.CBytes(unsafe.Slice((*byte)(unsafe.Pointer(descriptor)), descriptor.Length())))
	}
	return err
})

// lock keeps out other copies of catdb, and the open handle keeps out DuckDB's own programs.
// It covers a byte far past the end, since Windows would stop DuckDB from using a locked part.
func lock(file *os.File) error {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, &windows.Overlapped{OffsetHigh: 1 << 30})
	switch {
	case err == nil:
		return nil
	case isHeld(err):
		return inUse(file.Name(), "another process")
	}
	return noLocks(file.Name(), err)
}

func isHeld(err error) bool {
	return errors.Is(err, windows.ERROR_LOCK_VIOLATION) || errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

// changeTime is when a file was last written, renamed or linked. Unlike its modification time, no copy keeps it.
func changeTime(path string) (time.Time, error) {
	file, err := disk.Open(path, os.O_RDONLY, 0)
	if err != nil {
		return time.Time{}, err
	}
	defer file.Close()
	var info struct{ created, accessed, written, changed, attributes int64 }
	err = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo, (*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	return time.Unix(0, (*windows.Filetime)(unsafe.Pointer(&info.changed)).Nanoseconds()), err
}

// inheritAccess gives a rewritten file the old one's access list.
func inheritAccess(file, from *os.File) {
	old, err := windows.GetSecurityInfo(windows.Handle(from.Fd()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return // some file systems have none
	}
	if list, _, err := old.DACL(); err == nil && list != nil {
		const only = windows.DACL_SECURITY_INFORMATION | windows.PROTECTED_DACL_SECURITY_INFORMATION
		_ = windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT, only, nil, nil, list, nil)
	}
}

// swap makes another file f's, and has release let go of the old one. That must come first, as an open
// file cannot be replaced. If another process opens the name meanwhile, this fails and the file there is whole.
func (f *dataFile) swap(fresh *os.File, release func() error) error {
	if err := errors.Join(fresh.Close(), release()); err != nil {
		return err
	}
	if err := os.Rename(fresh.Name(), f.path); err != nil {
		return err
	}
	renamed, err := disk.Open(f.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	f.file = renamed
	return lock(renamed)
}
