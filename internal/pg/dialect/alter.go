package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
)

var objectKinds = map[pg.ObjectType]Kind{
	pg.ObjectType_OBJECT_TABLE: Table, pg.ObjectType_OBJECT_VIEW: View,
	pg.ObjectType_OBJECT_SEQUENCE: Sequence, pg.ObjectType_OBJECT_INDEX: Index,
}

func objectWord(object pg.ObjectType) string {
	return strings.ReplaceAll(strings.TrimPrefix(object.String(), "OBJECT_"), "_", " ")
}

func (t *translator) objectKind(verb string, object pg.ObjectType) Kind {
	kind, ok := objectKinds[object]
	t.refuse(!ok, verb+" "+objectWord(object))
	return kind
}

// altered finds a relation to change. It is nil when there is none and that is allowed.
func (t *translator) altered(name *pg.RangeVar, kind Kind, missingOK bool) *Relation {
	r := t.findRelation(name)
	switch {
	case r != nil:
		own := *t.changed(r, kind)
		own.SQL, own.Columns = StoredName(r.Schema, r.Name), slices.Clone(r.Columns)
		return &own
	case missingOK:
		t.notice("%s %q does not exist, skipping", kindNames[kind], name.Relname)
		return nil
	case kind == Index:
		panic(t.errorf(pgerrcode.UndefinedObject, "index %q does not exist", dotted(name)))
	}
	panic(t.errorf(pgerrcode.UndefinedTable, "%s %q does not exist", kindNames[kind], dotted(name)))
}

func (t *translator) alterTable(s *pg.AlterTableStmt) {
	t.plan.Tag, t.storing = "ALTER TABLE", "a default or constraint"
	t.refuse(s.Objtype != pg.ObjectType_OBJECT_TABLE, "this ALTER "+objectWord(s.Objtype))
	r := t.altered(s.Relation, Table, s.MissingOk)
	if r == nil {
		return
	}
	for _, node := range s.Cmds {
		if change := t.alteration(r, node.GetAlterTableCmd()); change != "" {
			t.alter(r, change)
		}
	}
	t.checkOutlives(r, Table)
}

// alteration translates one command, and keeps r's columns current for the next.
func (t *translator) alteration(r *Relation, cmd *pg.AlterTableCmd) string {
	alterColumn := func() string { return "ALTER COLUMN " + engine.Ident(t.tableColumn(r, cmd.Name).Name) }
	switch cmd.Subtype {
	case pg.AlterTableType_AT_AddColumn:
		t.addColumn(r, cmd.Def.GetColumnDef(), cmd.MissingOk)
		return ""
	case pg.AlterTableType_AT_DropColumn:
		if cmd.MissingOk && columnIndex(r, cmd.Name) < 0 {
			t.notice("column %q of relation %q does not exist, skipping", cmd.Name, r.Name)
			return ""
		}
		dropped := t.tableColumn(r, cmd.Name)
		t.keepReferences(r, cmd.Name)
		r.Columns = slices.DeleteFunc(r.Columns, func(c Column) bool { return c == dropped })
		t.affects(r, reshapes)
		return "DROP COLUMN " + engine.Ident(cmd.Name)
	case pg.AlterTableType_AT_ColumnDefault:
		if cmd.Def == nil {
			return alterColumn() + " DROP DEFAULT"
		}
		return alterColumn() + " SET DEFAULT " + t.defaultValue(cmd.Def, t.tableColumn(r, cmd.Name))
	case pg.AlterTableType_AT_SetNotNull:
		return alterColumn() + " SET NOT NULL"
	case pg.AlterTableType_AT_DropNotNull:
		return alterColumn() + " DROP NOT NULL"
	case pg.AlterTableType_AT_AlterColumnType:
		t.keepReferences(r, cmd.Name)
		t.retype(r, cmd.Name, cmd.Def.GetColumnDef())
		return ""
	case pg.AlterTableType_AT_AddConstraint:
		t.affects(r, indexes)
		return "ADD " + t.constraint(r, cmd.Def.GetConstraint(), nil)
	case pg.AlterTableType_AT_SetRelOptions, pg.AlterTableType_AT_ResetRelOptions, pg.AlterTableType_AT_SetStatistics:
		return "" // these tune PostgreSQL's storage and planner
	}
	panic(t.unsupported("ALTER TABLE of kind %s", strings.TrimPrefix(cmd.Subtype.String(), "AT_")))
}

func (t *translator) alter(r *Relation, change string) { t.run("ALTER TABLE " + r.SQL + " " + change) }

