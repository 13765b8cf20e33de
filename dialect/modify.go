package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/schema"
)

// modification translates an INSERT, UPDATE or DELETE. The query is nil for any other statement.
func (t *translator) modification(node *pg.Node) (q *query, tag string) {
	defer t.enter()()
	switch n := node.Node.(type) {
	case *pg.Node_InsertStmt:
		return t.insert(n.InsertStmt), "INSERT 0"
	case *pg.Node_UpdateStmt:
		return t.update(n.UpdateStmt), "UPDATE"
	case *pg.Node_DeleteStmt:
		return t.delete(n.DeleteStmt), "DELETE"
	}
	return nil, ""
}

func (t *translator) writes(r *Relation) {
	t.plan.Writes = append(t.plan.Writes, RelationName{r.Schema, r.Name})
}

// table finds a table that the statement changes.
func (t *translator) table(name *pg.RangeVar) *Relation { return t.changed(t.relation(name), Table) }

var kindNames = map[Kind]string{Table: "table", View: "view", Sequence: "sequence", Index: "index"}

// changed checks the kind of a relation, and notes that the statement changes it.
func (t *translator) changed(r *Relation, kind Kind) *Relation {
	if r.Kind == Virtual {
		panic(t.errorf(pgerrcode.InsufficientPrivilege, "permission denied: %q is a system catalog", r.Name))
	}
	if r.Kind != kind {
		hint := ifElse(r.Schema == schema.Models, "Results change only through fit and drop_fit. To remove a fit: SELECT drop_fit('name').", "")
		panic(t.hinted(pgerrcode.WrongObjectType, hint, "%q is a %s, not a %s", r.Name, kindNames[r.Kind], kindNames[kind]))
	}
	t.writes(r)
	return r
}

func columnIndex(r *Relation, name string) int {
	return slices.IndexFunc(r.Columns, func(c Column) bool { return c.Name == name })
}

func (t *translator) tableColumn(r *Relation, name string) Column {
	i := columnIndex(r, name)
	if i < 0 {
		panic(t.hinted(pgerrcode.UndefinedColumn, columnsHint(columnsOf(r.Columns, "")), "column %q of relation %q does not exist", name, r.Name))
	}
	return r.Columns[i]
}

func (t *translator) targetColumns(r *Relation, targets []*pg.Node, duplicateCode string) []Column {
	seen := map[string]bool{}
	return mapSlice(targets, func(node *pg.Node) Column {
		target := node.GetResTarget()
		t.location = target.Location
		t.refuse(len(target.Indirection) > 0, "assigning to part of a column")
		if seen[target.Name] {
			panic(t.errorf(duplicateCode, "column %q specified more than once", target.Name))
		}
		seen[target.Name] = true
		return t.tableColumn(r, target.Name)
	})
}

func quoted(names []string) []string {
	return mapSlice(names, func(name string) string { return engine.Ident(name) })
}

func (t *translator) insert(s *pg.InsertStmt) *query {
	with := t.with(s.WithClause)
	r := t.table(s.Relation)
	t.refuse(s.Override == pg.OverridingKind_OVERRIDING_USER_VALUE, "OVERRIDING USER VALUE")
	rows := t.insertedRows(r, s)
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	sql := "INSERT INTO " + target.sql + rows + t.onConflict(r, s.OnConflictClause)
	// DuckDB's RETURNING does not know the alias of an INSERT.
	t.scope.namespace = t.aliased("", source{schema: r.Schema, name: r.Name, columns: columnsOf(r.Columns, "")}, s.Relation.Alias).namespace
	return t.returning(with, sql, s.ReturningList)
}

