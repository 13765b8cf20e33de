package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func conversions[D, S Float](t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{0, 3, 8, 16, 43, 600} {
		x, centre, less := uniform[S](r, n, 1000, 1001), uniform[float64](r, n, 1000, 1001), uniform[D](r, n, 0, 1)
		centred, squared, want := make([]D, n+1), make([]D, n+1), make([]D, n+1)
		Centre(centred[:n], x, centre)
		for i := range x {
			want[i] = D(float64(x[i]) - centre[i])
		}
		near(t, "centre", centred, want, 0, 0)
		SquareLess(squared[:n], centred, less)
		for i := range x {
			want[i] = want[i]*want[i] - less[i]
		}
		near(t, "square", squared, want, precision[D](), 1)
		singles, doubles := uniform[float32](r, n, -1, 1), make([]float64, n)
		Widen(doubles, singles)
		near(t, "widen", doubles, singles, 0, 0)
		for i, value := range centre {
			want[i] = D(value)
		}
		near(t, "convert", Convert[D](nil, centre), want[:n], 0, 0)
		sums := slices.Clone(doubles)
		Accumulate(sums, x)
		for i := range x {
			doubles[i] += float64(x[i])
		}
		near(t, "sum", sums, doubles, 0, 0)
	}
}

func TestConversions(t *testing.T) {
	atEachLevel(t, conversions[float32, float32], conversions[float32, float64], conversions[float64, float32], conversions[float64, float64])
}
