package wire

import (
	"math"
	"testing"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

func TestARowTooLongForItsLengthFieldIsLeftOut(t *testing.T) {
	var out output
	err := out.sendRows(dataRow, 0, 1, func([]byte, int) ([]byte, error) { return make([]byte, math.MaxInt32+2), nil })
	if !pgerr.HasCode(err, pgerrcode.ProgramLimitExceeded) || len(out.buffer) > 0 {
		t.Errorf("got %v, with %d bytes to send", err, len(out.buffer))
	}
}
