package compare

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestShares(t *testing.T) {
	if got := Shares([]float64{7, 3, 3 + 1e-6}); !slices.Equal(got, []float64{0, 0.5, 0.5}) {
		t.Errorf("a tie gives %v", got)
	}
	if got := Shares([]float64{1, math.NaN()}); !math.IsNaN(got[0]) || !math.IsNaN(got[1]) {
		t.Errorf("a failure gives %v", got)
	}
}

func TestExpectedDevianceIsTheSumOverOutcomes(t *testing.T) {
	for _, n := range []float64{2, 9, 60, 2000} {
		for _, p := range []float64{1e-6, 0.02, 0.4, 0.97} {
			want := 0.0
			for y := 1.0; y <= n; y++ {
				want += distuv.Binomial{N: n, P: p}.Prob(y) * 2 * y * math.Log(y/(n*p))
			}
			if got := expectedDeviance(n, p); math.Abs(got-want) > 1e-3*want {
				t.Errorf("n %g, p %g: got %g, want %g", n, p, got, want)
			}
		}
	}
}
