package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

func whole(n int) string { return english.Sprintf("%d", n) }

func (n number) decimals(places int) string {
	if !n.known() {
		return ""
	}
	return strings.Replace(english.Sprintf("%.*f", places, float64(n)), "-", "−", 1)
}

// brief has three significant digits, or all those before the point.
func (n number) brief() string {
	if size := math.Abs(float64(n)); !n.known() || size >= 100 && size < 1e9 {
		return n.decimals(0)
	}
	return strings.ReplaceAll(strconv.FormatFloat(float64(n), 'g', 3, 64), "-", "−")
}

// estimate is brief with its last zeros, which show its precision. A whole number, such as a bound, has none.
func (n number) estimate() string {
	if size := math.Abs(float64(n)); size >= 1e-4 && size < 99.95 && size != math.Trunc(size) {
		return strings.ReplaceAll(fmt.Sprintf("%#.3g", float64(n)), "-", "−")
	}
	return n.brief()
}

// lead writes a difference of scores.
func (n number) lead() string {
	if n >= 100 {
		return n.decimals(0)
	}
	return n.decimals(1)
}

func (n number) estimateOr(infinite string) string {
	if math.IsInf(float64(n), 0) {
		return infinite
	}
	return n.estimate()
}

func pValue(p number) string {
	if p < 0.001 {
		return "< 0.001"
	}
	return p.decimals(3)
}

func probability(p number) string {
	switch {
	case p > 0.99:
		return "over 0.99"
	case p < 0.01:
		return "under 0.01"
	}
	return p.decimals(2)
}

func interval(low, high number) string {
	switch {
	case low.finite() && high.finite():
		return low.estimate() + " to " + high.estimate()
	case low.finite():
		return low.estimate() + " or more"
	case high.finite():
		return high.estimate() + " or less"
	}
	return ""
}

// columns heads a table with some columns of text, and then numeric ones.
func columns(texts int, names ...string) []Column {
	heads := make([]Column, len(names))
	for i, name := range names {
		heads[i] = Column{name, i >= texts}
	}
	return heads
}

func (t *Table) add(cells ...string) { t.Rows = append(t.Rows, Row{Cells: cells}) }

// withoutBlanks drops the columns that have nothing in them.
func (t Table) withoutBlanks() Table {
	kept := Table{Title: t.Title, Note: t.Note, Rows: make([]Row, len(t.Rows))}
	for column, head := range t.Columns {
		blank := true
		for _, row := range t.Rows {
			blank = blank && row.Cells[column] == ""
		}
		if blank {
			continue
		}
		kept.Columns = append(kept.Columns, head)
		for i, row := range t.Rows {
			kept.Rows[i] = Row{row.Picture, append(kept.Rows[i].Cells, row.Cells[column])}
		}
	}
	return kept
}

// compareNames puts numbers first, by size, and c2 before c10.
func compareNames(a, b string) int {
	return cmp.Or(cmp.Compare(sizeOf(a), sizeOf(b)), strings.Compare(stem(a), stem(b)), cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

func sizeOf(name string) float64 {
	if value, err := strconv.ParseFloat(name, 64); err == nil {
		return value
	}
	return math.Inf(1)
}

func stem(name string) string { return strings.TrimRight(name, "0123456789") }

// spaced writes a list of columns as in a sentence.
func spaced(columns string) string { return strings.ReplaceAll(columns, ",", ", ") }

// clip shortens a query or a long list for a table's cell.
func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
