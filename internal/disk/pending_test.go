//go:build unix

package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page")
	holds := func(content string, mode fs.FileMode) {
		t.Helper()
		got, _ := os.ReadFile(path)
		entries, _ := os.ReadDir(filepath.Dir(path))
		if info, err := os.Stat(path); err != nil || string(got) != content || info.Mode() != mode || len(entries) != 1 {
			t.Errorf("the file holds %q, as %v, among %v", got, info, entries)
		}
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(WriteFile(path, []byte("first"), 0o666))
	check(os.Chmod(path, 0o640))
	dropped, err := Create(path, 0o666)
	check(err)
	_, err = dropped.WriteString("half")
	check(err)
	dropped.Discard()
	holds("first", 0o640)
	check(WriteFile(path, []byte("second"), 0o666))
	holds("second", 0o640)
	check(WriteFile(path, []byte("secret"), Private))
	holds("secret", Private)
}
