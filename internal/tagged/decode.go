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
	d.elements(reflect.ValueOf(values))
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

func (d *decoder) elements(slice reflect.Value) {
	switch slice.Type() {
	case reflect.TypeFor[[]float64]():
		readFloats(d, slice.Interface().([]float64))
	case reflect.TypeFor[[]float32]():
		readFloats(d, slice.Interface().([]float32))
	default:
		d.column(elementsOf(slice))
	}
}

func (d *decoder) column(c column) {
	switch zero := reflect.Zero(c.of); {
	case zero.CanFloat():
		values := make([]float64, c.n)
		readFloats(d, values)
		for i, x := range values {
			c.at(i).SetFloat(x)
		}
	case isWhole(zero):
		var n int64
		for i := range c.n {
			n += d.signed()
			setWhole(c.at(i), n)
		}
	case zero.Kind() == reflect.Struct:
		d.fields(c)
	default:
		for i := range c.n {
			d.value(c.at(i))
		}
	}
}

func setWhole(v reflect.Value, n int64) {
	switch {
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetBool(n != 0)
	}
}

func (d *decoder) fields(c column) {
	fields := storedFields(c.of)
	for name := d.text(); name != ""; name = d.text() {
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return f.Name == name })
		if i < 0 {
			d.err = fmt.Errorf("this catdb knows no field %s of %s", name, c.of.Name())
			return
		}
		d.column(c.field(fields[i]))
	}
}

func (d *decoder) value(v reflect.Value) {
	switch t := v.Type(); t.Kind() {
	case reflect.String:
		v.SetString(d.text())
	case reflect.Slice:
		most := len(d.rest)
		if t.Elem().Kind() == reflect.Struct {
			most = maxStructs
		}
		if n := d.length(most); n > 0 {
			v.Set(reflect.MakeSlice(t, n, n))
			d.elements(v)
		}
	case reflect.Array:
		d.column(elementsOf(v))
	case reflect.Pointer:
		if d.length(1) > 0 {
			v.Set(reflect.New(t.Elem()))
			d.column(column{t.Elem(), 1, func(int) reflect.Value { return v.Elem() }})
		}
	case reflect.Map:
		n := d.length(len(d.rest))
		keys, values := reflect.MakeSlice(reflect.SliceOf(t.Key()), n, n), reflect.MakeSlice(reflect.SliceOf(t.Elem()), n, n)
		d.elements(keys)
		d.elements(values)
		v.Set(reflect.MakeMapWithSize(t, n))
		for i := range n {
			v.SetMapIndex(keys.Index(i), values.Index(i))
		}
	default:
		d.require(false)
	}
}

func readFloats[T float32 | float64](d *decoder, values []T) {
	width := d.length(8)
	bytes := d.take(width * len(values))
	if !d.require(width%4 == 0) {
		return
	}
	for i := range values {
		switch width {
		case 0:
			values[i] = T(d.signed())
		case 4:
			values[i] = T(math.Float32frombits(binary.LittleEndian.Uint32(bytes[4*i:])))
		default:
			values[i] = T(math.Float64frombits(binary.LittleEndian.Uint64(bytes[8*i:])))
		}
	}
}
