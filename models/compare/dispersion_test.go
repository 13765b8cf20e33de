package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A shift of SD σ in the log odds adds σ² times the information, which for five even ratings is 0.32 an answer.
func TestShiftsOfRatingsAreNotDiluted(t *testing.T) {
	const answers, items = 100, 2000
	random := rand.New(rand.NewPCG(1, 2))
	cuts, means := []float64{math.Log(0.25), math.Log(2. / 3), math.Log(1.5), math.Log(4)}, slices.Repeat([]float64{answers / 5}, 5)
	for _, sd := range []float64{0, 0.3} {
		var d deviance
		for range items {
			counts, shift := make([]float64, 5), sd*random.NormFloat64()
			for range answers {
				u := random.Float64()
				rating, _ := slices.BinarySearch(cuts, shift+math.Log(u/(1-u)))
				counts[rating]++
			}
			d.addShift(counts, means)
		}
		if got, want := d.observed/d.expected, 1+0.32*answers*sd*sd; math.Abs(got/want-1) > 0.12 {
			t.Errorf("SD %g: a dispersion of %.2f, want %.2f", sd, got, want)
		}
	}
}
