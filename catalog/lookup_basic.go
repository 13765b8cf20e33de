// Package catalog resolves the names of relations.
package catalog

import (
	"context"
	"strings"

	"catdb/dialect"
	"catdb/engine"
	"catdb/pgtypes"
)

// Argument is a parameter of a function.
type Argument struct {
	Name    string
	Type    pgtypes.Type
	Default string
}

// Function describes one of catdb's functions.
type Function struct {
	Name, Summary string
	Arguments     []Argument
	Returns       pgtypes.Type
	Columns       []dialect.Column
}

// User is a user and a role.
type User struct{ Name, Role string }

// Setting is a run-time parameter and its value.
type Setting struct{ Name, Value string }

// Version changes when definitions may have.
type Version int

// Config is what the catalog lists beside relations.
type Config struct {
	Functions []Function
	Users     func() []User
}

// Client is the session that asks.
type Client interface {
	User() string
	SearchPath() []string
	Settings() []Setting
}

// Catalog is shared by all sessions.
type Catalog struct{}

// Session looks names up afresh each time.
type Session struct {
	conn    *engine.Conn
	client  Client
	version Version
}

func New(Config) *Catalog                                                     { return &Catalog{} }
func (*Catalog) Scalars() []engine.Scalar                                     { return nil }
func (*Catalog) Invalidate()                                                  {}
func (*Catalog) Open(conn *engine.Conn, c Client) *Session                    { return &Session{conn: conn, client: c} }
func (*Session) Close()                                                       {}
func (*Session) Begin()                                                       {}
func (*Session) End()                                                         {}
func (s *Session) SchemaChanged()                                             { s.version++ }
func (s *Session) Version() Version                                           { return s.version }
func (*Session) CreationSchema(context.Context) (string, error)               { return "public", nil }
func (*Session) Function(context.Context, string) ([]dialect.Function, error) { return nil, nil }

// Relation finds a table or view, or returns nil.
func (s *Session) Relation(ctx context.Context, schema, name string) (*dialect.Relation, error) {
	path := []string{schema}
	if schema == "" {
		path = s.client.SearchPath()
	}
	for _, schema := range path {
		if strings.HasPrefix(schema, "catdb_") {
			continue
		}
		var found *dialect.Relation
		err := s.conn.EachRow(ctx, `SELECT 0, table_name FROM duckdb_tables() WHERE database_name = 'catdb' AND schema_name = $1 AND table_name = $2
			UNION ALL SELECT 1, view_name FROM duckdb_views() WHERE database_name = 'catdb' AND schema_name = $1 AND view_name = $2`, func(row engine.Row) error {
			found = &dialect.Relation{Schema: schema, Name: name, Kind: dialect.Kind(row.Int(0)), SQL: engine.Stored(schema, name)}
			return nil
		}, engine.TextValue(schema), engine.TextValue(name))
		if err != nil {
			return nil, err
		}
		if found == nil {
			continue
		}
		stmt, err := s.conn.Prepare(ctx, "FROM "+found.SQL)
		if err != nil {
			return nil, err
		}
		defer stmt.Close()
		for _, column := range stmt.Columns() {
			found.Columns = append(found.Columns, dialect.Column{Name: column.Name, Type: pgtypes.Of(column.Type)})
		}
		return found, nil
	}
	return nil, nil
}
