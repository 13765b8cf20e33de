package source

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"catdb/engine"
	"catdb/internal/disk"
	"catdb/internal/pg/pgerr"
)

var errNotRecords = pgerr.Invalid("the JSON is not a list of records").
	WithHint(`Write [{"stimulus": …}, …] or one object a line. In pandas, that is to_json(orient="records").`)

// json reads one array of records, one record a line, or several arrays as JATOS joins them.
func (r *reader) json(ctx context.Context) (*Table, error) {
	path, err := r.spool(func(out io.Writer) error {
		return r.withText(func(text *bufio.Reader) error {
			_, err := io.Copy(out, text)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	table, err := r.jsonRecords(ctx, path)
	if err != nil && ctx.Err() == nil {
		if path, joinErr := r.spool(r.joinArrays); joinErr == nil {
			return r.jsonRecords(ctx, path)
		} else if !errors.Is(joinErr, errNotJoined) {
			return nil, joinErr
		}
	}
	return table, err
}

var errNotJoined = errors.New("the file does not start with a whole array")

// joinArrays writes the records of several arrays, one after another.
func (r *reader) joinArrays(file io.Writer) error {
	return r.withText(func(text *bufio.Reader) error {
		values, out, joined := json.NewDecoder(text), bufio.NewWriter(file), false
		for n := 1; ; n++ {
			var value json.RawMessage
			switch err := values.Decode(&value); {
			case err != nil && !joined:
				return errNotJoined
			case errors.Is(err, io.EOF):
				return out.Flush()
			case err != nil:
				return pgerr.Invalid("array %d is not valid JSON: %v", n, err)
			}
			records := []json.RawMessage{value}
			if value[0] == '[' {
				joined = json.Unmarshal(value, &records) == nil
			}
			for _, record := range records {
				_, _ = out.Write(append(record, '\n'))
			}
		}
	})
}

// jsonRecords reads every value as text, so that it gets the same meaning as in a CSV file.
func (r *reader) jsonRecords(ctx context.Context, path string) (*Table, error) {
	keys, err := r.describe(ctx, fmt.Sprintf(`read_json(%s, sample_size = -1, maximum_depth = 1,
		map_inference_threshold = -1, field_appearance_threshold = 0)`, engine.Literal(path)))
	if err != nil {
		return nil, err
	}
	if len(keys) == 1 && keys[0].Name == "json" {
		return nil, errNotRecords
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.Name
	}
	query := jsonColumns
	if mayBeRenamed(names) {
		if names, err = r.jsonKeys(ctx, path); err != nil {
			return nil, err
		}
		query = jsonPointers
	}
	if path, err = r.spoolQuoted(path); err != nil {
		return nil, err
	}
	table := &Table{SQL: query(path, names)}
	var nested []string
	for i, name := range names {
		table.Columns = append(table.Columns, Column{Label: strings.TrimSpace(name), Type: engine.Varchar.Type(), Untyped: true})
		nested = append(nested, "coalesce("+Ident(i)+"[1], '') IN ('[', '{')")
	}
	// One object that holds whole columns would pass for a single row.
	byColumn := fmt.Sprintf("SELECT count(*) = 1 AND bool_and(%s) FROM (%s LIMIT 2)", strings.Join(nested, " AND "), table.SQL)
	return table, r.conn.EachRow(ctx, byColumn, func(row engine.Row) error {
		if row.Bool(0) {
			return errNotRecords
		}
		return nil
	})
}

func (r *reader) spoolQuoted(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer os.Remove(path)
	defer file.Close()
	return r.spool(func(out io.Writer) error { return quoteFractions(out, file) })
}

func jsonColumns(path string, keys []string) string {
	var types, selected []string
	for i, key := range keys {
		types = append(types, engine.Literal(key)+": 'VARCHAR'")
		selected = append(selected, engine.Ident(key)+" AS "+Ident(i))
	}
	return fmt.Sprintf("SELECT %s FROM read_json(%s, records = true, columns = {%s})", strings.Join(selected, ", "), engine.Literal(path), strings.Join(types, ", "))
}

var renamedKey = regexp.MustCompile(`^(.*)_\d+$`)

// mayBeRenamed finds the name that DuckDB gives to a key that differs from
// another only in case. It would read nothing under that name.
func mayBeRenamed(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		parts := renamedKey.FindStringSubmatch(name)
		return parts != nil && slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, parts[1]) })
	})
}

// jsonKeys returns the keys as they are written, in the order that they first occur.
func (r *reader) jsonKeys(ctx context.Context, path string) (keys []string, err error) {
	seen := map[string]bool{}
	err = r.conn.EachRow(ctx, "SELECT unnest(json_keys(json)) FROM read_json_objects("+engine.Literal(path)+", format = 'auto')", func(row engine.Row) error {
		if key := row.Text(0); !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
		return nil
	})
	return keys, err
}

// jsonPointers is slower than jsonColumns, and takes any keys.
func jsonPointers(path string, keys []string) string {
	var pointers, selected []string
	for i, key := range keys {
		pointers = append(pointers, engine.Literal("/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key)))
		selected = append(selected, fmt.Sprintf("cells[%d] AS %s", i+1, Ident(i)))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT json_extract_string(json, [%s]) AS cells FROM read_json_objects(%s, format = 'auto'))",
		strings.Join(selected, ", "), strings.Join(pointers, ", "), engine.Literal(path))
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
		if column.Type.ID == engine.TimestampNS {
			lost := fmt.Sprintf("SELECT 1 FROM %s WHERE epoch_ns(%s) %% 1000 <> 0 LIMIT 1", from, selected[i])
			err := r.conn.EachRow(ctx, lost, func(engine.Row) error {
				table.note("times keep microseconds, and lose the nanoseconds in column %s", column.Name)
				return nil
			})
			if err != nil {
				return nil, err
			}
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

// plainPath gives the file a name that DuckDB cannot take for a pattern or a URL.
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
	return link, disk.Alias(target, link)
}
