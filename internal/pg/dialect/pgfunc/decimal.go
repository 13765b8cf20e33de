package pgfunc

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
	"catdb/internal/pg/pgtypes"
)

// scaled returns x times a power of ten, and whether that is a whole number of at most sureDigits digits.
func scaled(x, power float64) (float64, bool) {
	n := math.RoundToEven(x * power)
	return n, n/power == x && math.Abs(n) < 1e15
}

// widestPowers has, for each binary exponent, the greatest exact power of ten that leaves the least such double sureDigits digits.
var widestPowers = func() (powers [1 << 11]float64) {
	for exponent := range powers {
		digits := int(math.Floor(float64(exponent-1023)*math.Ln2/math.Ln10)) + 1
		powers[exponent] = math.Pow10(max(min(sureDigits-digits, largestPower), 0))
	}
	return powers
}()

// widestPower makes x whole if any power of ten does so within sureDigits digits.
func widestPower(x float64) float64 {
	power := widestPowers[math.Float64bits(x)>>52&0x7ff]
	if power > 1 && math.Abs(x*power) >= 1e15 {
		return power / 10
	}
	return power
}

// factor finds the whole number and the power of ten that an operand is the quotient of.
// The next operand is often the same, or has as many decimals.
type factor struct {
	x, whole, power float64
	isShort         bool
}

func (f *factor) set(x float64) {
	if x != f.x || !f.isShort {
		f.x = x
		f.whole, f.isShort = scaled(x, f.power)
	}
}

// reduce finds the least power.
func (f *factor) reduce() {
	if _, f.isShort = scaled(f.x, widestPower(f.x)); !f.isShort {
		return
	}
	for f.power = 1; ; f.power *= 10 {
		if f.whole, f.isShort = scaled(f.x, f.power); f.isShort {
			return
		}
	}
}

var errUnsureRemainder = pgerr.New(pgerrcode.NumericValueOutOfRange, "the remainder depends on digits that a numeric with no precision does not hold").
	WithHint("Cast the operands to bigint or numeric(38, 0) before they grow so large.")

// operation computes on whole numbers when both operands are short decimals, which rounds only once.
type operation struct {
	op   byte
	a, b factor
}

func newOperation(op byte) *operation { return &operation{op, factor{power: 1}, factor{power: 1}} }

func decimalOperations(args *engine.Chunk, out *engine.Vector) (err error) {
	if args.Len() == 0 {
		return nil
	}
	left, right := args.Vector(0), args.Vector(2)
	a, b, results := engine.Values[float64](left), engine.Values[float64](right), engine.Values[float64](out)[:args.Len()]
	o := newOperation(args.Vector(1).Bytes(0)[0])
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
	var result float64
	var exact bool
	if o.op == '*' {
		result, exact = o.multiply(a, b)
	} else {
		result, exact = aligned(a, o.op, b)
	}
	if !exact && o.op == '%' && math.Abs(a) >= 1<<53 && !math.IsInf(a, 0) {
		return 0, errUnsureRemainder
	}
	if !exact {
		result = otherwise(a, o.op, b)
	}
	if !exact && (o.op == '+' || o.op == '-') && result != 0 && math.Abs(result) < math.Abs(a)*cancelled {
		result = nearDifference(a, ifElse(o.op == '-', b, -b))
	}
	if result == 0 || result*0 != 0 {
		return ifElse(result == 0, 0, result), rangeError(a, o.op, b, result) // a numeric has no negative zero
	}
	return result, nil
}

func (o *operation) multiply(a, b float64) (product float64, exact bool) {
	o.a.set(a)
	o.b.set(b)
	if product, exact = o.product(); exact {
		return product, true
	}
	o.a.reduce()
	o.b.reduce()
	return o.product()
}

func (o *operation) product() (product float64, exact bool) {
	whole, power := o.a.whole*o.b.whole, o.a.power*o.b.power
	return whole / power, o.a.isShort && o.b.isShort && math.Abs(whole) < 1<<53 && power <= 1e22
}

// aligned gives both operands the same decimals.
func aligned(a float64, op byte, b float64) (result float64, exact bool) {
	power := widestPower(ifElse(math.Abs(a) > math.Abs(b), a, b))
	a, okA := scaled(a, power)
	b, okB := scaled(b, power)
	return operate(a, op, b) / ifElse(op == '/', 1, power), okA && okB
}

var exactly = map[byte]func(z, a, b *big.Rat) *big.Rat{'+': (*big.Rat).Add, '-': (*big.Rat).Sub, '*': (*big.Rat).Mul, '/': (*big.Rat).Quo}

// typedDigits is the most that a tiny number is taken to have been written with. Exact arithmetic is slow.
const typedDigits = 7

// otherwise computes on the doubles, unless the operands are short and only their size kept them from being whole.
func otherwise(a float64, op byte, b float64) float64 {
	if math.Abs(a) >= 1e-7 && math.Abs(b) >= 1e-7 || op == '%' || !isShort(a) || !isShort(b) {
		return operate(a, op, b)
	}
	result, _ := exactly[op](new(big.Rat), decimalOf(a), decimalOf(b)).Float64()
	return result
}

// cancelled is the share of an operand below which a difference would show how the doubles miss their decimals.
const cancelled = 1e-3

// nearDifference subtracts the decimals that two close doubles print as, such as times in seconds since 1970.
func nearDifference(a, b float64) float64 {
	wholeA, exponentA := longDigits(a)
	wholeB, exponentB := longDigits(b)
	if exponentA > exponentB {
		wholeA *= 10
	} else if exponentB > exponentA {
		wholeB *= 10
	}
	var room [32]byte
	text := append(strconv.AppendInt(room[:0], wholeA-wholeB, 10), 'e')
	difference, _ := strconv.ParseFloat(string(strconv.AppendInt(text, int64(min(exponentA, exponentB)), 10)), 64)
	return difference
}

// longDigits returns the shortest decimal of x, as a whole number of 17 digits and its power of ten.
func longDigits(x float64) (whole int64, exponent int) {
	var room [32]byte
	digits, power, _ := bytes.Cut(strconv.AppendFloat(room[:0], math.Abs(x), 'e', -1, 64), []byte("e"))
	for _, digit := range digits {
		if digit != '.' {
			whole = whole*10 + int64(digit-'0')
		}
	}
	for whole < 1e16 {
		whole *= 10
	}
	exponent, _ = strconv.Atoi(string(power))
	return ifElse(x < 0, -whole, whole), exponent - 16
}

func isShort(x float64) bool {
	var room [32]byte
	return x != 0 && x*0 == 0 && bytes.IndexByte(strconv.AppendFloat(room[:0], math.Abs(x), 'e', -1, 64), 'e') <= typedDigits+1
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
