package measure

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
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

// Disagreement is how far some models' predictions for one item lie apart.
type Disagreement struct {
	Divergence float64 // Jensen–Shannon, in nats
	Outcome    int     // on which they differ most
}

// Disagreements compares models' log probabilities, each items × outcomes.
func Disagreements(ctx context.Context, logP [][]float64, outcomes int) ([]Disagreement, error) {
	found, share := make([]Disagreement, len(logP[0])/outcomes), 1/float64(len(logP))
	return found, inBatches(ctx, len(found), outcomes, len(logP)+2, func(first, end int, room [][]float64) {
		mean, logMean, p := room[0], room[1], room[2:]
		clear(mean)
		for model := range p {
			kernel.Exp(p[model], logP[model][first*outcomes:end*outcomes])
			kernel.Combine(mean, 1, mean, share, p[model])
		}
		kernel.Log(logMean, mean)
		for item := first; item < end; item++ {
			d, widest := &found[item], -1.0
			for k := range outcomes {
				cell, least, greatest := (item-first)*outcomes+k, 1.0, 0.0
				for model, own := range p {
					if own[cell] > 1e-300 {
						d.Divergence += share * own[cell] * (logP[model][item*outcomes+k] - logMean[cell])
					}
					least, greatest = min(least, own[cell]), max(greatest, own[cell])
				}
				// Two outcomes differ equally, and then the second is the one to report.
				if greatest-least > widest || outcomes == 2 {
					widest, d.Outcome = greatest-least, k
				}
			}
			d.Divergence = max(d.Divergence, 0)
		}
	})
}
