package session

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/dialect"
	"catdb/pgerr"
)

// transaction is the client's current transaction, explicit or not. DuckDB keeps
// one snapshot for a whole transaction, so under READ COMMITTED its own is
// opened only by the first write. Until then each statement sees the latest commits.
type transaction struct {
	explicit   bool // between BEGIN and its end
	failed     bool
	open       bool   // DuckDB has a transaction
	queried    bool   // too late to choose the isolation level
	writes     int    // statements that began to change something
	now        string // the SQL for now(), once a query has fixed it
	savepoints []savepoint
	atEnd      []func()
	history    dialect.History
}

type savepoint struct {
	name     string
	writes   int
	settings settingValues
	portals  map[string]*portal
}

const touchFile = "SELECT 1 FROM " + usersTable + " LIMIT 0"

var errAborted = pgerr.New(pgerrcode.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// Status returns the transaction status that ReadyForQuery reports.
func (s *Session) Status() byte {
	switch {
	case s.tx.failed:
		return 'E'
	case s.tx.explicit:
		return 'T'
	}
	return 'I'
}

// Fail aborts the current transaction. The session's own methods do so when they return an error.
func (s *Session) Fail() {
	if s.tx.explicit {
		s.tx.failed = true
		return
	}
	// The error that brought us here is the one to report.
	_ = s.endTransaction(false)
}

// Sync commits the statements that ran outside a transaction block.
func (s *Session) Sync(ctx context.Context) error {
	return s.guarded(ctx, func(context.Context) error { return s.endImplicit() })
}

func (s *Session) endImplicit() error {
	if s.tx.explicit {
		return nil
	}
	return s.endTransaction(true)
}

// beginQuery readies DuckDB for a statement that reads or writes data.
func (s *Session) beginQuery(ctx context.Context) error {
	s.tx.queried = true
	if err := s.applyTimeZone(ctx); err != nil {
		return err
	}
	if s.tx.open || !s.tx.explicit || !s.settings.keepsSnapshot() {
		return nil
	}
	if err := s.openEngineTransaction(); err != nil {
		return err
	}
	// DuckDB takes its snapshot at the first use of the file.
	return s.conn.Script(ctx, touchFile)
}

func (s *Session) beginWrite() error {
	s.tx.writes++
	if s.tx.open {
		return nil
	}
	return s.openEngineTransaction()
}

func (s *Session) openEngineTransaction() error {
	s.catalog.Begin()
	if err := s.conn.Script(context.Background(), "BEGIN"); err != nil {
		s.catalog.End()
		return err
	}
	s.tx.open = true
	return nil
}

// closeEngineTransaction cannot be cancelled: the client must learn which way it went.
func (s *Session) closeEngineTransaction(commit bool) (err error) {
	if !s.tx.open {
		return nil
	}
	ctx := context.Background()
	if commit {
		// DuckDB answers COMMIT of an aborted transaction with a silent rollback.
		if err = s.checkEngineTransaction(ctx); err == nil {
			err = s.conn.Commit(ctx, "COMMIT")
			s.engineTransactionEnded()
			return err
		}
	}
	err = errors.Join(err, s.conn.Script(ctx, "ROLLBACK"))
	s.engineTransactionEnded()
	return err
}

func (s *Session) checkEngineTransaction(ctx context.Context) error {
	return s.conn.Script(ctx, "SELECT 1")
}

func (s *Session) engineTransactionEnded() {
	s.tx.open = false
	s.catalog.End()
	for _, f := range s.tx.atEnd {
		f()
	}
	s.tx.atEnd, s.tx.history = nil, dialect.History{}
}

func (s *Session) endTransaction(commit bool) error {
	s.endPortals(commit)
	err := s.closeEngineTransaction(commit)
	s.settings.end(commit && err == nil)
	s.tx = transaction{}
	return err
}

func (s *Session) transactionCommand(ctx context.Context, stmt *pg.TransactionStmt) (tag string, err error) {
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.begin(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.begin(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		if !s.tx.failed {
			return "COMMIT", s.finish(true, stmt.Chain)
		}
		fallthrough
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return "ROLLBACK", s.finish(false, stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		if err := s.needBlock("SAVEPOINT"); err != nil {
			return "", err
		}
		s.tx.savepoints = append(s.tx.savepoints, savepoint{stmt.SavepointName, s.tx.writes, s.settings.snapshot(), maps.Clone(s.portals)})
		return "SAVEPOINT", nil
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		at, err := s.findSavepoint("RELEASE SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.tx.savepoints = s.tx.savepoints[:at]
		}
		return "RELEASE", err
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return "ROLLBACK", s.rollbackTo(ctx, stmt.SavepointName)
	}
	return "", pgerr.Unsupported("prepared transactions are not supported")
}

func (s *Session) begin(modes []*pg.Node) error {
	if s.tx.explicit {
		s.notify(warningLevel, pgerr.New(pgerrcode.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if !s.tx.explicit && !s.tx.open {
		s.tx.queried = false
	}
	s.tx.explicit = true
	return s.setTransactionModes("", modes)
}

func (s *Session) finish(commit, chain bool) error {
	if chain {
		return pgerr.Unsupported("AND CHAIN is not supported")
	}
	if !s.tx.explicit {
		s.notify(warningLevel, pgerr.New(pgerrcode.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	return s.endTransaction(commit)
}

func (s *Session) needBlock(command string) error {
	if s.tx.explicit {
		return nil
	}
	return pgerr.New(pgerrcode.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
}

func (s *Session) findSavepoint(command, name string) (int, error) {
	if err := s.needBlock(command); err != nil {
		return 0, err
	}
	for at, point := range slices.Backward(s.tx.savepoints) {
		if point.name == name {
			return at, nil
		}
	}
	return 0, pgerr.New(pgerrcode.InvalidSavepointSpecification, "savepoint %q does not exist", name)
}

// rollbackTo does what can be done without savepoints in DuckDB: undo nothing, or undo everything.
func (s *Session) rollbackTo(ctx context.Context, name string) error {
	at, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	point := s.tx.savepoints[at]
	for name, p := range s.portals {
		if point.portals[name] != p {
			s.ClosePortal(name)
		}
	}
	switch {
	case point.writes == s.tx.writes && (!s.tx.open || s.checkEngineTransaction(ctx) == nil):
	case point.writes == 0 && !s.settings.keepsSnapshot():
		if err := s.closeEngineTransaction(false); err != nil {
			return err
		}
	default:
		return pgerr.Unsupported("cannot undo part of a transaction").WithHint("ROLLBACK the whole transaction.")
	}
	s.settings.restore(point.settings)
	s.tx.savepoints, s.tx.writes, s.tx.failed = s.tx.savepoints[:at+1], point.writes, false
	return nil
}

// endsFailure reports whether a statement may run in a failed transaction.
func endsFailure(tree *pg.Node) bool {
	switch tree.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return false
}
