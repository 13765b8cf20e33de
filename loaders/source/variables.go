package source

import (
	"bufio"
	"context"
	"math"
	"os"
	"slices"

	"catdb/engine"
	"catdb/loaders/source/matlab"
	"catdb/loaders/source/rdata"
	"catdb/loaders/source/variable"
)

// HoldsVariables reports whether a file's ending is one of MATLAB's or R's.
func HoldsVariables(path string) bool {
	_, format := Split(path)
	return slices.Contains([]string{".mat", ".rds", ".rdata", ".rda"}, format)
}

// variable reads a variable that MATLAB or R saved.
func (r *reader) variable(context.Context) (*Table, error) {
	saved, err := r.variables()
	if err != nil {
		return nil, err
	}
	found, err := saved.Table(r.Array, r.Preferred)
	if err != nil {
		return nil, err
	}
	table := &Table{Bare: found.Bare, Notes: found.Notes}
	var series []engine.Series
	add := func(column Column, values engine.Series) {
		column.Type = values.Type
		table.Columns, series = append(table.Columns, column), append(series, values)
	}
	if found.Bare || len(r.Columns) == len(found.Columns) {
		table.IDs = found.RowNames
	} else if found.RowNames != nil {
		// As in R's write.csv, where they may be mere row numbers.
		add(Column{Untyped: true}, engine.Texts("", engine.At(found.RowNames)))
	}
	if found.Bare && len(r.Columns) == 0 && len(found.Columns) > 1 && !slices.ContainsFunc(found.Columns, fitsNoMatrix) {
		add(Column{Length: len(found.Columns)}, matrixRows(found.Columns))
	} else {
		for _, column := range found.Columns {
			add(Column{Label: column.Name}, columnSeries(&column))
		}
	}
	table.SQL = r.publish(found.Rows, series)
	return table, nil
}

func (r *reader) variables() (*variable.File, error) {
	file, err := os.Open(r.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if r.format == ".mat" {
		return matlab.Read(bufio.NewReader(file), variable.MaxBytes)
	}
	return rdata.Read(bufio.NewReader(file), r.stem, variable.MaxBytes)
}

// fitsNoMatrix reports whether an array of floats could not hold a column's values.
func fitsNoMatrix(c variable.Column) bool {
	return c.Offsets != nil || c.Kind > variable.Bool || slices.ContainsFunc(c.Ints, func(n int64) bool { return math.Abs(float64(n)) >= 1<<53 })
}

// matrixRows gives one column of lists, as a NumPy matrix does.
func matrixRows(columns []variable.Column) engine.Series {
	if slices.ContainsFunc(columns, func(c variable.Column) bool { return c.Kind != variable.Single }) {
		return floatRows[float64](columns, engine.Double)
	}
	return floatRows[float32](columns, engine.Real)
}

func floatRows[T float32 | float64](columns []variable.Column, elem engine.TypeID) engine.Series {
	return engine.FixedLists("", elem, func(row int) []T {
		values := make([]T, len(columns))
		for i := range columns {
			values[i] = T(columns[i].Float(row))
		}
		return values
	})
}

func columnSeries(c *variable.Column) engine.Series {
	items := vectorSeries(&c.Vector).NullWhere(c.IsMissing)
	if c.Offsets == nil {
		return items
	}
	return engine.Series{Column: engine.Column{Type: engine.ListOf(items.Type)}, Fill: func(out *engine.Vector, first, count int) {
		offsets := c.Offsets[first : first+count+1]
		out.Extend(offsets[count] - offsets[0])
		items.Fill(out.Child(), offsets[0], offsets[count]-offsets[0])
		for row := range count {
			out.SetList(row, offsets[row]-offsets[0], offsets[row+1]-offsets[row])
		}
	}}
}

func vectorSeries(v *variable.Vector) engine.Series {
	switch v.Kind {
	case variable.Double, variable.Single:
		return engine.Floats("", v.Float)
	case variable.Int:
		return engine.Ints("", engine.At(v.Ints))
	case variable.Bool:
		return engine.Bools("", func(row int) bool { return v.Ints[row] != 0 })
	case variable.Date:
		return engine.Fixed("", engine.Date, func(row int) int32 { return int32(v.Ints[row]) })
	case variable.Time:
		return engine.Fixed("", engine.TimestampTZ, engine.At(v.Ints))
	}
	return engine.Texts("", v.Text)
}
