package dialect

import (
	"fmt"
	"strings"

	"catdb/engine"
)

// Difference finds what a statement did to a table by comparing it with an image from before.
// It serves where a statement varies and has no [Staging], and takes time in proportion to the table.
type Difference struct {
	Before, After string // make and drop the image
	Parts         []Staging
	Added         string // counts the new rows, among which are those that DuckDB updated by replacing them
}

// Difference needs a table that has rowids. Each of a statement's changes gives another number.
func (c Change) Difference(number int) Difference {
	table, image := c.Table.SQL+" AS catdb_table", StoredName(TempSchema, fmt.Sprint("catdb_image_", number))
	const rowid = "catdb_table.rowid"
	hash := rowHash(c.Table, "catdb_table.")
	saved, values := []string{rowid + " AS catdb_0", hash + " AS catdb_hash"}, []string{"catdb_0"}
	var differs []string
	var set []setItem
	for i, name := range c.set {
		// Equal values may differ, as 0 and -0 do.
		text, column := "CAST(catdb_table."+engine.Ident(name)+" AS VARCHAR)", fmt.Sprint("catdb_", i+1)
		saved, values = append(saved, text+" AS "+column), append(values, text+" AS "+column)
		differs, set = append(differs, text+" IS DISTINCT FROM catdb_image."+column), append(set, setItem{column: name})
	}
	joined := func(join string) string {
		return image + " AS catdb_image " + join + " " + table + " ON " + rowid + " = catdb_image.catdb_0"
	}
	d := Difference{
		Before: "CREATE TEMPORARY TABLE " + image + " AS SELECT " + commas(saved) + " FROM " + table,
		After:  "DROP TABLE " + image,
		Added:  "SELECT count(*) FROM " + joined("RIGHT JOIN") + " WHERE catdb_image.catdb_0 IS NULL",
		Parts: []Staging{{"SELECT catdb_0, catdb_hash AS catdb_1 FROM " + joined("ANTI JOIN"), func(kept string) string {
			return "DELETE FROM " + table + " USING " + keptMatches(kept, rowid, hash, 1)
		}}},
	}
	if set != nil {
		last := len(values)
		query := fmt.Sprintf("SELECT catdb_image.%s, catdb_image.catdb_hash AS catdb_%d FROM %s WHERE %s", commas(values), last, joined("JOIN"), strings.Join(differs, " OR "))
		d.Parts = append(d.Parts, Staging{query, func(kept string) string {
			return "UPDATE " + table + setClause(takenFromMatches(set)) + " FROM " + keptMatches(kept, rowid, hash, last)
		}})
	}
	return d
}

// keptMatches joins a table to kept rows, which have a rowid first and the row's hash in a last column.
func keptMatches(kept, rowid, hash string, last int) string {
	return fmt.Sprintf("%s AS catdb_new WHERE %s = CAST(catdb_new.catdb_0 AS BIGINT) AND %s = CAST(catdb_new.catdb_%d AS UBIGINT)", kept, rowid, hash, last)
}
