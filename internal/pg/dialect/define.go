package dialect

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/jackc/pgerrcode"
	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/pgtypes"
)

// definition plans a statement that changes what the database holds.
func (t *translator) definition(node *pg.Node) {
	switch n := node.Node.(type) {
	case *pg.Node_CreateStmt:
		t.createTable(n.CreateStmt)
	case *pg.Node_CreateTableAsStmt:
		t.refuse(n.CreateTableAsStmt.Objtype != pg.ObjectType_OBJECT_TABLE, "a materialized view")
		t.createTableAs(n.CreateTableAsStmt.Into, n.CreateTableAsStmt.Query, n.CreateTableAsStmt.IfNotExists)
	case *pg.Node_SelectStmt:
		t.selectInto(n.SelectStmt)
	case *pg.Node_ViewStmt:
		t.createView(n.ViewStmt)
	case *pg.Node_IndexStmt:
		t.createIndex(n.IndexStmt)
	case *pg.Node_CreateSeqStmt:
		t.createSequence(n.CreateSeqStmt)
	case *pg.Node_CreateSchemaStmt:
		t.createSchema(n.CreateSchemaStmt)
	case *pg.Node_AlterTableStmt:
		t.alterTable(n.AlterTableStmt)
	case *pg.Node_RenameStmt:
		t.rename(n.RenameStmt)
	case *pg.Node_DropStmt:
		t.drop(n.DropStmt)
	case *pg.Node_CommentStmt:
		t.comment(n.CommentStmt)
	default:
		panic(t.unsupported("%s", cmp.Or(leadingKeywords(t.stmt.Text), "this statement")))
	}
}

// leadingKeywords names a statement by its first words, such as CREATE TRIGGER.
func leadingKeywords(sql string) string {
	scanned, _ := pg.Scan(sql) // it has been parsed
	var keywords []string
	for _, token := range scanned.GetTokens() {
		if token.KeywordKind != pg.KeywordKind_NO_KEYWORD {
			keywords = append(keywords, strings.ToUpper(sql[token.Start:token.End]))
		} else if len(keywords) > 0 {
			break
		}
	}
	return strings.Join(keywords, " ")
}

// StoredName is DuckDB's name for a relation of the file or of the session.
func StoredName(schema, name string) string {
	if schema == TempSchema {
		return engine.Ident("temp", "main", name)
	}
	return engine.Stored(schema, name)
}

// reservedSchemas are PostgreSQL's and DuckDB's own.
var reservedSchemas = wordSet("pg_catalog information_schema main temp system")

// newRelation places a relation to be made. It is nil when one exists and that is allowed.
func (t *translator) newRelation(name *pg.RangeVar, ifNotExists bool) *Relation {
	r := &Relation{Schema: t.creationSchema(name), Name: name.Relname}
	r.SQL = StoredName(r.Schema, r.Name)
	t.writes(r)
	switch {
	case t.existing(r.Schema, r.Name) == nil:
		return r
	case ifNotExists:
		t.notice("relation %q already exists, skipping", r.Name)
		return nil
	}
	panic(t.errorf(pgerrcode.DuplicateTable, "relation %q already exists", r.Name))
}

func (t *translator) existing(schema, name string) *Relation {
	return t.findRelation(&pg.RangeVar{Schemaname: schema, Relname: name, Location: t.location})
}

