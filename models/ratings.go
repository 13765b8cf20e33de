package models

import (
	"math"
	"slices"
)

// Hedge readies a fit's log probabilities, rows × outcomes, for answers that it has not seen. A fit rules out any rating
// that was not given, and the next answer is such a rating about once in n + 1. So ratings get a lapse of at least that.
func (r Response) Hedge(logP []float64, outcomes int, fit *Result) {
	least, lapse := 1/(fit.N+1), 0.0
	if at := slices.IndexFunc(fit.Parameters, func(p Parameter) bool { return p.Name == "lapse" }); at >= 0 {
		lapse = fit.Parameters[at].Value
	}
	if r != Rating || lapse >= least {
		return
	}
	more := (least - lapse) / (1 - lapse)
	for cell, own := range logP {
		logP[cell] = math.Log((1-more)*math.Exp(own) + more/float64(outcomes))
	}
}
