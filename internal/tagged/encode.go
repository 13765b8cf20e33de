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
	e.column(elementsOf(reflect.ValueOf([]T{value})))
	return append(e.parts, e.bytes)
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

func (e *encoder) column(c column) {
	switch {
	case c.n == 0:
	case c.kind == reflect.Float64:
		e.bytes = appendFloats[float64](e.bytes, &c, widthOf[float64](&c))
	case c.kind == reflect.Float32:
		e.singles(&c)
	case c.isWhole():
		var last int64
		bytes := e.bytes
		for i := range c.n {
			next := c.whole(i)
			bytes, last = binary.AppendVarint(bytes, next-last), next
		}
		e.bytes = bytes
	case c.kind == reflect.Struct:
		for _, f := range storedFields(c.of) {
			if field := c.field(f); !field.isZero() {
				e.text(f.name)
				e.column(field)
			}
		}
		e.text("")
	default:
		for i := range c.n {
			e.value(&c, i)
		}
	}
}

func (e *encoder) singles(c *column) {
	const long = 1 << 16
	width := widthOf[float32](c)
	if c.n < long || cpu.IsBigEndian || width != 4 || c.stride != 4 {
		e.bytes = appendFloats[float32](e.bytes, c, width)
		return
	}
	e.parts = append(e.parts, append(e.bytes, 4), unsafe.Slice((*byte)(c.first), 4*c.n))
	e.bytes = nil
}

// value writes one of the kinds that have a length.
func (e *encoder) value(c *column, i int) {
	switch c.kind {
	case reflect.String:
		e.text(*at[string](c, i))
	case reflect.Slice, reflect.Pointer:
		inner := c.inner(i)
		e.length(inner.n)
		e.column(inner)
	case reflect.Array:
		e.column(c.inner(i))
	case reflect.Map:
		v := c.value(i)
		sorted := v.MapKeys()
		slices.SortFunc(sorted, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		keys, values := keysAndValues(c.of, len(sorted))
		for k, key := range sorted {
			keys.Index(k).Set(key)
			values.Index(k).Set(v.MapIndex(key))
		}
		e.length(len(sorted))
		e.column(elementsOf(keys))
		e.column(elementsOf(values))
	default:
		panic("tagged: cannot store a " + c.of.String())
	}
}

// keysAndValues returns slices with room for those of a map.
func keysAndValues(t reflect.Type, n int) (keys, values reflect.Value) {
	return reflect.MakeSlice(reflect.SliceOf(t.Key()), n, n), reflect.MakeSlice(reflect.SliceOf(t.Elem()), n, n)
}

func appendFloats[T float32 | float64](bytes []byte, c *column, width int) []byte {
	bytes = slices.Grow(append(bytes, byte(width)), max(width, 1)*c.n)
	for i := range c.n {
		switch x := *at[T](c, i); width {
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

func widthOf[T float32 | float64](c *column) int {
	isWhole := func(x T) bool { return math.Abs(float64(x)) < 1<<53 && T(int64(x)) == x }
	wholes := 0
	for wholes < c.n && isWhole(*at[T](c, wholes)) {
		wholes++
	}
	if wholes == c.n {
		return 0
	}
	for i := range c.n {
		if x := *at[T](c, i); T(float32(x)) != x {
			return 8
		}
	}
	return 4
}
