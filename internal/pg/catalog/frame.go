package catalog

import (
	"fmt"
	"sync"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// cell is a value of a system relation or function: nil for NULL, or a bool,
// int, int64, string, []int64 or []string, as its SQL type requires.
type cell any

// row has cells by column name. One that is left out is NULL, or zero where its column is NOT NULL.
type row map[string]cell

// with adds the cells of another row.
func (r row) with(more row) row {
	for name, value := range more {
		r[name] = value
	}
	return r
}

// orNull makes empty text NULL.
func orNull(text string) cell { return either[cell](text == "", nil, text) }

var engineTypes = map[string]engine.TypeID{
	"BOOLEAN": engine.Boolean, "SMALLINT": engine.SmallInt, "INTEGER": engine.Integer, "BIGINT": engine.BigInt,
	"FLOAT": engine.Real, "DOUBLE": engine.Double, "VARCHAR": engine.Varchar, "BLOB": engine.Blob,
	"TIMESTAMPTZ": engine.TimestampTZ, "INTERVAL": engine.Interval,
}

// engineType covers the types that system relations and functions use.
func engineType(t pgtypes.Type) engine.Type {
	if t.IsArray() {
		return engine.ListOf(engineType(t.Elem()))
	}
	return engineTypes[t.DuckDB()].Type()
}

func newFrame(columns []*column, rows []row) *engine.Frame {
	return engine.NewFrame(len(rows), each(columns, func(c *column) engine.Series {
		t := engineType(c.Type)
		cells := sync.OnceValue(func() []cell {
			return each(rows, func(r row) cell {
				if value := r[c.Name]; value != nil || !c.notNull {
					return value
				}
				return zero(t)
			})
		})
		return engine.Series{Column: engine.Column{Name: c.Name, Type: t}, Fill: func(out *engine.Vector, first, count int) {
			for i, value := range cells()[first : first+count] {
				put(out, i, value)
			}
		}}
	})...)
}

func zero(t engine.Type) cell {
	switch t.ID {
	case engine.Boolean:
		return false
	case engine.Varchar, engine.Blob:
		return ""
	case engine.List:
		return []int64{}
	}
	return 0
}

func put(out *engine.Vector, at int, value cell) {
	switch value := value.(type) {
	case nil:
		out.SetNull(at)
	case bool:
		expect(out, engine.Boolean, value)
		engine.Values[bool](out)[at] = value
	case string:
		expect(out, engine.Varchar, value)
		out.SetText(at, value)
	case int:
		putNumber(out, at, int64(value))
	case int64:
		putNumber(out, at, value)
	case []int64:
		putList(out, at, value)
	case []string:
		putList(out, at, value)
	default:
		expect(out, engine.Invalid, value)
	}
}

// expect keeps a cell of the wrong type from writing over DuckDB's memory.
func expect(out *engine.Vector, id engine.TypeID, value cell) {
	if out.Type.ID != id {
		panic(fmt.Sprintf("catalog: a %T is no value of type %d", value, out.Type.ID))
	}
}

func putNumber(out *engine.Vector, at int, n int64) {
	switch out.Type.ID {
	case engine.SmallInt:
		engine.Values[int16](out)[at] = int16(n)
	case engine.Integer:
		engine.Values[int32](out)[at] = int32(n)
	case engine.Real:
		engine.Values[float32](out)[at] = float32(n)
	default:
		expect(out, engine.BigInt, n)
		engine.Values[int64](out)[at] = n
	}
}

func putList[T int64 | string](out *engine.Vector, at int, items []T) {
	expect(out, engine.List, items)
	offset := out.Extend(len(items))
	out.SetList(at, offset, len(items))
	for i, item := range items {
		put(out.Child(), offset+i, item)
	}
}
