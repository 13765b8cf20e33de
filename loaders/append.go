package loaders

import (
	"context"
	"fmt"
	"slices"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
	"catdb/internal/phrase"
	"catdb/schema"
)

// extend makes an existing table able to take the staged rows without loss: it
// adds the columns that are new, and widens those that would round a value.
func (d *dataset) extend(ctx context.Context, table *staged) error {
	ident := d.ident(table.tableName())
	described, err := d.conn.PgConn().Prepare(ctx, "", "SELECT * FROM "+ident, nil)
	if err != nil {
		return err
	}
	stored := map[string]pgtypes.Type{}
	var unsent, added []string
	for _, column := range described.Fields {
		stored[column.Name] = pgtypes.Type{OID: column.DataTypeOID, Mod: column.TypeModifier}
		if _, sent := table.column(column.Name); !sent {
			if err := table.checkAppendable(column.Name, "the table has it and the new rows do not"); err != nil {
				return err
			}
			unsent = append(unsent, column.Name)
		}
	}
	for _, column := range table.columns {
		if stored[column.Name] == pgtypes.Numeric && column.Type.ID.IsNumber() {
			if floating, err := d.isFloating(ctx, ident, column.Name); err != nil {
				return err
			} else if floating {
				continue // it holds any double, and COPY refuses a longer number
			}
		}
		change, err := table.changeFor(column, stored)
		if has, exists := stored[column.Name]; err == nil && exists {
			err = d.checkUnrounded(ctx, table, column, has)
		} else {
			added = append(added, column.Name)
		}
		if err == nil && change != "" {
			_, err = d.conn.Exec(ctx, "ALTER TABLE "+ident+" "+change)
		}
		if err != nil {
			return err
		}
	}
	if unsent != nil {
		table.note("the new rows have no %s", phrase.First(unsent, maxNamed))
	}
	if added != nil {
		table.note("the earlier rows have no %s", phrase.First(added, maxNamed))
	}
	table.note("added to the earlier rows")
	return nil
}

// isFloating tells a numeric column that holds any size from an exact one, which is listed alike, by how it adds.
func (d *dataset) isFloating(ctx context.Context, table, column string) (floating bool, err error) {
	sql := fmt.Sprintf("SELECT coalesce((SELECT %s FROM %s WHERE false), 1) + 1e-18 = 1", engine.Ident(column), table)
	err = d.conn.QueryRow(ctx, sql).Scan(&floating)
	return floating, err
}

// fitTo keeps a field's cells as written if the column that it is appended to has to be text.
func (f *field) fitTo(storedType string) {
	switch storedType {
	case "":
	case "smallint", "integer", "bigint", "real", "double precision", "numeric":
		f.appendsToText = !f.isNumeric()
	case "boolean":
		if f.class == cell.Missing {
			f.class, f.words = cell.Boolean, 1
		}
		f.appendsToText = f.class&^cell.Missing != cell.Boolean
	default:
		f.appendsToText = true
	}
}

// checkUnrounded refuses a column that must become a double while it has, or gets, a number with more digits than one holds.
func (d *dataset) checkUnrounded(ctx context.Context, table *staged, column engine.Column, has pgtypes.Type) (err error) {
	name, sent := engine.Ident(column.Name), pgtypes.Of(column.Type)
	if !wider(has, sent).Is(pgtypes.Float8) {
		return nil
	}
	isLong := func(t pgtypes.Type) bool { return t.Is(pgtypes.Int8) || t.Is(pgtypes.Numeric) }
	rounded := func(from, typ string) string {
		return fmt.Sprintf("SELECT count(*)%s WHERE CAST(CAST(%s AS float8) AS %s) <> %[2]s", from, name, typ)
	}
	var earlier, added int
	if isLong(has) {
		err = d.conn.QueryRow(ctx, rounded(" FROM "+d.ident(table.tableName()), has.String())).Scan(&earlier)
	}
	if err == nil && isLong(sent) {
		added, err = table.count(ctx, rounded(table.from(), sent.DuckDB()))
	}
	if err == nil && earlier+added > 0 {
		return pgerr.Invalid("cannot append: column %s is %s in the table and %s in the new rows, and a type for both would round %s",
			column.Name, has, sent, counted(earlier+added, "value")).WithHint("Give --text %s.", column.Name)
	}
	return err
}

// changeFor returns the clause of ALTER TABLE that a column needs, or "".
func (s *staged) changeFor(column engine.Column, stored map[string]pgtypes.Type) (string, error) {
	name, sent := engine.Ident(column.Name), pgtypes.Of(column.Type)
	has, exists := stored[column.Name]
	if !exists {
		return fmt.Sprintf("ADD COLUMN %s %s", name, sent), s.checkAppendable(column.Name, "the new rows have it and the table does not")
	}
	wide := wider(has, sent)
	if wide == has {
		return "", nil
	}
	if wide.Is(pgtypes.Text) && (has.IsArray() || sent.IsArray() || s.Kind == schema.Features && column.Name != schema.Stimulus) {
		return "", pgerr.Invalid("cannot append: column %s is %s in the table and %s in the new rows", column.Name, has, sent)
	}
	respelt := ""
	if wide.Is(pgtypes.Text) && !has.Is(pgtypes.Varchar) {
		respelt = "; the earlier values lack the spelling of their files, which loading all the files together keeps"
	}
	s.note("column %s changed from %s to %s, to hold the new rows%s", column.Name, has, wide, respelt)
	return fmt.Sprintf("ALTER COLUMN %s TYPE %s", name, wide), nil
}

// checkAppendable refuses rows that would leave a dimension or a contract column half empty.
func (s *staged) checkAppendable(column, problem string) error {
	relation, _ := schema.FindRelation(s.Kind)
	sent, isSent := s.column(column)
	isDimension := s.Kind == schema.Features && column != fileColumn && (!isSent || sent.Type.ID.IsNumber())
	if isDimension || slices.Contains(slices.Concat(relation.Required, relation.Optional), column) {
		return pgerr.Invalid("cannot append with column %s: %s", column, problem)
	}
	return nil
}

// wider returns a type that holds the values of both.
func wider(a, b pgtypes.Type) pgtypes.Type {
	numbers := []pgtypes.Type{pgtypes.Int2, pgtypes.Int4, pgtypes.Int8, pgtypes.Float4, pgtypes.Float8, pgtypes.Numeric}
	rankA, rankB := slices.IndexFunc(numbers, a.Is), slices.IndexFunc(numbers, b.Is)
	_, hasLength := a.MaxLength()
	switch {
	case a == b:
		return a
	// COPY refuses what these columns would change.
	case a == pgtypes.Numeric && b.Is(a), b.Is(pgtypes.Text) && (hasLength || a.Is(pgtypes.JSON)):
		return a
	case a.IsArray() && b.IsArray():
		return wider(a.Elem(), b.Elem()).Array()
	case a.Is(pgtypes.Date) && b.Is(pgtypes.Timestamp), a.Is(pgtypes.Timestamp) && b.Is(pgtypes.Date):
		return pgtypes.Timestamp
	case rankA < 0 || rankB < 0:
		return pgtypes.Text
	case max(rankA, rankB) <= slices.Index(numbers, pgtypes.Int8):
		return numbers[max(rankA, rankB)]
	}
	return pgtypes.Float8
}
