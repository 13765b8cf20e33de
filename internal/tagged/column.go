package tagged

import (
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// column is n values of one type, a stride apart. It reads them in place, which is several times as quick as [reflect.Value].
type column struct {
	of     reflect.Type
	kind   reflect.Kind
	n      int
	first  unsafe.Pointer
	stride uintptr
}

// consecutive is the column of an array, or of the one value that a pointer leads to.
func consecutive(of reflect.Type, n int, first unsafe.Pointer) column {
	return column{of, of.Kind(), n, first, of.Size()}
}

func elementsOf(slice reflect.Value) column {
	return consecutive(slice.Type().Elem(), slice.Len(), slice.UnsafePointer())
}

// at returns a value's address. T must have the layout of the column's type.
func at[T any](c *column, i int) *T { return (*T)(unsafe.Add(c.first, uintptr(i)*c.stride)) }

func (c *column) value(i int) reflect.Value {
	return reflect.NewAt(c.of, unsafe.Pointer(at[struct{}](c, i))).Elem()
}

// inner returns the elements of a slice, an array or a pointer.
func (c *column) inner(i int) column {
	switch c.kind {
	case reflect.Slice:
		slice := *at[[]struct{}](c, i)
		return consecutive(c.of.Elem(), len(slice), unsafe.Pointer(unsafe.SliceData(slice)))
	case reflect.Array:
		return consecutive(c.of.Elem(), c.of.Len(), unsafe.Pointer(at[struct{}](c, i)))
	}
	if target := *at[unsafe.Pointer](c, i); target != nil {
		return consecutive(c.of.Elem(), 1, target)
	}
	return column{}
}

// field is a struct's field that is stored.
type field struct {
	name   string
	of     reflect.Type
	offset uintptr
}

func (c *column) field(f field) column {
	return column{f.of, f.of.Kind(), c.n, unsafe.Add(c.first, f.offset), c.stride}
}

var fieldsByType sync.Map

func storedFields(t reflect.Type) []field {
	if known, found := fieldsByType.Load(t); found {
		return known.([]field)
	}
	var fields []field
	for f := range t.Fields() {
		if f.IsExported() && f.Tag.Get("stored") != "-" {
			fields = append(fields, field{f.Name, f.Type, f.Offset})
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	fieldsByType.Store(t, fields)
	return fields
}

func (c *column) isWhole() bool { return c.kind >= reflect.Bool && c.kind <= reflect.Uintptr }

// whole returns a bool or an integer.
func (c *column) whole(i int) int64 {
	switch c.kind {
	case reflect.Int:
		return int64(*at[int](c, i))
	case reflect.Bool:
		return int64(*at[uint8](c, i))
	}
	if v := c.value(i); v.CanInt() {
		return v.Int()
	}
	return int64(c.value(i).Uint())
}

func (c *column) setWhole(i int, n int64) {
	switch {
	case c.kind == reflect.Int:
		*at[int](c, i) = int(n)
	case c.kind == reflect.Bool:
		*at[bool](c, i) = n != 0
	case c.value(i).CanInt():
		c.value(i).SetInt(n)
	default:
		c.value(i).SetUint(uint64(n))
	}
}

// isZero counts an empty slice or map as nil.
func (c *column) isZero() bool {
	switch c.kind {
	case reflect.Int:
		return allZero[int](c)
	case reflect.Bool:
		return allZero[bool](c)
	case reflect.Float64:
		return allZero[float64](c)
	case reflect.String:
		return allZero[string](c)
	case reflect.Struct:
		return !slices.ContainsFunc(storedFields(c.of), func(f field) bool {
			own := c.field(f)
			return !own.isZero()
		})
	}
	for i := range c.n {
		if c.kind == reflect.Slice {
			if len(*at[[]struct{}](c, i)) > 0 {
				return false
			}
		} else if v := c.value(i); !v.IsZero() && (c.kind != reflect.Map || v.Len() > 0) {
			return false
		}
	}
	return true
}

func allZero[T comparable](c *column) bool {
	var zero T
	for i := range c.n {
		if *at[T](c, i) != zero {
			return false
		}
	}
	return true
}
