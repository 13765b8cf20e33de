// Package copyio reads and writes the text, CSV and binary formats of COPY.
package copyio

import (
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"

	"catdb/internal/pg/pgerr"
	"catdb/internal/phrase"
)

// Format is the layout of COPY data.
type Format string

// The formats.
const (
	Text   Format = "text"
	CSV    Format = "csv"
	Binary Format = "binary"
)

// Direction tells COPY FROM from COPY TO.
type Direction string

// The directions, spelt as in the statement.
const (
	From Direction = "FROM"
	To   Direction = "TO"
)

// Layout is a COPY statement's options, checked and with the defaults filled in.
type Layout struct {
	Format Format

	names                    []string
	delimiter, quote, escape byte
	null                     string
	header, matchHeader      bool
	encoding                 encoding.Encoding // nil for UTF-8
	// One entry a column.
	forceQuote, forceNotNull, forceNull []bool
}

var (
	optionNames = []string{"delimiter", "encoding", "escape", "force_not_null", "force_null", "force_quote", "format", "freeze", "header", "null", "quote"}
	encodings   = map[string]encoding.Encoding{
		"UTF8": nil, "LATIN1": charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN9": charmap.ISO8859_15,
		"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252,
	}
)

// NewLayout checks options, given as each name's values, against the names of the columns.
func NewLayout(direction Direction, options map[string][]string, names []string) (*Layout, error) {
	l, err := defaults(options["format"], names)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if err := l.allow(direction, name); err != nil {
			return nil, err
		}
		if err := l.set(direction, name, options[name]); err != nil {
			return nil, err
		}
	}
	if _, given := options["escape"]; !given {
		l.escape = l.quote
	}
	return l, l.checkAmbiguity()
}

func defaults(format, names []string) (*Layout, error) {
	l := &Layout{
		Format: Text, names: names, delimiter: '\t', quote: '"', null: `\N`,
		forceQuote: make([]bool, len(names)), forceNotNull: make([]bool, len(names)), forceNull: make([]bool, len(names)),
	}
	if len(format) > 0 {
		l.Format = Format(format[0])
	}
	valid := []string{string(Text), string(CSV), string(Binary)}
	if !slices.Contains(valid, string(l.Format)) {
		return nil, pgerr.From(phrase.Unknown("COPY format", string(l.Format), valid), pgerrcode.InvalidParameterValue)
	}
	if l.Format == CSV {
		l.delimiter, l.null = ',', ""
	}
	return l, nil
}

// allow refuses an option that means nothing for this format or direction.
func (l *Layout) allow(direction Direction, name string) error {
	switch forced := strings.HasPrefix(name, "force_"); {
	case !slices.Contains(optionNames, name):
		return pgerr.From(phrase.Unknown("COPY option", name, optionNames), pgerrcode.SyntaxError)
	case (forced || name == "quote" || name == "escape") && l.Format != CSV:
		return pgerr.Unsupported("COPY %s available only in CSV mode", name)
	case forced && (name == "force_quote") != (direction == To):
		return pgerr.Unsupported("COPY %s is not available in COPY %s", name, direction)
	case (name == "delimiter" || name == "null") && l.Format == Binary:
		return pgerr.New(pgerrcode.SyntaxError, "cannot specify %s in BINARY mode", strings.ToUpper(name))
	}
	return nil
}

func (l *Layout) set(direction Direction, name string, values []string) (err error) {
	value := strings.Join(values, ",")
	switch name {
	case "delimiter":
		l.delimiter, err = oneByte(name, value)
	case "quote":
		l.quote, err = oneByte(name, value)
	case "escape":
		l.escape, err = oneByte(name, value)
	case "null":
		l.null = value
	case "header":
		err = l.setHeader(direction, value)
	case "encoding":
		err = l.setEncoding(value)
	case "force_quote":
		err = l.mark(l.forceQuote, values)
	case "force_not_null":
		err = l.mark(l.forceNotNull, values)
	case "force_null":
		err = l.mark(l.forceNull, values)
	}
	return err
}

func oneByte(name, value string) (byte, error) {
	if len(value) != 1 {
		return 0, pgerr.Unsupported("COPY %s must be a single one-byte character", name)
	}
	return value[0], nil
}

func (l *Layout) setHeader(direction Direction, value string) error {
	switch strings.ToLower(value) {
	case "", "true", "on", "1":
		l.header = true
	case "false", "off", "0":
	case "match":
		if direction == To {
			return pgerr.Unsupported(`cannot use "match" with HEADER in COPY TO`)
		}
		l.header, l.matchHeader = true, true
	default:
		return pgerr.New(pgerrcode.SyntaxError, `header requires a Boolean value or "match"`)
	}
	if l.header && l.Format == Binary {
		return pgerr.Unsupported("cannot specify HEADER in BINARY mode")
	}
	return nil
}

func (l *Layout) setEncoding(name string) error {
	found, known := encodings[strings.ToUpper(strings.ReplaceAll(name, "-", ""))]
	if !known {
		return pgerr.From(phrase.Unknown("encoding", name, slices.Sorted(maps.Keys(encodings))), pgerrcode.InvalidParameterValue)
	}
	l.encoding = found
	return nil
}

// mark flags the named columns. "*" names them all.
func (l *Layout) mark(flags []bool, names []string) error {
	if slices.Equal(names, []string{"*"}) {
		for i := range flags {
			flags[i] = true
		}
		return nil
	}
	for _, name := range names {
		i := slices.Index(l.names, name)
		if i < 0 {
			return pgerr.From(phrase.Unknown("column", name, l.names), pgerrcode.UndefinedColumn)
		}
		flags[i] = true
	}
	return nil
}

// checkAmbiguity refuses the settings under which data could not be read back.
func (l *Layout) checkAmbiguity() error {
	switch {
	case l.delimiter == '\n' || l.delimiter == '\r':
		return pgerr.Invalid("COPY delimiter cannot be newline or carriage return")
	case strings.ContainsAny(l.null, "\r\n"):
		return pgerr.Invalid("COPY null representation cannot use newline or carriage return")
	case l.Format == Text && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, l.delimiter) >= 0:
		return pgerr.Invalid(`COPY delimiter cannot be "%c"`, l.delimiter)
	case l.Format == CSV && l.delimiter == l.quote:
		return pgerr.Invalid("COPY delimiter and quote must be different")
	case strings.IndexByte(l.null, l.delimiter) >= 0:
		return pgerr.Unsupported("COPY delimiter must not appear in the NULL specification")
	case l.Format == CSV && strings.IndexByte(l.null, l.quote) >= 0:
		return pgerr.Unsupported("CSV quote character must not appear in the NULL specification")
	}
	return nil
}
