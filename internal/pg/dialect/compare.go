package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

const (
	distinct    = "IS DISTINCT FROM"
	notDistinct = "IS NOT DISTINCT FROM"
)

var comparisons = wordSet("= <> < <= > >=")

func (t *translator) operation(a *pg.A_Expr) expr {
	op := lastWord(a.Name)
	if a.Lexpr == nil {
		operand := t.expr(a.Rexpr)
		t.location = a.Location
		return t.operator(op, operand)
	}
	left := t.expr(a.Lexpr)
	var right []expr
	if list := a.Rexpr.GetList(); list != nil {
		right = t.exprs(list.Items)
	} else {
		right = []expr{t.expr(a.Rexpr)}
	}
	t.location = a.Location
	switch a.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return t.quantified(op, left, right[0], a.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return t.compare(distinct, left, right[0])
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return t.compare(notDistinct, left, right[0])
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return t.nullIf(left, right[0])
	case pg.A_Expr_Kind_AEXPR_IN:
		return negatedIf(op == "<>", t.in(left, right))
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		return negatedIf(a.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, t.between(left, right[0], right[1]))
	case pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		either := joined("OR", []string{t.between(left, right[0], right[1]).sql, t.between(left, right[1], right[0]).sql})
		return negatedIf(a.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM, either)
	}
	return t.operator(op, left, right[0])
}

func negatedIf(negate bool, e expr) expr {
	if negate {
		return not(e)
	}
	return e
}

// comparable converts values so that DuckDB compares the first with each other as PostgreSQL does.
func (t *translator) comparable(op string, values ...expr) []expr {
	t.boundSpelled(op, values)
	allIntegers, allExact, hasText := true, true, false
	for i, v := range values {
		if v.typ.Is(pgtypes.Char) {
			values[i].typ = textType
		}
		hasText = hasText || values[i].typ.Is(pgtypes.Text)
		allIntegers = allIntegers && (v.typ.isInteger() || isOID(v.typ.Type) || v.typ.Is(pgtypes.XID))
		allExact = allExact && (v.typ.isInteger() || v.typ.Is(pgtypes.Numeric) && !v.typ.isFloating())
	}
	if allIntegers || allExact {
		return values
	}
	common, clash := commonType(values)
	otherArray := func(v expr) bool {
		return v.typ.IsArray() && !v.typ.isVector() && !common.isVector() && !v.typ.Is(common.Type)
	}
	if clash != nil || common.Is(pgtypes.JSON) || slices.ContainsFunc(values, otherArray) {
		panic(t.noOperator(op, values[0], values[len(values)-1]))
	}
	t.refuse(holdsJSONB(common) && strings.ContainsAny(op, "<>") && op != "<>", "ordering jsonb")
	for i, v := range values {
		switch {
		case common.Is(pgtypes.Float4) && !v.typ.isUnknown() && !v.typ.isFloat() && len(values) == 2:
			values[i] = t.convert(v, float8Type)
		case common.Is(pgtypes.JSONB):
			values[i] = textExpr(identity(t.convert(v, common)))
		case holdsJSONB(common):
			values[i] = respelled(t.convert(v, common))
		case common.isString() && hasText, common.Is(pgtypes.Varchar) && v.typ.isUnknown():
			values[i] = t.convert(v, textType)
		case isRegistered(common.Type) && v.typ.isUnknown():
			values[i] = t.convert(v, typeOf(pgtypes.OID))
		}
	}
	values, _ = t.unify(op, values)
	return values
}

func (t *translator) compare(op string, left, right expr) expr {
	if left.typ.Is(pgtypes.Record) && right.typ.Is(pgtypes.Record) && left.items != nil && right.items != nil {
		return t.compareRows(op, left.items, right.items)
	}
	pair := t.comparable(op, left, right)
	// Without its cast, a filter on a column can use an index and skip blocks.
	if column, other := pair[0], pair[1]; t.scope.filtering && t.scope.outerColumn == "" && column.aliased != "" && column.typ.isFloating() && (right.literal != nil || right.param > 0) {
		pair[0].sql, pair[1].sql = column.aliased, "CAST("+other.sql+" AS "+column.typ.Kept().DuckDB()+")"
	}
	return boolExpr("(" + pair[0].sql + " " + op + " " + pair[1].sql + ")")
}

