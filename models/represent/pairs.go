package represent

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"catdb/choices"
	"catdb/models/kernel"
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

// link is all that is known of two different stimuli, a < b.
type link struct {
	a, b          int32
	dissimilarity float64
	weight        float64
}

// links pools repeated pairs and both orders of each. The result is sorted by dissimilarity.
func links(stimuli []string, pairs []Pair, kind PairKind) ([]link, error) {
	n := len(stimuli)
	if kinds := []string{string(Similarity), string(Distance), string(Confusion)}; !slices.Contains(kinds, string(kind)) {
		return nil, choices.Unknown("kind", string(kind), kinds)
	}
	for _, p := range pairs {
		if math.IsNaN(p.Value) || math.IsInf(p.Value, 0) || p.Value < 0 && kind != Similarity {
			return nil, fmt.Errorf("the %s of %s and %s is %g", kind, stimuli[p.A], stimuli[p.B], p.Value)
		}
	}
	sums, counts := sumPairs(pairs, n)
	for a := range n {
		if kind == Confusion && sums[a*n+a] == 0 {
			return nil, fmt.Errorf("confusions need the count of right answers, and there is none for %s", stimuli[a])
		}
	}
	found := make([]link, 0, min(len(pairs), n*n/2))
	half := leastPositive(pairs) / 2
	for a := range n {
		for b := a + 1; b < n; b++ {
			there, back := a*n+b, b*n+a
			l := link{a: int32(a), b: int32(b), weight: counts[there] + counts[back]}
			l.dissimilarity = (sums[there] + sums[back]) / l.weight
			switch kind {
			case Similarity:
				l.dissimilarity = -l.dissimilarity
			case Confusion: // a pair that is absent was never confused
				l.weight, l.dissimilarity = 1, confusionDistance(sums[there], sums[back], sums[a*n+a], sums[b*n+b], half)
			}
			if l.weight > 0 {
				found = append(found, l)
			}
		}
	}
	if err := checkConnected(stimuli, found, func(l link) bool {
		return kind != Confusion || sums[int(l.a)*n+int(l.b)]+sums[int(l.b)*n+int(l.a)] > 0
	}); err != nil {
		return nil, err
	}
	sorted := make([]link, len(found))
	for i, at := range kernel.Order(len(found), func(i int) float64 { return found[i].dissimilarity }) {
		sorted[i] = found[at]
	}
	found = sorted
	if least, greatest := found[0].dissimilarity, found[len(found)-1].dissimilarity; least == greatest && (kind != Distance || least == 0) {
		return nil, errors.New("all the pairs have the same value")
	}
	return found, nil
}

// sumPairs returns two n×n matrices that do not depend on the order of the pairs.
func sumPairs(pairs []Pair, n int) (sums, counts []float64) {
	sums, counts = make([]float64, n*n), make([]float64, n*n)
	for _, p := range pairs {
		counts[p.A*n+p.B]++
	}
	var repeated []Pair // order changes the rounding only of three or more terms
	for _, p := range pairs {
		if counts[p.A*n+p.B] > 2 {
			repeated = append(repeated, p)
		} else {
			sums[p.A*n+p.B] += p.Value
		}
	}
	slices.SortFunc(repeated, func(p, q Pair) int { return cmp.Compare(p.Value, q.Value) })
	for _, p := range repeated {
		sums[p.A*n+p.B] += p.Value
	}
	return sums, counts
}

// confusionDistance is −ln of the similarity in Luce's choice model, in which response biases cancel.
// Half a response is added to each cell, so that pairs that were never confused stay finite.
func confusionDistance(ab, ba, aa, bb, half float64) float64 {
	return max(0, math.Log((aa+half)*(bb+half)/((ab+half)*(ba+half)))/2)
}

// leastPositive is one response, whether the values are counts or proportions.
func leastPositive(pairs []Pair) float64 {
	least := 1.0
	for _, p := range pairs {
		if p.Value > 0 {
			least = min(least, p.Value)
		}
	}
	return least
}

// checkConnected refuses sets of stimuli with no pair between them, which could lie anywhere relative to each other.
func checkConnected(stimuli []string, links []link, joins func(link) bool) error {
	parent := make([]int32, len(stimuli))
	for i := range parent {
		parent[i] = int32(i)
	}
	root := func(i int32) int32 {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for _, l := range links {
		if joins(l) {
			parent[root(l.a)] = root(l.b)
		}
	}
	var apart []string
	for i, id := range stimuli {
		if root(int32(i)) != root(0) {
			apart = append(apart, id)
		}
	}
	if apart != nil {
		return fmt.Errorf("the pairs do not connect all the stimuli: no chain of them leads from %s to %s", stimuli[0], choices.First(apart, 5))
	}
	return nil
}
