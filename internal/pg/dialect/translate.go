package dialect

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// Translate plans a query, or a statement that changes rows or definitions.
// paramTypes are those the client declared; zero or missing ones are inferred.
func Translate(ctx context.Context, stmt *Statement, env Env, paramTypes []pgtypes.Type) (plan *Plan, err error) {
	t := &translator{ctx: ctx, stmt: stmt, env: env, location: -1, scope: &scope{}, copies: map[RelationName]*Relation{}}
	t.plan.Params = append(t.plan.Params, paramTypes...)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			plan, err = nil, cause.err
		default:
			panic(cause)
		}
	}()
	t.statement(stmt.Tree)
	t.noteEvaluations()
	return &t.plan, nil
}

// translator is the state of one walk over a statement.
type translator struct {
	ctx   context.Context
	stmt  *Statement
	env   Env
	plan  Plan
	scope *scope

	location  int32  // of the node being translated, for errors
	storing   string // what will keep the SQL in the file, such as "a view"; else empty
	steps     int    // expressions translated so far
	temporary string // the name of a temporary relation that the SQL uses, if any
	cteNames  nameSet
	calls     map[*pg.FuncCall]*Relation // the answers of Env.TableFunction

	written map[RelationName]int       // the number of changes to each table, if WITH has any
	target  RelationName               // of the modification being translated
	copies  map[RelationName]*Relation // from before those changes
	dropped []RelationName
}

// failure unwinds the walk to Translate, as text/template's errors do.
type failure struct{ err error }

// check ends the translation if err is not nil.
func (t *translator) check(err error) {
	if err == nil {
		return
	}
	located := pgerr.From(err, pgerrcode.InternalError)
	if located.Position == 0 {
		located.Position = t.stmt.position(t.location)
	}
	panic(failure{located})
}

// errorf returns a value to panic with.
func (t *translator) errorf(code, format string, args ...any) failure {
	return t.hinted(code, "", format, args...)
}

func (t *translator) hinted(code, hint, format string, args ...any) failure {
	return failure{&pgerr.Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint, Position: t.stmt.position(t.location)}}
}

func (t *translator) unsupported(format string, args ...any) failure {
	return t.errorf(pgerrcode.FeatureNotSupported, format+" is not supported", args...)
}

// refuse ends the translation if the statement uses a feature that catdb lacks.
func (t *translator) refuse(used bool, feature string) {
	if used {
		panic(t.unsupported("%s", feature))
	}
}

func (t *translator) statement(node *pg.Node) {
	if t.rowStatement(node) {
		return
	}
	switch n := node.Node.(type) {
	case *pg.Node_ExplainStmt:
		t.explain(n.ExplainStmt)
	case *pg.Node_TruncateStmt:
		t.truncate(n.TruncateStmt)
	case *pg.Node_VacuumStmt:
		t.vacuum(n.VacuumStmt)
	default:
		t.definition(node)
		t.plan.ChangesSchema = t.plan.SQL != ""
	}
}

// rowStatement plans a SELECT, INSERT, UPDATE or DELETE, and reports whether the node is one.
func (t *translator) rowStatement(node *pg.Node) bool {
	if s := node.GetSelectStmt(); s != nil && s.IntoClause == nil {
		q := t.convertColumns(t.query(s), t.forClient)
		t.refuse(len(q.columns) == 0, "a result with no columns")
		t.plan.Tag = "SELECT"
		t.setResult(q)
		return true
	}
	q, tag := t.modification(node)
	if q == nil {
		return false
	}
	for i, c := range q.columns {
		q.columns[i].expr = t.forClient(i, c.expr)
	}
	t.plan.Tag = tag
	t.setResult(q)
	return true
}

func (t *translator) setResult(q *query) {
	t.plan.SQL, t.plan.Counted, t.plan.ReturnsRows = q.sql(), true, len(q.columns) > 0
	for _, c := range q.columns {
		t.plan.Columns = append(t.plan.Columns, Column{c.name, c.typ.Type})
	}
}

// forClient puts a result column in the form that the wire sends.
func (t *translator) forClient(_ int, e expr) expr {
	e = t.resolved(e)
	element := e.typ.Type
	if e.typ.IsArray() {
		element = e.typ.Elem()
	}
	if isRegistered(element) || element.Is(pgtypes.JSONB) {
		e.sql = t.eachElement(e, func(v expr) expr { return textExpr(t.output(v)) }).sql
	}
	return e
}

func (t *translator) explain(s *pg.ExplainStmt) {
	prefix := "EXPLAIN "
	for _, node := range s.Options {
		switch option := node.GetDefElem(); option.Defname {
		case "analyze":
			if isOn(option) {
				prefix = "EXPLAIN ANALYZE "
			}
		case "format":
			t.refuse(option.Arg.GetString_().GetSval() != "text", "a format of EXPLAIN other than text")
		}
	}
	t.refuse(!t.rowStatement(s.Query), "EXPLAIN of this statement")
	t.plan.SQL, t.plan.OnlyExplains = prefix+t.plan.SQL, prefix == "EXPLAIN "
	t.plan.Staging = nil
	t.plan.Columns = []Column{{"kind", pgtypes.Text}, {"QUERY PLAN", pgtypes.Text}}
	t.plan.Tag, t.plan.Counted, t.plan.ReturnsRows = "EXPLAIN", false, true
}

func isOn(option *pg.DefElem) bool {
	if number := option.Arg.GetInteger(); number != nil {
		return number.Ival != 0
	}
	word := option.Arg.GetString_().GetSval()
	return word != "false" && word != "off"
}

// nodeName names a kind of node for an error, such as "CreateTrigStmt".
func nodeName(node *pg.Node) string {
	_, name, _ := strings.Cut(fmt.Sprintf("%T", node.GetNode()), "Node_")
	return name
}

// words returns the parts of a dotted name, or a list of names.
func words(nodes []*pg.Node) []string {
	return mapSlice(nodes, func(n *pg.Node) string { return n.GetString_().GetSval() })
}

func lastWord(nodes []*pg.Node) string { return nodes[len(nodes)-1].GetString_().GetSval() }

func mapSlice[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = f(item)
	}
	return to
}

func commas(items []string) string { return strings.Join(items, ", ") }

// clause returns " KEYWORD a, b", or nothing when there are no items.
func clause(keyword string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + commas(items)
}

func ifElse[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}
