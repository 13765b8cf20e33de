package codec

import (
	"bytes"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

func textScalar(t pgtypes.Type, zone *time.Location) scalar {
	switch t.Bare() {
	case pgtypes.Bool:
		return scalar{engine.Boolean, parseBool}
	case pgtypes.Int2:
		return scalar{engine.SmallInt, integerParser(t)}
	case pgtypes.Int4:
		return scalar{engine.Integer, integerParser(t)}
	case pgtypes.Int8, pgtypes.OID, pgtypes.XID:
		return scalar{engine.BigInt, integerParser(t)}
	case pgtypes.Float4:
		return scalar{engine.Real, floatParser(t, 32)}
	case pgtypes.Float8:
		return scalar{engine.Double, floatParser(t, 64)}
	case pgtypes.Numeric:
		return scalar{engine.Varchar, checkNumeric}
	case pgtypes.Bytea:
		return scalar{engine.Blob, parseBytea}
	case pgtypes.Interval:
		return scalar{engine.Interval, parseInterval}
	case pgtypes.Date:
		return scalar{engine.Date, momentParser(t, zone)}
	case pgtypes.Time:
		return scalar{engine.Time, momentParser(t, zone)}
	case pgtypes.Timestamp:
		return scalar{engine.Timestamp, momentParser(t, zone)}
	case pgtypes.Timestamptz:
		return scalar{engine.TimestampTZ, momentParser(t, zone)}
	}
	return scalar{engine.Varchar, stringParser(t)}
}

func syntaxError(t pgtypes.Type, src []byte) *pgerr.Error {
	return pgerr.New(pgerrcode.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t.Bare(), excerpt(src))
}

// excerpt makes input fit for a message.
func excerpt(src []byte) string {
	const longest = 200
	if len(src) > longest {
		return excerpt(src[:longest]) + "..."
	}
	return strings.ToValidUTF8(strings.ReplaceAll(string(src), "\x00", "?"), "?")
}

func isBlank(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimBlanks(src []byte) []byte {
	for len(src) > 0 && isBlank(src[0]) {
		src = src[1:]
	}
	for len(src) > 0 && isBlank(src[len(src)-1]) {
		src = src[:len(src)-1]
	}
	return src
}

// boolWords may be cut short, down to the given length.
var boolWords = [...]struct {
	word     string
	shortest int
	value    int64
}{{"true", 1, 1}, {"false", 1, 0}, {"1", 1, 1}, {"0", 1, 0}, {"yes", 1, 1}, {"no", 1, 0}, {"on", 2, 1}, {"off", 2, 0}}

func parseBool(src []byte, into *cell) error {
	text := view(trimBlanks(src))
	for _, w := range &boolWords {
		if len(text) >= w.shortest && len(text) <= len(w.word) && strings.EqualFold(text, w.word[:len(text)]) {
			into.n = w.value
			return nil
		}
	}
	return syntaxError(pgtypes.Bool, src)
}

func integerParser(t pgtypes.Type) func([]byte, *cell) error {
	low, high := integerRange(t)
	return func(src []byte, into *cell) error {
		n, err := strconv.Atoi(view(trimBlanks(src)))
		into.n = int64(n)
		switch {
		case err != nil && !errors.Is(err, strconv.ErrRange):
			return syntaxError(t, src)
		case err != nil || into.n < low || into.n > high:
			return pgerr.New(pgerrcode.NumericValueOutOfRange, `value "%s" is out of range for type %s`, excerpt(src), t)
		}
		return nil
	}
}

// parseFloat is strconv.ParseFloat without the underscores of Go's literals.
func parseFloat(text []byte, size int) (float64, error) {
	if bytes.IndexByte(text, '_') >= 0 {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(view(text), size)
}

func floatParser(t pgtypes.Type, size int) func([]byte, *cell) error {
	return func(src []byte, into *cell) (err error) {
		into.x, err = parseFloat(trimBlanks(src), size)
		switch {
		case err != nil && !errors.Is(err, strconv.ErrRange):
			return syntaxError(t, src)
		case err != nil || into.x == 0 && !spellsZero(src):
			return pgerr.New(pgerrcode.NumericValueOutOfRange, `"%s" is out of range for type %s`, excerpt(src), t)
		}
		return nil
	}
}

func spellsZero(number []byte) bool {
	i := bytes.IndexAny(number, "123456789eE")
	return i < 0 || number[i] > '9'
}

func checkNumeric(src []byte, into *cell) error {
	into.bytes = trimBlanks(src)
	_, err := parseNumeric(into.bytes)
	return err
}

func parseNumeric(text []byte) (float64, error) {
	x, err := parseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) || bytes.IndexByte(text, 'x') >= 0 || bytes.IndexByte(text, 'X') >= 0 {
		return 0, syntaxError(pgtypes.Numeric, text)
	}
	if err != nil && math.IsInf(x, 0) {
		return 0, pgerr.New(pgerrcode.NumericValueOutOfRange, `"%s" is out of range for type numeric`, excerpt(text))
	}
	return x, nil
}

func parseBytea(src []byte, into *cell) (err error) {
	out := into.room[:0]
	if digits, isHex := bytes.CutPrefix(src, []byte(`\x`)); isHex {
		for pairs := range bytes.FieldsSeq(digits) {
			if out, err = hex.AppendDecode(out, pairs); err != nil {
				return pgerr.Invalid("invalid hexadecimal data")
			}
		}
	} else if out, err = appendUnescaped(out, src); err != nil {
		return err
	}
	into.keep(out)
	return nil
}

// appendUnescaped reads bytea's older format, in which a backslash is doubled or starts three octal digits.
func appendUnescaped(dst, src []byte) ([]byte, error) {
	for {
		before, after, found := bytes.Cut(src, []byte(`\`))
		dst = append(dst, before...)
		if !found {
			return dst, nil
		}
		if len(after) > 0 && after[0] == '\\' {
			dst, src = append(dst, '\\'), after[1:]
			continue
		}
		code, err := strconv.ParseUint(view(after[:min(3, len(after))]), 8, 8)
		if err != nil || len(after) < 3 {
			return nil, pgerr.New(pgerrcode.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, src = append(dst, byte(code)), after[3:]
	}
}

func stringParser(t pgtypes.Type) func([]byte, *cell) error {
	length, limited := t.MaxLength()
	isPadded := t.Is(pgtypes.BPChar)
	return func(src []byte, into *cell) error {
		if !utf8.Valid(src) || bytes.IndexByte(src, 0) >= 0 {
			return pgerr.New(pgerrcode.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
		}
		if isPadded {
			src = bytes.TrimRight(src, " ")
		}
		if limited && len(src) > length {
			excess := max(utf8.RuneCount(src)-length, 0)
			if len(bytes.TrimRight(src, " ")) > len(src)-excess {
				return pgerr.New(pgerrcode.StringDataRightTruncationDataException, "value too long for type %s", t)
			}
			src = src[:len(src)-excess]
		}
		into.bytes = src
		return nil
	}
}
