package loaders

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
	"catdb/loaders/source"
)

// unite stacks the files in one table, matching their columns by name.
func (w *workspace) unite(ctx context.Context, inputs []*input, fileNames []string) (*input, error) {
	all := &input{name: strings.Join(w.Files, " "), sql: "SELECT * FROM united", bare: inputs[0].bare}
	if len(w.Files) > 2 {
		all.name = fmt.Sprintf("%s and %d more files", w.Files[0], len(w.Files)-1)
	}
	for _, in := range inputs {
		all.merge(in)
	}
	all.notes = slices.Concat(foldNotes(inputs, fileNames), w.absentColumns(all, inputs, fileNames))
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
	for _, f := range other.fields {
		known := in.find(f.name)
		switch {
		case known == nil:
			united := *f
			united.ident = source.Ident(len(in.fields))
			in.fields = append(in.fields, &united)
		case known.Type.Equal(f.Type):
			known.Untyped = known.Untyped || f.Untyped
		case known.Type.Elem != nil && f.Type.Elem != nil && isFloat(*known.Type.Elem) && isFloat(*f.Type.Elem):
			known.Type = engine.ListOf(engine.Double.Type())
		default:
			known.Type, known.Untyped = engine.Varchar.Type(), true
		}
	}
}

func isFloat(t engine.Type) bool { return t.ID == engine.Real || t.ID == engine.Double }

func (w *workspace) absentColumns(all *input, inputs []*input, fileNames []string) []string {
	var absent []string
	example := ""
	for _, f := range all.fields {
		if at := slices.IndexFunc(inputs, func(in *input) bool { return in.find(f.name) == nil }); at >= 0 && !slices.Contains(w.Drop, f.name) {
			if absent = append(absent, f.name); example == "" {
				example = fileNames[at]
			}
		}
	}
	if absent == nil {
		return nil
	}
	return []string{fmt.Sprintf("some files, such as %s, lack %s", example, columnList(absent))}
}

// particulars is what differs between notes of one sort: numbers, quotations and lists.
var particulars = regexp.MustCompile(`\d+|"(?:[^"\\]|\\.)*"|(?:, of|: |columns? ).*`)

// foldNotes gives one line for each sort of note, however many files have it.
func foldNotes(inputs []*input, fileNames []string) (lines []string) {
	type sort struct {
		key, note, file string
		files           int
		varies          bool
	}
	var sorts []sort
	for i, in := range inputs {
		for _, note := range in.notes {
			text, isWarning := strings.CutPrefix(note, "warning: ")
			key := fmt.Sprint(isWarning, particulars.ReplaceAllString(text, ""))
			if at := slices.IndexFunc(sorts, func(s sort) bool { return s.key == key }); at >= 0 {
				sorts[at].files, sorts[at].varies = sorts[at].files+1, sorts[at].varies || sorts[at].note != note
			} else {
				sorts = append(sorts, sort{key: key, note: note, file: fileNames[i], files: 1})
			}
		}
	}
	for _, s := range sorts {
		switch {
		case s.files == 1:
			lines = append(lines, fmt.Sprintf("%s (in %s)", s.note, s.file))
		case s.files == len(inputs) && !s.varies:
			lines = append(lines, s.note+" (in each file)")
		default:
			lines = append(lines, fmt.Sprintf("%s (in %s, and likewise in %d more)", s.note, s.file, s.files-1))
		}
	}
	return lines
}
