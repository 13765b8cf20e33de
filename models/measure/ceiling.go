package measure

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/parallel"
)

const halfSplits = 100

// CeilingAnswers is how many answers an item needs for its halves to have ranks worth correlating.
const CeilingAnswers = 10

// Reliabilities returns, for each item, the mean rank correlation between
// random halves of its answers, with the Spearman–Brown correction and no less
// than 0. It is NaN for an item with too few answers, and for one that
// [Table.Spearman] leaves out because all its counts are equal.
func (t Table) Reliabilities(ctx context.Context, seed int64) ([]float64, error) {
	const itemsEach = 64
	reliabilities := make([]float64, t.Items())
	return reliabilities, parallel.Ranges(ctx, t.Items(), itemsEach, func(first, end int) {
		h := halver{random: rand.NewPCG(uint64(seed), uint64(first))}
		for item := first; item < end && ctx.Err() == nil; item++ {
			reliabilities[item] = math.NaN()
			if counts := t.counts(item); floats.Sum(counts) >= CeilingAnswers && !constant(counts) {
				r := max(h.meanCorrelation(counts), 0)
				reliabilities[item] = 2 * r / (1 + r)
			}
		}
	})
}

// NoiseCeiling returns the mean of the items' [Table.Reliabilities]. It is NaN
// if over a tenth of the items have too few answers, since a ceiling of the rest
// would not be one for [Table.Spearman], which scores them all.
func (t Table) NoiseCeiling(reliabilities []float64) float64 {
	var answered, few int
	for _, n := range t.Totals() {
		if n > 0 {
			answered++
			if n < CeilingAnswers {
				few++
			}
		}
	}
	if 10*few > answered {
		return math.NaN()
	}
	mean, _ := MeanDefined(reliabilities)
	return mean
}

// halver splits the answers to one item. It skips the outcomes that nobody gave, which are most.
type halver struct {
	random *rand.PCG
	given  []int64 // rising, so that the commonest outcome takes what is left and needs no draw
	halves [][2]int64
	total  int64
	unused int64 // outcomes
}

func (h *halver) meanCorrelation(counts []float64) float64 {
	h.given, h.total = h.given[:0], 0
	for _, n := range counts {
		if n > 0 {
			h.given, h.total = append(h.given, int64(n)), h.total+int64(n)
		}
	}
	slices.Sort(h.given)
	h.halves, h.unused = slices.Grow(h.halves[:0], len(h.given))[:len(h.given)], int64(len(counts)-len(h.given))
	var correlations [halfSplits]float64
	splits := correlations[:]
	if len(h.given) < 2 {
		splits = splits[:len(h.given)] // unanimous answers split in only one way
	}
	for i := range splits {
		h.split()
		splits[i] = h.correlation()
	}
	mean, _ := MeanDefined(splits)
	return mean
}

// split draws half of the answers without replacement.
func (h *halver) split() {
	left, wanted, last := h.total, h.total/2, len(h.given)-1
	for i, n := range h.given[:last] {
		drawn := h.hypergeometric(n, wanted, left)
		h.halves[i], wanted, left = [2]int64{drawn, n - drawn}, wanted-drawn, left-n
	}
	h.halves[last] = [2]int64{wanted, left - wanted}
}

// hypergeometric returns how many of n members of a population are in a random sample.
func (h *halver) hypergeometric(n, sample, population int64) (drawn int64) {
	const nearlyNormal = 1000
	if n > nearlyNormal {
		p, members, all := float64(sample)/float64(population), float64(n), float64(population)
		return int64(math.Round(members*p + rand.New(h.random).NormFloat64()*math.Sqrt(members*p*(1-p)*(all-members)/(all-1))))
	}
	for i := range n {
		place, _ := bits.Mul64(h.random.Uint64(), uint64(population-i))
		drawn += below(int64(place), sample-drawn)
	}
	return drawn
}

// below is 1 if a < b and else 0. A branch on random numbers would be mispredicted half of the time.
func below(a, b int64) int64 { return int64(uint64(a-b) >> 63) }

// correlation is Spearman's. Twice a centred rank is the outcomes below less those above.
func (h *halver) correlation() float64 {
	var xx, xy, yy, aboveZeroX, aboveZeroY int64
	for _, own := range h.halves {
		x, y := below(0, own[0]), below(0, own[1])
		aboveZeroX, aboveZeroY, x, y = aboveZeroX+x, aboveZeroY+y, x*h.unused, y*h.unused
		for _, other := range h.halves {
			x += below(other[0], own[0]) - below(own[0], other[0])
			y += below(other[1], own[1]) - below(own[1], other[1])
		}
		xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
	}
	xx, xy, yy = xx+h.unused*aboveZeroX*aboveZeroX, xy+h.unused*aboveZeroX*aboveZeroY, yy+h.unused*aboveZeroY*aboveZeroY
	return float64(xy) / math.Sqrt(float64(xx)*float64(yy))
}
