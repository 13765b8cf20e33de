package dialect

import (
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

func (t *translator) simpleSelect(s *pg.SelectStmt) *query {
	t.refuse(s.GroupDistinct, "GROUP BY DISTINCT")
	t.scope.windows = mapSlice(s.WindowClause, (*pg.Node).GetWindowDef)
	q := &query{head: "SELECT "}
	input := t.scope
	input.selects, input.grouped = true, s.GroupClause != nil
	t.from(s.FromClause)
	q.columns = t.targets(s.TargetList)
	q.tail += t.conditionClause("WHERE", s.WhereClause)
	q.tail += clause("GROUP BY", t.groupBy(s.GroupClause, q.columns))
	q.tail += t.conditionClause("HAVING", s.HavingClause)
	isDistinct := len(s.DistinctClause) == 1 && s.DistinctClause[0].GetNode() == nil
	switch {
	case isDistinct:
		q.head += distinctRows(q.columns)
	case len(s.DistinctClause) > 0:
		keys := mapSlice(s.DistinctClause, func(node *pg.Node) string { return t.sortKey("DISTINCT ON", node, q.columns).identity() })
		q.head += "DISTINCT ON (" + commas(keys) + ") "
	}
	order := t.orderBy(s.SortClause, q.columns, isDistinct)
	isGrouped := input.aggregated || s.GroupClause != nil || s.HavingClause != nil
	if input.empty && !isGrouped {
		return withoutRows(q.columns)
	}
	if len(order) == 0 && len(input.items) == 1 && !isGrouped && s.DistinctClause == nil {
		if lone := input.items[0].order; lone != nil && lone.shuffled {
			order = []string{lone.use()}
		}
	}
	from := append(mapSlice(input.items, fromItem.numberedSQL), input.drawnItem()...)
	q.tail = clause("FROM", from) + q.tail + clause("ORDER BY", order)
	return q
}

// withoutRows spares DuckDB the planning of a query that is known to give nothing,
// as half of psql's do: they ask about features that are absent.
func withoutRows(columns []column) *query {
	return &query{head: "SELECT ", tail: " WHERE false", columns: mapSlice(columns, func(c column) column {
		if !c.typ.isUnknown() {
			c.expr = expr{sql: castSQL("NULL", c.typ), typ: c.typ}
		}
		return c
	})}
}

func (t *translator) targets(nodes []*pg.Node) []column {
	var columns []column
	for _, node := range nodes {
		target := node.GetResTarget()
		ref, indirect := target.Val.GetColumnRef(), target.Val.GetAIndirection()
		switch {
		case isStar(ref.GetFields()):
			columns = append(columns, t.star(ref)...)
		case isStar(indirect.GetIndirection()):
			row := t.indirection(t.expr(indirect.Arg), indirect.Indirection[:len(indirect.Indirection)-1])
			if !row.typ.Is(pgtypes.Record) {
				panic(t.errorf(pgerrcode.WrongObjectType, "type %s is not composite", row.typ.Bare()))
			}
			columns = append(columns, fieldsOf(row)...)
		default:
			columns = append(columns, column{targetName(target), t.expr(target.Val)})
		}
		t.checkWidth(len(columns))
	}
	return columns
}

// maxColumns is the most that the protocol can send in a row.
const maxColumns = math.MaxInt16

func (t *translator) checkWidth(columns int) {
	if columns > maxColumns {
		panic(t.hinted(pgerrcode.TooManyColumns, "Keep many features in one array column.", "a row can have at most %d columns", maxColumns))
	}
}

// outputIndex finds the result column that a bare name or number stands for, or gives -1.
func (t *translator) outputIndex(construct string, node *pg.Node, outputs []column) int {
	if constant := node.GetAConst(); constant != nil {
		t.location = constant.Location
		if constant.GetIval() == nil {
			panic(t.errorf(pgerrcode.SyntaxError, "non-integer constant in %s", construct))
		}
		n := int(constant.GetIval().Ival)
		if n < 1 || n > len(outputs) {
			panic(t.errorf(pgerrcode.InvalidColumnReference, "%s position %d is not in select list", construct, n))
		}
		return n - 1
	}
	name, found := bareName(node), -1
	for i, c := range outputs {
		switch {
		case c.name != name:
		case found < 0:
			found = i
		case c.sql != outputs[found].sql:
			panic(t.errorf(pgerrcode.AmbiguousColumn, "%s %q is ambiguous", construct, name))
		}
	}
	return found
}

func bareName(node *pg.Node) string {
	if fields := node.GetColumnRef().GetFields(); len(fields) == 1 {
		return lastWord(fields)
	}
	return ""
}

// key is an expression to sort or group by. Its SQL is a position when it is one of the result's columns.
type key struct {
	sql      string
	value    expr
	isOutput bool
}

// identity is SQL that is the same for equal values of the key.
func (k key) identity() string {
	return ifElse(holdsJSONB(k.value.typ), identity(k.value), k.sql)
}

func distinctRows(columns []column) string {
	if !hasJSONB(columns) {
		return "DISTINCT "
	}
	keys := make([]string, len(columns))
	for i, c := range columns {
		keys[i] = key{sql: strconv.Itoa(i + 1), value: c.expr}.identity()
	}
	return "DISTINCT ON (" + commas(keys) + ") "
}

func (t *translator) sortKey(construct string, node *pg.Node, outputs []column) key {
	i := t.outputIndex(construct, node, outputs)
	if i < 0 {
		return t.expressionKey(node, outputs)
	}
	outputs[i].expr = t.resolved(outputs[i].expr)
	return key{strconv.Itoa(i + 1), outputs[i].expr, true}
}

func (t *translator) expressionKey(node *pg.Node, outputs []column) key {
	e := t.value(node)
	if i := slices.IndexFunc(outputs, func(c column) bool { return c.sql == e.sql }); i >= 0 {
		return key{strconv.Itoa(i + 1), e, true}
	}
	return key{sql: notPosition(e), value: e}
}

// notPosition keeps DuckDB from reading a constant as a column's position.
func notPosition(e expr) string {
	if e.literal != nil || e.sql == "true" || e.sql == "false" {
		return castSQL(e.sql, e.typ)
	}
	return e.sql
}

func (t *translator) orderBy(nodes []*pg.Node, outputs []column, onlyOutputs bool) []string {
	return mapSlice(nodes, func(node *pg.Node) string {
		by := node.GetSortBy()
		k := t.sortKey("ORDER BY", by.Node, outputs)
		if onlyOutputs && !k.isOutput {
			panic(t.errorf(pgerrcode.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list"))
		}
		return k.sql + t.direction(by, k.value.typ)
	})
}

// sortList translates the ORDER BY of an aggregate or window, which has no positions.
func (t *translator) sortList(nodes []*pg.Node, value func(*pg.Node) expr) []string {
	return mapSlice(nodes, func(node *pg.Node) string {
		e := value(node.GetSortBy().Node)
		return notPosition(e) + t.direction(node.GetSortBy(), e.typ)
	})
}

// direction spells an order out. In PostgreSQL, NULL is the greatest value.
func (t *translator) direction(by *pg.SortBy, typ valueType) string {
	t.refuse(typ.isJSON() || holdsJSONB(typ), "ordering by "+typ.String())
	descending := by.SortbyDir == pg.SortByDir_SORTBY_DESC
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		op := lastWord(by.UseOp)
		t.refuse(op != "<" && op != ">", "ORDER BY USING "+op)
		descending = op == ">"
	}
	switch {
	case descending && by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_LAST:
		return " DESC NULLS LAST"
	case descending:
		return " DESC NULLS FIRST"
	case by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST:
		return " NULLS FIRST"
	}
	return " NULLS LAST"
}

func (t *translator) groupBy(nodes []*pg.Node, outputs []column) []string {
	var items []string
	grouped := map[string]bool{}
	for _, node := range nodes {
		switch {
		case node.GetGroupingSet() != nil:
			items = append(items, t.groupingSet(node, outputs))
		case node.GetRowExpr() != nil:
			items = append(items, t.groupBy(node.GetRowExpr().Args, outputs)...)
		default:
			k := t.groupKey(node, outputs)
			items, grouped[k.value.sql] = append(items, k.identity()), true
			for i, c := range outputs {
				if holdsJSONB(c.typ) && c.sql == k.value.sql {
					outputs[i].sql = "any_value(" + c.sql + ")"
				}
			}
		}
	}
	for _, s := range t.scope.sources {
		items = append(items, s.dependents(grouped)...)
	}
	return items
}

// dependents lists the columns that may be selected because the table's primary key is grouped.
func (s *source) dependents(grouped map[string]bool) []string {
	var others []string
	for _, c := range s.columns {
		switch {
		case grouped[c.sql]:
		case len(s.key) == 0 || slices.Contains(s.key, c.name):
			return nil
		default:
			others = append(others, c.sql)
		}
	}
	return others
}

// groupKey prefers an input column to a result column of the same name, unlike ORDER BY.
func (t *translator) groupKey(node *pg.Node, outputs []column) key {
	if _, isInput := t.pick(t.scope.columns, bareName(node)); isInput {
		return t.expressionKey(node, outputs)
	}
	return t.sortKey("GROUP BY", node, outputs)
}

var groupingWords = map[pg.GroupingSetKind]string{
	pg.GroupingSetKind_GROUPING_SET_ROLLUP: "ROLLUP ", pg.GroupingSetKind_GROUPING_SET_CUBE: "CUBE ",
	pg.GroupingSetKind_GROUPING_SET_SETS: "GROUPING SETS ",
}

func (t *translator) groupingSet(node *pg.Node, outputs []column) string {
	each := func(nodes []*pg.Node) string {
		return "(" + commas(mapSlice(nodes, func(n *pg.Node) string { return t.groupingSet(n, outputs) })) + ")"
	}
	if set := node.GetGroupingSet(); set != nil {
		return groupingWords[set.Kind] + each(set.Content)
	}
	if row := node.GetRowExpr(); row != nil {
		return each(row.Args)
	}
	k := t.groupKey(node, outputs)
	t.refuse(holdsJSONB(k.value.typ), "jsonb in ROLLUP, CUBE or GROUPING SETS")
	return k.sql
}
