package dialect

import (
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

const (
	spareBytes = 4 << 20
	spareSteps = 1 << 16
	// maxTypeDepth bounds arrays and rows inside each other. DuckDB's time to bind their lambdas doubles with each level.
	maxTypeDepth = 7
)

// expr translates an expression. Some forms repeat an operand, so nesting them multiplies the work, which is bounded here.
func (t *translator) expr(node *pg.Node) expr {
	e := t.exprByKind(node)
	t.check(t.ctx.Err())
	t.steps++
	if size := len(t.stmt.source); len(e.sql) > spareBytes+32*size || t.steps > spareSteps+8*size || e.typ.depth() > maxTypeDepth {
		panic(t.errorf(pgerrcode.StatementTooComplex, "the statement nests too deeply to translate"))
	}
	return e
}

func (t *translator) exprByKind(node *pg.Node) expr {
	switch n := node.Node.(type) {
	case *pg.Node_AConst:
		t.location = n.AConst.Location
		return t.literal(n.AConst)
	case *pg.Node_ColumnRef:
		t.location = n.ColumnRef.Location
		return t.columnRef(n.ColumnRef)
	case *pg.Node_ParamRef:
		t.location = n.ParamRef.Location
		return t.param(int(n.ParamRef.Number))
	case *pg.Node_TypeCast:
		return t.typeCast(n.TypeCast)
	case *pg.Node_AExpr:
		return t.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		return t.logic(n.BoolExpr)
	case *pg.Node_FuncCall:
		return t.scalarCall(n.FuncCall)
	case *pg.Node_NullTest:
		return t.nullTest(n.NullTest)
	case *pg.Node_BooleanTest:
		return boolExpr("(" + t.condition("IS", n.BooleanTest.Arg) + booleanTests[n.BooleanTest.Booltesttype] + ")")
	case *pg.Node_CaseExpr:
		return t.caseExpr(n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		return t.choice("coalesce", n.CoalesceExpr.Args)
	case *pg.Node_MinMaxExpr:
		return t.choice(minMaxName(n.MinMaxExpr), n.MinMaxExpr.Args)
	case *pg.Node_SubLink:
		return t.subLink(n.SubLink)
	case *pg.Node_AArrayExpr:
		return t.array(n.AArrayExpr, pgtypes.Type{})
	case *pg.Node_RowExpr:
		return t.row(n.RowExpr)
	case *pg.Node_AIndirection:
		return t.indirection(t.expr(n.AIndirection.Arg), n.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		t.collation(n.CollateClause.Collname)
		return t.expr(n.CollateClause.Arg)
	case *pg.Node_SqlvalueFunction:
		return t.valueFunction(n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return expr{sql: "CAST(GROUPING(" + commas(sqlOf(t.values(n.GroupingFunc.Args))) + ") AS INTEGER)", typ: int4Type}
	case *pg.Node_SetToDefault:
		panic(t.errorf(pgerrcode.SyntaxError, "DEFAULT is not allowed in this context"))
	}
	panic(t.unsupported("an expression of kind %s", nodeName(node)))
}

func (t *translator) exprs(nodes []*pg.Node) []expr { return mapSlice(nodes, t.expr) }

// value translates an expression that nothing around it gives a type to.
func (t *translator) value(node *pg.Node) expr { return t.resolved(t.expr(node)) }

func (t *translator) values(nodes []*pg.Node) []expr { return mapSlice(nodes, t.value) }

func (t *translator) condition(construct string, node *pg.Node) string {
	return t.require(construct, t.expr(node), boolType).sql
}

// conditionClause is a WHERE or the like, or nothing when node is nil.
func (t *translator) conditionClause(keyword string, node *pg.Node) string {
	if node == nil {
		return ""
	}
	t.scope.filtering = keyword == "WHERE"
	defer func(level *scope) { level.filtering = false }(t.scope)
	return " " + keyword + " " + t.condition(keyword, node)
}

func (t *translator) logic(b *pg.BoolExpr) expr {
	word := strings.TrimSuffix(b.Boolop.String(), "_EXPR")
	args := mapSlice(b.Args, func(node *pg.Node) string { return t.condition(word, node) })
	if b.Boolop == pg.BoolExprType_NOT_EXPR {
		return not(boolExpr(args[0]))
	}
	return joined(word, args)
}

func not(e expr) expr { return boolExpr("(NOT " + e.sql + ")") }

func joined(word string, conditions []string) expr {
	return boolExpr("(" + strings.Join(conditions, " "+word+" ") + ")")
}

var booleanTests = map[pg.BoolTestType]string{
	pg.BoolTestType_IS_TRUE: " IS TRUE", pg.BoolTestType_IS_NOT_TRUE: " IS NOT TRUE",
	pg.BoolTestType_IS_FALSE: " IS FALSE", pg.BoolTestType_IS_NOT_FALSE: " IS NOT FALSE",
	pg.BoolTestType_IS_UNKNOWN: " IS NULL", pg.BoolTestType_IS_NOT_UNKNOWN: " IS NOT NULL",
}

func (t *translator) nullTest(n *pg.NullTest) expr {
	test := " IS NULL"
	if n.Nulltesttype == pg.NullTestType_IS_NOT_NULL {
		test = " IS NOT NULL"
	}
	e := t.expr(n.Arg)
	if e.typ.isUnknown() && e.param > 0 {
		// The test says nothing of the type, which a later use may give.
		return boolExpr(fmt.Sprintf("(CAST($p%d AS VARCHAR)%s)", e.param, test))
	}
	if e.typ.Is(pgtypes.Record) {
		return joined("AND", mapSlice(fieldsOf(e), func(c column) string { return t.resolved(c.expr).sql + test }))
	}
	return boolExpr("(" + e.sql + test + ")")
}

func (t *translator) caseExpr(c *pg.CaseExpr) expr {
	var subject expr
	if c.Arg != nil {
		subject = t.value(c.Arg)
		t.refuse(mayBeVolatile(subject.sql), "CASE x WHEN with a volatile x, such as random(),")
	}
	conditions, results := make([]string, len(c.Args)), []expr{nullExpr}
	for i, node := range c.Args {
		when := node.GetCaseWhen()
		if c.Arg != nil {
			conditions[i] = t.compare("=", subject, t.expr(when.Expr)).sql
		} else {
			conditions[i] = t.condition("CASE/WHEN", when.Expr)
		}
		results = append(results, t.expr(when.Result))
	}
	if c.Defresult != nil {
		results[0] = t.expr(c.Defresult)
	}
	results, typ := t.unify("CASE", results)
	var sql strings.Builder
	for i, condition := range conditions {
		sql.WriteString(" WHEN " + condition + " THEN " + results[i+1].sql)
	}
	return expr{sql: "CASE" + sql.String() + " ELSE " + results[0].sql + " END", typ: typ}
}

// choice translates COALESCE, GREATEST and LEAST.
func (t *translator) choice(name string, nodes []*pg.Node) expr {
	args, typ := t.unify(strings.ToUpper(name), t.exprs(nodes))
	if typ.Is(pgtypes.Interval) && name != "coalesce" {
		// DuckDB's greatest and least do not count 30 days as a month, as its comparisons do.
		return expr{sql: map[string]string{"greatest": "list_max", "least": "list_min"}[name] + "(" + arrayOf(args).sql + ")", typ: typ}
	}
	return expr{sql: name + "(" + commas(sqlOf(args)) + ")", typ: typ}
}

func minMaxName(m *pg.MinMaxExpr) string {
	return strings.ToLower(strings.TrimPrefix(m.Op.String(), "IS_"))
}

// row translates ROW(...). Its items stay untyped, for a comparison to type them.
func (t *translator) row(r *pg.RowExpr) expr {
	var items []expr
	for _, node := range r.Args {
		if ref := node.GetColumnRef(); isStar(ref.GetFields()) {
			items = append(items, mapSlice(t.star(ref), func(c column) expr { return c.expr })...)
		} else {
			items = append(items, t.expr(node))
		}
	}
	t.refuse(len(items) == 0, "a row with no fields")
	columns := make([]column, len(items))
	for i, item := range items {
		columns[i] = column{fieldKey(i), expr{sql: fmt.Sprintf("CAST($p%d AS VARCHAR)", item.param), typ: textType}}
		if !item.typ.isUnknown() || item.param == 0 {
			columns[i].expr = t.resolved(item)
		}
	}
	row := record(columns)
	row.items = items
	return row
}

// byteOrder names the collations that order text as catdb does.
var byteOrder = wordSet("default C POSIX ucs_basic C.UTF-8 C.utf8")

func (t *translator) collation(name []*pg.Node) {
	if len(name) > 0 {
		t.refuse(!byteOrder[lastWord(name)], fmt.Sprintf("collation %q", lastWord(name)))
	}
}

func valueFunctionName(f *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(f.Op.String(), "SVFOP_"), "_N"))
}

var (
	clockValues = map[string]pgtypes.Type{
		"current_date": pgtypes.Date, "current_timestamp": pgtypes.Timestamptz, "current_time": pgtypes.Timetz,
		"localtimestamp": pgtypes.Timestamp, "localtime": pgtypes.Time,
	}
	sessionValues = map[string]string{
		"current_role": "current_user", "current_user": "current_user", "user": "current_user",
		"session_user": "session_user", "current_catalog": "current_database", "current_schema": "current_schema",
	}
)

func (t *translator) valueFunction(f *pg.SQLValueFunction) expr {
	t.location = f.Location
	name := valueFunctionName(f)
	typ, ok := clockValues[name]
	if !ok {
		return expr{sql: t.envCall(sessionValues[name]), typ: typeOf(pgtypes.Name)}
	}
	now := t.cast(t.now(), typ)
	if f.Typmod >= 0 {
		return t.roundSeconds(now, int(f.Typmod))
	}
	return now
}

// indirection applies field selections and subscripts.
func (t *translator) indirection(e expr, steps []*pg.Node) expr {
	for len(steps) > 0 {
		var subscripts []*pg.A_Indices
		for ; len(steps) > 0 && steps[0].GetAIndices() != nil; steps = steps[1:] {
			subscripts = append(subscripts, steps[0].GetAIndices())
		}
		if subscripts != nil {
			e = t.subscript(e, subscripts)
			continue
		}
		t.refuse(steps[0].GetAStar() != nil, "row expansion with * here")
		name := lastWord(steps[:1])
		if !e.typ.Is(pgtypes.Record) {
			panic(t.errorf(pgerrcode.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, e.typ.Bare()))
		}
		c, ok := t.pick(fieldsOf(e), name)
		if !ok {
			panic(t.errorf(pgerrcode.UndefinedColumn, "could not identify column %q in record data type", name))
		}
		e, steps = c.expr, steps[1:]
	}
	return e
}

func (t *translator) subscript(e expr, subscripts []*pg.A_Indices) expr {
	if e.typ.Is(pgtypes.JSONB) {
		for _, s := range subscripts {
			t.refuse(s.IsSlice, "a slice of jsonb")
			e = t.operator("#>", e, arrayOf([]expr{t.convert(t.expr(s.Uidx), textType)}))
		}
		return e
	}
	if e.typ.Is(pgtypes.Name) && len(subscripts) == 1 && !subscripts[0].IsSlice {
		return expr{sql: "substring(" + e.sql + ", " + t.index(subscripts[0].Uidx, true) + ", 1)", typ: typeOf(pgtypes.Char)}
	}
	if !e.typ.IsArray() {
		panic(t.errorf(pgerrcode.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", e.typ.Bare()))
	}
	for _, s := range subscripts {
		if s.IsSlice {
			t.refuse(len(subscripts) > 1, "a slice of several dimensions")
			return t.slice(e, s)
		}
	}
	if len(subscripts) != e.typ.nesting+1 {
		return t.convert(nullExpr, e.typ.elem())
	}
	sql := e.sql
	for _, s := range subscripts {
		sql = "list_extract(" + sql + ", " + t.index(s.Uidx, e.typ.isVector()) + ")"
	}
	return expr{sql: sql, typ: e.typ.elem()}
}

// index is a subscript that DuckDB will not count from the end.
func (t *translator) index(node *pg.Node, fromZero bool) string {
	e := t.require("a subscript", t.expr(node), int4Type)
	if fromZero {
		e.sql = "(" + e.sql + " + 1)"
	}
	if e.literal != nil && !strings.HasPrefix(*e.literal, "-") {
		return e.sql
	}
	return atLeastZero(e.sql)
}

func atLeastZero(sql string) string { return fill("CASE WHEN {1} < 0 THEN 0 ELSE {1} END", sql) }

func (t *translator) slice(e expr, s *pg.A_Indices) expr {
	from, to := "1", "-1"
	if s.Lidx != nil {
		from = t.index(s.Lidx, e.typ.isVector())
	}
	if s.Uidx != nil {
		to = t.index(s.Uidx, e.typ.isVector())
	}
	return expr{sql: "list_slice(" + e.sql + ", " + from + ", " + to + ")", typ: e.typ.over(e.typ.elem())}
}
