package session

import (
	"context"
	"slices"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/catalog"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// Description is what a statement takes and returns.
type Description struct {
	Params  []pgtypes.Type
	Columns []Column // nil when it returns no rows
}

// statement is a parsed statement, shared by its name and its portals.
type statement struct {
	parsed *dialect.Statement // nil for an empty query
	Description
	// described is set once the client may know the description, which then cannot change.
	described bool
	plan      *plan
	planned   planKey
	users     int
}

// planKey is everything that a plan depends on.
type planKey struct {
	catalog  catalog.Version
	settings int
}

func (st *statement) release() {
	if st.users--; st.users == 0 {
		st.dropPlan()
	}
}

func (st *statement) dropPlan() {
	if st.plan != nil {
		st.plan.close()
		st.plan = nil
	}
}

// Prepare parses and plans a statement. A parameter type of 0 is inferred.
func (s *Session) Prepare(ctx context.Context, name, sql string, paramOIDs []uint32) error {
	return s.guarded(ctx, func(ctx context.Context) error {
		if name == "" {
			s.CloseStatement("")
		}
		parsed, err := dialect.Parse(sql)
		if err != nil {
			return err
		}
		if len(parsed) > 1 {
			return pgerr.New(pgerrcode.SyntaxError, "cannot insert multiple commands into a prepared statement")
		}
		st := &statement{}
		if len(parsed) == 1 {
			st.parsed = parsed[0]
		}
		for i, oid := range paramOIDs {
			t, known := pgtypes.ByOID(oid)
			if !known && oid != 0 {
				return pgerr.New(pgerrcode.UndefinedObject, "type %d of parameter $%d does not exist", oid, i+1)
			}
			if !known || t.Is(pgtypes.Unknown) {
				t = pgtypes.Type{}
			}
			st.Params = append(st.Params, t)
		}
		return s.register(ctx, name, st)
	})
}

func (s *Session) register(ctx context.Context, name string, st *statement) error {
	if s.statements[name] != nil {
		return pgerr.New(pgerrcode.DuplicatePreparedStatement, "prepared statement %q already exists", name)
	}
	if err := s.refresh(ctx, st); err != nil {
		st.dropPlan()
		return err
	}
	for i, t := range st.Params {
		if t.OID == 0 {
			st.Params[i] = pgtypes.Text
		}
	}
	st.described = true
	st.users++
	s.statements[name] = st
	return nil
}

// Statement describes a prepared statement.
func (s *Session) Statement(ctx context.Context, name string) (description Description, err error) {
	err = s.guarded(ctx, func(context.Context) error {
		st, err := s.findStatement(name)
		if err == nil {
			description = st.Description
		}
		return err
	})
	return description, err
}

// CloseStatement forgets a prepared statement, if there is one of that name.
func (s *Session) CloseStatement(name string) {
	if st := s.statements[name]; st != nil {
		delete(s.statements, name)
		st.release()
	}
}

func (s *Session) findStatement(name string) (*statement, error) {
	if st := s.statements[name]; st != nil {
		return st, nil
	}
	return nil, pgerr.New(pgerrcode.InvalidSQLStatementName, "prepared statement %q does not exist", name)
}

// refresh brings a statement's plan and description up to date.
func (s *Session) refresh(ctx context.Context, st *statement) error {
	if st.parsed == nil {
		return nil
	}
	if s.tx.failed && !endsFailure(st.parsed.Tree) {
		return errAborted
	}
	if s.role() == "" {
		return pgerr.New(pgerrcode.InvalidAuthorizationSpecification, "user %q was removed", s.user)
	}
	query := st.parsed
	if declare := query.Tree.GetDeclareCursorStmt(); declare != nil {
		query = query.Inner(declare.Query)
	} else if s.command(query.Tree) != nil {
		columns, err := s.commandColumns(query.Tree)
		st.Columns = columns
		return err
	}
	if err := s.beginQuery(ctx); err != nil {
		return err
	}
	key := planKey{s.catalog.Version(), s.settings.version()}
	if st.plan != nil && st.planned == key && (st.plan.now == "" || st.plan.now == s.now(query)) {
		return nil
	}
	p, err := s.plan(ctx, query, st.Params)
	if err != nil {
		return err
	}
	if query == st.parsed {
		if st.described && !slices.Equal(st.Columns, p.resultColumns()) {
			p.close()
			return pgerr.Unsupported("cached plan must not change result type")
		}
		st.Columns = p.resultColumns()
	}
	st.dropPlan()
	st.plan, st.planned, st.Params = p, key, mergeTypes(st.Params, p.Params)
	return nil
}
