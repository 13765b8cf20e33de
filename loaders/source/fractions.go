package source

import (
	"bufio"
	"cmp"
	"io"
)

// quoteFractions copies valid JSON, and makes a string of each value of a record that
// holds a number with a fraction or an exponent. DuckDB would read such a number as
// a double and print that, so that 1.10 came back as 1.1.
func quoteFractions(file io.Writer, text io.Reader) error {
	var quoted []byte
	records, out := bufio.NewScanner(text), bufio.NewWriterSize(file, 1<<18)
	records.Buffer(make([]byte, 1<<20), 4*maxLineBytes)
	records.Split(func(data []byte, atEOF bool) (read int, record []byte, err error) {
		if quoted, read = appendRecord(quoted[:0], data); read > 0 {
			return read, quoted, nil
		}
		if atEOF && len(data) > 0 {
			return len(data), data, nil
		}
		return 0, nil, nil
	})
	for records.Scan() {
		_, _ = out.Write(records.Bytes())
	}
	return cmp.Or(records.Err(), out.Flush())
}

// appendRecord takes the text up to the end of its first object. It reads nothing if that is cut off.
func appendRecord(out, text []byte) (_ []byte, read int) {
	var depth, value, copied int
	var hasFraction bool
	for i := 0; i < len(text); i++ {
		switch b := text[i]; b {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			if depth > 0 || b == '{' {
				depth++
			}
		case ':':
			if depth == 1 {
				value, hasFraction = i+1, false
			}
		case '.', 'e', 'E':
			hasFraction = hasFraction || depth > 0 && '0' <= text[i-1] && text[i-1] <= '9'
		case ',', '}', ']':
			if depth == 1 && hasFraction {
				out = appendString(append(out, text[copied:value]...), text[value:i])
				copied, hasFraction = i, false
			}
			if b != ',' && depth > 0 {
				if depth--; depth == 0 {
					return append(out, text[copied:i+1]...), i + 1
				}
			}
		}
	}
	return out, 0
}

// closingQuote returns a position past the text if the string does not end in it.
func closingQuote(text []byte, opening int) int {
	at := opening + 1
	for ; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

// appendString writes a value as a JSON string, without the spaces between its parts.
func appendString(out, value []byte) []byte {
	out = append(out, '"')
	stringEnd := -1
	for i, b := range value {
		if b == '"' && i > stringEnd {
			stringEnd = closingQuote(value, i)
		}
		if b == '"' || b == '\\' {
			out = append(out, '\\')
		}
		if b > ' ' || i < stringEnd {
			out = append(out, b)
		}
	}
	return append(out, '"')
}
