package catalog

import (
	"sync"
	"sync/atomic"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// Config holds what the catalog cannot read from DuckDB.
type Config struct {
	Functions []Function
	Users     func() []User
}

// Function describes one of catdb's SQL functions.
type Function struct {
	Name, Summary string
	Arguments     []Argument
	Returns       pgtypes.Type     // of a scalar function
	Columns       []dialect.Column // of a table function
	Writes        bool
}

// Argument is a parameter of a [Function].
type Argument struct {
	Name    string
	Type    pgtypes.Type
	Default string // as SQL, or "" when the argument is required
}

// User is someone who can log in. Role is admin, analyst or reader.
type User struct{ Name, Role string }

// Setting is a row of pg_settings. Reset is the value that RESET gives it.
type Setting struct{ Name, Value, Reset string }

// Client is the state of a session that names depend on. It is asked only
// during calls to the [Session]'s methods.
type Client interface {
	User() string
	// SearchPath lists unquoted schema names, which may include $user.
	SearchPath() []string
	Settings() []Setting
}

// Catalog is the state that all sessions of one database share.
type Catalog struct {
	config    Config
	version   atomic.Uint64
	shared    atomic.Pointer[snapshot]
	scopes    sync.Map // handle → *scope
	lastScope atomic.Int64
}

// New returns a catalog. The engine must be opened with its [Catalog.Scalars].
func New(config Config) *Catalog { return &Catalog{config: config} }

// Invalidate reports a committed change that no [Session] was told of, such as a new user.
func (c *Catalog) Invalidate() { c.version.Add(1) }

// Session is one connection's view of the catalog, for one goroutine at a time.
type Session struct {
	catalog *Catalog
	conn    *engine.Conn
	client  Client

	inTransaction bool
	began         uint64 // the catalog's version when the transaction began
	uncommitted   bool   // the transaction has changed schemas
	mayHaveTemp   bool
	changes       uint64

	held   *snapshot
	heldAt Version
	slots  map[*relation]*engine.Slot
	scopes map[string]*scope
}

// Open starts a session on a connection that has no temporary tables yet.
func (c *Catalog) Open(conn *engine.Conn, client Client) *Session {
	return &Session{catalog: c, conn: conn, client: client, slots: map[*relation]*engine.Slot{}, scopes: map[string]*scope{}}
}

// Close ends the life of the SQL that the session gave out.
func (s *Session) Close() {
	for _, slot := range s.slots {
		slot.Close()
	}
	for _, scope := range s.scopes {
		s.catalog.scopes.Delete(scope.handle)
	}
}

// Version changes whenever a name may have come to mean something else.
type Version struct{ committed, own uint64 }

// Version tells how long translated SQL is good: while this, the user and the
// search path stay the same.
func (s *Session) Version() Version { return Version{s.catalog.version.Load(), s.changes} }

// Begin must be called before the connection begins a DuckDB transaction.
func (s *Session) Begin() { s.inTransaction, s.began = true, s.catalog.version.Load() }

// SchemaChanged must be called after the connection has run DDL.
func (s *Session) SchemaChanged() {
	s.changes++
	s.mayHaveTemp = true
	if s.inTransaction {
		s.uncommitted = true
	} else {
		s.catalog.Invalidate()
	}
}

// End must be called after the connection commits or rolls back a DuckDB transaction.
func (s *Session) End() {
	if !s.inTransaction {
		return
	}
	s.inTransaction = false
	if s.uncommitted {
		s.uncommitted = false
		s.SchemaChanged()
	} else if s.began != s.catalog.version.Load() {
		s.changes++ // it may hold a snapshot from before others' commits
	}
}

// seesCommitted reports whether the connection sees just what was committed at a version.
func (s *Session) seesCommitted(version uint64) bool {
	return !s.inTransaction || !s.uncommitted && s.began == version
}
