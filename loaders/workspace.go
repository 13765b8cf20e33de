package loaders

import (
	"context"
	"errors"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// workspace is a request with the in-memory engine that reads its files.
type workspace struct {
	Request
	kind     kind
	mappings []mapping
	notation cell.Notation
	cells    *cellFunctions
	conn     *engine.Conn
	input    *input
}

func readRequest(ctx context.Context, request Request) (*workspace, error) {
	w, err := newWorkspace(request)
	if err != nil {
		return nil, err
	}
	if w.input, err = w.readInput(ctx); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func newWorkspace(request Request) (w *workspace, err error) {
	w = &workspace{Request: request}
	if w.kind, err = findKind(request.Kind); err != nil {
		return nil, err
	}
	if w.mappings, err = parseMappings(request.Map); err != nil {
		return nil, err
	}
	if err := w.readFlags(); err != nil {
		return nil, err
	}
	db, err := engine.Open(engine.Config{Scalars: w.cells.scalars(), Setup: []string{engine.NoPrefetch}})
	if err != nil {
		return nil, err
	}
	if w.conn, err = db.Connect(); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return w, nil
}

func (w *workspace) readFlags() error {
	switch {
	case len(w.Files) == 0:
		return pgerr.Invalid("there are no files to load")
	case w.Decimal != "" && w.Decimal != "." && w.Decimal != ",":
		return pgerr.Invalid("--decimal takes . or , and not %q", w.Decimal)
	case w.HeaderRow < 0 || w.DataRow < 0:
		return pgerr.Invalid("--header-row and --data-row count from 1")
	case w.Kind == Images:
		return pgerr.Invalid("images need a load of their own")
	case w.Size != "":
		return pgerr.Invalid("--size applies only to images")
	case len(w.Wide) > 0 && w.Kind != schema.Judgments:
		return pgerr.Invalid("--wide applies only to judgments")
	case len(w.Yes) > 0 != (len(w.No) > 0), len(w.Yes) > 0 && w.Kind != schema.Trials:
		return pgerr.Invalid("--yes and --no go together, and apply only to trials")
	case w.Decimal != "":
		w.notation = cell.Notation{Mark: w.Decimal[0], Grouped: true}
	}
	w.Drop, w.Text = each(w.Drop, cell.Name), each(w.Text, cell.Name)
	w.cells = &cellFunctions{missing: w.Missing, grouped: w.notation.Grouped, yes: cell.Yes, no: cell.No, spaces: map[string]bool{}, changes: map[string]*changes{}}
	if len(w.Yes) > 0 {
		w.cells.yes, w.cells.no = w.Yes, w.No
	}
	for _, answer := range w.Yes {
		if cell.OneOf(answer, w.No) {
			return pgerr.Invalid("%q cannot be both yes and no", answer)
		}
	}
	return nil
}

func (w *workspace) close() error {
	db := w.conn.DB()
	w.conn.Close()
	return db.Close()
}

func (w *workspace) count(ctx context.Context, query string) (n int, err error) {
	err = w.conn.EachRow(ctx, query, func(row engine.Row) error {
		n = int(row.Int(0))
		return nil
	})
	return n, err
}
