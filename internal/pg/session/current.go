package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/schema"
)

// ready plans a statement that is about to run, once it has its tables and sees their latest commits.
func (s *Session) ready(ctx context.Context, st *statement, args []engine.Value) error {
	if err := s.refresh(ctx, st); err != nil || st.plan == nil {
		return err
	}
	for {
		admitted := st.plan
		if err := s.admit(ctx, admitted, args); err != nil {
			return err
		}
		// Whoever it waited for may have changed the tables.
		if err := s.refresh(ctx, st); err != nil || slices.Equal(st.plan.Writes, admitted.Writes) {
			return err
		}
	}
}

func (s *Session) admit(ctx context.Context, p *plan, args []engine.Value) error {
	s.tx.writing = p.writes() && !p.OnlyExplains
	if !s.tx.writing {
		return s.catchUpReading(ctx, p.Reads...)
	}
	if err := s.mayChange(p.Tag, p.Writes...); err != nil {
		return err
	}
	var locked []mark
	for _, table := range p.exclusive() {
		if err := s.lock(ctx, table); err != nil {
			return err
		}
		locked = append(locked, mark{table, rewritten})
	}
	if p.Refills != nil {
		locked = append(locked, mark{p.Refills.FullName(), written})
	}
	if err := s.catchUpLocked(ctx, locked...); err != nil {
		return err
	}
	for _, change := range p.Changes {
		if err := s.catchUpInserts(ctx, p, args, change); err != nil {
			return err
		}
	}
	return s.catchUpReading(ctx, p.Reads...)
}

// exclusive lists the tables that no one else may be changing.
func (p *plan) exclusive() (tables []dialect.RelationName) {
	for _, name := range p.Writes {
		if p.ChangesSchema && name.Name != "" {
			tables = append(tables, name)
		}
	}
	for _, change := range p.Changes {
		if change.Verb != dialect.Inserts {
			tables = append(tables, change.Table.FullName())
		}
	}
	return tables
}

// missed finds a change that the transaction's snapshot may lack.
func (s *Session) missed(marks ...mark) (mark, bool) {
	if !s.tx.open {
		return mark{}, false
	}
	return s.db.writers.commits.since(s.tx.snapshot, marks...)
}

func concurrentChange(m mark) *pgerr.Error {
	failure := pgerr.New(pgerrcode.SerializationFailure, "could not serialize access due to concurrent update").WithHint("Try the transaction again.")
	if m.table.Name != "" {
		failure.Detail = fmt.Sprintf("Another transaction has changed table %q.", m.table.Name)
	}
	return failure
}

// catchUp brings a transaction under READ COMMITTED past some changes, if they have been committed.
// One that need not do so keeps its snapshot when moving could fail or take long.
func (s *Session) catchUp(ctx context.Context, needed bool, marks ...mark) error {
	change, missed := s.missed(marks...)
	switch {
	case !missed || s.settings.keepsSnapshot():
		return nil
	case !needed && (!s.tx.journal.isShort() || !s.isSureToRedo()):
		return nil
	case s.tx.journal.unrepeatable() != "":
		return concurrentChange(change)
	}
	return s.rebase(ctx)
}

// catchUpLocked is for the tables whose rows are about to change.
func (s *Session) catchUpLocked(ctx context.Context, marks ...mark) error {
	if !s.tx.open || !s.settings.keepsSnapshot() {
		return s.catchUp(ctx, true, marks...)
	}
	if change, ok := s.db.writers.commits.since(s.tx.began, marks...); ok {
		return concurrentChange(change)
	}
	return nil
}

// catchUpInserts is for the rows that others have added to a target.
func (s *Session) catchUpInserts(ctx context.Context, p *plan, args []engine.Value, change dialect.Change) error {
	added := mark{change.Table.FullName(), written}
	if s.settings.keepsSnapshot() && change.Empties {
		return s.catchUpLocked(ctx, added)
	}
	if s.settings.keepsSnapshot() && change.Verb != dialect.Inserts {
		return s.catchUpReading(ctx, change.Table) // ROLLBACK TO may have brought them into view
	}
	if _, missed := s.missed(added); !missed || change.Verb == dialect.Inserts {
		return nil
	}
	if change.Verb == dialect.InsertsNew || change.Verb == dialect.Upserts {
		return s.catchUp(ctx, false, added) // a key that it cannot see fails the commit
	}
	// Otherwise a long series of updates would start over for each row that others add.
	if p.Matching != "" && !p.transient && !s.tx.journal.defines && !s.matchesNewRows(ctx, p, args, change.Table) {
		return nil
	}
	return s.catchUp(ctx, true, added)
}

