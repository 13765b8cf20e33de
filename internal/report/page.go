package report

import (
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"slices"
	"strings"
	"unicode"
)

//go:embed page.html
var pageText string

// Write renders the report as one HTML page that loads nothing else.
func (r *Report) Write(out io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		// Package chart escapes all the text that it draws.
		"svg": func(p Part) template.HTML { return template.HTML(p.Chart.SVG(p.Title)) },
		"png": func(file []byte) template.URL {
			return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(file))
		},
		"pictured": func(t Table) bool {
			return slices.ContainsFunc(t.Rows, func(row Row) bool { return row.Picture != nil })
		},
		"slug": slug,
	}).Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(out, r)
}

// slug makes an anchor or a file name.
func slug(titles ...string) string {
	words := strings.FieldsFunc(strings.Join(titles, " "), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return strings.ToLower(strings.Join(words, "-"))
}
