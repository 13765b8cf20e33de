package dialect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

func (t *translator) addColumn(r *Relation, def *pg.ColumnDef, ifNotExists bool) {
	if columnIndex(r, def.Colname) >= 0 {
		if !ifNotExists {
			panic(t.errorf(pgerrcode.DuplicateColumn, "column %q of relation %q already exists", def.Colname, r.Name))
		}
		t.notice("column %q of relation %q already exists, skipping", def.Colname, r.Name)
		return
	}
	r.Columns = append(r.Columns, t.undeclared(Column{def.Colname, t.columnType(def.TypeName)}))
	t.checkWidth(len(r.Columns))
	d := t.columnDefinition(r, def)
	t.affects(r, reshapes)
	if d.byDefault == "" || !d.notNull && d.constraints == nil {
		t.alter(r, "ADD COLUMN "+d.sql())
		if d.byDefault != "" {
			t.updates(r, d.Column)
			t.plan.Refills = r
		}
	} else {
		// DuckDB fills in a default by an UPDATE, after which it cannot add a constraint.
		t.alter(r, "ADD COLUMN "+columnDefinition{Column: d.Column}.sql())
		t.rewrite(r, d.Column, d.byDefault)
		t.alter(r, "ALTER COLUMN "+engine.Ident(d.Name)+" SET DEFAULT "+d.byDefault)
		if d.notNull {
			t.alter(r, "ALTER COLUMN "+engine.Ident(d.Name)+" SET NOT NULL")
		}
	}
	for _, constraint := range d.constraints {
		t.affects(r, indexes)
		t.alter(r, "ADD "+constraint)
	}
}

func (t *translator) retype(r *Relation, name string, def *pg.ColumnDef) {
	defer t.seeingTable(r)()
	value := columnsOf([]Column{t.tableColumn(r, name)}, "")[0].expr
	if def.RawDefault != nil {
		value = t.expr(def.RawDefault)
	}
	c := t.undeclared(Column{name, t.columnType(def.TypeName)})
	t.rewrite(r, c, t.assign(value, c).sql)
	r.Columns[columnIndex(r, name)] = c
}

// rewrite gives a column a type and new values. For a change of type DuckDB logs only the expression, and computes
// it again after a crash and for a backup. So values that would differ then go through an UPDATE, which logs them.
func (t *translator) rewrite(r *Relation, c Column, sql string) {
	const staged = "catdb_new"
	retype := "ALTER COLUMN " + engine.Ident(c.Name) + " TYPE " + c.Type.DuckDB() + " USING "
	if mayVary(sql) || mayNeedZone(sql, r.Columns) {
		t.alter(r, "ADD COLUMN "+staged+" "+c.Type.DuckDB())
		t.run("UPDATE " + r.SQL + " SET " + staged + " = " + sql)
		t.updates(r, Column{staged, c.Type})
		t.plan.Refills = r
		t.alter(r, retype+staged)
		t.alter(r, "DROP COLUMN "+staged)
	} else {
		t.alter(r, retype+sql)
	}
	t.affects(r, reshapes)
}

// zoneWords has a part of each spelling that makes a time with a zone, or reads the session's zone.
var zoneWords = regexp.MustCompile(`(?i)tz|timezone|to_timestamp`)

// mayNeedZone errs only towards true.
func mayNeedZone(sql string, columns []Column) bool {
	return zoneWords.MatchString(sql) || slices.ContainsFunc(columns, func(c Column) bool {
		return c.Type.Array().Is(pgtypes.Timestamptz.Array()) && strings.Contains(sql, engine.Ident(c.Name))
	})
}
