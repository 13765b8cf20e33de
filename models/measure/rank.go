package measure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// DefaultThreshold is the probability under which [Table.Spearman] takes the
// model to predict no answers, as in Battleday, Peterson & Griffiths (2020).
const DefaultThreshold = 0.04

// Spearman returns the mean over items of the rank correlation of counts with
// probabilities, those under the threshold being set to 0, and its standard error.
// Items on which either is constant are left out and counted.
func (t Table) Spearman(threshold float64) (mean, stdError float64, leftOut int) {
	ranker := newRanker(t.Outcomes)
	predicted := make([]float64, t.Outcomes)
	floor := math.Log(threshold)
	correlations := make([]float64, t.Items())
	for item := range correlations {
		for outcome, logP := range t.logP(item) {
			predicted[outcome] = logP
			if logP < floor {
				predicted[outcome] = math.Inf(-1)
			}
		}
		correlations[item] = ranker.correlation(t.counts(item), predicted)
	}
	correlations = slices.DeleteFunc(correlations, math.IsNaN)
	mean, sd := stat.MeanStdDev(correlations, nil)
	return mean, stat.StdErr(sd, float64(len(correlations))), t.Items() - len(correlations)
}

// MeanDefined returns the mean of the values that are not NaN, and how many are.
func MeanDefined(values []float64) (mean float64, undefined int) {
	sum := 0.0
	for _, v := range values {
		if math.IsNaN(v) {
			undefined++
		} else {
			sum += v
		}
	}
	return sum / float64(len(values)-undefined), undefined
}

// ranker holds the buffers for rank correlations of one length.
type ranker struct {
	order []int
	x, y  []float64
}

func newRanker(n int) *ranker {
	return &ranker{order: make([]int, n), x: make([]float64, n), y: make([]float64, n)}
}

// correlation is Spearman's, with average ranks for ties.
func (r *ranker) correlation(x, y []float64) float64 {
	r.centredRanks(r.x, x)
	r.centredRanks(r.y, y)
	return floats.Dot(r.x, r.y) / math.Sqrt(floats.Dot(r.x, r.x)*floats.Dot(r.y, r.y))
}

func (r *ranker) centredRanks(ranks, values []float64) {
	// Most outcomes tie for last place, and those need no sorting.
	least, above := slices.Min(values), r.order[:0]
	for i, v := range values {
		if v > least {
			above = append(above, i)
		}
	}
	for i := range ranks {
		ranks[i] = -float64(len(above)) / 2
	}
	slices.SortFunc(above, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	for from, to := 0, 0; from < len(above); from = to {
		for to < len(above) && values[above[to]] == values[above[from]] {
			to++
		}
		for _, i := range above[from:to] {
			ranks[i] = float64(len(values)-2*len(above)+from+to) / 2
		}
	}
}
