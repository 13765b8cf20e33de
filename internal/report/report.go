// Package report turns the stored fits of a dataset into one page of figures
// and tables. It is a PostgreSQL client, and only reads.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"catdb/internal/phrase"
	"catdb/internal/report/chart"
)

// Request says what to report on.
type Request struct {
	Dataset string
	// Fits picks some of the dataset's fits. Nil takes them all.
	Fits []string
	// By has columns of the responses, to draw observed and predicted answers by each.
	By []string
}

// Report is the content of the page.
type Report struct {
	Dataset  string
	Sections []Section
}

// Section covers the fits that explain one kind of answer.
type Section struct {
	Title string
	Parts []Part
}

// Part is a figure, some tables or some text under a heading.
type Part struct {
	// ID is the part's anchor on the page, and the name of its figure's files.
	ID             string
	Title, Caption string
	// Finding is the part's result in a sentence, and Context follows it.
	Finding, Context string
	// Reason says why the part, or some of it, could not be made.
	Reason   string
	Chart    *chart.Chart
	Tables   []Table
	Passages []Passage

	units []unit // of the error bars
}

// Table is rows of text. One with a Title can be folded away.
type Table struct {
	Title, Note string
	Columns     []Column
	Rows        []Row
}

// Column heads a table's cells.
type Column struct {
	Name    string
	Numeric bool
}

// Row may start with a picture, as a PNG file.
type Row struct {
	Picture []byte
	Cells   []string
}

// Passage is a paragraph about one fit.
type Passage struct{ Fit, Text string }

// step makes one part.
type step struct {
	title string
	fill  func(context.Context, *Part) error
}

// errUnsuited drops a part that would say nothing about this study.
var errUnsuited = errors.New("the part does not suit the study")

// Build reads everything that the page shows.
func Build(ctx context.Context, conn *pgx.Conn, request Request) (*Report, error) {
	fits, err := readFits(ctx, conn, request)
	if err != nil {
		return nil, err
	}
	report := &Report{Dataset: request.Dataset}
	var titles []string
	for _, f := range fits {
		place(&titles, f.subject())
	}
	for _, title := range titles {
		s := &study{conn: conn, Request: request, splits: map[string]split{}, fits: keep(fits, func(f *fit) bool { return f.subject() == title })}
		parts, err := s.parts(ctx)
		if err != nil {
			return nil, err
		}
		report.Sections = append(report.Sections, Section{title, parts})
	}
	report.identify()
	return report, nil
}

// run goes on past a step that fails, unless the connection is lost or the work is cancelled.
func (s *study) run(ctx context.Context, steps []step) (parts []Part, err error) {
	for _, step := range steps {
		part := Part{Title: step.title}
		err := step.fill(ctx, &part)
		switch {
		case ctx.Err() != nil || s.conn.IsClosed():
			return nil, cmp.Or(ctx.Err(), err, errors.New("the connection was lost"))
		case errors.Is(err, errUnsuited) || err == nil && part.Chart != nil && len(part.Chart.Panels) == 0:
			continue
		case err != nil:
			part = Part{Title: part.Title, Reason: reason(err)}
		}
		part.sayUnits()
		parts = append(parts, part)
	}
	return parts, nil
}

func reason(err error) string {
	if remote, ok := errors.AsType[*pgconn.PgError](err); ok {
		return remote.Message
	}
	return err.Error()
}

// lacks records that something is missing from a part that is otherwise made.
func (p *Part) lacks(what string, err error) {
	if p.Reason != "" {
		p.Reason += "; "
	}
	p.Reason += what + ": " + reason(err)
}

// say adds a sentence to the caption.
func (p *Part) say(format string, args ...any) {
	if p.Caption != "" {
		p.Caption += " "
	}
	p.Caption += fmt.Sprintf(format, args...)
}

// firstOf keeps at most limit items, and says so in the caption.
func firstOf[T any](p *Part, items []T, limit int, what string) []T {
	if len(items) > limit {
		p.say("Only the first %d of %s %s are shown.", limit, whole(len(items)), what)
	}
	return items[:min(limit, len(items))]
}

// query reads rows into a struct's fields, by position.
func query[T any](ctx context.Context, conn *pgx.Conn, sql string, args ...any) ([]T, error) {
	rows, _ := conn.Query(ctx, sql, args...) // rows repeats the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// literal quotes text for a query that is built from parts, or is itself an argument.
func literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

// oneOf is a condition that a column has one of some texts.
func oneOf(column string, texts []string) string {
	return column + " IN (" + strings.Join(each(texts, literal), ", ") + ")"
}

func each[T, U any](items []T, of func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = of(item)
	}
	return results
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// distinct lists the names that some items have, in order.
func distinct[T any](items []T, name func(T) string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(each(items, name)), compareNames))
}

// place returns the position of a value in a list, to which it adds a new one.
func place[T comparable](list *[]T, value T) int {
	if !slices.Contains(*list, value) {
		*list = append(*list, value)
	}
	return slices.Index(*list, value)
}

func unknownDataset(ctx context.Context, conn *pgx.Conn, dataset string) error {
	var fitted []string
	if err := conn.QueryRow(ctx, "SELECT array_agg(DISTINCT dataset ORDER BY dataset) FROM models.fits WHERE dataset IS NOT NULL").Scan(&fitted); err != nil {
		return err
	}
	if len(fitted) == 0 {
		return fmt.Errorf("dataset %q has no fits; make one with SELECT * FROM fit(…, dataset => …)", dataset)
	}
	return fmt.Errorf("dataset %q has no fits; those that have are %s", dataset, phrase.First(fitted, 40))
}
