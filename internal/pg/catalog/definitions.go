package catalog

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

var constraintWords = map[contype]string{primaryKey: "PRIMARY KEY", unique: "UNIQUE", foreignKey: "FOREIGN KEY", check: "CHECK"}

func definitionFunctions() []function {
	id, text, flag := pgtypes.OID, pgtypes.Text, pgtypes.Bool
	viewQuery := ofRelation(func(_ *viewpoint, r *relation, _ engine.Row) cell { return orNull(r.query) })
	namedViewQuery := func(v *viewpoint, args engine.Row) (cell, error) {
		r, err := v.parseRelation(args.Text(0))
		if err != nil {
			return nil, err
		}
		return orNull(r.query), nil
	}
	return []function{
		define("pg_get_expr", text, storedExpression, pgtypes.NodeTree, id),
		define("pg_get_expr", text, storedExpression, pgtypes.NodeTree, id, flag),
		define("pg_get_viewdef", text, viewQuery, id),
		define("pg_get_viewdef", text, viewQuery, id, flag),
		define("pg_get_viewdef", text, viewQuery, id, pgtypes.Int4),
		{"pg_get_viewdef", []pgtypes.Type{text}, text, namedViewQuery},
		{"pg_get_viewdef", []pgtypes.Type{text, flag}, text, namedViewQuery},
		define("pg_get_constraintdef", text, func(v *viewpoint, args engine.Row) cell { return v.constraintDefinition(args.Int(0), false) }, id),
		define("pg_get_constraintdef", text, func(v *viewpoint, args engine.Row) cell { return v.constraintDefinition(args.Int(0), args.Bool(1)) }, id, flag),
		define("pg_get_indexdef", text, ofRelation(func(v *viewpoint, r *relation, _ engine.Row) cell { return v.indexPart(r, 0, false) }), id),
		define("pg_get_indexdef", text, ofRelation(func(v *viewpoint, r *relation, args engine.Row) cell {
			return v.indexPart(r, args.Int(1), args.Bool(2))
		}), id, pgtypes.Int4, flag),
	}
}

// storedExpression has little to do: where PostgreSQL keeps a tree, the catalog keeps its text.
func storedExpression(v *viewpoint, args engine.Row) cell {
	text := args.Text(0)
	if r := v.byOID[args.Int(1)]; r != nil {
		if c := find(r.columns, func(c *column) bool { return c.serial != nil && c.expression == text }); c != nil {
			return nextValue(v.shortName(c.serial))
		}
	}
	return text
}

func nextValue(sequence string) string { return "nextval(" + engine.Literal(sequence) + "::regclass)" }

func columnList(columns []*column) string {
	return "(" + strings.Join(each(columnNames(columns), quoteIdent), ", ") + ")"
}

func (v *viewpoint) constraintDefinition(id oid, pretty bool) cell {
	c := v.constraints[id]
	switch {
	case c == nil:
		return nil
	case c.kind == check:
		return "CHECK (" + either(pretty, unwrap(c.expression), c.expression) + ")"
	case c.kind == foreignKey:
		return "FOREIGN KEY " + columnList(c.columns) + " REFERENCES " + v.shortName(c.target.table) + columnList(c.targets)
	}
	return constraintWords[c.kind] + " " + columnList(c.columns)
}

// indexPart is one key of an index, or its whole definition for key 0.
func (v *viewpoint) indexPart(r *relation, key int64, pretty bool) cell {
	switch {
	case r.kind != index:
		return nil
	case key == 0:
		return r.indexDefinition(either(pretty, v.shortName(r.index.table), r.index.table.qualifiedName()))
	case r.columnAt(key) == nil:
		return ""
	}
	return r.columnAt(key).indexKey()
}

func (c *column) indexKey() string {
	return either(c.expression == "", quoteIdent(c.Name), c.expression)
}

func (r *relation) indexDefinition(table string) string {
	return "CREATE " + either(r.index.unique, "UNIQUE ", "") + "INDEX " + quoteIdent(r.name) + " ON " + table +
		" USING btree (" + strings.Join(each(r.columns, (*column).indexKey), ", ") + ")"
}

// tokens splits SQL that DuckDB printed. It is empty when PostgreSQL's scanner cannot.
func tokens(sql string) []*pg.ScanToken {
	scanned, _ := pg.Scan(sql)
	return scanned.GetTokens()
}

// viewQuery cuts the query out of a CREATE VIEW.
func viewQuery(create string) string {
	for _, token := range tokens(create) {
		if token.Token == pg.Token_AS {
			return create[token.End:]
		}
	}
	return ""
}

// unwrap removes parentheses that enclose a whole expression.
func unwrap(expression string) string {
	all, depth := tokens(expression), 0
	for i, token := range all {
		switch token.Token {
		case pg.Token_ASCII_40:
			depth++
		case pg.Token_ASCII_41:
			depth--
		}
		if depth == 0 {
			if i == 0 || i < len(all)-1 {
				break
			}
			return expression[1 : len(expression)-1]
		}
	}
	return expression
}

// describeDefault spells serial and constant defaults as PostgreSQL does, since clients parse those.
func (o *objects) describeDefault(r *relation, c *column) {
	c.defaultOID = o.newOID("default", r.schema.name, r.name, c.Name)
	owned := o.byName[dialect.RelationName{Schema: r.schema.name, Name: r.name + "_" + c.Name + "_seq"}]
	if owned != nil && owned.kind == sequence && strings.Contains(c.expression, "nextval(") {
		name := either(r.schema.name == public || r.isTemporary(), quoteIdent(owned.name), owned.qualifiedName())
		c.serial, c.expression = owned, nextValue(name)
		return
	}
	all := tokens(c.expression)
	if len(all) > 4 && all[0].Token == pg.Token_CAST && all[3].Token == pg.Token_AS {
		all = all[2:3]
	}
	if len(all) == 1 {
		c.expression = c.expression[all[0].Start:all[0].End] + either(all[0].Token == pg.Token_SCONST, "::"+c.Type.Bare().String(), "")
	}
}
