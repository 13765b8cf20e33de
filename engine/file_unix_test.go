//go:build unix

package engine

import (
	"strings"
	"testing"

	"github.com/jackc/pgerrcode"
	"golang.org/x/sys/unix"

	"catdb/internal/pg/pgerr"
)

func TestALackOfLocksIsNotAFileInUse(t *testing.T) {
	for cause, inUse := range map[error]bool{unix.EAGAIN: true, unix.EACCES: true, unix.ENOLCK: false, unix.ENOSYS: false, unix.EOPNOTSUPP: false} {
		err := lockError("lab.duckdb", "another process", cause)
		if pgerr.HasCode(err, pgerrcode.ObjectInUse) != inUse || strings.Contains(err.Error(), "has no locks") == inUse {
			t.Errorf("%v gave %v", cause, err)
		}
	}
}
