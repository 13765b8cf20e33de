package engine

import (
	"fmt"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Scalar is a SQL function written in Go. Scalars of one name are overloads.
type Scalar struct {
	Name   string
	Params []Type
	Result Type
	// Volatile marks a result that depends on more than the arguments.
	Volatile bool
	// TakesNull stops DuckDB from answering NULL itself to a constant NULL argument.
	TakesNull bool
	// Run sets one row of out for each row of args, which may hold NULLs either
	// way. DuckDB calls it from several threads at once.
	Run func(args *Chunk, out *Vector) error
}

type registeredScalar struct {
	Scalar
	columns []Column
}

func (s *registeredScalar) call(input duckdb.DataChunk, output duckdb.Vector) error {
	args := readChunk(input, s.columns)
	return s.Run(args, viewVector(output, &s.Result, args.Len()))
}

func (c *Conn) registerScalars(scalars []Scalar) error {
	overloads := map[string][]Scalar{}
	for _, scalar := range scalars {
		overloads[scalar.Name] = append(overloads[scalar.Name], scalar)
	}
	for name, scalars := range overloads {
		set := duckdb.CreateScalarFunctionSet(name)
		for _, scalar := range scalars {
			scalar.addTo(set)
		}
		state := duckdb.RegisterScalarFunctionSet(c.handle, set)
		duckdb.DestroyScalarFunctionSet(&set)
		if state != duckdb.StateSuccess {
			return fmt.Errorf("could not register function %s", name)
		}
	}
	return nil
}

func (s Scalar) addTo(set duckdb.ScalarFunctionSet) {
	function := duckdb.CreateScalarFunction()
	defer duckdb.DestroyScalarFunction(&function)
	registered := &registeredScalar{Scalar: s}
	for _, param := range s.Params {
		registered.columns = append(registered.columns, Column{Type: param})
		param.withLogical(func(t duckdb.LogicalType) { duckdb.ScalarFunctionAddParameter(function, t) })
	}
	s.Result.withLogical(func(t duckdb.LogicalType) { duckdb.ScalarFunctionSetReturnType(function, t) })
	if s.Volatile {
		duckdb.ScalarFunctionSetVolatile(function)
	}
	if s.TakesNull {
		duckdb.ScalarFunctionSetSpecialHandling(function)
	}
	duckdb.ScalarFunctionSetName(function, s.Name)
	duckdb.ScalarFunctionSetExtraInfo(function, lend(registered), releaseCallback)
	duckdb.ScalarFunctionSetFunction(function, scalarCallback)
	duckdb.AddScalarFunctionToSet(set, function)
}
