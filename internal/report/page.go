package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"unicode"

	"catdb/internal/report/chart"
)

//go:embed page.html
var pageText string

// Write renders the report as one HTML page that loads nothing else.
func (r *Report) Write(out io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		// Package chart escapes all the text that it draws.
		"svg":       func(p Part) template.HTML { return template.HTML(p.svg()) },
		"narrowSVG": func(p Part) template.HTML { return template.HTML(p.Chart.SVG(p.Title, chart.SingleColumn)) },
		"wide":      func(p Part) bool { return p.Chart.Width() > chart.SingleColumn },
		"png": func(file []byte) template.URL {
			return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file))
		},
		"pictured": func(t Table) bool {
			return slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Picture != nil })
		},
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}

func (p Part) svg() string { return p.Chart.SVG(p.Title, p.Chart.Width()) }

// File is a figure, or the numbers that it plots.
type File struct {
	Name    string
	Content []byte
}

// Figures returns an SVG and a CSV file for each figure.
func (r *Report) Figures() (files []File, err error) {
	for _, section := range r.Sections {
		for _, part := range keep(section.Parts, func(p Part) bool { return p.Chart != nil }) {
			var numbers bytes.Buffer
			if err := part.Chart.WriteCSV(&numbers); err != nil {
				return nil, err
			}
			files = append(files, File{part.ID + ".svg", []byte(part.svg())}, File{part.ID + ".csv", numbers.Bytes()})
		}
	}
	return files, nil
}

// identify gives each part a name of its own, which is safe for an anchor and for a file.
func (r *Report) identify() {
	taken := map[string]bool{}
	for _, section := range r.Sections {
		for i, part := range section.Parts {
			name := slug(r.Dataset) + "-" + slug(part.Title)
			if len(r.Sections) > 1 {
				name = slug(r.Dataset) + "-" + slug(section.Title) + "-" + slug(part.Title)
			}
			id := name
			for n := 2; taken[id]; n++ {
				id = fmt.Sprintf("%s-%d", name, n)
			}
			section.Parts[i].ID, taken[id] = id, true
		}
	}
}

func slug(title string) string {
	const maxBytes = 80
	words := strings.FieldsFunc(strings.ReplaceAll(title, "'", ""), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	joined := strings.ToLower(strings.Join(words, "-"))
	return strings.ToValidUTF8(joined[:min(len(joined), maxBytes)], "")
}
