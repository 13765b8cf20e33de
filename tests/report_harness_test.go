package tests

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"catdb/internal/report"
)

// reported is a report of one section, with the page that shows it.
type reported struct {
	t     *testing.T
	conn  *pgx.Conn
	parts []report.Part
	page  string
	files []report.File
}

var svgElement = regexp.MustCompile(`(?s)<svg .*?</svg>`)

// buildReport also checks that every figure is well-formed XML with finite coordinates.
func buildReport(t *testing.T, conn *pgx.Conn, request report.Request) reported {
	t.Helper()
	built, err := report.Build(t.Context(), conn, request)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := built.Write(&page); err != nil {
		t.Fatal(err)
	}
	for _, svg := range svgElement.FindAllString(page.String(), -1) {
		decoder := xml.NewDecoder(strings.NewReader(svg))
		for err = nil; err == nil; {
			_, err = decoder.Token()
		}
		if !errors.Is(err, io.EOF) || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Errorf("a faulty figure (%v): %.300s", err, svg)
		}
	}
	files, err := built.Figures()
	if err != nil {
		t.Fatal(err)
	}
	return reported{t, conn, built.Sections[0].Parts, page.String(), files}
}

func (r reported) part(title string) report.Part {
	r.t.Helper()
	i := slices.IndexFunc(r.parts, func(p report.Part) bool { return p.Title == title })
	if i < 0 {
		r.t.Fatalf("no part %q among %q", title, r.titles())
	}
	return r.parts[i]
}

// lacksOnly checks which parts have a reason, and that each reason has some words.
func (r reported) lacksOnly(reasons map[string]string) {
	r.t.Helper()
	for _, p := range r.parts {
		if want, expected := reasons[p.Title]; expected != (p.Reason != "") || !strings.Contains(p.Reason, want) {
			r.t.Errorf("%s has the reason %q, want %q", p.Title, p.Reason, want)
		}
	}
}

func (r reported) titles() (titles []string) {
	for _, p := range r.parts {
		titles = append(titles, p.Title)
	}
	return titles
}

// has checks the parts that come between the answer and the tables that end every page.
func (r reported) has(want ...string) {
	r.t.Helper()
	always := []string{"The answer", "Model comparison", "Fits", "Parameters", "Methods"}
	if got := slices.DeleteFunc(r.titles(), func(title string) bool { return slices.Contains(always, title) }); !slices.Equal(got, want) {
		r.t.Errorf("the parts are %q, want %q", got, want)
	}
}

func (r reported) says(title, words string) {
	r.t.Helper()
	p := r.part(title)
	if text := p.Finding + " " + p.Context + " " + p.Caption; !strings.Contains(text, words) {
		r.t.Errorf("%s does not say %q: %s", title, words, text)
	}
}

// where picks the rows of a figure's CSV by the text of some columns.
type where map[string]string

// plotted returns some columns, such as "x,y", of a figure's CSV.
func (r reported) plotted(title string, picked where, columns string) (rows [][]string) {
	r.t.Helper()
	part := r.part(title)
	at := slices.IndexFunc(r.files, func(f report.File) bool { return f.Name == part.ID+".csv" })
	if at < 0 {
		r.t.Fatalf("%s has no figure: %s", title, part.Reason)
	}
	records, err := csv.NewReader(bytes.NewReader(r.files[at].Content)).ReadAll()
	if err != nil {
		r.t.Fatal(err)
	}
	for _, record := range records[1:] {
		cell, wanted := func(column string) string { return record[slices.Index(records[0], column)] }, true
		for column, text := range picked {
			wanted = wanted && cell(column) == text
		}
		if wanted {
			var row []string
			for column := range strings.SplitSeq(columns, ",") {
				row = append(row, cell(column))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// numbers returns one column of a figure's CSV.
func (r reported) numbers(title string, picked where, column string) (numbers []float64) {
	r.t.Helper()
	for _, row := range r.plotted(title, picked, column) {
		value, err := strconv.ParseFloat(row[0], 64)
		if err != nil {
			r.t.Fatal(err)
		}
		numbers = append(numbers, value)
	}
	return numbers
}

// plots checks that some columns of a figure's CSV have the rows of a query, in any order.
func (r reported) plots(title string, picked where, columns, sql string) {
	r.t.Helper()
	same := func(got, want string) bool {
		a, errA := strconv.ParseFloat(got, 64)
		b, errB := strconv.ParseFloat(want, 64)
		return got == want || got == "" && want == "NULL" || errA == nil && errB == nil && math.Abs(a-b) <= 1e-6*max(1, math.Abs(b))
	}
	left := r.plotted(title, picked, columns)
	for line := range strings.SplitSeq(queryText(r.t, r.conn, sql), "\n") {
		at := slices.IndexFunc(left, func(row []string) bool { return slices.EqualFunc(row, strings.Split(line, "|"), same) })
		if at < 0 {
			r.t.Errorf("%s, %v, lacks the row %q of %s\nit has %.400s", title, picked, line, sql, fmt.Sprint(left))
			return
		}
		left = slices.Delete(left, at, at+1)
	}
	if len(left) > 0 {
		r.t.Errorf("%s, %v, has more than %s: %.400s", title, picked, sql, fmt.Sprint(left))
	}
}

// withIntervals takes a query for each answer's place, person, item and hit. It gives place, share and the ends of its 95% interval
// over people and items. t is Student's quantile for their number.
func withIntervals(answers string, t float64) string {
	variance := func(unit string) string {
		return `(SELECT place, sum(residual ^ 2) * count(*) / greatest(count(*) - 1, 1) / min(total) ^ 2 AS v
			FROM (SELECT place, sum(hit - p) AS residual, min(total) AS total FROM given JOIN pooled USING (place) GROUP BY place, ` + unit + `) AS units GROUP BY 1)`
	}
	return fmt.Sprintf(`WITH given (place, person, item, hit) AS (%s),
		pooled AS (SELECT place, avg(hit::float8) AS p, count(*)::float8 AS total FROM given GROUP BY 1),
		effective AS (SELECT place, p, least(total, p * (1 - p) / nullif(greatest(a.v + b.v - c.v, a.v, b.v), 0)) AS n, %g::float8 AS z
			FROM pooled JOIN %s AS a USING (place) JOIN %s AS b USING (place) JOIN %s AS c USING (place))
		SELECT place, p, (2 * n * p + z * z - z * sqrt(z * z + 4 * n * p * (1 - p))) / (2 * (n + z * z)),
			(2 * n * p + z * z + z * sqrt(z * z + 4 * n * p * (1 - p))) / (2 * (n + z * z)) FROM effective`,
		answers, t, variance("person"), variance("item"), variance("person, item"))
}

// Student's 97.5% quantiles, by the number of units.
const (
	tOf8  = 2.364624252
	tOf29 = 2.048407142
)
