package variable

import (
	"fmt"
	"math"
	"slices"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// Table is a variable as rows and columns.
type Table struct {
	Rows    int
	Columns []Column
	// Bare marks a matrix or vector whose columns have no names.
	Bare bool
	// RowNames is nil unless the file names the rows.
	RowNames []string
	// Notes say how the variable was read, and name all that was left out.
	Notes []string
}

// Column has an element for each row, or a list of them.
type Column struct {
	Name string
	Vector
	// Offsets is nil unless row i is the list of elements Offsets[i] to Offsets[i+1]-1.
	Offsets []int
}

// elementBytes is the most memory that an element of a column takes.
const elementBytes = 17

var missing = &Vector{Floats: []float64{math.NaN()}}

// isCell reports whether v fits in one row of a column.
func (v *Value) isCell() bool { return v.Form == Array && (len(v.Shape) == 1 || v.Len() == 0) }

// isColumn reports whether v can be a column of Shape[0] rows.
func (v *Value) isColumn() bool {
	return v.Form == Array && len(v.Shape) <= 2 || v.Form == List && len(v.Shape) == 1 && all(v.Items, (*Value).isCell)
}

func (v *Value) isRecords() bool {
	return v.Form == List && len(v.Items) > 0 && all(v.Items, func(item *Value) bool { return item.Form == Record })
}

// isContainer reports whether v holds other variables without being a table.
func (v *Value) isContainer() bool {
	return v.Form == Record && v.commonRows() == 0 || v.Form == List && !v.isRecords() && (len(v.Shape) > 2 || !all(v.Items, (*Value).isCell))
}

func all(values []*Value, test func(*Value) bool) bool {
	return !slices.ContainsFunc(values, func(v *Value) bool { return !test(v) })
}

// commonRows returns the length that a record's columns share, or 0 if it has none.
// Settings often lie beside the columns, so the length that covers most cells wins.
func (v *Value) commonRows() (rows int) {
	counts := map[int]int{}
	for _, item := range v.Items {
		if item.isColumn() {
			counts[item.Shape[0]]++
		}
	}
	if counts[0]+counts[1] == len(v.Items) {
		return min(counts[1], 1)
	}
	for _, item := range v.Items {
		if !item.isColumn() {
			continue
		}
		if n := item.Shape[0]; n > 1 && counts[n] > 1 && n*counts[n] > rows*counts[rows] {
			rows = n
		}
	}
	// A larger table inside is what the record was saved for.
	if slices.ContainsFunc(v.Items, func(item *Value) bool {
		return item.Form == Frame && item.Shape[0] > rows || item.isRecords() && len(item.Items) > rows
	}) {
		return 0
	}
	return rows
}

type builder struct {
	Table
	budget  Budget
	leftOut []string
}

func (b *builder) note(format string, args ...any) {
	b.Notes = append(b.Notes, fmt.Sprintf(format, args...))
}

func (b *builder) build(m member) (err error) {
	b.RowNames = m.RowNames
	if m.Note != "" {
		b.note("%q %s", m.path, m.Note)
	}
	switch {
	case m.Form == Unreadable:
		return pgerr.Invalid("%q %s", m.path, m.Err.Message).WithHint("%s", m.Err.Hint)
	case m.Form == Code:
		return pgerr.Invalid("%q is code, not data", m.path)
	case m.Form == Frame:
		b.Rows = m.Shape[0]
		err = b.addFields("", m.Value)
	case m.isContainer():
		return pgerr.Invalid("%q is not a table, and holds %s", m.path, list(m.contents(nil))).WithHint("Choose one with --array.")
	case m.Form == Record:
		b.Rows = m.commonRows()
		err = b.addFields("", m.Value)
	case m.isRecords():
		b.Rows = len(m.Items)
		err = b.addRecords("", m.Items)
	case len(m.Shape) > 2:
		return pgerr.Invalid("%q has shape %s, and a matrix needs one or two axes", m.path, shapeText(m.Shape)).
			WithHint("Reshape it to have one row for each stimulus or trial.")
	case Elements(m.Shape) == 0:
	case m.Form == List:
		b.addCells(m.Value)
	default:
		b.Rows, b.Bare = m.Shape[0], m.ColumnNames == nil
		err = b.addMatrix("", m.Value)
	}
	switch leftOut := phrase.First(b.leftOut, maxListed); {
	case err != nil:
		return err
	case len(b.Columns) == 0 && leftOut != "":
		return pgerr.Invalid("no part of %q can be a column: %s", m.path, leftOut).WithHint("Choose a part with --array.")
	case len(b.Columns) == 0 || b.Rows == 0:
		return pgerr.Invalid("%q is empty", m.path)
	case leftOut != "":
		b.note("left out what does not fit a table of %d rows: %s", b.Rows, leftOut)
	}
	return nil
}

// leaveOut notes a field that is no column.
func (b *builder) leaveOut(name string, v *Value) {
	if v.Err != nil {
		b.note("left out %q, which %s. %s", name, v.Err.Message, v.Err.Hint)
	} else {
		b.leftOut = append(b.leftOut, name)
	}
}

// addFields adds a column for each of a record's fields. A single value holds for every row.
func (b *builder) addFields(prefix string, record *Value) (err error) {
	for i, v := range record.Items {
		name := prefix + record.itemName(i)
		if v.Note != "" {
			b.note("%q %s", name, v.Note)
		}
		switch fits := len(v.Shape) > 0 && v.Shape[0] == b.Rows; {
		case fits && v.Form == Frame:
			err = b.addFields(name+".", v)
		case fits && v.isRecords():
			err = b.addRecords(name+".", v.Items)
		case !v.isColumn() || Elements(v.Shape) == 0:
			b.leaveOut(name, v)
		case fits && v.Form == List:
			b.add(name, gather(v.Items))
		case fits && v.Len() == b.Rows:
			b.add(name, Column{Vector: v.Vector})
		case fits && v.ColumnNames != nil:
			err = b.addMatrix(name+".", v)
		case fits:
			b.add(name, rowLists(v))
		case v.Len() == 1:
			if err = b.budget.Spend(b.Rows, elementBytes+8); err == nil {
				b.add(name, gather(slices.Repeat([]*Value{v}, b.Rows)))
			}
		default:
			b.leaveOut(name, v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) add(name string, column Column) {
	column.Name = name
	b.Columns = append(b.Columns, column)
}

func (b *builder) addMatrix(prefix string, v *Value) error {
	width := v.Len() / b.Rows
	if err := b.budget.Spend(width, ValueBytes); err != nil {
		return err
	}
	for j := range width {
		name := ""
		if v.ColumnNames != nil {
			name = prefix + v.ColumnNames[j]
		}
		b.add(name, Column{Vector: v.slice(j*b.Rows, (j+1)*b.Rows)})
	}
	return nil
}

// addRecords adds a row for each record, with a column for each field that any of them has.
func (b *builder) addRecords(prefix string, records []*Value) error {
	var names []string
	cells := map[string][]*Value{}
	absent := NewArray(Vector{})
	for row, record := range records {
		for i, item := range record.Items {
			name := record.itemName(i)
			for cells[name] != nil && cells[name][row] != absent {
				name += "_" // R allows a name twice
			}
			if cells[name] == nil {
				if err := b.budget.Spend(len(records), elementBytes+8); err != nil {
					return err
				}
				names, cells[name] = append(names, name), slices.Repeat([]*Value{absent}, len(records))
			}
			cells[name][row] = item.flattened()
		}
	}
	for _, name := range names {
		column := cells[name]
		switch odd := slices.IndexFunc(column, func(v *Value) bool { return !v.isCell() }); {
		case odd < 0:
			b.add(prefix+name, gather(column))
		case all(column, func(v *Value) bool { return v.Form == Record || v.Form == Array && v.Len() == 0 }):
			if err := b.addRecords(prefix+name+".", column); err != nil {
				return err
			}
		default:
			b.leaveOut(prefix+name, column[odd])
		}
	}
	return nil
}

// flattened returns a list of single values, such as a cell array of words, as an array.
func (v *Value) flattened() *Value {
	if v.Form == List && all(v.Items, func(item *Value) bool { return item.isCell() && item.Len() <= 1 }) && (len(v.Shape) == 1 || len(v.Items) == 0) {
		return NewArray(gather(v.Items).Vector)
	}
	return v
}

// addCells adds the columns of a cell array. Text above a column of numbers is a header.
func (b *builder) addCells(v *Value) {
	columns := slices.Collect(slices.Chunk(v.Items, v.Shape[0]))
	isText := func(cell *Value) bool { return cell.Kind == Text && cell.Len() == 1 }
	b.Rows = v.Shape[0]
	b.Bare = len(columns) == 1 || b.Rows == 1 ||
		slices.ContainsFunc(columns, func(cells []*Value) bool { return !isText(cells[0]) }) ||
		!slices.ContainsFunc(columns, func(cells []*Value) bool { return commonKind(cells[1:]) != Text })
	if !b.Bare {
		b.Rows--
		b.note("the first row of cells names the columns")
	}
	for _, cells := range columns {
		if b.Bare {
			b.add("", gather(cells))
		} else {
			b.add(cells[0].Text(0), gather(cells[1:]))
		}
	}
}

// gather makes a column with a row for each array: of lists, if any has several elements.
func gather(cells []*Value) Column {
	column := Column{Vector: Vector{Kind: commonKind(cells)}}
	if slices.ContainsFunc(cells, func(cell *Value) bool { return cell.Len() > 1 }) {
		column.Offsets = []int{0}
	}
	for _, cell := range cells {
		for i := range cell.Len() {
			column.add(&cell.Vector, i)
		}
		if column.Offsets != nil {
			column.Offsets = append(column.Offsets, column.Len())
		} else if cell.Len() == 0 {
			column.add(missing, 0)
		}
	}
	return column
}

// commonKind returns a kind that holds every element unchanged.
func commonKind(cells []*Value) Kind {
	var kinds []Kind
	fitsDouble := true
	for _, cell := range cells {
		for i := range cell.Len() {
			if cell.IsMissing(i) {
				continue
			}
			if !slices.Contains(kinds, cell.Kind) {
				kinds = append(kinds, cell.Kind)
			}
			fitsDouble = fitsDouble && cell.Kind <= Bool && (cell.Kind != Int || math.Abs(cell.Float(i)) < 1<<53)
		}
	}
	switch {
	case len(kinds) == 1:
		return kinds[0]
	case fitsDouble:
		return Double
	}
	return Text
}

// rowLists makes a column of a matrix's rows.
func rowLists(v *Value) Column {
	column := Column{Vector: Vector{Kind: v.Kind}, Offsets: []int{0}}
	for row := range v.Shape[0] {
		for i := row; i < v.Len(); i += v.Shape[0] {
			column.add(&v.Vector, i)
		}
		column.Offsets = append(column.Offsets, column.Len())
	}
	return column
}
