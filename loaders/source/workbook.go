package source

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// Limits on a workbook, which is read into memory.
const (
	maxWorkbookBytes = 1 << 30 // unzipped
	maxSheetCells    = 20_000_000
)

func (r *reader) workbook(ctx context.Context) (*Table, error) {
	book, err := excelize.OpenFile(r.path, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, TmpDir: r.conn.DB().SpoolDir()})
	if err != nil {
		return nil, pgerr.Invalid("cannot read the workbook: %v", err).
			WithHint("It must be an .xlsx file without a password, of at most %d MB unzipped.", maxWorkbookBytes>>20)
	}
	defer book.Close()
	found, err := r.chooseSheet(ctx, book)
	if err != nil {
		return nil, err
	}
	if err := found.applyMarkup(ctx, book); err != nil {
		return nil, fmt.Errorf("sheet %q: %w", found.name, err)
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(found.rows); err != nil {
		return nil, err
	}
	r.Delimiter, r.Encoding, r.StrayQuotes = ",", "", false
	table, err := r.readDelimited(ctx, &text, false)
	if err != nil {
		return nil, err
	}
	if found.name != book.GetSheetName(0) && r.Sheet == "" {
		table.note("read sheet %q", found.name)
	}
	if found.merged > 0 {
		table.note("gave each cell of a merged range its value")
	}
	if found.uncomputed != "" {
		table.note("warning: formulas such as that in %s were saved without results, and are missing; open and save the workbook to compute them", found.uncomputed)
	}
	return table, r.typeDates(ctx, table, found.dated)
}

func (r *reader) isWorkbook() bool { return r.format == ".xlsx" || r.format == ".xlsm" }

// typeDates gives a type to each column that holds nothing but dates.
func (r *reader) typeDates(ctx context.Context, table *Table, dated map[int]bool) error {
	var casts []string
	for i := range table.Columns {
		if !dated[i] {
			continue
		}
		query := fmt.Sprintf(`SELECT count(x) > 0 AND count(x) = count(TRY_CAST(x AS TIMESTAMP)) FILTER (x SIMILAR TO '\d{4}-\d\d-\d\d([ T][\d:.]+)?'),
			max(length(x)) = 10 FROM (SELECT %s AS x FROM (%s))`, Ident(i), table.SQL)
		err := r.conn.EachRow(ctx, query, func(row engine.Row) error {
			if !row.Bool(0) {
				return nil
			}
			id, name := engine.Timestamp, "TIMESTAMP"
			if row.Bool(1) {
				id, name = engine.Date, "DATE"
			}
			table.Columns[i].Type, table.Columns[i].Untyped = id.Type(), false
			casts = append(casts, fmt.Sprintf("CAST(%[1]s AS %s) AS %[1]s", Ident(i), name))
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(casts) > 0 {
		table.SQL = fmt.Sprintf("SELECT * REPLACE (%s) FROM (%s)", strings.Join(casts, ", "), table.SQL)
	}
	return nil
}

// chooseSheet reads the sheet that was asked for, or the only one with a table.
func (r *reader) chooseSheet(ctx context.Context, book *excelize.File) (found *sheet, err error) {
	names := book.GetSheetList()
	if r.Sheet != "" {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, r.Sheet) })
		if at < 0 {
			return nil, phrase.Unknown("sheet", r.Sheet, names)
		}
		names = names[at : at+1]
	}
	var tables []string
	for _, name := range names {
		rows, err := readCells(ctx, book, name)
		if err != nil {
			return nil, err
		}
		if isTable(rows) {
			tables = append(tables, name)
		}
		if isTable(rows) || found == nil || found.rows == nil {
			found = &sheet{name: name, rows: rows, dated: map[int]bool{}}
		}
	}
	switch {
	case found == nil:
		return nil, errEmpty
	case len(tables) > 1:
		return nil, pgerr.Invalid("several sheets hold a table: %s", phrase.First(tables, 20)).WithHint("Choose one with --sheet.")
	}
	return found, nil
}

// isTable tells data from a sheet of notes, which has one column.
func isTable(rows [][]string) bool {
	wide := 0
	for _, row := range rows {
		if count(row, isFilled) > 1 {
			wide++
		}
	}
	return wide > 1
}

// readCells returns the values as they are stored, in rows of one width.
func readCells(ctx context.Context, book *excelize.File, name string) (cells [][]string, err error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	width := 1
	for rows.Next() && ctx.Err() == nil {
		row, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", name, err)
		}
		cells = append(cells, row)
		if width = max(width, len(row)); width*len(cells) > maxSheetCells {
			return nil, pgerr.Invalid("sheet %q spans more than the limit of %d cells", name, maxSheetCells).WithHint("Save it as CSV.")
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for i, row := range cells {
		cells[i] = append(row, make([]string, width-len(row))...)
	}
	return cells, rows.Error()
}
