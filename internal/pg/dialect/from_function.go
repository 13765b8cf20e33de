package dialect

import (
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

// functionItem translates functions in FROM. Only catdb's own and those of the
// dialect's tables can stand there: DuckDB's could read files or run SQL text.
func (t *translator) functionItem(f *pg.RangeFunction) fromItem {
	t.refuse(len(f.Coldeflist) > 0, "a column definition list")
	nodes := mapSlice(f.Functions, func(n *pg.Node) *pg.Node { return n.GetList().Items[0] })
	name, _ := columnName(nodes[0])
	if r := t.tableFunction(nodes[0].GetFuncCall()); r != nil {
		t.refuse(f.Ordinality || len(nodes) > 1, "WITH ORDINALITY or ROWS FROM over "+name)
		return t.relationItem(r, name, f.Alias)
	}
	var sets []column
	for _, node := range nodes {
		sets = append(sets, t.sets(node)...)
	}
	if len(sets) == 1 && f.Alias != nil && !outputNamed[name] {
		sets[0].name = f.Alias.Aliasname
	}
	alias := t.sqlAlias(name, f.Alias)
	sql, columns := rowsOf(sets, alias+".value")
	// DuckDB keeps the order of a function's rows unless its arguments name a column.
	order := &rowOrder{position: alias + ".position", sql: sql + " WITH ORDINALITY AS " + alias + "(value, position)", shuffled: strings.Contains(sql, `"`)}
	if sql += " AS " + alias + "(value)"; f.Ordinality {
		sql, columns = order.sql, append(columns, column{"ordinality", expr{sql: order.position, typ: int8Type}})
	}
	item := t.aliased(sql, source{name: name, columns: columns, isScalar: len(columns) == 1}, f.Alias)
	item.setOrder(order)
	return item
}

func (t *translator) tableFunction(call *pg.FuncCall) *Relation {
	if call == nil {
		return nil
	}
	t.location = call.Location
	if r, asked := t.calls[call]; asked || builtins[lastWord(call.Funcname)] != nil {
		return r
	}
	r, err := t.env.TableFunction(t.ctx, call)
	t.check(err)
	if r != nil && t.storing != "" {
		panic(t.hinted(pgerrcode.FeatureNotSupported, "Keep its rows with CREATE TABLE ... AS SELECT.",
			"%s cannot call %s()", t.storing, lastWord(call.Funcname)))
	}
	if t.calls == nil {
		t.calls = map[*pg.FuncCall]*Relation{}
	}
	t.calls[call] = r
	return r
}

// outputNamed lists the functions whose one column is called value, whatever their alias.
var outputNamed = wordSet("json_array_elements json_array_elements_text jsonb_array_elements jsonb_array_elements_text")

// sets evaluates a function in FROM. Each result has the SQL of a list and the type of its members.
func (t *translator) sets(node *pg.Node) []column {
	name, _ := columnName(node)
	if outputNamed[name] {
		name = "value"
	}
	f := node.GetFuncCall()
	if f == nil {
		e := t.value(node)
		return []column{{name, expr{sql: "[" + e.sql + "]", typ: e.typ}}}
	}
	if name == "range" { // DuckDB's scalar function would give one array, where its users expect rows
		panic(t.hinted(pgerrcode.UndefinedFunction, "Use generate_series.", "table function range does not exist"))
	}
	if name == "unnest" && len(f.Args) > 1 {
		return mapSlice(f.Args, func(arg *pg.Node) column {
			return t.sets(pg.MakeFuncCallNode(f.Funcname, []*pg.Node{arg}, f.Location))[0]
		})
	}
	e, isSet := t.call(f)
	if !isSet {
		e = expr{sql: "[" + e.sql + "]", typ: e.typ}
	}
	return []column{{name, e}}
}

// rowsOf returns the table function that reads lists side by side, and the columns of its one value.
func rowsOf(sets []column, value string) (sql string, columns []column) {
	members := []column{{sets[0].name, expr{sql: value, typ: sets[0].typ}}}
	sql = "unnest(" + sets[0].sql + ")"
	switch series, isSeries := streamedSeries(sets[0].expr); {
	case len(sets) > 1:
		lists := mapSlice(sets, func(c column) string { return c.sql })
		members = fieldsOf(expr{sql: value, typ: recordType(mapSlice(sets, func(c column) field { return field{c.name, c.typ} })...)})
		packed := make([]string, len(sets))
		for i := range packed {
			packed[i] = fieldKey(i) + " := e[" + fieldKey(i)[1:] + "]"
		}
		sql = "unnest(list_transform(list_zip(" + commas(lists) + "), lambda e: struct_pack(" + commas(packed) + ")))"
	case isSeries:
		sql = series
		members[0].sql = castSQL(value, sets[0].typ)
	}
	for _, member := range members {
		if member.typ.Is(pgtypes.Record) {
			columns = append(columns, fieldsOf(member.expr)...)
		} else {
			columns = append(columns, member)
		}
	}
	return sql, columns
}

// streamedSeries returns the table function for a series, which need not fit in memory as a list must.
func streamedSeries(set expr) (string, bool) {
	return "generate_series(" + commas(sqlOf(set.items)) + ")", set.items != nil
}
