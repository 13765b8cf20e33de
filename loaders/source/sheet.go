package source

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// sheet is a sheet's cells as text, in rows of one width.
type sheet struct {
	name string
	rows [][]string
	// dated marks the columns that hold a date.
	dated map[int]bool
	// merged counts the cells that took the value of a merged range.
	merged int
	// uncomputed names the first formula that was saved without its result.
	uncomputed string
}

// format is what a number format means. Those that only round or decorate mean nothing.
type format struct {
	date, time bool
	// digits is the width to which an id is padded with zeros.
	digits int
}

var (
	formatLiteral = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*[^\]hms][^\]]*\]|general|am/pm|;.*`)
	paddedFormat  = regexp.MustCompile(`^00+$`)
)

func parseFormat(style *excelize.Style) format {
	if style.CustomNumFmt == nil {
		// The built-in formats of ECMA-376, part 1, 18.8.30, with the East Asian and Thai ones.
		id := style.NumFmt
		within := func(first, last int) bool { return first <= id && id <= last }
		if within(18, 21) || within(45, 47) || within(32, 33) || within(75, 76) || within(78, 80) {
			return format{time: true}
		}
		return format{date: within(14, 22) || within(27, 36) || within(50, 58) || within(71, 81)}
	}
	code := strings.ToLower(*style.CustomNumFmt)
	if paddedFormat.MatchString(code) {
		return format{digits: len(code)}
	}
	code = formatLiteral.ReplaceAllString(code, "")
	isTime := strings.ContainsAny(code, "hs[")
	return format{date: strings.ContainsAny(code, "yd") || !isTime && strings.Contains(code, "m"), time: isTime}
}

// asTyped gives a number its shortest spelling, which matters where it is an id.
// Excel saves 1.1 as 1.1000000000000001, and 0.001 as 1E-3.
func asTyped(raw string) string {
	if !strings.ContainsAny(raw, ".eE") {
		return raw
	}
	x, err := strconv.ParseFloat(raw, 64)
	switch size := math.Abs(x); {
	case err != nil:
		return raw
	case size >= 1e15 || size < 1e-9 && size > 0:
		return strconv.FormatFloat(x, 'E', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

const dayMilliseconds = 24 * 60 * 60 * 1000

// show writes a number that stands for a date or time in ISO form, to Excel's own precision.
func (f format) show(raw string, from1904 bool) (text string, isDate bool) {
	days, err := strconv.ParseFloat(raw, 64)
	const lastDay = 2958465 // in the year 9999
	switch {
	case err != nil || days < 0:
		return raw, false
	case f.digits > len(raw) && days == math.Trunc(days):
		return fmt.Sprintf("%0*.0f", f.digits, days), false
	case !f.date && !f.time || days > lastDay:
		return raw, false
	}
	ms := int64(math.Round(days * dayMilliseconds))
	if !f.date {
		return fmt.Sprintf("%02d", ms/time.Hour.Milliseconds()) + time.UnixMilli(ms).UTC().Format(":04:05.999"), false
	}
	day := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		day = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if days < 60 {
		day = day.AddDate(0, 0, 1) // Excel counts a 29 February 1900
	}
	moment := day.AddDate(0, 0, int(ms/dayMilliseconds)).Add(time.Duration(ms%dayMilliseconds) * time.Millisecond)
	return strings.TrimSuffix(moment.Format("2006-01-02 15:04:05.999"), " 00:00:00"), true
}

// markup applies what a sheet says about its cells besides their values. excelize
// gives styles and merged ranges only from a whole sheet in memory, so the XML is walked here.
type markup struct {
	*sheet
	book     *excelize.File
	from1904 bool
	formats  map[string]format
	// row and column count from 1.
	row, column int
	// isEmpty and isText describe the cell there, until a formula without a result is found.
	isEmpty, isText bool
	ranges          []string
}

func (s *sheet) applyMarkup(ctx context.Context, book *excelize.File) error {
	archive, err := zip.OpenReader(book.Path)
	if err != nil {
		return err
	}
	defer archive.Close()
	part, err := openSheet(&archive.Reader, book, s.name)
	if err != nil {
		return err
	}
	defer part.Close()
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return err
	}
	m := &markup{sheet: s, book: book, from1904: properties.Date1904 != nil && *properties.Date1904, formats: map[string]format{}}
	tokens := xml.NewDecoder(bufio.NewReader(part))
	tokens.CharsetReader = book.CharsetReader
	for err == nil {
		var token xml.Token
		token, err = tokens.RawToken()
		if element, ok := token.(xml.StartElement); ok {
			err = cmp.Or(m.see(element), ctx.Err())
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return m.fillRanges()
}

func openSheet(archive *zip.Reader, book *excelize.File, name string) (io.ReadCloser, error) {
	open := func(matches func(name string) bool) (io.ReadCloser, string, error) {
		for _, file := range archive.File {
			if name := strings.ToLower(strings.ReplaceAll(file.Name, `\`, "/")); matches(name) {
				part, err := file.Open()
				return part, name, err
			}
		}
		return nil, "", errors.New("a part of the workbook is missing")
	}
	index, at, err := open(func(name string) bool {
		return strings.HasPrefix(path.Base(name), "workbook") && path.Ext(name) == ".rels"
	})
	if err != nil {
		return nil, err
	}
	defer index.Close()
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	if err := xml.NewDecoder(index).Decode(&links); err != nil {
		return nil, err
	}
	target := ""
	for _, sheet := range book.WorkBook.Sheets.Sheet {
		for _, link := range links.Relationship {
			if sheet.Name == name && link.ID == sheet.ID {
				target = strings.ToLower(strings.ReplaceAll(link.Target, `\`, "/"))
			}
		}
	}
	part, _, err := open(func(name string) bool { return "/"+name == target || name == path.Join(at, "../..", target) })
	return part, err
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (m *markup) see(element xml.StartElement) (err error) {
	switch position := attribute(element, "r"); element.Name.Local {
	case "row":
		if m.row, m.column = m.row+1, 0; position != "" {
			m.row, err = strconv.Atoi(position)
		}
	case "c":
		if m.column++; position != "" {
			m.column, _, err = excelize.CellNameToCoordinates(position)
		}
		text, cellType := m.at(m.row, m.column), attribute(element, "t")
		if text != nil && *text != "" {
			m.interpret(text, cellType, attribute(element, "s"))
		}
		m.isEmpty, m.isText = m.uncomputed == "" && text != nil && *text == "", cellType == "str"
	case "f":
		if m.isEmpty {
			m.uncomputed, err = excelize.CoordinatesToCellName(m.column, m.row)
		}
	case "v":
		if m.isEmpty && m.isText {
			m.uncomputed = "" // the result is the empty text
		}
	case "mergeCell":
		m.ranges = append(m.ranges, attribute(element, "ref"))
	}
	return err
}

func (s *sheet) at(row, column int) *string {
	if row < 1 || row > len(s.rows) || column < 1 || column > len(s.rows[0]) {
		return nil
	}
	return &s.rows[row-1][column-1]
}

func (m *markup) interpret(text *string, cellType, styleID string) {
	switch cellType {
	case "b":
		*text = strings.ToUpper(strconv.FormatBool(*text == "1" || *text == "true"))
	case "d":
		m.dated[m.column-1] = true
	case "", "n":
		*text = asTyped(*text)
		f, known := m.formats[styleID]
		if !known && styleID != "" {
			id, _ := strconv.Atoi(styleID)
			if style, err := m.book.GetStyle(id); err == nil {
				f = parseFormat(style)
			}
			m.formats[styleID] = f
		}
		if f == (format{}) {
			return
		}
		var isDate bool
		if *text, isDate = f.show(*text, m.from1904); isDate {
			m.dated[m.column-1] = true
		}
	}
}

// fillRanges gives each cell of a merged range the value that it shows. A title or
// a heading keeps to its first column: it has no header above, or nothing beside it.
func (m *markup) fillRanges() error {
	// firstFilled is the first row with a value, for each column.
	firstFilled := map[int]int{}
	for row := len(m.rows); row > 0 && len(m.ranges) > 0; row-- {
		for column, text := range m.rows[row-1] {
			if text != "" {
				firstFilled[column+1] = row
			}
		}
	}
	visits := 0
	for _, span := range m.ranges {
		from, to, _ := strings.Cut(span, ":")
		left, top, err := excelize.CellNameToCoordinates(from)
		right, bottom, errTo := excelize.CellNameToCoordinates(cmp.Or(to, from))
		if err := cmp.Or(err, errTo); err != nil {
			return err
		}
		value := m.at(top, left)
		if value == nil || *value == "" {
			continue
		}
		right, bottom = min(right, len(m.rows[0])), min(bottom, len(m.rows))
		if visits += max(0, right-left+1) * max(0, bottom-top+1); visits > maxSheetCells {
			return errors.New("its merged ranges overlap")
		}
		beside := slices.ContainsFunc(m.rows[top-1][:left-1], isFilled) || slices.ContainsFunc(m.rows[top-1][left:], isFilled)
		for column := left; column <= right; column++ {
			if header := firstFilled[column]; column > left && (!beside || header == 0 || header >= top) {
				continue
			}
			for row := top; row <= bottom; row++ {
				if text := m.at(row, column); *text == "" {
					*text = *value
					m.merged++
				}
			}
		}
	}
	return nil
}
