package codec

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// The years that both PostgreSQL and DuckDB hold. Year 0 is 1 BC.
const (
	earliestYear      = -4712
	lastTimestampYear = 294_246
	lastDateYear      = 5_874_897
)

// moment is a date, a time of day or both, as written.
type moment struct {
	rest []byte // what has not been read

	hasDay, hasClock, hasOffset, outOfRange bool

	year, month, day int
	clock            int64 // microseconds
	offset           int   // seconds east of Greenwich
	zone             *time.Location
}

func momentParser(t pgtypes.Type, zone *time.Location) func([]byte, *cell) error {
	infinity, lastYear := int64(math.MaxInt64), lastTimestampYear
	if t.Is(pgtypes.Date) {
		infinity, lastYear = math.MaxInt32, lastDateYear
	}
	isTime := t.Is(pgtypes.Time)
	return func(src []byte, into *cell) error {
		text := trimBlanks(src)
		if sign, isSpecial := specialMoment(view(text)); isSpecial && !isTime {
			into.n = sign * infinity
			return nil
		}
		m := moment{rest: text, zone: zone}
		if !m.read() || isTime && !m.hasClock || !isTime && !m.hasDay {
			return pgerr.New(pgerrcode.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, t.Bare(), excerpt(src)).
				WithHint("Write dates and times in this form: 2024-01-31 23:30:00+01.")
		}
		if m.outOfRange || m.year < earliestYear || m.year > lastYear {
			return pgerr.New(pgerrcode.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, excerpt(src))
		}
		into.n = m.as(t)
		return nil
	}
}

func specialMoment(text string) (sign int64, found bool) {
	switch {
	case strings.EqualFold(text, "infinity"):
		return 1, true
	case strings.EqualFold(text, "-infinity"):
		return -1, true
	}
	return 0, strings.EqualFold(text, "epoch")
}

// as returns DuckDB's count for the moment. A type with no zone ignores a written one.
func (m *moment) as(t pgtypes.Type) int64 {
	if t.Is(pgtypes.Time) {
		return m.clock
	}
	midnight := time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Unix()
	if t.Is(pgtypes.Date) {
		return midnight / secondsPerDay
	}
	micros := midnight*microsPerSecond + m.clock
	switch {
	case t.Is(pgtypes.Timestamp):
		return micros
	case !m.hasOffset:
		m.offset = offsetOfLocal(midnight+m.clock/microsPerSecond, m.zone)
	}
	return micros - int64(m.offset)*microsPerSecond
}

// offsetOfLocal settles clock changes as PostgreSQL does: a time that comes
// twice has the later offset, and one that is skipped has the earlier.
func offsetOfLocal(seconds int64, zone *time.Location) int {
	at := func(instant int64) int {
		_, offset := time.Unix(instant, 0).In(zone).Zone()
		return offset
	}
	if later := at(seconds + secondsPerDay); at(seconds-int64(later)) == later {
		return later
	}
	return at(seconds - secondsPerDay)
}

// read takes [date] [time] [zone and era, in either order].
func (m *moment) read() bool {
	if colon := bytes.IndexByte(m.rest, ':'); colon < 0 || colon > 2 {
		if m.hasDay = m.readDay(); !m.hasDay {
			return false
		}
		m.skip("T")
	}
	m.rest = trimBlanks(m.rest)
	if len(m.rest) > 0 && isDigit(m.rest[0]) {
		if m.hasClock = m.readClock(); !m.hasClock {
			return false
		}
	}
	for m.rest = trimBlanks(m.rest); len(m.rest) > 0; m.rest = trimBlanks(m.rest) {
		if !m.readSuffix() {
			return false
		}
	}
	if m.hasDay && (m.month < 1 || m.month > 12 || m.day < 1 || m.day > 28 && m.day > m.daysInMonth()) {
		m.outOfRange = true
	}
	return true
}

func (m *moment) daysInMonth() int {
	return time.Date(m.year, time.Month(m.month+1), 0, 0, 0, 0, 0, time.UTC).Day()
}

