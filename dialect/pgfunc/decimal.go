package pgfunc

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"catdb/engine"
	"catdb/pgtypes"
)

// scaled returns x times a power of ten, and whether that is a whole number of at most sureDigits digits.
func scaled(x, power float64) (float64, bool) {
	n := math.RoundToEven(x * power)
	return n, n/power == x && math.Abs(n) < 1e15
}

// decimals returns the fewest decimals that spell x, if that takes at most sureDigits digits.
func decimals(x float64) (scale int, ok bool) {
	_, exponent := math.Frexp(x)
	most := max(min(sureDigits-1-int(math.Floor(float64(exponent-1)*math.Ln2/math.Ln10)), largestPower), 0)
	if most > 0 && math.Abs(x*math.Pow10(most)) >= 1e15 {
		most--
	}
	if _, ok := scaled(x, math.Pow10(most)); !ok {
		return 0, false
	}
	for ; ; scale++ {
		if _, ok := scaled(x, math.Pow10(scale)); ok {
			return scale, true
		}
	}
}

// operation computes on whole numbers when both operands are short decimals, which rounds only once.
type operation struct {
	op byte
	// The powers of ten that made earlier operands whole are likely to serve again.
	powerA, powerB float64
}

func decimalOperations(args *engine.Chunk, out *engine.Vector) (err error) {
	if args.Len() == 0 {
		return nil
	}
	left, right := args.Vector(0), args.Vector(2)
	a, b, results := engine.Values[float64](left), engine.Values[float64](right), engine.Values[float64](out)[:args.Len()]
	o := operation{args.Vector(1).Bytes(0)[0], 1, 1}
	for i := range results {
		if left.IsNull(i) || right.IsNull(i) {
			out.SetNull(i)
		} else if results[i], err = o.apply(a[i], b[i]); err != nil {
			return err
		}
	}
	return nil
}

func (o *operation) apply(a, b float64) (float64, error) {
	if b == 0 && (o.op == '/' || o.op == '%') && !math.IsNaN(a) {
		return 0, errDivisionByZero
	}
	result, ok := o.onWholes(a, b)
	if !ok {
		result = o.anew(a, b)
	}
	if result == 0 || result*0 != 0 {
		return ifElse(result == 0, 0, result), rangeError(a, o.op, b, result) // a numeric has no negative zero
	}
	return result, nil
}

// onWholes gives the double nearest to the exact result, if the powers allow.
func (o *operation) onWholes(a, b float64) (float64, bool) {
	a, okA := scaled(a, o.powerA)
	b, okB := scaled(b, o.powerB)
	switch o.op {
	case '*':
		unit := o.powerA * o.powerB
		return a * b / unit, okA && okB && math.Abs(a*b) < 1<<53 && unit <= 1e22
	case '/':
		return a / b, okA && okB
	}
	return operate(a, o.op, b) / o.powerA, okA && okB
}

func (o *operation) anew(a, b float64) float64 {
	scaleA, okA := decimals(a)
	scaleB, okB := decimals(b)
	if okA && okB {
		if o.op != '*' {
			scaleA = max(scaleA, scaleB)
			scaleB = scaleA
		}
		o.powerA, o.powerB = math.Pow10(scaleA), math.Pow10(scaleB)
		if result, ok := o.onWholes(a, b); ok {
			return result
		}
	}
	if (!okA || !okB) && (okA || isShortAndTiny(a)) && (okB || isShortAndTiny(b)) && o.op != '%' {
		exactly := map[byte]func(z, a, b *big.Rat) *big.Rat{'+': (*big.Rat).Add, '-': (*big.Rat).Sub, '*': (*big.Rat).Mul, '/': (*big.Rat).Quo}
		result, _ := exactly[o.op](new(big.Rat), decimalOf(a), decimalOf(b)).Float64()
		return result
	}
	return operate(a, o.op, b)
}

// isShortAndTiny reports a number such as 1.2e-25, which no exact power of ten makes whole.
func isShortAndTiny(x float64) bool {
	return math.Abs(x) < 1e-7 && significant(x, sureDigits) == x
}

func decimalOf(x float64) *big.Rat {
	exact, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'e', -1, 64))
	return exact
}

func operate(a float64, op byte, b float64) float64 {
	switch op {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a / b
	}
	return math.Mod(a, b)
}

// SizeUnit scales the terms whose sum is the second argument of catdb_decimal_sum, so that it cannot overflow.
const SizeUnit = 1e-20

// decimalSum finds the short decimal that a compensated sum stands for, so that 0.1 + 0.2 - 0.3 is 0.
// size adds the terms without their signs, and bounds what holding them as doubles can have changed.
func decimalSum(sum, size float64) (float64, error) {
	if size*0 == 0 && sum*0 != 0 {
		return 0, errOverflow
	}
	size /= SizeUnit
	if !(size > 1e-290 && size < 1e14) {
		return sum, nil
	}
	const roundoff = 0x1p-51
	if near := roundDecimal(sum, sureDigits-1-int(math.Floor(math.Log10(size*(1+1e-9)))), false); math.Abs(near-sum) <= roundoff*size {
		return ifElse(near == 0, 0, near), nil
	}
	return sum, nil
}

// bound returns a decimal of some scale such that "x op decimal" is "x op number" for every x of that scale.
func bound(number string, scale int, op string) (string, error) {
	plain, err := Input(number, pgtypes.Numeric)
	if err != nil {
		return "", err
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	// The largest decimal stands for a number that no x reaches or equals.
	largest := strings.Repeat("9", pgtypes.MaxPrecision-scale) + "." + strings.Repeat("9", scale)
	exact, isFinite := new(big.Rat).SetString(plain)
	if whole, _, _ := strings.Cut(strings.TrimPrefix(plain, "-"), "."); !isFinite || len(strings.TrimPrefix(whole, "0")) > pgtypes.MaxPrecision-scale {
		return ifElse(plain[0] == '-', "-", "") + largest, nil
	}
	floor, rest := new(big.Int).DivMod(new(big.Int).Mul(exact.Num(), unit), exact.Denom(), new(big.Int))
	switch {
	case rest.Sign() == 0, op == "<=", op == ">":
	case op == "<", op == ">=":
		floor.Add(floor, big.NewInt(1))
	default:
		return largest, nil
	}
	return exact.SetFrac(floor, unit).FloatString(scale), nil
}
