package measure

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models/kernel"
)

// BandNames names the entropy bands, in the order that [Table.Bands] uses.
var BandNames = [3]string{"low", "medium", "high"}

// Entropy returns the entropy in nats of non-negative weights, after adding
// smoothing to each and scaling them to sum to 1.
func Entropy(weights []float64, smoothing float64) float64 {
	total := floats.Sum(weights) + smoothing*float64(len(weights))
	if total == 0 {
		return math.NaN()
	}
	var shares, logs [16]float64
	entropy := 0.0
	for part := range slices.Chunk(weights, len(shares)) {
		for i, weight := range part {
			shares[i] = (weight + smoothing) / total
		}
		kernel.Log(logs[:], shares[:])
		for i, p := range shares[:len(part)] {
			if p > 0 {
				entropy -= p * logs[i]
			}
		}
	}
	return entropy
}

// Entropies returns the entropy of each item's counts after adding 1 to each.
// It is NaN for an item that nobody answered.
func (t Table) Entropies() []float64 {
	entropies := make([]float64, t.Items())
	for item := range entropies {
		entropies[item] = math.NaN()
		if counts := t.counts(item); floats.Sum(counts) > 0 {
			entropies[item] = Entropy(counts, 1)
		}
	}
	return entropies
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
