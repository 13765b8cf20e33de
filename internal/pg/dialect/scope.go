package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/phrase"
)

// column is a named value: a column of a FROM item, or of a result.
type column struct {
	name string
	expr
}

// source is a FROM item that a column's name can be qualified with.
type source struct {
	schema, name string // schema is empty once there is an alias
	columns      []column
	key          []string
	order        *rowOrder // nil for a join
	isOptional   bool      // an outer join may have no row of it
	isScalar     bool      // a function of one column, whose name stands for that column
}

// namespace is the names that some FROM items bring into view.
type namespace struct {
	sources []*source
	columns []column // those that need no qualifier, in the order of *
}

func (n namespace) plus(other namespace) namespace {
	return namespace{slices.Concat(n.sources, other.sources), slices.Concat(n.columns, other.columns)}
}

func (n namespace) markOptional(optional bool) {
	for _, s := range n.sources {
		s.isOptional = s.isOptional || optional
	}
}

// scope is one level of a query.
type scope struct {
	namespace
	parent      *scope
	aliases     nameSet
	ctes        []*cte
	windows     []*pg.WindowDef
	items       []fromItem
	draws       draws
	outerColumn string // one of an outer level that this level names, if any
	selects     bool   // it is a SELECT
	grouped     bool   // it has a GROUP BY
	filtering   bool   // its WHERE is being translated
	aggregated  bool
	empty       bool // FROM is known to give no rows
}

// nameSet hands out names that DuckDB, which ignores case, can tell apart.
type nameSet struct {
	names []string
	lower map[string]bool
}

func (s *nameSet) has(name string) bool { return s.lower[strings.ToLower(name)] }

func (s *nameSet) claim(name string) string { return s.claimUnless(name, s.has) }

func (s *nameSet) claimUnless(name string, taken func(string) bool) string {
	unique := name
	for n := len(s.names) + 1; taken(unique); n++ {
		unique = fmt.Sprint(name, "_", n)
	}
	if s.lower == nil {
		s.lower = map[string]bool{}
	}
	s.names, s.lower[strings.ToLower(unique)] = append(s.names, unique), true
	return engine.Ident(unique)
}

// alias returns DuckDB's name for a FROM item, which hides none of an outer level.
func (s *scope) alias(name string) string {
	return s.aliases.claimUnless(name, func(candidate string) bool {
		for level := s; level != nil; level = level.parent {
			if level.aliases.has(candidate) {
				return true
			}
		}
		return false
	})
}

// enter opens a level, and returns the function that closes it.
func (t *translator) enter() (leave func()) {
	outer := t.scope
	t.scope = &scope{parent: outer}
	return func() { t.scope = outer }
}

// seeing changes what this level has in view, and returns the function that changes it back.
func (t *translator) seeing(names namespace) (restore func()) {
	level, before := t.scope, t.scope.namespace
	level.namespace = names
	return func() { level.namespace = before }
}

// pick finds a column by name.
func (t *translator) pick(columns []column, name string) (found column, ok bool) {
	for i := range columns { // by index, since a table may be wide and a column is large to copy
		if columns[i].name != name {
			continue
		}
		if ok {
			panic(t.errorf(pgerrcode.AmbiguousColumn, "column reference %q is ambiguous", name))
		}
		found, ok = columns[i], true
	}
	return found, ok
}

func (t *translator) findSource(qualifier []string) *source {
	name, schema := qualifier[len(qualifier)-1], ""
	if len(qualifier) > 1 {
		schema = qualifier[len(qualifier)-2]
	}
	for level := t.scope; level != nil; level = level.parent {
		for _, s := range level.sources {
			if s.name == name && (schema == "" || s.schema == schema) {
				return s
			}
		}
	}
	return nil
}

func (t *translator) source(qualifier []string) *source {
	s := t.findSource(qualifier)
	if s == nil {
		panic(t.errorf(pgerrcode.UndefinedTable, "missing FROM-clause entry for table %q", qualifier[len(qualifier)-1]))
	}
	return s
}

func isStar(nodes []*pg.Node) bool { return len(nodes) > 0 && nodes[len(nodes)-1].GetAStar() != nil }

