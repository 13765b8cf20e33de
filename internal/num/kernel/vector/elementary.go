package vector

import "math"

// ln 2 in two parts. The first has so few bits that its multiples are exact.
const (
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// Pick returns the first for float32 and the second for float64.
func Pick[V any](b *Builder, single, double V) V {
	if b.Size == 4 {
		return single
	}
	return double
}

func (b *Builder) mantissaBits() int { return Pick(b, 23, 52) }

func (b *Builder) exponentBias() float64 { return Pick(b, 127.0, 1023) }

// rounder, added to a number, rounds it to an integer n and leaves the biased
// exponent of 2ⁿ in the low bits.
func (b *Builder) rounder() Vec {
	return b.Const(math.Ldexp(1.5, b.mantissaBits()) + b.exponentBias())
}

// Exp returns eˣ for |x| ≤ 87 in float32 (relative error 4e-7) and |x| ≤ 708 in
// float64 (4e-16). Clamp x first.
func (b *Builder) Exp(x Vec) Vec {
	if y, ok := b.fromMath("Exp", x); ok {
		return y
	}
	rounded, fraction := b.splitExp(x)
	return b.Mul(fraction, b.shift(rounded, b.mantissaBits()))
}

// ExpAny returns eˣ for every x, with underflow, overflow and NaN.
func (b *Builder) ExpAny(x Vec) Vec {
	limit := Pick(b, 110.0, 750)
	rounded, fraction := b.splitExp(b.Min(b.Max(x, b.Const(-limit)), b.Const(limit)))
	// 2ⁿ may be out of range, so it is applied in two halves.
	half := b.MulAdd(b.Sub(rounded, b.rounder()), b.Const(0.5), b.rounder())
	rest := b.Add(b.Sub(rounded, half), b.rounder())
	return b.Mul(b.Mul(fraction, b.shift(half, b.mantissaBits())), b.shift(rest, b.mantissaBits()))
}

// splitExp writes eˣ as 2ⁿ·fraction, and gives n with the rounder added.
func (b *Builder) splitExp(x Vec) (rounded, fraction Vec) {
	rounder := b.rounder()
	rounded = b.MulAdd(x, b.Const(math.Log2E), rounder)
	n := b.Sub(rounded, rounder)
	r := b.MulAdd(n, b.Const(-Pick(b, math.Ln2, ln2High)), x)
	if b.Size == 8 {
		b.AddProduct(r, n, b.Const(-ln2Low))
	}
	return rounded, b.Polynomial(r, expSeries(b))
}

// expSeries approximates eʳ on |r| ≤ ln(2)/2, and is exact at 0.
func expSeries(b *Builder) []float64 {
	series := []float64{1}
	for n := 1; n <= Pick(b, 6, 13); n++ {
		series = append(series, series[n-1]/float64(n))
	}
	if b.Size == 8 {
		return series
	}
	// Chebyshev economization: on |r| ≤ h, r⁵ is close to 5h²r³/4 − 5h⁴r/16.
	const h2 = math.Ln2 * math.Ln2 / 4
	series[4] += series[6] * 5 * h2 / 4
	series[2] -= series[6] * 5 * h2 * h2 / 16
	// And r⁶ to 3h²r⁴/2 − 9h⁴r²/16, which absorbs the next term.
	series[5] += 3 * h2 / 2 / 5040
	series[3] -= 9 * h2 * h2 / 16 / 5040
	return series[:6]
}

// Log returns ln x for positive, finite, normal x, to a few units in the last place.
func (b *Builder) Log(x Vec) Vec {
	if y, ok := b.fromMath("Log", x); ok {
		return y
	}
	// x = 2ᵉ·m with m in [√½, √2), and ln m = 2·atanh((m−1)/(m+1)).
	width, least := b.mantissaBits(), b.bitsOf(math.Sqrt2/2)
	moved := b.binary(addBits, x, b.bits(b.bitsOf(1)-least))
	m := b.binary(addBits, b.binary(andBits, moved, b.bits(1<<width-1)), b.bits(least))
	s := b.Div(b.Sub(m, b.Const(1)), b.Add(m, b.Const(1)))
	series := make([]float64, Pick(b, 4, 10))
	for n := range series {
		series[n] = 2 / float64(2*n+1)
	}
	log := b.Mul(s, b.Polynomial(b.Mul(s, s), series))
	unit := math.Ldexp(1, width)
	e := b.Sub(b.binary(addBits, b.shift(moved, -width), b.Const(unit)), b.Const(unit+b.exponentBias()))
	b.AddProduct(log, e, b.Const(math.Ln2))
	return log
}

// LogAny returns ln x for every x.
func (b *Builder) LogAny(x Vec) Vec {
	const lift = 64
	normal := func() Vec { return b.Const(math.Ldexp(1, 1-int(b.exponentBias()))) }
	log := b.Log(b.Mul(x, b.IfLess(x, normal(), b.Const(1<<lift), b.Const(1))))
	b.AddTo(log, b.IfLess(x, normal(), b.Const(-lift*math.Ln2), b.Const(0)))
	log = b.IfLess(b.Const(0), x, log, b.Const(math.Inf(-1)))
	log = b.IfLess(x, b.Const(0), b.Const(math.NaN()), log)
	return b.IfLess(x, b.Const(math.Inf(1)), log, x)
}

// Pow returns xᵖ for x ≥ 0 and p > 0. It takes an x below the normal range for
// 0, and keeps other results between e^−80 and e^80 (e^±700 in float64).
func (b *Builder) Pow(x, p Vec) Vec {
	limit := Pick(b, 80.0, 700)
	power := b.Exp(b.Min(b.Max(b.Mul(b.Log(x), p), b.Const(-limit)), b.Const(limit)))
	return b.IfLess(x, b.Const(math.Ldexp(1, 1-int(b.exponentBias()))), b.Const(0), power)
}
