package engine

import (
	"context"
	"strconv"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgerr"
)

// Stmt is a prepared statement.
type Stmt struct {
	conn   *Conn
	handle duckdb.PreparedStatement
	params int
}

// Prepare plans exactly one statement without running it.
func (c *Conn) Prepare(ctx context.Context, sql string) (*Stmt, error) {
	if !isText(sql) {
		return nil, errNotText
	}
	c.setStreamAside(ctx)
	stmt := &Stmt{conn: c}
	err := c.interruptible(ctx, func() error {
		if duckdb.Prepare(c.handle, sql, &stmt.handle) != duckdb.StateSuccess {
			return translate(duckdb.PrepareError(stmt.handle))
		}
		return nil
	})
	if err != nil {
		stmt.Close()
		return nil, err
	}
	stmt.params = int(duckdb.NParams(stmt.handle))
	return stmt, nil
}

// Close frees the statement. Rows that came from it stay readable.
func (s *Stmt) Close() { duckdb.DestroyPrepare(&s.handle) }

// Columns describes the result. DuckDB loses all types, leaving one Invalid
// column, when it cannot infer a parameter's.
func (s *Stmt) Columns() []Column {
	columns := make([]Column, duckdb.PreparedStatementColumnCount(s.handle))
	for i := range columns {
		at := duckdb.IdxT(i)
		columns[i] = Column{duckdb.PreparedStatementColumnName(s.handle, at), takeType(duckdb.PreparedStatementColumnLogicalType(s.handle, at))}
	}
	return columns
}

// Exec runs the statement and returns the number of rows that it changed.
func (s *Stmt) Exec(ctx context.Context, args ...Value) (int64, error) {
	result, err := s.run(ctx, duckdb.ExecutePrepared, args)
	if err != nil {
		return 0, err
	}
	defer duckdb.DestroyResult(result)
	// CREATE TABLE AS reports its count only as a row.
	if duckdb.ResultStatementType(*result) == duckdb.StatementTypeCreate {
		chunk := duckdb.FetchChunk(*result)
		defer duckdb.DestroyDataChunk(&chunk)
		if chunk.Ptr == nil || duckdb.DataChunkGetSize(chunk) == 0 {
			return 0, nil
		}
		return readChunk(chunk, []Column{{Type: BigInt.Type()}}).Vector(0).Int(0), nil
	}
	return int64(duckdb.RowsChanged(result)), nil
}

// Query runs the statement. A SELECT is streamed; anything else has finished
// when Query returns.
func (s *Stmt) Query(ctx context.Context, args ...Value) (*Rows, error) {
	execute, streamed := duckdb.ExecutePrepared, duckdb.PreparedStatementType(s.handle) == duckdb.StatementTypeSelect
	if streamed {
		execute = duckdb.ExecutePreparedStreaming
	}
	if err := s.conn.enter(ctx); err != nil {
		return nil, err
	}
	defer s.conn.leave()
	result, err := s.run(ctx, execute, args)
	if err != nil {
		return nil, err
	}
	rows := &Rows{conn: s.conn, result: result, columns: make([]Column, duckdb.ColumnCount(result))}
	for i := range rows.columns {
		rows.columns[i] = Column{duckdb.ColumnName(result, duckdb.IdxT(i)), takeType(duckdb.ColumnLogicalType(result, duckdb.IdxT(i)))}
	}
	if streamed {
		s.conn.stream = rows
	}
	return rows, nil
}

type executor func(duckdb.PreparedStatement, *duckdb.Result) duckdb.State

func (s *Stmt) run(ctx context.Context, execute executor, args []Value) (*duckdb.Result, error) {
	s.conn.setStreamAside(ctx)
	if err := s.bind(args); err != nil {
		return nil, err
	}
	result := new(duckdb.Result)
	err := s.conn.interruptible(ctx, func() error {
		execute(s.handle, result)
		return resultError(result)
	})
	if err != nil {
		duckdb.DestroyResult(result)
		return nil, err
	}
	return result, nil
}

// bind gives $n or $pn the nth argument. Only the second form may skip numbers.
func (s *Stmt) bind(args []Value) error {
	if s.params > 0 {
		defer spare()()
	}
	for index := duckdb.IdxT(1); int(index) <= s.params; index++ {
		name := duckdb.ParameterName(s.handle, index)
		n, err := strconv.Atoi(strings.TrimPrefix(name, "p"))
		if err != nil || n < 1 || n > len(args) {
			return pgerr.New(pgerrcode.UndefinedParameter, "there is no parameter $%s", strings.TrimPrefix(name, "p"))
		}
		if !args[n-1].isText() {
			return errNotText
		}
		value := args[n-1].create()
		if value.Ptr == nil {
			return pgerr.Invalid("parameter $%d is not a value of its type", n)
		}
		duckdb.BindValue(s.handle, index, value)
		duckdb.DestroyValue(&value)
	}
	return nil
}
