package schema

import (
	"context"
	"slices"

	"catdb/engine"
)

// reshaped finds the views that format 2 replaces, at depth 0, and the users' views that rest on them.
const reshaped = `WITH RECURSIVE resting(oid, depth) AS (
		SELECT view_oid, 0 FROM duckdb_views() WHERE database_name = 'catdb' AND schema_name = 'models' AND view_name IN ('fits', 'parameters', 'predictions', 'list_predictions')
		UNION ALL SELECT refobjid, depth + 1 FROM duckdb_dependencies() JOIN resting ON objid = oid
	), views AS (
		SELECT schema_name, view_name, sql, comment, view_oid, depth
		FROM duckdb_views() JOIN (SELECT oid, max(depth) AS depth FROM resting GROUP BY oid) ON view_oid = oid WHERE database_name = 'catdb'
	) `

// aroundViews returns the statements that drop the users' views before those under them
// are replaced, and those that make them again, with every comment.
func aroundViews(ctx context.Context, conn *engine.Conn) (before, after []string, err error) {
	name := func(row engine.Row) string { return engine.Ident(engine.Catalog, row.Text(0), row.Text(1)) }
	after = []string{"SET SESSION enable_view_dependencies = true"}
	err = conn.EachRow(ctx, reshaped+"SELECT schema_name, view_name, sql FROM views WHERE depth > 0 ORDER BY depth", func(row engine.Row) error {
		before, after = append(before, "DROP VIEW "+name(row)), append(after, row.Text(2))
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	slices.Reverse(before)
	err = conn.EachRow(ctx, reshaped+`SELECT schema_name, view_name, '', comment FROM views WHERE comment IS NOT NULL
		UNION ALL SELECT v.schema_name, view_name, column_name, c.comment FROM views v JOIN duckdb_columns() c ON table_oid = view_oid WHERE c.comment IS NOT NULL`,
		func(row engine.Row) error {
			object := "VIEW " + name(row)
			if row.Text(2) != "" {
				object = "COLUMN " + name(row) + "." + engine.Ident(row.Text(2))
			}
			after = append(after, "COMMENT ON "+object+" IS "+engine.Literal(row.Text(3)))
			return nil
		})
	return before, after, err
}
