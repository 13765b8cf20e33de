package session

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// savepoint is a transaction as it was. The zero savepoint is its start.
type savepoint struct {
	name                 string
	writes, steps, locks int
	settings             settingValues
	portals              map[string]*portal
	history              dialect.History
	sequences            map[string]sequence
}

func (s *Session) savepoint(ctx context.Context, name string) error {
	if err := s.needBlock("SAVEPOINT"); err != nil {
		return err
	}
	sequences, err := s.settle(ctx)
	if err != nil {
		return err
	}
	s.keepSavepoints(append(s.tx.savepoints, savepoint{
		name: name, writes: s.tx.writes, steps: len(s.tx.journal.steps), locks: len(s.tx.locks),
		settings: s.settings.snapshot(), portals: maps.Clone(s.portals), history: s.tx.history.Clone(), sequences: sequences,
	}))
	return nil
}

func (s *Session) keepSavepoints(points []savepoint) {
	s.tx.savepoints = points
	s.tx.journal.settled = s.lastSavepoint().steps
}

func (s *Session) lastSavepoint() savepoint {
	if len(s.tx.savepoints) == 0 {
		return savepoint{}
	}
	return s.tx.savepoints[len(s.tx.savepoints)-1]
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

func (s *Session) release(name string) error {
	at, err := s.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		s.keepSavepoints(s.tx.savepoints[:at])
	}
	return err
}

func (s *Session) rollbackTo(ctx context.Context, name string) error {
	at, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err != nil {
		return err
	}
	s.keepSavepoints(s.tx.savepoints[:at+1])
	point := s.lastSavepoint()
	for name, p := range s.portals {
		if point.portals[name] != p {
			s.ClosePortal(name)
		}
	}
	s.settings.restore(point.settings)
	if s.tx.lost = s.restore(ctx, point); s.tx.lost != nil {
		return s.tx.lost
	}
	s.tx.failed = false
	return nil
}

// restore leaves DuckDB with the changes that came before a savepoint.
func (s *Session) restore(ctx context.Context, point savepoint) (err error) {
	intact := s.tx.open && s.checkEngineTransaction(ctx) == nil
	sequences := point.sequences
	if intact && sequences != nil && point.writes != s.tx.writes {
		// As in PostgreSQL, numbers that were taken stay taken. Those of a sequence that was dropped are the savepoint's.
		later, err := s.sequences(ctx)
		if err != nil {
			return err
		}
		sequences = maps.Clone(sequences)
		for key, seq := range later {
			if sequences[key].oid == seq.oid && !s.tx.journal.restarts(point.steps) {
				sequences[key] = seq
			}
		}
	}
	if !intact {
		err = s.rollBackEngine()
	}
	if err == nil {
		err = s.undo(point)
	}
	switch {
	case err != nil || s.tx.open:
		return err
	case point.steps == 0 && (!s.settings.keepsSnapshot() || !s.tx.queried):
		s.forgetChanges()
		return nil
	case s.tx.journal.unrepeatable() != "":
		return cannotUndo(s.tx.journal.unrepeatable())
	}
	return s.redo(ctx, sequences)
}

// undo gives up the changes and locks that came after a savepoint. DuckDB gives up the earlier changes too.
func (s *Session) undo(point savepoint) (err error) {
	if point.writes != s.tx.writes {
		if err = s.rollBackEngine(); err == nil {
			err = s.undoRestarts(s.tx.journal.steps[point.steps:])
		}
		s.tx.journal.cut(point.steps)
		s.tx.writes, s.tx.history = point.writes, point.history.Clone()
	}
	s.unlockAfter(point.locks)
	return err
}
