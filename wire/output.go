package wire

import (
	"cmp"
	"encoding/binary"
	"math"
	"net"
	"strings"
	"sync"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"catdb/internal/pg/pgerr"
)

const (
	// flushAbove is how much is gathered for one write while rows stream.
	flushAbove = 64 << 10
	// largestKept is the largest buffer that is used again.
	largestKept = 1 << 20
)

// output gathers messages for a client. Notices reach it from any goroutine.
type output struct {
	mu     sync.Mutex
	conn   net.Conn
	gone   func()
	buffer []byte
	err    error // once set, nothing more is sent
}

func (o *output) send(message pgproto3.BackendMessage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	encoded, err := message.Encode(o.buffer)
	if err != nil {
		o.fail(err)
		return
	}
	if o.buffer = encoded; len(o.buffer) > flushAbove {
		o.write()
	}
}

// sendRows frames the rows from first up to end, each as a message of one kind.
// A row that fails is left out whole.
func (o *output) sendRows(kind byte, first, end int, appendBody func(dst []byte, row int) ([]byte, error)) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for row := first; row < end && o.err == nil; row++ {
		lengthAt := len(o.buffer) + 1
		longer, err := appendBody(append(o.buffer, kind, 0, 0, 0, 0), row)
		if err != nil {
			return err
		}
		if len(longer)-lengthAt > math.MaxInt32 {
			return pgerr.New(pgerrcode.ProgramLimitExceeded, "a row of the result is longer than the limit of 2 GB")
		}
		binary.BigEndian.PutUint32(longer[lengthAt:], uint32(len(longer)-lengthAt))
		if o.buffer = longer; len(longer) > flushAbove {
			o.write()
		}
	}
	return o.err
}

func (o *output) flush() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.write()
	return o.err
}

func (o *output) write() {
	if o.err == nil && len(o.buffer) > 0 {
		if _, err := o.conn.Write(o.buffer); err != nil {
			o.fail(err)
		}
	}
	if o.buffer = o.buffer[:0]; cap(o.buffer) > largestKept {
		o.buffer = nil
	}
}

func (o *output) fail(err error) {
	o.err = cmp.Or(o.err, err)
	o.gone()
}

// sendNow is for errors and notices. If the write fails, the connection's next flush says so.
func (o *output) sendNow(message pgproto3.BackendMessage) {
	o.send(message)
	_ = o.flush()
}

func errorResponse(severity string, e *pgerr.Error) *pgproto3.ErrorResponse {
	// A NUL would end the field, and clients fail on what is not UTF-8.
	clean := func(text string) string { return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?") }
	return &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: e.Code,
		Message: clean(e.Message), Detail: clean(e.Detail), Hint: clean(e.Hint), Position: e.Position,
	}
}
