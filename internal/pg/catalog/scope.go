package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// scope is where a session's catalog functions run. DuckDB's functions know no
// session, so each call carries a scope's handle.
type scope struct {
	handle  int64
	current atomic.Pointer[viewpoint]
}

// viewpoint is the database as one user sees it on one search path.
type viewpoint struct {
	*objects
	user string
	path []string // with the implicit schemas
}

// function is one overload of a catalog function. It gives NULL for a NULL argument.
type function struct {
	name   string
	args   []pgtypes.Type
	result pgtypes.Type
	run    func(v *viewpoint, args engine.Row) (cell, error)
}

// scalarName is shared by all functions with one result type. The last two
// arguments pick the scope and the function.
func (f function) scalarName() string {
	return fmt.Sprintf("%scatalog_%d", internalPrefix, engineType(f.result).ID)
}

// Scalars returns the functions that the SQL from this catalog calls.
func (c *Catalog) Scalars() (scalars []engine.Scalar) {
	for _, f := range functions {
		scalar := engine.Scalar{Name: f.scalarName(), Result: engineType(f.result),
			Params: append(each(f.args, engineType), engine.BigInt.Type(), engine.BigInt.Type())}
		if !slices.ContainsFunc(scalars, func(s engine.Scalar) bool {
			return s.Name == scalar.Name && slices.EqualFunc(s.Params, scalar.Params, engine.Type.Equal)
		}) {
			count := len(f.args)
			scalar.Run = func(args *engine.Chunk, out *engine.Vector) error { return c.call(args, count, out) }
			scalar.TakesNull = true // and may return it
			scalars = append(scalars, scalar)
		}
	}
	return scalars
}

func (c *Catalog) call(args *engine.Chunk, count int, out *engine.Vector) error {
	if args.Len() == 0 {
		return nil
	}
	found, ok := c.scopes.Load(args.Vector(count).Int(0))
	if !ok {
		return pgerr.Unsupported("a catalog function cannot be called outside its session")
	}
	v, f := found.(*scope).current.Load(), functions[args.Vector(count+1).Int(0)]
	for i := range args.Len() {
		var result cell
		if row := (engine.Row{Chunk: args, Index: i}); !row.HasNull(count) {
			var err error
			if result, err = f.run(v, row); err != nil {
				return err
			}
		}
		put(out, i, result)
	}
	return nil
}

// scope returns the scope for the present user and search path, brought up to date.
func (s *Session) scope(ctx context.Context) (*scope, error) {
	objects, err := s.objects(ctx)
	if err != nil {
		return nil, err
	}
	key := strings.Join(append([]string{s.client.User()}, s.client.SearchPath()...), "\x00")
	found := s.scopes[key]
	if found == nil {
		found = &scope{handle: s.catalog.lastScope.Add(1)}
		s.scopes[key] = found
		s.catalog.scopes.Store(found.handle, found)
	}
	found.current.Store(&viewpoint{objects, s.client.User(), withImplicit(s.explicitPath(s.held))})
	return found, nil
}

// Function implements [dialect.Env] for the functions of pg_catalog.
func (s *Session) Function(ctx context.Context, name string) ([]dialect.Function, error) {
	if name == "current_schema" || name == "current_schemas" {
		return s.pathFunction(ctx, name)
	}
	overloads := slices.Clone(inlineFunctions[name])
	for number, f := range functions {
		if f.name != name {
			continue
		}
		scope, err := s.scope(ctx)
		if err != nil {
			return nil, err
		}
		overloads = append(overloads, dialect.Function{Args: f.args, Result: f.result, Transient: true, Build: func(args []dialect.Argument) (string, error) {
			var list strings.Builder
			for i, arg := range args {
				list.WriteString(either(name == "format_type" && i == 1, "coalesce("+arg.SQL+", -1)", arg.SQL) + ", ")
			}
			return fmt.Sprintf("%s(%s%d, %d)", f.scalarName(), &list, scope.handle, number), nil
		}})
	}
	return overloads, nil
}

// pathFunction gives current_schema or current_schemas, which need no more than the names of the schemas.
func (s *Session) pathFunction(ctx context.Context, name string) ([]dialect.Function, error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	list := func(path []string) string {
		path = slices.DeleteFunc(path, func(schema string) bool { return !isSystem(schema) && !snapshot.schemas[schema] })
		return "[" + strings.Join(each(each(path, listedName), engine.Literal), ", ") + "]::VARCHAR[]"
	}
	explicit, all := list(s.explicitPath(snapshot)), list(withImplicit(s.explicitPath(snapshot)))
	if name == "current_schema" {
		return []dialect.Function{dialect.Inline(pgtypes.Name, func([]dialect.Argument) string { return "(" + explicit + ")[1]" })}, nil
	}
	return []dialect.Function{dialect.Inline(pgtypes.Name.Array(), func(args []dialect.Argument) string {
		return "CASE " + args[0].SQL + " WHEN true THEN " + all + " WHEN false THEN " + explicit + " END"
	}, pgtypes.Bool)}, nil
}
