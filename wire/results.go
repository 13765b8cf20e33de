package wire

import (
	"math"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/session"
)

// The kinds of message that carry a row.
const (
	dataRow  = 'D'
	copyData = 'd'
)

// client is a connection as its session sees it. It implements [session.Client].
type client struct{ *conn }

func (c client) Complete(tag string) {
	if tag == "" {
		c.out.send(&pgproto3.EmptyQueryResponse{})
		return
	}
	c.out.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
}

func (c client) Notice(severity string, notice *pgerr.Error) {
	c.out.sendNow((*pgproto3.NoticeResponse)(errorResponse(severity, notice)))
}

func (c client) StartRows(columns []session.Column, formats []int16, describe bool) (session.RowWriter, error) {
	err := checkWidth(columns)
	if describe {
		err = c.describeRows(columns, formats)
	}
	return c.newRowWriter(columns, formats), err
}

func checkWidth(columns []session.Column) error {
	if len(columns) > math.MaxInt16 {
		return pgerr.New(pgerrcode.TooManyColumns, "a row can have at most %d columns", math.MaxInt16)
	}
	return nil
}

// rowWriter sends a result as DataRow messages.
type rowWriter struct {
	out     *output
	columns []session.Column
	formats []int16
	encoder codec.Encoder
	fields  []codec.Field
}

func (c *conn) newRowWriter(columns []session.Column, formats []int16) *rowWriter {
	return &rowWriter{
		out: c.out, columns: columns, formats: formats,
		encoder: codec.Encoder{Zone: c.session.Location()}, fields: make([]codec.Field, len(columns)),
	}
}

func (w *rowWriter) attach(chunk *engine.Chunk) {
	for i, column := range w.columns {
		vector := chunk.Vector(i)
		w.fields[i] = codec.Field{Vector: vector, Append: w.encoder.Appender(vector, column.Type, formatOf(w.formats, i))}
	}
}

func (w *rowWriter) Write(chunk *engine.Chunk, from, to int) error {
	w.attach(chunk)
	return w.out.sendRows(dataRow, from, to, func(dst []byte, row int) ([]byte, error) {
		dst = codec.AppendRow(dst, w.fields, row)
		return dst, w.encoder.Err
	})
}

func (w *rowWriter) Close() error { return nil }
