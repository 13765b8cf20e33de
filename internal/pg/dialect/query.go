package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

// query is a statement that gives rows. Its list of columns is printed last,
// so that what surrounds it can still give a type to an untyped one.
type query struct {
	with       string
	head, tail string // around the list of columns
	columns    []column
}

// names returns DuckDB's name for each column.
func (q *query) names() []string {
	var taken nameSet
	return mapSlice(q.columns, func(c column) string { return taken.claim(c.name) })
}

func (q *query) sql() string { return q.with + q.body() }

func (q *query) body() string {
	list := q.names()
	for i, c := range q.columns {
		list[i] = c.sql + " AS " + list[i]
	}
	if len(list) == 0 && strings.HasPrefix(q.head, "SELECT") {
		list = []string{"NULL"} // DuckDB has no rows without columns
	}
	return q.head + commas(list) + q.tail
}

// columnsAs returns the columns as seen from outside, through an alias.
func (q *query) columnsAs(alias string) []column {
	columns := make([]column, len(q.columns))
	for i, name := range q.names() {
		columns[i] = column{q.columns[i].name, expr{sql: alias + "." + name, typ: q.columns[i].typ}}
	}
	return columns
}

// selectFrom reads all of some rows that have the given columns.
func (t *translator) selectFrom(rows string, columns []column) *query {
	q := &query{head: "SELECT ", columns: columns}
	alias := t.scope.alias("rows")
	q.tail = " FROM (" + rows + ") AS " + alias + "(" + commas(q.names()) + ")"
	q.columns = q.columnsAs(alias)
	return q
}

// convertColumns changes a query's columns after it has grouped and sorted them.
// convert may be called twice for a column.
func (t *translator) convertColumns(q *query, convert func(i int, e expr) expr) *query {
	converted, inPlace := slices.Clone(q.columns), true
	for i, c := range q.columns {
		converted[i].expr = convert(i, c.expr)
		if c.typ.isUnknown() {
			q.columns[i] = converted[i]
		}
		inPlace = inPlace && converted[i].sql == q.columns[i].sql
	}
	if inPlace {
		q.columns = converted
		return q
	}
	outer := t.selectFrom(q.body(), q.columns)
	outer.with = q.with
	for i, c := range outer.columns {
		if converted[i].sql != q.columns[i].sql {
			outer.columns[i].expr = convert(i, c.expr)
		} else {
			outer.columns[i].typ = converted[i].typ
		}
	}
	return outer
}

// typed gives the untyped columns of a query the type text.
func (t *translator) typed(q *query) *query {
	for i, c := range q.columns {
		q.columns[i].expr = t.resolved(c.expr)
	}
	return q
}

func (t *translator) query(s *pg.SelectStmt) *query {
	t.refuse(len(s.LockingClause) > 0, "locking rows with FOR UPDATE or FOR SHARE")
	t.refuse(s.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES, "FETCH WITH TIES")
	if s.IntoClause != nil {
		panic(t.errorf(pgerrcode.SyntaxError, "SELECT ... INTO is not allowed here"))
	}
	defer t.enter()()
	with := t.with(s.WithClause)
	var q *query
	switch {
	case s.Larg != nil:
		q = t.sorted(t.setOperation(s, t.query(s.Larg), t.query(s.Rarg)), s)
	case s.ValuesLists != nil:
		q = t.sorted(t.valuesQuery(s.ValuesLists), s)
	default:
		q = t.simpleSelect(s)
	}
	q.with = with
	q.tail += t.limitClause("LIMIT", s.LimitCount) + t.limitClause("OFFSET", s.LimitOffset)
	return q
}

// sorted adds the ORDER BY of a set operation or VALUES, which sees only the result.
func (t *translator) sorted(q *query, s *pg.SelectStmt) *query {
	defer t.seeing(namespace{columns: q.columns})()
	q.tail += clause("ORDER BY", t.orderBy(s.SortClause, q.columns, false))
	return q
}

func (t *translator) limitClause(keyword string, node *pg.Node) string {
	if node == nil {
		return ""
	}
	defer t.seeing(namespace{})()
	e := t.expr(node)
	switch {
	case e.null:
		return ""
	case e.typ.Is(pgtypes.Int4) && e.literal != nil && e.sql == *e.literal:
		return " " + keyword + " " + e.sql
	}
	if e.literal != nil && strings.HasPrefix(*e.literal, "-") {
		code := map[string]string{"LIMIT": pgerrcode.InvalidRowCountInLimitClause, "OFFSET": pgerrcode.InvalidRowCountInResultOffsetClause}[keyword]
		panic(t.errorf(code, "%s must not be negative", keyword))
	}
	return " " + keyword + " " + t.require(keyword, e, int8Type).sql
}

func (t *translator) valueRows(lists []*pg.Node, item func(*pg.Node) expr) [][]expr {
	t.checkWidth(len(lists[0].GetList().Items))
	rows := mapSlice(lists, func(list *pg.Node) []expr { return mapSlice(list.GetList().Items, item) })
	for _, row := range rows {
		if len(row) != len(rows[0]) {
			panic(t.errorf(pgerrcode.SyntaxError, "VALUES lists must all be the same length"))
		}
	}
	return rows
}

func valuesSQL(rows [][]expr) string {
	return "VALUES " + commas(mapSlice(rows, func(row []expr) string { return "(" + commas(sqlOf(row)) + ")" }))
}

func (t *translator) valuesQuery(lists []*pg.Node) *query {
	rows := t.valueRows(lists, t.expr)
	columns := make([]column, len(rows[0]))
	for j := range columns {
		values, typ := t.unify("VALUES", mapSlice(rows, func(row []expr) expr { return row[j] }))
		for i := range rows {
			rows[i][j] = values[i]
		}
		columns[j] = column{fmt.Sprint("column", j+1), expr{typ: typ}}
	}
	return t.selectFrom(valuesSQL(rows), columns)
}

func setOperator(s *pg.SelectStmt) string {
	word := s.Op.String()[len("SETOP_"):]
	if s.All {
		return word + " ALL"
	}
	return word
}

func (t *translator) setOperation(s *pg.SelectStmt, left, right *query) *query {
	op := setOperator(s)
	if len(left.columns) != len(right.columns) {
		panic(t.errorf(pgerrcode.SyntaxError, "each %s query must have the same number of columns", op))
	}
	t.refuse(len(left.columns) == 0, op+" with no columns")
	columns := make([]column, len(left.columns))
	for i, c := range left.columns {
		_, typ := t.unify(op, []expr{c.expr, right.columns[i].expr})
		columns[i] = column{c.name, expr{typ: typ}}
	}
	convert := func(i int, e expr) expr {
		if e = t.convert(e, columns[i].typ); s.Op != pg.SetOperation_SETOP_UNION {
			return respelled(e)
		}
		return e
	}
	q := t.selectFrom("("+t.convertColumns(left, convert).sql()+") "+op+" ("+t.convertColumns(right, convert).sql()+")", columns)
	if op == "UNION" && hasJSONB(columns) {
		q.head += distinctRows(q.columns) // DuckDB has compared only their spellings
	}
	return q
}
