package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAdam(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 1))
		for _, n := range []int{0, 3, 8, 43, 600} {
			at, slope := uniform[float64](r, n, -1, 1), uniform[float64](r, n, -3, 3)
			mean, square := uniform[float64](r, n, -1, 1), uniform[float64](r, n, 0, 4)
			wantAt, wantMean, wantSquare := slices.Clone(at), slices.Clone(mean), slices.Clone(square)
			for i, g := range slope {
				wantMean[i], wantSquare[i] = 0.9*mean[i]+0.1*g, 0.99*square[i]+0.01*g*g
				wantAt[i] = min(max(at[i]+0.2-0.5*wantMean[i]/(math.Sqrt(wantSquare[i])+1e-8), -0.7), 0.8)
			}
			Adam{MeanDecay: 0.9, SquareDecay: 0.99, Rate: 0.5, Shift: 0.2, Min: -0.7, Max: 0.8}.Step(at, mean, square, slope)
			near(t, "Adam", slices.Concat(at, mean, square), slices.Concat(wantAt, wantMean, wantSquare), 1e-13, 1)
		}
	})
}
