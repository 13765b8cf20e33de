package catalog

import (
	"catdb/engine"
	"catdb/internal/pg/dialect"
	"catdb/internal/pg/pgtypes"
)

// fixed is a function whose SQL is the same for all arguments.
func fixed(result pgtypes.Type, sql string, args ...pgtypes.Type) dialect.Function {
	return dialect.Inline(result, func([]dialect.Argument) string { return "CAST(" + sql + " AS " + result.DuckDB() + ")" }, args...)
}

const databaseSize = "(SELECT total_blocks * block_size FROM pragma_database_size() WHERE database_name = '" + engine.Catalog + "')"

var (
	// absent describes a kind of object of which there are none.
	absent = []dialect.Function{fixed(pgtypes.Text, "NULL", pgtypes.OID), fixed(pgtypes.Text, "NULL", pgtypes.OID, pgtypes.Bool)}
	// unknownSize is NULL because tables share blocks, and DuckDB keeps no size for each.
	unknownSize = []dialect.Function{fixed(pgtypes.Int8, "NULL", pgtypes.RegClass), fixed(pgtypes.Int8, "NULL", pgtypes.RegClass, pgtypes.Text)}
	// alwaysVisible serves the kinds of object that exist only in pg_catalog.
	alwaysVisible = []dialect.Function{fixed(pgtypes.Bool, "true", pgtypes.OID)}
)

// inlineFunctions need nothing from a snapshot.
var inlineFunctions = map[string][]dialect.Function{
	"pg_get_function_sqlbody":         absent,
	"pg_get_partition_constraintdef":  absent,
	"pg_get_partkeydef":               absent,
	"pg_get_ruledef":                  absent,
	"pg_get_statisticsobjdef":         absent,
	"pg_get_statisticsobjdef_columns": absent,
	"pg_get_triggerdef":               absent,
	"shobj_description":               {fixed(pgtypes.Text, "NULL", pgtypes.OID, pgtypes.Name)},

	"pg_indexes_size":        unknownSize,
	"pg_relation_size":       unknownSize,
	"pg_table_size":          unknownSize,
	"pg_total_relation_size": unknownSize,
	"pg_database_size":       {fixed(pgtypes.Int8, databaseSize, pgtypes.Name), fixed(pgtypes.Int8, databaseSize, pgtypes.OID)},
	"pg_tablespace_size":     {fixed(pgtypes.Int8, databaseSize, pgtypes.Name), fixed(pgtypes.Int8, databaseSize, pgtypes.OID)},
	"pg_tablespace_location": {fixed(pgtypes.Text, "''", pgtypes.OID)},

	"pg_collation_is_visible":      alwaysVisible,
	"pg_conversion_is_visible":     alwaysVisible,
	"pg_function_is_visible":       alwaysVisible, // catdb's functions are found on any path
	"pg_opclass_is_visible":        alwaysVisible,
	"pg_operator_is_visible":       alwaysVisible,
	"pg_opfamily_is_visible":       alwaysVisible,
	"pg_statistics_obj_is_visible": alwaysVisible,
	"pg_ts_config_is_visible":      alwaysVisible,
	"pg_ts_dict_is_visible":        alwaysVisible,
	"pg_ts_parser_is_visible":      alwaysVisible,
	"pg_ts_template_is_visible":    alwaysVisible,
	"pg_type_is_visible":           alwaysVisible,

	"pg_stat_get_numscans": {fixed(pgtypes.Int8, "0", pgtypes.OID)}, // as in a PostgreSQL that does not count scans

	"getdatabaseencoding":        {fixed(pgtypes.Name, "'UTF8'")},
	"pg_client_encoding":         {fixed(pgtypes.Name, "'UTF8'")},
	"pg_is_in_recovery":          {fixed(pgtypes.Bool, "false")},
	"pg_is_other_temp_schema":    {fixed(pgtypes.Bool, "false", pgtypes.OID)},
	"pg_relation_is_publishable": {fixed(pgtypes.Bool, "false", pgtypes.RegClass)},
}
