package engine

import (
	"context"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Finish runs the statement to its end, and returns the number of rows that are left to read.
func (r *Rows) Finish(ctx context.Context) (rows int64, err error) {
	if r.conn.stream == r {
		r.readAhead(ctx)
	}
	for r.result != nil {
		r.fetch(ctx)
	}
	for _, chunk := range r.ahead {
		rows += int64(duckdb.DataChunkGetSize(chunk))
	}
	return rows, r.err
}
