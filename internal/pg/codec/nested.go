package codec

import (
	"bytes"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

const blanks = " \t\n\r\v\f"

// countsFromZero reports whether t is one of the catalog's vector types.
func countsFromZero(t pgtypes.Type) bool { return t.Is(pgtypes.Int2Vector) || t.Is(pgtypes.OIDVector) }

func (e *Encoder) arrayText(v *engine.Vector, t pgtypes.Type) Appender {
	if !t.IsArray() {
		t = pgtypes.Of(*v.Type)
	}
	child := v.Child()
	var item Appender
	switch {
	case child.Type.Elem != nil && !countsFromZero(t.Elem()):
		item = e.text(child, t)
	case child.Type.ID.IsNumber():
		item = e.text(child, t.Elem())
	default:
		item = quoted(e.text(child, t.Elem()), arrayQuoting)
	}
	opening, separator, closing := "{", byte(','), "}"
	if countsFromZero(t) {
		opening, separator, closing = "", ' ', ""
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, opening...)
		offset, length := v.List(row)
		for i := offset; i < offset+length; i++ {
			if i > offset {
				dst = append(dst, separator)
			}
			if child.IsNull(i) {
				dst = append(dst, "NULL"...)
			} else {
				dst = item(dst, i)
			}
		}
		return append(dst, closing...)
	}
}

func (e *Encoder) recordText(v *engine.Vector) Appender {
	fields := make([]Appender, len(v.Type.Fields))
	for i, field := range v.Type.Fields {
		fields[i] = quoted(e.text(v.Field(i), pgtypes.Of(field.Type)), recordQuoting)
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '(')
		for i, field := range fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			if !v.Field(i).IsNull(row) {
				dst = field(dst, row)
			}
		}
		return append(dst, ')')
	}
}

// quoting is how an item is written inside an array or a record.
type quoting struct {
	special     string // bytes that call for quotes
	reserved    []byte // a word that calls for quotes
	beforeQuote byte   // what escapes a quote
}

var (
	arrayQuoting  = quoting{`{},"\` + blanks, []byte("NULL"), '\\'}
	recordQuoting = quoting{`(),"\` + blanks, nil, '"'}
)

func quoted(write Appender, rule quoting) Appender {
	var raw []byte
	return func(dst []byte, row int) []byte {
		start := len(dst)
		dst = write(dst, row)
		text := dst[start:]
		if len(text) > 0 && !bytes.ContainsAny(text, rule.special) && !bytes.EqualFold(text, rule.reserved) {
			return dst
		}
		raw = append(raw[:0], text...)
		dst = append(dst[:start], '"')
		for _, c := range raw {
			switch c {
			case '"':
				dst = append(dst, rule.beforeQuote)
			case '\\':
				dst = append(dst, c)
			}
			dst = append(dst, c)
		}
		return append(dst, '"')
	}
}

var errRagged = pgerr.New(pgerrcode.ArraySubscriptError, "multidimensional arrays must have sub-arrays with matching dimensions")

// arrayWriter writes nested lists as one array of several dimensions.
type arrayWriter struct {
	*Encoder
	levels     []*engine.Vector // the lists, outermost first
	item       Field
	itemType   pgtypes.Type
	lowerBound uint32
	lengths    []int
	hasNull    bool
}

func (e *Encoder) arrayBinary(v *engine.Vector, t pgtypes.Type) Appender {
	w := &arrayWriter{Encoder: e, itemType: t.Elem(), levels: []*engine.Vector{v}}
	if !countsFromZero(t) {
		w.lowerBound = 1
	}
	for v = v.Child(); v.Type.Elem != nil && !countsFromZero(w.itemType); v = v.Child() {
		w.levels = append(w.levels, v)
	}
	w.item = Field{v, e.binary(v, w.itemType)}
	w.lengths = make([]int, len(w.levels))
	return w.appendArray
}

func (w *arrayWriter) appendArray(dst []byte, row int) []byte {
	clear(w.lengths)
	for level, at := 0, row; level < len(w.levels) && !w.levels[level].IsNull(at); level++ {
		if at, w.lengths[level] = w.levels[level].List(at); w.lengths[level] == 0 {
			break
		}
	}
	dimensions := w.lengths
	if slices.Contains(dimensions, 0) && w.lowerBound == 1 {
		dimensions = nil
	}
	dst = bigEndian.AppendUint32(dst, uint32(len(dimensions)))
	dst = append(dst, 0, 0, 0, 0)
	nullFlag := len(dst) - 1
	dst = bigEndian.AppendUint32(dst, w.itemType.OID)
	for _, length := range dimensions {
		dst = bigEndian.AppendUint32(bigEndian.AppendUint32(dst, uint32(length)), w.lowerBound)
	}
	w.hasNull = false
	if dst = w.appendItems(dst, 0, row); w.hasNull {
		dst[nullFlag] = 1
	}
	return dst
}

func (w *arrayWriter) appendItems(dst []byte, level, row int) []byte {
	offset, length := w.levels[level].List(row)
	if w.levels[level].IsNull(row) || length != w.lengths[level] {
		w.fail(errRagged)
		return dst
	}
	for i := offset; i < offset+length; i++ {
		if level+1 < len(w.levels) {
			dst = w.appendItems(dst, level+1, i)
			continue
		}
		w.hasNull = w.hasNull || w.item.Vector.IsNull(i)
		dst = appendSized(dst, []Field{w.item}, i)
	}
	return dst
}

func (e *Encoder) recordBinary(v *engine.Vector) Appender {
	fields, oids := make([]Field, len(v.Type.Fields)), make([]uint32, len(v.Type.Fields))
	for i, field := range v.Type.Fields {
		t := pgtypes.Of(field.Type)
		fields[i], oids[i] = Field{v.Field(i), e.binary(v.Field(i), t)}, t.OID
	}
	return func(dst []byte, row int) []byte {
		dst = bigEndian.AppendUint32(dst, uint32(len(fields)))
		for i, field := range fields {
			dst = appendSized(bigEndian.AppendUint32(dst, oids[i]), []Field{field}, row)
		}
		return dst
	}
}
