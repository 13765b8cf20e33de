package session

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"catdb/engine"
	"catdb/internal/pg/catalog"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/dialect/pgfunc"
	"catdb/internal/pg/pgtypes"
	"catdb/schema"
)

// Config says what to open, and which functions SQL may call.
type Config struct {
	Path        string // "" keeps all in memory
	MemoryLimit string // for DuckDB, such as "4GB"
	Functions   []Function
	Scalars     []Scalar
}

// Database is an open file, shared by its sessions.
type Database struct {
	engine    *engine.DB
	catalog   *catalog.Catalog
	functions map[string]*Function
	scalars   map[string][]dialect.Function
	users     users
	writers   writers
	usable    context.Context
	fail      context.CancelCauseFunc

	checkpointer checkpointer

	sessions    sync.Map // id → *Session
	lastSession atomic.Uint32
}

// Open opens a file, making it or bringing its format up to date as needed.
func Open(config Config) (*Database, error) {
	db := &Database{functions: map[string]*Function{}, scalars: map[string][]dialect.Function{}}
	db.usable, db.fail = context.WithCancelCause(context.Background())
	db.users.builtIn = map[string]user{LocalUser: {role: admin}, AdminUser: {role: admin}}
	scalars := db.settingScalars()
	var listed []catalog.Function
	for _, function := range config.Functions {
		db.functions[function.Name] = &function
		listed = append(listed, function.listing())
	}
	for _, scalar := range config.Scalars {
		listing := scalar.listing()
		overload := dialect.Function{Result: listing.Returns, Transient: scalar.Volatile}
		for _, argument := range listing.Arguments {
			overload.Args = append(overload.Args, argument.Type)
		}
		db.scalars[scalar.Name] = append(db.scalars[scalar.Name], overload)
		scalars, listed = append(scalars, scalar.Scalar), append(listed, listing)
	}
	db.catalog = catalog.New(catalog.Config{Functions: listed, Users: db.users.list})

	var err error
	db.engine, err = engine.Open(engine.Config{
		Path: config.Path, MemoryLimit: config.MemoryLimit, Sandbox: true,
		Scalars: slices.Concat(scalars, db.catalog.Scalars(), pgfunc.Scalars()),
		Setup:   []string{"SET GLOBAL TimeZone = " + engine.Literal(defaultZone), engine.NoPrefetch},
		Types:   pgtypes.Aliases(),
	})
	if err != nil {
		return nil, err
	}
	if err := db.load(listed); err != nil {
		return nil, errors.Join(err, db.engine.Abandon())
	}
	db.startCheckpointer()
	return db, nil
}

// load also completes, in place, the catalog's list of the functions.
func (db *Database) load(listed []catalog.Function) error {
	conn, err := db.engine.Connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := schema.Migrate(context.Background(), conn); err != nil {
		return err
	}
	for i := range listed {
		if function := db.functions[listed[i].Name]; function != nil && function.ColumnsOf != "" {
			if function.Columns, err = conn.Describe(context.Background(), function.ColumnsOf); err != nil {
				return err
			}
			listed[i] = function.listing()
		}
	}
	return db.users.load(conn)
}

// Engine returns the database behind the sessions. It applies no role's limits.
func (db *Database) Engine() *engine.DB { return db.engine }

// Close checkpoints and releases the file. Close every session first.
func (db *Database) Close() error {
	db.checkpointer.stop()
	return db.engine.Close()
}

func (f Function) listing() catalog.Function {
	listing := catalog.Function{Name: f.Name, Summary: f.Summary, Columns: pgColumns(f.Columns), Writes: f.Writes}
	for _, param := range f.Params {
		argument := catalog.Argument{Name: param.Name, Type: param.Kind.pgType()}
		if !param.Required {
			argument.Default = "NULL"
		}
		listing.Arguments = append(listing.Arguments, argument)
	}
	return listing
}

func (s Scalar) listing() catalog.Function {
	listing := catalog.Function{Name: s.Name, Summary: s.Summary, Returns: pgtypes.Of(s.Result)}
	for i, param := range s.Params {
		listing.Arguments = append(listing.Arguments, catalog.Argument{Name: s.ParamNames[i], Type: pgtypes.Of(param)})
	}
	return listing
}
