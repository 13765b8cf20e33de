package session

import (
	"context"
	"io"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// Column is a column of a result.
type Column = dialect.Column

// Client is the other end of a session.
type Client interface {
	// StartRows begins a result. formats are those given to Bind. describe is
	// set in a simple query, where the rows follow their description.
	StartRows(columns []Column, formats []int16, describe bool) (RowWriter, error)
	StartCopyOut(columns []Column, options []CopyOption) (RowWriter, error)
	// StartCopyIn returns the rows that the client sends, readable once.
	StartCopyIn(ctx context.Context, columns []Column, options []CopyOption) (engine.Source, error)
	// ReceiveFile and SendFile carry a COPY whose data are one opaque file.
	ReceiveFile(ctx context.Context, to io.Writer) error
	SendFile(ctx context.Context, from io.Reader) error
	// Complete ends a statement. The tag is "" for an empty query.
	Complete(tag string)
	// Notice may be called from any goroutine while a statement runs.
	Notice(severity string, notice *pgerr.Error)
}

// RowWriter takes the rows of one result.
type RowWriter interface {
	Write(chunk *engine.Chunk, from, to int) error
	// Close is called only when every row was written.
	Close() error
}

// CopyOption is one option of a COPY statement, as written. Values is empty
// for a bare name, and ["*"] for all columns.
type CopyOption struct {
	Name   string
	Values []string
}