func (t *translator) creationSchema(name *pg.RangeVar) string {
	t.location = name.Location
	t.refuse(name.Catalogname != "" && name.Catalogname != engine.Catalog, "a reference to another database")
	switch isTemp := name.Relpersistence == "t"; {
	case isTemp && name.Schemaname != "" && name.Schemaname != TempSchema:
		panic(t.errorf(pgerrcode.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema"))
	case isTemp:
		return TempSchema
	case reservedSchemas[strings.ToLower(name.Schemaname)]:
		panic(t.errorf(pgerrcode.InsufficientPrivilege, "permission denied to create %q", dotted(name)))
	case name.Schemaname != "":
		return name.Schemaname
	}
	schema, err := t.env.CreationSchema(t.ctx)
	t.check(err)
	return schema
}

func (t *translator) notice(format string, args ...any) {
	t.plan.Notices = append(t.plan.Notices, fmt.Sprintf(format, args...))
}

// createSQL begins the statement that makes a relation.
func createSQL(kind string, r *Relation) string {
	if r.Schema == TempSchema {
		return "TEMPORARY " + kind + " " + r.SQL
	}
	return kind + " " + r.SQL
}

// uses notes that the statement's SQL names a relation.
func (t *translator) uses(r *Relation) {
	if r.Schema == TempSchema {
		t.temporary = r.Name
	}
}

// checkOutlives keeps temporary relations out of a definition in the file, which a later session could not read.
func (t *translator) checkOutlives(r *Relation, kind Kind) {
	if t.temporary != "" && r.Schema != TempSchema {
		panic(t.hinted(pgerrcode.InvalidTableDefinition, "Make both temporary, or neither.",
			"permanent %s %q cannot use temporary relation %q", kindNames[kind], r.Name, t.temporary))
	}
}

// storable translates a query whose columns become a relation's.
func (t *translator) storable(owner string, kind Kind, node *pg.Node, names []*pg.Node) *query {
	t.refuse(node.GetSelectStmt() == nil, "a relation defined by other than a SELECT")
	q := t.typed(t.query(node.GetSelectStmt()))
	t.refuse(len(q.columns) == 0, "a relation with no columns")
	q.columns = t.renamed(owner, q.columns, names)
	var seen nameSet
	for _, c := range q.columns {
		t.claimColumn(&seen, c.name)
		t.refuse(c.typ.fields != nil || c.typ.nesting > 0, "a column of records, or of arrays of several dimensions,")
	}
	return t.convertColumns(q, func(_ int, e expr) expr { return t.keep(e, kind) })
}

func (t *translator) claimColumn(seen *nameSet, name string) {
	if seen.has(name) {
		panic(t.hinted(pgerrcode.DuplicateColumn, "The names of a relation's columns must differ in more than case.", "column %q specified more than once", name))
	}
	seen.claim(name)
}

func (t *translator) createTableAs(into *pg.IntoClause, source *pg.Node, ifNotExists bool) {
	t.plan.Tag = "CREATE TABLE AS"
	t.checkOnCommit(into.OnCommit)
	r := t.newRelation(into.Rel, ifNotExists)
	if r == nil {
		return
	}
	sql := t.storable(r.Name, Table, source, into.ColNames).sql()
	if into.SkipData {
		sql = "SELECT * FROM (" + sql + ") LIMIT 0"
	} else {
		t.plan.Tag, t.plan.Counted = "SELECT", true
	}
	t.affects(r, creates)
	t.run("CREATE " + createSQL("TABLE", r) + " AS " + sql)
}

func (t *translator) checkOnCommit(action pg.OnCommitAction) {
	t.refuse(action == pg.OnCommitAction_ONCOMMIT_DROP || action == pg.OnCommitAction_ONCOMMIT_DELETE_ROWS, "ON COMMIT DROP or DELETE ROWS")
}

func (t *translator) selectInto(s *pg.SelectStmt) {
	// The tree outlives this plan, and is translated again when the schema changes.
	into := s.IntoClause
	s.IntoClause = nil
	defer func() { s.IntoClause = into }()
	t.createTableAs(into, &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: s}}, false)
}

func (t *translator) createView(s *pg.ViewStmt) {
	t.plan.Tag, t.storing = "CREATE VIEW", "a view"
	t.refuse(s.WithCheckOption != pg.ViewCheckOption_NO_CHECK_OPTION, "WITH CHECK OPTION")
	create, r := "CREATE OR REPLACE ", t.existing(t.creationSchema(s.View), s.View.Relname)
	if s.Replace && r != nil {
		r = &Relation{Schema: r.Schema, Name: r.Name, SQL: StoredName(t.changed(r, View).Schema, r.Name)}
	} else {
		create, r = "CREATE ", t.newRelation(s.View, false)
	}
	q := t.storable(r.Name, View, s.Query, s.Aliases)
	t.checkOutlives(r, View)
	// The SQL is right only for the types that the columns have now, so they must not change under it.
	t.run("SET SESSION enable_view_dependencies = true")
	t.run(create + createSQL("VIEW", r) + " AS " + q.sql())
}

