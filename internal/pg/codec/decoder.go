package codec

import (
	"time"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// cell holds one parsed value, in the field that suits its layout.
type cell struct {
	n     int64
	x     float64
	span  engine.Span
	bytes []byte // may point into the input or into room
	room  []byte
}

// scalar parses one type, in one format, into one layout.
type scalar struct {
	layout engine.TypeID
	parse  func(src []byte, into *cell) error
}

// Decoder reads the values that clients send. Types that DuckDB's own cast
// reads as PostgreSQL would, such as numeric and uuid, come out as Varchar for
// the statement to cast.
type Decoder struct {
	scalar
	t      pgtypes.Type
	format Format
	array  *array // nil unless t is an array
	cell   cell
}

// NewDecoder returns a decoder. Times with no offset are taken to be in zone.
func NewDecoder(t pgtypes.Type, format Format, zone *time.Location) *Decoder {
	d := &Decoder{t: t, format: format}
	if t.IsArray() {
		d.array, t = &array{}, t.Elem()
	}
	if format == Binary {
		d.scalar = binaryScalar(t, zone)
	} else {
		d.scalar = textScalar(t, zone)
	}
	d.scalar = forColumn(d.scalar, t)
	return d
}

// Layout returns the type of the vector that [Decoder.Set] fills.
func (d *Decoder) Layout() engine.Type {
	if d.array != nil {
		return engine.ListOf(d.layout.Type())
	}
	return d.layout.Type()
}

func (d *Decoder) split(src []byte) error {
	switch {
	case d.format == Binary:
		return d.array.splitBinary(src, d.t)
	case countsFromZero(d.t):
		d.array.splitWords(src)
		return nil
	}
	return d.array.splitText(src)
}

// Value decodes a parameter. A nil src is NULL.
func (d *Decoder) Value(src []byte) (engine.Value, error) {
	if d.array == nil || src == nil {
		return d.scalarValue(src)
	}
	if err := d.split(src); err != nil {
		return engine.Value{}, err
	}
	values := make([]engine.Value, len(d.array.items))
	for i, item := range d.array.items {
		var err error
		if values[i], err = d.scalarValue(item); err != nil {
			return engine.Value{}, err
		}
	}
	itemType := d.layout.Type()
	for level := len(d.array.lengths) - 1; level > 0; level-- {
		length := d.array.lengths[level]
		lists := make([]engine.Value, len(values)/length)
		for i := range lists {
			lists[i] = engine.ListValue(itemType, values[i*length:][:length])
		}
		values, itemType = lists, engine.ListOf(itemType)
	}
	return engine.ListValue(itemType, values), nil
}

func (d *Decoder) scalarValue(src []byte) (engine.Value, error) {
	if src == nil {
		return engine.Value{}, nil
	}
	c := &d.cell
	if err := d.parse(src, c); err != nil {
		return engine.Value{}, err
	}
	switch d.layout {
	case engine.Boolean:
		return engine.BoolValue(c.n != 0), nil
	case engine.Real, engine.Double:
		return engine.FloatValue(c.x), nil
	case engine.Interval:
		return engine.IntervalValue(c.span), nil
	case engine.Varchar:
		return engine.TextValue(string(c.bytes)), nil
	case engine.Blob:
		return engine.BlobValue(c.bytes), nil
	}
	return engine.CountedValue(d.layout, c.n), nil
}

// Set decodes into a row of a vector made from [Decoder.Layout]. A nil src is NULL.
func (d *Decoder) Set(v *engine.Vector, row int, src []byte) error {
	if d.array == nil || src == nil {
		return d.setScalar(v, row, src)
	}
	if err := d.split(src); err != nil {
		return err
	}
	if len(d.array.lengths) > 1 {
		return pgerr.Unsupported("an array of several dimensions is not supported here")
	}
	first := v.Extend(len(d.array.items))
	v.SetList(row, first, len(d.array.items))
	for i, item := range d.array.items {
		if err := d.setScalar(v.Child(), first+i, item); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) setScalar(v *engine.Vector, row int, src []byte) error {
	if src == nil {
		v.SetNull(row)
		return nil
	}
	c := &d.cell
	if err := d.parse(src, c); err != nil {
		return err
	}
	switch d.layout {
	case engine.Boolean:
		engine.Values[bool](v)[row] = c.n != 0
	case engine.SmallInt:
		engine.Values[int16](v)[row] = int16(c.n)
	case engine.Integer, engine.Date:
		engine.Values[int32](v)[row] = int32(c.n)
	case engine.Real:
		engine.Values[float32](v)[row] = float32(c.x)
	case engine.Double:
		engine.Values[float64](v)[row] = c.x
	case engine.Interval:
		engine.Values[engine.Span](v)[row] = c.span
	case engine.Varchar, engine.Blob:
		v.SetBytes(row, c.bytes)
	default:
		engine.Values[int64](v)[row] = c.n
	}
	return nil
}
