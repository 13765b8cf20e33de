package pgfunc

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// token is one pattern of a to_char template, or literal text when name is empty.
type token struct {
	name    string // in upper case
	written string
	trim    bool   // FM
	ordinal string // TH or th
}

// timePatterns has each pattern before those that it begins with.
var timePatterns = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I J
	MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

var titleCased = map[string]string{"DAY": "Day", "DY": "Dy", "MONTH": "Month", "MON": "Mon"}

func cutPattern(template string, patterns []string) (name string, found bool) {
	for _, name := range patterns {
		if written := template[:min(len(name), len(template))]; written == name || written == strings.ToLower(name) || written != "" && written == titleCased[name] {
			return name, true
		}
	}
	return "", false
}

// cutLiteral takes one character, or some in double quotes.
func cutLiteral(template string) (literal, rest string) {
	if rest, ok := strings.CutPrefix(template, `\"`); ok {
		return `"`, rest
	}
	if template[0] != '"' {
		_, size := utf8.DecodeRuneInString(template)
		return template[:size], template[size:]
	}
	var quoted []byte
	for i := 1; i < len(template); i++ {
		if template[i] == '"' {
			return string(quoted), template[i+1:]
		}
		if template[i] == '\\' && i+1 < len(template) {
			i++
		}
		quoted = append(quoted, template[i])
	}
	return string(quoted), ""
}

