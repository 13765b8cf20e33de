package dialect

import (
	"context"

	"catdb/pgerr"
	"catdb/pgtypes"
)

// Translate plans a query, or a statement that changes rows or definitions.
// paramTypes are those the client declared; zero or missing ones are inferred.
func Translate(ctx context.Context, stmt *Statement, env Env, paramTypes []pgtypes.Type) (*Plan, error) {
	return nil, pgerr.Unsupported("this statement is not supported")
}
