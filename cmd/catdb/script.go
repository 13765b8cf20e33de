package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	pg "github.com/pganalyze/pg_query_go/v6"
)

// statement is one statement of a script.
type statement struct {
	text                string
	file                string // "" for -c, and "-" for standard input
	line                int
	copiesIn, copiesOut bool
}

// splitScript cuts at semicolons, so that each statement commits by itself as
// in psql. Text that cannot be scanned goes to the server whole, which says why.
func splitScript(file, script string) (statements []statement) {
	scanned, err := pg.Scan(script)
	if err != nil {
		return []statement{{text: script, file: file, line: 1}}
	}
	var tokens []*pg.ScanToken
	line, counted := 1, int32(0)
	for _, token := range append(scanned.Tokens, &pg.ScanToken{Token: pg.Token_ASCII_59, Start: int32(len(script))}) {
		switch {
		case token.Token == pg.Token_SQL_COMMENT, token.Token == pg.Token_C_COMMENT:
		case token.Token != pg.Token_ASCII_59:
			tokens = append(tokens, token)
		case len(tokens) > 0:
			start := tokens[0].Start
			line, counted = line+strings.Count(script[counted:start], "\n"), start
			statements = append(statements, statement{
				text: script[start:token.Start], file: file, line: line,
				copiesIn: copies(tokens, pg.Token_FROM), copiesOut: copies(tokens, pg.Token_TO),
			})
			tokens = nil
		}
	}
	return statements
}

// copies reports whether the tokens are a COPY in the direction, to or from the client.
func copies(tokens []*pg.ScanToken, direction pg.Token) bool {
	for i := 1; i < len(tokens) && tokens[0].Token == pg.Token_COPY; i++ {
		if tokens[i-1].Token == direction && (tokens[i].Token == pg.Token_STDIN || tokens[i].Token == pg.Token_STDOUT) {
			return true
		}
	}
	return false
}

// locate puts the script's name and line on an error.
func (s statement) locate(err error) error {
	if s.file == "" {
		return err
	}
	line := s.line
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Position > 0 {
		text := []rune(s.text)
		line += strings.Count(string(text[:min(int(failure.Position)-1, len(text))]), "\n")
	}
	if s.file == "-" {
		return fmt.Errorf("line %d: %w", line, err)
	}
	return fmt.Errorf("%s:%d: %w", s.file, line, err)
}