// readDay takes 2024-01-31, 20240131 or, as the DateStyle is MDY, 1/31/2024.
func (m *moment) readDay() bool {
	first, digits := m.number()
	if digits == 8 {
		m.year, m.month, m.day = first/10000, first/100%100, first%100
		return true
	}
	if digits == 0 || !m.skip("-/") {
		return false
	}
	second, secondDigits := m.number()
	if secondDigits == 0 || secondDigits > 2 || !m.skip("-/") {
		return false
	}
	third, thirdDigits := m.number()
	if digits > 2 {
		m.year, m.month, m.day = first, second, third
	} else {
		m.month, m.day, m.year = first, second, third
	}
	m.outOfRange = m.year == 0
	return thirdDigits > 0 && (digits > 2 || thirdDigits > 2)
}

func (m *moment) readClock() bool {
	hour, _ := m.number()
	if !m.skip(":") {
		return false
	}
	minute, digits := m.number()
	second := 0
	if m.skip(":") {
		second, _ = m.number()
		if dot := m.rest; m.skip(".") {
			for len(m.rest) > 0 && isDigit(m.rest[0]) {
				m.rest = m.rest[1:]
			}
			fraction, _ := strconv.ParseFloat(view(dot[:len(dot)-len(m.rest)]), 64) // a bare dot is zero
			m.clock = int64(math.RoundToEven(fraction * microsPerSecond))
		}
	}
	m.clock += int64((hour*60+minute)*60+second) * microsPerSecond
	m.outOfRange = m.outOfRange || hour > 24 || minute > 59 || second > 60 || m.clock > microsPerDay
	return digits > 0
}

func (m *moment) readSuffix() bool {
	if m.rest[0] == '+' || m.rest[0] == '-' {
		return !m.hasOffset && m.readOffset()
	}
	var word []byte
	word, m.rest, _ = bytes.Cut(m.rest, []byte(" "))
	switch name := view(word); {
	case strings.EqualFold(name, "BC"):
		m.year = 1 - m.year
	case strings.EqualFold(name, "AD"):
	case m.hasClock && (strings.EqualFold(name, "AM") || strings.EqualFold(name, "PM")):
		m.outOfRange = m.outOfRange || m.clock >= 13*microsPerHour
		if m.clock %= 12 * microsPerHour; strings.EqualFold(name[:1], "P") {
			m.clock += 12 * microsPerHour
		}
	case strings.EqualFold(name, "Z") || strings.EqualFold(name, "UTC") || strings.EqualFold(name, "GMT"):
		m.hasOffset = true
	case strings.Contains(name, "/"):
		var err error
		m.zone, err = time.LoadLocation(string(word))
		return err == nil
	default:
		return false
	}
	return true
}

func (m *moment) readOffset() bool {
	west := m.rest[0] == '-'
	m.rest = m.rest[1:]
	hours, digits := m.number()
	var minutes, seconds int
	if digits > 2 {
		hours, minutes = hours/100, hours%100
	} else if m.skip(":") {
		if minutes, _ = m.number(); m.skip(":") {
			seconds, _ = m.number()
		}
	}
	m.hasOffset, m.offset = true, (hours*60+minutes)*60+seconds
	if west {
		m.offset = -m.offset
	}
	m.outOfRange = m.outOfRange || hours > 15 || minutes > 59 || seconds > 59
	return digits > 0
}

// number takes up to nine digits.
func (m *moment) number() (value, digits int) {
	for ; digits < min(9, len(m.rest)) && isDigit(m.rest[digits]); digits++ {
		value = value*10 + int(m.rest[digits]-'0')
	}
	m.rest = m.rest[digits:]
	return value, digits
}

// skip takes the next byte if it is one of those given.
func (m *moment) skip(oneOf string) bool {
	if len(m.rest) == 0 || strings.IndexByte(oneOf, m.rest[0]) < 0 {
		return false
	}
	m.rest = m.rest[1:]
	return true
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
