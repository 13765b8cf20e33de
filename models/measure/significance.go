package measure

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// MisfitLevel is the family-wise error rate at which an item is called a misfit.
const MisfitLevel = 0.05

// BinomialTest returns the exact two-sided p-value of k successes in n trials:
// the probability of the counts that are no more likely than k.
func BinomialTest(k, n, p float64) float64 {
	switch {
	case k == n*p:
		return 1
	case p <= 0 || p >= 1:
		return 0
	}
	const rounding = 1e-7
	binomial := distuv.Binomial{N: n, P: p}
	limit := binomial.LogProb(k) + rounding
	// The counts from low to high, around the mode, are more likely than k.
	mode := min(math.Floor((n+1)*p), n)
	if binomial.LogProb(mode) <= limit {
		return 1
	}
	low := float64(sort.Search(int(mode), func(i int) bool { return binomial.LogProb(float64(i)) > limit }))
	high := mode + float64(sort.Search(int(n-mode), func(i int) bool { return binomial.LogProb(mode+1+float64(i)) <= limit }))
	return min(1, atLeast(n-low+1, n, 1-p)+atLeast(high+1, n, p))
}

func atLeast(k, n, p float64) float64 {
	if k > n {
		return 0
	}
	return mathext.RegIncBeta(k, n-k+1, p)
}

// LikelihoodRatio tests a fit against a fuller one that nests it and has df more
// parameters. Both must have been made by maximum likelihood.
func LikelihoodRatio(restrictedNLL, fullNLL float64, df int) (statistic, pValue float64) {
	statistic = max(0, 2*(restrictedNLL-fullNLL))
	if df < 1 || math.IsNaN(statistic) {
		return math.NaN(), math.NaN()
	}
	return statistic, distuv.ChiSquared{K: float64(df)}.Survival(statistic)
}
