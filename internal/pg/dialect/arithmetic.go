package dialect

import (
	"fmt"
	"strconv"

	"github.com/jackc/pgerrcode"

	"catdb/internal/pg/pgtypes"
)

const (
	integers = "int2 int4 int8"
	// maxExactScale is the most decimals of an exact product or constant. More would leave too few whole digits.
	maxExactScale = 24
	// narrowDigits is the widest DECIMAL that DuckDB computes in 64 bits, and does not widen by itself.
	narrowDigits = 18
)

func defineArithmetic() {
	const infix = "({1} {name} {2})"
	// DuckDB's // divides integers as integers, and fails on zero.
	const quotient = "({1} // {2})"
	defineEach(integers, "+ - *(T, T) T", infix)
	defineEach(integers, "/(T, T) T", quotient)
	for _, pair := range []string{"(float4, float4) float4", "(float8, float8) float8", "(float4, float8) float8", "(float8, float4) float8"} {
		for op, name := range map[string]string{"+": "add", "-": "subtract", "*": "multiply", "/": "divide"} {
			define(op+pair, "catdb_"+name+"({1}, {2})")
		}
	}
	defineEach(integers, "% mod(T, T) T", "({1} % {2})")
	defineFunc("+ - *(numeric, numeric)", func(c *call) expr { return c.numericOperation(c.name, c.args[0], c.args[1]) })
	defineFunc("% mod(numeric, numeric)", func(c *call) expr { return c.numericOperation("%", c.args[0], c.args[1]) })
	defineFunc("/(numeric, numeric)", func(c *call) expr { return c.divide(c.args[0], c.args[1]) })
	defineFunc("div(numeric, numeric)", func(c *call) expr {
		if c.args[0].typ.scale != 0 || c.args[1].typ.scale != 0 {
			return c.builtin("trunc", c.divide(c.args[0], c.args[1]))
		}
		return expr{sql: castSQL(c.fill("CAST({1} AS HUGEINT) // CAST({2} AS HUGEINT)"), c.args[0].typ), typ: c.args[0].typ}
	})

	const signed = "float8 float4 numeric " + integers
	defineEach(signed, "-(T) same", "(- {1})")
	defineEach(signed, "+(T) same", "{1}")
	defineEach(signed, "@ abs(T) same", "abs({1})")

	defineEach(integers, "& |(T, T) T", infix)
	defineEach(integers, "#(T, T) T", "xor({1}, {2})")
	defineEach(integers, "~(T) T", "(~ {1})")
	for name, bits := range map[string]int{"int2": 16, "int4": 32, "int8": 64} {
		shift := fmt.Sprintf("({2} & %d)", max(bits, 32)-1)
		defineEach(name, ">>(T, int4) T", "CAST(CAST({1} AS BIGINT) >> "+shift+" AS {T})")
		// The low bits of the product, read as a signed number.
		sign := fmt.Sprintf("(CAST(1 AS HUGEINT) << %d)", bits-1)
		defineEach(name, "<<(T, int4) T", fmt.Sprintf("CAST((({1} * (CAST(1 AS HUGEINT) << %s) + %s) & (2 * %[2]s - 1)) - %[2]s AS {T})", shift, sign))
	}
}

// numericOperation adds, subtracts, multiplies or takes the remainder, exactly when the digits allow.
func (t *translator) numericOperation(op string, a, b expr) expr {
	whole, scale := max(a.typ.whole, b.typ.whole)+1, max(a.typ.scale, b.typ.scale)
	if op == "*" {
		whole, scale = a.typ.whole+b.typ.whole, a.typ.scale+b.typ.scale
	}
	if a.typ.isFloating() || b.typ.isFloating() || scale > maxExactScale {
		return t.floatingOperation(op, a, b)
	}
	typ := decimalType(whole, scale)
	if whole+scale > narrowDigits {
		a = t.convert(a, decimalType(pgtypes.MaxPrecision, a.typ.scale))
	}
	sql := "(" + a.sql + " " + op + " " + b.sql + ")"
	if op == "%" {
		// DuckDB would fall back on doubles for operands too wide to align.
		sql = "(" + castSQL(a.sql, typ) + " % " + castSQL(b.sql, typ) + ")"
	}
	return expr{sql: castSQL(sql, typ), typ: typ}
}

