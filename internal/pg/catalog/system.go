package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// systemRows builds the system relations that have rows. Names do not repeat
// between pg_catalog and information_schema.
var systemRows = map[string]func(*objects) []row{
	"pg_am":               accessMethodRows,
	"pg_attrdef":          (*objects).defaultRows,
	"pg_attribute":        (*objects).attributeRows,
	"pg_auth_members":     (*objects).memberRows,
	"pg_authid":           (*objects).authRows,
	"pg_class":            (*objects).classRows,
	"pg_collation":        collationRows,
	"pg_constraint":       (*objects).constraintRows,
	"pg_database":         databaseRows,
	"pg_depend":           (*objects).dependencyRows,
	"pg_description":      (*objects).descriptionRows,
	"pg_index":            (*objects).indexRows,
	"pg_indexes":          (*objects).indexListRows,
	"pg_language":         languageRows,
	"pg_namespace":        (*objects).namespaceRows,
	"pg_opclass":          operatorClassRows,
	"pg_proc":             (*objects).procRows,
	"pg_roles":            (*objects).roleRows,
	"pg_sequence":         (*objects).sequenceRows,
	"pg_sequences":        (*objects).sequenceListRows,
	"pg_stat_all_tables":  (*objects).statisticsRows,
	"pg_stat_user_tables": (*objects).statisticsRows,
	"pg_tables":           (*objects).tableListRows,
	"pg_tablespace":       tablespaceRows,
	"pg_type":             typeRows,
	"pg_user":             (*objects).userRows,
	"pg_views":            (*objects).viewListRows,

	"character_sets":                  characterSetRows,
	"check_constraints":               (*objects).checkConstraintRows,
	"columns":                         (*objects).columnRows,
	"constraint_column_usage":         (*objects).constraintColumnRows,
	"information_schema_catalog_name": catalogNameRows,
	"key_column_usage":                (*objects).keyColumnRows,
	"parameters":                      (*objects).parameterRows,
	"referential_constraints":         (*objects).referenceRows,
	"role_table_grants":               (*objects).grantRows,
	"routines":                        (*objects).routineRows,
	"schemata":                        (*objects).schemaRows,
	"sequences":                       (*objects).standardSequenceRows,
	"table_constraints":               (*objects).tableConstraintRows,
	"table_privileges":                (*objects).grantRows,
	"tables":                          (*objects).tableRows,
	"views":                           (*objects).viewRows,
}

// liveRowCounts adds what changes without a change of schema.
const liveRowCounts = `(SELECT s.* REPLACE (t.estimated_size AS n_live_tup) FROM %s s JOIN duckdb_tables() t
	ON t.database_name = '` + engine.Catalog + `' AND t.schema_name = s.schemaname AND t.table_name = s.relname)`

// liveQueries wrap the rows of a snapshot, or stand in for them.
var liveQueries = map[string]string{
	"pg_stat_all_tables":  liveRowCounts,
	"pg_stat_user_tables": liveRowCounts,
	"pg_timezone_names":   `(SELECT name, abbrev, utc_offset, is_dst FROM pg_timezone_names() UNION ALL FROM %s)`,
}

func (s *Session) systemRelation(ctx context.Context, r *relation) (*dialect.Relation, error) {
	frame, err := s.frame(ctx, r)
	if err != nil {
		return nil, err
	}
	return s.publish(r, frame), nil
}

func (s *Session) frame(ctx context.Context, r *relation) (*engine.Frame, error) {
	if r.name == "pg_settings" {
		return newFrame(r.columns, each(s.client.Settings(), settingRow)), nil
	}
	build := systemRows[r.name]
	if build == nil {
		return newFrame(r.columns, nil), nil
	}
	objects, err := s.objects(ctx)
	if err != nil {
		return nil, err
	}
	frame, ok := objects.frames.Load(r)
	if !ok {
		frame, _ = objects.frames.LoadOrStore(r, newFrame(r.columns, build(objects)))
	}
	return frame.(*engine.Frame), nil
}

func (s *Session) publish(r *relation, frame *engine.Frame) *dialect.Relation {
	slot := s.slots[r]
	if slot == nil {
		slot = s.conn.DB().Publish(frame)
		s.slots[r] = slot
	}
	slot.Set(frame)
	sql := slot.SQL()
	query, isLive := liveQueries[r.name]
	isEmpty := !isLive && frame.Len() == 0
	if isLive {
		sql = fmt.Sprintf(query, sql)
	} else if isEmpty {
		// Told that there are no rows, DuckDB drops the joins and subqueries around them.
		sql = "(FROM " + sql + " LIMIT 0)"
	}
	return &dialect.Relation{Schema: r.schema.name, Name: r.name, Kind: dialect.Virtual, SQL: sql, Columns: r.dialectColumns(), Empty: isEmpty}
}

var keywordList = &relation{schema: pgCatalogNamespace, name: "pg_get_keywords", columns: []*column{
	{Column: dialect.Column{Name: "word", Type: pgtypes.Text}},
	{Column: dialect.Column{Name: "catcode", Type: pgtypes.Char}},
	{Column: dialect.Column{Name: "barelabel", Type: pgtypes.Bool}},
	{Column: dialect.Column{Name: "catdesc", Type: pgtypes.Text}},
}}

// functionViews names the view that has the rows of each function.
var functionViews = map[string]string{
	"pg_show_all_settings":            "pg_settings",
	"pg_available_extensions":         "pg_available_extensions",
	"pg_available_extension_versions": "pg_available_extension_versions",
}

// TableFunction gives the rows of a function of pg_catalog that lists something, and nil for any other call.
func (s *Session) TableFunction(ctx context.Context, call *pg.FuncCall) (*dialect.Relation, error) {
	name := call.Funcname[len(call.Funcname)-1].GetString_().GetSval()
	switch {
	case len(call.Args) > 0:
		return nil, nil
	case name == keywordList.name:
		return s.publish(keywordList, newFrame(keywordList.columns, keywordRows())), nil
	case functionViews[name] == "":
		return nil, nil
	}
	rows, err := s.Relation(ctx, pgCatalog, functionViews[name])
	if err == nil {
		// Only the views say what is installed.
		rows.Columns = slices.DeleteFunc(rows.Columns, func(c dialect.Column) bool { return strings.HasPrefix(c.Name, "installed") })
	}
	return rows, err
}
