// Package choice is the choice rule of categorization, for the fits and the scalar functions alike:
//
//	P(C) = (1−lapse) · bias_C·S_C^gamma / Σ_J bias_J·S_J^gamma + lapse/K
//
// It comes in two steps, so that a caller can take the exponentials between
// them for many items at once. Each is small enough to be inlined.
package choice

import "math"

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
