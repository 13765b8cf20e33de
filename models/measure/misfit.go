package measure

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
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
func (t Table) Misfits(ctx context.Context) ([]Misfit, error) {
	misfits, tests := make([]Misfit, t.Items()), 0.0
	for item := range misfits {
		if misfits[item].N = floats.Sum(t.counts(item)); misfits[item].N > 0 {
			tests++
		}
	}
	if t.Outcomes > 2 {
		tests *= float64(t.Outcomes)
	}
	return misfits, inBatches(ctx, t.Items(), t.Outcomes, 4, func(first, end int, room [][]float64) {
		from, to := first*t.Outcomes, end*t.Outcomes
		batch := Table{Outcomes: t.Outcomes, Counts: t.Counts[from:to], LogP: t.LogP[from:to]}
		batch.test(misfits[first:end], max(tests, 1), room)
	})
}

// inBatches visits ranges of items on all cores, each with some arrays of a number for each cell.
func inBatches(ctx context.Context, items, outcomes, arrays int, visit func(first, end int, room [][]float64)) error {
	const batchesEach = 8
	size := min(1+cellsEach/outcomes, max(items, 1))
	return parallel.Ranges(ctx, items, batchesEach*size, func(from, to int) {
		room := make([][]float64, arrays)
		for first := from; first < to; first += size {
			end := min(to, first+size)
			for i := range room {
				room[i] = kernel.Resize(room[i], (end-first)*outcomes)
			}
			visit(first, end, room)
		}
	})
}

// test fills in misfits whose N is known.
func (t Table) test(misfits []Misfit, tests float64, room [][]float64) {
	// For each outcome, against all the others: the logarithm of its observed share, and of the others' predicted and observed.
	p, logShare, logRest, logRestShare := room[0], room[1], room[2], room[3]
	kernel.Exp(p, t.LogP)
	for item, m := range misfits {
		// The floors make finite what a count of 0 multiplies.
		const least = 1e-300
		unit := 1 / max(m.N, 1)
		for cell := item * t.Outcomes; cell < (item+1)*t.Outcomes; cell++ {
			logShare[cell], logRestShare[cell] = t.Counts[cell]*unit+least, (m.N-t.Counts[cell])*unit+least
			if logRest[cell] = 1 - p[cell]; p[cell] > 0.999 {
				logRest[cell] = -math.Expm1(t.LogP[cell]) + least
			}
		}
	}
	for _, x := range room[1:] {
		kernel.Log(x, x)
	}
	for item := range misfits {
		m, at, worst := &misfits[item], 0, -1.0
		for cell := item * t.Outcomes; cell < (item+1)*t.Outcomes; cell++ {
			own := t.Counts[cell] * (logShare[cell] - t.LogP[cell])
			if math.IsNaN(own) { // an impossible outcome that nobody chose
				own = 0
			}
			m.Deviance += 2 * own
			if against := own + (m.N-t.Counts[cell])*(logRestShare[cell]-logRest[cell]); against > worst || t.Outcomes == 2 {
				at, worst = cell, against
			}
		}
		if !(worst > 0) {
			at = (item+1)*t.Outcomes - 1
		}
		m.Outcome, m.Observed, m.Predicted, m.PValue = at-item*t.Outcomes, t.Counts[at]/m.N, p[at], 1
		// The count alone has a chance of at least exp(−worst)/(N+1), which spares most items the test.
		if math.Exp(-worst)*tests < m.N+1 {
			m.PValue = min(1, tests*BinomialTest(t.Counts[at], m.N, m.Predicted))
		}
	}
}
