package codec

import (
	"math"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

var (
	errBinary    = pgerr.New(pgerrcode.InvalidBinaryRepresentation, "incorrect binary data format")
	errTimeRange = pgerr.New(pgerrcode.DatetimeFieldOverflow, "date/time value out of range")
)

func binaryScalar(t pgtypes.Type, zone *time.Location) scalar {
	s := textScalar(t, zone)
	switch asText := s.parse; t.Bare() {
	case pgtypes.Bool:
		s.parse = sized(1, func(src []byte, c *cell) { c.n = int64(src[0]) })
	case pgtypes.Int2:
		s.parse = sized(2, func(src []byte, c *cell) { c.n = int64(int16(bigEndian.Uint16(src))) })
	case pgtypes.Int4:
		s.parse = sized(4, func(src []byte, c *cell) { c.n = int64(int32At(src)) })
	case pgtypes.Int8:
		s.parse = sized(8, func(src []byte, c *cell) { c.n = int64At(src) })
	case pgtypes.OID, pgtypes.XID, pgtypes.RegClass, pgtypes.RegType, pgtypes.RegProc, pgtypes.RegProcedure, pgtypes.RegNamespace, pgtypes.RegRole:
		s = scalar{engine.BigInt, sized(4, func(src []byte, c *cell) { c.n = int64(bigEndian.Uint32(src)) })}
	case pgtypes.Float4:
		s.parse = sized(4, func(src []byte, c *cell) { c.x = float64(math.Float32frombits(bigEndian.Uint32(src))) })
	case pgtypes.Float8:
		s.parse = sized(8, func(src []byte, c *cell) { c.x = math.Float64frombits(bigEndian.Uint64(src)) })
	case pgtypes.Numeric:
		s.parse = parseBinaryNumeric
	case pgtypes.Bytea:
		s.parse = func(src []byte, c *cell) error { c.bytes = src; return nil }
	case pgtypes.UUID:
		s.parse = sized(16, func(src []byte, c *cell) { c.keep(appendUUID(c.room[:0], [16]byte(src))) })
	case pgtypes.Date:
		s.parse = parseBinaryDate
	case pgtypes.Time:
		s.parse = parseBinaryTime
	case pgtypes.Timetz:
		s.parse = parseBinaryTimeTZ
	case pgtypes.Timestamp, pgtypes.Timestamptz:
		s.parse = parseBinaryTimestamp
	case pgtypes.Interval:
		s.parse = sized(16, func(src []byte, c *cell) {
			c.span = engine.Span{Micros: int64At(src), Days: int32At(src[8:]), Months: int32At(src[12:])}
		})
	case pgtypes.JSONB:
		s.parse = func(src []byte, c *cell) error {
			if len(src) == 0 || src[0] != jsonbVersion {
				return errBinary
			}
			return asText(src[1:], c)
		}
	default:
		if !isTextual(t) {
			s.parse = func([]byte, *cell) error { return pgerr.Unsupported("no binary input is available for type %s", t) }
		}
	}
	return s
}

func int32At(src []byte) int32 { return int32(bigEndian.Uint32(src)) }
func int64At(src []byte) int64 { return int64(bigEndian.Uint64(src)) }

// keep sets the cell to bytes that were built in its room.
func (c *cell) keep(built []byte) { c.room, c.bytes = built, built }

func sized(size int, read func([]byte, *cell)) func([]byte, *cell) error {
	return func(src []byte, c *cell) error {
		if len(src) != size {
			return errBinary
		}
		read(src, c)
		return nil
	}
}

// PostgreSQL's first day, counted from 2000.
const earliestDay = -2_451_545

func parseBinaryDate(src []byte, c *cell) error {
	if len(src) != 4 {
		return errBinary
	}
	return c.countFrom1970(int64(int32At(src)), math.MaxInt32, earliestDay, daysTo2000)
}

func parseBinaryTimestamp(src []byte, c *cell) error {
	if len(src) != 8 {
		return errBinary
	}
	return c.countFrom1970(int64At(src), math.MaxInt64, earliestDay*microsPerDay, microsTo2000)
}

func (c *cell) countFrom1970(from2000, infinity, earliest, shift int64) error {
	switch {
	case from2000 == infinity:
		c.n = infinity
	case from2000 == -infinity-1:
		c.n = -infinity
	case from2000 < earliest || from2000 >= infinity-shift:
		return errTimeRange
	default:
		c.n = from2000 + shift
	}
	return nil
}

func parseBinaryTime(src []byte, c *cell) error {
	if len(src) != 8 {
		return errBinary
	}
	if c.n = int64At(src); c.n < 0 || c.n > microsPerDay {
		return errTimeRange
	}
	return nil
}

func parseBinaryTimeTZ(src []byte, c *cell) error {
	if len(src) != 12 {
		return errBinary
	}
	offset := -int(int32At(src[8:]))
	if err := parseBinaryTime(src[:8], c); err != nil || max(offset, -offset) >= 16*60*60 {
		return errTimeRange
	}
	c.keep(appendOffset(appendClock(c.room[:0], uint64(c.n)), offset))
	return nil
}

// parseBinaryNumeric spells a numeric's digits of base 10,000 as text.
func parseBinaryNumeric(src []byte, c *cell) error {
	const header, largestScale = 8, 0x3FFF
	if len(src) < header || len(src) != header+2*int(bigEndian.Uint16(src)) {
		return errBinary
	}
	weight, scale, groups := int(int16(bigEndian.Uint16(src[2:]))), int(bigEndian.Uint16(src[6:])), src[header:]
	text := c.room[:0]
	switch bigEndian.Uint16(src[4:]) {
	case 0:
	case numericNegative:
		text = append(text, '-')
	case numericNaN:
		c.keep(append(text, "NaN"...))
		return nil
	case numericInfinity:
		c.keep(append(text, "Infinity"...))
		return nil
	case numericNegativeInfinity:
		c.keep(append(text, "-Infinity"...))
		return nil
	default:
		return errBinary
	}
	for power, width := max(weight, 0), 1; power >= -(scale+3)/4; power, width = power-1, 4 {
		var group uint16
		if at := 2 * (weight - power); at >= 0 && at < len(groups) {
			group = bigEndian.Uint16(groups[at:])
		}
		if group > 9999 || scale > largestScale {
			return errBinary
		}
		if power == -1 {
			text = append(text, '.')
		}
		text = appendPadded(text, uint64(group), width)
	}
	c.keep(text[:len(text)-(4-scale%4)%4])
	return nil
}