func timeTokens(template string) (tokens []token) {
	for template != "" {
		var t token
		if _, t.trim = cutPattern(template, []string{"FM", "TM"}); t.trim {
			if template = template[2:]; template == "" {
				break
			}
		}
		var found bool
		if t.name, found = cutPattern(template, timePatterns); found {
			t.written, template = template[:len(t.name)], template[len(t.name):]
			if _, isOrdinal := cutPattern(template, []string{"TH"}); isOrdinal {
				t.ordinal, template = template[:2], template[2:]
			}
		} else {
			t.written, template = cutLiteral(template)
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// cased spells a word in the case of the pattern.
func (t token) cased(word string) string {
	switch t.written {
	case t.name:
		return strings.ToUpper(word)
	case titleCased[t.name]:
		return word
	}
	return strings.ToLower(word)
}

func (t token) word(word string, width int) string {
	if t.trim {
		width = 0
	}
	return fmt.Sprintf("%-*s", width, t.cased(word))
}

func (t token) number(n, width int) string {
	if n < 0 {
		width++
	}
	if t.trim {
		width = 0
	}
	return fmt.Sprintf("%0*d", width, n) + ordinalSuffix(strconv.Itoa(n), t.ordinal)
}

func ordinalSuffix(digits, pattern string) string {
	suffix := "th"
	if last := len(digits) - 1; last < 1 || digits[last-1] != '1' {
		if special, ok := map[byte]string{'1': "st", '2': "nd", '3': "rd"}[digits[last]]; ok {
			suffix = special
		}
	}
	return map[string]string{"th": suffix, "TH": strings.ToUpper(suffix)}[pattern]
}

// reading is the fields that a time and an interval both have.
type reading struct{ year, month, day, hour, minute, second, micro int }

func (r reading) format(t token) (string, bool) {
	switch t.name {
	case "":
		return t.written, true
	case "FX":
		return "", true
	case "YYYY":
		return t.number(r.year, 4), true
	case "YYY", "YY", "Y":
		return t.number(r.year%powerOfTen(len(t.name)), len(t.name)), true
	case "MM", "DD", "HH24", "MI", "SS":
		return t.number(map[string]int{"MM": r.month, "DD": r.day, "HH24": r.hour, "MI": r.minute, "SS": r.second}[t.name], 2), true
	case "HH", "HH12":
		if r.hour%12 == 0 {
			return t.number(12, 2), true
		}
		return t.number(r.hour%12, 2), true
	case "SSSS", "SSSSS":
		return t.number(r.hour*3600+r.minute*60+r.second, 0), true
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		digits := fractionDigits(t.name)
		return fmt.Sprintf("%0*d", digits, r.micro/powerOfTen(6-digits)), true
	case "AM", "PM", "A.M.", "P.M.":
		return t.cased(ifElse(r.hour%24 >= 12, "P", "A") + t.name[1:]), true
	}
	return "", false
}

func fractionDigits(name string) int {
	if digits, ok := map[string]int{"MS": 3, "US": 6}[name]; ok {
		return digits
	}
	return int(name[2] - '0')
}

func powerOfTen(n int) int { return []int{1, 10, 100, 1000, 10_000, 100_000, 1_000_000}[n] }

func formatInterval(span engine.Span, template string) (string, error) {
	seconds := int(span.Micros / 1e6)
	r := reading{int(span.Months / 12), int(span.Months % 12), int(span.Days), seconds / 3600, seconds / 60 % 60, seconds % 60, int(span.Micros % 1e6)}
	var out strings.Builder
	for _, t := range timeTokens(template) {
		part, ok := r.format(t)
		if !ok {
			return "", pgerr.New(pgerrcode.InvalidDatetimeFormat, "invalid format specification for an interval value")
		}
		out.WriteString(part)
	}
	return out.String(), nil
}

func formatTime(at time.Time, tokens []token) string {
	r := reading{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond() / 1000}
	if r.year <= 0 {
		r.year = 1 - r.year
	}
	var out strings.Builder
	for _, t := range tokens {
		part, ok := r.format(t)
		if !ok {
			part = formatCalendar(at, r.year, t)
		}
		out.WriteString(part)
	}
	return out.String()
}

var romanMonths = strings.Fields("I II III IV V VI VII VIII IX X XI XII")

const julianDayOf1970 = 2440588

func formatCalendar(at time.Time, year int, t token) string {
	isoYear, isoWeek := at.ISOWeek()
	isoDay := (int(at.Weekday())+6)%7 + 1
	switch t.name {
	case "MONTH":
		return t.word(at.Month().String(), 9)
	case "MON":
		return t.word(at.Month().String()[:3], 0)
	case "DAY":
		return t.word(at.Weekday().String(), 9)
	case "DY":
		return t.word(at.Weekday().String()[:3], 0)
	case "RM":
		return t.word(romanMonths[at.Month()-1], 4)
	case "AD", "BC":
		return t.cased(ifElse(at.Year() > 0, "AD", "BC"))
	case "A.D.", "B.C.":
		return t.cased(ifElse(at.Year() > 0, "A.D.", "B.C."))
	case "Y,YYY":
		return fmt.Sprintf("%d,%03d", year/1000, year%1000)
	case "IYYY", "IYY", "IY", "I":
		return t.number(isoYear%powerOfTen(len(t.name)), len(t.name))
	case "TZ", "TZH", "TZM", "OF":
		return formatZone(at, t)
	}
	midnight := time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC)
	field := map[string]struct{ value, width int }{
		"CC": {(year-1)/100 + 1, 2}, "Q": {(int(at.Month()) + 2) / 3, 1}, "J": {int(midnight.Unix()/86400) + julianDayOf1970, 1},
		"DDD": {at.YearDay(), 3}, "D": {int(at.Weekday()) + 1, 1}, "WW": {(at.YearDay() + 6) / 7, 2}, "W": {(at.Day() + 6) / 7, 1},
		"IDDD": {(isoWeek-1)*7 + isoDay, 3}, "ID": {isoDay, 1}, "IW": {isoWeek, 2},
	}[t.name]
	return t.number(field.value, field.width)
}

func formatZone(at time.Time, t token) string {
	offset := at.Format("-07:00")
	abbreviation, _ := at.Zone()
	return map[string]string{"TZ": t.cased(abbreviation), "TZH": offset[:3], "TZM": offset[4:], "OF": strings.TrimSuffix(offset, ":00")}[t.name]
}
