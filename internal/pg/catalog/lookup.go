package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/schema"
)

const (
	pgCatalog         = "pg_catalog"
	informationSchema = "information_schema"
	public            = "public"
	internalPrefix    = schema.InternalPrefix
	// listedTempSchema has the form by which clients know a temporary schema.
	listedTempSchema = dialect.TempSchema + "_1"
)

func isSystem(schema string) bool { return schema == pgCatalog || schema == informationSchema }

// listedName is the name of a schema in the system relations.
func listedName(schema string) string {
	if schema == dialect.TempSchema {
		return listedTempSchema
	}
	return schema
}

// innerName undoes listedName.
func innerName(schema string) string {
	if schema == listedTempSchema {
		return dialect.TempSchema
	}
	return schema
}

// explicitPath lists the schemas of search_path that exist.
func (s *Session) explicitPath(snapshot *snapshot) []string {
	var path []string
	for _, name := range s.client.SearchPath() {
		if name == "$user" {
			name = s.client.User()
		}
		if (snapshot.schemas[name] || isSystem(name) || name == dialect.TempSchema) && !slices.Contains(path, name) {
			path = append(path, name)
		}
	}
	return path
}

// withImplicit adds the schemas that are searched first unless the path places them.
func withImplicit(path []string) []string {
	var first []string
	for _, name := range []string{dialect.TempSchema, pgCatalog} {
		if !slices.Contains(path, name) {
			first = append(first, name)
		}
	}
	return append(first, path...)
}

// CreationSchema implements [dialect.Env].
func (s *Session) CreationSchema(ctx context.Context) (string, error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return "", err
	}
	path := s.explicitPath(snapshot)
	if len(path) == 0 {
		return "", pgerr.New(pgerrcode.InvalidSchemaName, "no schema has been selected to create in")
	}
	return path[0], nil
}

// Relation implements [dialect.Env]. Callers must not change the columns.
func (s *Session) Relation(ctx context.Context, schema, name string) (*dialect.Relation, error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	path := []string{innerName(schema)}
	if schema == "" {
		path = withImplicit(s.explicitPath(snapshot))
	}
	for _, schema := range path {
		full := dialect.RelationName{Schema: schema, Name: name}
		if isSystem(schema) {
			if system := systemRelations().byName[full]; system != nil {
				return s.systemRelation(ctx, system)
			}
		} else if kind, ok := snapshot.kinds[full]; ok {
			return s.storedRelation(ctx, snapshot, full, kind)
		}
	}
	return nil, nil
}

// Namesakes implements [dialect.Env].
func (s *Session) Namesakes(ctx context.Context, name string) (names []string, err error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	for other := range snapshot.kinds {
		if strings.EqualFold(other.Name, name) {
			names = append(names, quoteIdent(other.Schema)+"."+quoteIdent(other.Name))
		}
	}
	slices.Sort(names)
	return names, nil
}

func (s *Session) storedRelation(ctx context.Context, snapshot *snapshot, name dialect.RelationName, kind dialect.Kind) (*dialect.Relation, error) {
	found := &dialect.Relation{Schema: name.Schema, Name: name.Name, Kind: kind, Key: snapshot.keys[name], Indexed: snapshot.indexed[name],
		Unique: snapshot.unique[name], References: snapshot.references[name], SQL: dialect.StoredName(name.Schema, name.Name)}
	if kind != dialect.Table && kind != dialect.View {
		return found, nil
	}
	if known, ok := snapshot.columns.Load(name); ok {
		found.Columns = known.([]dialect.Column)
		found.Identities = snapshot.identities(name, found.Columns)
		return found, nil
	}
	var err error
	found.Columns, err = describe(ctx, s.conn, "FROM "+found.SQL)
	if err != nil && kind == dialect.View {
		// A view can outlive its table, and must still be found to be dropped.
		found.Columns, err = s.declaredColumns(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	for i, c := range found.Columns {
		found.Columns[i].Type = snapshot.declaredType(name, c)
	}
	found.Identities = snapshot.identities(name, found.Columns)
	snapshot.columns.Store(name, found.Columns)
	return found, nil
}

func (s *Session) declaredColumns(ctx context.Context, name dialect.RelationName) ([]dialect.Column, error) {
	objects, err := s.objects(ctx)
	if err != nil || objects.byName[name] == nil {
		return nil, err
	}
	return objects.byName[name].dialectColumns(), nil
}

func describe(ctx context.Context, conn *engine.Conn, query string) ([]dialect.Column, error) {
	stmt, err := conn.Prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	defer stmt.Close()
	var columns []dialect.Column
	for _, column := range stmt.Columns() {
		columns = append(columns, dialect.Column{Name: column.Name, Type: pgtypes.OfColumn(column.Type)})
	}
	return slices.Clip(columns), nil
}
