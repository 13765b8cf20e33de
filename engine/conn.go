package engine

import (
	"context"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Conn is one connection, with its own transaction, settings and temporary tables.
type Conn struct {
	db     *DB
	handle duckdb.Connection
	stream *Rows // DuckDB streams one result at a time

	entered       int  // calls under way
	inTransaction bool // after a BEGIN through [Conn.Script]
	usesFile      bool // it has a share of DB.users
}

// DB returns the database that c belongs to.
func (c *Conn) DB() *DB { return c.db }

// Close rolls back what is open and disconnects.
func (c *Conn) Close() {
	if c.stream != nil {
		c.stream.Close()
	}
	duckdb.Disconnect(&c.handle)
	c.inTransaction = false
	c.releaseIfIdle()
}

// enter waits while [Conn.Compact] replaces the file, and keeps it from starting until leave.
func (c *Conn) enter(ctx context.Context) error {
	if c.entered == 0 && !c.usesFile {
		if c.db.users.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		c.usesFile = true
	}
	c.entered++
	return nil
}

func (c *Conn) leave() {
	c.entered--
	c.releaseIfIdle()
}

func (c *Conn) releaseIfIdle() {
	if c.usesFile && c.entered == 0 && !c.inTransaction && c.stream == nil {
		c.usesFile = false
		c.db.users.Release(1)
	}
}

// Exec runs one statement and returns the number of rows that it changed.
func (c *Conn) Exec(ctx context.Context, sql string, args ...Value) (int64, error) {
	stmt, err := c.Prepare(ctx, sql)
	if err != nil {
		return 0, err
	}
	defer stmt.Close()
	return stmt.Exec(ctx, args...)
}

// Script runs statements that take no parameters, up to the first that fails.
func (c *Conn) Script(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.runOnce(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// runOnce is quicker than [Conn.Exec], whose statement DuckDB plans twice. It returns the number of rows changed.
func (c *Conn) runOnce(ctx context.Context, sql string) (int64, error) {
	if !isText(sql) {
		return 0, errNotText
	}
	c.setStreamAside(ctx)
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	err := c.interruptible(ctx, func() error {
		if sql == "COMMIT" || sql == "ROLLBACK" {
			defer spare()()
			c.inTransaction = false
		}
		duckdb.Query(c.handle, sql, &result)
		err := resultError(&result)
		c.inTransaction = c.inTransaction || sql == "BEGIN" && err == nil
		return err
	})
	if err != nil {
		return 0, err
	}
	return int64(duckdb.RowsChanged(&result)), nil
}

// Query runs one statement and streams its rows.
func (c *Conn) Query(ctx context.Context, sql string, args ...Value) (*Rows, error) {
	stmt, err := c.Prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	return stmt.Query(ctx, args...)
}

// EachChunk runs a query and visits its chunks, each valid only during the call.
func (c *Conn) EachChunk(ctx context.Context, sql string, visit func(*Chunk) error, args ...Value) error {
	rows, err := c.Query(ctx, sql, args...)
	if err != nil {
		return err
	}
	return rows.Each(ctx, visit)
}

// EachRow runs a query and visits its rows.
func (c *Conn) EachRow(ctx context.Context, sql string, visit func(Row) error, args ...Value) error {
	return c.EachChunk(ctx, sql, func(chunk *Chunk) error {
		for i := range chunk.Len() {
			if err := visit(Row{chunk, i}); err != nil {
				return err
			}
		}
		return nil
	}, args...)
}

// Describe returns the columns of a relation, given as SQL for a FROM clause.
func (c *Conn) Describe(ctx context.Context, relation string) ([]Column, error) {
	stmt, err := c.Prepare(ctx, "SELECT * FROM "+relation)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	return stmt.Columns(), nil
}

// Insert appends a source's rows to a table, given as quoted SQL with an
// optional list of columns, and returns their number.
func (c *Conn) Insert(ctx context.Context, table string, source Source) (int64, error) {
	slot := c.db.Publish(source)
	defer slot.Close()
	return c.runOnce(ctx, "INSERT INTO "+table+" SELECT * FROM "+slot.SQL())
}

// setStreamAside reads the rest of an open stream into memory, since the next
// statement would silently end it.
func (c *Conn) setStreamAside(ctx context.Context) {
	if c.stream != nil {
		c.stream.readAhead(ctx)
	}
}

// interruptible runs a call into DuckDB that ends early when ctx does.
func (c *Conn) interruptible(ctx context.Context, call func() error) error {
	if err := c.enter(ctx); err != nil {
		return err
	}
	defer c.leave()
	if ctx.Done() == nil {
		return call()
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	stop := c.interruptAfter(ctx)
	err := call()
	if interrupted := stop(); interrupted && err != nil {
		return context.Cause(ctx)
	}
	return err
}

const interruptInterval = 10 * time.Millisecond

// interruptAfter interrupts DuckDB from the end of ctx until stop is called.
func (c *Conn) interruptAfter(ctx context.Context) (stop func() (interrupted bool)) {
	returned, quiet := make(chan struct{}), make(chan struct{})
	prevent := context.AfterFunc(ctx, func() {
		defer close(quiet)
		// DuckDB forgets an interrupt that comes just before a query starts.
		for {
			duckdb.Interrupt(c.handle)
			select {
			case <-returned:
				return
			case <-time.After(interruptInterval):
			}
		}
	})
	return func() bool {
		if prevent() {
			return false
		}
		close(returned)
		<-quiet // so that no interrupt hits the next statement
		return true
	}
}
