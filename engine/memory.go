package engine

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// limitMemory sets DuckDB's limit. Its own default, 80% of the machine's or the
// container's memory, leaves too little for fits and held rows, which it does not count.
func (c *Conn) limitMemory(given string) error {
	ctx := context.Background()
	size := "parse_formatted_bytes(current_setting('memory_limit')) // 2"
	if given != "" {
		size = "parse_formatted_bytes(" + Literal(given) + ")"
	}
	var bytes int64
	err := c.EachRow(ctx, "SELECT "+size, func(row Row) error {
		bytes = row.Int(0)
		return nil
	})
	if given != "" && (err != nil || bytes < minMemory) {
		return pgerr.Invalid("invalid memory limit %q; give a size of at least %dMB, such as 500MB or 8GB", given, minMemory/1_000_000)
	}
	if err != nil {
		return err
	}
	c.db.memoryLimit, c.db.held.most = bytes, bytes/2
	return c.Script(ctx, fmt.Sprintf("SET memory_limit = '%dB'", bytes))
}

const minMemory = 100_000_000

// heldRows counts the bytes of the streams that all connections have set aside.
type heldRows struct {
	bytes atomic.Int64
	most  int64
}

// add counts the bytes even when it fails.
func (h *heldRows) add(bytes int64) error {
	if h.bytes.Add(bytes) <= h.most {
		return nil
	}
	return pgerr.New(pgerrcode.ProgramLimitExceeded, "the unread rows of open cursors need more than %d MB, half the memory limit", h.most/1_000_000).
		WithHint("A cursor's rows are held in memory once its connection runs another statement. Read it to the end first, or use a second connection.")
}

// footprint estimates a chunk's memory, which is allotted for a full chunk however few its rows.
func (c *Chunk) footprint() (bytes int64) {
	for _, v := range c.vectors {
		bytes += v.footprint()
	}
	return bytes
}

func (v *Vector) footprint() int64 {
	const word = 8
	bytes := word * int64(max(v.size, ChunkRows))
	if v.Type.ID == Varchar || v.Type.ID == Blob {
		bytes *= 2
		for row, cell := range Values[textCell](v) {
			if !v.IsNull(row) && cell.length > uint32(len(cell.inline)) {
				bytes += int64(cell.length)
			}
		}
	}
	for _, child := range v.children {
		bytes += child.footprint()
	}
	return bytes
}
