package session

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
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
	writing    bool   // the present statement is one
	now        string // the SQL for now(), once a query has fixed it
	savepoints []savepoint
	lost       error // why its changes could not be made again, if so
	atEnd      []func()
	history    dialect.History
	locks      []dialect.RelationName

	journal journal
	// began and snapshot are the times of DuckDB's first transaction and of its present one. They differ once redone.
	began, snapshot uint64
	redone          bool
	refers          bool            // a foreign key has been checked
	parents         map[string]bool // see [Session.hasParents]
	unlogged        []string        // see [Session.logSequences]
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
		// Others need not wait until the client has heard of it.
		if point := s.lastSavepoint(); len(s.tx.locks) > point.locks {
			_ = s.undo(point)
		}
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
	if s.tx.snapshot = s.db.writers.commits.time(); !s.tx.redone {
		s.tx.began = s.tx.snapshot
	}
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
	defer s.forgetChanges()
	if commit && s.tx.lost != nil {
		failure := pgerr.New(pgerrcode.TransactionRollback, "the transaction was rolled back, because its earlier changes could not be kept")
		failure.Detail, err = s.tx.lost.Error(), failure
	} else if commit && s.tx.open {
		if err = s.commitEngine(context.Background()); err == nil {
			return nil
		}
	}
	return errors.Join(err, s.rollBackEngine(), s.undoRestarts(s.tx.journal.steps))
}

func (s *Session) commitEngine(ctx context.Context) error {
	// DuckDB answers COMMIT of an aborted transaction with a silent rollback.
	if err := s.checkEngineTransaction(ctx); err != nil {
		return err
	}
	marks := s.tx.journal.marks()
	release, err := s.holdReferences(ctx, marks)
	defer release()
	if err == nil {
		err = s.logSequences(ctx)
	}
	if err != nil {
		return err
	}
	defer s.db.writers.commits.begin(marks)()
	err = s.conn.Commit(ctx, "COMMIT")
	s.tx.open = false
	s.catalog.End()
	return err
}

// rollBackEngine ends DuckDB's transaction, and leaves the journal.
func (s *Session) rollBackEngine() error {
	if !s.tx.open {
		return nil
	}
	defer s.catalog.End()
	s.tx.open, s.tx.parents = false, nil
	return s.conn.Script(context.Background(), "ROLLBACK")
}

func (s *Session) checkEngineTransaction(ctx context.Context) error {
	return s.conn.Script(ctx, "SELECT 1")
}

// forgetChanges follows their commit or rollback.
func (s *Session) forgetChanges() {
	for _, f := range s.tx.atEnd {
		f()
	}
	s.tx.journal.cut(0)
	s.tx.atEnd, s.tx.history, s.tx.journal, s.tx.unlogged, s.tx.redone = nil, dialect.History{}, journal{}, nil, false
}

func (s *Session) endTransaction(commit bool) error {
	s.endPortals(commit)
	err := s.closeEngineTransaction(commit)
	s.unlockAfter(0)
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
		// A client may have taken the failure of ROLLBACK TO for that of the statement which it was undoing.
		if !s.tx.failed || s.tx.lost != nil {
			return "COMMIT", s.finish(true, stmt.Chain)
		}
		fallthrough
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return "ROLLBACK", s.finish(false, stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return "SAVEPOINT", s.savepoint(ctx, stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		return "RELEASE", s.release(stmt.SavepointName)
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

// endsFailure reports whether a statement may run in a failed transaction.
func endsFailure(tree *pg.Node) bool {
	switch tree.GetTransactionStmt().GetKind() {
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK, pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return true
	}
	return false
}
