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

func TestUnanimousItemsAreLowHoweverFewTheirAnswers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := Table{Outcomes: rapid.SampledFrom([]int{2, 3, 10, 100}).Draw(t, "outcomes")}
		fewest := rapid.IntRange(2, 60).Draw(t, "fewest")
		answers := rapid.IntRange(fewest, fewest*rapid.SampledFrom([]int{1, 2, 20}).Draw(t, "spread"))
		unanimous := rapid.SliceOfN(rapid.Bool(), 1, 12).Draw(t, "unanimous")
		for _, agreed := range unanimous {
			counts := make([]float64, table.Outcomes)
			n := answers.Draw(t, "answers")
			if !agreed {
				counts[1] = float64(rapid.IntRange(1, n-1).Draw(t, "dissenters"))
			}
			counts[0] = float64(n) - counts[1]
			table.Counts = append(table.Counts, counts...)
		}
		entropies := table.Entropies()
		low := entropies.Bands(entropies.DefaultCuts())[0]
		for item, agreed := range unanimous {
			if agreed && !slices.Contains(low, item) {
				t.Errorf("item %d is not low among %v", item, entropies)
			}
		}
	})
}

func TestWhichEntropyIsUsed(t *testing.T) {
	even := Table{Outcomes: 2, Counts: []float64{50, 0, 20, 20, 1, 0, 0, 0}}.Entropies()
	near(t, "with 1 added", even.Values[0], stat.Entropy([]float64{51.0 / 52, 1.0 / 52}), 1e-12)
	if bands := even.Bands(even.DefaultCuts()); !even.AddedOne || !slices.Equal(slices.Concat(bands[:]...), []int{0, 1}) {
		t.Errorf("the bands of %v are %v, but one answer or none has no entropy", even, bands)
	}
	uneven := Table{Outcomes: 2, Counts: []float64{50, 0, 4, 1, 1, 1}}.Entropies()
	for item, want := range []float64{0, 0.8/4 + 0.2*(1+1.0/2+1.0/3+1.0/4), math.Ln2} {
		near(t, "corrected", uneven.Values[item], want, 1e-9)
	}
}

func TestCorrectedEntropyHardlyDependsOnTheNumberOfAnswers(t *testing.T) {
	const items = 4000
	p := []float64{0.5, 0.3, 0.2, 0, 0, 0}
	answer := distuv.NewCategorical(p, rand.NewPCG(1, 2))
	for _, n := range []int{5, 10, 100} {
		table := Table{Outcomes: len(p), Counts: make([]float64, items*len(p))}
		for i := range items * n {
			table.counts(i / n)[int(answer.Rand())]++
		}
		near(t, "mean entropy", stat.Mean(table.CorrectedEntropies().Values, nil), stat.Entropy(p), 0.4/float64(n))
	}
}

func TestNoiseCeilingNeedsEnoughAnswers(t *testing.T) {
	ceiling := func(counts ...[]float64) float64 {
		table := Table{Outcomes: 2, Counts: slices.Concat(counts...)}
		reliabilities, err := table.Reliabilities(t.Context(), 0)
		if err != nil {
			t.Fatal(err)
		}
		return table.NoiseCeiling(reliabilities)
	}
	agreed := slices.Repeat([]float64{30, 0}, 9)
	near(t, "with one item of few answers", ceiling(agreed, []float64{2, 1}), 1, 0)
	near(t, "with a tie, which has no Spearman correlation", ceiling(agreed, []float64{15, 15}), 1, 0)
	if got := ceiling(agreed, []float64{2, 0, 2, 0}); !math.IsNaN(got) {
		t.Errorf("with two items of few answers in eleven, the ceiling is %v", got)
	}
}
