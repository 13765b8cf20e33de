package codec

import (
	"bytes"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

const maxDimensions = 6

var errLowerBound = pgerr.Unsupported("arrays must count from 1")

// array is an array cut into its items, which are not parsed yet.
type array struct {
	lengths []int    // one a dimension; none when there are no items
	items   [][]byte // nil for NULL
	rest    []byte   // the text that is not read yet
	room    []byte   // holds items whose escapes were removed
}

func (a *array) splitWords(src []byte) {
	a.items = slices.AppendSeq(a.items[:0], bytes.FieldsSeq(src))
	a.lengths = append(a.lengths[:0], len(a.items))
}

func (a *array) splitText(src []byte) error {
	a.lengths, a.items, a.rest = a.lengths[:0], a.items[:0], trimBlanks(src)
	a.room = slices.Grow(a.room[:0], len(src)+1)
	if bounds, rest, found := bytes.Cut(a.rest, []byte("=")); found && a.rest[0] == '[' {
		if bytes.Count(bounds, []byte("[1:")) != bytes.Count(bounds, []byte(":")) {
			return errLowerBound
		}
		a.rest = rest
	}
	// The first item's depth is that of all.
	for whole := a.rest; ; a.lengths = append(a.lengths, -1) {
		if len(a.lengths) > maxDimensions || !a.take('{') {
			a.rest = whole
			break
		}
	}
	if len(a.lengths) == 0 || len(a.lengths) > maxDimensions || !a.readList(0) || len(a.rest) > 0 {
		return pgerr.New(pgerrcode.InvalidTextRepresentation, `malformed array literal: "%s"`, excerpt(src))
	}
	if len(a.items) == 0 {
		a.lengths = a.lengths[:0]
	}
	return nil
}

// take skips blanks, and then c if it is next.
func (a *array) take(c byte) bool {
	a.rest = trimBlanks(a.rest)
	if len(a.rest) == 0 || a.rest[0] != c {
		return false
	}
	a.rest = a.rest[1:]
	return true
}

func (a *array) readList(level int) bool {
	if !a.take('{') {
		return false
	}
	length := 0
	for ; !a.take('}'); length++ {
		if length > 0 && !a.take(',') {
			return false
		}
		if innermost := level == len(a.lengths)-1; innermost && !a.readItem() || !innermost && !a.readList(level+1) {
			return false
		}
	}
	if a.lengths[level] < 0 {
		a.lengths[level] = length
	}
	return a.lengths[level] == length
}

func (a *array) readItem() bool {
	isQuoted, escaped := a.take('"'), false
	start, end := len(a.room), len(a.room) // end leaves out the blanks after a bare item
	for i := 0; i < len(a.rest); i++ {
		switch c := a.rest[i]; {
		case c == '\\' && i+1 < len(a.rest):
			i++
			a.room = append(a.room, a.rest[i])
			escaped, end = true, len(a.room)
		case isQuoted && c == '"':
			a.items, a.rest = append(a.items, a.room[start:]), a.rest[i+1:]
			return true
		case !isQuoted && (c == ',' || c == '}'):
			item := a.room[start:end]
			if !escaped && len(item) == len("NULL") && bytes.EqualFold(item, []byte("NULL")) {
				item = nil
			}
			a.items, a.rest = append(a.items, item), a.rest[i:]
			return end > start
		case !isQuoted && (c == '{' || c == '"'):
			return false
		default:
			if a.room = append(a.room, c); !isBlank(c) {
				end = len(a.room)
			}
		}
	}
	return false
}

func (a *array) splitBinary(src []byte, t pgtypes.Type) error {
	const header, perDimension = 12, 8
	a.lengths, a.items = a.lengths[:0], a.items[:0]
	if len(src) < header {
		return errBinary
	}
	dimensions, itemOID, src := int(int32At(src)), bigEndian.Uint32(src[8:]), src[header:]
	if dimensions < 0 || dimensions > maxDimensions || len(src) < dimensions*perDimension {
		return errBinary
	}
	if itemOID != t.Elem().OID {
		return pgerr.New(pgerrcode.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", itemOID, t.Elem().OID, t.Elem())
	}
	count := min(dimensions, 1)
	for range dimensions {
		length := int(int32At(src))
		if count *= length; length < 0 || count > len(src) {
			return errBinary
		}
		if int32At(src[4:]) != 1 && length > 0 && !countsFromZero(t) {
			return errLowerBound
		}
		a.lengths, src = append(a.lengths, length), src[perDimension:]
	}
	if count == 0 {
		a.lengths = a.lengths[:0]
	}
	return a.splitSized(src, count)
}

func (a *array) splitSized(src []byte, count int) error {
	for range count {
		if len(src) < 4 {
			return errBinary
		}
		size, rest := int(int32At(src)), src[4:]
		switch {
		case size == -1:
			a.items, src = append(a.items, nil), rest
		case size < 0 || size > len(rest):
			return errBinary
		default:
			a.items, src = append(a.items, rest[:size]), rest[size:]
		}
	}
	if len(src) > 0 {
		return errBinary
	}
	return nil
}

// SplitArray cuts an array's text into its items, with nil for NULL, and gives the length of each dimension.
func SplitArray(src []byte) (items [][]byte, lengths []int, err error) {
	var a array
	err = a.splitText(src)
	return a.items, a.lengths, err
}
