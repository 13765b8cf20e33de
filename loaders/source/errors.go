package source

import (
	"regexp"
	"strconv"
	"strings"

	"catdb/internal/pg/pgerr"
)

var (
	errEmpty   = pgerr.Invalid("the file is empty")
	errNotText = pgerr.Invalid("this is not a text file").
			WithHint("catdb reads CSV, TSV, .xlsx, JSON, JSON Lines, Parquet, .npy, .npz, .mat, .rds and .RData, each also gzipped, and goes by the file's ending. For UTF-16 with no byte-order mark, give --encoding utf-16le.")
)

const (
	encodingHint = "Name its encoding, such as --encoding windows-1252 for Excel on Windows in western Europe and the Americas, or save it as UTF-8."
	widthHint    = "Mend or remove that line, or give --short-lines if lines may end early. If the table was misread, give --delimiter or --header-row."
)

var (
	spooledFile = regexp.MustCompile(`( in)?( file)? ["'][^"']*[/\\]input\d+["']`)
	failedLine  = regexp.MustCompile(`^CSV Error on Line: (\d+)`)
	badJSON     = regexp.MustCompile(`Malformed JSON.* in (?:record/value|line) (\d+): (.*?)\.?\s*$`)
	repeatedKey = regexp.MustCompile(`(?s)^JSON transform error.* has duplicate key (".*")`)
	cellCounts  = regexp.MustCompile(`Expected Number of Columns: (\d+) Found: (\d+)`)
)

func reword(e pgerr.Error) *pgerr.Error {
	if parts := badJSON.FindStringSubmatch(e.Message); parts != nil {
		next, _ := strconv.Atoi(parts[1]) // DuckDB names the record after the faulty one
		if strings.Contains(strings.ToLower(parts[2]), "utf-8") {
			return pgerr.Invalid("record %d is not UTF-8 text", next-1).WithHint(encodingHint)
		}
		return pgerr.Invalid("record %d is not valid JSON: %s", next-1, parts[2]).WithHint("JSON has no comments, and no comma after the last item.")
	}
	if key := repeatedKey.FindStringSubmatch(e.Message); key != nil {
		return pgerr.Invalid("an object has the key %s twice", key[1])
	}
	line := failedLine.FindStringSubmatch(e.Message)
	if line == nil {
		e.Message = strings.TrimSpace(spooledFile.ReplaceAllString(e.Message, ""))
		return &e
	}
	if strings.Contains(e.Detail, "Invalid unicode") {
		return pgerr.Invalid("line %s is not UTF-8 text", line[1]).WithHint(encodingHint)
	}
	if counts := cellCounts.FindStringSubmatch(e.Detail); counts != nil {
		return pgerr.Invalid("line %s does not have the %s cells that the table has in a row", line[1], counts[1]).
			WithHint(widthHint)
	}
	cause, _, _ := strings.Cut(e.Detail, "Possible")
	failure := pgerr.Invalid("line %s is not valid CSV", line[1])
	failure.Detail = strings.TrimSpace(cause)
	return failure
}
