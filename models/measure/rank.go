package measure

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// DefaultThreshold is the probability under which [Table.Spearman] takes the
// model to predict no answers, as in Battleday, Peterson & Griffiths (2020).
const DefaultThreshold = 0.04

const halfSplits = 100

// Spearman returns the mean over items of the rank correlation of counts with
// probabilities, those under the threshold being set to 0. Items on which
// either is constant are left out and counted.
func (t Table) Spearman(threshold float64) (mean float64, leftOut int) {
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
	return MeanDefined(correlations)
}

// Reliabilities returns, for each item, the mean rank correlation between
// random halves of its answers, with the Spearman–Brown correction and no less
// than 0. Their [MeanDefined] is the noise ceiling of [Table.Spearman].
func (t Table) Reliabilities(ctx context.Context, seed int64) ([]float64, error) {
	ranker := newRanker(t.Outcomes)
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	first, second := make([]float64, t.Outcomes), make([]float64, t.Outcomes)
	correlations := make([]float64, halfSplits)
	var counts []float64
	reliabilities := make([]float64, t.Items())
	for item := range reliabilities {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// Outcomes that nobody chose tie in both halves, so one of them stands for all.
		counts = slices.DeleteFunc(append(counts[:0], t.counts(item)...), func(n float64) bool { return n == 0 })
		if len(counts) < t.Outcomes {
			counts = append(counts, 0)
		}
		first, second := first[:len(counts)], second[:len(counts)]
		splits := correlations
		if secondLargest(counts) <= 0 {
			splits = splits[:1] // unanimous answers split in only one way
		}
		for i := range splits {
			split(counts, first, random)
			splits[i] = ranker.correlation(first, floats.SubTo(second, counts, first))
		}
		r, _ := MeanDefined(splits)
		r = max(r, 0)
		reliabilities[item] = 2 * r / (1 + r)
	}
	return reliabilities, nil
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

// split draws half of the answers without replacement.
func split(counts, half []float64, random *rand.Rand) {
	left := floats.Sum(counts)
	wanted := math.Floor(left / 2)
	modal := floats.MaxIdx(counts)
	for outcome, n := range counts {
		if outcome != modal {
			half[outcome] = hypergeometric(n, wanted, left, random)
			wanted -= half[outcome]
			left -= n
		}
	}
	half[modal] = wanted
}

// hypergeometric returns how many of n members of a population are in a random sample.
func hypergeometric(n, sample, population float64, random *rand.Rand) float64 {
	const nearlyNormal = 1000
	if n > nearlyNormal {
		p := sample / population
		return math.Round(n*p + random.NormFloat64()*math.Sqrt(n*p*(1-p)*(population-n)/(population-1)))
	}
	drawn := 0.0
	for i := 0.0; i < n; i++ {
		if random.Float64()*(population-i) < sample-drawn {
			drawn++
		}
	}
	return drawn
}

// ranker holds the buffers for rank correlations of one length.
type ranker struct {
	order []int
	x, y  []float64
}

func newRanker(n int) *ranker {
	return &ranker{order: make([]int, n), x: make([]float64, n), y: make([]float64, n)}
}

// correlation is Spearman's, with average ranks for ties. Values may
// be left off the end if they equal the last one given, and it is the least.
func (r *ranker) correlation(x, y []float64) float64 {
	a, b := r.x[:len(x)], r.y[:len(y)]
	r.centredRanks(a, x)
	r.centredRanks(b, y)
	last, leftOff := len(x)-1, float64(len(r.x)-len(x))
	dot := func(u, v []float64) float64 { return floats.Dot(u, v) + leftOff*u[last]*v[last] }
	return dot(a, b) / math.Sqrt(dot(a, a)*dot(b, b))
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
			ranks[i] = float64(len(r.x)-2*len(above)+from+to) / 2
		}
	}
}
