package session

import (
	"context"
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/pg/dialect"
)

// needsDifference reports a change to rows that can be neither repeated nor staged.
func (p *plan) needsDifference() bool {
	return p.Staging == nil && !p.ChangesSchema && p.varies() &&
		!slices.ContainsFunc(p.Changes, func(c dialect.Change) bool { return !c.Table.HasRowIDs() })
}

// recordByDifference runs a statement, and puts in the journal what it is then found to have done.
// It also serves one that inserts into several tables, or only moves sequences.
func (s *Session) recordByDifference(ctx context.Context, p *plan, args []engine.Value, st *step) (rows *engine.Rows, count int64, err error) {
	differences := map[dialect.RelationName]dialect.Difference{}
	for i, change := range p.Changes {
		if change.OnlyAdds() {
			continue
		}
		d := change.Difference(i)
		differences[change.Table.FullName()] = d
		if err := s.conn.Script(ctx, d.Before); err != nil {
			return nil, 0, err
		}
	}
	before, err := s.newRows(ctx, p.Changes)
	if err != nil {
		return nil, 0, err
	}
	if rows, count, err = s.complete(ctx, p, args); err != nil {
		return rows, 0, err
	}
	after, err := s.newRows(ctx, p.Changes)
	st.run = func(context.Context) error { return nil } // it holds the marks and sequences
	s.tx.journal.add(st)
	for _, change := range p.Changes {
		table := change.Table.FullName()
		added := after[table] - before[table]
		if d, ok := differences[table]; ok && err == nil {
			added, err = s.noteDifference(ctx, table, d)
		}
		if err != nil {
			return rows, 0, err
		}
		s.noteRows(&step{tag: st.tag, marks: marksOf(change)}, change.Table, added)
		before[table] = after[table] // in case a later change has the same table
		delete(differences, table)
	}
	return rows, count, nil
}

// noteDifference puts the deleted and updated rows in the journal, and returns the number of new ones.
func (s *Session) noteDifference(ctx context.Context, table dialect.RelationName, d dialect.Difference) (added int64, err error) {
	for _, part := range d.Parts {
		count, err := s.number(ctx, "SELECT count(*) FROM ("+part.Query+")")
		if err != nil {
			return 0, err
		}
		if count == 0 {
			continue
		}
		st := &step{rows: count, zone: s.engineZone}
		s.tx.journal.add(st)
		kept, err := s.keep(ctx, st, count <= valuesRows, asText(part.Query))
		if err != nil {
			return 0, err
		}
		st.run = func(ctx context.Context) error {
			changed, err := s.conn.Exec(ctx, part.Apply(kept))
			if err == nil && changed != count {
				return concurrentChange(mark{table: table})
			}
			return err
		}
	}
	if added, err = s.number(ctx, d.Added); err != nil {
		return 0, err
	}
	return added, s.conn.Script(ctx, d.After)
}

// newRows counts the transaction's own rows in each target.
func (s *Session) newRows(ctx context.Context, changes []dialect.Change) (counts map[dialect.RelationName]int64, err error) {
	counts = map[dialect.RelationName]int64{}
	for _, change := range changes {
		sql := "SELECT count(*) FROM " + change.Table.SQL
		if change.Table.HasRowIDs() {
			sql += fmt.Sprint(" WHERE rowid >= ", firstNewRow)
		}
		if counts[change.Table.FullName()], err = s.number(ctx, sql); err != nil {
			break
		}
	}
	return counts, err
}
