package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/recognize/simulator"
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
	k, trials := len(d.group.Outcomes), make([]Trial, len(items))
	var given []int // the cells of shares that have answers
	for i, item := range items {
		trials[i] = Trial{Parameters: &p.Parameters, List: d.offsets[item]}
		for j := 0; j < k && counts != nil; j++ {
			if counts[item*k+j] > 0 {
				given = append(given, i*k+j)
			}
		}
	}
	var batches [][]float64 // the shares of those cells
	shares, sums := make([]float64, len(items)*k), make([]float64, len(items)*k)
	chance := func(cell int) float64 { return withLapse(max(sums[cell], 0)/float64(len(batches)), p.lapse, k) }
	for wanted := minBatches; ; wanted *= 2 {
		for len(batches) < wanted {
			err := drawBatch(ctx, trials, batchDraws, seed, len(batches), func(i int, evidence simulator.Sample) {
				setShares(shares[i*k:][:k], evidence, criteriaOf(p.criteria, d.kind[items[i]], k))
			})
			if err != nil {
				return 0, err
			}
			batches = append(batches, models.Pick(shares, given))
			floats.Add(sums, shares)
		}
		slopes := make([]float64, len(given)) // of the nll by each share
		for at, cell := range given {
			if chance(cell) > 0 {
				slopes[at] = (1 - p.lapse) * counts[items[cell/k]*k+cell%k] / chance(cell)
			}
		}
		if nllError := scatter(batches, slopes); nllError <= wantedError || wanted >= maxBatches {
			for cell := range sums {
				logP[items[cell/k]*k+cell%k] = math.Log(chance(cell))
			}
			return nllError, nil
		}
	}
}

// scatter returns the standard error of the batches' mean, along slopes.
func scatter(batches [][]float64, slopes []float64) float64 {
	shifts := make([]float64, len(batches))
	for i, shares := range batches {
		shifts[i] = floats.Dot(shares, slopes)
	}
	return stat.StdErr(stat.StdDev(shifts, nil), float64(len(shifts)))
}
