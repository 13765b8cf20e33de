package pgfunc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

func stringScalars() []engine.Scalar {
	mapping := func(name string, f func(string) string) engine.Scalar {
		return strict(name, text, func(row engine.Row) (string, error) { return f(row.Text(0)), nil }, text.typ)
	}
	return []engine.Scalar{
		mapping("upper", strings.ToUpper), mapping("initcap", initcap), mapping("reverse", reverse),
		strict("format", text, func(row engine.Row) (string, error) { return format(row.Text(0), textsAt(row, 1)) }, text.typ, texts.typ),
		strict("parse_ident", listOf(text), func(row engine.Row) ([]string, error) { return parseIdent(row.Text(0), row.Bool(1)) }, text.typ, boolean.typ),
		strict("join", text, func(row engine.Row) (string, error) { return join(textsAt(row, 0), row.Text(1)), nil }, texts.typ, text.typ),
	}
}

func initcap(s string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		wasInWord := inWord
		if inWord = unicode.IsLetter(r) || unicode.IsDigit(r); wasInWord {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, s)
}

// reverse turns characters around. DuckDB's keeps combining marks with their letters.
func reverse(s string) string {
	engine.NeedMemory(5 * len(s))
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

func join(values []*string, separator string) string {
	engine.NeedMemory(len(values) * len(separator))
	present := make([]string, 0, len(values))
	for _, value := range values {
		if value != nil {
			present = append(present, *value)
		}
	}
	return strings.Join(present, separator)
}

// growing is the memory that a text takes for each of its bytes while it is appended to, with the copies that it has outgrown.
const growing = 3

// specifier matches %[position$][-][width]type.
var specifier = regexp.MustCompile(`%(?:(\d{1,6})\$)?(-?)(\d{0,6})(.?)`)

func format(template string, args []*string) (result string, err error) {
	next, size := 0, 0
	result = specifier.ReplaceAllStringFunc(template, func(match string) string {
		if match == "%%" {
			return "%"
		}
		parts := specifier.FindStringSubmatch(match)
		if position, _ := strconv.Atoi(parts[1]); parts[1] != "" {
			next = position - 1
		}
		if next < 0 || next >= len(args) {
			err = pgerr.Invalid("too few arguments for format()")
			return ""
		}
		value, failure := formatValue(parts[4], args[next])
		if next++; failure != nil {
			err = failure
		}
		value = fmt.Sprintf("%"+parts[2]+strings.TrimLeft(parts[3], "0")+"s", value)
		size += len(value)
		engine.NeedMemory(growing * size)
		return value
	})
	return result, err
}

func formatValue(kind string, value *string) (string, error) {
	switch {
	case kind == "*":
		return "", pgerr.Unsupported("a width of * in format() is not supported")
	case kind != "s" && kind != "I" && kind != "L":
		return "", pgerr.Invalid("unrecognized format() type specifier %q", kind)
	case value == nil && kind == "I":
		return "", pgerr.New(pgerrcode.NullValueNotAllowedDataException, "null values cannot be formatted as an SQL identifier")
	case value == nil && kind == "L":
		return "NULL", nil
	case value == nil:
		return "", nil
	case kind == "I":
		return QuoteIdent(*value), nil
	case kind == "L" && strings.Contains(*value, `\`):
		return "E" + engine.Literal(strings.ReplaceAll(*value, `\`, `\\`)), nil
	case kind == "L":
		return engine.Literal(*value), nil
	}
	return *value, nil
}

// QuoteIdent quotes a name only if PostgreSQL's grammar needs it to be.
func QuoteIdent(name string) string {
	if name == "" || name[0] <= '9' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return engine.Ident(name)
	}
	if scanned, err := pg.Scan(name); err != nil || scanned.Tokens[0].KeywordKind > pg.KeywordKind_UNRESERVED_KEYWORD {
		return engine.Ident(name)
	}
	return name
}

// FoldCase lowers only ASCII letters, as PostgreSQL does in a name.
func FoldCase(name string) string {
	return strings.Map(func(r rune) rune { return ifElse('A' <= r && r <= 'Z', r+'a'-'A', r) }, name)
}

// identifier matches a quoted or a bare name, and any dot after it.
var identifier = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))\s*(\.?)`)

// parseIdent splits a dotted name. If wholly is set, nothing may follow it.
func parseIdent(name string, wholly bool) (parts []string, err error) {
	for rest := name; ; {
		match := identifier.FindStringSubmatch(rest)
		if match == nil || wholly && match[3] == "" && match[0] != rest {
			return nil, pgerr.Invalid("string is not a valid identifier: %q", name)
		}
		parts, rest = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+FoldCase(match[2])), rest[len(match[0]):]
		if match[3] == "" {
			return parts, nil
		}
	}
}
