package pgfunc

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// timeReader reads text by a template of to_timestamp.
type timeReader struct {
	reading
	rest            string
	dayOfYear       int
	twelveHour, pm  bool
	zoneHour, zoneM string
}

// parseTime respells a time in ISO 8601.
func parseTime(s, template string) (string, error) {
	r := timeReader{rest: s, zoneM: "00"}
	tokens := timeTokens(template)
	for i, t := range tokens {
		if r.rest == "" {
			break
		}
		// A number takes all the digits that there are, unless another follows at once.
		fixedWidth := i+1 < len(tokens) && numberWidths[tokens[i+1].name] > 0 && !t.trim && t.ordinal == ""
		if err := r.read(t, fixedWidth); err != nil {
			return "", err
		}
	}
	if r.twelveHour {
		if r.hour > 12 {
			return "", errTimeFormat("hour %d is invalid for the 12-hour clock", r.hour)
		}
		r.hour = r.hour%12 + ifElse(r.pm, 12, 0)
	}
	at := time.Date(r.year, time.Month(max(r.month, 1)), max(r.day, r.dayOfYear, 1), r.hour, r.minute, r.second, r.micro*1000, time.UTC)
	if at.Year() != r.year || r.dayOfYear == 0 && at.Day() != max(r.day, 1) || r.hour > 23 || r.minute > 59 || r.second > 59 {
		return "", pgerr.New(pgerrcode.DatetimeFieldOverflow, "date/time field value out of range: %q", s)
	}
	if r.year < 1 || r.year > 9999 {
		return "", pgerr.Unsupported("the text must give a year from 1 to 9999")
	}
	if r.zoneHour != "" {
		return at.Format("2006-01-02 15:04:05.000000") + r.zoneHour + ":" + r.zoneM, nil
	}
	return at.Format("2006-01-02 15:04:05.000000"), nil
}

func errTimeFormat(format string, args ...any) error {
	return pgerr.New(pgerrcode.InvalidDatetimeFormat, format, args...)
}

var numberWidths = map[string]int{
	"YYYY": 4, "YY": 2, "MM": 2, "DD": 2, "DDD": 3, "HH24": 2, "HH12": 2, "HH": 2, "MI": 2, "SS": 2, "TZH": 2, "TZM": 2,
	"MS": 3, "US": 6, "FF3": 3, "FF6": 6,
}

func (r *timeReader) read(t token, fixedWidth bool) (err error) {
	if t.name == "" {
		r.skip(t.written)
		return nil
	}
	r.rest = strings.TrimLeft(r.rest, " ")
	switch t.name {
	case "MONTH", "MON":
		r.month, err = r.readWord(t, 1, 12, func(i int) string { return time.Month(i).String() })
	case "DAY", "DY":
		_, err = r.readWord(t, 0, 6, func(i int) string { return time.Weekday(i).String() })
	case "AM", "PM", "A.M.", "P.M.":
		var half int
		half, err = r.readWord(t, 0, 1, func(i int) string { return "AP"[i:i+1] + t.name[1:] })
		r.twelveHour, r.pm = true, half == 1
	default:
		err = r.readNumber(t, fixedWidth)
	}
	return err
}

// skip passes over one character for each of a literal's. A separator matches only a separator.
func (r *timeReader) skip(literal string) {
	isWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }
	for _, wanted := range literal {
		next, size := utf8.DecodeRuneInString(r.rest)
		if isWord(wanted) || !isWord(next) && (wanted != ' ' || next != '-' && next != '+') {
			r.rest = r.rest[size:]
		}
	}
}

func (r *timeReader) readWord(t token, first, last int, word func(int) string) (int, error) {
	for i := first; i <= last; i++ {
		name := word(i)
		if t.name == "MON" || t.name == "DY" {
			name = name[:3]
		}
		if len(r.rest) >= len(name) && strings.EqualFold(r.rest[:len(name)], name) {
			r.rest = r.rest[len(name):]
			return i, nil
		}
	}
	return 0, errTimeFormat("invalid value %q for %q", r.rest, t.written)
}

func (r *timeReader) readNumber(t token, fixedWidth bool) error {
	width := numberWidths[t.name]
	if width == 0 {
		return pgerr.Unsupported("reading a time with the pattern %s is not supported", t.written)
	}
	sign := "+"
	if r.rest != "" && (r.rest[0] == '+' || r.rest[0] == '-') && (t.name == "TZH" || r.hour+r.day+r.month+r.year > 0) {
		sign, r.rest = r.rest[:1], r.rest[1:]
	}
	length := len(r.rest) - len(strings.TrimLeft(r.rest, "0123456789"))
	if fixedWidth {
		length = min(length, width)
	}
	n, err := strconv.Atoi(r.rest[:length])
	if err != nil || fixedWidth && length < width {
		return errTimeFormat("invalid value %q for %q", r.rest, t.written)
	}
	r.rest = r.rest[min(length+len(t.ordinal), len(r.rest)):]
	switch t.name {
	case "YY":
		if r.year = n; length <= 2 {
			r.year += ifElse(n < 70, 2000, 1900)
		}
	case "MS", "US", "FF3", "FF6":
		if length > width {
			return pgerr.New(pgerrcode.DatetimeFieldOverflow, "too many digits for %q", t.written)
		}
		r.micro += n * powerOfTen(6-length)
	case "TZH":
		r.zoneHour = fmt.Sprintf("%s%02d", sign, n)
	case "TZM":
		r.zoneM = fmt.Sprintf("%02d", n)
	case "HH", "HH12":
		r.hour, r.twelveHour = n, true
	default:
		*map[string]*int{"YYYY": &r.year, "MM": &r.month, "DD": &r.day, "DDD": &r.dayOfYear, "HH24": &r.hour, "MI": &r.minute, "SS": &r.second}[t.name] = n
	}
	return nil
}
