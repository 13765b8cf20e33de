package session

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// checkReferences fails if a statement has broken a foreign key. It has inserted at most so many rows.
func (s *Session) checkReferences(ctx context.Context, inserted int64, changes ...dialect.Change) error {
	for _, change := range changes {
		for _, check := range change.Checks() {
			if s.tx.refers = true; check.Native {
				continue
			}
			from := firstNewRow + max(s.tx.journal.rowsAdded(check.Child)-inserted, 0)
			err := s.check(ctx, check, from)
			if _, missed := s.missed(mark{check.Parent, written}, mark{check.Child, rewritten}); missed && pgerr.HasCode(err, pgerrcode.ForeignKeyViolation) {
				if err = s.catchUp(ctx, true, anyCommit); err == nil {
					err = s.check(ctx, check, from)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

var parameter = regexp.MustCompile(`\$p(\d+)`)

// hasParents reports whether a statement has inserted one row whose parents are all there. It errs only towards false.
// Trials come one at a time and share their parents, so those that were found are remembered.
func (s *Session) hasParents(ctx context.Context, p *plan, args []engine.Value) (bool, error) {
	change := p.Changes[0]
	for _, check := range change.Checks() {
		sql := change.Parent(check.Reference)
		if s.tx.refers = true; sql == "" || check.Native || p.varies() || strings.HasPrefix(p.SQL, "WITH") {
			return false, nil
		}
		key := s.engineZone + sql
		for _, use := range parameter.FindAllStringSubmatch(sql, -1) {
			if n, _ := strconv.Atoi(use[1]); n > 0 && n <= len(args) {
				key += fmt.Sprintf("%#v", args[n-1])
			}
		}
		if s.tx.parents[key] {
			continue
		}
		if found, err := s.findsRow(ctx, p, sql, args); !found || err != nil {
			return false, err
		}
		if s.tx.parents == nil {
			s.tx.parents = map[string]bool{}
		}
		s.tx.parents[key] = true
	}
	return true, nil
}

// findsRow runs a query that stays prepared for as long as the plan does.
func (s *Session) findsRow(ctx context.Context, p *plan, sql string, args []engine.Value) (bool, error) {
	if p.lookups[sql] == nil {
		stmt, err := s.conn.Prepare(ctx, sql)
		if err != nil {
			return false, err
		}
		if p.lookups == nil {
			p.lookups = map[string]*engine.Stmt{}
		}
		p.lookups[sql] = stmt
	}
	rows, err := p.lookups[sql].Query(ctx, args...)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	count, err := rows.Finish(ctx)
	return count > 0, err
}

func (s *Session) check(ctx context.Context, check dialect.Check, from int64) error {
	return s.conn.EachRow(ctx, check.Orphan(from), func(row engine.Row) error {
		constraint := check.Child.Name + "_" + strings.Join(check.Columns, "_") + "_fkey"
		failure := pgerr.New(pgerrcode.ForeignKeyViolation, "insert or update on table %q violates foreign key constraint %q", check.Child.Name, constraint)
		failure.Detail = fmt.Sprintf("Key (%s)=(%s) is not present in table %q.", strings.Join(check.Columns, ", "), row.Text(0), check.Parent.Name)
		if check.Freed {
			failure.Message = fmt.Sprintf("update or delete on table %q violates foreign key constraint %q on table %q", check.Parent.Name, constraint, check.Child.Name)
			failure.Detail = fmt.Sprintf("Key (%s)=(%s) is still referenced from table %q.", strings.Join(check.ParentColumns, ", "), row.Text(0), check.Child.Name)
		}
		return failure
	})
}

// holdReferences checks foreign keys against what others have committed meanwhile,
// and keeps further commits from breaking them until release is called.
func (s *Session) holdReferences(ctx context.Context, marks map[mark]bool) (release func(), err error) {
	if !s.tx.refers {
		return func() {}, nil
	}
	checks, err := s.checksAtCommit(ctx, marks)
	lock := s.db.writers.references.RLocker()
	if slices.ContainsFunc(checks, func(c dialect.Check) bool { return c.Freed }) {
		lock = &s.db.writers.references
	}
	lock.Lock()
	if err != nil {
		return lock.Unlock, err
	}
	return lock.Unlock, s.checkAgain(ctx, checks, marks)
}

// checkAgain runs the checks that others' commits may have broken. Those count from the
// transaction's first snapshot, since starting over makes its changes again unchecked.
func (s *Session) checkAgain(ctx context.Context, checks []dialect.Check, marks map[mark]bool) (err error) {
	var all []mark
	for _, check := range checks {
		all = append(all, threats(check, marks)...)
	}
	if threat, missed := s.missed(all...); missed {
		if s.tx.journal.unrepeatable() != "" {
			return concurrentChange(threat)
		}
		if err := s.rebase(ctx); err != nil {
			return err
		}
		// Others may have renamed or dropped a child.
		if checks, err = s.checksAtCommit(ctx, marks); err != nil {
			return err
		}
	}
	for _, check := range checks {
		if _, threatened := s.db.writers.commits.since(s.tx.began, threats(check, marks)...); threatened && err == nil {
			err = s.check(ctx, check, firstNewRow)
		}
	}
	return err
}

// threats lists the changes by others that can break a check.
func threats(check dialect.Check, own map[mark]bool) []mark {
	marks := []mark{{check.Parent, freed}}
	if check.Freed {
		marks = []mark{{check.Child, written}}
	}
	if own[mark{check.Child, redefined}] { // others may know it by another name
		for m := range own {
			if m.kind == redefined {
				marks = append(marks, mark{m.table, written})
			}
		}
	}
	return marks
}

// checksAtCommit goes by the tables as they are now, since the transaction may have renamed or dropped some.
func (s *Session) checksAtCommit(ctx context.Context, marks map[mark]bool) (checks []dialect.Check, err error) {
	for m := range marks {
		if m.kind != written || m.table.Name == "" {
			continue
		}
		table, err := s.catalog.Relation(ctx, m.table.Schema, m.table.Name)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		for _, reference := range table.References {
			if reference.Child == m.table {
				checks = append(checks, dialect.Check{Reference: reference, OnlyNew: !marks[mark{m.table, rewritten}] && table.HasRowIDs()})
			}
			if reference.Parent == m.table && (marks[mark{m.table, freed}] || marks[mark{m.table, redefined}]) {
				checks = append(checks, dialect.Check{Reference: reference, Freed: true})
			}
		}
	}
	return checks, nil
}

// adviseOnOldKey is for an error of DuckDB's, which checks only the foreign keys of file format 1.
func adviseOnOldKey(err error) error {
	failure := pgerr.From(err, pgerrcode.InternalError)
	if message, _, cut := strings.Cut(failure.Message, " If this is an unexpected"); cut && failure.Code == pgerrcode.ForeignKeyViolation {
		failure.Message = message
		return failure.WithHint("A foreign key from an earlier version of catdb also counts rows that this transaction has deleted. Commit those first, or make the referring table again.")
	}
	return err
}