// matchesNewRows asks a second connection whether an UPDATE or DELETE would change a row that came after the snapshot.
// It errs only towards true.
func (s *Session) matchesNewRows(ctx context.Context, p *plan, args []engine.Value, table *dialect.Relation) bool {
	last, err := s.number(ctx, fmt.Sprintf("SELECT coalesce(max(rowid), -1) FROM %s WHERE rowid < %d", table.SQL, firstNewRow))
	if err != nil {
		return true
	}
	latest, err := s.db.engine.Connect()
	if err != nil {
		return true
	}
	defer latest.Close()
	found := latest.Script(ctx, "SET SESSION TimeZone = "+engine.Literal(s.engineZone)) != nil
	err = latest.EachRow(ctx, fmt.Sprintf("FROM (%s) AS matches(id) WHERE id > %d LIMIT 1", p.Matching, last), func(engine.Row) error {
		found = true
		return nil
	}, args...)
	return found || err != nil
}

// catchUpReading is for the relations that a statement reads. One that writes has to see their latest commits.
func (s *Session) catchUpReading(ctx context.Context, relations ...*dialect.Relation) error {
	_, mayDiffer := s.missed(anyCommit)
	if s.tx.open && s.settings.keepsSnapshot() {
		mayDiffer = s.tx.snapshot != s.tx.began || s.tx.redone && mayDiffer
	}
	if !mayDiffer {
		return nil
	}
	var marks []mark
	for _, r := range relations {
		under, err := s.sourcesOf(ctx, r)
		if err != nil {
			return err
		}
		marks = append(marks, under...)
	}
	if s.settings.keepsSnapshot() { // which ROLLBACK TO has replaced with a later one
		return s.catchUpLocked(ctx, marks...)
	}
	return s.catchUp(ctx, s.tx.writing, marks...)
}

// sourcesOf lists the changes that would show in a relation.
func (s *Session) sourcesOf(ctx context.Context, r *dialect.Relation) ([]mark, error) {
	switch {
	case r.Kind == dialect.Virtual:
		return []mark{anyDefinition}, nil
	case r.Schema == schema.Models:
		return []mark{storedFits}, nil
	case r.Kind != dialect.View:
		return []mark{{r.FullName(), written}}, nil
	case r.Schema == dialect.TempSchema: // DuckDB does not record what it reads
		return []mark{anyCommit}, nil
	}
	marks := []mark{{r.FullName(), written}}
	err := s.conn.EachRow(ctx, `WITH RECURSIVE named AS (
			SELECT table_oid AS oid, schema_name, table_name AS name FROM duckdb_tables() WHERE NOT temporary
			UNION ALL SELECT view_oid, schema_name, view_name FROM duckdb_views() WHERE NOT temporary AND NOT internal),
		sources AS (SELECT oid FROM named WHERE schema_name = $1 AND name = $2
			UNION SELECT objid FROM duckdb_dependencies() JOIN sources ON refobjid = oid)
		SELECT schema_name, name FROM named JOIN sources USING (oid)`, func(row engine.Row) error {
		source := mark{dialect.RelationName{Schema: row.Text(0), Name: row.Text(1)}, written}
		if source.table.Schema == schema.Models || schema.IsInternal(source.table.Schema) {
			source = storedFits
		}
		marks = append(marks, source)
		return nil
	}, engine.TextValue(r.Schema), engine.TextValue(r.Name))
	return marks, err
}

// number runs a query of one integer. It is 0 when there is no row.
func (s *Session) number(ctx context.Context, sql string, args ...engine.Value) (n int64, err error) {
	err = s.conn.EachRow(ctx, sql, func(row engine.Row) error {
		n = row.Int(0)
		return nil
	}, args...)
	return n, err
}
