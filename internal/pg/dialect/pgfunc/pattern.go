package pgfunc

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// Regexp respells one of PostgreSQL's regular expressions in RE2's syntax, which DuckDB and Go share.
func Regexp(pattern, flags string) (string, error) {
	re, _, err := compile(pattern, flags)
	if err != nil {
		return "", err
	}
	return re.String(), nil
}

// options is what the flags of a regular expression ask for.
type options struct{ ignoreCase, byLine, quoted bool }

func parseFlags(flags string) (o options, err error) {
	for _, flag := range flags {
		switch flag {
		case 'i', 'c':
			o.ignoreCase = flag == 'i'
		case 's', 'n', 'm':
			o.byLine = flag != 's'
		case 'q':
			o.quoted = true
		case 'g', 't':
		case 'b', 'e', 'p', 'w', 'x':
			return o, pgerr.Unsupported("the regular expression option %q is not supported", flag)
		default:
			return o, pgerr.Invalid("invalid regular expression option: %q", string(flag))
		}
	}
	return o, nil
}

// greed says which kinds of repeat a pattern has. One with both matches the same texts as in PostgreSQL, but other parts of them.
type greed struct{ lazy, greedy bool }

func compile(pattern, flags string) (re *regexp.Regexp, kind greed, err error) {
	if embedded, rest, found := strings.Cut(strings.TrimPrefix(pattern, "(?"), ")"); found && strings.HasPrefix(pattern, "(?") &&
		embedded != "" && strings.Trim(embedded, "bceimnpqstwx") == "" {
		pattern, flags = rest, flags+embedded
	}
	o, err := parseFlags(flags)
	if err != nil {
		return nil, kind, err
	}
	r := respeller{rest: []rune(pattern), byLine: o.byLine}
	r.out.WriteString("(?" + ifElse(o.ignoreCase, "i", "") + ifElse(o.byLine, "m", "s") + ")")
	if o.quoted {
		r.out.WriteString(regexp.QuoteMeta(pattern))
	} else if err := r.respell(); err != nil {
		return nil, kind, err
	}
	if re, err = regexp.Compile(r.out.String()); err != nil {
		return nil, kind, errRegexp(strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	if !r.lazy {
		re.Longest() // of the alternatives, as PostgreSQL chooses
	}
	return re, r.greed, nil
}

func errRegexp(reason string) error {
	return pgerr.New(pgerrcode.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

type respeller struct {
	rest    []rune
	out     strings.Builder
	inSet   bool
	inRange bool // after the comma of {m,n}
	byLine  bool
	greed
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
const (
	wordClass  = `\pL\p{Nd}_`
	spaceClass = `\t-\r \x{85}\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`
)

var shorthands = map[rune]string{'w': wordClass, 's': spaceClass}

var namedClasses = map[string]string{
	"[:alpha:]": `\pL`, "[:alnum:]": `\pL\p{Nd}`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`,
	"[:word:]": wordClass, "[:space:]": spaceClass, "[:punct:]": `\pP\pS`,
}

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
		case r.take("(?:"):
			r.out.WriteString("(?:")
		default:
			r.plain(r.next())
		}
	}
	return nil
}

func (r *respeller) plain(c rune) {
	r.out.WriteRune(c)
	if strings.ContainsRune("*+?}", c) && r.take("?") {
		r.lazy = true
		r.out.WriteByte('?')
	} else if strings.ContainsRune("*+?|", c) || c == '}' && r.inRange {
		r.greedy = true
	}
	r.inRange = c == ',' || r.inRange && unicode.IsDigit(c)
}

func (r *respeller) openSet() {
	r.inSet = true
	r.out.WriteByte('[')
	if r.take("^") {
		r.out.WriteString(ifElse(r.byLine, `^\n`, "^"))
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

var escapes = map[rune]string{'b': `\x08`, 'B': `\\`, 'e': `\x1b`, 'y': `\b`, 'Y': `\B`, 'Z': `\z`}

func (r *respeller) escape() error {
	if len(r.rest) == 0 {
		return errRegexp(`invalid escape \ sequence`)
	}
	switch c := r.next(); {
	case shorthands[c] != "" && r.inSet:
		r.out.WriteString(shorthands[c])
	case shorthands[c] != "":
		r.out.WriteString("[" + shorthands[c] + "]")
	case shorthands[unicode.ToLower(c)] != "" && !r.inSet:
		r.out.WriteString("[^" + shorthands[unicode.ToLower(c)] + "]")
	case c == 'u' && len(r.rest) >= 4:
		r.out.WriteString(`\x{` + string(r.rest[:4]) + "}")
		r.rest = r.rest[4:]
	case escapes[c] != "":
		r.out.WriteString(escapes[c])
	case strings.ContainsRune("123456789mMcUW", c):
		return pgerr.Unsupported(`\%c in a regular expression is not supported`, c).WithHint(`There are no back references. \y matches either end of a word.`)
	case strings.ContainsRune("0AdDSafnrtvx", c):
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
