package tests

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"catdb/engine"
	"catdb/loaders/source"
)

// savedColumn is a column to write. An empty cell is missing. Formats with types store it as doubles if isFloat.
type savedColumn struct {
	name    string
	cells   []string
	isFloat bool
}

func (c savedColumn) float(row int) float64 {
	if x, err := strconv.ParseFloat(c.cells[row], 64); err == nil {
		return x
	}
	return math.NaN()
}

type savedTable []savedColumn

func (t savedTable) rows() int { return len(t[0].cells) }

func (t savedTable) names() (names []string) {
	for _, column := range t {
		names = append(names, column.name)
	}
	return names
}

type savedFormat struct {
	file    string
	options source.Options
	write   func(*testing.T, savedTable) []byte
}

var savedFormats = []savedFormat{
	{file: "comma.csv", write: func(_ *testing.T, table savedTable) []byte { return table.delimited(',') }},
	{file: "tab.tsv.gz", write: func(_ *testing.T, table savedTable) []byte { return gzipped(table.delimited('\t')) }},
	{file: "windows.csv", options: source.Options{Encoding: "windows-1252"}, write: func(t *testing.T, table savedTable) []byte {
		text, err := charmap.Windows1252.NewEncoder().Bytes(table.delimited(';'))
		succeeds(t, err)
		return text
	}},
	{file: "array.json", write: func(_ *testing.T, table savedTable) []byte {
		return []byte("[" + strings.Join(table.objects(), ",") + "]")
	}},
	{file: "lines.jsonl", write: func(_ *testing.T, table savedTable) []byte { return []byte(strings.Join(table.objects(), "\n")) }},
	{file: "jatos.txt", write: func(_ *testing.T, table savedTable) []byte {
		return []byte("[" + strings.Join(table.objects(), "]\n[") + "]")
	}},
	{file: "book.xlsx", write: workbookOf},
	{file: "typed.parquet", write: parquetOf},
	{file: "text.npy", write: func(_ *testing.T, table savedTable) []byte { return table.textArray() }},
	{file: "text.npz", write: func(t *testing.T, table savedTable) []byte {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		member, err := archive.Create("x.npy")
		succeeds(t, err)
		_, _ = member.Write(table.textArray())
		succeeds(t, archive.Close())
		return file.Bytes()
	}},
	{file: "frame.rds", write: func(_ *testing.T, table savedTable) []byte { return gzipped(table.dataFrame()) }},
	{file: "struct.mat", write: func(_ *testing.T, table savedTable) []byte { return table.matlabStruct() }},
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gzipped(data []byte) []byte {
	var file bytes.Buffer
	out := gzip.NewWriter(&file)
	_, _ = out.Write(data)
	out.Close()
	return file.Bytes()
}

func (t savedTable) delimited(delimiter rune) []byte {
	rows := [][]string{t.names()}
	for row := range t.rows() {
		rows = append(rows, nil)
		for _, column := range t {
			rows[row+1] = append(rows[row+1], column.cells[row])
		}
	}
	var text bytes.Buffer
	out := csv.NewWriter(&text)
	out.Comma = delimiter
	_ = out.WriteAll(rows)
	return text.Bytes()
}

func (t savedTable) objects() (objects []string) {
	for row := range t.rows() {
		var members []string
		for _, column := range t {
			value, _ := json.Marshal(column.cells[row])
			if column.cells[row] == "" {
				value = []byte("null")
			} else if column.isFloat {
				value = []byte(column.cells[row])
			}
			members = append(members, fmt.Sprintf("%q:%s", column.name, value))
		}
		objects = append(objects, "{"+strings.Join(members, ",")+"}")
	}
	return objects
}

func workbookOf(t *testing.T, table savedTable) []byte {
	book := excelize.NewFile()
	for i, column := range table {
		at := func(row int) string { return fmt.Sprintf("%c%d", 'A'+i, row) }
		succeeds(t, book.SetCellStr("Sheet1", at(1), column.name))
		rounding, err := book.NewStyle(&excelize.Style{NumFmt: []int{0, 2, 9, 11}[i%4]})
		succeeds(t, err)
		succeeds(t, book.SetCellStyle("Sheet1", at(2), at(table.rows()+1), rounding))
		for row, text := range column.cells {
			if column.isFloat && text != "" {
				succeeds(t, book.SetCellDefault("Sheet1", at(row+2), text))
			} else if text != "" {
				succeeds(t, book.SetCellStr("Sheet1", at(row+2), text))
			}
		}
	}
	file, err := book.WriteToBuffer()
	succeeds(t, err)
	return file.Bytes()
}

func parquetOf(t *testing.T, table savedTable) []byte {
	db, err := engine.Open(engine.Config{})
	succeeds(t, err)
	defer db.Close()
	conn, err := db.Connect()
	succeeds(t, err)
	defer conn.Close()
	var series []engine.Series
	for _, column := range table {
		values := engine.Texts(column.name, engine.At(column.cells))
		if column.isFloat {
			values = engine.Floats(column.name, column.float)
		}
		series = append(series, values.NullWhere(func(row int) bool { return column.cells[row] == "" }))
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	succeeds(t, conn.Script(t.Context(), "COPY (FROM "+db.Publish(engine.NewFrame(table.rows(), series...)).SQL()+") TO "+engine.Literal(path)))
	file, err := os.ReadFile(path)
	succeeds(t, err)
	return file
}

func (t savedTable) textArray() []byte {
	const width = 40
	header := fmt.Sprintf("{'descr': '<U%d', 'fortran_order': True, 'shape': (%d, %d), }\n", width, t.rows(), len(t))
	file := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(len(header))), header...)
	for _, column := range t {
		for _, text := range column.cells {
			padded := make([]rune, width)
			copy(padded, []rune(text))
			file, _ = binary.Append(file, binary.LittleEndian, padded)
		}
	}
	return file
}

