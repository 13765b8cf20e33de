package engine

import (
	"context"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Rows is a statement's result. If the connection runs another statement
// first, what is left of it is held in memory.
type Rows struct {
	conn    *Conn
	result  *duckdb.Result // nil once DuckDB has given everything
	columns []Column
	current duckdb.DataChunk
	ahead   []duckdb.DataChunk
	held    int64 // bytes counted in [heldRows]
	err     error
}

// Columns describes the result.
func (r *Rows) Columns() []Column { return r.columns }

// Next returns the next chunk, which is never empty and is valid until the
// next call. After the last it returns nil.
func (r *Rows) Next(ctx context.Context) (*Chunk, error) {
	duckdb.DestroyDataChunk(&r.current)
	if len(r.ahead) == 0 {
		r.fetch(ctx)
	}
	if len(r.ahead) == 0 {
		return nil, r.err
	}
	r.current, r.ahead = r.ahead[0], r.ahead[1:]
	return readChunk(r.current, r.columns), nil
}

// Each visits the remaining chunks and closes r.
func (r *Rows) Each(ctx context.Context, visit func(*Chunk) error) error {
	defer r.Close()
	for {
		chunk, err := r.Next(ctx)
		if chunk == nil {
			return err
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
}

// Close frees the result. It may be called again.
func (r *Rows) Close() {
	duckdb.DestroyDataChunk(&r.current)
	r.dropUnread()
}

func (r *Rows) dropUnread() {
	for i := range r.ahead {
		duckdb.DestroyDataChunk(&r.ahead[i])
	}
	r.conn.db.held.bytes.Add(-r.held)
	r.ahead, r.held = nil, 0
	r.finish()
}

func (r *Rows) fetch(ctx context.Context) {
	if r.result == nil {
		return
	}
	var chunk duckdb.DataChunk
	r.err = r.conn.interruptible(ctx, func() error {
		if chunk = duckdb.FetchChunk(*r.result); chunk.Ptr == nil {
			return resultError(r.result)
		}
		return nil
	})
	if chunk.Ptr == nil || duckdb.DataChunkGetSize(chunk) == 0 {
		duckdb.DestroyDataChunk(&chunk)
		r.finish()
		return
	}
	r.ahead = append(r.ahead, chunk)
}

// readAhead keeps any error for whoever reads on.
func (r *Rows) readAhead(ctx context.Context) {
	for r.fetch(ctx); r.result != nil; r.fetch(ctx) {
		bytes := readChunk(r.ahead[len(r.ahead)-1], r.columns).footprint()
		r.held += bytes
		if r.err = r.conn.db.held.add(bytes); r.err != nil {
			r.dropUnread()
		}
	}
}

func (r *Rows) finish() {
	if r.result == nil {
		return
	}
	if r.conn.stream == r {
		r.conn.stream = nil
		defer r.conn.releaseIfIdle()
		// DuckDB waits for the stream's threads without stopping them, even after an
		// interrupt, and one may search for hours before it has another row.
		ctx, cancel := context.WithTimeout(context.Background(), interruptInterval)
		defer cancel()
		defer r.conn.interruptAfter(ctx)()
	}
	duckdb.DestroyResult(r.result)
	r.result = nil
}

// Row is one row of a chunk, for results too small to be worth reading by column.
// Its methods are those of [Vector].
type Row struct {
	Chunk *Chunk
	Index int
}

// IsNull reports whether a column is NULL.
func (r Row) IsNull(column int) bool { return r.Chunk.Vector(column).IsNull(r.Index) }

// Bool returns a Boolean column.
func (r Row) Bool(column int) bool { return r.Chunk.Vector(column).Bool(r.Index) }

// Int returns an integer column.
func (r Row) Int(column int) int64 { return r.Chunk.Vector(column).Int(r.Index) }

// Float returns a Double or Real column.
func (r Row) Float(column int) float64 { return r.Chunk.Vector(column).Float(r.Index) }

// Text returns a Varchar column.
func (r Row) Text(column int) string { return r.Chunk.Vector(column).Text(r.Index) }

// Texts returns a list of Varchar.
func (r Row) Texts(column int) []string { return r.Chunk.Vector(column).Texts(r.Index) }

// Bytes returns a Blob column without copying it.
func (r Row) Bytes(column int) []byte { return r.Chunk.Vector(column).Bytes(r.Index) }

// HasNull reports whether any of the first columns is NULL.
func (r Row) HasNull(columns int) bool {
	for column := range columns {
		if r.IsNull(column) {
			return true
		}
	}
	return false
}

// Relation is a table, view or query that can be read.
type Relation struct {
	SQL     string // for a FROM clause, with no alias
	Columns []Column
	IsQuery bool
}
