package pgfunc

import (
	"math"

	"github.com/jackc/pgerrcode"

	"catdb/engine"
	"catdb/internal/pg/pgerr"
)

var (
	errOverflow  = pgerr.New(pgerrcode.NumericValueOutOfRange, "value out of range: overflow")
	errUnderflow = pgerr.New(pgerrcode.NumericValueOutOfRange, "value out of range: underflow")
)

// floatScalars are the four operations, failing where DuckDB's own would give an infinity or zero.
func floatScalars[T float32 | float64](typ engine.Type) (scalars []engine.Scalar) {
	for op, name := range map[byte]string{'+': "add", '-': "subtract", '*': "multiply", '/': "divide"} {
		scalars = append(scalars, engine.Scalar{Name: "catdb_" + name, Params: []engine.Type{typ, typ}, Result: typ,
			Run: func(args *engine.Chunk, out *engine.Vector) error { return floatOperation[T](op, args, out) }})
	}
	return scalars
}

// rangeScalars pass on an aggregate's result, unless it is infinite. A second argument, the largest input, may account for that.
func rangeScalars() []engine.Scalar {
	check := func(result, largest float64) (float64, error) {
		if math.IsInf(result, 0) && !math.IsInf(largest, 0) {
			return 0, errOverflow
		}
		return result, nil
	}
	return []engine.Scalar{
		strict("in_range", double, func(row engine.Row) (float64, error) { return check(row.Float(0), 0) }, double.typ),
		strict("in_range", double, func(row engine.Row) (float64, error) { return check(row.Float(0), row.Float(1)) }, double.typ, double.typ),
	}
}

func floatOperation[T float32 | float64](op byte, args *engine.Chunk, out *engine.Vector) error {
	left, right := args.Vector(0), args.Vector(1)
	a, b, results := engine.Values[T](left), engine.Values[T](right), engine.Values[T](out)[:args.Len()]
	compute(op, a, b, results)
	for i, result := range results {
		if left.IsNull(i) || right.IsNull(i) {
			out.SetNull(i)
		} else if result == 0 || result*0 != 0 {
			if err := rangeError(float64(a[i]), op, float64(b[i]), float64(result)); err != nil {
				return err
			}
		}
	}
	return nil
}

func compute[T float32 | float64](op byte, a, b, results []T) {
	a, b = a[:len(results)], b[:len(results)]
	switch op {
	case '+':
		for i := range results {
			results[i] = a[i] + b[i]
		}
	case '-':
		for i := range results {
			results[i] = a[i] - b[i]
		}
	case '*':
		for i := range results {
			results[i] = a[i] * b[i]
		}
	default:
		for i := range results {
			results[i] = a[i] / b[i]
		}
	}
}

// rangeError is nil when the operands account for a result that is zero or not finite.
func rangeError(a float64, op byte, b, result float64) error {
	switch {
	case op == '/' && b == 0 && !math.IsNaN(a):
		return errDivisionByZero
	case math.IsInf(a, 0) || math.IsInf(b, 0):
	case math.IsInf(result, 0):
		return errOverflow
	case result == 0 && a != 0 && b != 0 && (op == '*' || op == '/'):
		return errUnderflow
	}
	return nil
}
