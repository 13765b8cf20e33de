package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

// call is a use of a function or operator, with its arguments converted.
type call struct {
	*translator
	name string
	args []expr
	node *pg.FuncCall // nil for an operator
}

// fill applies a template to the arguments. {name} is the function's or operator's own.
func (c *call) fill(template string) string {
	return fill(strings.ReplaceAll(template, "{name}", c.name), sqlOf(c.args)...)
}

func typeList(args []expr) string {
	return commas(mapSlice(args, func(e expr) string { return e.typ.Bare().String() }))
}

const castHint = "You might need to add explicit type casts."

func (t *translator) noFunction(name string, args []expr) failure {
	return t.hinted(pgerrcode.UndefinedFunction, "No function matches the given name and argument types. "+castHint,
		"function %s(%s) does not exist", name, typeList(args))
}

func (t *translator) noOperator(op string, args ...expr) failure {
	last := len(args) - 1
	return t.hinted(pgerrcode.UndefinedFunction, "No operator matches the given name and argument types. "+castHint,
		"operator does not exist: %s", strings.TrimSpace(typeList(args[:last])+" "+op+" "+typeList(args[last:])))
}

func (t *translator) operator(op string, args ...expr) expr {
	if comparisons[op] && len(args) == 2 {
		return t.compare(op, args[0], args[1])
	}
	if len(args) == 2 && args[0].typ.Is(pgtypes.BPChar) && strings.Contains(op, "~") {
		args = []expr{textExpr(t.padded(args[0])), args[1]} // a pattern sees the padding
	}
	o := choose(builtins[op], args, true)
	if o == nil {
		panic(t.noOperator(op, args...))
	}
	if len(args) == 2 && !o.params[0].isString() && isAmbiguous(op, args[0].typ, args[1].typ) {
		panic(t.hinted(pgerrcode.AmbiguousFunction, castHint, "operator is not unique: %s %s %s", args[0].typ.Bare(), op, args[1].typ.Bare()))
	}
	return o.build(&call{translator: t, name: op, args: t.arguments(o, args)})
}

// isAmbiguous reports operands that leave the meaning open. What is added to a date may be days or an interval.
func isAmbiguous(op string, a, b valueType) bool {
	isOpen := func(typ valueType) bool { return typ.isUnknown() || op == "+" && typ.Is(pgtypes.Date) }
	return isOpen(a) && isOpen(b) && op != "^" || op == "+" && a.Is(pgtypes.Time) && b.Is(pgtypes.Time)
}

// builtin applies one of PostgreSQL's scalar functions.
func (t *translator) builtin(name string, args ...expr) expr {
	o := choose(builtins[name], args, false)
	if o == nil {
		panic(t.noFunction(name, args))
	}
	return o.build(&call{translator: t, name: name, args: t.arguments(o, args)})
}

// scalarCall translates a call in an expression, where a set repeats the row.
func (t *translator) scalarCall(f *pg.FuncCall) expr {
	e, isSet := t.call(f)
	if isSet {
		return expr{sql: "unnest(" + e.sql + ")", typ: e.typ}
	}
	return e
}

var functionSchemas = wordSet("pg_catalog information_schema public")

// call looks for a function among PostgreSQL's, then catdb's, then DuckDB's.
func (t *translator) call(f *pg.FuncCall) (e expr, isSet bool) {
	name := lastWord(f.Funcname)
	args, names := t.callArguments(f)
	t.location = f.Location
	if len(f.Funcname) > 1 && !functionSchemas[words(f.Funcname)[len(f.Funcname)-2]] {
		panic(t.noFunction(strings.Join(words(f.Funcname), "."), args))
	}
	if name == "make_interval" {
		args, names = t.intervalArguments(args, names), nil
	}
	overloads := builtins[name]
	if overloads == nil {
		overloads = t.envOverloads(name)
	}
	if overloads == nil {
		return t.otherCall(&call{t, name, args, f}, names), false
	}
	t.refuse(names != nil, "naming the arguments of "+name)
	if f.FuncVariadic {
		t.refuse(args[len(args)-1].items == nil, "VARIADIC with other than an array constructor")
		args = append(args[:len(args)-1], args[len(args)-1].items...)
	}
	o := choose(overloads, args, false)
	t.refuse(f.AggWithinGroup && overloads[0].kind == windowKind, name+" WITHIN GROUP")
	if o == nil || f.AggWithinGroup && o.kind != orderedSetKind {
		panic(t.noFunction(name, args))
	}
	t.checkDecorations(f, o.kind)
	if f.AggDistinct && name != "count" {
		args = mapSlice(args, respelled)
	}
	return t.scope.drawn(name, o.build(&call{t, name, t.arguments(o, args), f})), o.kind == setKind
}

