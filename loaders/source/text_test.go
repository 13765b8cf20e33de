package source

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
)

// No text makes the search for the table panic.
func FuzzText(f *testing.F) {
	for i, text := range []string{"a,b\n1,\"x\ny\"\na,b\n", "  1  2\n  3  4\n", "a;b\r\"c\\\"d\";\"e\r", "title\n,x,y\nx\ny,1\n"} {
		f.Add(text, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, flags uint8) {
		var head []string
		lines := bufio.NewScanner(strings.NewReader(text))
		for lines.Split(splitLines); lines.Scan(); {
			head = append(head, lines.Text())
		}
		options := Options{ShortLines: flags&1 > 0, StrayQuotes: flags&2 > 0, HeaderRow: int(flags >> 3 & 3), DataRow: int(flags >> 5)}
		l, err := findLayout(head, options, flags&4 > 0)
		if err != nil {
			return
		}
		var copied bytes.Buffer
		body := bodyWriter{layout: l, out: bufio.NewWriter(&copied)}
		for _, line := range head[l.linesAbove:] {
			if body.write([]byte(line)) != nil {
				return
			}
		}
		if body.finish() != nil || !options.StrayQuotes || strings.Contains(text, " ") {
			return
		}
		// With --stray-quotes, each line is one row to another parser too.
		rows := csv.NewReader(bytes.NewReader(copied.Bytes()))
		rows.Comma, rows.FieldsPerRecord, rows.LazyQuotes = rune(l.delimiter), -1, true
		read, err := rows.ReadAll()
		if want := len(head) - l.linesAbove - body.emptyRows - body.headers; err != nil || len(read) != want {
			t.Fatalf("%q gave %d rows, want %d: %v", &copied, len(read), want, err)
		}
	})
}
