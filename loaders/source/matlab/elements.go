package matlab

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"catdb/loaders/source/variable"
)

var elementSizes = [...]int{
	miInt8: 1, miUint8: 1, miInt16: 2, miUint16: 2, miInt32: 4, miUint32: 4,
	miSingle: 4, miDouble: 8, miInt64: 8, miUint64: 8, miUTF16: 2, miUTF32: 4,
}

// numbers decodes an element. MATLAB stores numbers in the smallest type that holds them, whatever their class.
func numbers[T int | int64 | rune | float64](d *decoder, e element) []T {
	if !d.Require(int(e.kind) < len(elementSizes) && elementSizes[e.kind] > 0) {
		return nil
	}
	size := elementSizes[e.kind]
	if !d.Spend(len(e.data)/size, 8) {
		return nil
	}
	values := make([]T, len(e.data)/size)
	for i := range values {
		switch data := e.data[i*size:]; e.kind {
		case miInt8:
			values[i] = T(int8(data[0]))
		case miUint8:
			values[i] = T(data[0])
		case miInt16:
			values[i] = T(int16(d.order.Uint16(data)))
		case miUint16, miUTF16:
			values[i] = T(d.order.Uint16(data))
		case miInt32:
			values[i] = T(int32(d.order.Uint32(data)))
		case miUint32, miUTF32:
			values[i] = T(d.order.Uint32(data))
		case miInt64:
			values[i] = T(int64(d.order.Uint64(data)))
		case miUint64:
			values[i] = T(d.order.Uint64(data))
		case miSingle:
			values[i] = T(math.Float32frombits(d.order.Uint32(data)))
		case miDouble:
			values[i] = T(math.Float64frombits(d.order.Uint64(data)))
		}
	}
	return values
}

func (d *decoder) vector(e element, flags uint32) variable.Vector {
	class := flags & 0xff
	switch {
	case flags&logicalFlag != 0:
		truths := numbers[int64](d, e)
		for i, truth := range truths {
			if truth != 0 {
				truths[i] = 1
			}
		}
		return variable.Vector{Kind: variable.Bool, Ints: truths}
	case class == mxDouble:
		return variable.Vector{Kind: variable.Double, Floats: numbers[float64](d, e)}
	case class == mxSingle:
		return variable.Vector{Kind: variable.Single, Floats: numbers[float64](d, e)}
	}
	ints := numbers[int64](d, e)
	if class != mxUint64 || !slices.ContainsFunc(ints, func(n int64) bool { return n < 0 }) || !d.Spend(len(ints), 40) {
		return variable.Vector{Kind: variable.Int, Ints: ints}
	}
	// Only text holds the upper half of uint64 exactly.
	texts := make([]string, len(ints))
	for i, n := range ints {
		texts[i] = strconv.FormatUint(uint64(n), 10)
	}
	return variable.Vector{Kind: variable.Text, Texts: texts}
}

// chars returns a string for each row of a char array.
func (d *decoder) chars(e element, shape []int) *variable.Value {
	size, rows := variable.Elements(shape), shape[0]
	if size == 0 || len(e.data) == 0 {
		return variable.NewArray(variable.Vector{Kind: variable.Text})
	}
	if len(shape) > 2 {
		return variable.Refuse("is a char array with more than two axes", "In MATLAB, save it as a cell array of text.")
	}
	var units []rune
	switch {
	case e.kind != miUTF8:
		units = numbers[rune](d, e)
	case !utf8.Valid(e.data):
		return variable.Refuse("holds text that is not UTF-8", resave)
	case d.Spend(len(e.data), 4):
		units = []rune(string(e.data))
	}
	// Writers differ on what a row's length counts, which matters only if there are several.
	if rows > 1 && len(units) != size {
		return variable.Refuse("is a char matrix whose rows cannot be told apart", "In MATLAB or Octave, save cellstr(x) instead.")
	}
	if !d.Spend(rows, 16) {
		return nil
	}
	texts := make([]string, rows)
	for row := range texts {
		var text []rune
		for i := row; i < len(units); i += rows {
			if last := len(text) - 1; last >= 0 && utf16.IsSurrogate(text[last]) && utf16.IsSurrogate(units[i]) {
				text[last] = utf16.DecodeRune(text[last], units[i])
			} else {
				text = append(text, units[i])
			}
		}
		texts[row] = strings.TrimRight(string(text), "\x00")
		// Spaces pad the rows of a matrix. In a column of keys, one is the space bar.
		if rows > 1 && shape[1] > 1 {
			texts[row] = strings.TrimRight(texts[row], " ")
		}
	}
	return variable.NewArray(variable.Vector{Kind: variable.Text, Texts: texts})
}
