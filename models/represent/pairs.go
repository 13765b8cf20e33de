package represent

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"

	"catdb/internal/num/kernel"
	"catdb/internal/phrase"
)

// PairKind is what the value of a [Pair] measures.
type PairKind string

// The kinds of pair.
const (
	Similarity PairKind = "similarity" // a rating on any scale, greater when more alike
	Distance   PairKind = "distance"
	Confusion  PairKind = "confusion" // how often A was shown and B answered
)

// Pair is one judgment of two stimuli, given as indexes.
type Pair struct {
	A, B  int
	Value float64
}

// checkPairs refuses values that the kind cannot have, and confusions that leave some stimuli apart.
func checkPairs(stimuli []string, pairs []Pair, kind PairKind) error {
	if kinds := []string{string(Similarity), string(Distance), string(Confusion)}; !slices.Contains(kinds, string(kind)) {
		return phrase.Unknown("kind", string(kind), kinds)
	}
	for _, p := range pairs {
		if !(math.Abs(p.Value) < 1e100) || p.Value < 0 && kind != Similarity {
			return fmt.Errorf("the %s of %s and %s is %g", kind, stimuli[p.A], stimuli[p.B], p.Value)
		}
	}
	if kind != Confusion {
		return nil
	}
	seen, named := slices.DeleteFunc(slices.Clone(pairs), func(p Pair) bool { return p.Value == 0 }), make([]bool, len(stimuli))
	for _, p := range seen {
		named[p.A] = named[p.A] || p.A == p.B
	}
	if i := slices.Index(named, false); i >= 0 {
		return fmt.Errorf("confusions need the count of right answers, and there is none for %s", stimuli[i])
	}
	return checkConnected(stimuli, seen)
}

// dissimilarities returns the judgments of different stimuli, with A < B and values that grow with
// distance. They are sorted, so that no result depends on the order of the rows.
// Confusions become one judgment of each pair, and response is the value of a single one.
func dissimilarities(pairs []Pair, n int, kind PairKind, response float64) []Pair {
	if kind == Confusion {
		return confusionDistances(sorted(pairs, n, func(p Pair) (Pair, bool) { return p, true }), n, response/2)
	}
	return sorted(pairs, n, func(p Pair) (Pair, bool) {
		if kind == Similarity {
			p.Value = -p.Value
		}
		return Pair{min(p.A, p.B), max(p.A, p.B), p.Value}, p.A != p.B
	})
}

// sorted returns the pairs that change keeps, in the order of A, B and Value.
func sorted(pairs []Pair, n int, change func(Pair) (changed Pair, keep bool)) []Pair {
	starts := make([]int32, n*n+1)
	for _, p := range pairs {
		if p, keep := change(p); keep {
			starts[p.A*n+p.B+1]++
		}
	}
	for i := range n * n {
		starts[i+1] += starts[i]
	}
	ordered := make([]Pair, starts[n*n])
	for _, p := range pairs {
		if p, keep := change(p); keep {
			ordered[starts[p.A*n+p.B]] = p
			starts[p.A*n+p.B]++
		}
	}
	for repeats := range eachPair(ordered) {
		slices.SortFunc(repeats, func(p, q Pair) int { return cmp.Compare(p.Value, q.Value) })
	}
	return ordered
}

// eachPair yields the runs of judgments of the same two stimuli.
func eachPair(pairs []Pair) iter.Seq[[]Pair] {
	return func(yield func([]Pair) bool) {
		for first, end := 0, 0; first < len(pairs); first = end {
			for end < len(pairs) && pairs[end].A == pairs[first].A && pairs[end].B == pairs[first].B {
				end++
			}
			if !yield(pairs[first:end]) {
				return
			}
		}
	}
}

// link is the mean of all the judgments of two stimuli, a < b.
type link struct {
	a, b          int32
	value, weight float64
}

// links pools sorted judgments.
func links(judgments []Pair) []link {
	count := 0
	for range eachPair(judgments) {
		count++
	}
	found := make([]link, 0, count)
	for repeats := range eachPair(judgments) {
		l := link{a: int32(repeats[0].A), b: int32(repeats[0].B), weight: float64(len(repeats))}
		for _, p := range repeats {
			l.value += p.Value
		}
		l.value /= l.weight
		found = append(found, l)
	}
	return found
}

// meanValue is that of all the judgments.
func meanValue(links []link) float64 {
	var sum, weight float64
	for _, l := range links {
		sum, weight = sum+l.weight*l.value, weight+l.weight
	}
	return sum / weight
}

// normalScores keeps only the order of the values: each becomes the normal quantile of its mid-rank.
// It returns the score that any other value would get.
func normalScores(judgments []Pair) (score func(value float64) float64) {
	order := kernel.Order(len(judgments), func(i int) float64 { return judgments[i].Value })
	values := make([]float64, len(order))
	for i, at := range order {
		values[i] = judgments[at].Value
	}
	quantile := func(below, upTo int) float64 {
		return math.Sqrt2 * math.Erfinv(float64(below+upTo+1)/float64(len(values)+1)-1)
	}
	for first, end := 0, 0; first < len(values); first = end {
		for end < len(values) && values[end] == values[first] {
			end++
		}
		z := quantile(first, end)
		for _, at := range order[first:end] {
			judgments[at].Value = z
		}
	}
	return func(value float64) float64 {
		return quantile(sort.SearchFloat64s(values, value), sort.Search(len(values), func(i int) bool { return values[i] > value }))
	}
}

// confusionDistances has every pair, since one that is absent was never confused.
func confusionDistances(pairs []Pair, n int, half float64) []Pair {
	counts := newMatrix(n, n)
	for _, p := range pairs {
		row(counts, p.A)[p.B] += p.Value
	}
	found := make([]Pair, 0, n*(n-1)/2)
	for a := range n {
		for b := a + 1; b < n; b++ {
			found = append(found, Pair{a, b, confusionDistance(row(counts, a)[b], row(counts, b)[a], row(counts, a)[a], row(counts, b)[b], half)})
		}
	}
	return found
}

// confusionDistance is −ln of the similarity in Luce's choice model, in which response biases cancel.
// Half a response is added to each cell, so that pairs that were never confused stay finite.
func confusionDistance(ab, ba, aa, bb, half float64) float64 {
	return max(0, math.Log((aa+half)*(bb+half)/((ab+half)*(ba+half)))/2)
}

// minPositive is one response, whether the values are counts or proportions.
func minPositive(pairs []Pair) float64 {
	least := 1.0
	for _, p := range pairs {
		if p.Value > 0 {
			least = min(least, p.Value)
		}
	}
	return least
}

// checkConnected refuses sets of stimuli with no pair between them, which could lie anywhere relative to each other.
func checkConnected(stimuli []string, pairs []Pair) error {
	parent := make([]int, len(stimuli))
	for i := range parent {
		parent[i] = i
	}
	root := func(i int) int {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for _, p := range pairs {
		parent[root(p.A)] = root(p.B)
	}
	var apart []string
	for i, id := range stimuli {
		if root(i) != root(0) {
			apart = append(apart, id)
		}
	}
	if apart != nil {
		return fmt.Errorf("the pairs do not connect all the stimuli: no chain of them leads from %s to %s", stimuli[0], phrase.First(apart, 5))
	}
	return nil
}
