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

const defaultSQL = "DEFAULT"

func (t *translator) valueOrDefault(node *pg.Node) expr {
	if node.GetSetToDefault() != nil {
		return expr{sql: defaultSQL}
	}
	return t.expr(node)
}

func (t *translator) assignOrDefault(r *Relation, e expr, target Column) expr {
	if e.sql == defaultSQL {
		return expr{sql: t.spelledDefault(r, target)}
	}
	return t.assign(e, target)
}

// setItem is one item of SET.
type setItem struct{ column, sql string }

func setClause(assignments []setItem) string {
	return clause("SET", mapSlice(assignments, func(a setItem) string { return engine.Ident(a.column) + " = " + a.sql }))
}

func (t *translator) assignments(r *Relation, targets []*pg.Node) []setItem {
	assignments := make([]setItem, len(targets))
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
		t.keepIdentity(r, c, e)
		assignments[i] = setItem{c.Name, t.assignOrDefault(r, e, c).sql}
		change := &t.plan.Changes[len(t.plan.Changes)-1]
		change.set = append(change.set, c.Name)
	}
	return assignments
}

func (t *translator) update(s *pg.UpdateStmt) *query {
	with := t.withChanging(s.WithClause, s.Relation)
	r := t.table(s.Relation)
	defer t.changing(r, Updates)()
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	t.refuse(len(s.FromClause) > 0 && !r.HasRowIDs(), "UPDATE with FROM on a table with a column named rowid")
	m := matches{table: r, target: target, others: t.from(s.FromClause)}
	set := t.assignments(r, s.TargetList)
	m.where = t.conditionClause("WHERE", s.WhereClause)
	values := mapSlice(set, func(a setItem) string { return a.sql })
	fromMatches := "UPDATE " + target.sql + setClause(takenFromMatches(set)) + " FROM "
	sql := "UPDATE " + target.sql + setClause(set) + m.where
	if len(m.others) > 0 { // DuckDB would count a row once for each of its matches
		sql = fromMatches + "(" + m.query(values) + ") AS catdb_new WHERE " + target.order.position + " = catdb_new.catdb_0"
	}
	return t.stageMatches(t.returning(with, sql, s.ReturningList), m, values, fromMatches)
}

func (t *translator) delete(s *pg.DeleteStmt) *query {
	with := t.withChanging(s.WithClause, s.Relation)
	r := t.table(s.Relation)
	defer t.changing(r, Deletes)()
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	t.affects(r, deletes)
	m := matches{r, target, t.from(s.UsingClause), t.conditionClause("WHERE", s.WhereClause)}
	sql := "DELETE FROM " + target.sql
	return t.stageMatches(t.returning(with, sql+clause("USING", m.others)+m.where, s.ReturningList), m, nil, sql+" USING ")
}

// matches are the rows that an UPDATE or DELETE changes.
type matches struct {
	table  *Relation
	target fromItem
	others []string
	where  string
}

// query selects each row's rowid once, as catdb_0, and then the values as catdb_1 and so on.
func (m matches) query(values []string) string {
	list := append([]string{m.target.order.position}, values...)
	for i := range list {
		list[i] += fmt.Sprint(" AS catdb_", i)
	}
	return "SELECT " + ifElse(len(m.others) > 0, "DISTINCT ON (1) ", "") + commas(list) + clause("FROM", append([]string{m.target.sql}, m.others...)) + m.where
}

func takenFromMatches(set []setItem) []setItem {
	taken := slices.Clone(set)
	for i := range taken {
		taken[i].sql = fmt.Sprint("catdb_new.catdb_", i+1)
	}
	return taken
}

// stageMatches stages an UPDATE or DELETE. Its opening is what comes before a FROM item of the matches.
func (t *translator) stageMatches(q *query, m matches, values []string, opening string) *query {
	if !m.table.HasRowIDs() {
		return q
	}
	rowid := m.target.order.position
	hash := rowHash(m.table, strings.TrimSuffix(rowid, "rowid"))
	t.stage(q, m.query(append(values, hash)), func(kept string) string {
		return opening + keptMatches(kept, rowid, hash, len(values)+1)
	})
	if t.plan.Staging != nil && len(t.plan.Reads) == 0 && q.with == "" && len(m.others) == 0 && !mayVary(m.where) {
		t.plan.Matching = m.query(nil)
	}
	return q
}

// stage records how to split a modification in two, if it is the whole statement.
func (t *translator) stage(q *query, rows string, apply func(kept string) string) {
	if len(t.written) > 0 {
		return
	}
	t.plan.Staging = &Staging{Query: q.with + rows, Apply: func(kept string) string {
		applied := query{head: apply(kept) + ifElse(len(q.columns) > 0, " RETURNING ", ""), columns: q.columns}
		return applied.sql()
	}}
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
	var tables []*Relation
	add := func(r *Relation) {
		if !slices.ContainsFunc(tables, func(other *Relation) bool { return other.FullName() == r.FullName() }) {
			tables = append(tables, t.changed(r, Table))
		}
	}
	for _, node := range s.Relations {
		add(t.relation(node.GetRangeVar()))
	}
	for i := 0; s.Behavior == pg.DropBehavior_DROP_CASCADE && i < len(tables); i++ {
		for _, ref := range tables[i].References {
			add(t.existing(ref.Child.Schema, ref.Child.Name))
		}
	}
	for _, r := range tables {
		t.affects(r, deletes)
		t.plan.Changes = append(t.plan.Changes, Change{Table: r, Verb: Deletes, Empties: true})
		t.run("DELETE FROM " + r.SQL)
		if s.RestartSeqs {
			for _, sequence := range t.serials(r) {
				t.plan.Restarts = append(t.plan.Restarts, SequenceKey(sequence))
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
