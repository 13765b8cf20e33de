package cell

import (
	"math"
	"strconv"
	"strings"
)

// Spelling is what the numbers of a column show by the way that they are written.
type Spelling struct {
	// Rounded is the first cell with digits that its float64 lacks.
	Rounded string
	// Padded is a fraction that ends in 0, with the most places.
	Padded string
	// Measured reports a cell that no numbering of items and no list of choices has, such as 0.5, 1.05 or -1.5.
	Measured bool
	// The fewest decimal places of a fraction, and the most of one that ends in 0.
	fewest, padded int
}

// See takes in a cell that was read as x.
func (s *Spelling) See(text string, x float64) {
	start := signLength(text)
	mark := skipDigits(text, start)
	if (len(text) > exactDigits || x == 0) && s.Rounded == "" && IsRounded(text, x) {
		s.Rounded = strings.Clone(text)
	}
	places := len(text) - mark - 1
	if places < 1 || x == math.Trunc(x) {
		return
	}
	s.Measured = s.Measured || x < 1 || text[mark+1] == '0'
	if s.fewest == 0 || places < s.fewest {
		s.fewest = places
	}
	if places > s.padded && text[len(text)-1] == '0' && !hasExponent(text) {
		s.padded, s.Padded = places, strings.Clone(text)
	}
}

// Add takes in what another part of the column showed.
func (s *Spelling) Add(other Spelling) {
	if s.Rounded == "" {
		s.Rounded = other.Rounded
	}
	if s.fewest == 0 || other.fewest > 0 && other.fewest < s.fewest {
		s.fewest = other.fewest
	}
	if other.padded > s.padded {
		s.padded, s.Padded = other.padded, other.Padded
	}
	s.Measured = s.Measured || other.Measured
}

// MayMerge reports whether two cells that are not [PlainlySame] can have been read as one number.
func (s *Spelling) MayMerge() bool { return s.Rounded != "" || s.padded > s.fewest }

// PlainlySame reports whether two cells that were both read as x can only mean the
// same, as 1 and 1.0 do. 1.1 and 1.10 may be two items.
func PlainlySame(a, b string, x float64) bool {
	if IsRounded(a, x) || IsRounded(b, x) {
		return significant(a) == significant(b)
	}
	return x == math.Trunc(x) || hasExponent(a) || hasExponent(b) || strings.HasSuffix(a, "0") == strings.HasSuffix(b, "0")
}

// IsRounded reports whether a cell has digits that x, which it was read as, does not give back.
func IsRounded(text string, x float64) bool {
	if x == 0 {
		return len(text) >= len("1e-324") && significant(text) != ""
	}
	if len(text) <= exactDigits || math.IsInf(x, 0) || printsAs(text, math.Abs(x)) {
		return false
	}
	digits := significant(text)
	// Only programs write exponents, and they print floats.
	if len(digits) <= exactDigits || hasExponent(text) {
		return false
	}
	return digits != significant(strconv.FormatFloat(x, 'e', -1, 64)) && digits != significant(strconv.FormatFloat(x, 'e', len(digits)-1, 64))
}

// printsAs is the quick way to clear the 16 or 17 digits in which programs print a float64.
// As x is the nearest float64, only the last few digits can differ.
func printsAs(text string, x float64) bool {
	const checked, exactPowers = 4, 22
	places := len(text) - skipDigits(text, signLength(text)) - 1
	if places < checked || places > exactPowers {
		return false
	}
	var last int64
	for i := len(text) - checked; i < len(text); i++ {
		if !isDigit(text[i]) {
			return text[i] == 'e' || text[i] == 'E'
		}
		last = 10*last + int64(text[i]-'0')
	}
	scale := math.Pow10(places)
	scaled := float64(x * scale)
	whole := math.Trunc(scaled)
	return scaled < 1e18 && (int64(whole)+int64(math.Round(scaled-whole+math.FMA(x, scale, -scaled))))%1e4 == last
}

func hasExponent(text string) bool { return strings.ContainsAny(text, "eE") }

// significant returns a number's digits, without the zeros around them.
func significant(text string) string {
	if end := strings.IndexAny(text, "eE"); end >= 0 {
		text = text[:end]
	}
	text = strings.TrimFunc(text, func(r rune) bool { return r < '1' || r > '9' })
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}
