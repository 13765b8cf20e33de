// Package resample draws new data from a fit or from its answers, and refits
// them. Each sample has its own stream of random numbers, so samples can be
// computed in any order and on any machine.
package resample

import (
	"hash/fnv"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/internal/num/kernel"
)

// Stream returns the random numbers of one sample of one named group.
func Stream(seed int64, sample int, name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	// PCG streams that differ in few bits of their seeds start alike, so the seeds are mixed first.
	mixer := rand.NewPCG(uint64(seed)^hash.Sum64(), uint64(sample))
	mixer.Uint64()
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// Multinomial sets counts to n draws from outcomes in proportion to weights.
func Multinomial(counts, weights []float64, n float64, random *rand.Rand) {
	clear(counts)
	last := len(weights) - 1
	for last > 0 && weights[last] == 0 {
		last--
	}
	rest := floats.Sum(weights)
	for k, weight := range weights[:last] {
		switch {
		case n == 0:
			return
		case weight >= rest:
			counts[k] = n
		case weight > 0:
			counts[k] = binomial(n, weight/rest, random)
		}
		n, rest = n-counts[k], rest-weight
	}
	counts[last] = n
}

// binomial inverts the distribution where the mean is small, which is several times as fast as gonum's draw.
func binomial(n, p float64, random *rand.Rand) float64 {
	const smallMean = 30
	switch {
	case p > 0.5:
		return n - binomial(n, 1-p, random)
	case n*p > smallMean:
		return distuv.Binomial{N: n, P: p, Src: random}.Rand()
	}
	u, k := random.Float64(), 0.0
	if u < 1-n*p { // no more than the chance of none
		return 0
	}
	odds := p / (1 - p)
	for mass := chanceOfNone(n, p); u >= mass && mass > 0 && k < n; k++ {
		u, mass = u-mass, mass*(odds*(n-k)/(k+1))
	}
	return k
}

// chanceOfNone is (1−p)^n. Squaring is quicker than a logarithm, but multiplies the rounding of 1−p by n.
func chanceOfNone(n, p float64) float64 {
	if n > 4096 {
		return math.Exp(n * math.Log1p(-p))
	}
	chance, square := 1.0, 1-p
	for power := int(n); power > 0; power, square = power>>1, square*square {
		if power&1 == 1 {
			chance *= square
		}
	}
	return chance
}

// Answers draws answers[i] answers to each item i from log probabilities, items × outcomes.
func Answers(logP, answers []float64, random *rand.Rand) []float64 {
	counts := make([]float64, len(logP))
	if len(answers) == 0 {
		return counts
	}
	k := len(logP) / len(answers)
	weights := make([]float64, k)
	kernel.Exp(counts, logP)
	for item, n := range answers {
		copy(weights, counts[item*k:])
		Multinomial(counts[item*k:][:k], weights, n, random)
	}
	return counts
}
