package report

import (
	"math"

	"github.com/jackc/pgx/v5/pgtype"

	"catdb/internal/report/chart"
)

// number is a double precision value, with NaN for NULL.
type number float64

// ScanFloat64 implements [pgtype.Float64Scanner].
func (n *number) ScanFloat64(value pgtype.Float8) error {
	if *n = number(value.Float64); !value.Valid {
		*n = number(math.NaN())
	}
	return nil
}

func (n number) known() bool { return !math.IsNaN(float64(n)) }

func (n number) finite() bool { return n.known() && !math.IsInf(float64(n), 0) }

func (n number) or(fallback number) number {
	if n.known() {
		return n
	}
	return fallback
}

func xy(x, y number) chart.Point { return chart.Point{X: float64(x), Y: float64(y)} }

func between(low, high number) chart.Range {
	return chart.Range{Low: float64(low), High: float64(high)}
}

// unknown is what NULL becomes.
var unknown = number(math.NaN())
