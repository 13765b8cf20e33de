package engine

import (
	"errors"
	"fmt"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Source supplies rows from Go to SQL.
type Source interface {
	Columns() []Column
	// Len estimates the number of rows for the planner. It is 0 when unknown.
	Len() int
	// Scan starts a reading. A query may start several.
	Scan() Scan
}

// Scan fills the vectors of out that are not nil with up to [ChunkRows] rows
// and returns their number, which is 0 only at the end.
type Scan func(out *Chunk) (int, error)

// Table is a source that SQL reads as the table function Name().
type Table struct {
	Name   string
	Source Source
}

// slotFunction reads a slot. Slots belong to all connections, so users' SQL
// must never reach this function.
const slotFunction = "catdb_rows"

// Slot is a place in a query for a source. The source may be replaced between
// runs of a prepared statement, by one with the same columns.
type Slot struct {
	db     *DB
	id     int64
	source atomic.Pointer[Source]
}

// Publish makes a source readable until the slot is closed.
func (db *DB) Publish(source Source) *Slot {
	slot := &Slot{db: db, id: db.lastSlot.Add(1)}
	slot.Set(source)
	db.slots.Store(slot.id, slot)
	return slot
}

// SQL returns the text to put in a FROM clause.
func (s *Slot) SQL() string { return fmt.Sprintf("%s(%d)", slotFunction, s.id) }

// Set replaces the source.
func (s *Slot) Set(source Source) { s.source.Store(&source) }

// Close withdraws the slot. Queries that have started are not affected.
func (s *Slot) Close() { s.db.slots.Delete(s.id) }

type slotFinder func(duckdb.BindInfo) (*Slot, error)

func (db *DB) findSlot(info duckdb.BindInfo) (*Slot, error) {
	id := duckdb.BindGetParameter(info, 0)
	defer duckdb.DestroyValue(&id)
	slot, ok := db.slots.Load(duckdb.GetInt64(id))
	if !ok {
		return nil, errors.New("the rows that this query reads are gone")
	}
	return slot.(*Slot), nil
}

func (c *Conn) registerTables(tables []Table) error {
	err := c.registerTable(slotFunction, []Type{BigInt.Type()}, c.db.findSlot)
	for _, table := range tables {
		slot := &Slot{}
		slot.Set(table.Source)
		err = errors.Join(err, c.registerTable(table.Name, nil, func(duckdb.BindInfo) (*Slot, error) { return slot, nil }))
	}
	return err
}

func (c *Conn) registerTable(name string, params []Type, find slotFinder) error {
	function := duckdb.CreateTableFunction()
	defer duckdb.DestroyTableFunction(&function)
	duckdb.TableFunctionSetName(function, name)
	for _, param := range params {
		param.withLogical(func(t duckdb.LogicalType) { duckdb.TableFunctionAddParameter(function, t) })
	}
	duckdb.TableFunctionSetExtraInfo(function, lend(find), releaseCallback)
	duckdb.TableFunctionSetBind(function, bindCallback)
	duckdb.TableFunctionSetInit(function, initCallback)
	duckdb.TableFunctionSetFunction(function, scanCallback)
	duckdb.TableFunctionSupportsProjectionPushdown(function, true)
	if duckdb.RegisterTableFunction(c.handle, function) != duckdb.StateSuccess {
		return fmt.Errorf("could not register table function %s", name)
	}
	return nil
}

// bindSource only describes: it also runs for prepare, EXPLAIN and CREATE VIEW.
func bindSource(info duckdb.BindInfo) error {
	slot, err := lent[slotFinder](duckdb.BindGetExtraInfo(info))(info)
	if err != nil {
		return err
	}
	source := *slot.source.Load()
	for _, column := range source.Columns() {
		column.Type.withLogical(func(t duckdb.LogicalType) { duckdb.BindAddResultColumn(info, column.Name, t) })
	}
	if rows := source.Len(); rows > 0 {
		duckdb.BindSetCardinality(info, duckdb.IdxT(rows), false)
	}
	duckdb.BindSetBindData(info, lend(slot), releaseCallback)
	return nil
}

type runningScan struct {
	scan    Scan
	columns []Column
	wanted  []duckdb.IdxT // the source's column for each of the output's
}

func startScan(info duckdb.InitInfo) {
	source := *lent[*Slot](duckdb.InitGetBindData(info)).source.Load()
	running := &runningScan{scan: source.Scan(), columns: source.Columns()}
	for i := range duckdb.InitGetColumnCount(info) {
		running.wanted = append(running.wanted, duckdb.InitGetColumnIndex(info, i))
	}
	duckdb.InitSetInitData(info, lend(running), releaseCallback)
}

func (s *runningScan) fill(output duckdb.DataChunk) error {
	chunk := &Chunk{vectors: make([]*Vector, len(s.columns))}
	for i, column := range s.wanted {
		// count(*) asks for a column that does not exist.
		if column < duckdb.IdxT(len(s.columns)) {
			chunk.vectors[column] = viewVector(duckdb.DataChunkGetVector(output, duckdb.IdxT(i)), &s.columns[column].Type, ChunkRows)
		}
	}
	rows, err := s.scan(chunk)
	if err == nil {
		duckdb.DataChunkSetSize(output, duckdb.IdxT(rows))
	}
	return err
}
