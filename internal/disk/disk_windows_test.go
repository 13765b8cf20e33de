package disk

import (
	"path/filepath"
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"
)

func TestAPrivateFileLetsInOnlyItsUser(t *testing.T) {
	file, err := Create(filepath.Join(t.TempDir(), "secret"), Private)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Discard()
	descriptor, err := windows.GetSecurityInfo(windows.Handle(file.Fd()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		t.Fatal(err)
	}
	t.Log(descriptor)
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		t.Fatal(err)
	}
	list, _, err := descriptor.DACL()
	if err != nil || list == nil {
		t.Fatalf("%v has no access list (%v)", descriptor, err)
	}
	for i := range uint32(list.AceCount) {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			t.Fatal(err)
		}
		// Wine adds the system itself.
		if who := (*windows.SID)(unsafe.Pointer(&entry.SidStart)); !who.Equals(user.User.Sid) && !who.IsWellKnown(windows.WinLocalSystemSid) {
			t.Errorf("%v lets in %v", descriptor, who)
		}
	}
}
