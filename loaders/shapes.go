package loaders

import (
	"context"
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/loaders/source"
	"catdb/schema"
)

func (p *plan) lacks(name string) *pgerr.Error {
	named := slices.DeleteFunc(slices.Clone(p.input.fields), (*field).isEmpty)
	if len(named) == 0 {
		return errNoRows
	}
	if name == schema.Stimulus && p.input.headerDoubt != nil {
		return p.input.headerDoubt
	}
	failure := pgerr.Invalid("%s need a %s column; the columns are %s", p.Kind, name,
		phrase.First(each(named, func(f *field) string { return f.name }), 40))
	if name == schema.Stimulus {
		return failure.WithHint("Say which it is with --map stimulus=COLUMN, or name the rows with --ids FILE. If the file has no header, give --columns.")
	}
	return failure.WithHint("Say which it is with --map %s=COLUMN.", name)
}

// require returns the fields of a contract column.
func (p *plan) require(name string) ([]*field, error) {
	fields := p.sources(name)
	if fields == nil {
		return nil, p.lacks(name)
	}
	if at := slices.IndexFunc(p.input.fields, func(f *field) bool { return f.repeats == name }); at >= 0 && p.mapped(name) == nil {
		return nil, pgerr.Invalid("two columns are named %s", name).
			WithHint("Choose with --map %[1]s=%[1]s or --map %[1]s=%s.", name, p.input.fields[at].name)
	}
	return fields, nil
}

// single returns the one field of a contract column that is not an id.
func (p *plan) single(name string) (*field, error) {
	fields, err := p.require(name)
	if err != nil {
		return nil, err
	}
	if len(fields) > 1 {
		return nil, pgerr.Invalid("--map can give %s only one column", name)
	}
	return fields[0], nil
}

func (p *plan) addID(name string) error {
	fields, err := p.require(name)
	if err != nil {
		return err
	}
	if len(fields) > 1 {
		p.add(name, p.joinedID(fields))
		return nil
	}
	p.add(name, p.id(fields[0]), fields[0])
	p.noteSpelling(name, fields[0])
	return nil
}

// addStimulus also accepts the row names of R and pandas: always above numbered
// columns, and elsewhere if they are more than row numbers.
func (p *plan) addStimulus() error {
	at := slices.IndexFunc(p.input.fields, p.isRowNames)
	if p.sources(schema.Stimulus) != nil || at < 0 {
		return p.addID(schema.Stimulus)
	}
	names := p.input.fields[at]
	others := slices.Delete(slices.Clone(p.input.fields), at, at+1)
	if names.isNumeric() && !source.IsNumbering(each(others, func(f *field) string { return f.Label })) {
		return p.lacks(schema.Stimulus)
	}
	p.add(schema.Stimulus, p.id(names), names)
	p.note("the row names are the stimuli")
	return nil
}

// addOptional adds a contract column that may be absent. One that is empty counts as absent.
func (p *plan) addOptional(name string, sql func(*field) (string, error)) error {
	if fields := p.sources(name); fields == nil || fields[0].isEmpty() && p.mapped(name) == nil && name != schema.Count {
		return nil
	}
	f, err := p.single(name)
	if err != nil {
		return err
	}
	value, err := sql(f)
	p.add(name, value, f)
	return err
}

func (p *plan) addCount() error {
	return p.addOptional(schema.Count, func(f *field) (string, error) {
		// Fractions are proportions, unless they may be thousands.
		ambiguous := p.notation.Mark == 0 && f.hasUnmarked && f.class.Has(cell.MaybePoint)
		return p.number(f, ambiguous || !f.class.Has(cell.Fraction))
	})
}

// matrixFields returns the columns of a bare matrix.
func (p *plan) matrixFields() []*field {
	if !p.input.bare {
		return nil
	}
	return slices.DeleteFunc(p.unused(), func(f *field) bool { return f.added || f.isEmpty() })
}

func (p *plan) table(context.Context) error {
	if f := p.input.find(schema.Stimulus); f != nil && f.added {
		return p.addID(schema.Stimulus)
	}
	return nil
}

func (p *plan) memory(context.Context) error {
	if err := p.addStimulus(); err != nil {
		return err
	}
	if matrix := p.matrixFields(); len(matrix) == 1 && matrix[0].Label == "" && matrix[0].Type.Elem == nil {
		p.add(schema.Category, p.id(matrix[0]), matrix[0])
		return nil
	}
	if err := p.addID(schema.Category); err != nil || p.Kind == schema.Labels {
		return err
	}
	return p.addOptional(schema.Strength, func(f *field) (string, error) { return p.number(f, false) })
}

func (p *plan) judgments(ctx context.Context) error {
	if err := p.addStimulus(); err != nil {
		return err
	}
	if len(p.Wide) > 0 || p.sources(schema.Response) == nil {
		return p.wideCounts(ctx)
	}
	if err := p.addResponse(ctx); err != nil {
		return err
	}
	p.addFeedback()
	return p.addCount()
}

// addFeedback spells a learner's feedback as the responses are. As any other column, categories
// such as yes and no would become booleans. Other feedback keeps its type, and matches by its text.
func (p *plan) addFeedback() {
	isYesOrNo := func(name string) bool {
		fields := p.sources(name)
		return len(fields) == 1 && fields[0].Untyped && fields[0].class&^cell.Missing == cell.Boolean
	}
	if isYesOrNo(schema.Feedback) && isYesOrNo(schema.Response) {
		f := p.sources(schema.Feedback)[0]
		p.add(schema.Feedback, idUnlessMissing(f, nil), f)
	}
}

// addResponse takes NA and its like for no answer, unless a category is spelt so
// or, while the dataset has no categories, could be.
func (p *plan) addResponse(ctx context.Context) error {
	fields, err := p.require(schema.Response)
	if err != nil {
		return err
	}
	categories, err := p.target.categories(ctx)
	if err != nil {
		return err
	}
	if f := fields[0]; len(fields) == 1 && !f.Type.ID.IsInteger() && (len(categories) > 0 || f.words == 0) {
		p.add(schema.Response, idUnlessMissing(f, categories), f)
		return nil
	}
	return p.addID(schema.Response)
}

// idUnlessMissing is the SQL for an id, where NA is missing unless it is a known one.
func idUnlessMissing(f *field, known []string) string {
	spelt := slices.DeleteFunc(slices.Clone(known), func(id string) bool { return !cell.IsMissing(id) })
	if len(spelt) == 0 {
		return f.text("cell_id_or_missing")
	}
	return fmt.Sprintf("CASE WHEN %[1]s IN (%s) THEN %[1]s ELSE %[3]s END", f.call("cell_id"), commas(each(spelt, engine.Literal)), f.call("cell_id_or_missing"))
}
