package loaders

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"catdb/cell"
	"catdb/choices"
	"catdb/engine"
	"catdb/loaders/source"
	"catdb/pgerr"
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
		choices.First(each(named, func(f *field) string { return f.name }), 40))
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
	return p.addOptional(schema.Count, func(f *field) (string, error) { return p.number(f, true) })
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

func (p *plan) features(context.Context) error {
	if err := p.addStimulus(); err != nil {
		return err
	}
	if matrix := p.matrixFields(); len(matrix) > 0 && len(p.Columns) == 0 {
		return p.addPacked(matrix)
	}
	if p.sources(schema.FeatureArray) != nil {
		return p.addOptional(schema.FeatureArray, p.featureArray)
	}
	// A damaged dimension would become text, and fits would go on without it.
	for _, f := range p.input.fields {
		if p.used[f] || slices.Contains(p.Drop, f.name) || p.isText(f) || !f.Untyped {
			continue
		}
		if _, err := p.usesComma(f); err != nil && f.words == 0 {
			return err
		}
		if f.isDamaged() {
			return pgerr.Invalid("column %s: %.80q is not a number", f.name, f.word).
				WithHint("Mend the cell. Give --decimal if thousands are grouped, or --text %s if the column is no dimension.", f.name)
		}
	}
	return nil
}

// numberLike matches a measurement with a unit, brackets or grouped thousands.
var numberLike = regexp.MustCompile(`^[-−(]?(\d+([.,]\d+)+|\d+(\p{Zs}\d{3})+([.,]\d+)?)\p{Zs}?[-)%°\pL]{0,4}$|^-?\d+\p{Zs}?(%|°|deg|px|mm|cm|ms|Hz)$`)

func (f *field) isDamaged() bool {
	if !f.class.Has(cell.Text|cell.Boolean) && !f.class.Has(cell.Fraction) || personColumn.MatchString(f.name) {
		return false
	}
	return f.words > 0 && (4*f.numbers >= f.words || numberLike.MatchString(f.word))
}

func (p *plan) featureArray(f *field) (string, error) {
	switch {
	case f.Type.ID == engine.Varchar:
		return "CAST(" + f.call("cell_list") + " AS DOUBLE[])", nil
	case f.Type.Elem == nil || !f.Type.Elem.ID.IsNumber():
		return "", pgerr.Invalid("column %s must hold arrays of numbers", f.name)
	case f.Type.Elem.ID == engine.Real:
		return "CAST(" + f.ident + " AS FLOAT[])", nil
	}
	return "CAST(" + f.ident + " AS DOUBLE[])", nil
}

// addPacked stores the columns of a matrix as one array.
func (p *plan) addPacked(matrix []*field) error {
	if matrix[0].Type.Elem != nil {
		p.add(schema.FeatureArray, matrix[0].ident, matrix[0])
		return nil
	}
	values := make([]string, len(matrix))
	for i, f := range matrix {
		var err error
		if values[i], err = p.number(f, false); err != nil {
			return err
		}
	}
	p.add(schema.FeatureArray, "CAST(["+commas(values)+"] AS DOUBLE[])", matrix...)
	return nil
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
	return p.addCount()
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

func (p *plan) trials(ctx context.Context) error {
	if err := p.addStudy(ctx); err != nil {
		return err
	}
	if err := p.addID(schema.Probe); err != nil {
		return err
	}
	response, err := p.single(schema.Response)
	if err != nil {
		return err
	}
	p.add(schema.Response, p.answer(response), response)
	if err := p.addCount(); err != nil {
		return err
	}
	return p.addOptional(schema.Target, func(f *field) (string, error) { return f.call("cell_target"), nil })
}

func (p *plan) answer(f *field) string {
	if f.Type.ID == engine.Boolean && len(p.Yes) == 0 {
		return f.ident
	}
	return f.call("cell_response")
}

func (p *plan) addStudy(ctx context.Context) error {
	items := p.sources(schema.Study)
	if len(items) == 1 {
		list := items[0].call("cell_list")
		if items[0].Type.Elem != nil {
			list = fmt.Sprintf("list_transform(%s, lambda item: cell_id(CAST(item AS VARCHAR), 'study'))", items[0].ident)
		}
		p.add(schema.Study, list, items[0])
		return nil
	}
	if items == nil {
		if items = p.numberedItems(); items == nil {
			return p.lacks(schema.Study).WithHint("Say which it is with --map study=COLUMN, or list the items in order with --map study=FIRST+SECOND+…")
		}
		p.note("the study lists are the columns %s", choices.First(each(items, func(f *field) string { return f.name }), 12))
	}
	known, err := p.target.stimuliSpeltMissing(ctx)
	if err != nil {
		return err
	}
	if probe := p.sources(schema.Probe); len(probe) == 1 && probe[0].missing != "" && probe[0].words > 0 {
		known = append(known, probe[0].missing)
	}
	ids := each(items, func(f *field) string { return idUnlessMissing(f, known) })
	p.add(schema.Study, "list_filter(["+commas(ids)+"], lambda item: item IS NOT NULL)", items...)
	return nil
}

var itemColumn = regexp.MustCompile(`^((?:study_?)?(?:item|study|stimulus|stim|word|s)[_.]?)(\d{1,4})$`)

// numberedItems returns item1, item2, … in order, if the file has one such series.
func (p *plan) numberedItems() (items []*field) {
	prefix, positions := "", map[*field]int{}
	for _, f := range p.unused() {
		parts := itemColumn.FindStringSubmatch(f.name)
		if parts == nil {
			continue
		}
		if prefix != "" && parts[1] != prefix {
			return nil
		}
		prefix, items = parts[1], append(items, f)
		positions[f], _ = strconv.Atoi(parts[2])
	}
	slices.SortFunc(items, func(a, b *field) int { return cmp.Compare(positions[a], positions[b]) })
	return items
}
