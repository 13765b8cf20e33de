package measure

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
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
	spearman, _, leftOut := table.Spearman(DefaultThreshold)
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
	for item, m := range misfitsOf(t, table) {
		near(t, "p-value", m.PValue, []float64{2 * 2.0 / 1024, 1, 1}[item], 1e-12)
		near(t, "deviance", m.Deviance, []float64{20 * math.Ln2, 0, 0}[item], 1e-12)
	}
	table = Table{Outcomes: 3, Counts: []float64{0, 10, 0}, LogP: []float64{math.Log(0.25), half, math.Log(0.25)}}
	if m := misfitsOf(t, table)[0]; m.Outcome != 1 || math.Abs(m.PValue-3*2.0/1024) > 1e-12 {
		t.Errorf("of three outcomes: %+v", m)
	}
}

func misfitsOf(t rapid.TB, table Table) []Misfit {
	misfits, err := table.Misfits(context.Background())
	if err != nil {
		t.Fatalf("%v", err)
	}
	return misfits
}

// drawTable has enough cells for several batches, some outcomes that are impossible, and some that are nearly certain.
func drawTable(random *rand.Rand, outcomes int) Table {
	table := Table{Outcomes: outcomes}
	for range 3 * cellsEach / outcomes {
		logits, spread := make([]float64, outcomes), 10*random.Float64()
		for k := range logits {
			logits[k] = spread * random.NormFloat64()
			table.Counts = append(table.Counts, float64(random.IntN(2)*random.IntN(9)))
		}
		if table.Counts[len(table.Counts)-1] == 0 && random.IntN(9) == 0 {
			logits[outcomes-1] = math.Inf(-1)
		}
		floats.AddConst(-floats.LogSumExp(logits), logits)
		table.LogP = append(table.LogP, logits...)
	}
	return table
}

func TestBatchesGiveEachItemsOwnFigures(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, outcomes := range []int{2, 3, 11} {
		table, rival, tests := drawTable(random, outcomes), drawTable(random, outcomes), 0.0
		for item := range table.Items() {
			tests += min(1, floats.Sum(table.counts(item)))
		}
		if outcomes > 2 {
			tests *= float64(outcomes)
		}
		disagreements, err := Disagreements(t.Context(), [][]float64{table.LogP, rival.LogP}, outcomes)
		if err != nil {
			t.Fatal(err)
		}
		for item, m := range misfitsOf(t, table) {
			counts, p, q, deviance := table.counts(item), make([]float64, outcomes), make([]float64, outcomes), 0.0
			for k, n := range counts {
				if p[k], q[k] = math.Exp(table.logP(item)[k]), math.Exp(rival.logP(item)[k]); n > 0 {
					deviance += 2 * n * math.Log(n/floats.Sum(counts)/p[k])
				}
			}
			near(t, "deviance", m.Deviance, deviance, 1e-9)
			near(t, "p-value", m.PValue, min(1, tests*BinomialTest(counts[m.Outcome], floats.Sum(counts), m.Predicted)), 1e-9)
			near(t, "predicted", m.Predicted, p[m.Outcome], 1e-15)
			d := disagreements[item]
			near(t, "divergence", d.Divergence, stat.JensenShannon(p, q), 1e-12)
			near(t, "widest gap", math.Abs(p[d.Outcome]-q[d.Outcome]), floats.Distance(p, q, math.Inf(1)), 1e-12)
		}
	}
}

func TestLikelihoodRatio(t *testing.T) {
	statistic, p := LikelihoodRatio(103, 100, 2)
	near(t, "statistic", statistic, 6, 0)
	near(t, "p-value", p, math.Exp(-3), 1e-12)
}
