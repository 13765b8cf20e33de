package resample

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

func TestMultinomialMoments(t *testing.T) {
	const samples = 20000
	weights := []float64{0, 3, 0.004, 6, 0, 0.996, 0}
	for _, n := range []float64{1, 8, 50, 400, 1e7} {
		draws := make([][]float64, samples)
		for i := range draws {
			draws[i] = make([]float64, len(weights))
			Multinomial(draws[i], weights, n, Stream(1, i, "g"))
			if floats.Sum(draws[i]) != n {
				t.Fatalf("%v does not sum to %v", draws[i], n)
			}
		}
		for k, weight := range weights {
			p, s := weight/10, SpreadOf(draws, k)
			variance := n * p * (1 - p)
			if math.Abs(s.Mean-n*p) > 4*math.Sqrt(variance/samples) || math.Abs(s.SD*s.SD-variance) > 4*math.Sqrt((2*variance+1)*variance/samples) {
				t.Errorf("n %v, p %v: mean %v, variance %v; want %v, %v", n, p, s.Mean, s.SD*s.SD, n*p, variance)
			}
		}
	}
}

func TestNeighbouringStreamsAreUnrelated(t *testing.T) {
	var first, second, third []float64
	for i := range 20000 {
		first, second, third = append(first, Stream(0, i, "a").Float64()), append(second, Stream(0, i+1, "a").Float64()), append(third, Stream(1, i, "a").Float64())
	}
	if a, b := stat.Correlation(first, second, nil), stat.Correlation(first, third, nil); math.Abs(a) > 0.03 || math.Abs(b) > 0.03 {
		t.Errorf("correlations %v and %v", a, b)
	}
}

func TestSpreadLeavesOutFailures(t *testing.T) {
	samples := [][]float64{{math.NaN()}}
	for i := range 11 {
		samples = append(samples, []float64{float64(10 - i)})
	}
	if got, want := SpreadOf(samples, 0), (Spread{11, 5, math.Sqrt(11), 0.25, 9.75}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSpreadRanksInfinitiesAndDoesNotAverageThem(t *testing.T) {
	samples := [][]float64{{math.Inf(1)}, {math.Inf(1)}}
	for i := range 39 {
		samples = append(samples, []float64{float64(i)})
	}
	if s := SpreadOf(samples, 0); s.Samples != 39 || s.Mean != 19 || s.SD != math.Sqrt(130) || s.Lower != 1 || !math.IsNaN(s.Upper) {
		t.Errorf("got %+v", s)
	}
}
