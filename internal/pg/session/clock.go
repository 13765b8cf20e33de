package session

import (
	"cmp"
	"time"

	"catdb/engine"
	"catdb/internal/pg/dialect"
)

// now is the SQL for now() in a statement. DuckDB's own stands still only once its transaction is open,
// so a SELECT that reads the clock before then fixes the time for the rest of the block.
func (s *Session) now(stmt *dialect.Statement) string {
	if s.tx.now == "" && s.tx.explicit && !s.tx.open && stmt.Tree.GetSelectStmt() != nil {
		s.fixTime(time.Now())
	}
	return cmp.Or(s.tx.now, dialect.Clock)
}

// fixTime sets now() for the rest of the transaction, unless it is set.
func (s *Session) fixTime(now time.Time) {
	s.tx.now = cmp.Or(s.tx.now, "TIMESTAMPTZ "+engine.Literal(now.UTC().Format("2006-01-02 15:04:05.000000+00")))
}

// nowFunction notes each use, because a plan that holds the time lasts only while that is the time.
func (e *environment) nowFunction() []dialect.Function {
	return []dialect.Function{{Build: func([]dialect.Argument) (string, error) {
		e.session.clockReads++
		return e.session.now(e.statement), nil
	}}}
}
