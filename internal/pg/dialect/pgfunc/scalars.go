// Package pgfunc holds the parts of PostgreSQL's functions that DuckDB's SQL cannot express.
//
// The dialect writes calls of them. Stored views, defaults and checks may hold such calls,
// so each name and signature here is part of the file format.
package pgfunc

import (
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// Scalars returns the functions to register when a database is opened.
func Scalars() []engine.Scalar {
	return slices.Concat(conversionScalars(), numberScalars(), rangeScalars(), floatScalars[float64](double.typ), floatScalars[float32](engine.Real.Type()),
		columnScalars(), keyScalars(), stringScalars(), regexpScalars(), jsonScalars(), timeScalars(), []engine.Scalar{raising()})
}

// raising is DuckDB's error(), but not volatile. It takes an [engine.ErrorText].
func raising() engine.Scalar {
	return vectorwise("error", engine.SQLNull.Type(), []engine.Type{text.typ}, func(*engine.Chunk, *engine.Vector) func(engine.Row) error {
		return func(row engine.Row) error {
			code, message, _ := strings.Cut(row.Text(0), ": ")
			return pgerr.New(code[strings.LastIndexByte(code, ' ')+1:], "%s", message)
		}
	})
}

// kind ties a DuckDB type to the way a Go value is written to it.
type kind[T any] struct {
	typ engine.Type
	set func(v *engine.Vector, row int, value T)
}

func fixed[T any](id engine.TypeID) kind[T] {
	return kind[T]{id.Type(), func(v *engine.Vector, row int, value T) { engine.Values[T](v)[row] = value }}
}

// nullable writes nil as NULL.
func nullable[T any](k kind[T]) kind[*T] {
	return kind[*T]{k.typ, func(v *engine.Vector, row int, value *T) {
		if value == nil {
			v.SetNull(row)
		} else {
			k.set(v, row, *value)
		}
	}}
}

func listOf[T any](k kind[T]) kind[[]T] {
	return kind[[]T]{engine.ListOf(k.typ), func(v *engine.Vector, row int, values []T) {
		offset := v.Extend(len(values))
		v.SetList(row, offset, len(values))
		for i, value := range values {
			k.set(v.Child(), offset+i, value)
		}
	}}
}

var (
	boolean  = fixed[bool](engine.Boolean)
	integer  = fixed[int32](engine.Integer)
	double   = fixed[float64](engine.Double)
	interval = fixed[engine.Span](engine.Interval)
	text     = kind[string]{engine.Varchar.Type(), (*engine.Vector).SetText}
	texts    = listOf(nullable(text))
	jsonText = kind[string]{engine.Type{ID: engine.Varchar, Alias: "JSON"}, (*engine.Vector).SetText}
)

// strict makes a function that is NULL when an argument is.
func strict[T any](name string, result kind[T], f func(engine.Row) (T, error), params ...engine.Type) engine.Scalar {
	return vectorwise(name, result.typ, params, func(_ *engine.Chunk, out *engine.Vector) func(engine.Row) error {
		return func(row engine.Row) error {
			value, err := f(row)
			if err == nil {
				result.set(out, row.Index, value)
			}
			return err
		}
	})
}

// vectorwise is [strict] for a function that sets up once for each chunk.
func vectorwise(name string, result engine.Type, params []engine.Type, start func(*engine.Chunk, *engine.Vector) func(engine.Row) error) engine.Scalar {
	return engine.Scalar{Name: "catdb_" + name, Params: params, Result: result, Run: func(args *engine.Chunk, out *engine.Vector) error {
		set := start(args, out)
		for i := range args.Len() {
			row := engine.Row{Chunk: args, Index: i}
			if row.HasNull(len(params)) {
				out.SetNull(i)
			} else if err := set(row); err != nil {
				return err
			}
		}
		return nil
	}}
}

// textsAt reads a list of text, with nil for NULL.
func textsAt(row engine.Row, column int) []*string {
	list := row.Chunk.Vector(column)
	offset, length := list.List(row.Index)
	values := make([]*string, length)
	for i := range values {
		if !list.Child().IsNull(offset + i) {
			values[i] = new(list.Child().Text(offset + i))
		}
	}
	return values
}

func valueAt[T any](row engine.Row, column int) T {
	return engine.Values[T](row.Chunk.Vector(column))[row.Index]
}

func ifElse[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}
