package pgfunc

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/jackc/pgerrcode"

	"catdb/pgerr"
)

// Regexp respells one of PostgreSQL's regular expressions in RE2's syntax, which DuckDB and Go share.
func Regexp(pattern, flags string) (string, error) {
	re, err := compile(pattern, flags)
	if err != nil {
		return "", err
	}
	return re.String(), nil
}

func compile(pattern, flags string) (*regexp.Regexp, error) {
	if options, rest, found := strings.Cut(strings.TrimPrefix(pattern, "(?"), ")"); found && strings.HasPrefix(pattern, "(?") &&
		options != "" && strings.Trim(options, "bceimnpqstwx") == "" {
		pattern, flags = rest, flags+options
	}
	ignoreCase, lines, quoted := "", "s", false
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			ignoreCase = map[rune]string{'i': "i"}[flag]
		case 's', 'n', 'm':
			lines = map[bool]string{true: "s", false: "m"}[flag == 's']
		case 'q':
			quoted = true
		case 'g', 't':
		case 'b', 'e', 'p', 'w', 'x':
			return nil, pgerr.Unsupported("the regular expression option %q is not supported", flag)
		default:
			return nil, pgerr.Invalid("invalid regular expression option: %q", string(flag))
		}
	}
	r := respeller{rest: []rune(pattern), byLine: lines == "m"}
	if quoted {
		r.out.WriteString(regexp.QuoteMeta(pattern))
	} else if err := r.respell(); err != nil {
		return nil, err
	}
	re, err := regexp.Compile("(?" + ignoreCase + lines + ")" + r.out.String())
	if err != nil {
		return nil, errRegexp(strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	// PostgreSQL takes the longest of the alternatives, unless the pattern asks for short matches.
	if !r.lazy {
		re.Longest()
	}
	return re, nil
}

func errRegexp(reason string) error {
	return pgerr.New(pgerrcode.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

type respeller struct {
	rest         []rune
	out          strings.Builder
	inSet        bool
	byLine, lazy bool
}

func (r *respeller) take(prefix string) bool {
	n := len(prefix)
	if len(r.rest) < n || string(r.rest[:n]) != prefix {
		return false
	}
	r.rest = r.rest[n:]
	return true
}

func (r *respeller) next() rune {
	c := r.rest[0]
	r.rest = r.rest[1:]
	return c
}

// PostgreSQL's classes cover all of Unicode, and RE2's only ASCII.
const wordClass = `\pL\p{Nd}_`

var namedClasses = map[string]string{"[:alpha:]": `\pL`, "[:alnum:]": `\pL\p{Nd}`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`, "[:word:]": wordClass}

func (r *respeller) respell() error {
	for len(r.rest) > 0 {
		switch {
		case r.take(`\`):
			if err := r.escape(); err != nil {
				return err
			}
		case r.inSet:
			r.setMember()
		case r.take("(?=") || r.take("(?!") || r.take("(?<") || r.take("[[:<:]]") || r.take("[[:>:]]"):
			return pgerr.Unsupported("lookahead and lookbehind in a regular expression are not supported")
		case r.take("["):
			r.openSet()
		default:
			c := r.next()
			r.lazy = r.lazy || strings.ContainsRune("*+?}", c) && len(r.rest) > 0 && r.rest[0] == '?'
			r.out.WriteRune(c)
		}
	}
	return nil
}

func (r *respeller) openSet() {
	r.inSet = true
	r.out.WriteByte('[')
	if r.take("^") {
		r.out.WriteString(map[bool]string{true: `^\n`, false: "^"}[r.byLine])
	}
	if r.take("]") {
		r.out.WriteString(`\]`)
	}
}

func (r *respeller) setMember() {
	for name, class := range namedClasses {
		if r.take(name) {
			r.out.WriteString(class)
			return
		}
	}
	if name, _, found := strings.Cut(string(r.rest[:min(len(r.rest), len("[:xdigit:]"))]), ":]"); found && strings.HasPrefix(name, "[:") && r.take(name+":]") {
		r.out.WriteString(name + ":]")
		return
	}
	c := r.next()
	r.inSet = c != ']'
	r.out.WriteRune(c)
}

var escapes = map[rune]string{'b': `\x08`, 'B': `\\`, 'e': `\x1b`, 'y': `\b`, 'Y': `\B`, 'Z': `\z`, 'W': "[^" + wordClass + "]"}

func (r *respeller) escape() error {
	if len(r.rest) == 0 {
		return errRegexp(`invalid escape \ sequence`)
	}
	switch c := r.next(); {
	case c == 'w' && r.inSet:
		r.out.WriteString(wordClass)
	case c == 'w':
		r.out.WriteString("[" + wordClass + "]")
	case c == 'u' && len(r.rest) >= 4:
		r.out.WriteString(`\x{` + string(r.rest[:4]) + "}")
		r.rest = r.rest[4:]
	case escapes[c] != "" && (c != 'W' || !r.inSet):
		r.out.WriteString(escapes[c])
	case strings.ContainsRune("123456789mMcUW", c):
		return pgerr.Unsupported(`\%c in a regular expression is not supported`, c).WithHint(`There are no back references. \y matches either end of a word.`)
	case strings.ContainsRune("0AdDsSafnrtvx", c):
		r.out.WriteString(`\` + string(c))
	case unicode.IsLetter(c) && c <= unicode.MaxASCII:
		return errRegexp(`invalid escape \ sequence`)
	case c == '-':
		r.out.WriteString(`\-`)
	default:
		r.out.WriteString(regexp.QuoteMeta(string(c)))
	}
	return nil
}

func escapeRune(escape string) (rune, error) {
	switch runes := []rune(escape); len(runes) {
	case 0:
		return -1, nil
	case 1:
		return runes[0], nil
	}
	return 0, pgerr.New(pgerrcode.InvalidEscapeSequence, "invalid escape string")
}

// likeEscape respells a LIKE pattern to have the backslash as its escape.
func likeEscape(pattern, escape string) (string, error) {
	mark, err := escapeRune(escape)
	var out strings.Builder
	escaped := false
	for _, c := range pattern {
		switch {
		case c == mark && !escaped:
			out.WriteByte('\\')
		case c == '\\' && !escaped:
			out.WriteString(`\\`)
		default:
			out.WriteRune(c)
		}
		escaped = c == mark && !escaped
	}
	return out.String(), err
}

var similarWildcards = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}

// similar turns a pattern of SIMILAR TO into a regular expression.
func similar(pattern, escape string) (string, error) {
	mark, err := escapeRune(escape)
	var out strings.Builder
	escaped, inSet := false, false
	for _, c := range pattern {
		switch {
		case escaped:
			out.WriteString(`\` + string(c))
		case c == mark:
		case !inSet && similarWildcards[c] != "", c == '\\':
			out.WriteString(similarWildcards[c])
		default:
			inSet = c == '[' || inSet && c != ']'
			out.WriteRune(c)
		}
		escaped = c == mark && !escaped
	}
	return "^(?:" + out.String() + ")$", err
}
