package kernel

import "math"

// line is the number of float64s that the assembly takes at a time.
const line = 8

// Exp sets dst[i] = exp(src[i]). dst may be src.
func Exp(dst, src []float64) {
	n := len(src) &^ (line - 1)
	exp(dst[:len(src)], src, n)
	if n < len(src) {
		var tail [line]float64
		copy(tail[:], src[n:])
		exp(tail[:], tail[:], line)
		copy(dst[n:len(src)], tail[:])
	}
}

// Log sets dst[i] = ln(src[i]). dst may be src.
func Log(dst, src []float64) {
	n := len(src) &^ (line - 1)
	log(dst[:len(src)], src, n)
	if n < len(src) {
		var tail [line]float64
		copy(tail[:], src[n:])
		log(tail[:], tail[:], line)
		copy(dst[n:len(src)], tail[:])
	}
}

// Sqrt sets dst[i] = √src[i]. dst may be src.
func Sqrt(dst, src []float64) {
	n := len(src) &^ (line - 1)
	sqrt(dst[:len(src)], src, n)
	sqrtPortable(dst[n:], src[n:], len(src)-n)
}

// Dot returns Σ x[i]·y[i].
func Dot(x, y []float64) float64 {
	var sum [1]float64
	n, y := len(x)&^(line-1), y[:len(x)]
	if n > 0 {
		dot(sum[:], x, y, n)
	}
	total := sum[0]
	for i := n; i < len(x); i++ {
		total += x[i] * y[i]
	}
	return total
}

// Combine sets dst[i] = a·x[i] + b·y[i]. dst may be x or y.
func Combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	n, x, y := len(dst)&^(line-1), x[:len(dst)], y[:len(dst)]
	if n > 0 {
		combine(dst, x, y, n, a, b)
	}
	combinePortable(dst[n:], x[n:], y[n:], len(dst)-n, a, b)
}

// SquaredGaps sets dst[i] = (x[i] − y[i])².
func SquaredGaps(dst, x, y []float64) {
	n, x, y := len(dst)&^(line-1), x[:len(dst)], y[:len(dst)]
	if n > 0 {
		squaredGaps(dst, x, y, n)
	}
	squaredGapsPortable(dst[n:], x[n:], y[n:], len(dst)-n)
}

func squaredGapsPortable(dst, x, y []float64, n int) {
	for i := range dst[:n] {
		dst[i] = (x[i] - y[i]) * (x[i] - y[i])
	}
}

func expPortable(dst, src []float64, n int) {
	for i, x := range src[:n] {
		dst[i] = math.Exp(x)
	}
}

func logPortable(dst, src []float64, n int) {
	for i, x := range src[:n] {
		dst[i] = math.Log(x)
	}
}

func sqrtPortable(dst, src []float64, n int) {
	for i, x := range src[:n] {
		dst[i] = math.Sqrt(x)
	}
}

func dotPortable(sum, x, y []float64, n int) {
	total := 0.0
	for i, v := range x[:n] {
		total += v * y[i]
	}
	sum[0] = total
}

func combinePortable(dst, x, y []float64, n int, a, b float64) {
	for i := range dst[:n] {
		dst[i] = a*x[i] + b*y[i]
	}
}
