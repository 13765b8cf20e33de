package dialect

import (
	"slices"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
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
		t.checkWidth(len(r.Columns))
	}
	t.refuse(len(r.Columns) == 0, "a table with no columns")
	declareKeys(r, s.TableElts)
	var columns, constraints []string
	for _, element := range s.TableElts {
		switch def := element.GetColumnDef(); {
		case def != nil:
			d := t.columnDefinition(r, def)
			columns, constraints = append(columns, d.sql()), append(constraints, d.constraints...)
		case element.GetConstraint() != nil:
			constraints = append(constraints, t.constraint(r, element.GetConstraint(), nil))
		default:
			for _, c := range t.declaredColumns(element) {
				columns, constraints = append(columns, columnDefinition{Column: c}.sql()), append(constraints, typeChecks(c)...)
			}
		}
	}
	t.checkOutlives(r, Table)
	t.affects(r, creates)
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
	if mods := t.modifiers(name); dropsMicroseconds(typ, mods) {
		t.refuse(typ.Is(pgtypes.Interval) || typ.Is(pgtypes.Timetz), "a column of type "+typ.String()+" with fields or a precision")
		typ = typ.WithDecimals(min(mods[0], 6))
	}
	if category := typ.Info().Category; category == 'P' || category == 'X' {
		panic(t.errorf(pgerrcode.InvalidTableDefinition, "a column cannot have the pseudo-type %s", typ))
	}
	if typeChecks(Column{Type: typ}) == nil {
		typ = typ.Kept()
		t.checkKept(typ)
	}
	return typ
}

// columnDefinition is a translated column of CREATE TABLE or ADD COLUMN.
type columnDefinition struct {
	Column
	byDefault, generated string
	notNull              bool
	constraints          []string // as constraints of the table
}

func (d columnDefinition) sql() string {
	return engine.Ident(d.Name) + " " + d.Type.DuckDB() + ifElse(d.byDefault != "", " DEFAULT "+d.byDefault, "") +
		ifElse(d.generated != "", " GENERATED ALWAYS AS "+d.generated, "") + ifElse(d.notNull, " NOT NULL", "")
}

func (t *translator) columnDefinition(r *Relation, def *pg.ColumnDef) columnDefinition {
	c := t.tableColumn(r, def.Colname)
	d := columnDefinition{Column: c}
	t.collation(def.CollClause.GetCollname())
	if _, isSerial := serialTypes[lastWord(def.TypeName.Names)]; isSerial {
		d.byDefault, d.notNull = t.serial(r, c, nil), true
	}
	d.constraints = typeChecks(c)
	for _, node := range def.Constraints {
		switch con := node.GetConstraint(); con.Contype {
		case pg.ConstrType_CONSTR_NULL, pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
		case pg.ConstrType_CONSTR_NOTNULL:
			d.notNull = true
		case pg.ConstrType_CONSTR_DEFAULT:
			d.byDefault = t.defaultValue(con.RawExpr, c)
		case pg.ConstrType_CONSTR_IDENTITY:
			if con.GeneratedWhen == "a" {
				d.constraints = append(d.constraints, marker(identityCheck, c))
			}
			d.byDefault, d.notNull = t.serial(r, c, con.Options), true
		case pg.ConstrType_CONSTR_GENERATED:
			restore := t.seeingTable(r)
			d.generated = t.defaultValue(con.RawExpr, c)
			restore()
			if mayVary(d.generated) { // DuckDB would compute it anew at each reading
				panic(t.errorf(pgerrcode.InvalidObjectDefinition, "generation expression is not immutable"))
			}
		default:
			d.constraints = append(d.constraints, t.constraint(r, con, []string{c.Name}))
		}
	}
	return d
}

func (t *translator) defaultValue(node *pg.Node, c Column) string {
	return "(" + t.assign(t.expr(node), c).sql + ")"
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
		return t.foreignKey(r, keys, con)
	}
	panic(t.unsupported("an exclusion or deferrable constraint"))
}

func (t *translator) columnList(r *Relation, names []string) string {
	for _, name := range names {
		t.checkKey(typeOf(t.tableColumn(r, name).Type))
	}
	return "(" + commas(quoted(names)) + ")"
}
