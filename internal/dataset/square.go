package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
	"catdb/models/represent"
)

var errNotSquare = errors.New("not a square matrix")

// square is a matrix with a row and a column for each stimulus. An empty cell is NaN.
type square struct {
	ids   []string
	cells [][]float64
	// header names the columns. It is nil if only their order says which stimulus they are.
	header []string
}

// squareCells returns the SQL for a list of the numbers after the first column.
func squareCells(from *relation) (cells string, header []string, err error) {
	if rest := from.columns[1:]; len(rest) == 1 && rest[0].Type.Elem != nil && rest[0].Type.Elem.ID.IsNumber() {
		return engine.Ident(rest[0].Name) + "::DOUBLE[]", nil, nil
	} else if len(rest) < 3 {
		return "", nil, errNotSquare
	}
	var numbers []string
	for _, column := range from.columns[1:] {
		// A triangle has an empty column, which loads as text. Any other text makes a row too short.
		number := engine.Ident(column.Name)
		if column.Type.ID.IsNumber() {
			numbers = append(numbers, "["+number+"::DOUBLE]")
		} else {
			numbers = append(numbers, fmt.Sprintf("CASE WHEN %s IS NULL THEN [NULL::DOUBLE] ELSE [] END", number))
		}
	}
	return "flatten([" + strings.Join(numbers, ", ") + "])", from.columnNames()[1:], nil
}

// readSquare reads ids followed by an array or by columns of numbers, or else such columns alone.
func readSquare(ctx context.Context, from *relation) (*square, error) {
	cells, header, err := squareCells(from)
	if err != nil {
		return nil, err
	}
	m, first := &square{header: header}, from.columns[0]
	expressions := []string{from.id(first.Name), cells, "NULL::DOUBLE"}
	if first.Type.ID.IsNumber() {
		expressions[2] = from.weight(first.Name)
	}
	var firsts []float64
	err = from.scan(ctx, expressions, &partitions{}, func(chunk *engine.Chunk) error {
		for row := range chunk.Len() {
			if chunk.Vector(1).IsNull(row) {
				return errNotSquare
			}
			offset, length := chunk.Vector(1).List(row)
			if len(m.cells) > length || header != nil && length != len(header) || len(m.cells) > 0 && length != len(m.cells[0]) {
				return errNotSquare
			}
			if length > represent.MaxScaled {
				return pgerr.Invalid("mds places at most %d stimuli, and %s has %d columns", represent.MaxScaled, from, length)
			}
			values := make([]float64, length)
			for j := range values {
				values[j] = floatOrNaN(chunk.Vector(1).Child(), offset+j)
			}
			m.ids, m.cells, firsts = append(m.ids, chunk.Vector(0).Text(row)), append(m.cells, values), append(firsts, floatOrNaN(chunk.Vector(2), row))
		}
		return nil
	})
	switch n := len(m.cells); {
	case err != nil:
		return nil, err
	case n > 0 && n == len(m.cells[0]):
		return m, nil
	case header == nil || n != len(from.columns) || !first.Type.ID.IsNumber():
		return nil, errNotSquare
	}
	for i, value := range firsts {
		m.cells[i] = slices.Insert(m.cells[i], 0, value)
	}
	m.ids, m.header = from.columnNames(), nil
	return m, nil
}

func floatOrNaN(v *engine.Vector, row int) float64 {
	if v.IsNull(row) {
		return math.NaN()
	}
	return v.Float(row)
}

// columnsOfRows finds the column that is named after each row, and lists the rows that have none.
func (m *square) columnsOfRows(from *relation) (columns []int, unmatched []string) {
	places := map[string]int{}
	for j, name := range m.header {
		places[name] = j
	}
	for _, id := range m.ids {
		column, known := from.column(id)
		j, free := places[column.Name]
		if columns = append(columns, j); !known || !free {
			unmatched = append(unmatched, id)
		}
		delete(places, column.Name)
	}
	return columns, unmatched
}

func (m *square) namesMatch(from *relation) bool {
	_, unmatched := m.columnsOfRows(from)
	return unmatched == nil
}

// align puts the columns in the order of the rows.
func (m *square) align(from *relation, kind represent.PairKind) error {
	const cure = "Name each column after its row, or give three columns: two stimuli, then their rating, distance or count."
	switch columns, unmatched := m.columnsOfRows(from); len(unmatched) {
	case 0:
		for _, values := range m.cells {
			read := slices.Clone(values)
			for i, j := range columns {
				values[i] = read[j]
			}
		}
	case len(m.ids):
		if !m.hasDiagonal(kind) {
			return pgerr.Invalid("the columns of %s are not named after its rows, and its diagonal does not look like the %s of each stimulus with itself", from, kind).WithHint(cure)
		}
	default:
		return pgerr.Invalid("%s is square, but has no column for the rows %s", from, phrase.First(unmatched, 5)).WithHint(cure)
	}
	return nil
}

// hasDiagonal is evidence that the rows and columns are in one order: the diagonal
// is empty or constant, or in most rows it holds the closest stimulus.
func (m *square) hasDiagonal(kind represent.PairKind) bool {
	alike, closest, corner := 0, 0, m.cells[0][0]
	for i, values := range m.cells {
		own := values[i]
		if own == corner || math.IsNaN(own) && math.IsNaN(corner) {
			alike++
		}
		if !slices.ContainsFunc(values, func(value float64) bool {
			return kind == represent.Distance && value < own || kind != represent.Distance && value > own
		}) && !math.IsNaN(own) {
			closest++
		}
	}
	return alike == len(m.cells) || 2*closest > len(m.cells)
}

// isZero reports whether all the cells on one side of the diagonal are 0.
func (m *square) isZero(upper bool) bool {
	for i, values := range m.cells {
		side := values[:i]
		if upper {
			side = values[i+1:]
		}
		if slices.ContainsFunc(side, func(value float64) bool { return value != 0 }) {
			return false
		}
	}
	return true
}

func (m *square) pairs(from *relation, kind represent.PairKind) (*Pairs, error) {
	var stimuli names
	for i, id := range m.ids {
		if id == "" || int(stimuli.intern([]byte(id))) != i {
			return nil, pgerr.Invalid("%s is square, but the id %q of its row %d is empty or repeated", from, id, i+1)
		}
	}
	if err := m.align(from, kind); err != nil {
		return nil, err
	}
	// MATLAB and NumPy fill the unused triangle with zeros. Among counts, a zero is a count.
	noUpper, noLower := kind != represent.Confusion && m.isZero(true), kind != represent.Confusion && m.isZero(false)
	found := &Pairs{ZeroHalf: noUpper != noLower}
	for a, values := range m.cells {
		for b, value := range values {
			switch {
			case found.ZeroHalf && (noUpper && b > a || noLower && b < a):
			case !math.IsNaN(value):
				found.Pairs = append(found.Pairs, represent.Pair{A: a, B: b, Value: value})
			case a < b && math.IsNaN(m.cells[b][a]):
				found.Skipped++
			}
		}
	}
	return found.ordered(&stimuli), nil
}
