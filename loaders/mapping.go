package loaders

import (
	"fmt"
	"slices"
	"strings"

	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// mapping is one entry of --map.
type mapping struct {
	target  string
	sources []string
	// parts are the sources that have a pattern.
	parts []*part
}

func parseMappings(entries []string) (mappings []mapping, err error) {
	for _, entry := range entries {
		target, sources, _ := strings.Cut(entry, "=")
		m := mapping{target: cell.Name(target)}
		for source := range strings.SplitSeq(sources, "+") {
			column, pattern, _ := strings.Cut(source, ":")
			if strings.Count(pattern, "{}") == 1 {
				m.sources, m.parts = append(m.sources, source), append(m.parts, &part{name: source, column: cell.Name(column), pattern: pattern})
			} else if m.sources = append(m.sources, cell.Name(source)); strings.Contains(pattern, "{") {
				return nil, pgerr.Invalid("--map cannot read %q", entry).WithHint("A pattern has one {} for the part to take, as in participant=file:sub-{}_*")
			}
		}
		if m.target == "" || slices.Contains(m.sources, "") {
			return nil, pgerr.Invalid("--map cannot read %q", entry).WithHint("Write NAME=COLUMN, or NAME=COLUMN+COLUMN for an id from several.")
		}
		if slices.ContainsFunc(mappings, func(other mapping) bool { return other.target == m.target }) {
			return nil, pgerr.Invalid("--map names %s twice", m.target)
		}
		mappings = append(mappings, m)
	}
	return mappings, nil
}

// mapped returns the columns that --map gives for a name.
func (w *workspace) mapped(target string) []string {
	for _, m := range w.mappings {
		if m.target == target {
			return m.sources
		}
	}
	return nil
}

// mappedColumns returns the file's columns that --map reads.
func (w *workspace) mappedColumns() (names []string) {
	for _, m := range w.mappings {
		names = append(names, m.sources...)
		for _, part := range m.parts {
			names = append(names, part.column)
		}
	}
	return names
}

// checkNames refuses flags that name a column which the files lack.
func (w *workspace) checkNames() error {
	for _, name := range slices.Concat(w.Drop, w.Text, w.mappedColumns()) {
		if w.input.find(name) == nil {
			return phrase.Unknown("column", name, w.input.names())
		}
	}
	return nil
}

// sources returns the fields that hold the column of this name, if any do.
func (p *plan) sources(name string) (fields []*field) {
	for _, source := range p.mapped(name) {
		fields = append(fields, p.input.find(source))
	}
	if f := p.input.find(name); fields == nil && f != nil && !p.isRenamed(f) && !slices.Contains(p.Drop, name) {
		return []*field{f}
	}
	return fields
}

// isRenamed reports whether --map takes the field, as it is, under another name.
func (p *plan) isRenamed(f *field) bool {
	return slices.ContainsFunc(p.mappings, func(m mapping) bool { return len(m.sources) == 1 && m.sources[0] == f.name })
}

func (p *plan) isMapped(f *field) bool {
	return slices.ContainsFunc(p.mappings, func(m mapping) bool { return slices.Contains(m.sources, f.name) })
}

// joinedID is the SQL for an id made of several cells, joined by slashes.
// Slashes in the cells are escaped, so that different cells give different ids.
func (p *plan) joinedID(fields []*field) string {
	if len(fields) == 1 {
		return p.id(fields[0])
	}
	return strings.Join(each(fields, func(f *field) string {
		return fmt.Sprintf(`replace(replace(%s, '\', '\\'), '/', '\/')`, p.id(f))
	}), " || '/' || ")
}
