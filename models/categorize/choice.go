package categorize

import (
	"math"

	"catdb/models/choice"
	"catdb/models/kernel"
)

// scratch is the room for the work on one block. Its slices of cells are items × categories.
type scratch struct {
	logBias, totals []float64
	// q is the choice rule's probability, before any lapse.
	q, logP, adjoint []float64

	nll, weight float64
	gradient    []float64 // by column
	rows        []float64 // whose Gram matrix is the block's Fisher information
	mean        []float64
	gram        []float64
}

// choose applies the choice rule to ln S. An empty category's −Inf becomes 0 in
// logSum, where it would make NaN of derivatives that are 0.
func (w *scratch) choose(v values, logSum []float64) {
	k := len(v.bias)
	w.q, w.logP = kernel.Resize(w.q, len(logSum)), kernel.Resize(w.logP, len(logSum))
	w.logBias, w.totals = kernel.Resize(w.logBias, k), kernel.Resize(w.totals, len(logSum)/k)
	kernel.Log(w.logBias, v.bias)
	for i := range w.totals {
		choice.Weigh(w.logP[i*k:][:k], logSum[i*k:][:k], w.logBias, v.gamma)
	}
	for cell, sum := range logSum {
		if sum < -math.MaxFloat64 {
			logSum[cell] = 0
		}
	}
	kernel.Exp(w.q, w.logP)
	for i := range w.totals {
		w.totals[i] = choice.Share(w.q[i*k:][:k], 0)
	}
	if v.lapse > 0 {
		copy(w.logP, w.q)
		for i := range w.totals {
			choice.Share(w.logP[i*k:][:k], v.lapse)
		}
		kernel.Log(w.logP, w.logP)
		return
	}
	kernel.Log(w.totals, w.totals)
	for i, logTotal := range w.totals {
		for cell := i * k; cell < (i+1)*k; cell++ {
			w.logP[cell] -= logTotal
		}
	}
}

// scatter copies the block's log probabilities to their items' rows.
func (w *scratch) scatter(logP []float64, items []int, k int) {
	for i, item := range items {
		copy(logP[item*k:][:k], w.logP[i*k:])
	}
}

// attended is the share of a category's probability that is not due to a lapse.
func (v *values) attended(q float64) float64 {
	if v.lapse == 0 {
		return 1
	}
	return (1 - v.lapse) * q / ((1-v.lapse)*q + v.lapse/float64(len(v.bias)))
}

// byLapse is ∂ln P/∂lapse. At a lapse of 0 it has no bound, and is cut off where a step could no longer follow it.
func (v *values) byLapse(q float64) float64 {
	chance := 1 / float64(len(v.bias))
	return (chance - q) / max((1-v.lapse)*q+v.lapse*chance, 1e-12)
}

// score sums the nll, and sets adjoint to its derivative by gamma·ln S + ln bias.
func (w *scratch) score(v values, counts []float64, items []int) {
	k := len(v.bias)
	w.adjoint, w.nll = kernel.Resize(w.adjoint, len(w.q)), 0
	for i, item := range items {
		adjoint, q, logP, total := w.adjoint[i*k:][:k], w.q[i*k:][:k], w.logP[i*k:][:k], 0.0
		for c, n := range counts[item*k:][:k] {
			if adjoint[c] = 0; n > 0 {
				w.nll -= n * logP[c]
				adjoint[c] = -n * v.attended(q[c])
				total -= adjoint[c]
			}
		}
		for c := range adjoint {
			adjoint[c] += total * q[c]
		}
	}
}
