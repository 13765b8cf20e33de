package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"

	"catdb/models/parallel"
)

// A file is read in place if its lines fit in tidyLineBytes. Its parts are checked side by side.
const tidyLineBytes, tidyPartBytes = 1 << 18, 1 << 23

var errUntidy = errors.New("a line is not one plain row")

// tidyLineEnd returns the one line end of a large file that needs no copy, as
// DuckDB spells it, and otherwise "".
func (r *reader) tidyLineEnd(ctx context.Context, firstLine string, l *layout) string {
	if l.linesAbove > 1 || l.dialect != (dialect{delimiter: l.delimiter}) || l.shortLines || r.Encoding != "" || r.isWorkbook() {
		return ""
	}
	file, err := os.Open(r.path)
	if err != nil {
		return ""
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || info.Size() < headBytes {
		return ""
	}
	line, err := bufio.NewReaderSize(file, tidyLineBytes).ReadSlice('\n')
	if err != nil || strings.TrimPrefix(string(line), byteOrderMark) != firstLine {
		return ""
	}
	_, ending := cutEnding(line)
	err = parallel.For(ctx, int(info.Size()/tidyPartBytes)+1, func(part int) error {
		return l.checkTidy(io.NewSectionReader(file, int64(part)*tidyPartBytes, info.Size()), ending)
	})
	if err != nil {
		return ""
	}
	return strings.Trim(strconv.Quote(string(ending)), `"`)
}

// checkTidy looks at the lines that follow a line end in the first tidyPartBytes.
func (l *layout) checkTidy(text io.Reader, ending []byte) error {
	lines := bufio.NewReaderSize(text, tidyLineBytes)
	line, err := lines.ReadSlice('\n')
	for read := len(line); err == nil && read <= tidyPartBytes; read += len(line) {
		line, err = lines.ReadSlice('\n')
		end := len(line)
		if err == nil {
			if end -= len(ending); end < 0 || line[end] != ending[0] {
				return errUntidy
			}
		}
		if len(line) > 0 && !l.isPlainRow(line[:end]) {
			return errUntidy
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (l *layout) isPlainRow(line []byte) bool {
	if bytes.IndexByte(line, '\r') >= 0 || l.isBlank(line) || l.header.foundIn(line) != nil {
		return false
	}
	if bytes.IndexByte(line, '"') < 0 {
		return true
	}
	_, state := l.scan(line)
	return state == closed
}
