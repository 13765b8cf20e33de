package engine

import "strings"

// Catalog is the alias under which the database file is attached, whatever its name.
const Catalog = "catdb"

// Ident quotes a name for SQL. Several parts are joined by dots.
func Ident(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return strings.Join(quoted, ".")
}

// Stored names a relation in the database file. Two parts would be ambiguous
// for a schema called "memory" or "catdb".
func Stored(schema, name string) string { return Ident(Catalog, schema, name) }

// Literal quotes text for SQL.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
