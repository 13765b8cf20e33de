package dialect

import (
	"fmt"
	"slices"
	"strings"

	"catdb/engine"
)

// longestRepeated is the size of the longest argument that is written out twice.
// Repeating longer ones would make nested calls grow exponentially.
const longestRepeated = 200

// fill puts arguments in a template's places {1} to {9}; {*} takes them all.
// Each is evaluated as if once, however often the template names it.
func fill(template string, args ...string) string {
	if !needsBinding(template, args) {
		return substitute(template, args)
	}
	names := make([]string, len(args))
	for i := range args {
		names[i] = fmt.Sprint("a", i+1)
	}
	return "invoke(lambda " + commas(names) + ": " + substitute(template, names) + ", " + commas(args) + ")"
}

func needsBinding(template string, args []string) bool {
	hasLambda := strings.Contains(template, "lambda ")
	for i, arg := range args[:min(len(args), 9)] {
		repeated := strings.Count(template, "{"+string(rune('1'+i))+"}") > 1
		if repeated && len(arg) > longestRepeated || (repeated || hasLambda) && mayBeVolatile(arg) {
			return true
		}
		// DuckDB allows no subquery in the body of a lambda.
		if hasLambda && strings.Contains(arg, "SELECT ") {
			return true
		}
	}
	return false
}

// volatileCalls end with that of any function of DuckDB's that takes no argument.
var volatileCalls = []string{"random()", "uuid()", "clock()", "nextval(", "setval(", `"()`}

// mayBeVolatile errs only towards true, which costs a little speed.
func mayBeVolatile(sql string) bool {
	return strings.Contains(sql, "(") && slices.ContainsFunc(volatileCalls, func(call string) bool { return strings.Contains(sql, call) })
}

// mayVary also reports SQL that stays the same only within a transaction.
func mayVary(sql string) bool { return mayBeVolatile(sql) || strings.Contains(sql, "now()") }

func substitute(template string, args []string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(template, "{")
		out.WriteString(before)
		switch {
		case !found:
			return out.String()
		case strings.HasPrefix(after, "*}"):
			out.WriteString(commas(args))
			template = after[2:]
		case len(after) > 1 && after[1] == '}' && '1' <= after[0] && after[0] <= '9':
			out.WriteString(args[after[0]-'1'])
			template = after[2:]
		default:
			out.WriteByte('{')
			template = after
		}
	}
}

// raise is SQL that fails with a SQLSTATE.
func raise(code, message string) string {
	return "error(" + engine.Literal(engine.ErrorText(code, message)) + ")"
}

// steady replaces DuckDB's error(), which counts as volatile, so that SQL can be a window's key or be computed once for two uses.
func steady(sql string) string {
	opening := strings.TrimSuffix(raise("", ""), ": ')")
	return strings.ReplaceAll(strings.ReplaceAll(sql, "catdb_"+opening, opening), opening, "catdb_"+opening)
}

// guard is a template that fails when the condition holds and no argument is NULL, and is otherwise the value.
func guard(condition, code, message, value string) string {
	var present []string
	for _, place := range []string{"{1}", "{2}", "{3}", "{4}"} {
		if strings.Contains(value, place) {
			present = append(present, place+" IS NOT NULL")
		}
	}
	if len(present) > 1 {
		condition = "(" + condition + ") AND " + strings.Join(present, " AND ")
	}
	return "CASE WHEN " + condition + " THEN " + raise(code, message) + " ELSE " + value + " END"
}

// eachElement applies f to the innermost elements of an array, or to a value that is no array.
func (t *translator) eachElement(e expr, f func(expr) expr) expr {
	if !e.typ.IsArray() {
		return f(e)
	}
	list, element := t.element(e)
	member := t.eachElement(element, f)
	if member.sql == element.sql {
		return expr{sql: e.sql, typ: member.typ.array(), spelling: ifElse(member.typ.isFloating(), e.spelling, "")}
	}
	return expr{sql: "list_transform(" + list + ", lambda e: " + member.sql + ")", typ: member.typ.array()}
}

// flat returns an array's elements in one dimension.
func flat(e expr) expr {
	for ; e.typ.nesting > 0; e.typ.nesting-- {
		e.sql, e.items = "flatten("+e.sql+")", nil
	}
	return e
}
