package loaders

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"catdb/cell"
	"catdb/engine"
	"catdb/loaders/source"
	"catdb/pgerr"
	"catdb/pgtypes"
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
	profile
}

func (w *workspace) readInput(ctx context.Context) (*input, error) {
	files, many, err := expand(w.Files, source.Readable)
	if err != nil {
		return nil, err
	}
	options := w.Options
	options.Expected = w.expectedNames()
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
		if err := w.nameRows(ctx, inputs[i], table.IDs); err != nil {
			return nil, source.Explain(file, err)
		}
	}
	if !many {
		return inputs[0], nil
	}
	return w.unite(ctx, inputs, shortNames(files))
}

func (w *workspace) expectedNames() []string {
	relation, _ := schema.FindRelation(w.Kind)
	names := slices.Clone(relation.Required)
	for _, entry := range w.mappings {
		names = append(names, entry.sources...)
	}
	return names
}

func newInput(file string, table *source.Table) *input {
	in := &input{name: file, sql: table.SQL, parquet: table.Parquet, bare: table.Bare, headerDoubt: table.HeaderDoubt, emptyRows: table.EmptyRows, notes: table.Notes}
	taken := map[string]bool{}
	for i, column := range table.Columns {
		f := &field{Column: column, ident: source.Ident(i), name: cell.Name(column.Label)}
		if len(f.name) > maxNameBytes {
			f.name = strings.ToValidUTF8(f.name[:maxNameBytes], "")
		}
		if f.name == "" {
			f.name = "column" + strconv.Itoa(i+1)
		}
		if taken[f.name] {
			f.repeats, f.name = f.name, freeName(f.name, func(name string) bool { return taken[name] })
			in.notes = append(in.notes, fmt.Sprintf("column %d repeats the name %s, and is now %s", i+1, f.repeats, f.name))
		}
		taken[f.name] = true
		in.fields = append(in.fields, f)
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

// unite stacks the files in one table, matching their columns by name.
func (w *workspace) unite(ctx context.Context, inputs []*input, fileNames []string) (*input, error) {
	all := &input{name: strings.Join(w.Files, " "), sql: "SELECT * FROM united", bare: inputs[0].bare}
	if len(w.Files) > 2 {
		all.name = fmt.Sprintf("%s and %d more files", w.Files[0], len(w.Files)-1)
	}
	for _, in := range inputs {
		all.merge(in)
	}
	for _, f := range all.fields {
		if lacking := slices.DeleteFunc(slices.Clone(inputs), func(in *input) bool { return in.find(f.name) != nil }); len(lacking) > 0 {
			all.notes = append(all.notes, fmt.Sprintf("column %s is absent from %s, such as %s", f.name, counted(len(lacking), "file"), lacking[0].name))
		}
	}
	file := all.add(fileColumn, engine.Varchar)
	all.notes = append(all.notes, fmt.Sprintf("read %s, named in column %s", counted(len(inputs), "file"), file.name))
	columns := each(all.fields, func(f *field) string { return f.ident + " " + pgtypes.Of(f.Type).DuckDB() })
	if _, err := w.conn.Exec(ctx, "CREATE TABLE united ("+commas(columns)+")"); err != nil {
		return nil, err
	}
	for i, in := range inputs {
		targets := each(in.fields, func(f *field) string { return all.find(f.name).ident })
		insert := fmt.Sprintf("INSERT INTO united (%s, %s) SELECT *, %s FROM (%s)", commas(targets), file.ident, engine.Literal(fileNames[i]), in.sql)
		if _, err := w.conn.Exec(ctx, insert); err != nil {
			return nil, source.Explain(in.name, err)
		}
	}
	return all, nil
}

func (in *input) merge(other *input) {
	in.emptyRows += other.emptyRows
	in.numbered = in.numbered || other.numbered
	for _, note := range other.notes {
		if !slices.Contains(in.notes, note) {
			in.notes = append(in.notes, note)
		}
	}
	for _, f := range other.fields {
		known := in.find(f.name)
		switch {
		case known == nil:
			united := *f
			united.ident = source.Ident(len(in.fields))
			in.fields = append(in.fields, &united)
		case known.Type.Equal(f.Type):
			known.Untyped = known.Untyped || f.Untyped
		default:
			known.Type, known.Untyped = engine.Varchar.Type(), true
		}
	}
}

func each[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func commas(texts []string) string { return strings.Join(texts, ", ") }
