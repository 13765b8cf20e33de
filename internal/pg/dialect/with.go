package dialect

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/internal/pg/pgtypes"
)

// cte is a query named by WITH.
type cte struct {
	name, sqlName string
	result        *query // only its columns count
	used          bool
	silent        bool // a modification with no RETURNING
}

func (t *translator) findCTE(name string) *cte {
	for level := t.scope; level != nil; level = level.parent {
		for _, c := range level.ctes {
			if c.name == name && c.result != nil {
				if c.silent {
					panic(t.errorf(pgerrcode.FeatureNotSupported, "WITH query %q does not have a RETURNING clause", name))
				}
				return c
			}
		}
	}
	return nil
}

var materializations = map[pg.CTEMaterialize]string{
	pg.CTEMaterialize_CTEMaterializeAlways: "MATERIALIZED ", pg.CTEMaterialize_CTEMaterializeNever: "NOT MATERIALIZED ",
}

// with brings a WITH clause into the current scope and returns its SQL.
func (t *translator) with(w *pg.WithClause) string { return t.withChanging(w, nil) }

// withChanging is for the WITH clause of a statement that may have a target itself.
func (t *translator) withChanging(w *pg.WithClause, target *pg.RangeVar) string {
	if w == nil {
		return ""
	}
	t.noteWritten(w, target)
	definitions := mapSlice(w.Ctes, func(node *pg.Node) string { return t.defineCTE(node.GetCommonTableExpr(), w.Recursive) })
	if w.Recursive {
		return "WITH RECURSIVE " + commas(definitions) + " "
	}
	return "WITH " + commas(definitions) + " "
}

func (t *translator) defineCTE(def *pg.CommonTableExpr, recursive bool) string {
	t.location = def.Location
	t.refuse(def.SearchClause != nil || def.CycleClause != nil, "SEARCH or CYCLE in WITH")
	if slices.ContainsFunc(t.scope.ctes, func(c *cte) bool { return c.name == def.Ctename }) {
		panic(t.errorf(pgerrcode.DuplicateAlias, "WITH query name %q specified more than once", def.Ctename))
	}
	c := &cte{name: def.Ctename, sqlName: t.cteNames.claim(def.Ctename)}
	t.scope.ctes = append(t.scope.ctes, c)
	publish := func(q *query) { c.result = &query{columns: t.renamed(def.Ctename, q.columns, def.Aliascolnames)} }
	var sql string
	switch s := def.Ctequery.GetSelectStmt(); {
	case s == nil:
		q, _ := t.modification(def.Ctequery)
		t.refuse(q == nil, "this statement in WITH")
		publish(t.typed(q))
		sql, c.silent = q.sql(), len(q.columns) == 0
	case recursive && s.Op == pg.SetOperation_SETOP_UNION && s.SortClause == nil && s.LimitCount == nil && s.LimitOffset == nil:
		sql = t.recursiveUnion(c, s, publish)
	default:
		q := t.typed(t.query(s))
		publish(q)
		sql = q.sql()
	}
	header := c.sqlName
	if names := c.result.names(); len(names) > 0 {
		header += "(" + commas(names) + ")"
	}
	return header + " AS " + materializations[def.Ctematerialized] + "(" + sql + ")"
}

// recursiveUnion translates a UNION whose second term may read the result. The first term gives the types.
func (t *translator) recursiveUnion(c *cte, s *pg.SelectStmt, publish func(*query)) string {
	defer t.enter()()
	with := t.with(s.WithClause)
	first := t.convertColumns(t.typed(t.query(s.Larg)), func(_ int, e expr) expr {
		if e.typ.Is(pgtypes.Numeric) && !e.typ.isFloating() {
			return t.convert(e, decimalType(pgtypes.MaxPrecision, e.typ.scale))
		}
		return e
	})
	for {
		publish(first)
		step := t.query(s.Rarg)
		if !c.used || len(step.columns) != len(first.columns) {
			q := t.setOperation(s, first, step)
			publish(q)
			return with + q.sql()
		}
		widened := false
		first = t.convertColumns(first, func(i int, e expr) expr {
			_, typ := t.unify("UNION", []expr{e, step.columns[i].expr})
			if !typ.Is(e.typ.Type) {
				panic(t.hinted(pgerrcode.DatatypeMismatch, "Cast the output of the non-recursive term to the correct type.",
					"recursive query %q column %d has type %s in non-recursive term but type %s overall", c.name, i+1, e.typ.Bare(), typ.Bare()))
			}
			if typ.scale == e.typ.scale || typ.IsArray() {
				return e
			}
			// The digits grow with each step.
			widened = true
			return t.convert(e, floatingType)
		})
		if !widened {
			step = t.convertColumns(step, func(i int, e expr) expr { return t.convert(e, first.columns[i].typ) })
			return with + "(" + first.sql() + ") " + setOperator(s) + " (" + step.sql() + ")"
		}
	}
}

// noteWritten finds the targets of a statement whose WITH clause changes rows.
func (t *translator) noteWritten(w *pg.WithClause, main *pg.RangeVar) {
	var targets []*pg.RangeVar
	for _, node := range w.Ctes {
		s := node.GetCommonTableExpr().Ctequery
		if target := cmp.Or(s.GetInsertStmt().GetRelation(), s.GetUpdateStmt().GetRelation(), s.GetDeleteStmt().GetRelation()); target != nil {
			targets, t.location = append(targets, target), target.Location
		}
	}
	if targets == nil {
		return
	}
	t.refuse(t.storing != "", "changing rows in "+t.storing)
	if t.scope.parent.parent != nil {
		panic(t.errorf(pgerrcode.FeatureNotSupported, "WITH clause containing a data-modifying statement must be at the top level"))
	}
	if main != nil {
		targets = append(targets, main)
	}
	t.written = map[RelationName]int{}
	for _, target := range targets {
		t.written[t.relation(target).FullName()]++
	}
}

// changing begins one modification, and returns the function that ends it.
func (t *translator) changing(r *Relation, verb Verb) (end func()) {
	// It would look through the rows that the earlier one has left.
	if verb != Inserts && slices.ContainsFunc(t.plan.Changes, func(c Change) bool { return c.Table.FullName() == r.FullName() }) {
		panic(t.hinted(pgerrcode.FeatureNotSupported, "Use two statements in one transaction.",
			"table %q is changed twice in one statement, which is supported only if the later change is a plain INSERT", r.Name))
	}
	t.scope.aliases.lower = map[string]bool{"excluded": true} // DuckDB's RETURNING refuses any table of that name
	t.plan.Changes, t.target = append(t.plan.Changes, Change{Table: r, Verb: verb}), r.FullName()
	return func() { t.target = RelationName{} }
}

// reading notes a relation in FROM. No part of a statement may see another's changes, and
// in DuckDB it would, so it is given a copy from before of whatever they may reach.
func (t *translator) reading(r *Relation) *Relation {
	t.uses(r)
	t.plan.Reads = append(t.plan.Reads, r)
	name := r.FullName()
	byOthers := t.written[name] - ifElse(name == t.target, 1, 0)
	if byOthers <= 0 && (r.Kind != View || len(t.written) == 0) {
		return r
	}
	if t.copies[name] == nil {
		copied := *r
		copied.SQL = StoredName(TempSchema, fmt.Sprint("catdb_before_", len(t.copies)))
		t.plan.Before = append(t.plan.Before, "CREATE TEMPORARY TABLE "+copied.SQL+" AS FROM "+r.SQL)
		t.plan.After = append(t.plan.After, "DROP TABLE "+copied.SQL)
		t.copies[name] = &copied
	}
	return t.copies[name]
}
