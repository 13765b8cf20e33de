package copyio

import (
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
)

// Writer spells rows for COPY TO.
type Writer struct {
	*Layout
	special [256]bool // the bytes that call for quotes or an escape
	raw     []byte
}

// NewWriter returns a writer of the text, CSV or binary format.
func NewWriter(layout *Layout) *Writer {
	w := &Writer{Layout: layout}
	special := escapedBytes + `\`
	if layout.Format == CSV {
		special = string([]byte{'\n', '\r', layout.quote})
	}
	for _, c := range append([]byte(special), layout.delimiter) {
		w.special[c] = true
	}
	return w
}

// AppendHeader writes what comes before the rows, which may be nothing.
func (w *Writer) AppendHeader(dst []byte) ([]byte, error) {
	if w.Format == Binary {
		return append(dst, binaryHeader...), nil
	}
	if !w.header {
		return dst, nil
	}
	start := len(dst)
	for i, name := range w.names {
		if i > 0 {
			dst = append(dst, w.delimiter)
		}
		dst = w.protect(append(dst, name...), len(dst), false)
	}
	return w.endLine(dst, start)
}

// AppendRow writes one row of fields that are in the layout's [Layout.ValueFormat].
func (w *Writer) AppendRow(dst []byte, fields []codec.Field, row int) ([]byte, error) {
	if w.Format == Binary {
		return codec.AppendRow(dst, fields, row), nil
	}
	start := len(dst)
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, w.delimiter)
		}
		if field.Vector.IsNull(row) {
			dst = append(dst, w.null...)
		} else {
			dst = w.protect(field.Append(dst, row), len(dst), w.forceQuote[i])
		}
	}
	return w.endLine(dst, start)
}

// Trailer returns what comes after the rows, which may be nothing.
func (w *Writer) Trailer() []byte {
	if w.Format == Binary {
		return []byte(binaryTrailer)
	}
	return nil
}

func (w *Writer) endLine(dst []byte, start int) ([]byte, error) {
	if w.encoding != nil {
		line, err := w.encoding.NewEncoder().Bytes(dst[start:])
		if err != nil {
			return dst, pgerr.New(pgerrcode.UntranslatableCharacter, "a character has no equivalent in the encoding %s", w.encoding)
		}
		dst = append(dst[:start], line...)
	}
	return append(dst, '\n'), nil
}

// protect quotes or escapes the value at dst[start:] if it needs it.
func (w *Writer) protect(dst []byte, start int, force bool) []byte {
	value := dst[start:]
	if w.Format == CSV {
		force = force || string(value) == w.null || len(w.names) == 1 && string(value) == `\.`
	}
	for i := 0; i < len(value) && !force; i++ {
		force = w.special[value[i]]
	}
	if !force {
		return dst
	}
	w.raw = append(w.raw[:0], value...)
	if w.Format == CSV {
		return w.appendQuoted(dst[:start], w.raw)
	}
	return w.appendEscaped(dst[:start], w.raw)
}

func (w *Writer) appendQuoted(dst, value []byte) []byte {
	dst = append(dst, w.quote)
	for _, c := range value {
		if c == w.quote || c == w.escape {
			dst = append(dst, w.escape)
		}
		dst = append(dst, c)
	}
	return append(dst, w.quote)
}

func (w *Writer) appendEscaped(dst, value []byte) []byte {
	for _, c := range value {
		if w.special[c] {
			dst = append(dst, '\\')
			if i := strings.IndexByte(escapedBytes, c); i >= 0 {
				c = escapeLetters[i]
			}
		}
		dst = append(dst, c)
	}
	return dst
}
