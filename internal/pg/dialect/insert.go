package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
)

// newRows are what an INSERT offers to its table.
type newRows struct {
	columns []string // none for DEFAULT VALUES
	sql     string
	several bool
}

func (n newRows) clause() string {
	if len(n.columns) == 0 {
		return " DEFAULT VALUES"
	}
	return " (" + commas(quoted(n.columns)) + ") " + n.sql
}

var insertVerbs = map[pg.OnConflictAction]Verb{pg.OnConflictAction_ONCONFLICT_NOTHING: InsertsNew, pg.OnConflictAction_ONCONFLICT_UPDATE: Upserts}

func (t *translator) insert(s *pg.InsertStmt) *query {
	with := t.withChanging(s.WithClause, s.Relation)
	r := t.table(s.Relation)
	verb := insertVerbs[s.OnConflictClause.GetAction()]
	defer t.changing(r, verb)()
	t.refuse(s.Override == pg.OverridingKind_OVERRIDING_USER_VALUE, "OVERRIDING USER VALUE")
	rows := t.insertedRows(r, s)
	target := t.relationItem(r, r.Name, s.Relation.Alias)
	t.scope.namespace = target.namespace
	var conflict string
	switch verb {
	case InsertsNew:
		rows = withoutConflicts(r, rows, t.arbiters(r, s.OnConflictClause.Infer))
	case Upserts:
		conflict = t.onConflictUpdate(r, s.OnConflictClause)
		if rows.several {
			rows.sql = eachKeyOnce(rows, t.conflictKey(r, s.OnConflictClause.Infer))
		}
	}
	// DuckDB's RETURNING does not know the alias of an INSERT.
	t.scope.namespace = t.aliased("", source{schema: r.Schema, name: r.Name, columns: columnsOf(r.Columns, "")}, s.Relation.Alias).namespace
	into := "INSERT INTO " + target.sql
	q := t.returning(with, into+rows.clause()+conflict, s.ReturningList)
	if verb == Upserts && rows.columns != nil && !varies(conflict) && !strings.Contains(conflict, "SELECT ") {
		t.stage(q, "SELECT * FROM ("+rows.sql+")", func(kept string) string {
			values := mapSlice(rows.columns, func(name string) string {
				return "CAST(" + engine.Ident(name) + " AS " + r.Columns[columnIndex(r, name)].Type.DuckDB() + ")"
			})
			rows := newRows{columns: rows.columns, sql: "(SELECT " + commas(values) + " FROM " + kept + " AS catdb_kept(" + commas(quoted(rows.columns)) + "))"}
			return into + rows.clause() + conflict
		})
	}
	return q
}

func (t *translator) insertedRows(r *Relation, s *pg.InsertStmt) newRows {
	rows := s.SelectStmt.GetSelectStmt()
	if rows == nil {
		names, defaults := t.omitted(r, nil, s)
		return newRows{columns: names, sql: "VALUES (" + commas(defaults) + ")"}
	}
	columns := r.Columns
	if len(s.Cols) > 0 {
		columns = t.targetColumns(r, s.Cols, pgerrcode.DuplicateColumn)
	}
	assign := func(i int, e expr) expr {
		if s.Override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE {
			t.keepIdentity(r, columns[i], e)
		}
		return t.assignOrDefault(r, e, columns[i])
	}
	// complete names the columns of rows that have a width, and those whose defaults are to follow.
	complete := func(width int) (names, defaults []string) {
		if width > len(columns) {
			panic(t.errorf(pgerrcode.SyntaxError, "INSERT has more expressions than target columns"))
		}
		if width < len(s.Cols) {
			panic(t.errorf(pgerrcode.SyntaxError, "INSERT has more target columns than expressions"))
		}
		given := mapSlice(columns[:width], func(c Column) string { return c.Name })
		names, defaults = t.omitted(r, given, s)
		return append(given, names...), defaults
	}
	if rows.ValuesLists == nil || rows.SortClause != nil || rows.LimitCount != nil || rows.LimitOffset != nil || rows.WithClause != nil {
		q := t.query(rows)
		if len(q.columns) <= len(columns) {
			q = t.convertColumns(q, assign)
		}
		names, defaults := complete(len(q.columns))
		t.refuse(len(q.columns) == 0, "inserting rows with no columns")
		if defaults == nil {
			return newRows{names, "(" + q.sql() + ")", true}
		}
		return newRows{names, "(SELECT *, " + commas(defaults) + " FROM (" + q.sql() + "))", true}
	}
	values := t.valueRows(rows.ValuesLists, t.valueOrDefault)
	for _, row := range values {
		for i, e := range row[:min(len(row), len(columns))] {
			row[i] = assign(i, e)
		}
	}
	names, defaults := complete(len(values[0]))
	for i := range values {
		values[i] = append(values[i], mapSlice(defaults, func(sql string) expr { return expr{sql: sql} })...)
	}
	if change := &t.plan.Changes[len(t.plan.Changes)-1]; len(values) == 1 && r.References != nil {
		change.row = map[string]string{}
		for i, name := range names {
			change.row[name] = values[0][i].sql
		}
	}
	return newRows{names, valuesSQL(values), len(values) > 1}
}

// omitted lists those defaults of the columns not given that the statement has to spell
// out: all of them for ON CONFLICT, which compares them, and any that reads the clock.
func (t *translator) omitted(r *Relation, given []string, s *pg.InsertStmt) (names, defaults []string) {
	if len(given) == len(r.Columns) {
		return nil, nil
	}
	for i, sql := range t.defaults(r) {
		switch c := r.Columns[i]; {
		case sql == "" || slices.Contains(given, c.Name):
		case s.OnConflictClause != nil || strings.Contains(sql, "now()"):
			names, defaults = append(names, c.Name), append(defaults, t.spelledDefault(r, c))
		default:
			t.plan.Evaluates(sql)
		}
	}
	return names, defaults
}

