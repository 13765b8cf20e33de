package session

import (
	"context"
	"math"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// change runs a plan that writes, and puts it in the journal. It returns rows if the statement has them.
func (s *Session) change(ctx context.Context, p *plan, args []engine.Value) (rows *engine.Rows, changed int64, err error) {
	if err := s.tx.history.Add(p.Plan); err != nil {
		return nil, 0, err
	}
	if err := s.beginWrite(); err != nil {
		return nil, 0, err
	}
	if p.ChangesSchema {
		defer s.catalog.SchemaChanged()
	}
	st := &step{tag: strings.TrimSuffix(p.Tag, " 0"), zone: s.engineZone, marks: p.marks(), sequences: p.Sequences}
	switch table, fills := p.Fills(); {
	case !p.ChangesSchema && !slices.ContainsFunc(p.Changes, func(c dialect.Change) bool { return !c.OnlyAdds() }):
		rows, changed, err = s.addRows(ctx, p, args, st)
	case fills && p.Changes == nil:
		changed, err = s.fillTable(ctx, p, args, st, table)
	default:
		rows, changed, err = s.rewrite(ctx, p, args, st)
	}
	switch {
	case err != nil:
		err = adviseOnOldKey(err)
	case !p.isOneChange():
		err = s.checkReferences(ctx, math.MaxInt64, p.Changes...)
	case changed > 0:
		s.tx.unlogged = slices.DeleteFunc(s.tx.unlogged, func(key string) bool { return slices.Contains(p.Sequences, key) })
		var whole bool
		if whole, err = s.hasParents(ctx, p, args); err == nil && !whole {
			err = s.checkReferences(ctx, changed, p.Changes...)
		}
	}
	if err != nil && rows != nil {
		rows.Close()
		rows = nil
	}
	return rows, changed, err
}

// isOneChange reports a single INSERT, UPDATE or DELETE, whose count is that of the rows it changed.
func (p *plan) isOneChange() bool {
	return len(p.Changes) == 1 && p.Counted && p.Tag != "SELECT" && !p.ChangesSchema
}

// varies reports whether the same statement over the same tables may give other values.
// Any query may: DuckDB's threads decide which rows a LIMIT takes, and the order of a sum.
func (p *plan) varies() bool {
	return p.Varies || p.transient || len(p.calls) > 0 || p.Reads != nil
}

func (p *plan) marks() (marks []mark) {
	for _, change := range p.Changes {
		marks = append(marks, marksOf(change)...)
	}
	for _, name := range p.Writes {
		if !p.ChangesSchema {
			break
		}
		marks = append(marks, mark{name, written}, mark{name, rewritten})
		if p.Redefines() {
			marks = append(marks, mark{name, redefined})
		}
		if name.Schema != dialect.TempSchema {
			marks = append(marks, definitionOf(name.Name), anyDefinition)
		}
	}
	return marks
}

func marksOf(change dialect.Change) []mark {
	table := change.Table.FullName()
	marks := []mark{{table, written}}
	if !change.OnlyAdds() {
		marks = append(marks, mark{table, rewritten})
	}
	if slices.ContainsFunc(change.Checks(), func(c dialect.Check) bool { return c.Freed }) {
		marks = append(marks, mark{table, freed})
	}
	return marks
}

// complete runs a plan to its end. It counts the rows that it returned, or else changed.
func (s *Session) complete(ctx context.Context, p *plan, args []engine.Value) (rows *engine.Rows, count int64, err error) {
	if err := s.conn.Script(ctx, p.Before...); err != nil || p.SQL == "" {
		return nil, 0, err
	}
	if rows, count, err = s.runMain(ctx, p, args); rows != nil {
		count, err = rows.Finish(ctx)
	}
	if err == nil {
		err = s.conn.Script(ctx, p.After...)
	}
	if err == nil && p.Refills != nil { // inserts do not wait, so one may have come just before
		if added, missed := s.missed(mark{p.Refills.FullName(), written}); missed {
			err = concurrentChange(added)
		}
	}
	return rows, count, err
}

// repeating returns what runs a plan's SQL again, and expects the same count of a single change.
func (s *Session) repeating(p *plan, args []engine.Value, count int64) func(context.Context) error {
	again := &plan{Plan: p.Plan}
	return func(ctx context.Context) error {
		rows, now, err := s.complete(ctx, again, args)
		if rows != nil {
			rows.Close()
		}
		if err == nil && again.isOneChange() && now != count {
			return concurrentChange(mark{table: again.Changes[0].Table.FullName()})
		}
		return err
	}
}

// addRows runs a statement that only inserts, or only moves sequences.
func (s *Session) addRows(ctx context.Context, p *plan, args []engine.Value, st *step) (rows *engine.Rows, count int64, err error) {
	if !p.isOneChange() {
		return s.recordByDifference(ctx, p, args, st)
	}
	if rows, count, err = s.complete(ctx, p, args); err != nil {
		return rows, 0, err
	}
	if !p.varies() && p.Changes[0].Verb == dialect.Inserts {
		st.run = s.repeating(p, args, count)
	}
	s.noteRows(st, p.Changes[0].Table, count)
	return rows, count, nil
}

// noteRows puts in the journal that a table has just gained rows.
func (s *Session) noteRows(st *step, table *dialect.Relation, rows int64) {
	st.into, st.rows = table, rows
	switch {
	case rows == 0:
	case table.HasRowIDs():
		s.tx.journal.addRows(st)
	default: // its rows cannot be found again
		st.into = nil
		s.tx.journal.add(st)
	}
}

// fillTable runs CREATE TABLE AS, which the journal has as an empty table and its rows.
func (s *Session) fillTable(ctx context.Context, p *plan, args []engine.Value, st *step, name dialect.RelationName) (int64, error) {
	_, count, err := s.complete(ctx, p, args)
	if err != nil {
		return 0, err
	}
	table := &dialect.Relation{Schema: name.Schema, Name: name.Name, SQL: dialect.StoredName(name.Schema, name.Name)}
	var columns []string
	err = s.conn.EachRow(ctx, "SELECT column_name, column_type FROM (DESCRIBE "+table.SQL+")", func(row engine.Row) error {
		table.Columns, columns = append(table.Columns, Column{Name: row.Text(0)}), append(columns, engine.Ident(row.Text(0))+" "+row.Text(1))
		return nil
	})
	create := "CREATE TABLE "
	if name.Schema == dialect.TempSchema {
		create = "CREATE TEMPORARY TABLE "
	}
	st.run = func(ctx context.Context) error {
		return s.conn.Script(ctx, create+table.SQL+" ("+strings.Join(columns, ", ")+")")
	}
	s.tx.journal.add(st)
	s.tx.journal.defines = true
	s.noteRows(&step{tag: st.tag, marks: []mark{{name, written}}}, table, count)
	return count, err
}

// rewrite runs a statement that changes existing rows, or definitions.
func (s *Session) rewrite(ctx context.Context, p *plan, args []engine.Value, st *step) (rows *engine.Rows, count int64, err error) {
	j := &s.tx.journal
	varies := p.varies() && (p.Changes != nil || p.Redefines())
	// Outside a block only a foreign key is likely to need the step again.
	staged := p.Staging != nil && varies && (s.tx.explicit || p.Changes[0].Table.References != nil)
	if err := s.settleFor(ctx, p); err != nil {
		return nil, 0, err
	}
	j.rewrites, s.tx.parents = true, nil
	if s.tx.explicit && p.needsDifference() {
		return s.recordByDifference(ctx, p, args, st)
	}
	if staged {
		if p, err = s.stage(ctx, p, args, st); err != nil {
			st.discard()
			return nil, 0, err
		}
	}
	if rows, count, err = s.complete(ctx, p, args); err == nil && p.Restarts != nil {
		st.restarted, err = s.restartSequences(ctx, p.Restarts)
	}
	if err != nil {
		st.discard()
		return rows, 0, err
	}
	if staged || !varies {
		st.run = s.repeating(p, args, count)
	}
	st.rows = count
	st.dependOn(p, staged)
	j.add(st)
	j.defines = j.defines || p.ChangesSchema
	j.makesSequences = j.makesSequences || p.MakesSequences
	return rows, count, nil
}

// dependOn notes which of others' changes would alter the result of running a plan again.
func (st *step) dependOn(p *plan, staged bool) {
	for _, name := range p.Writes {
		if name.Name == "" && p.Drops() { // IF EXISTS would drop a schema that has since been made
			st.needs = append(st.needs, mark{name, written})
		}
	}
	for _, r := range p.Reads {
		if p.Changes == nil {
			st.needs = append(st.needs, mark{r.FullName(), redefined})
		}
	}
	for _, change := range p.Changes {
		added := mark{change.Table.FullName(), written}
		switch {
		case change.Verb == dialect.Inserts:
		case !p.isOneChange() || change.Verb == dialect.Upserts:
			st.needs = append(st.needs, added)
		case !staged:
			st.doubts = append(st.doubts, added) // and then its count differs
		}
	}
}

// settleFor keeps the owed rows of the tables that a statement involves, before it can change them.
func (s *Session) settleFor(ctx context.Context, p *plan) error {
	j := &s.tx.journal
	var tables []dialect.RelationName
	for _, change := range p.Changes {
		tables = append(tables, change.Table.FullName())
		for _, reference := range change.Table.References {
			if reference.Native {
				tables = append(tables, reference.Child, reference.Parent)
			}
		}
	}
	if p.Redefines() {
		for table := range j.adding {
			if !slices.Contains(p.Writes, table) && !slices.Contains(p.Writes, dialect.RelationName{Schema: table.Schema}) {
				continue
			}
			if owed := j.owedTo(table); owed != nil && p.Drops() {
				owed.discard()
			}
			tables = append(tables, table)
		}
	}
	for _, table := range tables {
		if err := s.keepOwed(ctx, table); err != nil {
			return err
		}
		delete(j.adding, table)
	}
	return nil
}

// writeDirectly runs and records a change that is not a plan's. It has to give the same result each time.
func (s *Session) writeDirectly(ctx context.Context, tag string, run func(context.Context) error, marks ...mark) error {
	if err := s.beginWrite(); err != nil {
		return err
	}
	s.tx.journal.add(&step{tag: tag, run: run, marks: marks})
	return run(ctx)
}

func cannotUndo(tag string) error {
	failure := pgerr.Unsupported("cannot undo part of this transaction").WithHint("ROLLBACK the whole transaction.")
	failure.Detail = "The " + tag + " before the savepoint cannot be made again with the same values."
	return failure
}
