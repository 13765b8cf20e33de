package session

import (
	"context"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// Function is a SQL table function that runs in Go, on the caller's connection.
type Function struct {
	Name    string
	Summary string
	Params  []Param
	// Columns are fixed, so that a call can be described without running it.
	Columns []engine.Column
	// ColumnsOf, in place of Columns, is the SQL name of a stored relation that has them.
	ColumnsOf string
	// Writes keeps the function from readers and from read-only transactions.
	Writes bool
	// Run returns rows with the function's columns. An error that has no
	// SQLSTATE is reported as invalid_parameter_value.
	Run func(ctx context.Context, call *Call) (engine.Source, error)
}

// Param is a parameter of a [Function], given by position or by name.
type Param struct {
	Name     string
	Kind     ArgKind
	Required bool
}

// ArgKind is the type that an argument is cast to.
type ArgKind int

// The kinds of argument.
const (
	TextArg ArgKind = iota
	IntArg
	FloatArg
	BoolArg
	TextsArg
	FloatsArg
)

func (k ArgKind) pgType() pgtypes.Type {
	return [...]pgtypes.Type{
		TextArg: pgtypes.Text, IntArg: pgtypes.Int8, FloatArg: pgtypes.Float8, BoolArg: pgtypes.Bool,
		TextsArg: pgtypes.Text.Array(), FloatsArg: pgtypes.Float8.Array(),
	}[k]
}

// Scalar is a scalar function that users may call.
type Scalar struct {
	engine.Scalar
	Summary    string
	ParamNames []string
}

func pgColumns(columns []engine.Column) []Column {
	converted := make([]Column, len(columns))
	for i, column := range columns {
		converted[i] = Column{Name: column.Name, Type: pgtypes.Of(column.Type)}
	}
	return converted
}