func (t *translator) compareRows(op string, left, right []expr) expr {
	if len(left) != len(right) {
		panic(t.errorf(pgerrcode.SyntaxError, "unequal number of entries in row expressions"))
	}
	if len(left) == 1 {
		return t.compare(op, left[0], right[0])
	}
	rest := t.compareRows(op, left[1:], right[1:]).sql
	switch op {
	case "=", notDistinct:
		return joined("AND", []string{t.compare(op, left[0], right[0]).sql, rest})
	case "<>", distinct:
		return joined("OR", []string{t.compare(op, left[0], right[0]).sql, rest})
	}
	tied := joined("AND", []string{t.compare("=", left[0], right[0]).sql, rest})
	return joined("OR", []string{t.compare(op[:1], left[0], right[0]).sql, tied.sql})
}

func (t *translator) between(e, low, high expr) expr {
	return joined("AND", []string{t.compare(">=", e, low).sql, t.compare("<=", e, high).sql})
}

func (t *translator) nullIf(left, right expr) expr {
	if left.typ.isUnknown() && right.typ.Is(pgtypes.Numeric) {
		left = t.cast(left, pgtypes.Numeric)
	}
	left.spelling = "" // the result is the double
	pair := t.comparable("=", left, right)
	if holdsJSONB(left.typ) || holdsJSONB(right.typ) {
		if left.typ.isUnknown() {
			left = t.convert(left, right.typ)
		}
		return expr{sql: "CASE WHEN " + pair[0].sql + " = " + pair[1].sql + " THEN NULL ELSE " + left.sql + " END", typ: left.typ}
	}
	// The result has the type that the equality operator takes on its left.
	sameFamily := left.typ.isInteger() && pair[1].typ.isInteger() || left.typ.isFloat() ||
		left.typ.Info().Category == 'D' || left.typ.Is(pgtypes.Name)
	switch {
	case isOID(right.typ.Type):
		left = t.cast(left, pgtypes.OID)
	case left.typ.Is(pgtypes.Varchar):
		left = t.convert(left, textType)
	case left.typ.isInteger() && pair[1].typ.Is(pgtypes.Numeric), left.typ.Is(pgtypes.Numeric) && !pair[1].typ.isFloat():
		left = t.cast(left, pgtypes.Numeric)
	case !sameFamily:
		left = pair[0]
	}
	if left.sql == pair[0].sql {
		return expr{sql: fill("CASE WHEN {1} = {2} THEN NULL ELSE {1} END", left.sql, pair[1].sql), typ: left.typ}
	}
	return expr{sql: fill("CASE WHEN "+castSQL("{1}", pair[0].typ)+" = {2} THEN NULL ELSE {1} END", left.sql, pair[1].sql), typ: left.typ}
}

func (t *translator) in(e expr, list []expr) expr {
	values := append([]expr{e}, list...)
	if _, clash := commonType(values); clash != nil || e.typ.Is(pgtypes.Record) {
		return joined("OR", mapSlice(list, func(item expr) string { return t.compare("=", e, item).sql }))
	}
	values = t.comparable("=", values...)
	return boolExpr("(" + values[0].sql + " IN (" + commas(sqlOf(values[1:])) + "))")
}

