package dialect

import (
	"fmt"
	"slices"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/pgtypes"
)

var serialTypes = map[string]pgtypes.Type{
	"smallserial": pgtypes.Int2, "serial2": pgtypes.Int2, "serial": pgtypes.Int4, "serial4": pgtypes.Int4,
	"bigserial": pgtypes.Int8, "serial8": pgtypes.Int8,
}

func (t *translator) createTable(s *pg.CreateStmt) {
	t.plan.Tag, t.storing = "CREATE TABLE", "a default or constraint"
	t.refuse(len(s.InhRelations) > 0 || s.Partspec != nil || s.OfTypename != nil, "an inherited, partitioned or typed table")
	t.checkOnCommit(s.Oncommit)
	r := t.newRelation(s.Relation, s.IfNotExists)
	if r == nil {
		return
	}
	var seen nameSet
	for _, element := range s.TableElts {
		for _, c := range t.declaredColumns(element) {
			t.claimColumn(&seen, c.Name)
			r.Columns = append(r.Columns, c)
		}
	}
	t.refuse(len(r.Columns) == 0, "a table with no columns")
	var columns, constraints []string
	for _, element := range s.TableElts {
		switch def := element.GetColumnDef(); {
		case def != nil:
			column, its := t.columnDefinition(r, def)
			columns, constraints = append(columns, column), append(constraints, its...)
		case element.GetConstraint() != nil:
			constraints = append(constraints, t.constraint(r, element.GetConstraint(), nil))
		default:
			for _, c := range t.declaredColumns(element) {
				columns = append(columns, engine.Ident(c.Name)+" "+c.Type.DuckDB())
			}
		}
	}
	t.run("CREATE " + createSQL("TABLE", r) + " (" + commas(append(columns, constraints...)) + ")")
}

// declaredColumns returns the columns that one element of CREATE TABLE adds.
func (t *translator) declaredColumns(element *pg.Node) []Column {
	if like := element.GetTableLikeClause(); like != nil {
		t.refuse(like.Options != 0, "LIKE with INCLUDING")
		return t.relation(like.Relation).Columns
	}
	if def := element.GetColumnDef(); def != nil {
		return []Column{{def.Colname, t.columnType(def.TypeName)}}
	}
	return nil
}

func (t *translator) columnType(name *pg.TypeName) pgtypes.Type {
	if typ, ok := serialTypes[lastWord(name.Names)]; ok && name.ArrayBounds == nil {
		return typ
	}
	typ := t.typeName(name)
	t.refuse(len(name.ArrayBounds) > 1, "a column of arrays of several dimensions")
	if mods := t.modifiers(name); hasPrecision(typ) && len(mods) > 0 && mods[len(mods)-1] != 6 {
		t.notice("a column of type %s keeps microseconds, whatever its precision", typ)
	}
	if category := typ.Info().Category; category == 'P' || category == 'X' {
		panic(t.errorf(pgerrcode.InvalidTableDefinition, "a column cannot have the pseudo-type %s", typ))
	}
	return typ
}

// columnDefinition returns a column, and those of its constraints that DuckDB takes for the table.
func (t *translator) columnDefinition(r *Relation, def *pg.ColumnDef) (sql string, constraints []string) {
	c := t.tableColumn(r, def.Colname)
	t.collation(def.CollClause.GetCollname())
	value, notNull := "", ""
	if _, isSerial := serialTypes[lastWord(def.TypeName.Names)]; isSerial {
		value, notNull = t.serial(r, c, nil), " NOT NULL"
	}
	if length, ok := c.Type.MaxLength(); ok {
		constraints = append(constraints, fmt.Sprintf("CHECK (catdb_varchar(%s, %d))", engine.Ident(c.Name), length))
	}
	for _, node := range def.Constraints {
		switch con := node.GetConstraint(); con.Contype {
		case pg.ConstrType_CONSTR_NULL, pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
		case pg.ConstrType_CONSTR_NOTNULL:
			notNull = " NOT NULL"
		case pg.ConstrType_CONSTR_DEFAULT:
			value = " DEFAULT " + t.defaultValue(con.RawExpr, c)
		case pg.ConstrType_CONSTR_IDENTITY:
			value, notNull = t.serial(r, c, con.Options), " NOT NULL"
		case pg.ConstrType_CONSTR_GENERATED:
			restore := t.seeingTable(r)
			value = " GENERATED ALWAYS AS (" + t.assign(t.expr(con.RawExpr), c).sql + ")"
			restore()
		default:
			constraints = append(constraints, t.constraint(r, con, []string{c.Name}))
		}
	}
	return engine.Ident(c.Name) + " " + c.Type.DuckDB() + value + notNull, constraints
}

