package loaders

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"catdb/cell"
	"catdb/choices"
	"catdb/engine"
	"catdb/pgerr"
	"catdb/schema"
)

// plan is the query that turns the input into the table to store.
type plan struct {
	*workspace
	target *dataset
	// sample lets the first rows stand for all. guessed reports that there were more.
	sample, guessed bool
	// marks holds the decimal marks that the input's numbers are sure to use.
	marks cell.Class

	rows    string // the input without its skipped rows
	outputs []output
	used    map[*field]bool
	// keep is a condition on the outputs, or "".
	keep  string
	notes []string
}

// output is a column of the table to store.
type output struct {
	name, sql string
	from      []*field
}

func (p *plan) build(ctx context.Context) (string, error) {
	if err := p.filter(ctx); err != nil {
		return "", err
	}
	if err := p.study(ctx, p.rows); err != nil {
		return "", err
	}
	// A conversion fails on a cell that the sample did not foresee, but a
	// column that is left out would hide it.
	if p.guessed && slices.ContainsFunc(p.input.fields, (*field).isEmpty) {
		return "", errSampleTooSmall
	}
	if err := p.kind.shape(p, ctx); err != nil {
		return "", err
	}
	if err := p.addOthers(); err != nil {
		return "", err
	}
	if len(p.outputs) == 0 {
		return "", errNoRows
	}
	columns := each(p.outputs, func(o output) string { return o.sql + " AS " + engine.Ident(o.name) })
	query := fmt.Sprintf("SELECT %s FROM (%s)", commas(columns), p.rows)
	if p.keep != "" {
		query = fmt.Sprintf("SELECT * FROM (%s) WHERE %s", query, p.keep)
	}
	return query, nil
}

// filter skips the rows that fail --where, and those without their id.
func (p *plan) filter(ctx context.Context) error {
	var cases []string
	from := p.input.sql
	if p.Where != "" {
		if err := p.study(ctx, from); err != nil {
			return err
		}
		from = fmt.Sprintf("SELECT *, %s FROM (%s)", commas(p.whereColumns()), from)
		condition := "(" + p.Where + "\n)"
		if _, err := p.conn.Exec(ctx, fmt.Sprintf("SELECT 1 FROM (%s) WHERE %s LIMIT 0", from, condition)); err != nil {
			return p.whereError(err)
		}
		cases = append(cases, fmt.Sprintf("WHEN %s IS NOT TRUE THEN %d", condition, notWhere))
	}
	for _, f := range p.sources(p.idColumn()) {
		blank := f.ident + " IS NULL"
		if f.Type.ID == engine.Varchar || len(p.Missing) > 0 {
			blank = f.call("cell_is_blank") + " IS NOT FALSE"
		}
		cases = append(cases, fmt.Sprintf("WHEN %s THEN %d", blank, noID))
	}
	p.rows = from
	if len(cases) > 0 {
		p.rows = fmt.Sprintf("SELECT * FROM (%s) WHERE tally(CASE %s ELSE %d END)", from, strings.Join(cases, " "), kept)
	}
	return nil
}

// idColumn is the column without which a row means nothing.
func (w *workspace) idColumn() string {
	switch w.Kind {
	case Table:
		return ""
	case schema.Trials:
		return schema.Probe
	}
	return schema.Stimulus
}

// whereColumns gives --where each column under its name in the file and in --map.
func (p *plan) whereColumns() (columns []string) {
	add := func(name string, f *field) {
		value, err := p.value(f)
		if err != nil {
			value = f.call("cell_text")
		}
		columns = append(columns, value+" AS "+engine.Ident(name))
	}
	for _, f := range p.input.fields {
		if p.mapped(f.name) == nil {
			add(f.name, f)
		}
	}
	for _, m := range p.mappings {
		if fields := p.sources(m.target); len(fields) == 1 {
			add(m.target, fields[0])
		} else {
			columns = append(columns, p.joinedID(fields)+" AS "+engine.Ident(m.target))
		}
	}
	return columns
}

