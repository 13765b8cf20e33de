package loaders

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/loaders/source"
	"catdb/schema"
)

func notPairs(mismatch string) error {
	return pgerr.Invalid("this is neither a list of pairs, nor a square matrix: %s", mismatch).
		WithHint("A matrix has its ids in the first column, and needs them if a row is empty. A header of numbers needs --header-row. A list has two stimuli and a number in each row; among more columns, say which with --map a=COLUMN,b=COLUMN,value=COLUMN.")
}

// namesPairs reports whether the columns are named as a list of pairs. A matrix may have stimuli a and b.
func (p *plan) namesPairs() bool {
	return p.mapped(schema.First) != nil || p.mapped(schema.Second) != nil || p.sources(schema.Value) != nil && p.sources(schema.First) != nil
}

func (p *plan) pairs(ctx context.Context) error {
	if p.namesPairs() {
		return p.addNamedPairs()
	}
	var ids *field
	columns := slices.DeleteFunc(p.unused(), func(f *field) bool {
		return f.added || f.isEmpty() && f.Label == "" && !p.input.bare
	})
	if len(columns) == 0 {
		return errNoRows
	}
	if named := p.sources(schema.Stimulus); len(named) == 1 {
		ids = named[0]
	} else if first := columns[0]; p.isRowNames(first) || !first.isNumeric() && !first.isEmpty() {
		ids = first
	}
	values := slices.DeleteFunc(slices.Clone(columns), func(f *field) bool { return f == ids })
	mismatch, err := p.addSquare(ctx, ids, values)
	if mismatch == "" || err != nil {
		return err
	}
	switch {
	case ids == nil:
	case ids.added && p.input.numbered:
		p.used[ids], p.positionsUnused = true, true
	case p.isRowNames(ids) && ids.isNumeric() && len(values) == 3 && !unicode.IsDigit(rune(values[0].name[0])):
		columns = values
	case ids.added || p.isRowNames(ids):
		return notPairs(mismatch)
	}
	return p.addThreeColumns(columns, mismatch)
}

func (p *plan) addNamedPairs() error {
	for _, name := range []string{schema.First, schema.Second} {
		if err := p.addID(name); err != nil {
			return err
		}
	}
	f, err := p.single(schema.Value)
	if err != nil {
		return err
	}
	value, err := p.number(f, false)
	p.add(schema.Value, asDouble(value), f)
	return err
}

func asDouble(sql string) string { return "CAST(" + sql + " AS DOUBLE)" }

func (p *plan) addThreeColumns(columns []*field, mismatch string) error {
	if f := columns[0]; len(columns) == 1 && f.Length == 3 {
		p.add(schema.First, fmt.Sprintf("cell_id(CAST(%s[1] AS VARCHAR), '')", f.ident), f)
		p.add(schema.Second, fmt.Sprintf("cell_id(CAST(%s[2] AS VARCHAR), '')", f.ident), f)
		p.add(schema.Value, "nullif("+asDouble(f.ident+"[3]")+", 'NaN')", f)
		p.note("read the three columns as a, b and value")
		return nil
	}
	if len(columns) != 3 {
		return notPairs(mismatch)
	}
	p.add(schema.First, p.id(columns[0]), columns[0])
	p.add(schema.Second, p.id(columns[1]), columns[1])
	value, err := p.number(columns[2], false)
	p.add(schema.Value, asDouble(value), columns[2])
	p.note("read %s as a, b and value", columnList(each(columns, func(f *field) string { return f.name })))
	return err
}

// addSquare stores a row for each filled cell, if the columns are the stimuli of the rows.
// Otherwise it says how they differ.
func (p *plan) addSquare(ctx context.Context, ids *field, columns []*field) (mismatch string, err error) {
	isList := len(columns) == 1 && columns[0].Type.Elem != nil
	size := len(columns)
	if isList {
		size = columns[0].Length
	}
	labels := each(columns, func(f *field) string { return cell.ID(f.Label) })
	row := "''"
	if ids != nil {
		row = p.id(ids)
	}
	var names []string
	err = p.conn.EachRow(ctx, fmt.Sprintf("SELECT coalesce(%s, '') FROM (%s) LIMIT %d", row, p.rows, size+1), func(row engine.Row) error {
		names = append(names, row.Text(0))
		return nil
	})
	if err != nil || len(names) != size || size < 2 {
		return fmt.Sprintf("it has %s of values, and another number of rows", counted(size, "column")), err
	}
	// A header may differ from its row in case, as the names of columns do.
	for i, label := range labels {
		if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, label) }); at >= 0 && !slices.Contains(names, label) {
			labels[i] = names[at]
		}
	}
	unnamed := !slices.ContainsFunc(labels, func(label string) bool { return label != "" })
	switch {
	case ids == nil && size == 3:
		return "its rows have no names", nil // three pairs
	case ids == nil:
		row = fmt.Sprintf("%s[row_number() OVER ()]", textList(labels))
		p.note("the rows have no names, and are taken to be in the order of the columns")
	case slices.Equal(slices.Sorted(slices.Values(labels)), slices.Sorted(slices.Values(names))):
	case unnamed, source.IsNumbering(labels), slices.EqualFunc(labels, names, isRName):
		labels = names
	default:
		lone := slices.IndexFunc(labels, func(label string) bool { return !slices.Contains(names, label) })
		return fmt.Sprintf("column %.40q has no row of its own", labels[max(lone, 0)]), nil
	}
	if len(slices.Compact(slices.Sorted(slices.Values(labels)))) < size {
		return "", pgerr.Invalid("the matrix names a stimulus twice")
	}
	cells := columns[0].ident
	if !isList {
		numbers := make([]string, size)
		for i, f := range columns {
			if numbers[i], err = p.number(f, false); err != nil {
				return "", err
			}
		}
		cells = "[" + commas(each(numbers, asDouble)) + "]"
	}
	if p.add(schema.First, row); ids != nil {
		p.used[ids] = true
	}
	p.add(schema.Second, "unnest("+textList(labels)+")")
	p.add(schema.Value, asDouble("unnest("+cells+")"), columns...)
	p.keep = "NOT isnan(" + schema.Value + ")"
	p.note("read a matrix of %[1]d × %[1]d, and stored the cells that are not missing, with the row as a", size)
	return "", nil
}

func textList(texts []string) string { return "[" + commas(each(texts, engine.Literal)) + "]" }

// isRName reports whether a label is the id, or what R's make.names turns it into.
func isRName(label, id string) bool {
	dotted := strings.Map(func(r rune) rune {
		if strings.ContainsRune(" -/+()", r) {
			return '.'
		}
		return r
	}, id)
	return label == id || label == dotted || label == "X"+dotted
}

func (s *staged) inspectPairs(ctx context.Context) (err error) {
	if err := s.refuse(ctx, "a IS NULL OR b IS NULL OR isinf(value)", "a stimulus is missing or the value is infinite", mendHint); err != nil {
		return err
	}
	absent, err := s.count(ctx, "SELECT count(*) - count(value)"+s.from())
	if err != nil {
		return err
	}
	if absent > 0 {
		s.note("kept %s with no value, which mds skips", counted(absent, "row"))
	}
	s.summary.Stimuli, err = s.count(ctx, "SELECT count(DISTINCT id) FROM (SELECT unnest([a, b]) AS id"+s.from()+")")
	return err
}
