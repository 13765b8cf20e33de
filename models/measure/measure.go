// Package measure scores predictions against people's answers.
//
// A figure that the data leave undefined is NaN. Items that nobody answered
// count in no measure.
package measure

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel"
)

// Table pairs the answers given to each item with a model's predictions.
type Table struct {
	Outcomes     int
	Counts, LogP []float64 // row-major, items × outcomes
	Targets      []bool    // by item; only [Table.YesRate] needs them
}

// Items returns the number of rows.
func (t Table) Items() int { return len(t.Counts) / t.Outcomes }

func (t Table) counts(item int) []float64 { return t.Counts[item*t.Outcomes:][:t.Outcomes] }
func (t Table) logP(item int) []float64   { return t.LogP[item*t.Outcomes:][:t.Outcomes] }

// Select returns a table of the given items.
func (t Table) Select(items []int) Table {
	cells := len(items) * t.Outcomes
	part := Table{Outcomes: t.Outcomes, Counts: make([]float64, 0, cells), LogP: make([]float64, 0, cells)}
	for _, item := range items {
		part.Counts = append(part.Counts, t.counts(item)...)
		part.LogP = append(part.LogP, t.logP(item)...)
		if t.Targets != nil {
			part.Targets = append(part.Targets, t.Targets[item])
		}
	}
	return part
}

// N returns the number of answers.
func (t Table) N() float64 { return floats.Sum(t.Counts) }

// Totals returns the number of answers to each item.
func (t Table) Totals() []float64 {
	totals := make([]float64, t.Items())
	for item := range totals {
		totals[item] = floats.Sum(t.counts(item))
	}
	return totals
}

// NLL returns the negative log likelihood, without the multinomial constant.
func (t Table) NLL() float64 {
	// The product is NaN where an outcome that nobody chose is impossible, or has no prediction.
	if nll := 0 - kernel.Dot(t.Counts, t.LogP); !math.IsNaN(nll) {
		return nll
	}
	return ItemNLL(t.Counts, t.LogP)
}

// ItemNLL is [Table.NLL], quicker for a few counts and slower for many.
func ItemNLL(counts, logP []float64) (nll float64) {
	for i, n := range counts {
		if n > 0 {
			nll -= n * logP[i]
		}
	}
	return nll
}

// Accuracy returns the share of answers equal to the model's most probable
// outcome. Outcomes that tie for the top share the credit.
func (t Table) Accuracy() float64 {
	agreed := 0.0
	for item := range t.Items() {
		logP := t.logP(item)
		agreed += meanWhere(logP, slices.Max(logP), func(outcome int) float64 { return t.counts(item)[outcome] })
	}
	return agreed / t.N()
}

// YesRate is the share of N answers that were "yes", and the share that the model expects.
type YesRate struct{ N, Observed, Predicted float64 }

// YesRate gives the hit rate for targets, and the false-alarm rate for the other items.
func (t Table) YesRate(yes int, targets bool) YesRate {
	var n, observed, predicted float64
	for item, target := range t.Targets {
		if target == targets {
			answers := floats.Sum(t.counts(item))
			n, observed, predicted = n+answers, observed+t.counts(item)[yes], predicted+answers*math.Exp(t.logP(item)[yes])
		}
	}
	return YesRate{n, observed / n, predicted / n}
}

// SecondBestAccuracy returns the share of items on which the model's second
// choice is people's second choice, and the number of items on which people
// had one. Any outcome that ties for people's second place counts.
func (t Table) SecondBestAccuracy() (share float64, items int) {
	agreed := 0.0
	for item := range t.Items() {
		counts, logP := t.counts(item), t.logP(item)
		second := secondLargest(counts)
		if second <= 0 {
			continue
		}
		items++
		agreed += meanWhere(logP, secondLargest(logP), func(outcome int) float64 {
			if counts[outcome] == second {
				return 1
			}
			return 0
		})
	}
	return agreed / float64(items), items
}

// RMSD returns the unweighted root mean squared difference between observed
// proportions and predicted probabilities.
func (t Table) RMSD() float64 {
	squares, cells := 0.0, 0
	for item, p := range t.probabilities() {
		if n := floats.Sum(t.counts(item)); n > 0 {
			kernel.Combine(p, 1, p, -1/n, t.counts(item))
			squares, cells = squares+kernel.Dot(p, p), cells+len(p)
		}
	}
	return math.Sqrt(squares / float64(cells))
}

// cellsEach is how many exponentials or logarithms are taken at a time.
const cellsEach = 4096

// probabilities yields each item's, in memory that the caller may overwrite until the next.
func (t Table) probabilities() iter.Seq2[int, []float64] {
	return func(yield func(int, []float64) bool) {
		size := min(1+cellsEach/t.Outcomes, t.Items())
		p := make([]float64, size*t.Outcomes)
		for item := range t.Items() {
			if item%size == 0 {
				kernel.Exp(p, t.LogP[item*t.Outcomes:min(item+size, t.Items())*t.Outcomes])
			}
			if !yield(item, p[item%size*t.Outcomes:][:t.Outcomes]) {
				return
			}
		}
	}
}

// R returns the unweighted Pearson correlation of observed proportions with
// predicted probabilities, over all items and outcomes.
func (t Table) R() float64 { return correlation(t.proportions(0, t.Outcomes)) }

// OutcomeR is [Table.R] for one outcome, such as "yes" in recognition.
func (t Table) OutcomeR(outcome int) float64 { return correlation(t.proportions(outcome, outcome+1)) }

func (t Table) proportions(from, to int) (observed, predicted []float64) {
	observed, predicted = make([]float64, 0, t.Items()*(to-from)), make([]float64, 0, t.Items()*(to-from))
	for item, p := range t.probabilities() {
		counts := t.counts(item)
		n := floats.Sum(counts)
		for outcome := from; outcome < to && n > 0; outcome++ {
			observed, predicted = append(observed, counts[outcome]/n), append(predicted, p[outcome])
		}
	}
	return observed, predicted
}

func correlation(x, y []float64) float64 {
	if constant(x) || constant(y) {
		return math.NaN()
	}
	return stat.Correlation(x, y, nil)
}

func constant(x []float64) bool {
	return !slices.ContainsFunc(x, func(v float64) bool { return v != x[0] })
}

// meanWhere averages score over the positions at which x has the value.
func meanWhere(x []float64, value float64, score func(i int) float64) float64 {
	sum, n := 0.0, 0.0
	for i, v := range x {
		if v == value {
			sum += score(i)
			n++
		}
	}
	return sum / n
}

func secondLargest(x []float64) float64 {
	first, second := math.Inf(-1), math.Inf(-1)
	for _, v := range x {
		first, second = max(first, v), max(second, min(first, v))
	}
	return second
}
