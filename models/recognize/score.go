package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
)

// Reported probabilities are means over independent batches of draws, whose
// scatter gives the Monte Carlo error.
const (
	batchDraws = 2048
	minBatches = 16
	maxBatches = 4096
	// wantedError leaves a margin under 0.5, as the error is itself an estimate.
	wantedError = 0.35
)

// DefaultDraws is how many draws a prediction rests on. Its standard error is at most 0.003.
const DefaultDraws = batchDraws * minBatches

// score sets the items' rows of logP from fresh draws. Given counts, it draws
// until their nll is precise, and returns that nll's Monte Carlo error.
func (d *design) score(ctx context.Context, p *parameters, items []int, counts []float64, seed int64, logP []float64) (float64, error) {
	trials := make([]Trial, len(items))
	for i, item := range items {
		trials[i] = Trial{Parameters: &p.Parameters, List: d.offsets[item], Criterion: p.criteria[d.kind[item]]}
	}
	var batches [][]float64 // each item's share of draws above its criterion
	sums := make([]float64, len(items))
	for wanted := minBatches; ; wanted *= 2 {
		for len(batches) < wanted {
			above, err := drawBatch(ctx, trials, batchDraws, seed, len(batches), shareAbove)
			if err != nil {
				return 0, err
			}
			batches = append(batches, above)
			floats.Add(sums, above)
		}
		slopes := make([]float64, len(items)) // of the nll by each item's share
		for i, item := range items {
			yes := withLapse(sums[i]/float64(wanted), p.lapse)
			logP[2*item+models.No], logP[2*item+models.Yes] = math.Log1p(-yes), math.Log(yes)
			if counts != nil && yes > 0 && yes < 1 {
				slopes[i] = (1 - p.lapse) * (counts[2*item+models.No]/(1-yes) - counts[2*item+models.Yes]/yes)
			}
		}
		if nllError := scatter(batches, slopes); nllError <= wantedError || wanted >= maxBatches {
			return nllError, nil
		}
	}
}

// scatter returns the standard error of the batches' mean, along slopes.
func scatter(batches [][]float64, slopes []float64) float64 {
	shifts := make([]float64, len(batches))
	for i, above := range batches {
		shifts[i] = floats.Dot(above, slopes)
	}
	return stat.StdErr(stat.StdDev(shifts, nil), float64(len(shifts)))
}