// quantified translates op ANY (array) and op ALL (array).
func (t *translator) quantified(op string, e, array expr, isAny bool) expr {
	if array.typ.isUnknown() {
		e = t.resolved(e)
		array = t.cast(array, e.typ.Bare().Array())
	}
	if !array.typ.IsArray() {
		panic(t.errorf(pgerrcode.WrongObjectType, "op ANY/ALL (array) requires array on right side"))
	}
	array = flat(array)
	if e.typ.isUnknown() {
		e = t.cast(e, array.typ.Elem().Bare())
	}
	if isAny && op == "=" || !isAny && op == "<>" {
		return negatedIf(!isAny, t.member(e, array))
	}
	test := t.operator(op, expr{sql: "{1}", typ: e.typ}, expr{sql: "x", typ: array.typ.elem()})
	if !test.typ.Is(pgtypes.Bool) {
		panic(t.errorf(pgerrcode.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean"))
	}
	results := fill("list_transform({2}, lambda x: "+test.sql+")", e.sql, array.sql)
	return boolExpr(fill(fmt.Sprintf("CASE WHEN list_contains({1}, %t) THEN %[1]t WHEN list_count({1}) = len({1}) THEN %t END", isAny, !isAny), results))
}

// member tests for a value in an array, and is NULL where a NULL might be that value.
func (t *translator) member(e, array expr) expr {
	if len(array.items) > 0 {
		return t.in(e, array.items)
	}
	given, element := t.element(array)
	pair := t.comparable("=", e, element)
	list := t.eachElement(array, func(expr) expr { return pair[1] }).sql
	if array.param > 0 {
		// This form is a hash join, which suits the long lists that clients bind.
		return boolExpr(fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN %s = ANY(%s) END", given, pair[0].sql, list))
	}
	return boolExpr(fill("CASE WHEN list_contains({2}, {1}) THEN true "+
		"WHEN len({2}) = 0 OR {1} IS NOT NULL AND list_count({2}) = len({2}) THEN false END", pair[0].sql, list))
}

func (t *translator) subLink(link *pg.SubLink) expr {
	q := t.query(link.Subselect.GetSelectStmt())
	t.location = link.Location
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return boolExpr("EXISTS (" + t.typed(q).sql() + ")")
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return t.quantifiedQuery(link, t.typed(q))
	case pg.SubLinkType_ARRAY_SUBLINK:
		return t.arrayQuery(q)
	}
	q = t.oneColumn(q)
	return expr{sql: "(" + q.sql() + ")", typ: q.columns[0].typ}
}

func (t *translator) oneColumn(q *query) *query {
	if len(q.columns) != 1 {
		panic(t.errorf(pgerrcode.SyntaxError, "subquery must return only one column"))
	}
	return t.typed(q)
}

func (t *translator) arrayQuery(q *query) expr {
	q = t.oneColumn(q)
	return expr{sql: "ARRAY(" + q.sql() + ")", typ: q.columns[0].typ.array()}
}

func (t *translator) quantifiedQuery(link *pg.SubLink, q *query) expr {
	op, isAny := "=", link.SubLinkType == pg.SubLinkType_ANY_SUBLINK
	if len(link.OperName) > 0 {
		op = lastWord(link.OperName)
	}
	tested := t.expr(link.Testexpr)
	if !comparisons[op] {
		return t.quantified(op, tested, t.arrayQuery(q), isAny)
	}
	left := []expr{tested}
	if link.Testexpr.GetRowExpr() != nil {
		left = tested.items
	}
	if len(left) != len(q.columns) {
		panic(t.errorf(pgerrcode.SyntaxError, "subquery has %d columns where %d are compared", len(q.columns), len(left)))
	}
	t.refuse(len(left) > 1 && (op != "=" || !isAny), "comparing a row with a subquery other than by IN")
	q = t.convertColumns(q, func(i int, e expr) expr {
		pair := t.comparable(op, left[i], e)
		left[i] = pair[0]
		return pair[1]
	})
	quantifier := ifElse(isAny, "ANY", "ALL")
	return boolExpr(fmt.Sprintf("((%s) %s %s (%s))", commas(sqlOf(left)), op, quantifier, q.sql()))
}
