// Package cell reads the text of one cell as researchers write it: headers, ids,
// missing values, numbers, yes and no, and study lists.
package cell

import (
	"strconv"
	"strings"
)

// MissingSpellings are what programs write for "no value", in lower case.
var MissingSpellings = []string{"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined"}

// IsMissing reports whether trimmed text is empty or spelt as missing.
// Whether it means that depends on the column, as it may also be an id.
func IsMissing(text string) bool {
	if text == "" {
		return true
	}
	if first := text[0] | ' '; first != 'n' && first != 'u' && first != '#' && first != '<' {
		return false
	}
	for _, spelling := range MissingSpellings {
		if len(text) == len(spelling) && strings.EqualFold(text, spelling) {
			return true
		}
	}
	return false
}

// ID returns an id as it was written, but undoes what programs do to whole
// numbers: 7.0 is 7, and R's 1e+05 is 100000. 007 stays 007.
func ID(text string) string {
	text = strings.TrimSpace(text)
	whole := skipDigits(text, signLength(text))
	if whole == len(text) || whole == signLength(text) {
		return text
	}
	rest := text[whole:]
	if len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && strings.TrimRight(rest[1:], "0") == "" {
		return text[:whole]
	}
	if strings.Contains(rest, "e+") || strings.Contains(rest, "E+") {
		// Longer numbers were rounded on their way into this notation.
		if x, err := strconv.ParseFloat(text, 64); err == nil && isWhole(x) && x < 1e11 {
			return strconv.FormatInt(int64(x), 10)
		}
	}
	return text
}

// IsPlain reports whether trimmed text is an id as it stands, in any column.
func IsPlain(text string) bool {
	if text != "" && (isDigit(text[0]) || signLength(text) > 0) {
		return ID(text) == text
	}
	return !IsMissing(text)
}

// The spellings of an answer in a recognition test, in lower case.
var (
	Yes = []string{"1", "y", "yes", "old", "true", "t", "target"}
	No  = []string{"0", "n", "no", "new", "false", "f", "lure", "foil"}
)

// OneOf reports whether the text is among the spellings, in any letter case.
func OneOf(text string, spellings []string) bool {
	for _, spelling := range spellings {
		if strings.EqualFold(text, spelling) {
			return true
		}
	}
	return false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func skipDigits(text string, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

func signLength(text string) int {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return 1
	}
	return 0
}

// Name turns a header into a column name: lower case, with _ for spaces.
func Name(label string) string {
	return strings.Join(strings.Fields(strings.ToLower(label)), "_")
}
