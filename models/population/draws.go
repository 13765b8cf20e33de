package population

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
	"catdb/models"
)

// effectiveSize returns the number of independent draws that would tell as much of the mean. It pools the
// autocorrelations of the chains' halves about the grand mean, so that chains which disagree or drift
// count for little, and sums them as Geyer (1992) does. Chains that pooled their proposals move
// together somewhat, and count for less again. It overwrites the draws.
func effectiveSize(draws []lanes.Row, pooled bool) float64 {
	n, common := len(draws)/2, 1.0
	if pooled {
		common = max(1, commonness(draws))
	}
	halves, all := [][]lanes.Row{draws[:n], draws[n : 2*n]}, float64(2*n*lanes.Width)
	var means []float64
	for _, half := range halves {
		var mean lanes.Row
		for i := range half {
			mean.AddScaled(1/float64(n), &half[i], &mean)
		}
		for i := range half {
			half[i].AddScaled(-1, &mean, &half[i])
		}
		means = append(means, mean[:]...)
	}
	_, sd := meanAndSD(means)
	covariance := func(lag int) float64 {
		sum := 0.0
		for _, half := range halves {
			sum += kernel.Dot(lanes.Flat(half[lag:]), lanes.Flat(half))
		}
		return sum / all
	}
	within := covariance(0)
	correlation := func(lag int) float64 { return 1 - (within*float64(n)/float64(n-1)-covariance(lag))/(within+sd*sd) }
	time, last := -1.0, math.Inf(1)
	for lag := 0; lag+1 < n; lag += 2 {
		if last = min(last, correlation(lag)+correlation(lag+1)); last <= 0 {
			break
		}
		time += 2 * last
	}
	if math.IsNaN(time * common) {
		return 0
	}
	return all / max(time, 1) / common
}

// commonness is the variance of the chains' mean, over what it would be if they were independent.
func commonness(draws []lanes.Row) float64 {
	means := make([]float64, len(draws))
	for i := range draws {
		means[i] = floats.Sum(draws[i][:]) / lanes.Width
	}
	_, together := meanAndSD(means)
	_, apart := meanAndSD(lanes.Flat(draws))
	return lanes.Width * together * together / (apart * apart)
}

func meanAndSD(x []float64) (mean, sd float64) {
	sum, squares, n := 0.0, 0.0, float64(len(x))
	for _, v := range x {
		sum += v - x[0]
		squares += (v - x[0]) * (v - x[0])
	}
	return x[0] + sum/n, math.Sqrt(max(squares-sum*sum/n, 0) / (n - 1))
}

// describe summarizes some draws, and reorders them.
func describe(draws []float64) models.Term {
	t := models.Term{PPositive: math.NaN()}
	t.Value, t.StdError = meanAndSD(draws)
	t.Lower, t.Upper = quantile(draws, 0.025), quantile(draws, 0.975)
	return t
}

// describeSigned adds the share of draws that are positive.
func describeSigned(draws []float64) models.Term {
	t, positive := describe(draws), 0
	for _, x := range draws {
		if x > 0 {
			positive++
		}
	}
	t.PPositive = float64(positive) / float64(len(draws))
	return t
}

// quantile returns the draw of the nearest rank, and reorders them. Sorting them all would take as long as drawing them.
func quantile(x []float64, p float64) float64 {
	rank := int(p * float64(len(x)))
	for len(x) > 24 {
		// A pivot from a small sample, just past the rank, leaves few draws on the rank's side.
		var sample [11]float64
		for i := range sample {
			sample[i] = x[i*len(x)/len(sample)]
		}
		slices.Sort(sample[:])
		pivot, below := sample[min(max(rank*len(sample)/len(x), 1), len(sample)-2)], 0
		for i, v := range x {
			if v < pivot {
				x[i], x[below] = x[below], v
				below++
			}
		}
		switch {
		case below == 0:
			slices.Sort(x)
			return x[rank]
		case rank < below:
			x = x[:below]
		default:
			x, rank = x[below:], rank-below
		}
	}
	slices.Sort(x)
	return x[rank]
}
