package loaders

import (
	"context"
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
	"catdb/schema"
)

// dropRereadRowNumbers takes out the columns X, X.1, … that lead a file which R
// has written, read and written again. It runs before the columns are named, so
// that a true dimension x keeps its name.
func (w *workspace) dropRereadRowNumbers(ctx context.Context, table *source.Table) error {
	if w.Kind == Table {
		return nil
	}
	for at := 0; at < len(table.Columns); {
		label := table.Columns[at].Label
		if schema.IsRowNumber(label) || w.flagsName(cell.Name(label)) && schema.MayBeRowNumber(label) {
			at++
			continue
		}
		// Beside the ids alone, it is the only dimension.
		if !schema.MayBeRowNumber(label) || len(table.Columns)-at <= 2 {
			return nil
		}
		if drop, err := w.numbersRows(ctx, table, at); err != nil || !drop {
			return err
		}
		table.Notes = append(table.Notes, "left out the row numbers in "+label)
		removeColumn(table, at)
	}
	return nil
}

func (w *workspace) flagsName(name string) bool {
	return slices.Contains(slices.Concat(w.Drop, w.Text, w.mappedColumns()), name)
}

// numbersRows refuses features whose column could as well be a dimension.
func (w *workspace) numbersRows(ctx context.Context, table *source.Table, at int) (bool, error) {
	var distinct, counts bool
	query := fmt.Sprintf(`SELECT count(DISTINCT x) FILTER (x >= 0 AND x = trunc(x)) = count(*), coalesce(min(x) <= 1 AND max(x) - min(x) + 1 = count(*), false)
		FROM (SELECT TRY_CAST(CAST(%s AS VARCHAR) AS DOUBLE) AS x FROM (%s))`, source.Ident(at), table.SQL)
	err := w.conn.EachRow(ctx, query, func(row engine.Row) error {
		distinct, counts = row.Bool(0), row.Bool(1)
		return nil
	})
	paired := slices.ContainsFunc(table.Columns, func(c source.Column) bool { return c.Label == "Y" })
	switch label := table.Columns[at].Label; {
	case err != nil, !distinct, paired && !counts:
		return false, err
	case counts && !paired:
		return true, nil
	case w.Kind == schema.Features:
		return false, pgerr.Invalid("column %s may be a dimension, or the row numbers that R's read.csv names so", label).
			WithHint("Leave it out with --drop %[1]s, or keep it with --map %[1]s=%[1]s.", label)
	}
	return false, nil
}

func removeColumn(table *source.Table, at int) {
	var kept []string
	for i := range table.Columns {
		if i != at {
			kept = append(kept, source.Ident(i)+" AS "+source.Ident(len(kept)))
		}
	}
	table.SQL = fmt.Sprintf("SELECT %s FROM (%s)", commas(kept), table.SQL)
	table.Columns, table.Parquet = slices.Delete(table.Columns, at, at+1), ""
}