func (t *translator) columnRef(ref *pg.ColumnRef) expr {
	parts := words(ref.Fields)
	qualifier, name := parts[:len(parts)-1], parts[len(parts)-1]
	if isStar(ref.Fields) && len(qualifier) > 0 {
		return t.source(qualifier).wholeRow()
	}
	if len(qualifier) > 0 {
		s := t.source(qualifier)
		if c, ok := t.pick(s.columns, name); ok {
			t.noteOuter(c, func(level *scope) bool { return slices.Contains(level.sources, s) })
			return c.expr
		}
		panic(t.hinted(pgerrcode.UndefinedColumn, columnsHint(s.columns), "column %s.%s does not exist", s.name, name))
	}
	for level := t.scope; level != nil; level = level.parent {
		if c, ok := t.pick(level.columns, name); ok {
			t.noteOuter(c, func(other *scope) bool { return other == level })
			return c.expr
		}
	}
	if s := t.findSource(parts); s != nil {
		return s.wholeRow()
	}
	panic(t.hinted(pgerrcode.UndefinedColumn, columnsHint(t.scope.columns), "column %q does not exist", name))
}

// noteOuter tells the levels inside a column's own that they name it.
func (t *translator) noteOuter(c column, owns func(*scope) bool) {
	for level := t.scope; !owns(level); level = level.parent {
		level.outerColumn = c.sql
	}
}

// wholeRow is a FROM item used as a value. It is NULL where an outer join had no row of it.
func (s *source) wholeRow() expr {
	if s.isScalar {
		return s.columns[0].expr
	}
	row := record(s.columns)
	if !s.isOptional {
		return row
	}
	present := mapSlice(s.columns, func(c column) string { return c.sql + " IS NOT NULL" })
	if s.order != nil && len(s.key) == 0 { // a row of its own may be all NULL too
		present = []string{s.order.use() + " IS NOT NULL"}
	}
	row.sql = "CASE WHEN " + strings.Join(present, " OR ") + " THEN " + row.sql + " END"
	return row
}

func columnsHint(columns []column) string {
	if len(columns) == 0 {
		return ""
	}
	return "The columns are " + phrase.First(mapSlice(columns, func(c column) string { return c.name }), 20) + "."
}

// star expands * or t.*.
func (t *translator) star(ref *pg.ColumnRef) []column {
	t.location = ref.Location
	if len(ref.Fields) > 1 {
		return t.source(words(ref.Fields[:len(ref.Fields)-1])).columns
	}
	if len(t.scope.sources) == 0 {
		panic(t.errorf(pgerrcode.SyntaxError, "SELECT * with no tables specified is not valid"))
	}
	return t.scope.columns
}

// columnName gives an expression the name that PostgreSQL does. A weak name yields to a cast's.
func columnName(node *pg.Node) (name string, strong bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastField(n.ColumnRef.Fields)
	case *pg.Node_AIndirection:
		if name, ok := lastField(n.AIndirection.Indirection); ok {
			return name, true
		}
		return columnName(n.AIndirection.Arg)
	case *pg.Node_FuncCall:
		return lastWord(n.FuncCall.Funcname), true
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *pg.Node_TypeCast:
		if name, strong := columnName(n.TypeCast.Arg); strong {
			return name, true
		}
		return lastWord(n.TypeCast.TypeName.Names), false
	case *pg.Node_CollateClause:
		return columnName(n.CollateClause.Arg)
	case *pg.Node_CaseExpr:
		if name, strong := columnName(n.CaseExpr.Defresult); strong {
			return name, true
		}
		return "case", false
	case *pg.Node_SubLink:
		return subLinkName(n.SubLink)
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_CoalesceExpr:
		return "coalesce", true
	case *pg.Node_GroupingFunc:
		return "grouping", true
	case *pg.Node_MinMaxExpr:
		return minMaxName(n.MinMaxExpr), true
	case *pg.Node_SqlvalueFunction:
		return valueFunctionName(n.SqlvalueFunction), true
	}
	return "?column?", false
}

func lastField(nodes []*pg.Node) (string, bool) {
	for _, node := range slices.Backward(nodes) {
		if s := node.GetString_(); s != nil {
			return s.Sval, true
		}
	}
	return "?column?", false
}

func subLinkName(link *pg.SubLink) (string, bool) {
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return "exists", true
	case pg.SubLinkType_ARRAY_SUBLINK:
		return "array", true
	case pg.SubLinkType_EXPR_SUBLINK:
		s := link.Subselect.GetSelectStmt()
		for s.Larg != nil {
			s = s.Larg
		}
		if len(s.TargetList) == 0 {
			return "column1", true
		}
		return targetName(s.TargetList[0].GetResTarget()), true
	}
	return "?column?", false
}

func targetName(target *pg.ResTarget) string {
	if target.Name != "" {
		return target.Name
	}
	name, _ := columnName(target.Val)
	return name
}
