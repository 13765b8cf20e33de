package categorize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models/choice"
	"catdb/models/measure"
)

// scratch is the room for the work on one block. Its slices of cells are items × categories.
type scratch struct {
	logBias, totals []float64
	// q is the choice rule's probability, before any lapse.
	q, logP, adjoint []float64

	nll      float64
	gradient []float64 // by column
	rows     []float64 // whose Gram matrix is the block's Fisher information
	mean     []float64
	gram     []float64
}

// settleEmpty makes 0 of an empty category's −Inf, which would make NaN of derivatives that are 0.
func settleEmpty(logSum []float64) {
	for cell, sum := range logSum {
		if sum < -math.MaxFloat64 {
			logSum[cell] = 0
		}
	}
}

// choose applies the choice rule to ln S.
func (w *scratch) choose(v values, logSum []float64) {
	k := len(v.bias)
	w.q, w.logP = kernel.Resize(w.q, len(logSum)), kernel.Resize(w.logP, len(logSum))
	w.logBias, w.totals = kernel.Resize(w.logBias, k), kernel.Resize(w.totals, len(logSum)/k)
	kernel.Log(w.logBias, v.bias)
	choice.WeighEach(w.logP, logSum, w.logBias, v.gamma)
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
		logP := w.logP[i*k:][:k]
		for c := range logP {
			logP[c] -= logTotal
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
func (w *scratch) score(v values, counts, answers []float64, items []int) {
	k := len(v.bias)
	w.adjoint = kernel.Resize(w.adjoint, len(w.q))
	for i, item := range items {
		copy(w.adjoint[i*k:][:k], counts[item*k:])
	}
	w.nll = measure.Table{Counts: w.adjoint, LogP: w.logP}.NLL()
	for i, item := range items {
		adjoint, q, total := w.adjoint[i*k:][:k], w.q[i*k:][:k], answers[item]
		if v.lapse > 0 { // only the answers that are no lapse count
			for c := range adjoint {
				adjoint[c] *= v.attended(q[c])
			}
			total = floats.Sum(adjoint)
		}
		for c, n := range adjoint {
			adjoint[c] = total*q[c] - n
		}
	}
}
