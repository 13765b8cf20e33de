package cell

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Class is a set of facts about a cell, or about all the cells of a column.
type Class uint16

// An empty cell has no class.
const (
	Missing  Class = 1 << iota // see [IsMissing]
	Whole                      // 7, 7.0 or 1e+05
	Fraction                   // any other number
	Code                       // digits that a number would not keep: 007, or more than 18
	Boolean                    // true or false
	Text

	Point      // 0.5: the point is a decimal mark
	Comma      // 0,5
	MaybePoint // 1.234: the point may also group thousands
	MaybeComma // 1,234

	Number = Whole | Fraction
)

// Has reports whether c holds any of the facts.
func (c Class) Has(facts Class) bool { return c&facts != 0 }

// Notation is a way to write numbers.
type Notation struct {
	// Mark is the decimal mark. Zero accepts a point or a comma.
	Mark byte
	// Grouped accepts separators between thousands. It needs a Mark.
	Grouped bool
}

const (
	maxDigits   = 18 // that always fit an int64
	exactDigits = 15 // that a float64 always holds
	minusSign   = "\u2212"
)

var groupedNumber = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'\p{Zs}]\d{3})+(\.\d*)?$`),
	',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.'\p{Zs}]\d{3})+(,\d*)?$`),
}

// IsGrouped reports whether text is a number with separators between its thousands, in either notation.
func IsGrouped(text string) bool {
	return groupedNumber['.'].MatchString(text) || groupedNumber[','].MatchString(text)
}

// Integer reads trimmed text that is a [Whole] number.
func (n Notation) Integer(text string) (value int64, ok bool) {
	if value, ok := plainInteger(text); ok {
		return value, true
	}
	x, class := n.Read(text)
	return int64(x), class.Has(Whole)
}

// Float reads trimmed text that is a [Number].
func (n Notation) Float(text string) (value float64, ok bool) {
	if value, ok := n.plainDecimal(text); ok {
		return value, true
	}
	x, class := n.Read(text)
	return x, class.Has(Number)
}

// Read classifies trimmed text, and returns its value if it is a [Number].
func (n Notation) Read(text string) (float64, Class) {
	if text == "" {
		return 0, 0
	}
	if value, ok := plainInteger(text); ok {
		return float64(value), Whole
	}
	if rest, negative := strings.CutPrefix(text, minusSign); negative {
		text = "-" + rest
	}
	if n.Grouped && groupedNumber[n.Mark].MatchString(text) {
		text = n.ungroup(text)
	}
	if x, class := n.decimal(text); class != 0 {
		return x, class
	}
	return word(text)
}

func (n Notation) ungroup(text string) string {
	return strings.Map(func(r rune) rune {
		if r == rune(n.Mark) || r == '-' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, text)
}

// decimal returns no class for what is not a number.
func (n Notation) decimal(text string) (float64, Class) {
	start := signLength(text)
	mark := skipDigits(text, start)
	if mark == len(text) && mark > start && (text[start] == '0' || mark-start > maxDigits) {
		return 0, Code
	}
	var class Class
	end := mark
	if mark < len(text) && (text[mark] == '.' || text[mark] == ',') {
		if n.Mark != 0 && text[mark] != n.Mark {
			return 0, 0
		}
		end = skipDigits(text, mark+1)
		mayGroup := mark > start && mark-start <= 3 && text[start] != '0' && end == mark+4 && end == len(text)
		class = markClass(text[mark], mayGroup)
		if text[mark] == ',' {
			text = text[:mark] + "." + text[mark+1:]
		}
	}
	if end == start || end < len(text) && text[end]|' ' != 'e' || strings.IndexByte(text[end:], '_') >= 0 {
		return 0, 0
	}
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return 0, 0
	case isWhole(x) && !IsRounded(text, x):
		return x, class | Whole
	}
	return x, class | Fraction
}

func markClass(mark byte, mayGroup bool) Class {
	switch {
	case mark == '.' && mayGroup:
		return MaybePoint
	case mark == '.':
		return Point
	case mayGroup:
		return MaybeComma
	}
	return Comma
}

func word(text string) (float64, Class) {
	switch {
	case IsMissing(text):
		return 0, Missing
	case OneOf(text, []string{"true", "false"}):
		return 0, Boolean
	case !OneOf(text[signLength(text):], []string{"inf", "infinity"}):
		return 0, Text
	case text[0] == '-':
		return math.Inf(-1), Fraction
	}
	return math.Inf(1), Fraction
}

// plainInteger is the quick way for the commonest cell.
func plainInteger(text string) (value int64, ok bool) {
	digits := text[signLength(text):]
	if digits == "" || len(digits) > maxDigits || digits[0] == '0' && len(digits) > 1 {
		return 0, false
	}
	for i := range len(digits) {
		if !isDigit(digits[i]) {
			return 0, false
		}
		value = 10*value + int64(digits[i]-'0')
	}
	if text[0] == '-' {
		value = -value
	}
	return value, true
}

// plainDecimal is the quick way for digits around a mark. A division rounds
// correctly while both its operands are exact.
func (n Notation) plainDecimal(text string) (value float64, ok bool) {
	digits := text[signLength(text):]
	if len(digits) < len("0.0") || len(digits) > exactDigits+1 {
		return 0, false
	}
	var whole int64
	places := -1
	for i := range len(digits) {
		switch b := digits[i]; {
		case isDigit(b):
			whole = 10*whole + int64(b-'0')
		case b == n.Mark && b != 0 && places < 0:
			places = len(digits) - 1 - i
		default:
			return 0, false
		}
	}
	if value = float64(whole) / math.Pow10(places); text[0] == '-' {
		value = -value
	}
	return value, places >= 0
}

func isWhole(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < 1<<53 }
