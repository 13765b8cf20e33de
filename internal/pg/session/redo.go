package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// settle saves what the journal still needs from DuckDB's transaction, which an error would take with it.
// It returns the state of the sequences if the transaction has made any.
func (s *Session) settle(ctx context.Context) (map[string]sequence, error) {
	if !s.tx.open {
		s.fixTime(time.Now())
		return nil, nil
	}
	if s.tx.now == "" {
		micros, err := s.number(ctx, "SELECT epoch_us(now())")
		if err != nil {
			return nil, err
		}
		s.fixTime(time.UnixMicro(micros))
	}
	for table := range s.tx.journal.adding {
		if err := s.keepOwed(ctx, table); err != nil {
			return nil, err
		}
	}
	if !s.tx.journal.makesSequences {
		return nil, nil
	}
	return s.sequences(ctx)
}

// rebase moves the transaction's changes onto the latest commits.
func (s *Session) rebase(ctx context.Context) error {
	sequences, err := s.settle(ctx)
	if err != nil {
		return err
	}
	if s.tx.lost = s.rollBackEngine(); s.tx.lost == nil {
		s.tx.lost = s.redo(ctx, sequences)
	}
	return s.tx.lost
}

// spoiled finds a change of others' after which a step would not come out as it did.
func (s *Session) spoiled(st *step) (mark, bool) {
	marks := slices.Clone(st.needs)
	for _, m := range st.marks {
		if m.kind == written && m.table.Name != "" {
			marks = append(marks, mark{m.table, redefined})
		}
	}
	return s.db.writers.commits.since(s.tx.snapshot, marks...)
}

func (s *Session) isSureToRedo() bool {
	return s.tx.journal.unrepeatable() == "" && !slices.ContainsFunc(s.tx.journal.steps, func(st *step) bool {
		_, spoiled := s.spoiled(st)
		_, inDoubt := s.missed(st.doubts...)
		return spoiled || inDoubt
	})
}

// redo opens a DuckDB transaction and runs the journal in it. If that fails, none is left open.
func (s *Session) redo(ctx context.Context, sequences map[string]sequence) (err error) {
	earlier := s.tx.snapshot
	s.tx.redone = true
	if err := s.openEngineTransaction(); err != nil {
		return err
	}
	latest := s.tx.snapshot
	s.tx.snapshot = earlier // until the steps are known to hold
	if s.tx.journal.defines {
		s.catalog.SchemaChanged()
	}
	if err = s.replay(ctx); err == nil && sequences != nil {
		err = s.restoreNewSequences(ctx, sequences)
	}
	if err != nil {
		err = errors.Join(err, s.rollBackEngine())
	} else {
		s.tx.snapshot = latest
	}
	return errors.Join(err, s.conn.Script(context.Background(), "RESET VARIABLE "+dialect.ClockVariable), s.applyTimeZone(context.Background()))
}

func (s *Session) replay(ctx context.Context) error {
	if err := s.conn.Script(ctx, touchFile, "SET VARIABLE "+dialect.ClockVariable+" = "+s.tx.now); err != nil {
		return err
	}
	for _, st := range s.tx.journal.steps {
		if change, spoiled := s.spoiled(st); spoiled {
			return concurrentChange(change)
		}
	}
	for _, st := range s.tx.journal.steps {
		if st.void {
			continue
		}
		if st.zone != "" && st.zone != s.engineZone {
			if err := s.conn.Script(ctx, "SET SESSION TimeZone = "+engine.Literal(st.zone)); err != nil {
				return err
			}
			s.engineZone = st.zone
		}
		if err := st.run(ctx); err != nil {
			return notRedone(err)
		}
		for _, key := range st.sequences {
			if !slices.Contains(s.tx.unlogged, key) {
				s.tx.unlogged = append(s.tx.unlogged, key)
			}
		}
	}
	return nil
}

// notRedone keeps a client from taking an earlier statement's broken key for a fault of its present one.
func notRedone(err error) error {
	failure := pgerr.From(err, pgerrcode.InternalError)
	if !pgerrcode.IsIntegrityConstraintViolation(failure.Code) {
		return err
	}
	conflict := concurrentChange(mark{})
	conflict.Detail = "An earlier change of this transaction conflicts with another's commit: " + failure.Message
	return conflict
}
