package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
)

// maxCallDepth bounds functions that call functions through their SELECT arguments.
const maxCallDepth = 8

// callSite is where a statement calls a table function. The statement is
// planned over an empty slot, which is filled each time it runs.
type callSite struct {
	function  *Function
	constants map[string]argument
	computed  []Param
	arguments *plan // one row, with a column for each computed parameter; nil if there is none
	slot      *engine.Slot
}

// TableFunction implements [dialect.Env].
func (e *environment) TableFunction(ctx context.Context, call *pg.FuncCall) (*dialect.Relation, error) {
	function := e.session.db.tableFunction(call)
	if function == nil {
		return e.session.catalog.TableFunction(ctx, call)
	}
	given, values, err := function.match(call.Args)
	if err != nil {
		return nil, err
	}
	site := &callSite{function: function, constants: map[string]argument{}}
	var expressions []*pg.Node
	for i, param := range given {
		if constant, ok := constantOf(values[i], param.Kind); ok {
			site.constants[param.Name] = constant
		} else {
			site.computed, expressions = append(site.computed, param), append(expressions, castOf(values[i], param.Kind.pgType()))
		}
	}
	if expressions != nil {
		inner := &environment{session: e.session}
		if site.arguments, err = inner.plan(ctx, e.statement.Inner(selectOf(expressions)), e.declared); err != nil {
			return nil, function.advise(err)
		}
	}
	site.slot = e.session.db.engine.Publish(engine.Empty(function.Columns))
	e.calls = append(e.calls, site)
	return &dialect.Relation{Name: function.Name, Kind: dialect.Virtual, SQL: site.slot.SQL(), Columns: pgColumns(function.Columns)}, nil
}

// advise answers the slips that people bring from R and Python.
func (f *Function) advise(err error) error {
	switch failure := pgerr.From(err, pgerrcode.InternalError); {
	case failure.Code == pgerrcode.UndefinedColumn || failure.Code == pgerrcode.UndefinedTable:
		return failure.WithHint("Write name => 'value', with => and single quotes. The arguments of %s cannot refer to the query's columns.", f.Name)
	case strings.HasPrefix(failure.Message, "malformed array"):
		return failure.WithHint("Write a list as ARRAY['a', 'b'].")
	}
	return err
}

func (db *Database) tableFunction(call *pg.FuncCall) *Function {
	names := call.GetFuncname()
	if len(names) == 0 || len(names) > 2 || len(names) == 2 && names[0].GetString_().GetSval() != "public" {
		return nil
	}
	return db.functions[names[len(names)-1].GetString_().GetSval()]
}

// runCalls runs the table functions of a plan and leaves their rows in its slots.
func (s *Session) runCalls(ctx context.Context, p *plan, args []engine.Value) error {
	if len(p.calls) > 0 && s.callDepth == maxCallDepth {
		return pgerr.New(pgerrcode.StatementTooComplex, "functions nest more than %d levels deep", maxCallDepth)
	}
	s.callDepth++
	defer func() { s.callDepth-- }()
	for _, site := range p.calls {
		if err := s.runCall(ctx, site, args); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) runCall(ctx context.Context, site *callSite, args []engine.Value) error {
	if site.function.Writes {
		if err := s.mayWrite(site.function.Name + "()"); err != nil {
			return err
		}
	}
	if err := s.catchUp(ctx, s.tx.writing && !site.function.Writes, storedFits); err != nil {
		return err
	}
	s.tx.writing = s.tx.writing || site.function.Writes
	call := &Call{session: s, function: site.function, args: maps.Clone(site.constants)}
	defer func() {
		for _, p := range call.plans {
			p.close()
		}
	}()
	if site.arguments != nil {
		if err := s.evaluate(ctx, site.arguments, args, func(row engine.Row) error { return call.read(site.computed, row) }); err != nil {
			return err
		}
	}
	for _, param := range site.function.Params {
		if param.Required && !call.Has(param.Name) {
			return pgerr.Invalid("%s needs the argument %s", site.function.Name, param.Name)
		}
	}
	ctx, done := s.db.engine.Watch(ctx, engine.GoCode)
	defer done()
	source, err := site.function.Run(ctx, call)
	if err != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return pgerr.From(err, pgerrcode.InvalidParameterValue)
	}
	// DuckDB would read memory of one type as another.
	if !slices.EqualFunc(source.Columns(), site.function.Columns, func(a, b engine.Column) bool { return a.Type.Equal(b.Type) }) {
		return fmt.Errorf("%s returned other columns than it declares", site.function.Name)
	}
	site.slot.Set(source)
	return nil
}

// evaluate runs a query of the session's own making.
func (s *Session) evaluate(ctx context.Context, p *plan, args []engine.Value, visit func(engine.Row) error) error {
	if err := s.catchUpReading(ctx, p.Reads...); err != nil {
		return err
	}
	rows, _, err := s.run(ctx, p, args)
	if err != nil {
		return err
	}
	return rows.Each(ctx, func(chunk *engine.Chunk) error { return visit(engine.Row{Chunk: chunk}) })
}
