package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Weights turns an information criterion into each model's difference from the best, and its Akaike weight.
func Weights(criteria []float64) (deltas, weights []float64) {
	deltas, weights = make([]float64, len(criteria)), make([]float64, len(criteria))
	best := floats.Min(criteria)
	for i, criterion := range criteria {
		deltas[i] = criterion - best
		weights[i] = math.Exp(-deltas[i] / 2)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	return deltas, weights
}

// ItemNLLs returns each item's share of [Table.NLL].
func (t Table) ItemNLLs() []float64 {
	nlls := make([]float64, t.Items())
	for item := range nlls {
		nlls[item] = Table{Counts: t.counts(item), LogP: t.logP(item)}.NLL()
	}
	return nlls
}

// SumError returns the standard error of a sum of independent terms.
func SumError(terms []float64) float64 {
	return math.Sqrt(float64(len(terms)) * stat.Variance(terms, nil))
}

// Disagreement returns the Jensen–Shannon divergence among models' log
// probabilities for one item, in nats, and the outcome on which they differ most.
func Disagreement(logP [][]float64) (divergence float64, outcome int) {
	widest, count := -1.0, float64(len(logP))
	for k := range logP[0] {
		mean, least, greatest := 0.0, 1.0, 0.0
		for _, model := range logP {
			if p := math.Exp(model[k]); p > 0 {
				divergence += p * model[k] / count
				mean, least, greatest = mean+p/count, min(least, p), max(greatest, p)
			} else {
				least = 0
			}
		}
		if mean > 0 {
			divergence -= mean * math.Log(mean)
		}
		// Two outcomes differ equally, and then the second is the one to report.
		if greatest-least > widest || len(logP[0]) == 2 {
			widest, outcome = greatest-least, k
		}
	}
	return max(divergence, 0), outcome
}
