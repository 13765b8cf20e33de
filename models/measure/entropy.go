package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models/kernel"
)

// BandNames names the entropy bands, in the order that [Table.Bands] uses.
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

// Entropies returns the entropy of each item's counts after adding 1 to each.
// It is NaN for an item that nobody answered.
func (t Table) Entropies() []float64 {
	var batch EntropyBatch
	for item := range t.Items() {
		counts := t.counts(item)
		if floats.Sum(counts) == 0 {
			counts = nil
		}
		batch.Add(counts, 1)
	}
	return batch.Drain(nil)
}

// DefaultCuts returns the entropies a quarter and half of the way from the
// least to the greatest.
func (t Table) DefaultCuts() [2]float64 {
	entropies := slices.DeleteFunc(t.Entropies(), math.IsNaN)
	if len(entropies) == 0 {
		return [2]float64{math.NaN(), math.NaN()}
	}
	least, greatest := slices.Min(entropies), slices.Max(entropies)
	return [2]float64{least + (greatest-least)/4, least + (greatest-least)/2}
}

// Bands returns the items of low, medium and high entropy. An item on a cut
// belongs to the lower band.
func (t Table) Bands(cuts [2]float64) [3][]int {
	const rounding = 1e-12 // the same counts in another order must share a band
	var bands [3][]int
	for item, entropy := range t.Entropies() {
		if !math.IsNaN(entropy) {
			band, _ := slices.BinarySearch(cuts[:], entropy-rounding)
			bands[band] = append(bands[band], item)
		}
	}
	return bands
}
