package tagged

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
)

var errDamaged = errors.New("the bytes are damaged")

// maxStructs bounds a slice of structs, whose elements may take no bytes at all.
const maxStructs = 1 << 28

// Unmarshal returns the value that was encoded. Fields that were not stored are zero.
func Unmarshal[T any](bytes []byte) (value T, err error) {
	if len(bytes) == 0 || bytes[0] != version {
		return value, errors.New("the bytes are of an unknown version")
	}
	d, values := decoder{rest: bytes[1:]}, make([]T, 1)
	d.column(elementsOf(reflect.ValueOf(values)))
	if !d.require(len(d.rest) == 0) {
		return value, d.err
	}
	return values[0], nil
}

// decoder gives zero values once it has failed.
type decoder struct {
	rest []byte
	err  error
}

// require reports whether the bytes are sound so far.
func (d *decoder) require(sound bool) bool {
	if d.err == nil && !sound {
		d.err = errDamaged
	}
	return d.err == nil
}

func (d *decoder) take(size int) []byte {
	if !d.require(size <= len(d.rest)) {
		return nil
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) length(most int) int {
	n, size := binary.Uvarint(d.rest)
	if !d.require(size > 0 && n <= uint64(most)) {
		return 0
	}
	d.rest = d.rest[size:]
	return int(n)
}

func (d *decoder) signed() int64 {
	n, size := binary.Varint(d.rest)
	if !d.require(size > 0) {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) text() string { return string(d.take(d.length(len(d.rest)))) }

func (d *decoder) column(c column) {
	switch {
	case c.n == 0:
	case c.kind == reflect.Float64:
		readFloats[float64](d, &c)
	case c.kind == reflect.Float32:
		readFloats[float32](d, &c)
	case c.isWhole():
		var n int64
		for i := range c.n {
			n += d.signed()
			c.setWhole(i, n)
		}
	case c.kind == reflect.Struct:
		d.fields(&c)
	default:
		for i := range c.n {
			d.value(&c, i)
		}
	}
}

func (d *decoder) fields(c *column) {
	fields := storedFields(c.of)
	for name := d.text(); name != ""; name = d.text() {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			d.err = fmt.Errorf("this catdb knows no field %s of %s", name, c.of.Name())
			return
		}
		d.column(c.field(fields[i]))
	}
}

func (d *decoder) value(c *column, i int) {
	switch t := c.of; c.kind {
	case reflect.String:
		*at[string](c, i) = d.text()
	case reflect.Slice:
		most := len(d.rest)
		if t.Elem().Kind() == reflect.Struct {
			most = maxStructs
		}
		if n := d.length(most); n > 0 {
			c.value(i).Set(reflect.MakeSlice(t, n, n))
			d.column(c.inner(i))
		}
	case reflect.Array:
		d.column(c.inner(i))
	case reflect.Pointer:
		if d.length(1) > 0 {
			c.value(i).Set(reflect.New(t.Elem()))
			d.column(c.inner(i))
		}
	case reflect.Map:
		n, v := d.length(len(d.rest)), c.value(i)
		keys, values := keysAndValues(t, n)
		d.column(elementsOf(keys))
		d.column(elementsOf(values))
		v.Set(reflect.MakeMapWithSize(t, n))
		for k := range n {
			v.SetMapIndex(keys.Index(k), values.Index(k))
		}
	default:
		d.require(false)
	}
}

func readFloats[T float32 | float64](d *decoder, c *column) {
	width := d.length(8)
	bytes := d.take(width * c.n)
	if !d.require(width%4 == 0) {
		return
	}
	for i := range c.n {
		switch width {
		case 0:
			*at[T](c, i) = T(d.signed())
		case 4:
			*at[T](c, i) = T(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*i:])))
		default:
			*at[T](c, i) = T(math.Float64frombits(binary.LittleEndian.Uint64(bytes[8*i:])))
		}
	}
}
