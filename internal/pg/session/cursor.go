package session

import (
	"context"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgerr"
)

// Bits of DeclareCursorStmt.Options.
const (
	cursorBinary = 0x01
	cursorHold   = 0x20
)

func (s *Session) declare(ctx context.Context, p *portal) (result, error) {
	st := p.statement
	declare := st.parsed.Tree.GetDeclareCursorStmt()
	hold := declare.Options&cursorHold != 0
	if err := s.needBlock("DECLARE CURSOR"); err != nil && !hold {
		return result{}, err
	}
	if declare.Options&cursorBinary != 0 {
		return result{}, pgerr.Unsupported("BINARY cursors are not supported").WithHint("Ask for binary results when you bind the FETCH.")
	}
	if st.plan.writes() {
		return result{}, pgerr.Unsupported("a cursor's query must not change anything")
	}
	if err := s.checkPortalName(declare.Portalname); err != nil {
		return result{}, err
	}
	rows, err := s.runForResult(ctx, st.plan, p.args)
	if err != nil {
		return result{}, err
	}
	cursor := newPortal(st, p.args, nil)
	cursor.columns, cursor.hold, cursor.started, cursor.result = st.plan.resultColumns(), hold, true, rows
	s.portals[declare.Portalname] = cursor
	return result{tag: "DECLARE CURSOR"}, nil
}

func (s *Session) fetch(ctx context.Context, p *portal) (result, error) {
	fetch := p.statement.parsed.Tree.GetFetchStmt()
	cursor, err := s.findPortal("cursor", fetch.Portalname)
	if err != nil {
		return result{}, err
	}
	if err := s.start(ctx, cursor); err != nil {
		return result{}, err
	}
	rows := cursor.result.rows
	if rows == nil {
		return result{}, pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "portal %q has no rows", fetch.Portalname)
	}
	if fetch.Direction != pg.FetchDirection_FETCH_FORWARD || fetch.HowMany <= 0 {
		return result{}, pgerr.New(pgerrcode.ObjectNotInPrerequisiteState, "cursor can only scan forward")
	}
	if fetch.Ismove {
		moved, err := rows.send(ctx, nil, fetch.HowMany)
		return result{tag: "MOVE", counted: true, changed: moved}, err
	}
	return result{tag: "FETCH", counted: true, rows: rows, limit: fetch.HowMany}, nil
}

func (s *Session) closeCursor(_ context.Context, stmt *pg.ClosePortalStmt) (string, error) {
	if stmt.Portalname == "" {
		s.closeCursors()
		return "CLOSE CURSOR ALL", nil
	}
	_, err := s.findPortal("cursor", stmt.Portalname)
	s.ClosePortal(stmt.Portalname)
	return "CLOSE CURSOR", err
}

func (s *Session) closeCursors() {
	for name := range s.portals {
		s.ClosePortal(name)
	}
}
