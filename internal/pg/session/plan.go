package session

import (
	"context"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// plan is a translated statement with the table functions that it calls.
type plan struct {
	*dialect.Plan
	calls     []*callSite
	stmt      *engine.Stmt            // nil for a statement that DuckDB can plan only when it runs
	lookups   map[string]*engine.Stmt // for [Session.findsRow]
	runs      int
	now       string // the SQL that stands for now(), if it is used
	transient bool   // as in [environment]
}

func (s *Session) plan(ctx context.Context, stmt *dialect.Statement, declared []pgtypes.Type) (*plan, error) {
	return (&environment{session: s}).plan(ctx, stmt, declared)
}

func (e *environment) plan(ctx context.Context, stmt *dialect.Statement, declared []pgtypes.Type) (p *plan, err error) {
	e.statement, e.declared = e.session.db.callInFrom(stmt), declared
	clockReads := e.session.clockReads
	translated, err := dialect.Translate(ctx, e.statement, e, declared)
	p = &plan{Plan: translated, calls: e.calls, transient: e.transient}
	if e.session.clockReads != clockReads {
		p.now = e.session.now(stmt)
	}
	// Staging keeps an upsert's rows, but not what its DO UPDATE asks of the session.
	if err == nil && p.transient && p.Staging != nil && p.Changes[0].Verb == dialect.Upserts {
		p.Staging = nil
	}
	// DuckDB plans DEFAULT VALUES only once, with the time that it is then.
	keepsTime := err == nil && p.now != "" && strings.Contains(p.SQL, " DEFAULT VALUES")
	if err == nil && p.SQL != "" && !p.ChangesSchema && len(p.Before) == 0 && !keepsTime {
		p.stmt, err = e.session.conn.Prepare(ctx, p.SQL)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	for _, site := range p.calls {
		if site.arguments != nil {
			p.Params = mergeTypes(p.Params, site.arguments.Params)
		}
	}
	return p, nil
}

// callInFrom reads SELECT f(…) as SELECT * FROM f(…), which is what people mean by it.
func (db *Database) callInFrom(stmt *dialect.Statement) *dialect.Statement {
	query := stmt.Tree.GetSelectStmt()
	if len(query.GetTargetList()) != 1 || query.FromClause != nil || query.WhereClause != nil ||
		query.WithClause != nil || query.IntoClause != nil || query.LimitCount != nil || query.LimitOffset != nil {
		return stmt
	}
	target := query.TargetList[0].GetResTarget()
	if target.Name != "" || db.tableFunction(target.Val.GetFuncCall()) == nil {
		return stmt
	}
	from := pg.MakeSimpleRangeFunctionNode([]*pg.Node{pg.MakeListNode([]*pg.Node{target.Val, {}})})
	return stmt.Inner(selectOf(allColumns(), from))
}

// mergeTypes fills the unknown types of a from b.
func mergeTypes(a, b []pgtypes.Type) []pgtypes.Type {
	merged := make([]pgtypes.Type, max(len(a), len(b)))
	copy(merged, b)
	for i, t := range a {
		if t.OID != 0 {
			merged[i] = t
		}
	}
	return merged
}

func (p *plan) writes() bool { return len(p.Writes) > 0 || p.ChangesSchema }

// resultColumns is nil exactly when the statement returns no rows.
func (p *plan) resultColumns() []Column {
	if !p.ReturnsRows {
		return nil
	}
	return append([]Column{}, p.Columns...)
}

// releaseRows lets go of what the table functions returned.
func (p *plan) releaseRows() {
	for _, site := range p.calls {
		site.slot.Set(engine.Empty(site.function.Columns))
	}
}

func (p *plan) close() {
	if p.stmt != nil {
		p.stmt.Close()
	}
	for _, stmt := range p.lookups {
		stmt.Close()
	}
	for _, site := range p.calls {
		site.slot.Close()
		if site.arguments != nil {
			site.arguments.close()
		}
	}
}

// run executes a plan. It returns rows if the statement has them, and otherwise the number changed.
func (s *Session) run(ctx context.Context, p *plan, args []engine.Value) (rows *engine.Rows, changed int64, err error) {
	if p.writes() {
		if err := s.mayChange(p.Tag, p.Writes...); err != nil {
			return nil, 0, err
		}
	}
	p.runs++
	// Functions come first, so that a fit commits at once even in CREATE TABLE AS.
	if !p.OnlyExplains {
		if err := s.runCalls(ctx, p, args); err != nil {
			return nil, 0, err
		}
	}
	for _, notice := range p.Notices {
		s.notify(noticeLevel, pgerr.New(pgerrcode.SuccessfulCompletion, "%s", notice))
	}
	switch {
	case p.writes() && !p.OnlyExplains:
		return s.change(ctx, p, args)
	case p.Before != nil: // copies for an EXPLAIN, which only a transaction takes away for certain
		if err := s.beginWrite(); err != nil {
			return nil, 0, err
		}
		return s.complete(ctx, p, args)
	case p.SQL == "":
		return nil, 0, nil
	}
	return s.runMain(ctx, p, args)
}

func (s *Session) runMain(ctx context.Context, p *plan, args []engine.Value) (rows *engine.Rows, changed int64, err error) {
	stmt := p.stmt
	if stmt == nil {
		if stmt, err = s.conn.Prepare(ctx, p.SQL); err != nil {
			return nil, 0, err
		}
		defer stmt.Close()
	}
	if p.ReturnsRows {
		rows, err = stmt.Query(ctx, args...)
	} else {
		changed, err = stmt.Exec(ctx, args...)
	}
	return rows, changed, err
}
