package source

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"catdb/choices"
	"catdb/pgerr"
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
	name, rows, err := r.chooseSheet(ctx, book)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		return nil, err
	}
	r.Delimiter = ","
	table, err := r.readDelimited(ctx, &text)
	if err == nil && name != book.GetSheetName(0) && r.Sheet == "" {
		table.note("read sheet %q", name)
	}
	return table, err
}

// chooseSheet reads the sheet that was asked for, or the only one with a table.
func (r *reader) chooseSheet(ctx context.Context, book *excelize.File) (name string, rows [][]string, err error) {
	names := book.GetSheetList()
	if r.Sheet != "" {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, r.Sheet) })
		if at < 0 {
			return "", nil, choices.Unknown("sheet", r.Sheet, names)
		}
		names = names[at : at+1]
	}
	var tables []string
	for _, candidate := range names {
		cells, err := readSheet(ctx, book, candidate)
		if err != nil {
			return "", nil, err
		}
		if isTable(cells) {
			tables = append(tables, candidate)
		}
		if isTable(cells) || rows == nil {
			name, rows = candidate, cells
		}
	}
	if len(tables) > 1 {
		return "", nil, pgerr.Invalid("several sheets hold a table: %s", choices.First(tables, 20)).WithHint("Choose one with --sheet.")
	}
	return name, rows, nil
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

// readSheet returns rows of one width.
func readSheet(ctx context.Context, book *excelize.File, name string) ([][]string, error) {
	rows, err := readCells(ctx, book, name, excelize.Options{RawCellValue: true})
	if err != nil {
		return nil, err
	}
	shown, err := readCells(ctx, book, name, excelize.Options{})
	if err != nil {
		return nil, err
	}
	width := 0
	for _, row := range rows {
		width = max(width, len(row))
	}
	for i := range rows {
		rows[i] = append(rows[i], make([]string, width-len(rows[i]))...)
		for j, text := range shown[i] {
			if j < width && isShownAsMeant(text, rows[i][j]) {
				rows[i][j] = text
			}
		}
	}
	return rows, nil
}

// isShownAsMeant reports whether a cell's format carries meaning, as it does for
// ids padded with zeros, truth values, dates and times. Other formats only round.
func isShownAsMeant(shown, raw string) bool {
	return shown != raw && (len(shown) > len(raw) && strings.TrimLeft(shown, "0") == strings.TrimLeft(raw, "0") || truthOrTime.MatchString(shown))
}

var truthOrTime = regexp.MustCompile(`^(TRUE|FALSE)$|\d[-/.]\w+[-/.]\d|\d:\d\d|\d-\pL{3}|\pL{3}-\d`)

func readCells(ctx context.Context, book *excelize.File, name string, options excelize.Options) (cells [][]string, err error) {
	rows, err := book.Rows(name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for width := 1; rows.Next() && ctx.Err() == nil; {
		row, err := rows.Columns(options)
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
	return cells, rows.Error()
}
