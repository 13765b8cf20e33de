package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"
)

func near(t rapid.TB, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %v", name, got, want, tolerance)
	}
}

func TestTiesAndUnansweredItems(t *testing.T) {
	half, never := math.Log(0.5), math.Inf(-1)
	table := Table{Outcomes: 3, Counts: []float64{6, 2, 0, 0, 0, 0}, LogP: []float64{half, half, never, 0, never, never}}
	near(t, "nll", table.NLL(), -8*half, 1e-12)
	near(t, "accuracy", table.Accuracy(), 0.5, 0)
	near(t, "rmsd", table.RMSD(), math.Sqrt(0.125/3), 1e-12)
	share, _ := table.SecondBestAccuracy()
	near(t, "second best", share, 0.5, 0)
	spearman, leftOut := table.Spearman(DefaultThreshold)
	near(t, "spearman", spearman, math.Sqrt(0.75), 1e-12)
	near(t, "left out", float64(leftOut), 1, 0)
	if r := table.OutcomeR(0); !math.IsNaN(r) {
		t.Errorf("r of one item = %v, want NaN", r)
	}
}

func TestRanksAreAverageRanks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 2, 5}), 1, 12).Draw(t, "values")
		ranks := make([]float64, len(values))
		newRanker(len(values)).centredRanks(ranks, values)
		for i, v := range values {
			want := 0.0
			for _, other := range values {
				want += max(-1, min(1, v-other)) / 2
			}
			near(t, "rank", ranks[i], want, 0)
		}
	})
}

func TestHypergeometricMoments(t *testing.T) {
	h := halver{random: rand.NewPCG(1, 2)}
	for _, n := range []float64{10, 4000} {
		draws := make([]float64, 20000)
		for i := range draws {
			draws[i] = float64(h.hypergeometric(int64(n), int64(2*n), int64(4*n)))
		}
		mean, variance := stat.MeanVariance(draws, nil)
		want := n / 4 * 3 * n / (4*n - 1)
		near(t, "mean", mean, n/2, 0.03*math.Sqrt(want))
		near(t, "variance", variance, want, 0.04*want)
	}
}

func TestBinomialTestSumsUnlikelyCounts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(1, 60).Draw(t, "n")
		k := float64(rapid.IntRange(0, n).Draw(t, "k"))
		binomial := distuv.Binomial{N: float64(n), P: float64(rapid.IntRange(1, 99).Draw(t, "percent")) / 100}
		want := 0.0
		for i := range n + 1 {
			if p := binomial.Prob(float64(i)); p <= binomial.Prob(k)*(1+1e-7) {
				want += p
			}
		}
		near(t, "p-value", BinomialTest(k, binomial.N, binomial.P), want, 1e-9*want)
	})
}

func TestMisfitsAreCorrected(t *testing.T) {
	half := math.Log(0.5)
	table := Table{Outcomes: 2, Counts: []float64{0, 10, 5, 5, 0, 0}, LogP: slices.Repeat([]float64{half}, 6)}
	for item, m := range table.Misfits() {
		near(t, "p-value", m.PValue, []float64{2 * 2.0 / 1024, 1, 1}[item], 1e-12)
		near(t, "deviance", m.Deviance, []float64{20 * math.Ln2, 0, 0}[item], 1e-12)
	}
	table = Table{Outcomes: 3, Counts: []float64{0, 10, 0}, LogP: []float64{math.Log(0.25), half, math.Log(0.25)}}
	if m := table.Misfits()[0]; m.Outcome != 1 || math.Abs(m.PValue-3*2.0/1024) > 1e-12 {
		t.Errorf("of three outcomes: %+v", m)
	}
}

func TestLikelihoodRatio(t *testing.T) {
	statistic, p := LikelihoodRatio(103, 100, 2)
	near(t, "statistic", statistic, 6, 0)
	near(t, "p-value", p, math.Exp(-3), 1e-12)
}
