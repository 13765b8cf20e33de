package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Misfit is how far one item's answers are from the model.
type Misfit struct {
	// Outcome is the one that deviates most. Of two outcomes it is the second, which is "yes" in recognition.
	Outcome             int
	N                   float64
	Observed, Predicted float64
	// Deviance is twice the nll beyond that of predicting the item's own proportions.
	Deviance float64
	// PValue is the exact two-sided binomial test of the outcome, Bonferroni
	// corrected for the items and for the choice among more than two outcomes.
	PValue float64
}

// Misfits tests every item.
func (t Table) Misfits() []Misfit {
	misfits, tests := make([]Misfit, t.Items()), 0.0
	for item := range misfits {
		misfits[item] = misfitOf(t.counts(item), t.logP(item))
		if misfits[item].N > 0 {
			tests++
		}
	}
	if t.Outcomes > 2 {
		tests *= float64(t.Outcomes)
	}
	for item := range misfits {
		misfits[item].PValue = min(1, misfits[item].PValue*max(tests, 1))
	}
	return misfits
}

func misfitOf(counts, logP []float64) Misfit {
	m, worst := Misfit{Outcome: len(counts) - 1, N: floats.Sum(counts)}, 0.0
	surprise := func(count, logP float64) float64 {
		if count == 0 {
			return 0
		}
		return count * (math.Log(count/m.N) - logP)
	}
	for k, count := range counts {
		own := surprise(count, logP[k])
		m.Deviance += 2 * own
		if against := own + surprise(m.N-count, math.Log(-math.Expm1(logP[k]))); len(counts) > 2 && against > worst {
			m.Outcome, worst = k, against
		}
	}
	m.Observed, m.Predicted = counts[m.Outcome]/m.N, math.Exp(logP[m.Outcome])
	m.PValue = BinomialTest(counts[m.Outcome], m.N, m.Predicted)
	return m
}
