// Package report turns the stored fits of a dataset into one page of figures
// and tables. It is a PostgreSQL client, and only reads.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"catdb/internal/phrase"
	"catdb/internal/report/chart"
)

// Request says what to report on.
type Request struct {
	Dataset string
	// Fits picks some of the dataset's fits. Nil takes them all.
	Fits []string
	// By has columns of the trials, to give hits and false alarms by each.
	By []string
}

// Report is the content of the page.
type Report struct {
	Dataset  string
	Sections []Section
}

// Section covers the fits of one task.
type Section struct {
	Title string
	Parts []Part
}

// Part is a figure, some tables or some text under a heading.
type Part struct {
	Title, Caption string
	// Reason says why the part, or some of it, could not be made.
	Reason   string
	Chart    *chart.Chart
	Tables   []Table
	Passages []Passage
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

// Build reads everything that the page shows.
func Build(ctx context.Context, conn *pgx.Conn, request Request) (*Report, error) {
	fits, err := readFits(ctx, conn, request)
	if err != nil {
		return nil, err
	}
	report := &Report{Dataset: request.Dataset}
	for _, task := range []struct {
		title       string
		recognition bool
		steps       func(*study) []step
	}{{"Categorization", false, (*study).categorizationSteps}, {"Recognition", true, (*study).recognitionSteps}} {
		own := slices.DeleteFunc(slices.Clone(fits), func(f *fit) bool { return f.recognition != task.recognition })
		if len(own) == 0 {
			continue
		}
		s := &study{conn: conn, Request: request, fits: own}
		parts, err := s.run(ctx, slices.Concat(
			[]step{{"Fits", s.fitsTable}, {"Model comparison", s.comparison}},
			task.steps(s),
			[]step{{"Parameters", s.parameters}, {"Methods", s.methods}}))
		if err != nil {
			return nil, err
		}
		report.Sections = append(report.Sections, Section{task.title, parts})
	}
	return report, nil
}

// run goes on past a step that fails, unless the connection is lost or the work is cancelled.
func (s *study) run(ctx context.Context, steps []step) ([]Part, error) {
	parts := make([]Part, len(steps))
	for i, step := range steps {
		parts[i].Title = step.title
		err := step.fill(ctx, &parts[i])
		if ctx.Err() != nil || s.conn.IsClosed() {
			return nil, cmp.Or(ctx.Err(), err, errors.New("the connection was lost"))
		}
		if err != nil {
			parts[i] = Part{Title: step.title, Reason: reason(err)}
		}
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

// number is a double precision value, with NaN for NULL.
type number float64

// ScanFloat64 implements [pgtype.Float64Scanner].
func (n *number) ScanFloat64(value pgtype.Float8) error {
	if *n = number(value.Float64); !value.Valid {
		*n = number(math.NaN())
	}
	return nil
}

func (n number) known() bool { return !math.IsNaN(float64(n)) }

func (n number) finite() bool { return n.known() && !math.IsInf(float64(n), 0) }

func (n number) or(fallback number) number {
	if n.known() {
		return n
	}
	return fallback
}

func xy(x, y number) chart.Point { return chart.Point{X: float64(x), Y: float64(y)} }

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
