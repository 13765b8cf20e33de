package dialect

import (
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
	"catdb/internal/phrase"
)

// fromItem is a translated member of FROM.
type fromItem struct {
	sql string
	namespace
	order *rowOrder // nil for a join
	join  *joinedItems
	empty bool // known to have no rows
}

// rowOrder numbers the rows of a FROM item. Queries lean on PostgreSQL's reading them
// in order, as in array_agg over a sorted subquery, and DuckDB's threads do not.
type rowOrder struct {
	position string
	sql      string // the FROM item, in a form that has the position
	shuffled bool   // even a plain SELECT would lose the order
	used     bool
}

func (o *rowOrder) use() string {
	o.used = true
	return o.position
}

// joinedItems are the parts of a join.
type joinedItems struct {
	left, right fromItem
	words, on   string
}

func (j *joinedItems) sql() string {
	right := j.right.numberedSQL()
	if j.right.join != nil {
		right = "(" + right + ")"
	}
	return j.left.numberedSQL() + j.words + right + " ON " + j.on
}

// numberedSQL is the item with those positions that have been used so far.
func (item fromItem) numberedSQL() string {
	switch {
	case item.join != nil:
		return item.join.sql()
	case item.order != nil && item.order.used:
		return item.order.sql
	}
	return item.sql
}

// positions sort the rows of some items as nested loops would give them.
func positions(items ...fromItem) (keys []string) {
	for _, item := range items {
		if item.join != nil {
			keys = append(keys, positions(item.join.left, item.join.right)...)
		} else {
			keys = append(keys, item.order.use())
		}
	}
	return keys
}

func (item *fromItem) setOrder(order *rowOrder) { item.order, item.sources[0].order = order, order }

// numberedItem is a FROM item of some rows, which are numbered if their order comes to matter.
func (t *translator) numberedItem(rows, sqlAlias string, s source, alias *pg.Alias) fromItem {
	item := t.aliased(rows+" AS "+sqlAlias, s, alias)
	item.setOrder(&rowOrder{
		position: sqlAlias + ".catdb_position",
		sql:      "(SELECT *, row_number() OVER () AS catdb_position FROM " + strings.TrimPrefix(rows, "LATERAL ") + ") AS " + sqlAlias,
	})
	return item
}

// from brings FROM items into view and returns their SQL.
func (t *translator) from(nodes []*pg.Node) []string {
	return mapSlice(nodes, func(node *pg.Node) string {
		item := t.fromItem(node)
		t.scope.namespace = t.combined(t.scope.namespace, item.namespace)
		t.scope.empty = t.scope.empty || item.empty
		t.scope.items = append(t.scope.items, item)
		return item.sql
	})
}

func (t *translator) combined(a, b namespace) namespace {
	for _, s := range b.sources {
		if slices.ContainsFunc(a.sources, func(other *source) bool {
			return s.name != "" && s.name == other.name && (s.schema == other.schema || s.schema == "" || other.schema == "")
		}) {
			panic(t.errorf(pgerrcode.DuplicateAlias, "table name %q specified more than once", s.name))
		}
	}
	return a.plus(b)
}

func (t *translator) fromItem(node *pg.Node) fromItem {
	switch n := node.Node.(type) {
	case *pg.Node_RangeVar:
		return t.namedItem(n.RangeVar)
	case *pg.Node_RangeSubselect:
		return t.subqueryItem(n.RangeSubselect)
	case *pg.Node_RangeFunction:
		return t.functionItem(n.RangeFunction)
	case *pg.Node_JoinExpr:
		return t.join(n.JoinExpr)
	case *pg.Node_RangeTableSample:
		panic(t.hinted(pgerrcode.FeatureNotSupported, "Use WHERE random() < 0.1 for a tenth of the rows.", "TABLESAMPLE is not supported"))
	}
	panic(t.unsupported("a FROM item of kind %s", nodeName(node)))
}

