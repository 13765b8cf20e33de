package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"catdb/internal/num/kernel"
)

// BandNames names the entropy bands, in the order that [Entropies.Bands] uses.
var BandNames = [3]string{"low", "medium", "high"}

// EntropyBatch finds the entropies of many distributions, taking all their
// logarithms at once. Its zero value is empty.
type EntropyBatch struct {
	weights []float64 // each distribution's, and then their total
	ends    []int
	logs    []float64
}

// Add appends a distribution: non-negative weights, with smoothing added to each.
func (b *EntropyBatch) Add(weights []float64, smoothing float64) {
	from, total := len(b.weights), 0.0
	b.weights = slices.Grow(b.weights, len(weights)+1)[:from+len(weights)+1]
	smoothed := b.weights[from:]
	for i, weight := range weights {
		smoothed[i] = weight + smoothing
		total += weight + smoothing
	}
	smoothed[len(weights)] = total
	b.ends = append(b.ends, len(b.weights))
}

// Drain appends each distribution's entropy in nats to dst, and empties the batch.
func (b *EntropyBatch) Drain(dst []float64) []float64 {
	b.logs = kernel.Resize(b.logs, len(b.weights))
	kernel.Log(b.logs, b.weights)
	from := 0
	for _, end := range b.ends {
		sum, logs, logTotal := 0.0, b.logs[from:end-1], b.logs[end-1]
		for i, weight := range b.weights[from : end-1] {
			if weight > 0 {
				sum += weight * (logTotal - logs[i])
			}
		}
		dst, from = append(dst, sum/b.weights[end-1]), end
	}
	b.weights, b.ends = b.weights[:0], b.ends[:0]
	return dst
}

// Entropies says how much people disagree on each item, in nats.
type Entropies struct {
	// Values is NaN for an item with under two answers, which can show neither agreement nor disagreement.
	Values []float64
	// AddedOne is true for the entropies of the counts after adding 1 to each.
	AddedOne bool
}

// Entropies adds 1 to each count, as Battleday, Peterson & Griffiths (2020) do,
// if the items have about as many answers each. The fewer the answers, the more
// that adds to an entropy, so other tables get [Table.CorrectedEntropies].
func (t Table) Entropies() Entropies {
	var batch EntropyBatch
	fewest, most := math.Inf(1), 0.0
	for item, n := range t.Totals() {
		if n < 2 {
			batch.Add(nil, 1)
			continue
		}
		batch.Add(t.counts(item), 1)
		fewest, most = min(fewest, n), max(most, n)
	}
	smoothed := Entropies{Values: batch.Drain(nil), AddedOne: true}
	unanimous := func(n float64) float64 {
		total := n + float64(t.Outcomes)
		return math.Log(total) - (n+1)/total*math.Log(n+1)
	}
	// The number of answers alone must not move an item by the width of the low band.
	if cuts := smoothed.DefaultCuts(); most <= 2*fewest && unanimous(fewest)-unanimous(most) <= cuts[1]-cuts[0] {
		return smoothed
	}
	return t.CorrectedEntropies()
}

// CorrectedEntropies estimates each item's as Σ (c/n)(ψ(n) − ψ(c)) over its counts
// c of n answers, up to the most that an entropy can be. That is 0 for unanimous
// answers however many, and loses far less to a small n than the proportions' entropy.
func (t Table) CorrectedEntropies() Entropies {
	values := t.Totals()
	for item, n := range values {
		if n < 2 {
			values[item] = math.NaN()
			continue
		}
		values[item] = min(CorrectedEntropy(t.counts(item)), math.Log(float64(t.Outcomes)))
	}
	return Entropies{Values: values}
}

// CorrectedEntropy is one item's, with no upper limit. A mean over items needs that, since limiting each would bias it.
func CorrectedEntropy(counts []float64) (entropy float64) {
	n := floats.Sum(counts)
	ofAll := mathext.Digamma(n)
	for _, count := range counts {
		if count > 0 {
			entropy += count * (ofAll - mathext.Digamma(count))
		}
	}
	return entropy / n
}

// DefaultCuts returns the entropies a quarter and half of the way from the
// least to the greatest.
func (e Entropies) DefaultCuts() [2]float64 {
	known := slices.DeleteFunc(slices.Clone(e.Values), math.IsNaN)
	if len(known) == 0 {
		return [2]float64{math.NaN(), math.NaN()}
	}
	least, greatest := slices.Min(known), slices.Max(known)
	return [2]float64{least + (greatest-least)/4, least + (greatest-least)/2}
}

// Bands returns the items of low, medium and high entropy. An item on a cut
// belongs to the lower band.
func (e Entropies) Bands(cuts [2]float64) [3][]int {
	const rounding = 1e-12 // the same counts in another order must share a band
	var bands [3][]int
	for item, entropy := range e.Values {
		if !math.IsNaN(entropy) {
			band, _ := slices.BinarySearch(cuts[:], entropy-rounding)
			bands[band] = append(bands[band], item)
		}
	}
	return bands
}
