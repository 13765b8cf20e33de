package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// OwnerOnly lets in the present user alone. Windows ignores modes, and would give a file its folder's readers.
func OwnerOnly() (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	// Nothing is inherited, and a folder hands its one entry on to what it holds.
	return windows.SecurityDescriptorFromString("D:P(A;OICI;FA;;;" + user.User.Sid.String() + ")")
}

func attributes(mode fs.FileMode) (*windows.SecurityAttributes, error) {
	if mode != Private {
		return nil, nil
	}
	descriptor, err := OwnerOnly()
	return &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(windows.SecurityAttributes{})), SecurityDescriptor: descriptor}, err
}

// Open is [os.OpenFile] as on Unix: a new file can be [Private], and an open one can be renamed or removed.
// It knows the flags for access, O_CREATE and O_EXCL.
func Open(path string, flag int, mode fs.FileMode) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	security, refused := attributes(mode)
	if err := errors.Join(err, refused); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	access, creation := uint32(windows.GENERIC_READ), uint32(windows.OPEN_EXISTING)
	if flag&(os.O_WRONLY|os.O_RDWR) != 0 {
		access |= windows.GENERIC_WRITE
	}
	if flag&os.O_EXCL != 0 {
		creation = windows.CREATE_NEW
	} else if flag&os.O_CREATE != 0 {
		creation = windows.OPEN_ALWAYS
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	handle, err := windows.CreateFile(name, access, shared, security, creation, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// MakePrivateFolder makes a folder that only its owner may enter.
func MakePrivateFolder(path string) error {
	name, err := windows.UTF16PtrFromString(path)
	security, refused := attributes(Private)
	if err = errors.Join(err, refused); err == nil {
		err = windows.CreateDirectory(name, security)
	}
	if err != nil {
		return &fs.PathError{Op: "mkdir", Path: path, Err: err}
	}
	return nil
}

// SyncFolder does nothing, since NTFS keeps a journal of names.
func SyncFolder(string) error { return nil }

// Alias lets a file be read under a second name. It is a copy, since a symbolic link needs a privilege.
func Alias(path, alias string) error {
	from, err := os.Open(path)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.Create(alias)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
