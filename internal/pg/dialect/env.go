package dialect

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// TempSchema is the schema of a session's temporary relations.
const TempSchema = "pg_temp"

// Env resolves the names in a statement.
type Env interface {
	// Relation finds a relation, on the search path when schema is empty. It is nil when there is none.
	Relation(ctx context.Context, schema, name string) (*Relation, error)
	// Namesakes lists the relations of any schema that have a name but for its case, as a user would write them.
	Namesakes(ctx context.Context, name string) ([]string, error)
	// TableFunction gives the rows of a call in FROM, or nil when the function is not catdb's.
	// It is asked once for each call, and the dialect does not look at the arguments of those it accepts.
	TableFunction(ctx context.Context, call *pg.FuncCall) (*Relation, error)
	// Function lists the overloads of a scalar function that the dialect does not define itself.
	Function(ctx context.Context, name string) ([]Function, error)
	// CreationSchema is the schema of a new relation whose name has none.
	CreationSchema(ctx context.Context) (string, error)
	// Defaults lists the default of each of a table's columns in DuckDB's SQL, or "" where it has none.
	Defaults(ctx context.Context, table *Relation) ([]string, error)
	// Describe prepares a DuckDB SELECT of one column, without running it, and returns that column's type.
	Describe(ctx context.Context, sql string) (engine.Type, error)
}

// Kind is what sort of thing a Relation is.
type Kind int

// Only a Table can be written to, and a view can be defined only over a Table or a View.
const (
	Table Kind = iota
	View
	Sequence
	Index
	Virtual // made for one statement: the system catalog, or the result of a table function
)

// Relation is something that can stand in FROM, or be dropped.
type Relation struct {
	Schema, Name string
	Kind         Kind
	SQL          string // DuckDB text with no alias: a quoted name, a call, or a subquery in parentheses
	Columns      []Column
	Key          []string    // the columns of a table's primary key
	Indexed      []string    // the columns of its keys, and the text of its indexes' expressions
	Unique       [][]string  // the SQL of each part of each key and unique index; a column is its [engine.Ident]
	References   []Reference // the foreign keys from and to it
	Identities   []string    // the columns that are GENERATED ALWAYS AS IDENTITY
	Empty        bool        // a Virtual relation that is known to have no rows
}

// Column is a column of a relation or of a result.
type Column struct {
	Name string
	Type pgtypes.Type
}

// RelationName names a relation, or a whole schema when Name is empty.
type RelationName struct{ Schema, Name string }

// Function is one overload of a scalar function.
type Function struct {
	Args   []pgtypes.Type // a zero Type takes any value as it is
	Result pgtypes.Type
	// Build writes the call in DuckDB's SQL. When it is nil, DuckDB has a function of the same name.
	Build func(args []Argument) (string, error)
	// Transient marks SQL that means nothing to a later session, so that no view, default or check may hold it.
	Transient bool
}

// Inline returns a transient function whose SQL cannot fail to be built.
func Inline(result pgtypes.Type, build func([]Argument) string, args ...pgtypes.Type) Function {
	return Function{Args: args, Result: result, Transient: true, Build: func(args []Argument) (string, error) { return build(args), nil }}
}

// Argument is an argument of a call, already cast to the type that the overload takes.
type Argument struct {
	SQL     string
	Literal *string // the text of a string or number constant, else nil
}

// Plan is a statement in DuckDB's SQL. Before, SQL and After run in that order in one transaction.
type Plan struct {
	Before []string
	SQL    string // empty when there is nothing to do
	After  []string

	Columns     []Column
	ReturnsRows bool
	// OnlyExplains marks an EXPLAIN that runs nothing.
	OnlyExplains bool

	// Params has the type of each of the statement's parameters. SQL calls them $p1, $p2 and so on.
	// The type is zero for one that the dialect did not meet.
	Params []pgtypes.Type

	Tag     string // the command tag, such as "INSERT 0" or "DROP TABLE"
	Counted bool   // the number of rows follows the tag
	Notices []string

	Writes        []RelationName
	ChangesSchema bool
	Access
	effects []tableEffect
}