func (t *translator) insertedRows(r *Relation, s *pg.InsertStmt) string {
	rows := s.SelectStmt.GetSelectStmt()
	if rows == nil {
		return " DEFAULT VALUES"
	}
	columns := r.Columns
	if len(s.Cols) > 0 {
		columns = t.targetColumns(r, s.Cols, pgerrcode.DuplicateColumn)
	}
	assign := func(i int, e expr) expr {
		if s.Override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE {
			t.keepIdentity(r, columns[i], e)
		}
		return t.assignOrDefault(e, columns[i])
	}
	// into writes the list of columns, and rows of that width.
	into := func(width int, rows string, several bool) string {
		if width > len(columns) {
			panic(t.errorf(pgerrcode.SyntaxError, "INSERT has more expressions than target columns"))
		}
		if width < len(s.Cols) {
			panic(t.errorf(pgerrcode.SyntaxError, "INSERT has more target columns than expressions"))
		}
		names := mapSlice(columns[:width], func(c Column) string { return c.Name })
		if c := s.OnConflictClause; several && c.GetAction() == pg.OnConflictAction_ONCONFLICT_UPDATE && c.Infer != nil {
			rows = eachKeyOnce(rows, names, t.conflictKey(r, c.Infer))
		}
		return " (" + commas(quoted(names)) + ") " + rows
	}
	if rows.ValuesLists == nil || rows.SortClause != nil || rows.LimitCount != nil || rows.LimitOffset != nil || rows.WithClause != nil {
		q := t.query(rows)
		if len(q.columns) <= len(columns) {
			q = t.convertColumns(q, assign)
		}
		return into(len(q.columns), "("+q.sql()+")", true)
	}
	values := t.valueRows(rows.ValuesLists, t.valueOrDefault)
	for _, row := range values {
		for i, e := range row[:min(len(row), len(columns))] {
			t.refuse(e.sql == defaultSQL && len(values) > 1 && s.OnConflictClause.GetAction() == pg.OnConflictAction_ONCONFLICT_UPDATE,
				"DEFAULT in one of several rows with ON CONFLICT DO UPDATE")
			row[i] = assign(i, e)
		}
	}
	return into(len(values[0]), valuesSQL(values), len(values) > 1)
}

// eachKeyOnce makes rows fail if two have the same key. DuckDB's upsert would drop one of them.
func eachKeyOnce(rows string, columns, key []string) string {
	if slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(columns, name) }) {
		return rows
	}
	repeats := fmt.Sprintf("EXISTS (SELECT 1 FROM catdb_new WHERE %s IS NOT NULL GROUP BY %s HAVING count(*) > 1)",
		strings.Join(quoted(key), " IS NOT NULL AND "), commas(quoted(key)))
	return "(WITH catdb_new(" + commas(quoted(columns)) + ") AS MATERIALIZED (" + rows + ") SELECT * FROM catdb_new WHERE " +
		guard(repeats, pgerrcode.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time", "true") + ")"
}

const defaultSQL = "DEFAULT"

func (t *translator) valueOrDefault(node *pg.Node) expr {
	if node.GetSetToDefault() != nil {
		return expr{sql: defaultSQL}
	}
	return t.expr(node)
}

func (t *translator) assignOrDefault(e expr, target Column) expr {
	if e.sql == defaultSQL {
		return e
	}
	return t.assign(e, target)
}

