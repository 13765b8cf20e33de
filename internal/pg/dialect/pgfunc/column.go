package pgfunc

import (
	"math"
	"unicode/utf8"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

// columnScalars are the checks that record what a column's declaration says beyond its DuckDB type.
func columnScalars() []engine.Scalar {
	passes := func(engine.Row) (bool, error) { return true, nil }
	return []engine.Scalar{
		strict("varchar", boolean, fitsLength("character varying"), text.typ, integer.typ),
		strict("column_char", boolean, fitsLength("character"), text.typ, integer.typ),
		strict("column_precision", boolean, fitsPrecision, engine.BigInt.Type(), integer.typ),
		strict("column_json", boolean, passes, boolean.typ),
		strict("column_identity", boolean, passes, boolean.typ),
	}
}

func fitsLength(typeName string) func(engine.Row) (bool, error) {
	return func(row engine.Row) (bool, error) {
		if limit := int(row.Int(1)); utf8.RuneCount(row.Bytes(0)) > limit {
			return false, pgerr.New(pgerrcode.StringDataRightTruncationDataException, "value too long for type %s(%d)", typeName, limit)
		}
		return true, nil
	}
}

// fitsPrecision takes microseconds and a number of decimals. INSERT and UPDATE have rounded already.
func fitsPrecision(row engine.Row) (bool, error) {
	if digits := int(row.Int(1)); row.Int(0)%int64(math.Pow10(6-digits)) != 0 {
		return false, pgerr.Unsupported("COPY cannot round a time to its column's %d decimals", digits).
			WithHint("Declare the column with no precision, or use INSERT.")
	}
	return true, nil
}
