package loaders

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/schema"
)

// plan is the query that turns the input into the table to store.
type plan struct {
	*workspace
	target *dataset
	// storedTypes is that of [staged].
	storedTypes map[string]string
	// sample lets the first rows stand for all. guessed reports that there were more.
	sample, guessed bool
	// marks holds the decimal marks that the input's numbers are sure to use.
	marks cell.Class

	rows    string // the input without its skipped rows
	outputs []output
	used    map[*field]bool
	// keep is a condition on the outputs, or "".
	keep string
	// inferred holds the fields that are numbers only because their cells look so.
	inferred []*field
	// positionsUnused marks a matrix whose rows turned out to be no stimuli.
	positionsUnused bool
	notes           []string
	columnNotes     []columnNote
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
	if p.guessed && slices.ContainsFunc(p.input.fields, func(f *field) bool { return f.Untyped && f.class == 0 }) {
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
	from, wanted := p.input.sql, p.input.sql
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
		wanted = fmt.Sprintf("SELECT * FROM (%s) WHERE %s", from, condition)
	}
	if err := p.checkParts(ctx, wanted); err != nil {
		return err
	}
	for _, f := range p.idFields() {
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
	case schema.Pairs:
		return schema.First
	}
	return schema.Stimulus
}

func (p *plan) idFields() []*field {
	if p.Kind == schema.Pairs && !p.namesPairs() {
		return nil
	}
	return p.sources(p.idColumn())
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
		WithHint(`The columns are %s. Put text in 'single quotes', and a name with a dot in "double quotes".`, phrase.First(p.input.names(), 40))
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
		return p.used[f] || f.isPart || p.isRenamed(f) || slices.Contains(p.Drop, f.name)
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
		p.note("left out %s: %s", counted(len(empty), "empty column"), phrase.First(empty, 8))
	}
	return nil
}

func (p *plan) addValue(name string, f *field) error {
	f.fitTo(p.storedTypes[name])
	value, err := p.value(f)
	p.add(name, value, f)
	switch {
	case !f.Untyped:
	case f.merging != "":
		p.noteColumn("stored %s as text, because cells such as %s would be one number; --decimal names the mark of true numbers", name, f.merging)
	case p.listsChoices(f):
		p.noteColumn("stored %s as text, because cells such as %q may be lists; if they are numbers, give --decimal ,", name, f.comma)
	case p.isText(f) || f.words > 0 && f.class&^cell.Missing != cell.Boolean:
		p.noteSpelling(name, f)
		if p.isText(f) || !f.class.Has(cell.Text) {
			break
		}
		if cell.IsGrouped(f.word) {
			p.noteColumn("stored %s as text, because of cells such as %q; if those group thousands, name the decimal mark with --decimal", name, f.word)
		} else if f.numbers > f.words {
			p.noteColumn("stored %s as text, because of cells such as %.40q", name, f.word)
		}
	case f.mixesMarks():
		p.noteColumn("stored %s as text, because some numbers have a decimal point and some a %s", name, "comma")
	case f.isNumeric():
		p.inferred = append(p.inferred, f)
		if f.comma != "" && !f.spelling.Measured && p.Decimal == "" && !p.measuresWithCommas() {
			p.noteColumn("read cells such as %[2]q as decimal numbers in %[1]s; if they are lists, give --text", name, f.comma)
		}
	}
	return err
}

func (p *plan) noteSpelling(name string, f *field) {
	if f.missing != "" {
		p.noteColumn("kept %[2]q in %[1]s as written; if it means no value, give --missing %[2]s", name, f.missing)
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
	return slices.Contains(p.Text, f.name) || f.Untyped && f.appendsToText || f.merging != "" || p.listsChoices(f) ||
		f.class.Has(cell.Fraction) && personColumn.MatchString(f.name)
}

// listsChoices reports whether cells such as 1,3 stand in a file whose decimal mark is a point.
func (p *plan) listsChoices(f *field) bool {
	return f.class.Has(cell.Comma) && f.isNumeric() && !f.spelling.Measured && p.marks.Has(cell.Point) && p.mayBeLabels() && !p.measuresWithCommas()
}

func (p *plan) measuresWithCommas() bool {
	return slices.ContainsFunc(p.input.fields, func(f *field) bool { return f.isNumeric() && f.class.Has(cell.Comma) && f.spelling.Measured })
}
