// Package dialect turns PostgreSQL statements into DuckDB SQL with PostgreSQL's meaning.
//
// One walk over the parsed tree resolves names, infers the PostgreSQL type of each
// expression, and prints SQL in which casts, ordering and arithmetic are explicit.
// What cannot be given its meaning is refused with SQLSTATE 0A000.
package dialect

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"
	"github.com/pganalyze/pg_query_go/v6/parser"

	"catdb/internal/pg/pgerr"
)

const (
	// MaxLength is the size in bytes of the longest query.
	MaxLength = 8 << 20
	// maxTokens bounds the memory of the trees, which take about 2 KB a token.
	maxTokens = 1_000_000
	// maxDepth bounds the nesting of a statement. The parser recurses in C, where running out of stack kills the process.
	maxDepth = 400
)

// Statement is one parsed statement.
type Statement struct {
	Tree *pg.Node
	Text string

	source string // the whole query, which the tree's locations count into
}

// Parse splits a query into its statements. Empty ones are left out.
func Parse(sql string) ([]*Statement, error) {
	if err := checkText(sql); err != nil {
		return nil, err
	}
	parsed, err := pg.Parse(sql)
	if err != nil {
		parsed, err = pg.Parse(respell(sql))
	}
	if err != nil {
		return nil, syntaxError(err)
	}
	statements := make([]*Statement, len(parsed.Stmts))
	for i, raw := range parsed.Stmts {
		text := sql[raw.StmtLocation:]
		if raw.StmtLen > 0 {
			text = text[:raw.StmtLen]
		}
		statements[i] = &Statement{Tree: raw.Stmt, Text: strings.TrimSpace(text), source: sql}
	}
	return statements, nil
}

// respell writes the argument normalize, which PostgreSQL's grammar reserves, as normalise. That keeps every position.
func respell(sql string) string {
	scanned, _ := pg.Scan(sql)
	text, tokens := []byte(sql), scanned.GetTokens()
	for i := 1; i < len(tokens); i++ {
		if word := tokens[i-1]; word.Token == pg.Token_NORMALIZE && (tokens[i].Token == pg.Token_EQUALS_GREATER || tokens[i].Token == pg.Token_COLON_EQUALS) {
			copy(text[word.Start:], "normalise")
		}
	}
	return string(text)
}

// ArgumentName returns the name that an argument was given.
func ArgumentName(named *pg.NamedArgExpr) string {
	if named.Name == "normalise" {
		return "normalize"
	}
	return named.Name
}

// Inner returns a statement for a part of this one, such as the query of a COPY, that reports the same error positions.
func (s *Statement) Inner(tree *pg.Node) *Statement {
	return &Statement{Tree: tree, Text: s.Text, source: s.source}
}

// position converts a byte offset in the query to an error position.
func (s *Statement) position(location int32) int32 {
	if location < 0 || int(location) >= len(s.source) {
		return 0
	}
	return int32(utf8.RuneCountInString(s.source[:location])) + 1
}

func syntaxError(err error) error {
	failure := pgerr.New(pgerrcode.SyntaxError, "%s", err)
	if parse, ok := errors.AsType[*parser.Error](err); ok {
		failure.Position = int32(parse.Cursorpos)
	}
	return failure
}

var errTooManyTokens = pgerr.New(pgerrcode.ProgramLimitExceeded, "the query has more than %d words, values and signs", maxTokens).
	WithHint("Send bulk data with COPY.")

// startsWithTooManyTokens scans a long query a part at a time, because a scan holds all its tokens in memory.
func startsWithTooManyTokens(sql string) bool {
	// The end of a part may split one token into a few, which the next part reads again.
	const step, doubtful = maxTokens / 2, 4
	counted, from := 0, 0
	for end := step; len(sql) > maxTokens && end < len(sql) && counted <= maxTokens; end += step {
		scanned, err := pg.Scan(sql[from:end])
		if open, ok := errors.AsType[*parser.Error](err); ok && open.Cursorpos > 0 { // the part ends inside quotes or a comment
			scanned, _ = pg.Scan(string([]rune(sql[from:end])[:open.Cursorpos-1]))
		}
		if sure := len(scanned.GetTokens()) - doubtful; sure > 0 {
			counted, from = counted+sure, from+int(scanned.Tokens[sure].Start)
		}
	}
	return counted > maxTokens
}

func checkText(sql string) error {
	switch {
	case len(sql) > MaxLength:
		return pgerr.New(pgerrcode.ProgramLimitExceeded, "the query is longer than %d MB", MaxLength>>20).
			WithHint("Send bulk data with COPY.")
	case !utf8.ValidString(sql) || strings.ContainsRune(sql, 0):
		return pgerr.New(pgerrcode.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8"`)
	case len(sql) <= maxDepth:
		return nil
	case startsWithTooManyTokens(sql):
		return errTooManyTokens
	}
	scanned, err := pg.Scan(sql)
	if err != nil {
		return syntaxError(err)
	}
	if len(scanned.Tokens) > maxTokens {
		return errTooManyTokens
	}
	if depth(scanned.Tokens) > maxDepth {
		return pgerr.New(pgerrcode.StatementTooComplex, "the statement nests more than %d levels deep", maxDepth).
			WithHint("Chains of operators, casts, joins and set operations count as nesting. Lists, AND and OR do not.")
	}
	return nil
}