// eachKeyOnce makes rows fail if two have the same key. DuckDB's upsert would drop one of them.
func eachKeyOnce(rows newRows, key []string) string {
	if slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(rows.columns, name) }) {
		return rows.sql
	}
	repeats := fmt.Sprintf("EXISTS (SELECT 1 FROM catdb_new WHERE %s IS NOT NULL GROUP BY %s HAVING count(*) > 1)",
		strings.Join(quoted(key), " IS NOT NULL AND "), commas(quoted(key)))
	return "(WITH catdb_new(" + commas(quoted(rows.columns)) + ") AS MATERIALIZED (" + rows.sql + ") SELECT * FROM catdb_new WHERE " +
		guard(repeats, pgerrcode.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time", "true") + ")"
}

// withoutConflicts leaves out each row that shares a key with the table, or with an earlier row that is not left out.
// DuckDB's DO NOTHING lets a row that it drops keep out later ones.
func withoutConflicts(r *Relation, rows newRows, keys [][]string) newRows {
	if len(keys) == 0 || len(rows.columns) == 0 {
		return rows
	}
	offered := []string{"*"}
	for _, c := range r.Columns {
		inKey := slices.ContainsFunc(slices.Concat(keys...), func(sql string) bool { return mayName(sql, c.Name) })
		if inKey && !slices.Contains(rows.columns, c.Name) {
			offered = append(offered, "CAST(NULL AS "+c.Type.DuckDB()+") AS "+engine.Ident(c.Name))
		}
	}
	var parts, isFree, firsts []string
	for _, key := range keys {
		var names, own, same []string
		for _, sql := range key {
			name := fmt.Sprint("catdb_key_", len(parts))
			parts, own = append(parts, sql+" AS "+name), append(own, sql+" AS "+name)
			names, same = append(names, name), append(same, "catdb_old."+name+" = catdb_keyed."+name)
		}
		isFree = append(isFree, "NOT EXISTS (SELECT 1 FROM (SELECT "+commas(own)+" FROM "+r.SQL+") AS catdb_old WHERE "+strings.Join(same, " AND ")+")")
		firsts = append(firsts, "CASE WHEN "+strings.Join(names, " IS NOT NULL AND ")+" IS NOT NULL THEN min(catdb_position) OVER (PARTITION BY "+
			commas(names)+") ELSE catdb_position END")
	}
	columns := commas(quoted(rows.columns))
	if rows.several {
		offered = append(offered, "row_number() OVER () AS catdb_position")
	}
	free := "FROM (SELECT *, " + commas(parts) + " FROM (SELECT " + commas(offered) + " FROM catdb_new)) AS catdb_keyed WHERE " + strings.Join(isFree, " AND ")
	with := "(WITH catdb_new(" + columns + ") AS MATERIALIZED (" + rows.sql + ")"
	switch {
	case !rows.several:
		rows.sql = with + " SELECT " + columns + " " + free + ")"
	case len(keys) == 1:
		rows.sql = with + " SELECT " + columns + " " + free + " QUALIFY " + firsts[0] + " = catdb_position ORDER BY catdb_position)"
	default:
		rows.sql = with + ", catdb_free AS MATERIALIZED (SELECT " + columns + ", catdb_position, [catdb_position, " + commas(firsts) + "] AS catdb_claims " + free +
			") SELECT " + columns + " FROM catdb_free WHERE catdb_position IN " +
			"(SELECT unnest(catdb_first_claims(list(catdb_claims ORDER BY catdb_position))) FROM catdb_free) ORDER BY catdb_position)"
	}
	return rows
}

// arbiters returns the keys that an ON CONFLICT watches.
func (t *translator) arbiters(r *Relation, infer *pg.InferClause) [][]string {
	if infer == nil {
		return r.Unique
	}
	return [][]string{quoted(t.conflictKey(r, infer))}
}

func (t *translator) onConflictUpdate(r *Relation, c *pg.OnConflictClause) string {
	if c.Infer == nil {
		panic(t.errorf(pgerrcode.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name"))
	}
	key := commas(quoted(t.conflictKey(r, c.Infer)))
	excluded := t.aliased("", source{name: "excluded", columns: columnsOf(r.Columns, "excluded.")}, nil)
	defer t.seeing(t.combined(t.scope.namespace, excluded.namespace))()
	return " ON CONFLICT (" + key + ") DO UPDATE" + setClause(t.assignments(r, c.TargetList)) + t.conditionClause("WHERE", c.WhereClause)
}

func (t *translator) conflictKey(r *Relation, infer *pg.InferClause) []string {
	t.location = infer.Location
	if infer.Conname != "" {
		t.refuse(infer.Conname != r.Name+"_pkey" || len(r.Key) == 0, "ON CONFLICT ON CONSTRAINT other than the primary key")
		return r.Key
	}
	key := mapSlice(infer.IndexElems, func(node *pg.Node) string {
		t.refuse(node.GetIndexElem().Expr != nil || infer.WhereClause != nil, "ON CONFLICT with an expression or a predicate")
		return t.tableColumn(r, node.GetIndexElem().Name).Name
	})
	if !r.isUnique(key) {
		panic(t.errorf(pgerrcode.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification"))
	}
	return key
}

// isUnique reports whether a key or unique index has just these columns.
func (r *Relation) isUnique(columns []string) bool {
	sorted := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return slices.ContainsFunc(r.Unique, func(key []string) bool { return slices.Equal(sorted(key), sorted(quoted(columns))) })
}
