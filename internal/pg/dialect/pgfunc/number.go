package pgfunc

import (
	"math"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/codec"
	"catdb/internal/pg/pgerr"
)

// A numeric whose scale is not known in advance is held as the double nearest to it.
// These functions compute on the decimal that such a double stands for.
func numberScalars() []engine.Scalar {
	return []engine.Scalar{
		{Name: "catdb_decimal", Params: []engine.Type{double.typ, text.typ, double.typ}, Result: double.typ, Run: decimalOperations},
		strict("decimal_sum", double, func(row engine.Row) (float64, error) {
			return decimalSum(row.Float(0), row.Float(1))
		}, double.typ, double.typ),
		strict("numeric", double, func(row engine.Row) (float64, error) { return codec.ParseNumeric(row.Bytes(0)) }, text.typ),
		strict("unrounded", text, func(row engine.Row) (string, error) {
			return row.Text(0), codec.CheckUnrounded(row.Bytes(0), int(row.Int(1)))
		}, text.typ, integer.typ),
		strict("numeric_bound", text, func(row engine.Row) (string, error) {
			return bound(row.Text(0), int(row.Int(1)), row.Text(2))
		}, text.typ, integer.typ, text.typ),
		strict("significant", double, func(row engine.Row) (float64, error) {
			return significant(row.Float(0), int(row.Int(1))), nil
		}, double.typ, integer.typ),
		strict("round", double, func(row engine.Row) (float64, error) {
			return roundDecimal(row.Float(0), int(row.Int(1)), row.Bool(2)), nil
		}, double.typ, integer.typ, boolean.typ),
	}
}

var errDivisionByZero = pgerr.New(pgerrcode.DivisionByZero, "division by zero")

const (
	sureDigits   = 15 // any decimal of so many digits survives as a double
	largestPower = 22 // of ten, that a double holds exactly
)

// significant rounds to some significant digits.
func significant(x float64, digits int) float64 {
	if places := digits - 1 - int(math.Floor(math.Log10(math.Abs(x)))); places >= 0 && places <= largestPower {
		// The product's own rounding can change the result only by making a tie.
		scaled := math.Abs(x * math.Pow10(places))
		if n := math.Round(scaled); n-scaled != 0.5 && n > math.Pow10(digits-1) && n < math.Pow10(digits) {
			return math.Copysign(n/math.Pow10(places), x)
		}
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
	return rounded + 0
}

// roundDecimal rounds half away from zero, or cuts, at some decimals.
func roundDecimal(x float64, places int, cut bool) float64 {
	// Arithmetic is enough away from the point where the result changes.
	if scaled := x * math.Pow10(places); !cut && places >= 0 && places <= largestPower && math.Abs(scaled) < 1e9 {
		if n := math.Round(scaled); math.Abs(n-scaled) < 0.4999 {
			return n/math.Pow10(places) + 0
		}
	}
	return roundDigits(x, places, cut)
}

func roundDigits(x float64, places int, cut bool) float64 {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return x
	}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	digits := strings.Replace(mantissa, ".", "", 1)
	kept := exponent + 1 + places
	if kept >= len(digits) {
		return x
	}
	if kept < 0 {
		return 0
	}
	n, _ := strconv.ParseInt("0"+digits[:kept], 10, 64)
	if !cut && digits[kept] >= '5' {
		n++
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatInt(n, 10)+"e"+strconv.Itoa(-places), 64)
	return math.Copysign(rounded, x) + 0
}
