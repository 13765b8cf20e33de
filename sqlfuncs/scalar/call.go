package scalar

import (
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/num/kernel"
)

// call is one chunk of arguments, all within their domains.
type call struct {
	arguments []*argument
	chunk     *engine.Chunk
	rows      []int // those with no NULL argument
}

var everyRow = func() (rows [engine.ChunkRows]int) {
	for row := range rows {
		rows[row] = row
	}
	return rows
}()

// newCall checks the arguments, and answers NULL where one is NULL.
func newCall(arguments []*argument, chunk *engine.Chunk, out *engine.Vector) (*call, error) {
	c := &call{arguments, chunk, everyRow[:chunk.Len()]}
	for i := range arguments {
		if v := chunk.Vector(i); v.MayHaveNulls() {
			c.rows = slices.DeleteFunc(slices.Clone(c.rows), func(row int) bool {
				if v.IsNull(row) {
					out.SetNull(row)
				}
				return v.IsNull(row)
			})
		}
	}
	for i, a := range arguments {
		if err := a.checkRows(chunk.Vector(i), c.rows); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (a *argument) checkRows(v *engine.Vector, rows []int) error {
	if a.allSound(v) {
		return nil
	}
	for _, row := range rows {
		if err := a.check(v, span{row, 1}); err != nil {
			return err
		}
	}
	return nil
}

// allSound is a quick look at a whole vector. It may be put off by values that no row uses.
func (a *argument) allSound(v *engine.Vector) bool {
	for v.Type.ID == engine.List {
		if v = v.Child(); v.MayHaveNulls() {
			return false
		}
	}
	values := engine.Values[float64](v)
	if a.domain == finite {
		return finite.has(kernel.Dot(values, values))
	}
	least, most := a.least, a.most
	for _, x := range values {
		if !(least <= x && x <= most) {
			return false
		}
	}
	return true
}

// check looks at some rows of a vector and at all that they hold.
func (a *argument) check(v *engine.Vector, rows span) error {
	for row := rows.offset; v.MayHaveNulls() && row < rows.offset+rows.length; row++ {
		if v.IsNull(row) {
			return fmt.Errorf("%s holds a NULL", a.name)
		}
	}
	if v.Type.ID == engine.List {
		for row := range rows.length {
			if err := a.check(v.Child(), spanOf(v, rows.offset+row)); err != nil {
				return err
			}
		}
		return nil
	}
	for _, x := range rows.of(engine.Values[float64](v)) {
		if !a.has(x) {
			return fmt.Errorf("%s must be %s, not %g", a.name, a.words, x)
		}
	}
	return nil
}

// span is where an array's elements lie.
type span struct{ offset, length int }

func spanOf(v *engine.Vector, row int) span {
	offset, length := v.List(row)
	return span{offset, length}
}

func (s span) of(values []float64) []float64 { return values[s.offset : s.offset+s.length] }

// vector returns an argument's column, or nil if the call leaves it out.
func (c *call) vector(a *argument) *engine.Vector {
	if i := slices.Index(c.arguments, a); i >= 0 {
		return c.chunk.Vector(i)
	}
	return nil
}

// constant reports whether the arguments are sure to be the same in every row.
// The rows of a constant array all point at the same elements.
func (c *call) constant(arguments ...*argument) bool {
	return !slices.ContainsFunc(arguments, func(a *argument) bool {
		switch v := c.vector(a); {
		case v == nil:
			return false
		case v.Type.ID == engine.List:
			return varies(engine.Values[[2]uint64](v))
		default:
			return varies(engine.Values[float64](v))
		}
	})
}

func varies[T comparable](x []T) bool { return len(x) > 1 && !slices.Equal(x[1:], x[:len(x)-1]) }