// renamed applies a list of column aliases.
func (t *translator) renamed(owner string, columns []column, aliases []*pg.Node) []column {
	if len(aliases) > len(columns) {
		panic(t.errorf(pgerrcode.InvalidColumnReference, "%q has %d columns available but %d columns specified", owner, len(columns), len(aliases)))
	}
	columns = slices.Clone(columns)
	for i, name := range words(aliases) {
		columns[i].name = name
	}
	return columns
}

// aliased makes a FROM item of one source, under its alias if it has one.
func (t *translator) aliased(sql string, s source, alias *pg.Alias) fromItem {
	if alias != nil {
		s.schema, s.name, s.columns = "", alias.Aliasname, t.renamed(alias.Aliasname, s.columns, alias.Colnames)
		if len(alias.Colnames) > 0 {
			s.key = nil
		}
	}
	return fromItem{sql: sql, namespace: namespace{[]*source{&s}, s.columns}}
}

// sqlAlias claims DuckDB's name for a FROM item.
func (t *translator) sqlAlias(name string, alias *pg.Alias) string {
	if alias != nil {
		name = alias.Aliasname
	}
	return t.scope.alias(name)
}

func (t *translator) namedItem(name *pg.RangeVar) fromItem {
	if c := t.findCTE(name.Relname); c != nil && name.Schemaname == "" {
		c.used = true
		alias := t.sqlAlias(c.name, name.Alias)
		return t.numberedItem(c.sqlName, alias, source{name: c.name, columns: c.result.columnsAs(alias)}, name.Alias)
	}
	r := t.relation(name)
	if r.Kind == Index || r.Kind == Sequence {
		panic(t.errorf(pgerrcode.WrongObjectType, "%q is not a table or view", r.Name))
	}
	t.refuse(r.Kind == Virtual && t.storing != "", t.storing+" that reads the system catalog")
	return t.relationItem(t.reading(r), name.Relname, name.Alias)
}

func (t *translator) relationItem(r *Relation, name string, alias *pg.Alias) fromItem {
	sqlAlias := t.sqlAlias(name, alias)
	s := source{schema: r.Schema, name: name, columns: columnsOf(r.Columns, sqlAlias+"."), key: r.Key}
	item := t.numberedItem(r.SQL, sqlAlias, s, alias)
	item.empty = r.Empty
	if r.Kind == Table && r.HasRowIDs() {
		item.setOrder(&rowOrder{position: sqlAlias + ".rowid", sql: item.sql})
	}
	return item
}

// columnsOf returns a relation's columns, each after a prefix such as "alias".
func columnsOf(columns []Column, prefix string) []column {
	return mapSlice(columns, func(c Column) column {
		e := storedValue(prefix+engine.Ident(c.Name), c.Type)
		if hasPrecision(c.Type) {
			e.typ = e.typ.bare() // it matters only to what is stored
		}
		if c.Type.Is(pgtypes.Record) || c.Type.Is(pgtypes.Record.Array()) {
			e = textExpr("CAST(" + e.sql + " AS VARCHAR)") // a loaded struct, whose fields are not known here
		}
		return column{c.Name, e}
	})
}

func (t *translator) findRelation(name *pg.RangeVar) *Relation {
	t.location = name.Location
	t.refuse(name.Catalogname != "" && name.Catalogname != engine.Catalog, "a reference to another database")
	r, err := t.env.Relation(t.ctx, name.Schemaname, name.Relname)
	t.check(err)
	return r
}

func (t *translator) relation(name *pg.RangeVar) *Relation {
	r := t.findRelation(name)
	if r == nil {
		panic(t.hinted(pgerrcode.UndefinedTable, t.namesakesHint(name.Relname), "relation %q does not exist", dotted(name)))
	}
	return r
}

func (t *translator) namesakesHint(name string) string {
	namesakes, err := t.env.Namesakes(t.ctx, name)
	t.check(err)
	return ifElse(len(namesakes) == 0, "", "Perhaps you meant "+phrase.First(namesakes, 5)+".")
}

func dotted(name *pg.RangeVar) string {
	if name.Schemaname == "" {
		return name.Relname
	}
	return name.Schemaname + "." + name.Relname
}

