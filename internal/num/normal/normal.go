// Package normal has the standard normal distribution function, in forms that keep their precision far into the tails.
package normal

import "math"

// Peak is the density at 0.
const Peak = 1 / (math.Sqrt2 * math.SqrtPi)

// The table has a Taylor series about the middle of each step.
const (
	stepsPerUnit = 16
	tableEnd     = 16
)

var series = func() (table [stepsPerUnit * tableEnd][8]float64) {
	for i := range table {
		// The scaled tail T obeys T' = x·T − Peak.
		x, c := (float64(i)+0.5)/stepsPerUnit, &table[i]
		c[0] = math.Erfc(x/math.Sqrt2) * math.Exp(x*x/2) / 2
		c[1] = x*c[0] - Peak
		for n := 2; n < len(c); n++ {
			c[n] = (x*c[n-1] + c[n-2]) / float64(n)
		}
	}
	return table
}()

// ScaledTail returns Φ(−x)·exp(x²/2) for x ≥ 0. It has no exponential to take, so a caller can take many at once.
func ScaledTail(x float64) float64 {
	if x < tableEnd {
		i := int(x * stepsPerUnit)
		c, h := &series[uint8(i)], x-(float64(i)+0.5)/stepsPerUnit
		h2 := h * h
		return c[0] + h*c[1] + h2*(c[2]+h*c[3]) + h2*h2*(c[4]+h*c[5]+h2*(c[6]+h*c[7]))
	}
	sum, inverse := 1.0, 1/(x*x)
	for odd := 17.0; odd > 0; odd -= 2 {
		sum = 1 - odd*inverse*sum
	}
	return Peak * sum / x
}

// LogCDF returns ln Φ(z).
func LogCDF(z float64) float64 {
	if z < 0 {
		return math.Log(ScaledTail(-z)) - z*z/2
	}
	return math.Log1p(-ScaledTail(z) * math.Exp(-z*z/2))
}
