package loaders

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
	"catdb/schema"
)

// nameRows gives a matrix its stimulus column: the ids of --ids, those that came
// in the same file, or the rows' positions.
func (w *workspace) nameRows(ctx context.Context, in *input, table *source.Table) error {
	ids := table.IDs
	hasIDs := in.find(schema.Stimulus) != nil || w.mapped(schema.Stimulus) != nil
	if hasIDs && w.IDs != "" {
		return pgerr.Invalid("the file has a stimulus column, so --ids does not apply")
	}
	if hasIDs || w.Kind == schema.Trials || w.Kind == schema.Pairs && in.find(schema.Value) != nil && w.IDs == "" {
		if ids != nil {
			in.notes = append(in.notes, "left out the names of the rows")
		}
		return nil
	}
	in.bare = in.bare || w.Kind == schema.Features && source.IsNumbering(each(in.fields, func(f *field) string { return f.Label }))
	if w.IDs != "" && ids != nil {
		in.notes = append(in.notes, "--ids replaces the file's own names of the rows")
	}
	if w.IDs != "" || ids != nil {
		return w.joinIDs(ctx, in, ids)
	}
	if in.bare && table.Gap > 0 && w.Kind != Table && w.Kind != schema.Pairs {
		return pgerr.Invalid("line %d has only empty cells, and to skip it would give the rows below it the ids of other stimuli", table.Gap).
			WithHint("Fill that line, or remove it if it is no stimulus.")
	}
	if in.bare {
		in.numbered = true
		in.sql = fmt.Sprintf("SELECT *, row_number() OVER () - 1 AS %s FROM (%s)", in.add(schema.Stimulus, engine.BigInt).ident, in.sql)
	}
	return nil
}

func (w *workspace) joinIDs(ctx context.Context, in *input, ids []string) error {
	rows, err := w.count(ctx, "SELECT count(*) FROM ("+in.sql+")")
	if err != nil {
		return err
	}
	if w.IDs != "" {
		if ids, err = w.readIDs(ctx); err != nil {
			return err
		}
	}
	if len(ids) == rows+1 && in.headerDoubt != nil {
		return in.headerDoubt
	}
	if len(ids) != rows {
		return pgerr.Invalid("there are %s for %s", counted(len(ids), "id"), counted(rows, "row")).
			WithHint("--ids takes a file with one id a line in the order of the rows, or a table with a stimulus column.")
	}
	slot := w.conn.DB().Publish(engine.NewFrame(rows, engine.Texts("id", engine.At(ids))))
	in.sql = fmt.Sprintf("SELECT matrix.*, ids.id AS %s FROM (%s) matrix POSITIONAL JOIN (SELECT * FROM %s) ids",
		in.add(schema.Stimulus, engine.Varchar).ident, in.sql, slot.SQL())
	return nil
}

// idHeaders are the first lines of a file of ids that are no ids themselves.
var idHeaders = []string{schema.Stimulus, "stimuli", "id", "ids", "stimulus_id", "name", "file", "filename", "image", "item"}

// readIDs returns the only column of the --ids file, or the one named for ids.
func (w *workspace) readIDs(ctx context.Context) ([]string, error) {
	table, err := source.Read(ctx, w.conn, w.IDs, source.Options{Headless: true, Encoding: w.Encoding, Preferred: "ids"})
	if err != nil {
		return nil, err
	}
	columns := make([][]string, len(table.Columns))
	err = w.conn.EachRow(ctx, "SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ("+table.SQL+")", func(row engine.Row) error {
		cells := make([]string, len(columns))
		for i := range cells {
			cells[i] = row.Text(i)
		}
		if strings.TrimSpace(strings.Join(cells, "")) == "" {
			return nil // a blank line names no row
		}
		for i, text := range cells {
			columns[i] = append(columns[i], text)
		}
		return nil
	})
	if err != nil {
		return nil, source.Explain(w.IDs, err)
	}
	for _, header := range idHeaders {
		if at := slices.IndexFunc(table.Columns, func(c source.Column) bool { return cell.Name(c.Label) == header }); at >= 0 {
			return columns[at], nil
		}
		for _, column := range columns {
			if len(column) > 0 && cell.Name(column[0]) == header {
				return column[1:], nil
			}
		}
	}
	if len(columns) > 1 {
		return nil, pgerr.Invalid("%s has %d columns, and none is named stimulus", w.IDs, len(columns))
	}
	return columns[0], nil
}
