package codec

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

const (
	daysPerMonth    = 30
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
)

// unit is a length of time in exactly one of an interval's fields.
type unit struct{ months, days, micros int64 }

var (
	year, month, week, day = unit{months: 12}, unit{months: 1}, unit{days: 7}, unit{days: 1}
	hour, minute, second   = unit{micros: microsPerHour}, unit{micros: microsPerMinute}, unit{micros: microsPerSecond}

	unitNames = byWord(map[string]unit{
		"millennium millennia millenniums mil mils": {months: 12_000}, "century centuries cent c": {months: 1200},
		"decade decades dec decs": {months: 120}, "year years yr yrs y": year, "month months mon mons": month,
		"week weeks w": week, "day days d": day, "hour hours hr hrs h": hour,
		"minute minutes min mins m": minute, "second seconds sec secs s": second,
		"millisecond milliseconds msecond mseconds msec msecs ms": {micros: 1000},
		"microsecond microseconds usecond useconds usec usecs us": {micros: 1},
	})

	isoInterval = regexp.MustCompile(strings.ReplaceAll(`^P(?:#Y)?(?:#M)?(?:#W)?(?:#D)?(?:T(?:#H)?(?:#M)?(?:#S)?)?$`, "#", `(-?\d+\.?\d*)`))
	isoUnits    = []unit{year, month, week, day, hour, minute, second}

	// intervalPart matches a clock, years-months, or a number with or without a unit.
	intervalPart = regexp.MustCompile(`^([+-]?)\s*(?:(\d+):([0-5]?\d)(?::([0-5]?\d(?:\.\d*)?))?|(\d+)-(1[01]|0?\d)\b|(\d+\.?\d*|\.\d+)\s*([a-z]*))[\s,]*`)
)

func byWord(groups map[string]unit) map[string]unit {
	units := map[string]unit{}
	for words, u := range groups {
		for word := range strings.FieldsSeq(words) {
			units[word] = u
		}
	}
	return units
}

// duration sums the parts of an interval.
type duration struct {
	unit
	seen              []unit
	invalid, overflow bool
}

func parseInterval(src []byte, into *cell) error {
	var d duration
	text := string(trimBlanks(src))
	if amounts := isoInterval.FindStringSubmatch(text); amounts != nil {
		for i, u := range isoUnits {
			d.add(amounts[i+1], u)
		}
	} else {
		d.readWords(strings.ToLower(text))
	}
	into.span = engine.Span{Months: int32(d.months), Days: int32(d.days), Micros: d.micros}
	switch {
	case d.invalid || len(d.seen) == 0:
		return pgerr.New(pgerrcode.InvalidDatetimeFormat, `invalid input syntax for type interval: "%s"`, excerpt(src))
	case d.overflow || int64(into.span.Months) != d.months || int64(into.span.Days) != d.days:
		return pgerr.New(pgerrcode.IntervalFieldOverflow, `interval field value out of range: "%s"`, excerpt(src))
	}
	return nil
}

func (d *duration) readWords(text string) {
	text, ago := strings.CutSuffix(strings.TrimLeft(text, "@ "), " ago")
	for text != "" && !d.invalid {
		m := intervalPart.FindStringSubmatch(text)
		if m == nil {
			d.invalid = true
			return
		}
		text = text[len(m[0]):]
		sign, amount, name := m[1], m[7], m[8]
		u, named := unitNames[name]
		switch {
		case m[2] != "":
			d.add(sign+m[2], hour)
			d.add(sign+m[3], minute)
			d.add(sign+"0"+m[4], second)
		case m[5] != "":
			d.add(sign+m[5], year)
			d.add(sign+m[6], month)
		case named:
			d.add(sign+amount, u)
		case name == "" && text == "":
			d.add(sign+amount, second)
		default: // a bare number before a clock counts days
			next, _, _ := strings.Cut(text, " ")
			d.add(sign+amount, day)
			d.invalid = d.invalid || name != "" || !strings.Contains(next, ":")
		}
	}
	if ago {
		d.unit = unit{-d.months, -d.days, -d.micros}
	}
}

// add passes a fraction on to the smaller fields, except that of a year, which is rounded to months.
func (d *duration) add(amount string, u unit) {
	if amount == "" {
		return
	}
	d.invalid = d.invalid || slices.Contains(d.seen, u)
	d.seen = append(d.seen, u)

	digits, decimals, _ := strings.Cut(strings.TrimLeft(amount, "+-"), ".")
	whole, err := strconv.ParseInt("0"+digits, 10, 64)
	fraction, _ := strconv.ParseFloat("0."+decimals, 64) // only digits get here
	if amount[0] == '-' {
		whole, fraction = -whole, -fraction
	}
	if err != nil || math.Abs(float64(whole))*float64(u.months+u.days+u.micros)+math.Abs(float64(d.micros)) >= math.MaxInt64 {
		d.overflow = true
		return
	}
	d.months, d.days, d.micros = d.months+whole*u.months, d.days+whole*u.days, d.micros+whole*u.micros
	if u.months > 1 {
		d.months += int64(math.RoundToEven(fraction * float64(u.months)))
		return
	}
	days, partOfDay := math.Modf(fraction * float64(u.months*daysPerMonth+u.days))
	d.days += int64(days)
	d.micros += int64(math.Round(partOfDay*microsPerDay + fraction*float64(u.micros)))
}