// callArguments returns the arguments, and a name or "" for each if any is named.
func (t *translator) callArguments(f *pg.FuncCall) (args []expr, names []string) {
	for i, node := range f.Args {
		if named := node.GetNamedArgExpr(); named != nil {
			if names == nil {
				names = make([]string, len(f.Args))
			}
			names[i], node = named.Name, named.Arg
		}
		args = append(args, t.expr(node))
	}
	if f.AggWithinGroup {
		for _, node := range f.AggOrder {
			args = append(args, t.expr(node.GetSortBy().Node))
		}
	}
	return args, names
}

// intervalArguments places those of make_interval by their names, with 0 for any left out.
func (t *translator) intervalArguments(args []expr, names []string) []expr {
	params := []string{"years", "months", "weeks", "days", "hours", "mins", "secs"}
	ordered := mapSlice(params, func(string) expr { return integerConstant(0) })
	for i, arg := range args {
		at := i
		if names != nil && names[i] != "" {
			at = slices.Index(params, names[i])
		}
		if at < 0 || at >= len(params) {
			panic(t.noFunction("make_interval", args))
		}
		ordered[at] = arg
	}
	return ordered
}

func (t *translator) checkDecorations(f *pg.FuncCall, kind callKind) {
	wrong := func(format string) failure { return t.errorf(pgerrcode.WrongObjectType, format, lastWord(f.Funcname)) }
	asAggregate := f.AggStar || f.AggDistinct || f.AggFilter != nil || f.AggOrder != nil
	switch {
	case kind <= setKind && (asAggregate || f.Over != nil):
		panic(wrong("%s is not an aggregate or window function"))
	case kind == windowKind && f.Over == nil:
		panic(wrong("window function %s requires an OVER clause"))
	case kind == orderedSetKind && !f.AggWithinGroup:
		panic(wrong("WITHIN GROUP is required for ordered-set aggregate %s"))
	case kind == aggregateKind && len(f.Args) == 0 && !f.AggStar:
		panic(wrong("%s(*) must be used to call a parameterless aggregate function"))
	}
	t.refuse(kind == windowKind && asAggregate, "DISTINCT, ORDER BY or FILTER in a window function")
}

// envOverloads adapts the functions of the session, the catalog and the models.
func (t *translator) envOverloads(name string) (overloads []overload) {
	functions, err := t.env.Function(t.ctx, name)
	t.check(err)
	for _, f := range functions {
		params := mapSlice(f.Args, func(typ pgtypes.Type) valueType {
			if typ.OID == 0 {
				return anyValue
			}
			return typeOf(typ)
		})
		overloads = append(overloads, overload{params: params, build: func(c *call) expr {
			c.refuse(f.Transient && c.storing != "", c.storing+" that calls "+name+"()")
			if f.Build == nil {
				return expr{sql: name + "(" + commas(mapSlice(c.args, anyDimensions)) + ")", typ: typeOf(f.Result)}
			}
			sql, err := f.Build(mapSlice(c.args, func(e expr) Argument { return Argument{e.sql, e.literal} }))
			c.check(err)
			return expr{sql: "(" + sql + ")", typ: typeOf(f.Result)}
		}})
	}
	return overloads
}

// anyDimensions leaves it to DuckDB's function to give dimensions to an array that shows none.
func anyDimensions(e expr) string {
	switch {
	case !e.typ.IsArray():
	case e.null:
		return "NULL"
	case e.param > 0 && e.spelling == "":
		return fmt.Sprint("$p", e.param)
	case e.items != nil && len(e.items) == 0:
		return "[]"
	}
	return e.sql
}

// envCall applies a function that Env defines.
func (t *translator) envCall(name string, args ...expr) string {
	o := choose(t.envOverloads(name), args, false)
	if o == nil {
		panic(t.noFunction(name, args))
	}
	return o.build(&call{translator: t, name: name, args: t.arguments(o, args)}).sql
}
