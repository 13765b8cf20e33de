package bounds

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
)

// answers are the cells of a group's counts that are not 0.
type answers struct {
	items []int
	signs []float64 // 1 for the first response, −1 for the second
	n     []float64
}

func newAnswers(counts []float64) answers {
	a := answers{make([]int, 0, len(counts)), make([]float64, 0, len(counts)), make([]float64, 0, len(counts))}
	for outcome, sign := range [2]float64{1, -1} {
		for item := range len(counts) / 2 {
			if n := counts[2*item+outcome]; n > 0 {
				a.items, a.signs, a.n = append(a.items, item), append(a.signs, sign), append(a.n, n)
			}
		}
	}
	return a
}

// far is the z-score past which probabilities, or products of two, are handled as logarithms.
const far = 20

// gaussians sets dst to exp(−z²/2).
func gaussians(dst, z []float64) {
	for i, x := range z {
		dst[i] = max(-x*x/2, -700)
	}
	kernel.Exp(dst, dst)
}

// sides returns Φ(z) and Φ(−z), given exp(−z²/2).
func sides(z, gaussian float64) (below, above float64) {
	tail := gaussian * normal.ScaledTail(math.Abs(z))
	both := [2]float64{1 - tail, tail} // indexed, as the sign cannot be predicted
	negative := math.Float64bits(z) >> 63
	return both[negative], both[negative^1]
}

// logSides sets logP, items × 2, to ln Φ(z) and ln Φ(−z).
func logSides(logP, z []float64) {
	tails := logP[len(z):]
	gaussians(tails, z)
	for i, x := range z {
		logP[2*i], logP[2*i+1] = sides(x, tails[i])
	}
	kernel.Log(logP, logP)
	for i, x := range z {
		if !(math.Abs(x) < far) {
			logP[2*i], logP[2*i+1] = normal.LogCDF(x), normal.LogCDF(-x)
		}
	}
}