func (p *plan) whereError(err error) error {
	failure := pgerr.From(err, "")
	return pgerr.Invalid("--where: %s", failure.Message).
		WithHint(`The columns are %s. Put text in 'single quotes', and a name with a dot in "double quotes".`, choices.First(p.input.names(), 40))
}

func (p *plan) add(name, sql string, used ...*field) {
	p.outputs = append(p.outputs, output{name, sql, used})
	for _, f := range used {
		p.used[f] = true
	}
}

func (p *plan) has(name string) bool {
	return slices.ContainsFunc(p.outputs, func(o output) bool { return o.name == name })
}

func (p *plan) note(format string, args ...any) {
	p.notes = append(p.notes, fmt.Sprintf(format, args...))
}

// unused returns the fields that have no place in the table yet.
func (p *plan) unused() []*field {
	return slices.DeleteFunc(slices.Clone(p.input.fields), func(f *field) bool {
		return p.used[f] || p.isRenamed(f) || slices.Contains(p.Drop, f.name)
	})
}

// addOthers keeps the columns that the kind gives no meaning.
func (p *plan) addOthers() error {
	for _, m := range p.mappings {
		if p.has(m.target) {
			continue
		}
		if fields := p.sources(m.target); len(fields) > 1 {
			p.add(m.target, p.joinedID(fields))
		} else if err := p.addValue(m.target, fields[0]); err != nil {
			return err
		}
	}
	var empty []string
	for _, f := range p.unused() {
		name := freeName(f.name, func(name string) bool { return p.has(name) || name != f.name && p.input.find(name) != nil })
		switch {
		case f.isEmpty() && f.Label == "":
			continue
		case f.isEmpty():
			empty = append(empty, f.name)
			continue
		case p.isRowNames(f) && f.isNumeric() && p.Kind != Table:
			p.note("left out the row numbers in %s", cmp.Or(f.Label, "the first column"))
			continue
		case p.isRowNames(f):
			name = freeName("row_names", p.has)
		case name != f.name:
			p.note("the file's own column %s is stored as %s", f.name, name)
		}
		if err := p.addValue(name, f); err != nil {
			return err
		}
	}
	if len(empty) > 0 {
		p.note("left out %s: %s", counted(len(empty), "empty column"), choices.First(empty, 8))
	}
	return nil
}

func (p *plan) addValue(name string, f *field) error {
	value, err := p.value(f)
	p.add(name, value, f)
	if f.Untyped && f.words > 0 && f.class&^cell.Missing != cell.Boolean {
		p.noteSpelling(name, f)
		if f.numbers > f.words && f.class.Has(cell.Text) && !p.isText(f) {
			p.note("column %s is stored as text, because it holds %.40q", name, f.word)
		}
	}
	return err
}

func (p *plan) noteSpelling(name string, f *field) {
	if f.missing != "" {
		p.note("kept %q in column %s as written; if it means no value, give --missing %s", f.missing, name, f.missing)
	}
}

// isRowNames recognizes the column that R and pandas write before a data frame.
func (p *plan) isRowNames(f *field) bool {
	if f.Label != "" {
		return schema.IsRowNumber(f.Label) && f.name != "index"
	}
	first := slices.IndexFunc(p.input.fields, func(f *field) bool { return !f.isEmpty() })
	return !p.input.bare && first >= 0 && f == p.input.fields[first] && !f.class.Has(cell.Fraction)
}

// personColumn matches the usual names for who answered.
var personColumn = regexp.MustCompile(`^(participant|subject|subj|sbj|pid|id)(_?(id|nr|code|number))?$`)

// isText reports whether a field stays text although it may look like numbers.
// Participants 1.1 and 1.10 are different people.
func (p *plan) isText(f *field) bool {
	return slices.Contains(p.Text, f.name) || f.class.Has(cell.Fraction) && personColumn.MatchString(f.name)
}
