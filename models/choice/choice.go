// Package choice is the choice rule of categorization, for the fits and the scalar functions alike:
//
//	P(C) = (1−lapse) · bias_C·S_C^gamma / Σ_J bias_J·S_J^gamma + lapse/K
//
// It comes in two steps, so that a caller can take the exponentials between
// them for many items at once. Each is small enough to be inlined.
package choice

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// Weigh sets logWeights to ln(bias·S^gamma) less the greatest of them, which it
// returns. logWeights may be logS.
func Weigh(logWeights, logS, logBias []float64, gamma float64) float64 {
	greatest := negativeInfinity
	for c, b := range logBias {
		x := gamma*logS[c] + b
		logWeights[c], greatest = x, max(greatest, x) // branch-free, as the winner cannot be predicted
	}
	for c := range logWeights {
		logWeights[c] -= greatest
	}
	return greatest
}

// WeighEach is [Weigh] for each of many items, items × categories.
func WeighEach(logWeights, logS, logBias []float64, gamma float64) {
	const few = 24 // categories, up to which a call costs more than it saves
	for k := len(logBias); len(logWeights) > 0; logWeights, logS = logWeights[k:], logS[k:] {
		if own := logWeights[:k]; k <= few {
			Weigh(own, logS, logBias, gamma)
		} else {
			kernel.Combine(own, gamma, logS, 1, logBias)
			floats.AddConst(-floats.Max(own), own)
		}
	}
}

var negativeInfinity = math.Inf(-1)

// Share replaces weights by probabilities, and returns their sum.
func Share(weights []float64, lapse float64) (sum float64) {
	for _, weight := range weights {
		sum += weight
	}
	scale, guess := (1-lapse)/sum, lapse/float64(len(weights))
	for c := range weights {
		weights[c] = weights[c]*scale + guess
	}
	return sum
}

// OverBackground returns ln(1 + S/background), and the share of that sum that is S. The background must be above 0.
// The rule is the same as with S + background, whose rounding a large gamma would magnify where S is small.
func OverBackground(logS, logBackground float64) (logSum, share float64) {
	ratio := math.Exp(-math.Abs(logS - logBackground))
	if logS < logBackground {
		return math.Log1p(ratio), ratio / (1 + ratio)
	}
	return logS - logBackground + math.Log1p(ratio), 1 / (1 + ratio)
}
