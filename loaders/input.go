package loaders

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
	"catdb/schema"
)

const (
	// fileColumn holds the name of each row's file, when there may be several.
	fileColumn = "file"
	// maxNameBytes leaves room for a suffix within PostgreSQL's 63.
	maxNameBytes = 59
)

// input is the rows of all the files of a request, before they have a meaning.
type input struct {
	name   string // for errors
	sql    string
	fields []*field
	// parquet is the path of the one Parquet file that the fields come from, or "".
	parquet string
	// bare marks a matrix, whose rows are stimuli.
	bare bool
	// numbered marks rows that had no ids but their positions.
	numbered  bool
	emptyRows int
	notes     []string
	// headerDoubt is that of [source.Table].
	headerDoubt *pgerr.Error
}

// field is a column of the input.
type field struct {
	source.Column
	name  string
	ident string // in the input's SQL
	// repeats is the name that the field shares with an earlier one, if any.
	repeats string
	// added marks the ids and file names that the load supplies.
	added bool
	// isPart marks a piece of another field, which only --map can store.
	isPart bool
	// merging holds two cells that would be one number, which makes the field text.
	merging string
	profile
}

func (w *workspace) readInput(ctx context.Context) (*input, error) {
	files, many, err := expand(w.Files, source.Readable)
	if err != nil {
		return nil, err
	}
	files, notes, err := withoutCopies(files, w.Files)
	if err != nil {
		return nil, err
	}
	options := w.Options
	options.Expected, options.Preferred = w.expectedNames(), w.Kind
	inputs := make([]*input, len(files))
	for i, file := range files {
		table, err := source.Read(ctx, w.conn, file, options)
		if err != nil {
			return nil, err
		}
		if err := w.dropRereadRowNumbers(ctx, table); err != nil {
			return nil, source.Explain(file, err)
		}
		inputs[i] = newInput(file, table)
		if err := w.nameRows(ctx, inputs[i], table); err != nil {
			return nil, source.Explain(file, err)
		}
	}
	in := inputs[0]
	if many {
		if in, err = w.unite(ctx, inputs, shortNames(files)); err != nil {
			return nil, err
		}
	}
	in.notes = append(in.notes, notes...)
	return in, source.Explain(in.name, w.addParts(in))
}

func (w *workspace) expectedNames() []string {
	relation, _ := schema.FindRelation(w.Kind)
	if w.Kind == schema.Pairs {
		relation.Required = []string{schema.Value, schema.Stimulus} // a and b are as likely to be stimuli
	}
	return slices.Concat(relation.Required, w.mappedColumns())
}

func newInput(file string, table *source.Table) *input {
	in := &input{name: file, sql: table.SQL, parquet: table.Parquet, bare: table.Bare, headerDoubt: table.HeaderDoubt, emptyRows: table.EmptyRows, notes: table.Notes}
	taken := map[string]bool{}
	var repeated, shortened []string
	for i, column := range table.Columns {
		f := &field{Column: column, ident: source.Ident(i), name: cell.Name(column.Label)}
		if len(f.name) > maxNameBytes {
			f.name = strings.ToValidUTF8(f.name[:maxNameBytes], "")
			shortened = append(shortened, f.name)
		}
		if f.name == "" {
			f.name = "column" + strconv.Itoa(i+1)
		}
		if taken[f.name] {
			f.repeats, f.name = f.name, freeName(f.name, func(name string) bool { return taken[name] })
			repeated = append(repeated, f.name)
		}
		taken[f.name] = true
		in.fields = append(in.fields, f)
	}
	if shortened != nil {
		in.notes = append(in.notes, "shortened the name of "+columnList(shortened))
	}
	if repeated != nil {
		in.notes = append(in.notes, "numbered a name that is repeated, which gives "+columnList(repeated))
	}
	return in
}

// freeName numbers a name until it is not taken.
func freeName(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	return free
}

func (in *input) find(name string) *field { return findField(in.fields, name) }

func findField(fields []*field, name string) *field {
	if at := slices.IndexFunc(fields, func(f *field) bool { return f.name == name }); at >= 0 {
		return fields[at]
	}
	return nil
}

func (in *input) names() []string { return each(in.fields, func(f *field) string { return f.name }) }

// width is about how many values a row holds.
func (in *input) width() (values int) {
	for _, f := range in.fields {
		values += max(1, f.Length)
	}
	return values
}

// add appends a field of the load's own. The caller puts it in the SQL.
func (in *input) add(name string, id engine.TypeID) *field {
	name = freeName(name, func(name string) bool { return in.find(name) != nil })
	f := &field{Column: source.Column{Label: name, Type: id.Type()}, name: name, ident: source.Ident(len(in.fields)), added: true}
	in.fields = append(in.fields, f)
	return f
}

func each[T, U any](items []T, convert func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = convert(item)
	}
	return results
}

func commas(texts []string) string { return strings.Join(texts, ", ") }
