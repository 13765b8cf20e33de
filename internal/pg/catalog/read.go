package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
	"catdb/schema"
)

// readObjects describes the database from DuckDB's own listings. Outside a
// transaction these may disagree, so a row about something unknown is skipped.
func readObjects(ctx context.Context, conn *engine.Conn, names *snapshot, config Config) (*objects, error) {
	system := systemRelations()
	o := &objects{
		relationSet: relationSet{slices.Clone(system.relations), maps.Clone(system.byName), maps.Clone(system.byOID)},
		namespaces:  []*namespace{pgCatalogNamespace, informationNamespace},
		constraints: map[oid]*constraint{},
		taken:       map[oid]bool{},
	}
	o.addRoles(config.Users())
	for _, name := range slices.Sorted(maps.Keys(names.schemas)) {
		id := either(name == public, publicOID, o.newOID("schema", name))
		o.namespaces = append(o.namespaces, &namespace{id, either(name == schema.Models, adminOID, o.role(analyst).oid), name})
	}
	o.addProcs(config.Functions)
	readColumns := func(ctx context.Context, conn *engine.Conn) error { return o.readColumns(ctx, conn, names) }
	for _, read := range []func(context.Context, *engine.Conn) error{o.readRelations, o.readSequences, readColumns, o.readIndexes, o.readConstraints} {
		if err := read(ctx, conn); err != nil {
			return nil, err
		}
	}
	return o, nil
}

// listing selects from one of DuckDB's listings. The first column is the schema.
func listing(columns, from string) string {
	return "SELECT " + schemaOf + ", " + columns + " FROM " + from + " WHERE " + inSight
}

func (o *objects) addRelation(schema *namespace, name string, kind relkind, comment string) *relation {
	return o.add(&relation{oid: o.newOID("relation", schema.name, name), schema: schema, name: name, kind: kind, comment: comment})
}

// relationOf finds the relation that the first two columns of a listing name.
func (o *objects) relationOf(row engine.Row) *relation {
	return o.byName[dialect.RelationName{Schema: row.Text(0), Name: row.Text(1)}]
}

func (o *objects) readRelations(ctx context.Context, conn *engine.Conn) error {
	query := listing("table_name, 'r', comment, ''", "duckdb_tables()") + " UNION ALL " +
		listing("view_name, 'v', comment, sql", "duckdb_views()") + " AND NOT internal ORDER BY 1, 2"
	return conn.EachRow(ctx, query, func(row engine.Row) error {
		if schema := o.namespace(row.Text(0)); schema != nil {
			o.addRelation(schema, row.Text(1), relkind(row.Text(2)), row.Text(3)).query = viewQuery(row.Text(4))
		}
		return nil
	})
}

func (o *objects) readSequences(ctx context.Context, conn *engine.Conn) error {
	query := listing("sequence_name, comment, start_value, min_value, max_value, increment_by, cycle", "duckdb_sequences()")
	return conn.EachRow(ctx, query, func(row engine.Row) error {
		if schema := o.namespace(row.Text(0)); schema != nil {
			o.addRelation(schema, row.Text(1), sequence, row.Text(2)).sequence = sequenceInfo{row.Int(3), row.Int(4), row.Int(5), row.Int(6), row.Bool(7)}
		}
		return nil
	})
}

func (o *objects) readColumns(ctx context.Context, conn *engine.Conn, names *snapshot) error {
	byType := map[string][]*column{}
	// DuckDB lists each relation's columns in order.
	query := listing("table_name, column_name, data_type, is_nullable, comment, column_default, is_generated", "duckdb_columns()")
	err := conn.EachRow(ctx, query, func(row engine.Row) error {
		r := o.relationOf(row)
		if r == nil {
			return nil
		}
		c := r.addColumn(column{Column: dialect.Column{Name: row.Text(2)}, notNull: !row.Bool(4), comment: row.Text(5), generated: row.Bool(7)})
		c.expression = row.Text(6)
		byType[row.Text(3)] = append(byType[row.Text(3)], c)
		return nil
	})
	if err != nil || len(byType) == 0 {
		return err
	}
	typeNames := slices.Collect(maps.Keys(byType))
	types, err := describe(ctx, conn, "SELECT NULL::"+strings.Join(typeNames, ", NULL::"))
	for i, described := range types {
		for _, c := range byType[typeNames[i]] {
			c.Type = described.Type
		}
	}
	for _, r := range o.ofKind(table) {
		if !names.schemas[r.schema.name] {
			continue // a system relation, which every session shares
		}
		for _, c := range r.columns {
			c.Type = names.declaredType(dialect.RelationName{Schema: r.schema.name, Name: r.name}, c.Column)
			if c.expression != "" {
				o.describeDefault(r, c)
			}
		}
	}
	return err
}

