package session

import (
	"context"
	"errors"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// Call is one run of a [Function]. An argument that was omitted or NULL reads as its zero value.
type Call struct {
	session  *Session
	function *Function
	args     map[string]argument
	plans    []*plan // behind the relations handed out
}

// Has reports whether an argument was given and is not NULL.
func (c *Call) Has(name string) bool {
	_, ok := c.args[name]
	return ok
}

// Text returns a TextArg.
func (c *Call) Text(name string) string { return c.args[name].text }

// Int returns an IntArg.
func (c *Call) Int(name string) int64 { return c.args[name].integer }

// Float returns a FloatArg.
func (c *Call) Float(name string) float64 { return c.args[name].number }

// Bool returns a BoolArg.
func (c *Call) Bool(name string) bool { return c.args[name].flag }

// Texts returns a TextsArg.
func (c *Call) Texts(name string) []string { return c.args[name].texts }

// Floats returns a FloatsArg.
func (c *Call) Floats(name string) []float64 { return c.args[name].numbers }

// Conn returns the caller's connection, for reading. Changes go through [Call.Write].
func (c *Call) Conn() *engine.Conn { return c.session.conn }

// Columns returns those of the function's result.
func (c *Call) Columns() []engine.Column { return c.function.Columns }

// User returns the caller's name.
func (c *Call) User() string { return c.session.user }

// Setting returns a run-time parameter, or "" if there is none of that name.
func (c *Call) Setting(name string) string { return c.session.settings.get(name) }

// NeedAdmin fails unless the caller is an admin.
func (c *Call) NeedAdmin(what string) error { return c.session.needAdmin(what) }

// RunFunctions runs the table functions that a statement calls, but not the statement.
// check sees their names first, and may refuse.
func (c *Call) RunFunctions(ctx context.Context, sql string, check func(names []string) error) error {
	statements, err := dialect.Parse(sql)
	if err != nil {
		return err
	}
	if len(statements) != 1 || c.session.command(statements[0].Tree) != nil {
		return pgerr.Invalid("give one query, CREATE TABLE AS or INSERT")
	}
	p, err := c.session.plan(ctx, statements[0], nil)
	if err != nil {
		return err
	}
	defer p.close()
	if err := check(p.functionNames()); err != nil {
		return err
	}
	return c.session.runCalls(ctx, p, nil)
}

// functionNames lists the plan's calls, with those in their arguments.
func (p *plan) functionNames() (names []string) {
	if p == nil {
		return nil
	}
	for _, site := range p.calls {
		names = append(append(names, site.function.Name), site.arguments.functionNames()...)
	}
	return names
}

// Notice tells the client something at once. It may be called from any goroutine.
func (c *Call) Notice(format string, args ...any) {
	c.session.notify(noticeLevel, pgerr.New(pgerrcode.SuccessfulCompletion, format, args...))
}

// InTransaction reports whether [Call.Write] would join the caller's transaction.
func (c *Call) InTransaction() bool { return c.session.tx.open }

// Write makes changes whole or not at all. They are committed at once, unless
// the caller's transaction already holds changes or a snapshot: pandas and
// psycopg open transactions unasked, and never commit a SELECT.
// Until that transaction ends, change may be run again, and has to do the same.
func (c *Call) Write(ctx context.Context, change func(context.Context, *engine.Conn) error) error {
	s := c.session
	joins, writes := s.tx.open, s.tx.writes
	err := s.writeDirectly(ctx, c.function.Name, func(ctx context.Context) error { return change(ctx, s.conn) }, storedFits)
	if err == nil {
		err = context.Cause(ctx)
	}
	if joins {
		if err == nil && s.tx.explicit {
			c.Notice("%s is part of the open transaction, and is lost unless you COMMIT", c.function.Name)
		}
		return err
	}
	s.tx.writes = writes
	return errors.Join(err, s.closeEngineTransaction(err == nil))
}

// AtEnd runs f once what the caller has written is committed or rolled back.
func (c *Call) AtEnd(f func()) {
	if !c.session.tx.open {
		f()
		return
	}
	c.session.tx.atEnd = append(c.session.tx.atEnd, f)
}
