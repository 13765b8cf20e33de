package session

import (
	"context"
	"strconv"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// portal is a statement with its arguments: one that Bind made, a cursor, or a simple query.
type portal struct {
	statement *statement // nil once closed
	args      []engine.Value
	columns   []Column
	formats   []int16
	describe  bool // send a description before the rows
	hold      bool // a cursor that outlives its transaction
	committed bool // that transaction has committed

	started bool
	result  result
}

// result is what a statement has left to tell the client.
type result struct {
	tag     string
	counted bool // the number of rows follows the tag
	changed int64
	rows    *reader
	// limit bounds the rows taken from a reader that belongs to a cursor. It is negative for one of our own.
	limit int64
}

// reader hands out a query's rows in pieces of any size.
type reader struct {
	rows  *engine.Rows
	chunk *engine.Chunk
	next  int
	done  func()
}

func newPortal(st *statement, args []engine.Value, formats []int16) *portal {
	st.users++
	return &portal{statement: st, args: args, columns: st.Columns, formats: formats}
}

func (p *portal) close() {
	if p.statement == nil {
		return
	}
	if p.result.rows != nil && p.result.limit < 0 {
		p.result.rows.close()
	}
	p.statement.release()
	p.statement = nil
}

func (r *reader) close() {
	r.rows.Close()
	r.chunk = nil
	if r.done != nil {
		r.done()
	}
}

// send writes up to limit rows, or all when it is negative. A nil writer skips them.
func (r *reader) send(ctx context.Context, to RowWriter, limit int64) (sent int64, err error) {
	for sent != limit {
		if r.chunk == nil || r.next == r.chunk.Len() {
			r.next = 0
			if r.chunk, err = r.rows.Next(ctx); r.chunk == nil {
				return sent, err
			}
		}
		count := int64(r.chunk.Len() - r.next)
		if limit >= 0 {
			count = min(count, limit-sent)
		}
		if to != nil {
			if err := to.Write(r.chunk, r.next, r.next+int(count)); err != nil {
				return sent, err
			}
		}
		r.next += int(count)
		sent += count
	}
	return sent, nil
}

// Bind makes a portal. formats come back to the client with the portal's rows.
func (s *Session) Bind(ctx context.Context, name, statementName string, args []engine.Value, formats []int16) error {
	return s.guarded(ctx, func(ctx context.Context) error {
		if name == "" {
			s.ClosePortal("")
		}
		st, err := s.findStatement(statementName)
		if err != nil {
			return err
		}
		if err := s.checkPortalName(name); err != nil {
			return err
		}
		if len(args) != len(st.Params) {
			return pgerr.New(pgerrcode.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d", len(args), statementName, len(st.Params))
		}
		if err := s.refresh(ctx, st); err != nil {
			return err
		}
		s.portals[name] = newPortal(st, args, formats)
		return nil
	})
}

// Portal describes a portal's rows.
func (s *Session) Portal(name string) (columns []Column, formats []int16, err error) {
	p, err := s.findPortal("portal", name)
	if err != nil {
		s.Fail()
		return nil, nil, err
	}
	return p.columns, p.formats, nil
}

// Execute runs a portal, for at most maxRows rows unless that is 0.
func (s *Session) Execute(ctx context.Context, name string, maxRows int) (suspended bool, err error) {
	err = s.guarded(ctx, func(ctx context.Context) error {
		p, err := s.findPortal("portal", name)
		if err != nil {
			return err
		}
		var tag string
		if tag, suspended, err = s.execute(ctx, p, int64(maxRows)); err != nil {
			s.ClosePortal(name)
		} else if !suspended {
			s.client.Complete(tag)
		}
		return err
	})
	return suspended, err
}

// ClosePortal forgets a portal or cursor, if there is one of that name.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		delete(s.portals, name)
		p.close()
	}
}

func (s *Session) findPortal(kind, name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerrcode.InvalidCursorName, "%s %q does not exist", kind, name)
}

func (s *Session) checkPortalName(name string) error {
	if s.portals[name] != nil {
		return pgerr.New(pgerrcode.DuplicateCursor, "cursor %q already exists", name)
	}
	return nil
}

// endPortals closes the portals that do not outlive the transaction.
func (s *Session) endPortals(commit bool) {
	for name, p := range s.portals {
		if p.committed = p.hold && (commit || p.committed); !p.committed {
			s.ClosePortal(name)
		}
	}
}

func (s *Session) execute(ctx context.Context, p *portal, maxRows int64) (tag string, suspended bool, err error) {
	if p.started && s.tx.failed {
		return "", false, errAborted
	}
	if err := s.start(ctx, p); err != nil {
		return "", false, err
	}
	r := &p.result
	count := r.changed
	if r.rows != nil {
		limit := r.limit
		if maxRows > 0 && (limit < 0 || maxRows < limit) {
			limit = maxRows
		}
		writer, err := s.client.StartRows(p.columns, p.formats, p.describe)
		if err != nil {
			return "", false, err
		}
		if count, err = r.rows.send(ctx, writer, limit); err != nil {
			return "", false, err
		}
		if r.limit > 0 {
			r.limit -= count
		}
		if err := writer.Close(); err != nil {
			return "", false, err
		}
		suspended = maxRows > 0 && count == maxRows
	}
	if r.counted {
		return r.tag + " " + strconv.FormatInt(count, 10), suspended, nil
	}
	return r.tag, suspended, nil
}

// start runs a portal's statement, once.
func (s *Session) start(ctx context.Context, p *portal) (err error) {
	st := p.statement
	if p.started || st.parsed == nil {
		return nil
	}
	if err := s.ready(ctx, st, p.args); err != nil {
		return err
	}
	p.started, p.columns = true, st.Columns
	if command := s.command(st.parsed.Tree); command != nil {
		p.result, err = command(ctx, p)
	} else {
		p.result, err = s.runForResult(ctx, st.plan, p.args)
	}
	return err
}

func (s *Session) runForResult(ctx context.Context, p *plan, args []engine.Value) (result, error) {
	rows, changed, err := s.run(ctx, p, args)
	r := result{tag: p.Tag, counted: p.Counted, changed: changed, limit: -1}
	if rows == nil {
		p.releaseRows()
		return r, err
	}
	run := p.runs
	r.rows = &reader{rows: rows, done: func() {
		if p.runs == run { // otherwise the slots hold a later run's rows
			p.releaseRows()
		}
	}}
	return r, nil
}
