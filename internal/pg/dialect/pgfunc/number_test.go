package pgfunc

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// shortDecimal draws a decimal of up to seven digits, exactly and as the nearest double.
func shortDecimal(t *rapid.T, label string) (*big.Rat, float64) {
	exact := big.NewRat(rapid.Int64Range(-9_999_999, 9_999_999).Draw(t, label), int64(powerOfTen(rapid.IntRange(0, 6).Draw(t, label+" scale"))))
	nearest, _ := exact.Float64()
	return exact, nearest
}

func TestShortDecimalsComputeToTheNearestDouble(t *testing.T) {
	for op, want := range exactly {
		o := newOperation(op) // it remembers earlier operands
		rapid.Check(t, func(t *rapid.T) {
			exactA, a := shortDecimal(t, "a")
			exactB, b := shortDecimal(t, "b")
			if rapid.Bool().Draw(t, "tiny") {
				a, _ = exactA.Mul(exactA, decimalOf(1e-25)).Float64()
			}
			if op == '/' && b == 0 {
				return
			}
			nearest, _ := want(new(big.Rat), exactA, exactB).Float64()
			if got, err := o.apply(a, b); err != nil || got != nearest {
				t.Fatalf("%v %c %v = %v, %v; want %v", a, op, b, got, err, nearest)
			}
		})
	}
}

func TestSumsOfShortDecimalsAreTheNearestDouble(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		exact, held, size := new(big.Rat), new(big.Rat), 0.0
		for range rapid.IntRange(1, 50).Draw(t, "terms") {
			term, x := shortDecimal(t, "x")
			exact.Add(exact, term)
			held.Add(held, new(big.Rat).SetFloat64(x))
			size += math.Abs(x) * SizeUnit
		}
		want, _ := exact.Float64()
		sum, _ := held.Float64()
		if got, err := decimalSum(sum, size); err != nil || got != want {
			t.Fatalf("%v became %v, %v; want %v", sum, got, err, want)
		}
	})
}

func TestRoundingAgreesWithExactArithmetic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		exact, x := shortDecimal(t, "x")
		for places := range 8 {
			want, _ := strconv.ParseFloat(exact.FloatString(places), 64)
			if got := roundDecimal(x, places, false); got != want || got == 0 && math.Signbit(got) {
				t.Fatalf("%v to %d places = %v, want %v", x, places, got, want)
			}
		}
	})
}

func TestSignificantAgreesWithPrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := rapid.Float64Range(-10, 10).Draw(t, "x")
		for exponent := -12; exponent < 18; exponent++ {
			for _, digits := range []int{6, 15} {
				x := x * math.Pow10(exponent)
				want, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64)
				if got := significant(x, digits); got != want {
					t.Fatalf("%v to %d digits = %v, want %v", x, digits, got, want)
				}
			}
		}
	})
}
