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

// replacesOpenFiles says whether a file can take the name of one that is open.
const replacesOpenFiles = false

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

// inheritAccess gives a rewritten file the old one's owner and readers. Only an administrator may give a file away.
func inheritAccess(file, from *os.File) {
	const owner, readers = windows.OWNER_SECURITY_INFORMATION, windows.DACL_SECURITY_INFORMATION
	old, err := windows.GetSecurityInfo(windows.Handle(from.Fd()), windows.SE_FILE_OBJECT, owner|readers)
	if err != nil {
		return // some file systems have no owners
	}
	if list, _, err := old.DACL(); err == nil {
		_ = windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT, readers|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
	}
	if user, _, err := old.Owner(); err == nil {
		_ = windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT, owner, user, nil, nil, nil)
	}
}
