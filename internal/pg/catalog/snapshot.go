package catalog

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// snapshot is what a connection saw at one version. Names are read at once,
// and the rest when a statement first needs it.
type snapshot struct {
	version    uint64
	schemas    map[string]bool
	kinds      map[dialect.RelationName]dialect.Kind
	keys       map[dialect.RelationName][]string
	indexed    map[dialect.RelationName][]string
	unique     map[dialect.RelationName][][]string
	references map[dialect.RelationName][]dialect.Reference
	declared   map[columnName]dialect.Declaration
	columns    sync.Map // dialect.RelationName → []dialect.Column
	objects    atomic.Pointer[objects]
}

type columnName struct {
	relation dialect.RelationName
	column   string
}

// inSight picks the rows of DuckDB's own listings that clients may see, and
// schemaOf names their schema.
const (
	inSight = `(database_name = 'temp' OR database_name = '` + engine.Catalog + `' AND schema_name <> 'main'
		AND NOT starts_with(lower(schema_name), '` + internalPrefix + `'))`
	schemaOf = `if(database_name = 'temp', '` + dialect.TempSchema + `', schema_name)`
)

const listNames = `SELECT ` + schemaOf + `, name, kind, columns, expression, parent_columns FROM (
	SELECT database_name, schema_name, '' AS name, '' AS kind, NULL::VARCHAR[] AS columns, '' AS expression, NULL::VARCHAR[] AS parent_columns
		FROM duckdb_schemas() WHERE NOT internal
	UNION ALL SELECT database_name, schema_name, table_name, 'r', NULL, '', NULL FROM duckdb_tables()
	UNION ALL SELECT database_name, schema_name, view_name, 'v', NULL, '', NULL FROM duckdb_views() WHERE NOT internal
	UNION ALL SELECT database_name, schema_name, sequence_name, 'S', NULL, '', NULL FROM duckdb_sequences()
	UNION ALL SELECT database_name, schema_name, index_name, if(is_unique, 'u', 'i'), expressions::VARCHAR[], table_name, NULL FROM duckdb_indexes()
	UNION ALL SELECT database_name, schema_name, table_name, constraint_type, constraint_column_names,
		coalesce(referenced_table, expression), referenced_column_names FROM duckdb_constraints()
		WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') OR starts_with(expression, '` + internalPrefix + `')
) WHERE ` + inSight

var dialectKinds = map[relkind]dialect.Kind{table: dialect.Table, view: dialect.View, sequence: dialect.Sequence}

func readSnapshot(ctx context.Context, conn *engine.Conn, version uint64) (*snapshot, error) {
	s := &snapshot{version: version, schemas: map[string]bool{}, kinds: map[dialect.RelationName]dialect.Kind{},
		keys: map[dialect.RelationName][]string{}, indexed: map[dialect.RelationName][]string{}, declared: map[columnName]dialect.Declaration{},
		unique: map[dialect.RelationName][][]string{}, references: map[dialect.RelationName][]dialect.Reference{}}
	return s, conn.EachRow(ctx, listNames, func(row engine.Row) error {
		name := dialect.RelationName{Schema: row.Text(0), Name: row.Text(1)}
		switch kind := row.Text(2); kind {
		case "":
		case "PRIMARY KEY":
			s.keys[name] = row.Texts(3)
			fallthrough
		case "UNIQUE":
			s.indexed[name] = append(s.indexed[name], row.Texts(3)...)
			s.unique[name] = append(s.unique[name], each(row.Texts(3), func(column string) string { return engine.Ident(column) }))
		case "FOREIGN KEY":
			s.indexed[name] = append(s.indexed[name], row.Texts(3)...)
			parent := dialect.RelationName{Schema: name.Schema, Name: row.Text(4)}
			s.addReference(dialect.Reference{Child: name, Parent: parent, Columns: row.Texts(3), ParentColumns: row.Texts(5), Native: true})
		case string(index), "u":
			on := dialect.RelationName{Schema: name.Schema, Name: row.Text(4)}
			s.kinds[name], s.indexed[on] = dialect.Index, append(s.indexed[on], row.Texts(3)...)
			if kind == "u" {
				s.unique[on] = append(s.unique[on], each(row.Texts(3), indexPart))
			}
		case "CHECK":
			if reference, ok := dialect.ReadReference(name, row.Texts(3), row.Text(4)); ok {
				s.addReference(reference)
			}
			if declaration, ok := dialect.ReadDeclaration(row.Text(4)); ok {
				s.declared[columnName{name, row.Texts(3)[0]}] = declaration
			}
		default:
			s.kinds[name] = dialectKinds[relkind(kind)]
		}
		s.schemas[name.Schema] = true
		return nil
	})
}

func (s *snapshot) addReference(r dialect.Reference) {
	s.references[r.Child] = append(s.references[r.Child], r)
	if r.Parent != r.Child {
		s.references[r.Parent] = append(s.references[r.Parent], r)
	}
}

// indexPart spells a column as a key does. An expression has parentheses around it.
func indexPart(sql string) string {
	if names, err := splitName(sql, keepCase); err == nil && !strings.HasSuffix(sql, ")") {
		return engine.Ident(names[len(names)-1])
	}
	return sql
}

// declaredType adds what DuckDB's type does not hold.
func (s *snapshot) declaredType(relation dialect.RelationName, stored dialect.Column) pgtypes.Type {
	return s.declared[columnName{relation, stored.Name}].Type(stored.Type)
}

func (s *snapshot) identities(relation dialect.RelationName, columns []dialect.Column) (names []string) {
	for _, c := range columns {
		if s.declared[columnName{relation, c.Name}].IsIdentity() {
			names = append(names, c.Name)
		}
	}
	return names
}

// snapshot returns what the connection sees now. Sessions share one unless they
// have temporary relations, or a transaction that sees something else.
func (s *Session) snapshot(ctx context.Context) (*snapshot, error) {
	now := s.Version()
	if s.held != nil && s.heldAt == now {
		return s.held, nil
	}
	seesCommitted := s.seesCommitted(now.committed)
	found := s.catalog.shared.Load()
	if !seesCommitted || s.mayHaveTemp || found == nil || found.version != now.committed {
		var err error
		if found, err = readSnapshot(ctx, s.conn, now.committed); err != nil {
			return nil, err
		}
		s.mayHaveTemp = found.schemas[dialect.TempSchema]
		if seesCommitted && !s.mayHaveTemp {
			s.catalog.shared.Store(found)
		}
	}
	s.held, s.heldAt = found, now
	return found, nil
}

// objects returns the full description of what the connection sees now.
func (s *Session) objects(ctx context.Context) (*objects, error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if known := snapshot.objects.Load(); known != nil {
		return known, nil
	}
	read, err := readObjects(ctx, s.conn, snapshot, s.catalog.config)
	if err != nil {
		return nil, err
	}
	snapshot.objects.Store(read)
	return read, nil
}
