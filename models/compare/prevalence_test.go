package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distmv"
)

func TestPrevalenceHasItsReferenceValues(t *testing.T) {
	frequency, exceedance := Prevalence([][]float64{{-10, -12}, {-11, -14}, {-9, -10}, {-13, -11}})
	if math.Abs(6*frequency[0]-4.03509) > 1e-5 || math.Abs(exceedance[0]-0.63343) > 1e-5 {
		t.Errorf("frequency %v, exceedance %v", frequency, exceedance)
	}
}

func TestChanceGreatestAgreesWithTheBetaAndWithDraws(t *testing.T) {
	for _, alpha := range [][]float64{{1, 1}, {1.01, 2.3}, {30.5, 22}, {5000, 5060}, {1, 9000}} {
		if got, want := chanceGreatest(alpha, 0), mathext.RegIncBeta(alpha[1], alpha[0], 0.5); math.Abs(got-want) > 1e-7 {
			t.Errorf("%v: %g, want %g", alpha, got, want)
		}
	}
	const draws = 40_000
	alpha, wins := []float64{3.2, 1.1, 5, 4.4}, make([]float64, 4)
	dirichlet := distmv.NewDirichlet(alpha, rand.NewPCG(1, 1))
	for range draws {
		wins[floats.MaxIdx(dirichlet.Rand(nil))] += 1.0 / draws
	}
	for i, want := range wins {
		if got := chanceGreatest(alpha, i); math.Abs(got-want) > 0.01 {
			t.Errorf("element %d: %g, want %g", i, got, want)
		}
	}
}

func TestEquallyCommonModelsAreSeldomCalledCommonest(t *testing.T) {
	random, sure := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		evidence := make([][]float64, 30)
		for i := range evidence {
			evidence[i] = []float64{-500 + 4*random.NormFloat64(), -500 + 4*random.NormFloat64(), -500 + 4*random.NormFloat64()}
		}
		frequency, exceedance := Prevalence(evidence)
		if math.Abs(floats.Sum(frequency)-1)+math.Abs(floats.Sum(exceedance)-1) > 1e-6 {
			t.Fatalf("frequency %v, exceedance %v", frequency, exceedance)
		}
		if floats.Max(exceedance) > 0.95 {
			sure++
		}
	}
	if sure > 10 {
		t.Errorf("exceedance is above .95 in %d of 200", sure)
	}
}