func (t *translator) subqueryItem(sub *pg.RangeSubselect) fromItem {
	prefix := "LATERAL ("
	if !sub.Lateral {
		prefix = "("
		defer t.seeing(namespace{})()
	}
	q := t.typed(t.query(sub.Subquery.GetSelectStmt()))
	alias := t.sqlAlias("subquery", sub.Alias)
	return t.numberedItem(prefix+q.sql()+")", alias, source{columns: q.columnsAs(alias)}, sub.Alias)
}

var joinWords = map[pg.JoinType]string{
	pg.JoinType_JOIN_INNER: " JOIN ", pg.JoinType_JOIN_LEFT: " LEFT JOIN ",
	pg.JoinType_JOIN_RIGHT: " RIGHT JOIN ", pg.JoinType_JOIN_FULL: " FULL JOIN ",
}

func (t *translator) join(j *pg.JoinExpr) fromItem {
	left := t.fromItem(j.Larg)
	defer t.seeing(t.scope.plus(left.namespace))()
	right := t.fromItem(j.Rarg)
	both := t.combined(left.namespace, right.namespace)
	on := "true"
	if j.Quals != nil {
		t.scope.namespace = both
		on = t.condition("JOIN/ON", j.Quals)
	} else if shared := sharedNames(j, left.columns, right.columns); len(shared) > 0 {
		both.columns, on = t.using(j.Jointype, shared, left.columns, right.columns)
		if j.JoinUsingAlias != nil {
			both.sources = append(both.sources, &source{name: j.JoinUsingAlias.Aliasname, columns: both.columns[:len(shared)]})
		}
	}
	left.markOptional(j.Jointype == pg.JoinType_JOIN_RIGHT || j.Jointype == pg.JoinType_JOIN_FULL)
	right.markOptional(j.Jointype == pg.JoinType_JOIN_LEFT || j.Jointype == pg.JoinType_JOIN_FULL)
	if !t.scope.selects && j.Jointype != pg.JoinType_JOIN_INNER {
		positions(left, right) // only a SELECT writes its FROM last, when it knows whether a whole row needs them
	}
	parts := &joinedItems{left, right, joinWords[j.Jointype], on}
	if j.Alias != nil {
		both = t.aliased("", source{columns: both.columns}, j.Alias).namespace
	}
	isInner := j.Jointype == pg.JoinType_JOIN_INNER
	return fromItem{sql: parts.sql(), join: parts, namespace: both, empty: left.empty && (isInner || j.Jointype == pg.JoinType_JOIN_LEFT) || right.empty && isInner}
}

func sharedNames(j *pg.JoinExpr, left, right []column) []string {
	names := words(j.UsingClause)
	for _, l := range left {
		if j.IsNatural && slices.ContainsFunc(right, func(r column) bool { return r.name == l.name }) {
			names = append(names, l.name)
		}
	}
	return names
}

// using merges the columns that a join shares, which come first.
func (t *translator) using(kind pg.JoinType, shared []string, left, right []column) (columns []column, on string) {
	var conditions []string
	for _, name := range shared {
		l, inLeft := t.pick(left, name)
		r, inRight := t.pick(right, name)
		if !inLeft || !inRight {
			panic(t.errorf(pgerrcode.UndefinedColumn, "column %q specified in USING clause does not exist in both tables", name))
		}
		pair, typ := t.unify("JOIN/USING", []expr{l.expr, r.expr})
		conditions = append(conditions, t.compare("=", l.expr, r.expr).sql)
		merged := pair[0]
		switch kind {
		case pg.JoinType_JOIN_RIGHT:
			merged = pair[1]
		case pg.JoinType_JOIN_FULL:
			merged = expr{sql: "coalesce(" + commas(sqlOf(pair)) + ")", typ: typ}
		}
		columns = append(columns, column{name, merged})
	}
	for _, c := range slices.Concat(left, right) {
		if !slices.Contains(shared, c.name) {
			columns = append(columns, c)
		}
	}
	return columns, joined("AND", conditions).sql
}