func (t *translator) createIndex(s *pg.IndexStmt) {
	t.plan.Tag, t.storing = "CREATE INDEX", "an index"
	t.refuse(s.WhereClause != nil, "a partial index")
	t.refuse(s.NullsNotDistinct, "NULLS NOT DISTINCT")
	t.refuse(s.AccessMethod != "btree" && s.AccessMethod != "hash", "an index of kind "+s.AccessMethod)
	table := t.table(s.Relation)
	defer t.seeingTable(table)()
	name := table.Name
	keys := mapSlice(s.IndexParams, func(node *pg.Node) string {
		key := node.GetIndexElem()
		if key.Expr != nil {
			label, _ := columnName(key.Expr)
			name += "_" + strings.ReplaceAll(label, "?column?", "expr")
			return "(" + identity(t.value(key.Expr)) + ")"
		}
		if s.Unique {
			t.checkKey(typeOf(t.tableColumn(table, key.Name).Type))
		}
		name += "_" + key.Name
		return engine.Ident(t.tableColumn(table, key.Name).Name)
	})
	if name = t.unusedName(table.Schema, name+"_idx"); s.Idxname != "" {
		name = s.Idxname
	}
	if t.newRelation(&pg.RangeVar{Schemaname: table.Schema, Relname: name, Location: -1}, s.IfNotExists) != nil {
		t.affects(table, indexes)
		unique := ifElse(s.Unique, "UNIQUE ", "")
		t.run("CREATE " + unique + "INDEX " + engine.Ident(name) + " ON " + table.SQL + " (" + commas(keys) + ")")
	}
}

// seeingTable brings a table's columns into view as its own definition names them.
func (t *translator) seeingTable(r *Relation) (restore func()) {
	return t.seeing(t.aliased("", source{schema: r.Schema, name: r.Name, columns: columnsOf(r.Columns, "")}, nil).namespace)
}

// unusedName numbers a name that catdb made up until no relation has it.
func (t *translator) unusedName(schema, stem string) string {
	name := stem
	for n := 1; t.existing(schema, name) != nil; n++ {
		name = fmt.Sprint(stem, n)
	}
	return name
}

func (t *translator) createSequence(s *pg.CreateSeqStmt) {
	t.plan.Tag = "CREATE SEQUENCE"
	if r := t.newRelation(s.Sequence, s.IfNotExists); r != nil {
		t.plan.MakesSequences = true
		t.run("CREATE " + createSQL("SEQUENCE", r) + t.sequenceOptions(s.Options))
	}
}

var sequenceWords = map[string]string{"start": " START ", "increment": " INCREMENT ", "minvalue": " MINVALUE ", "maxvalue": " MAXVALUE "}

func (t *translator) sequenceOptions(options []*pg.Node) (sql string) {
	for _, node := range options {
		switch option := node.GetDefElem(); {
		case option.Defname == "cache", option.Defname == "as", option.Arg == nil:
		case option.Defname == "cycle":
			sql += ifElse(option.Arg.GetBoolean().GetBoolval(), " CYCLE", "")
		case sequenceWords[option.Defname] == "":
			panic(t.unsupported("the sequence option %s", option.Defname))
		case option.Arg.GetFloat() != nil:
			sql += sequenceWords[option.Defname] + *t.cast(stringConstant(option.Arg.GetFloat().Fval), pgtypes.Int8).literal
		default:
			sql += fmt.Sprint(sequenceWords[option.Defname], option.Arg.GetInteger().GetIval())
		}
	}
	return sql
}

func (t *translator) createSchema(s *pg.CreateSchemaStmt) {
	t.plan.Tag = "CREATE SCHEMA"
	t.refuse(len(s.SchemaElts) > 0 || s.Schemaname == "", "CREATE SCHEMA with statements or with no name")
	t.changesSchema(s.Schemaname)
	t.run("CREATE SCHEMA " + ifElse(s.IfNotExists, "IF NOT EXISTS ", "") + engine.Ident(engine.Catalog, s.Schemaname))
}

func (t *translator) changesSchema(name string) {
	if lower := strings.ToLower(name); reservedSchemas[lower] || strings.HasPrefix(lower, "pg_") {
		panic(t.errorf(pgerrcode.ReservedName, "the schema name %q is reserved", name))
	}
	t.plan.Writes = append(t.plan.Writes, RelationName{Schema: name})
}
