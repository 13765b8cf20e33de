package copyio

import (
	"bytes"
	"strconv"
	"strings"
)

// The escapes of the text format, and the bytes they stand for.
const (
	escapeLetters = "bfnrtv"
	escapedBytes  = "\b\f\n\r\t\v"
)

// cutLine is the bufio.SplitFunc of the text and CSV formats.
func (rs *records) cutLine(data []byte, atEOF bool) (int, []byte, error) {
	rs.plain = true
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case !rs.special[c]:
		case c == '\r' && i+1 == len(data) && !atEOF:
			return 0, nil, nil
		case c == '\n' || c == '\r':
			return rs.endLine(data, i)
		case rs.Format == CSV:
			rs.plain = false
			i = rs.closingQuote(data, i+1)
		default:
			rs.plain = false
			i++
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (rs *records) endLine(data []byte, at int) (int, []byte, error) {
	end := data[at : at+1]
	if bytes.HasPrefix(data[at:], []byte("\r\n")) {
		end = data[at : at+2]
	}
	if rs.lineEnd == "" {
		rs.lineEnd = string(end)
	}
	if string(end) != rs.lineEnd && string(data[:at]) != `\.` {
		return 0, nil, malformed("a line ends in %q where the first ended in %q", end, rs.lineEnd).
			WithHint(`Inside a value, quote a line break in CSV, and write it as \n or \r in the text format.`)
	}
	return at + len(end), data[:at], nil
}

// closingQuote returns where the quoted text that starts at from ends, or len(data).
func (rs *records) closingQuote(data []byte, from int) int {
	for i := from; i < len(data); i++ {
		if rs.escapesNext(data, i) {
			i++
		} else if data[i] == rs.quote {
			return i
		}
	}
	return len(data)
}

func (rs *records) escapesNext(data []byte, i int) bool {
	return data[i] == rs.escape && i+1 < len(data) && (data[i+1] == rs.quote || data[i+1] == rs.escape)
}

// splitLine cuts a line into fields, and removes quotes and escapes in place.
// It stops one field past the last column, which is enough to refuse the line.
func (rs *records) splitLine(line []byte) (err error) {
	for len(rs.fields) <= len(rs.names) {
		var field []byte
		var end int
		switch {
		case rs.plain:
			for end < len(line) && line[end] != rs.delimiter {
				end++
			}
			field = rs.nullIfMarked(line[:end], false)
		case rs.Format == CSV:
			field, end, err = rs.csvField(line)
		default:
			field, end, err = rs.textField(line)
		}
		rs.fields = append(rs.fields, field)
		if err != nil || end == len(line) {
			break
		}
		line = line[end+1:]
	}
	return err
}

func (rs *records) nullIfMarked(field []byte, quoted bool) []byte {
	column := len(rs.fields)
	if string(field) != rs.null || column >= len(rs.names) {
		return field
	}
	if quoted && rs.forceNull[column] || !quoted && !rs.forceNotNull[column] {
		return nil
	}
	return field
}

// csvField returns the first field of line, and where it ends.
func (rs *records) csvField(line []byte) (field []byte, end int, err error) {
	field = line[:0]
	quoted, inside := false, false
	for ; end < len(line) && (inside || line[end] != rs.delimiter); end++ {
		switch {
		case inside && rs.escapesNext(line, end):
			end++
			field = append(field, line[end])
		case line[end] == rs.quote:
			quoted, inside = true, !inside
		default:
			field = append(field, line[end])
		}
	}
	if inside {
		return nil, 0, malformed("unterminated CSV quoted field")
	}
	return rs.nullIfMarked(field, quoted), end, nil
}

// textField returns the first field of line, and where it ends.
func (rs *records) textField(line []byte) (field []byte, end int, err error) {
	for ; end < len(line) && line[end] != rs.delimiter; end++ {
		if line[end] == '\\' && end+1 < len(line) {
			end++
		}
	}
	raw := line[:end]
	if string(raw) == rs.null {
		return nil, end, nil
	}
	field = line[:0]
	for {
		before, after, _ := bytes.Cut(raw, []byte(`\`))
		field = append(field, before...)
		if len(after) == 0 {
			return field, end, nil
		}
		if after[0] == '.' {
			return nil, 0, malformed("end-of-copy marker corrupt")
		}
		c, used := unescape(after)
		field, raw = append(field, c), after[used:]
	}
}

// unescape reads what follows a backslash.
func unescape(text []byte) (c byte, used int) {
	if i := strings.IndexByte(escapeLetters, text[0]); i >= 0 {
		return escapedBytes[i], 1
	}
	from, base, digits := 0, 8, "01234567"
	if text[0] == 'x' {
		from, base, digits = 1, 16, "0123456789abcdefABCDEF"
	}
	for used = from; used < min(3, len(text)) && strings.IndexByte(digits, text[used]) >= 0; {
		used++
	}
	if code, err := strconv.ParseUint(string(text[from:used]), base, 16); err == nil {
		return byte(code), used
	}
	return text[0], 1
}