func (t *translator) rename(s *pg.RenameStmt) {
	if s.RenameType == pg.ObjectType_OBJECT_COLUMN {
		t.plan.Tag = "ALTER TABLE"
		if r := t.altered(s.Relation, Table, s.MissingOk); r != nil {
			t.keepReferences(r, s.Subname)
			t.alter(r, "RENAME COLUMN "+engine.Ident(t.tableColumn(r, s.Subname).Name)+" TO "+engine.Ident(s.Newname))
		}
		return
	}
	t.plan.Tag = "ALTER " + objectWord(s.RenameType)
	if r := t.altered(s.Relation, t.objectKind("renaming a", s.RenameType), s.MissingOk); r != nil {
		t.keepReferences(r, "")
		t.newRelation(&pg.RangeVar{Schemaname: r.Schema, Relname: s.Newname, Location: -1}, false)
		t.plan.effects = append(t.plan.effects, tableEffect{RelationName{r.Schema, s.Newname}, renames, RelationName{r.Schema, r.Name}})
		t.run(t.plan.Tag + " " + r.SQL + " RENAME TO " + engine.Ident(s.Newname))
	}
}

// rangeVar reads a dotted name.
func rangeVar(parts []string) *pg.RangeVar {
	parts = append([]string{"", ""}, parts...)
	last := len(parts) - 1
	return &pg.RangeVar{Catalogname: parts[last-2], Schemaname: parts[last-1], Relname: parts[last], Location: -1}
}

func (t *translator) drop(s *pg.DropStmt) {
	t.plan.Tag = "DROP " + objectWord(s.RemoveType)
	cascade := ifElse(s.Behavior == pg.DropBehavior_DROP_CASCADE, " CASCADE", "")
	var relations []*Relation
	for _, object := range s.Objects {
		if s.RemoveType == pg.ObjectType_OBJECT_SCHEMA {
			name := object.GetString_().Sval
			t.changesSchema(name)
			t.run(keepOutsideTables(name))
			t.run("DROP SCHEMA " + ifElse(s.MissingOk, "IF EXISTS ", "") + engine.Ident(engine.Catalog, name) + cascade)
			continue
		}
		kind := t.objectKind("DROP", s.RemoveType)
		if r := t.altered(rangeVar(words(object.GetList().Items)), kind, s.MissingOk); r != nil {
			relations, t.dropped = append(relations, r), append(t.dropped, r.FullName())
		}
	}
	for _, r := range relations {
		t.keepReferences(r, "")
		t.dropRelation(r, cascade)
	}
}

// keepOutsideTables fails if a table of another schema has a default that names one of
// this schema's sequences. DuckDB's CASCADE would drop that whole table, and PostgreSQL's only the default.
func keepOutsideTables(schema string) string {
	refusal := engine.ErrorText(pgerrcode.DependentObjectsStillExist, "table %s.%s has a default that needs sequence %s.%s; drop that default first")
	return fmt.Sprintf(`SELECT error(printf(%s, t.schema_name, t.table_name, s.schema_name, s.sequence_name))
		FROM duckdb_sequences() s JOIN duckdb_dependencies() d ON d.objid = s.sequence_oid JOIN duckdb_tables() t ON t.table_oid = d.refobjid
		WHERE lower(s.schema_name) = lower(%s) AND t.schema_name <> s.schema_name`, engine.Literal(refusal), engine.Literal(schema))
}

func (t *translator) dropRelation(r *Relation, cascade string) {
	// DuckDB's CASCADE would drop each table whose default names a sequence.
	t.run(t.plan.Tag + " " + r.SQL + ifElse(r.Kind == Sequence, "", cascade))
	if r.Kind == Table {
		for _, sequence := range t.serials(r) {
			t.run("DROP SEQUENCE " + sequence)
		}
	}
}

func (t *translator) comment(s *pg.CommentStmt) {
	t.plan.Tag = "COMMENT"
	text := "NULL"
	if s.Comment != "" {
		text = engine.Literal(s.Comment)
	}
	parts := words(s.Object.GetList().GetItems())
	if s.Objtype != pg.ObjectType_OBJECT_COLUMN {
		kind := t.objectKind("COMMENT ON", s.Objtype)
		t.run("COMMENT ON " + objectWord(s.Objtype) + " " + t.altered(rangeVar(parts), kind, false).SQL + " IS " + text)
		return
	}
	if len(parts) < 2 {
		panic(t.errorf(pgerrcode.SyntaxError, "column name must be qualified"))
	}
	r := t.relation(rangeVar(parts[:len(parts)-1]))
	name := engine.Ident(t.tableColumn(t.changed(r, r.Kind), parts[len(parts)-1]).Name)
	t.run("COMMENT ON COLUMN " + StoredName(r.Schema, r.Name) + "." + name + " IS " + text)
}
