package codec

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"strconv"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// A numeric that states no digits may lose only those that lie beyond both of these.
const (
	sureDecimals    = 9
	sureSignificant = 12
)

// ParseNumeric returns the double that holds a numeric. It fails if that would change the number, as it would a long id.
func ParseNumeric(text []byte) (float64, error) {
	text = trimBlanks(text)
	x, err := parseNumeric(text)
	switch abs := math.Abs(x); {
	case err != nil:
		return 0, err
	case x == 0 && !spellsZero(text):
		return 0, pgerr.New(pgerrcode.NumericValueOutOfRange, `"%s" is too near zero for type numeric`, excerpt(text)).WithHint("Keep its logarithm.")
	case x == 0:
		return 0, nil // a numeric has no negative zero
	case abs < 1e6 || len(text) <= 15 || math.IsNaN(x) || staysNear(text, x):
		return x, nil
	}
	return 0, pgerr.New(pgerrcode.NumericValueOutOfRange, "%s has too many digits for a numeric with no precision", excerpt(text)).
		WithHint("Declare or cast it as numeric(38, 0), or with the decimals that it needs. As float8 it is rounded.")
}

// staysNear reports whether x prints as the text does, to sureDecimals.
func staysNear(text []byte, x float64) bool {
	var room [32]byte
	printed := strconv.AppendFloat(room[:0], x, 'f', -1, 64)
	if zeros, ok := bytes.CutPrefix(text, printed); ok && len(bytes.Trim(zeros, ".0")) == 0 {
		return true
	}
	given, ok := new(big.Rat).SetString(string(text))
	held, _ := new(big.Rat).SetString(string(printed))
	if !ok {
		return false
	}
	change, _ := held.Sub(held, given).Float64()
	return math.Abs(change) < math.Pow10(-sureDecimals)
}

// CheckUnrounded fails if a number would change in a column whose scale catdb chose.
func CheckUnrounded(text []byte, scale int) error {
	mantissa, place := bytes.TrimLeft(trimBlanks(text), "+-"), 0
	if e := bytes.IndexAny(mantissa, "eE"); e >= 0 {
		place, _ = strconv.Atoi(view(mantissa[e+1:]))
		mantissa = mantissa[:e]
	}
	whole, _, _ := bytes.Cut(mantissa, []byte("."))
	place += len(whole)
	significant := 0
	for _, digit := range mantissa {
		if !isDigit(digit) {
			continue
		}
		if place--; digit != '0' || significant > 0 {
			significant++
		}
		if digit != '0' && place < -scale && (place >= -sureDecimals || significant <= sureSignificant) {
			return pgerr.New(pgerrcode.NumericValueOutOfRange, "%s would be rounded: this numeric column holds %d decimals", excerpt(text), scale).
				WithHint("To let it hold any number: ALTER TABLE … ALTER COLUMN … TYPE numeric.")
		}
	}
	return nil
}

// forColumn adds to a parser what DuckDB's cast to a column of the type does not check.
func forColumn(s scalar, t pgtypes.Type) scalar {
	var check func(*cell) error
	switch _, scale, chosen := t.ChosenDigits(); {
	case chosen:
		check = func(c *cell) error { return CheckUnrounded(c.bytes, scale) }
	case t == pgtypes.Numeric.Kept():
		s.layout = engine.Double
		check = func(c *cell) (err error) {
			c.x, err = ParseNumeric(c.bytes)
			return err
		}
	case t == pgtypes.JSON.Kept():
		check = func(c *cell) error {
			if !json.Valid(c.bytes) {
				return syntaxError(t, c.bytes)
			}
			return nil
		}
	default:
		return s
	}
	return scalar{s.layout, func(src []byte, into *cell) error {
		if err := s.parse(src, into); err != nil {
			return err
		}
		return check(into)
	}}
}
