package source

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"catdb/engine"
	"catdb/pgerr"
)

var errNotRecords = pgerr.Invalid("the JSON is not a list of records").
	WithHint(`Write [{"stimulus": …}, …] or one object a line. In pandas, that is to_json(orient="records").`)

// json reads every value as text, so that it gets the same meaning as in a CSV file.
func (r *reader) json(ctx context.Context) (*Table, error) {
	path, err := r.spool(func(out io.Writer) error {
		return r.withText(func(text io.Reader) error {
			_, err := io.Copy(out, text)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	keys, err := r.describe(ctx, fmt.Sprintf(`read_json(%s, sample_size = -1, maximum_depth = 1,
		map_inference_threshold = -1, field_appearance_threshold = 0)`, engine.Literal(path)))
	if err != nil {
		return nil, err
	}
	if len(keys) == 1 && keys[0].Name == "json" {
		return nil, errNotRecords
	}
	table := &Table{}
	var types, selected, nested []string
	for i, key := range keys {
		table.Columns = append(table.Columns, Column{Label: strings.TrimSpace(key.Name), Type: engine.Varchar.Type(), Untyped: true})
		types = append(types, engine.Literal(key.Name)+": 'VARCHAR'")
		selected = append(selected, engine.Ident(key.Name)+" AS "+Ident(i))
		nested = append(nested, "coalesce("+Ident(i)+"[1], '') IN ('[', '{')")
	}
	table.SQL = fmt.Sprintf("SELECT %s FROM read_json(%s, records = true, columns = {%s})",
		strings.Join(selected, ", "), engine.Literal(path), strings.Join(types, ", "))
	// One object that holds whole columns would pass for a single row.
	byColumn := fmt.Sprintf("SELECT count(*) = 1 AND bool_and(%s) FROM (%s LIMIT 2)", strings.Join(nested, " AND "), table.SQL)
	return table, r.conn.EachRow(ctx, byColumn, func(row engine.Row) error {
		if row.Bool(0) {
			return errNotRecords
		}
		return nil
	})
}

func (r *reader) parquet(ctx context.Context) (*Table, error) {
	path, err := r.plainPath()
	if err != nil {
		return nil, err
	}
	from := "read_parquet(" + engine.Literal(path) + ", hive_partitioning = false)"
	columns, err := r.describe(ctx, from)
	if err != nil {
		return nil, err
	}
	table := &Table{Parquet: path}
	selected := make([]string, len(columns))
	for i, column := range columns {
		selected[i] = engine.Ident(column.Name)
		if !hasPostgresType(column.Type) {
			selected[i], column.Type = "CAST(to_json("+selected[i]+") AS VARCHAR)", engine.Varchar.Type()
			table.Parquet = ""
		}
		selected[i] += " AS " + Ident(i)
		table.Columns = append(table.Columns, Column{Label: strings.TrimSpace(column.Name), Type: column.Type})
	}
	table.SQL = "SELECT " + strings.Join(selected, ", ") + " FROM " + from
	return table, nil
}

func hasPostgresType(t engine.Type) bool {
	if t.Elem != nil {
		return t.Elem.Elem == nil && hasPostgresType(*t.Elem)
	}
	return t.ID != engine.Struct
}

// plainPath links to the file under a name that DuckDB cannot take for a pattern or a URL.
func (r *reader) plainPath() (string, error) {
	target, err := filepath.Abs(r.path)
	if err != nil {
		return "", err
	}
	link, err := r.spool(func(io.Writer) error { return nil })
	if err != nil {
		return "", err
	}
	if err := os.Remove(link); err != nil {
		return "", err
	}
	return link, os.Symlink(target, link)
}
