package loaders

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// part is a source in --map that takes a piece of a column's cells, such as file:sub-{}_*.
type part struct {
	// name is the source as it was written, until it is a field.
	name, column, pattern string
	whole, field          *field
}

// expression turns a pattern into a regular expression with one group.
func (p *part) expression() string {
	literal := func(text string) string { return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, ".*") }
	before, after, _ := strings.Cut(p.pattern, "{}")
	return "(?is)^" + literal(before) + "(.+?)" + literal(after) + "$"
}

// subject is the SQL for the text to match. A file's folders count only if the pattern has one:
// sub-{}_* is to give 07 for sub-07/beh/sub-07_task.csv, as it does for that file alone.
func (p *part) subject() string {
	text := "trim(CAST(" + p.whole.ident + " AS VARCHAR))"
	if p.whole.added && strings.HasPrefix(p.whole.name, fileColumn) && !strings.Contains(p.pattern, "/") {
		return "parse_filename(" + text + ", false, 'system')"
	}
	return text
}

// addParts gives the input a field for each part, and the file's name if --map asks for it.
func (w *workspace) addParts(in *input) error {
	if slices.Contains(w.mappedColumns(), fileColumn) && in.find(fileColumn) == nil {
		in.sql = fmt.Sprintf("SELECT *, %s AS %s FROM (%s)", engine.Literal(filepath.Base(in.name)), in.add(fileColumn, engine.Varchar).ident, in.sql)
	}
	for _, m := range w.mappings {
		for _, p := range m.parts {
			if p.whole = in.find(p.column); p.whole == nil {
				return phrase.Unknown("column", p.column, in.names())
			}
			at := slices.Index(m.sources, p.name)
			if len(m.sources) == 1 && in.find(m.target) == nil {
				p.name = m.target // so that --text can name it
			}
			p.field = in.add(p.name, engine.Varchar)
			p.field.Untyped, p.field.isPart, m.sources[at] = true, true, p.field.name
			in.sql = fmt.Sprintf("SELECT *, nullif(regexp_extract(%s, %s, 1), '') AS %s FROM (%s)",
				p.subject(), engine.Literal(p.expression()), p.field.ident, in.sql)
		}
	}
	return nil
}

// checkParts refuses a cell that its pattern does not match, among the rows of a query.
func (p *plan) checkParts(ctx context.Context, rows string) error {
	for _, m := range p.mappings {
		for _, part := range m.parts {
			query := fmt.Sprintf("SELECT CAST(%s AS VARCHAR) FROM (%s) WHERE %s IS NULL AND NOT %s LIMIT 1", part.whole.ident, rows, part.field.ident, part.whole.call("cell_is_blank"))
			err := p.conn.EachRow(ctx, query, func(row engine.Row) error {
				return pgerr.Invalid("--map: %.80q in column %s does not match %s", row.Text(0), part.column, part.pattern).
					WithHint("The pattern must match the whole cell: {} is the part to take, and * is any text. Leave other rows out with --where.")
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