func (o *objects) readIndexes(ctx context.Context, conn *engine.Conn) error {
	query := listing("table_name, index_name, comment, is_unique, expressions::VARCHAR[]", "duckdb_indexes()")
	return conn.EachRow(ctx, query, func(row engine.Row) error {
		on := o.relationOf(row)
		if on == nil {
			return nil
		}
		keys := each(row.Texts(5), func(key string) *column {
			if names, err := splitName(key, keepCase); err == nil && on.column(names[len(names)-1]) != nil {
				return on.column(names[len(names)-1])
			}
			return &column{Column: dialect.Column{Name: "expr", Type: pgtypes.Text}, expression: key}
		})
		o.addIndex(on, row.Text(2), keys, row.Bool(4)).comment = row.Text(3)
		return nil
	})
}

// addIndex takes keys that are columns of the table, or expressions with no number.
func (o *objects) addIndex(on *relation, name string, keys []*column, unique bool) *relation {
	r := o.addRelation(on.schema, name, index, "")
	r.index = indexInfo{table: on, unique: unique, keys: columnNumbers(keys)}
	for _, key := range keys {
		r.addColumn(column{Column: key.Column, expression: either(key.number == 0, key.expression, "")})
	}
	on.indexes = append(on.indexes, r)
	return r
}

var constraintKinds = map[string]contype{"PRIMARY KEY": primaryKey, "UNIQUE": unique, "FOREIGN KEY": foreignKey, "CHECK": check}

func (o *objects) readConstraints(ctx context.Context, conn *engine.Conn) error {
	// Keys come before the foreign keys that refer to them.
	query := listing("table_name, constraint_type, constraint_column_names, expression, referenced_table, referenced_column_names", "duckdb_constraints()") +
		" AND constraint_type <> 'NOT NULL' ORDER BY constraint_type IN ('FOREIGN KEY', 'CHECK'), constraint_index"
	return conn.EachRow(ctx, query, func(row engine.Row) error {
		on := o.relationOf(row)
		if _, isDeclaration := dialect.ReadDeclaration(row.Text(4)); on == nil || isDeclaration {
			return nil
		}
		c := &constraint{kind: constraintKinds[row.Text(2)], table: on, columns: on.columnsNamed(row.Texts(3)), expression: row.Text(4)}
		parentName, targets := row.Text(5), row.Texts(6)
		if reference, ok := dialect.ReadReference(dialect.RelationName{Name: on.name}, row.Texts(3), row.Text(4)); ok {
			c.kind, c.expression, parentName, targets = foreignKey, "", reference.Parent.Name, reference.ParentColumns
		}
		if c.kind == foreignKey {
			// Foreign keys stay within a schema.
			parent := o.byName[dialect.RelationName{Schema: on.schema.name, Name: parentName}]
			if parent == nil || !c.referTo(parent, targets) {
				return nil
			}
		}
		o.addConstraint(c)
		return nil
	})
}

func (r *relation) columnsNamed(names []string) []*column {
	var columns []*column
	for _, name := range names {
		if c := r.column(name); c != nil && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (c *constraint) referTo(parent *relation, names []string) bool {
	c.targets = parent.columnsNamed(names)
	sorted := func(columns []*column) []int64 { return slices.Sorted(slices.Values(columnNumbers(columns))) }
	c.target = find(parent.constraints, func(key *constraint) bool {
		return key.index != nil && slices.Equal(sorted(key.columns), sorted(c.targets))
	})
	parent.referenced = true
	return c.target != nil
}

func (o *objects) addConstraint(c *constraint) {
	on := c.table
	c.name = freeName(c.defaultName(), func(name string) bool {
		return o.byName[dialect.RelationName{Schema: on.schema.name, Name: name}] != nil ||
			slices.ContainsFunc(on.constraints, func(other *constraint) bool { return other.name == name })
	})
	c.oid = o.newOID("constraint", on.schema.name, on.name, c.name)
	if c.kind == primaryKey || c.kind == unique {
		c.index = o.addIndex(on, c.name, c.columns, true)
		c.index.index.primary = c.kind == primaryKey
	}
	on.constraints = append(on.constraints, c)
	o.constraints[c.oid] = c
}

// defaultName is the name that PostgreSQL would choose. DuckDB keeps no name that the user gave.
func (c *constraint) defaultName() string {
	parts := []string{c.table.name}
	if c.kind == unique || c.kind == foreignKey || c.kind == check && len(c.columns) == 1 {
		parts = append(parts, columnNames(c.columns)...)
	}
	suffix := map[contype]string{primaryKey: "pkey", unique: "key", foreignKey: "fkey", check: "check"}[c.kind]
	return strings.Join(append(parts, suffix), "_")
}
