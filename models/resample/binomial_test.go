package resample

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestBinomialFollowsItsDistribution(t *testing.T) {
	const draws = 40000
	for _, want := range []distuv.Binomial{{N: 1, P: 0.3}, {N: 50, P: 0.004}, {N: 50, P: 0.5}, {N: 45, P: 0.93}, {N: 1e9, P: 2e-8}, {N: 400, P: 0.2}} {
		random, tally := Stream(1, 0, "g"), make([]float64, 401)
		for range draws {
			tally[int(binomial(want.N, want.P, random))]++
		}
		for k, got := range tally {
			if expected := draws * want.Prob(float64(k)); math.Abs(got-expected) > 5*math.Sqrt(expected)+3 {
				t.Errorf("n %v, p %v: %d came %v times, want about %.0f", want.N, want.P, k, got, expected)
			}
		}
	}
}