// floatingOperation treats doubles as the short decimals that they stand for, so that 0.3 / 0.1 is 3.
func (t *translator) floatingOperation(op string, a, b expr) expr {
	if op == "*" || op == "/" {
		a, b = t.approximate(a), t.approximate(b)
	}
	sql := fmt.Sprintf("catdb_decimal(%s, '%s', %s)", t.convert(a, floatingType).sql, op, t.convert(b, floatingType).sql)
	return expr{sql: sql, typ: floatingType}
}

func (t *translator) divide(a, b expr) expr {
	if a.typ.scale == 0 && b.typ.scale == 0 {
		return expr{sql: "(" + t.approximate(a).sql + " // " + t.approximate(b).sql + ")", typ: floatingType}
	}
	return t.floatingOperation("/", a, b)
}

func defineMath() {
	defineRounding()
	const outOfRange = "input is out of range"
	root := guard("{1} < 0", pgerrcode.InvalidArgumentForPowerFunction, "cannot take square root of a negative number", "sqrt({1})")
	logarithm := func(condition, value string) string {
		return guard(condition, pgerrcode.InvalidArgumentForLogarithm, "cannot take logarithm of zero or a negative number", value)
	}
	const reals = "float8 floating"
	defineEach(reals, "sqrt(T) T", root)
	definePowers()
	defineEach(reals, "ln(T) T", logarithm("{1} <= 0", "ln({1})"))
	defineEach(reals, "log log10(T) T", logarithm("{1} <= 0", "log10({1})"))
	// Rounding the quotient keeps the logarithm of an exact power whole.
	define("log(floating, floating) floating", logarithm("{1} <= 0 OR {2} <= 0", "catdb_significant(ln({2}) // ln({1}), 15)"))
	define("|/(float8) float8", root)
	define("||/ cbrt(float8) float8", "cbrt({1})")
	define("pi() float8", "pi()")
	define("random() float8", "random()")
	define("setseed(float8) void", "coalesce(CAST(setseed({1}) AS VARCHAR), '')")
	define("atan sinh cosh tanh asinh(float8) float8", "{name}({1})")
	define("degrees(float8) float8", "catdb_divide({1}, pi() // 180)")
	define("radians(float8) float8", "catdb_multiply({1}, pi() // 180)")
	define("atan2(float8, float8) float8", "atan2({1}, {2})")
	define("sin cos tan cot(float8) float8", guard("isinf({1})", pgerrcode.NumericValueOutOfRange, outOfRange, "{name}({1})"))
	define("asin acos atanh(float8) float8", guard("abs({1}) > 1 AND NOT isnan({1})", pgerrcode.NumericValueOutOfRange, outOfRange, "{name}({1})"))
	define("acosh(float8) float8", guard("{1} < 1", pgerrcode.NumericValueOutOfRange, outOfRange, "acosh({1})"))
	define("sign(float8) float8", "CAST(sign({1}) AS DOUBLE)")
	defineFunc("sign(numeric)", func(c *call) expr {
		return expr{sql: c.fill("CAST(sign({1}) AS DECIMAL(1,0))"), typ: decimalType(1, 0)}
	})
	defineEach("int4 int8", "gcd lcm(T, T) T", "CAST({name}({1}, {2}) AS {T})")
	defineFunc("factorial(int8)", func(c *call) expr {
		sql := guard("{1} < 0", pgerrcode.NumericValueOutOfRange, "factorial of a negative number is undefined", "CAST(factorial(CAST({1} AS INTEGER)) AS DECIMAL(38,0))")
		return expr{sql: c.fill(sql), typ: decimalType(pgtypes.MaxPrecision, 0)}
	})
	define("width_bucket(float8, float8, float8, int4) int4", widthBucket("{4} * (({1} - {2}) / ({3} - {2}))"))
	define("width_bucket(floating, floating, floating, int4) int4",
		widthBucket("catdb_decimal(catdb_decimal({4}, '*', catdb_decimal({1}, '-', {2})), '/', catdb_decimal({3}, '-', {2}))"))
}