func (t *translator) onConflict(r *Relation, c *pg.OnConflictClause) string {
	if c == nil {
		return ""
	}
	sql := " ON CONFLICT"
	if c.Infer != nil {
		sql += " (" + commas(quoted(t.conflictKey(r, c.Infer))) + ")"
	}
	if c.Action == pg.OnConflictAction_ONCONFLICT_NOTHING {
		return sql + " DO NOTHING"
	}
	if c.Infer == nil {
		panic(t.errorf(pgerrcode.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name"))
	}
	excluded := t.aliased("", source{name: "excluded", columns: columnsOf(r.Columns, "excluded.")}, nil)
	defer t.seeing(t.combined(t.scope.namespace, excluded.namespace))()
	return sql + " DO UPDATE" + t.setClause(r, c.TargetList, func(sql string) string { return sql }) + t.conditionClause("WHERE", c.WhereClause)
}

func (t *translator) conflictKey(r *Relation, infer *pg.InferClause) []string {
	t.location = infer.Location
	if infer.Conname != "" {
		t.refuse(infer.Conname != r.Name+"_pkey" || len(r.Key) == 0, "ON CONFLICT ON CONSTRAINT other than the primary key")
		return r.Key
	}
	return mapSlice(infer.IndexElems, func(node *pg.Node) string {
		t.refuse(node.GetIndexElem().Expr != nil || infer.WhereClause != nil, "ON CONFLICT with an expression or a predicate")
		return t.tableColumn(r, node.GetIndexElem().Name).Name
	})
}

// setClause writes each value but DEFAULT as spell returns it.
func (t *translator) setClause(r *Relation, targets []*pg.Node, spell func(sql string) string) string {
	assignments := make([]string, len(targets))
	for i, c := range t.targetColumns(r, targets, pgerrcode.SyntaxError) {
		value := targets[i].GetResTarget().Val
		if multiple := value.GetMultiAssignRef(); multiple != nil {
			row := multiple.Source.GetRowExpr()
			t.refuse(row == nil, "setting several columns from one subquery")
			if len(row.Args) != int(multiple.Ncolumns) {
				panic(t.errorf(pgerrcode.SyntaxError, "number of columns does not match number of values"))
			}
			value = row.Args[multiple.Colno-1]
		}
		t.updates(r, c)
		e := t.valueOrDefault(value)
		if t.keepIdentity(r, c, e); e.sql != defaultSQL {
			e.sql = spell(t.assign(e, c).sql)
		}
		assignments[i] = engine.Ident(c.Name) + " = " + e.sql
	}
	return clause("SET", assignments)
}

func (t *translator) update(s *pg.UpdateStmt) *query {
	with := t.with(s.WithClause)
	r := t.table(s.Relation)
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	if len(s.FromClause) > 0 {
		return t.returning(with, "UPDATE "+target.sql+t.joinedUpdate(r, target, s), s.ReturningList)
	}
	set := t.setClause(r, s.TargetList, func(sql string) string { return sql })
	return t.returning(with, "UPDATE "+target.sql+set+t.conditionClause("WHERE", s.WhereClause), s.ReturningList)
}

// joinedUpdate keeps one match for each row. DuckDB would count a row once for each of its matches.
func (t *translator) joinedUpdate(r *Relation, target fromItem, s *pg.UpdateStmt) string {
	t.refuse(target.order == nil, "UPDATE with FROM on a table with a column named rowid")
	from := append([]string{target.sql}, t.from(s.FromClause)...)
	row := target.order.position
	values := []string{row + " AS catdb_0"}
	set := t.setClause(r, s.TargetList, func(sql string) string {
		name := fmt.Sprint("catdb_", len(values))
		values = append(values, sql+" AS "+name)
		return "catdb_new." + name
	})
	return set + " FROM (SELECT DISTINCT ON (1) " + commas(values) + clause("FROM", from) + t.conditionClause("WHERE", s.WhereClause) +
		") AS catdb_new WHERE " + row + " = catdb_new.catdb_0"
}

func (t *translator) delete(s *pg.DeleteStmt) *query {
	with := t.with(s.WithClause)
	r := t.table(s.Relation)
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	t.affects(r, deletes)
	sql := "DELETE FROM " + target.sql + clause("USING", t.from(s.UsingClause)) + t.conditionClause("WHERE", s.WhereClause)
	return t.returning(with, sql, s.ReturningList)
}

func (t *translator) returning(with, sql string, targets []*pg.Node) *query {
	if len(targets) == 0 {
		return &query{with: with, head: sql}
	}
	q := &query{with: with, head: sql + " RETURNING ", columns: t.targets(targets)}
	for _, other := range t.scope.aliases.names[1:] {
		t.refuse(slices.ContainsFunc(q.columns, func(c column) bool { return strings.Contains(c.sql, engine.Ident(other)+".") }),
			"RETURNING a column of another table")
	}
	return q
}

func (t *translator) truncate(s *pg.TruncateStmt) {
	t.plan.Tag = "TRUNCATE TABLE"
	for _, node := range s.Relations {
		r := t.table(node.GetRangeVar())
		t.affects(r, deletes)
		t.run("DELETE FROM " + r.SQL)
		if s.RestartSeqs {
			for _, sequence := range t.serials(r) {
				t.run(restart(sequence))
			}
		}
	}
}

// run adds a statement to those that the plan runs.
func (t *translator) run(sql string) {
	if t.plan.SQL != "" {
		t.plan.Before = append(t.plan.Before, t.plan.SQL)
	}
	t.plan.SQL = sql
}

// vacuum only checks its tables: DuckDB reclaims space and keeps statistics by itself.
func (t *translator) vacuum(s *pg.VacuumStmt) {
	t.plan.Tag = ifElse(s.IsVacuumcmd, "VACUUM", "ANALYZE")
	for _, node := range s.Rels {
		t.relation(node.GetVacuumRelation().Relation)
	}
}