func (t *translator) defaultValue(node *pg.Node, c Column) string {
	return "(" + t.assign(t.expr(node), c).sql + ")"
}

// serial makes the sequence of a column, which is dropped with the table, and returns the column's default.
func (t *translator) serial(table *Relation, c Column, options []*pg.Node) string {
	name := t.unusedName(table.Schema, table.Name+"_"+c.Name+"_seq")
	sequence := &Relation{Schema: table.Schema, Name: name, SQL: storedName(table.Schema, name)}
	t.run("CREATE " + createSQL("SEQUENCE", sequence) + t.sequenceOptions(options))
	t.plan.After = append(t.plan.After, "ALTER SEQUENCE "+sequence.SQL+" OWNED BY "+table.SQL)
	return " DEFAULT nextval(" + engine.Literal(sequence.SQL) + ")"
}

func (t *translator) restartSerials(table *Relation) {
	for _, c := range table.Columns {
		if s := t.existing(table.Schema, table.Name+"_"+c.Name+"_seq"); s != nil && s.Kind == Sequence {
			t.run("SELECT setval(" + engine.Literal(storedName(s.Schema, s.Name)) + ", 1, false)")
		}
	}
}

// constraint translates a constraint. own is the column that it was written on, if any.
func (t *translator) constraint(r *Relation, con *pg.Constraint, own []string) string {
	t.location = con.Location
	t.refuse(con.Deferrable || con.Initdeferred, "a deferrable constraint")
	t.refuse(con.NullsNotDistinct, "NULLS NOT DISTINCT")
	t.refuse(con.Indexname != "", "a constraint USING INDEX")
	keys := slices.Concat(own, words(con.Keys), words(con.FkAttrs))
	switch con.Contype {
	case pg.ConstrType_CONSTR_CHECK:
		defer t.seeingTable(r)()
		return "CHECK (" + t.condition("CHECK", con.RawExpr) + ")"
	case pg.ConstrType_CONSTR_PRIMARY:
		return "PRIMARY KEY " + t.columnList(r, keys)
	case pg.ConstrType_CONSTR_UNIQUE:
		return "UNIQUE " + t.columnList(r, keys)
	case pg.ConstrType_CONSTR_FOREIGN:
		return "FOREIGN KEY " + t.columnList(r, keys) + " REFERENCES " + t.reference(r, con)
	}
	panic(t.unsupported("an exclusion or deferrable constraint"))
}

func (t *translator) columnList(r *Relation, names []string) string {
	return "(" + commas(mapSlice(names, func(name string) string { return engine.Ident(t.tableColumn(r, name).Name) })) + ")"
}

func (t *translator) reference(r *Relation, con *pg.Constraint) string {
	const noAction, restrict = "a", "r"
	for _, action := range []string{con.FkDelAction, con.FkUpdAction} {
		t.refuse(action != noAction && action != restrict, "a foreign key with CASCADE, SET NULL or SET DEFAULT")
	}
	t.refuse(con.FkMatchtype == "f", "MATCH FULL")
	target := r
	if name := con.Pktable; name.Relname != r.Name || name.Schemaname != "" && name.Schemaname != r.Schema {
		target = t.table(name) // the key restricts what can be done to that table
	}
	t.refuse(target.Schema != r.Schema, "a foreign key to another schema")
	if len(con.PkAttrs) == 0 {
		return target.SQL
	}
	return target.SQL + " " + t.columnList(target, words(con.PkAttrs))
}