// definePowers refuses a result that a double cannot hold. A numeric power may round to zero, as in PostgreSQL.
func definePowers() {
	const outOfRange = "value out of range: overflow or underflow"
	// Between these, exp is finite and above zero.
	defineEach("float8 floating", "exp(T) T", guard("{1} NOT BETWEEN -745.1332191019411e0 AND 709.782712893384e0 AND isfinite({1})",
		pgerrcode.NumericValueOutOfRange, outOfRange, "exp({1})"))
	for _, typ := range []string{"float8", "floating"} {
		lost := ifElse(typ == "float8", "abs(pow({1}, {2})) IN (0, CAST('inf' AS DOUBLE))", "isinf(pow({1}, {2}))")
		held := guard(lost+" AND {1} <> 0 AND isfinite({1}) AND isfinite({2})", pgerrcode.NumericValueOutOfRange, outOfRange, "pow({1}, {2})")
		defineEach(typ, "^ power pow(T, T) T", guard("{1} = 0 AND {2} < 0 OR {1} < 0 AND floor({2}) <> {2}", pgerrcode.InvalidArgumentForPowerFunction,
			"zero to a negative power, or a negative number to a fractional one, is undefined", held))
	}
}

func widthBucket(position string) string {
	return guard("{4} <= 0 OR {2} = {3} OR isnan({1}) OR NOT isfinite({2} + {3})", pgerrcode.InvalidArgumentForWidthBucketFunction,
		"width_bucket needs a number, finite bounds that differ, and a count above zero",
		"CASE WHEN {1} + {2} + {3} + {4} IS NOT NULL THEN CAST(least(greatest(floor("+position+") + 1, 0), {4} + 1) AS INTEGER) END")
}

func defineRounding() {
	define("ceil ceiling floor trunc(float8) float8", "{name}({1})")
	define("round(float8) float8", "CASE WHEN abs({1} - trunc({1})) = 0.5 THEN 2 * round({1} / 2) ELSE round({1}) END")
	defineFunc("ceil ceiling floor trunc round(numeric)", func(c *call) expr {
		typ := floatingType
		if !c.args[0].typ.isFloating() {
			typ = decimalType(c.args[0].typ.whole+1, 0)
		}
		return expr{sql: castSQL(c.fill("{name}({1})"), typ), typ: typ}
	})
	defineFunc("round trunc(numeric, int4)", roundNumeric)
	// PostgreSQL lacks this one, and every analyst reaches for it.
	defineFunc("round trunc(any, int4)", func(c *call) expr {
		if !c.args[0].typ.isFloat() {
			panic(c.noFunction(c.name, c.args))
		}
		c.args[0] = c.cast(c.args[0], pgtypes.Numeric)
		return expr{sql: roundFloating(c), typ: float8Type}
	})
}

func roundFloating(c *call) string {
	return c.fill("catdb_round(CAST({1} AS DOUBLE), {2}, " + strconv.FormatBool(c.name == "trunc") + ")")
}

// roundNumeric gives as many decimals as were asked for, when that is a constant.
func roundNumeric(c *call) expr {
	value, digits := c.args[0], maxExactScale+1
	if c.args[1].literal != nil {
		digits, _ = strconv.Atoi(*c.args[1].literal)
	}
	if digits > maxExactScale || digits < -maxExactScale {
		c.args[0] = c.convert(value, floatingType)
		return expr{sql: roundFloating(c), typ: floatingType}
	}
	if value.typ.isFloating() {
		return c.roundedDecimal(roundFloating(c), max(digits, 0))
	}
	typ := decimalType(value.typ.whole+1, max(digits, 0))
	wide := castSQL(value.sql, decimalType(value.typ.whole+1, value.typ.scale))
	return expr{sql: castSQL(fmt.Sprintf("%s(%s, %d)", c.name, wide, digits), typ), typ: typ}
}

// roundedDecimal converts a double that has no more decimals than the scale. While its digits are few, a plain cast is exact.
func (t *translator) roundedDecimal(sql string, scale int) expr {
	wide := t.convert(expr{sql: "{1}", typ: floatingType}, decimalType(pgtypes.MaxPrecision, scale))
	if scale < 14 {
		narrow := castSQL(castSQL("{1}", decimalType(narrowDigits-scale, scale)), wide.typ)
		wide.sql = fmt.Sprintf("CASE WHEN abs({1}) < 1e%d THEN %s ELSE %s END", 14-scale, narrow, wide.sql)
	}
	return expr{sql: fill(wide.sql, sql), typ: wide.typ}
}
