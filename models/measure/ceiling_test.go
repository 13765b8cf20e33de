package measure

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"
)

func TestHalvesCorrelateAsTheirFullRanksDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := []float64{3}
		for _, n := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 0, 1, 2, 5, 40, 3000}), 1, 12).Draw(t, "counts") {
			counts = append(counts, float64(n))
		}
		h := halver{random: rand.NewPCG(1, 1)}
		h.meanCorrelation(counts)
		first, second, drawn := make([]float64, len(counts)), make([]float64, len(counts)), int64(0)
		for i, half := range h.halves {
			first[i], second[i], drawn = float64(half[0]), float64(half[1]), drawn+half[0]
		}
		got, want := h.correlation(), newRanker(len(counts)).correlation(first, second)
		if drawn != h.total/2 || math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-12 {
			t.Errorf("halves %v correlate %v, want %v", h.halves, got, want)
		}
	})
}
