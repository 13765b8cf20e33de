// Package tagged encodes Go values for the database file.
//
// Fields are stored under their names, in alphabetical order, and left out
// when they are zero. So equal values give equal bytes, and a type may gain
// fields or reorder them without changing what is stored. To rename or remove
// a field is to change the file format. A field tagged `stored:"-"` is skipped.
//
// The bytes are the version, then a column of one value. A column of
//
//	bools or ints  has each one's difference from the last, as a signed varint
//	floats         has a width (0 for signed varints, else 4 or 8), then each in the narrowest that is exact
//	strings        has each one's length and bytes
//	slices         has each one's length and a column of its elements
//	arrays         is that of slices, without the lengths
//	maps           has each one's sorted keys as a slice, and a column of its values
//	pointers       is that of slices with no element or one
//	structs        has each field's name and column, then an empty name
//
// Columns keep a million tallies quick and small, which encoding/json, CBOR and
// gob do not, and gob's bytes depend on what the process encoded before.
package tagged

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/cpu"
)

const version = 2

// Marshal returns the bytes of a value. It panics on a type that cannot be stored, such as an interface.
func Marshal[T any](value T) []byte {
	parts := MarshalParts(value)
	if len(parts) == 1 {
		return parts[0]
	}
	return slices.Concat(parts...)
}

// MarshalParts is [Marshal] in consecutive parts. Long slices of float32 are not copied, and so must not change.
func MarshalParts[T any](value T) [][]byte {
	e := encoder{bytes: []byte{version}}
	e.elements(reflect.ValueOf([]T{value}))
	return append(e.parts, e.bytes)
}

// column is n values of one type.
type column struct {
	of reflect.Type
	n  int
	at func(i int) reflect.Value
}

func elementsOf(slice reflect.Value) column {
	return column{slice.Type().Elem(), slice.Len(), slice.Index}
}

func (c column) field(f reflect.StructField) column {
	index := f.Index[0]
	return column{f.Type, c.n, func(i int) reflect.Value { return c.at(i).Field(index) }}
}

// isZero counts an empty slice or map as nil.
func (c column) isZero() bool {
	kind := c.of.Kind()
	if kind == reflect.Struct {
		return !slices.ContainsFunc(storedFields(c.of), func(f reflect.StructField) bool { return !c.field(f).isZero() })
	}
	for i := range c.n {
		if v := c.at(i); !v.IsZero() && (kind != reflect.Slice && kind != reflect.Map || v.Len() > 0) {
			return false
		}
	}
	return true
}

var fieldsByType sync.Map

func storedFields(t reflect.Type) []reflect.StructField {
	if known, found := fieldsByType.Load(t); found {
		return known.([]reflect.StructField)
	}
	fields := slices.DeleteFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool {
		return !f.IsExported() || f.Tag.Get("stored") == "-"
	})
	slices.SortFunc(fields, func(a, b reflect.StructField) int { return strings.Compare(a.Name, b.Name) })
	fieldsByType.Store(t, fields)
	return fields
}

type encoder struct {
	parts [][]byte // what comes before bytes
	bytes []byte
}

func (e *encoder) length(n int) { e.bytes = binary.AppendUvarint(e.bytes, uint64(n)) }

func (e *encoder) text(s string) {
	e.length(len(s))
	e.bytes = append(e.bytes, s...)
}

func (e *encoder) elements(slice reflect.Value) {
	if slice.Len() == 0 {
		return
	}
	switch slice.Type() {
	case reflect.TypeFor[[]float64]():
		e.bytes = appendFloats(e.bytes, slice.Interface().([]float64))
	case reflect.TypeFor[[]float32]():
		e.singles(slice.Interface().([]float32))
	default:
		e.column(elementsOf(slice))
	}
}

func (e *encoder) singles(values []float32) {
	const long = 1 << 16
	if len(values) < long || cpu.IsBigEndian || widthOf(values) != 4 {
		e.bytes = appendFloats(e.bytes, values)
		return
	}
	e.parts = append(e.parts, append(e.bytes, 4), unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), 4*len(values)))
	e.bytes = nil
}

func (e *encoder) column(c column) {
	switch zero := reflect.Zero(c.of); {
	case zero.CanFloat():
		values := make([]float64, c.n)
		for i := range values {
			values[i] = c.at(i).Float()
		}
		e.bytes = appendFloats(e.bytes, values)
	case isWhole(zero):
		var last int64
		for i := range c.n {
			next := whole(c.at(i))
			e.bytes = binary.AppendVarint(e.bytes, next-last)
			last = next
		}
	case zero.Kind() == reflect.Struct:
		for _, f := range storedFields(c.of) {
			if field := c.field(f); !field.isZero() {
				e.text(f.Name)
				e.column(field)
			}
		}
		e.text("")
	default:
		for i := range c.n {
			e.value(c.at(i))
		}
	}
}

func isWhole(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.Kind() == reflect.Bool }

func whole(v reflect.Value) int64 {
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Bool():
		return 1
	}
	return 0
}

// value writes one of the kinds that have a length.
func (e *encoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		e.text(v.String())
	case reflect.Slice:
		e.length(v.Len())
		e.elements(v)
	case reflect.Array:
		e.column(elementsOf(v))
	case reflect.Pointer:
		if v.IsNil() {
			e.length(0)
			return
		}
		e.length(1)
		e.column(column{v.Type().Elem(), 1, func(int) reflect.Value { return v.Elem() }})
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		e.length(len(keys))
		e.column(column{v.Type().Key(), len(keys), func(i int) reflect.Value { return keys[i] }})
		e.column(column{v.Type().Elem(), len(keys), func(i int) reflect.Value { return v.MapIndex(keys[i]) }})
	default:
		panic("tagged: cannot store a " + v.Type().String())
	}
}

func appendFloats[T float32 | float64](bytes []byte, values []T) []byte {
	width := widthOf(values)
	bytes = slices.Grow(append(bytes, byte(width)), max(width, 1)*len(values))
	for _, x := range values {
		switch width {
		case 0:
			bytes = binary.AppendVarint(bytes, int64(x))
		case 4:
			bytes = binary.LittleEndian.AppendUint32(bytes, math.Float32bits(float32(x)))
		default:
			bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(float64(x)))
		}
	}
	return bytes
}

func widthOf[T float32 | float64](values []T) int {
	switch {
	case !slices.ContainsFunc(values, func(x T) bool { return !(math.Abs(float64(x)) < 1<<53) || T(int64(x)) != x }):
		return 0
	case !slices.ContainsFunc(values, func(x T) bool { return T(float32(x)) != x }):
		return 4
	}
	return 8
}
