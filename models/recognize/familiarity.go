package recognize

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/choice"
	"catdb/models/pairwise"
)

// familiarity sums each probe's similarity to its own list.
type familiarity struct {
	group   *models.Group
	periods []float64
}

func newFamiliarity(group *models.Group, periods map[string]float64) (f *familiarity, err error) {
	for _, item := range group.Items {
		if len(item.Study) == 0 {
			return nil, errEmptyList
		}
	}
	f = &familiarity{group: group}
	f.periods, err = group.Features.Periods(periods)
	return f, err
}

// batch is some lists, whose roots, exponentials and logarithms are taken all at once.
// A pair is a probe with one item of its list.
type batch struct {
	*familiarity
	items []int
	ends  []int // of each list's pairs

	metric float64
	terms  []float64 // |Δ|^metric, dimensions × pairs

	// By pair: d^metric, ln similarity, and the similarity over its list's greatest.
	powered, logs, weights []float64
	// By list: the sum of the weights, and ln(familiarity/criterion).
	sums, logOdds []float64
	// Lists × outcomes: the probabilities before any lapse, and the logarithms of those after.
	sure, logP []float64
}

// batchTerms keeps a batch within the second-level cache.
const batchTerms = 1 << 15

func (f *familiarity) batches(items []int) (batches []*batch) {
	most := batchTerms / (len(f.group.Features.Dimensions) + 4)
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

// compute sets all that follows from the model's values.
func (b *batch) compute(values []float64) {
	if b.terms == nil || b.metric != values[gcmMetric] {
		b.measure(values[gcmMetric])
	}
	b.powered = kernel.Resize(b.powered, b.pairs())
	clear(b.powered)
	for k, attention := range values[gcmAttention:] {
		kernel.Combine(b.powered, 1, b.powered, attention, b.dimension(k))
	}
	b.logs = append(b.logs[:0], b.powered...)
	(&pairwise.Similarity{Sensitivity: values[gcmSensitivity], Shape: values[gcmShape], Metric: b.metric}).Logs(b.logs)
	b.sum(math.Log(values[gcmCriterion]))
	b.answer(values[gcmLapse])
}

// sum measures each list from its nearest item, so that nothing underflows.
func (b *batch) sum(logCriterion float64) {
	lists := len(b.items)
	b.weights, b.sums, b.logOdds = kernel.Resize(b.weights, b.pairs()), kernel.Resize(b.sums, 2*lists), kernel.Resize(b.logOdds, lists)
	for i := range lists {
		logs, weights := b.list(b.logs, i), b.list(b.weights, i)
		greatest := slices.Max(logs)
		for j, log := range logs {
			weights[j] = log - greatest
		}
		b.logOdds[i] = greatest - logCriterion
	}
	kernel.Exp(b.weights, b.weights)
	for i := range lists {
		b.sums[i] = floats.Sum(b.list(b.weights, i))
	}
	logSums := b.sums[lists:]
	kernel.Log(logSums, b.sums[:lists])
	kernel.Combine(b.logOdds, 1, b.logOdds, 1, logSums)
}

func (b *batch) answer(lapse float64) {
	b.sure, b.logP = kernel.Resize(b.sure, 2*len(b.items)), kernel.Resize(b.logP, 2*len(b.items))
	for i, logOdds := range b.logOdds {
		b.logP[2*i+models.No], b.logP[2*i+models.Yes] = min(-logOdds, 0), min(logOdds, 0)
	}
	kernel.Exp(b.sure, b.logP)
	totals := b.sums[len(b.items):]
	for i := range totals {
		totals[i] = choice.Share(b.sure[2*i:][:2], 0)
	}
	if lapse > 0 {
		for cell, p := range b.sure {
			b.logP[cell] = withLapse(p, lapse)
		}
		kernel.Log(b.logP, b.logP)
		return
	}
	kernel.Log(totals, totals)
	for cell := range b.logP {
		b.logP[cell] -= totals[cell/2]
	}
}

// forget frees what compute made.
func (b *batch) forget() { *b = batch{familiarity: b.familiarity, items: b.items, ends: b.ends} }

func (f *familiarity) predict(ctx context.Context, values []float64, items []int, logP []float64) error {
	batches := f.batches(items)
	return parallel.For(ctx, len(batches), func(at int) error {
		b := batches[at]
		defer b.forget()
		b.compute(values)
		for i, item := range b.items {
			copy(logP[2*item:][:2], b.logP[2*i:])
		}
		return nil
	})
}
