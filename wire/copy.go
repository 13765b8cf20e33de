package wire

import (
	"context"
	"io"
	"slices"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgproto3"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/internal/pg/session"
	"catdb/wire/copyio"
)

func newLayout(direction copyio.Direction, columns []session.Column, options []session.CopyOption) (*copyio.Layout, error) {
	if err := checkWidth(columns); err != nil {
		return nil, err
	}
	values := map[string][]string{}
	for _, option := range options {
		if _, repeated := values[option.Name]; repeated {
			return nil, pgerr.New(pgerrcode.SyntaxError, "conflicting or redundant options")
		}
		values[option.Name] = option.Values
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return copyio.NewLayout(direction, values, names)
}

func (c client) StartCopyIn(ctx context.Context, columns []session.Column, options []session.CopyOption) (engine.Source, error) {
	layout, err := newLayout(copyio.From, columns, options)
	if err != nil {
		return nil, err
	}
	types := make([]pgtypes.Type, len(columns))
	for i, column := range columns {
		types[i] = column.Type
	}
	data := c.askForCopyData(ctx, layout.ValueFormat(), len(columns))
	return copyio.NewSource(data, layout, types, c.session.Location()), nil
}

func (c client) ReceiveFile(ctx context.Context, to io.Writer) error {
	_, err := io.Copy(to, c.askForCopyData(ctx, codec.Binary, 0))
	return err
}

func (c *conn) askForCopyData(ctx context.Context, format codec.Format, columns int) io.Reader {
	c.out.sendNow(&pgproto3.CopyInResponse{OverallFormat: byte(format), ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, columns)})
	return &copyReader{conn: c, ctx: ctx}
}

// copyReader joins CopyData messages, up to CopyDone.
type copyReader struct {
	*conn
	ctx  context.Context
	data []byte
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.data, r.err = r.next()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

func (r *copyReader) next() ([]byte, error) {
	message, err := r.receive(r.ctx)
	if err != nil {
		return nil, err
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return m.Data, nil
	case *pgproto3.CopyDone:
		r.in.watch()
		return nil, io.EOF
	case *pgproto3.CopyFail:
		return nil, pgerr.New(pgerrcode.QueryCanceled, "COPY from stdin failed: %s", m.Message)
	case *pgproto3.Flush, *pgproto3.Sync:
		return nil, nil // drivers send these before they know that the statement is a COPY
	}
	r.end(violation("unexpected message during COPY from stdin"))
	return nil, context.Cause(r.alive)
}

func (c *conn) announceCopyOut(format codec.Format, columns int) {
	c.out.send(&pgproto3.CopyOutResponse{OverallFormat: byte(format), ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, columns)})
}

func (c client) StartCopyOut(columns []session.Column, options []session.CopyOption) (session.RowWriter, error) {
	layout, err := newLayout(copyio.To, columns, options)
	if err != nil {
		return nil, err
	}
	w := &copyWriter{rowWriter: c.newRowWriter(columns, []int16{int16(layout.ValueFormat())}), lines: copyio.NewWriter(layout)}
	header, err := w.lines.AppendHeader(nil)
	if err != nil {
		return nil, err
	}
	c.announceCopyOut(layout.ValueFormat(), len(columns))
	if layout.Format == copyio.Binary {
		w.prefix = header
	} else if len(header) > 0 {
		c.out.send(&pgproto3.CopyData{Data: header})
	}
	return w, nil
}

// copyWriter sends a result as CopyData messages, one a row.
type copyWriter struct {
	*rowWriter
	lines *copyio.Writer
	// prefix is the binary header. Drivers expect it in one message with the first row.
	prefix []byte
}

func (w *copyWriter) Write(chunk *engine.Chunk, from, to int) error {
	w.attach(chunk)
	return w.out.sendRows(copyData, from, to, func(dst []byte, row int) ([]byte, error) {
		dst, err := w.lines.AppendRow(append(dst, w.prefix...), w.fields, row)
		if w.prefix = nil; err == nil {
			err = w.encoder.Err
		}
		return dst, err
	})
}

func (w *copyWriter) Close() error {
	if rest := append(w.prefix, w.lines.Trailer()...); len(rest) > 0 {
		w.out.send(&pgproto3.CopyData{Data: rest})
	}
	w.out.send(&pgproto3.CopyDone{})
	return nil
}

func (c client) SendFile(ctx context.Context, from io.Reader) error {
	c.announceCopyOut(codec.Binary, 0)
	block := make([]byte, flushAbove)
	for ctx.Err() == nil {
		n, err := from.Read(block)
		if n > 0 {
			c.out.send(&pgproto3.CopyData{Data: block[:n]})
		}
		if err == io.EOF {
			c.out.send(&pgproto3.CopyDone{})
			return nil
		}
		if err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
