package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/cell"
	"catdb/internal/pg/pgerr"
	"catdb/models"
)

// varying returns those covariates that vary within a group, and so must split it. It refuses one that is missing.
// It reads the rows for which the condition used holds.
func varying(ctx context.Context, from *relation, used string, groupBy, covariates []string) (within []string, err error) {
	if len(covariates) == 0 {
		return nil, nil
	}
	keys, expressions := []string{"'' || ''"}, []string(nil)
	for _, name := range groupBy {
		keys = append(keys, from.id(name))
	}
	missing := "''"
	for _, spelling := range cell.MissingSpellings {
		if spelling != "none" { // which is a usual name for a control condition
			missing += ", " + engine.Literal(spelling)
		}
	}
	for _, name := range covariates {
		expressions = append(expressions, fmt.Sprintf("bool_or(coalesce(lower(trim(%[1]s)), '') IN (%[2]s)), count(DISTINCT %[1]s) > 1", from.id(name), missing))
	}
	query := fmt.Sprintf("SELECT [%[1]s], %[2]s FROM %[3]s WHERE %[4]s GROUP BY %[1]s ORDER BY 1",
		strings.Join(keys, ", "), strings.Join(expressions, ", "), from.sql, used)
	varies := make([]bool, len(covariates))
	err = from.conn.EachRow(ctx, query, func(row engine.Row) error {
		for i, name := range covariates {
			if row.Bool(1 + 2*i) {
				return pgerr.New(pgerrcode.NullValueNotAllowedDataException, "%s has no value of covariate %q in some rows%s", from, name, describe(groupBy, row.Texts(0)[1:])).
					WithHint("Blanks and NA count as missing. Fill it in, or leave such rows out with %s => 'SELECT … WHERE …'.", from.role)
			}
			varies[i] = varies[i] || row.Bool(2+2*i)
		}
		return nil
	})
	return slices.DeleteFunc(slices.Clone(covariates), func(name string) bool { return !varies[slices.Index(covariates, name)] }), err
}

// covariatesOf returns the values that a cell has.
func (b *builder) covariatesOf(at int32) (covariates []models.Covariate) {
	cells := &b.responses.cells
	for i, value := range project(cells.columns, cells.values[at], b.covariates) {
		column, _ := cells.of.column(b.covariates[i])
		covariates = append(covariates, models.Covariate{Name: column.Name, Value: value, Numeric: column.Type.ID.IsNumber()})
	}
	return covariates
}