// dataFrame writes version 2 of R's XDR serialization.
func (t savedTable) dataFrame() []byte {
	const list, doubles, texts, integers, attribute, symbol, utf8Text, end = 0x313, 14, 16, 13, 0x402, 1, 0x8009, 254
	file := []byte("X\n")
	ints := func(values ...int) {
		for _, value := range values {
			file = binary.BigEndian.AppendUint32(file, uint32(value))
		}
	}
	text := func(s string) {
		if s == "" {
			ints(9, -1)
			return
		}
		ints(utf8Text, len(s))
		file = append(file, s...)
	}
	vector := func(values ...string) {
		ints(texts, len(values))
		for _, value := range values {
			text(value)
		}
	}
	ints(2, 0x40000, 0x20300, list, len(t))
	for _, column := range t {
		if !column.isFloat {
			vector(column.cells...)
			continue
		}
		ints(doubles, t.rows())
		for row := range t.rows() {
			file = binary.BigEndian.AppendUint64(file, math.Float64bits(column.float(row)))
		}
	}
	name := func(s string) { ints(attribute, symbol); text(s) }
	name("names")
	vector(t.names()...)
	name("class")
	vector("data.frame")
	name("row.names")
	ints(integers, 2, math.MinInt32, -t.rows(), end)
	return file
}

// matlabStruct writes a level 5 MAT-file with a field for each column.
func (t savedTable) matlabStruct() []byte {
	const cellClass, structClass, charClass, doubleClass, nameBytes = 1, 2, 4, 6, 8
	words := func(values ...uint32) []byte { data, _ := binary.Append(nil, binary.LittleEndian, values); return data }
	element := func(kind uint32, data []byte) []byte {
		return slices.Concat(words(kind, uint32(len(data))), data, make([]byte, -len(data)&7))
	}
	matrix := func(class uint32, rows, columns int, name string, contents []byte) []byte {
		return element(14, slices.Concat(element(6, words(class, 0)), element(5, words(uint32(rows), uint32(columns))), element(1, []byte(name)), contents))
	}
	var names, fields []byte
	for _, column := range t {
		names = append(append(names, column.name...), make([]byte, nameBytes-len(column.name))...)
		var doubles, cells []byte
		for row, text := range column.cells {
			doubles = binary.LittleEndian.AppendUint64(doubles, math.Float64bits(column.float(row)))
			chars, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(text)))
			cells = append(cells, matrix(charClass, min(1, len(text)), len(chars)/2, "", element(4, chars))...)
		}
		if column.isFloat {
			fields = append(fields, matrix(doubleClass, t.rows(), 1, "", element(9, doubles))...)
		} else {
			fields = append(fields, matrix(cellClass, t.rows(), 1, "", cells)...)
		}
	}
	header := fmt.Sprintf("%-124s\x00\x01IM", "MATLAB 5.0 MAT-file")
	return append([]byte(header), matrix(structClass, 1, 1, "data", slices.Concat(element(5, words(nameBytes)), element(1, names), fields))...)
}
