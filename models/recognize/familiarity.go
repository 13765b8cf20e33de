package recognize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models/pairwise"
)

// batch is some lists, whose roots, exponentials and logarithms are taken all at once.
// A pair is a probe with one item of its list.
type batch struct {
	*familiarity
	items []int
	ends  []int // of each list's pairs

	metric float64
	terms  []float64 // |Δ|^metric, dimensions × pairs

	logRecency []float64
	// By pair: d^metric, ln similarity, and its part of the familiarity over its list's greatest.
	powered, logs, weights []float64
	// By list: the sum of the weights, and ln familiarity.
	sums, logF []float64
	ratings
}

// batchTerms keeps a batch within the second-level cache.
const batchTerms = 1 << 15

func (f *familiarity) batches(items []int) (batches []*batch) {
	most := batchTerms / (len(f.group.Features.Dimensions) + 2 + f.outcomes)
	for len(items) > 0 {
		b, pairs := &batch{familiarity: f}, 0
		for i := 0; i < len(items) && pairs <= most; i++ {
			pairs += len(f.group.Items[items[i]].Study)
			b.ends = append(b.ends, pairs)
		}
		b.items, items, batches = items[:len(b.ends)], items[len(b.ends):], append(batches, b)
	}
	return batches
}

func (b *batch) pairs() int { return b.ends[len(b.ends)-1] }

// list returns the part of values, one for each pair, that belongs to the ith list.
func (b *batch) list(values []float64, i int) []float64 {
	if i == 0 {
		return values[:b.ends[0]]
	}
	return values[b.ends[i-1]:b.ends[i]]
}

func (b *batch) dimension(k int) []float64 { return b.terms[k*b.pairs():][:b.pairs()] }

func (b *batch) measure(metric float64) {
	features, pairs, pair := b.group.Features, b.pairs(), 0
	own := make([]float64, len(features.Dimensions))
	b.metric, b.terms = metric, kernel.Resize(b.terms, pairs*len(own))
	for _, i := range b.items {
		item := &b.group.Items[i]
		for _, studied := range item.Study {
			pairwise.Terms(own, features.Row(item.Probe), features.Row(studied), b.periods, metric)
			for k, term := range own {
				b.terms[k*pairs+pair] = term
			}
			pair++
		}
	}
}

// compute sets ln familiarity. It measures each list from its greatest part, so that nothing underflows.
func (b *batch) compute(values []float64) {
	if b.terms == nil || b.metric != values[gcmMetric] {
		b.measure(values[gcmMetric])
	}
	b.powered = kernel.Resize(b.powered, b.pairs())
	clear(b.powered)
	for k, attention := range values[b.attentionAt():b.gammaAt()] {
		kernel.Combine(b.powered, 1, b.powered, attention, b.dimension(k))
	}
	b.logs = append(b.logs[:0], b.powered...)
	(&pairwise.Similarity{Sensitivity: values[gcmSensitivity], Shape: values[gcmShape], Metric: b.metric}).Logs(b.logs)

	lists := len(b.items)
	b.weights, b.sums, b.logF = kernel.Resize(b.weights, b.pairs()), kernel.Resize(b.sums, 2*lists), kernel.Resize(b.logF, lists)
	b.logRecency = kernel.Resize(b.logRecency, b.longest)
	kernel.Log(b.logRecency, values[b.recencyAt():])
	logs, weights, first := b.logs, b.weights, 0
	for i, end := range b.ends {
		greatest := -math.MaxFloat64
		for pair := first; pair < end; pair++ {
			weights[pair] = logs[pair] + b.logRecency[end-1-pair]
			greatest = max(greatest, weights[pair])
		}
		for ; first < end; first++ {
			weights[first] -= greatest
		}
		b.logF[i] = greatest
	}
	kernel.Exp(weights, weights)
	pair := 0
	for i, end := range b.ends {
		for b.sums[i] = 0; pair < end; pair++ {
			b.sums[i] += weights[pair]
		}
	}
	logSums := b.sums[lists:]
	kernel.Log(logSums, b.sums[:lists])
	kernel.Combine(b.logF, 1, b.logF, 1, logSums)
}

// differentiate writes each list's derivative of gamma·ln F into the column of every value that has one.
// It overwrites what compute left by pair.
func (b *batch) differentiate(values []float64, column func(value int) []float64) {
	gamma, shape, metric := values[b.gammaAt()], values[gcmShape], values[gcmMetric]
	copy(column(b.gammaAt()), b.logF)
	for lag := range b.longest {
		if own := column(b.recencyAt() + lag); own != nil {
			b.differentiateRecency(own, lag, gamma, values[b.recencyAt()+lag])
		}
	}
	// The weights become the derivatives by each pair's ln(−ln similarity).
	for i := range b.items {
		weights, logs, scale := b.list(b.weights, i), b.list(b.logs, i), gamma/b.sums[i]
		for j, weight := range weights {
			if weight > 0 { // or its logarithm may be infinite
				weights[j] = scale * weight * logs[j]
			}
		}
	}
	// set sums them over each list, each times factor and its own of slopes.
	set := func(value int, factor float64, slopes func() []float64) {
		if own := column(value); own != nil {
			weights, byPair, pair := b.weights, slopes()[:len(b.weights)], 0
			for i, end := range b.ends { // a list is too short to repay a call of a kernel
				sum := 0.0
				for ; pair < end; pair++ {
					sum += weights[pair] * byPair[pair]
				}
				own[i] = factor * sum
			}
		}
	}
	for pair, powered := range b.powered {
		if powered == 0 {
			b.powered[pair] = 1 // its derivative is 0 already
		}
	}
	attention := values[b.attentionAt():b.gammaAt()]
	set(gcmShape, 1/metric, b.logPowered)
	set(gcmMetric, shape/(metric*metric), func() []float64 { return b.byMetric(attention) })
	floats.Div(b.weights, b.powered)
	set(gcmSensitivity, 1/values[gcmSensitivity], func() []float64 { return b.powered })
	for k := range attention {
		set(b.attentionAt()+k, shape/metric, func() []float64 { return b.dimension(k) })
	}
}

func (b *batch) differentiateRecency(column []float64, lag int, gamma, recency float64) {
	for i := range column {
		weights := b.list(b.weights, i)
		switch j := len(weights) - 1 - lag; {
		case j < 0:
			column[i] = 0
		case recency > 0:
			column[i] = gamma * weights[j] / (recency * b.sums[i])
		default:
			column[i] = gamma * math.Exp(min(b.list(b.logs, i)[j]-b.logF[i], 100))
		}
	}
}

func (b *batch) logPowered() []float64 {
	kernel.Log(b.logs, b.powered)
	return b.logs
}

func (b *batch) byMetric(attention []float64) []float64 {
	slopes := b.logPowered()
	floats.Scale(-1, slopes)
	for k, share := range attention {
		for pair, term := range b.dimension(k) {
			if term > 0 {
				slopes[pair] += share * term / b.powered[pair] * math.Log(term)
			}
		}
	}
	return slopes
}

// forget frees what compute made.
func (b *batch) forget() { *b = batch{familiarity: b.familiarity, items: b.items, ends: b.ends} }
