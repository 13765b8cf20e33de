package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
)

const piledUp = `most evidence lies at a criterion near 0, where the estimates vary with seed; fix homogeneity at 0, or try gcm_recognition`

// Fragility implements [estimate.Fragile]. Where similarity falls off fast, most draws' evidence piles up at 0, and a negative
// homogeneity can put a criterion just beside the pile. The loss is then a rough cliff, on which a search stops anywhere.
func (o *objective) Fragility(ctx context.Context, values []float64) (string, error) {
	// steep limits an answer's information about its criterion, which is measured in units of homogeneity's
	// mean part in the evidence. Away from the cliff that information is usually under 1.
	const steep = 100
	homogeneity := o.view(values).Homogeneity
	if homogeneity >= 0 || o.group.Response == models.Rating {
		return "", nil
	}
	if err := differentiateAt(ctx, o.Evaluate, values, o.slots); err != nil {
		return "", err
	}
	var term, information float64
	for _, slopes := range o.passed {
		term -= homogeneity * slopes.Mean[o.homogeneityAt()] / float64(len(o.passed))
	}
	for i, slopes := range o.passed {
		if p := o.row(o.p, i); math.Abs(o.wanted[i]) < term/4 { // elsewhere it is steep for lack of noise
			information += floats.Sum(o.row(o.counts, i)) * slopes.ByCriterion * slopes.ByCriterion / max(p[models.No]*p[models.Yes], o.floor)
		}
	}
	if information*term*term > steep*floats.Sum(o.counts) {
		return piledUp, nil
	}
	return "", nil
}
