package dataset

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
)

// compareIDs puts whole numbers first, by size, and other ids after them in byte order.
func compareIDs(a, b string) int {
	switch aNumber, bNumber := isDigits(a), isDigits(b); {
	case aNumber && bNumber:
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	case aNumber:
		return -1
	case bNumber:
		return 1
	}
	return strings.Compare(a, b)
}

func isDigits(id string) bool {
	for i := range len(id) {
		if id[i] < '0' || id[i] > '9' {
			return false
		}
	}
	return id != ""
}

// names numbers distinct texts in the order that they are met.
type names struct {
	list []string
	// numbers is made only when a text must be looked up. Until then the list is in order.
	numbers map[string]int32
	last    int32
}

func (n *names) intern(text []byte) int32 {
	// Rows often repeat an id, or follow the order of a relation read before.
	for _, guess := range [...]int32{n.last, n.last + 1, 0} {
		if int(guess) < len(n.list) && n.list[guess] == string(text) {
			n.last = guess
			return guess
		}
	}
	if n.numbers != nil || len(n.list) > 0 && compareIDs(n.list[len(n.list)-1], string(text)) >= 0 {
		if number, known := n.find(text); known {
			n.last = number
			return number
		}
	}
	n.last, n.list = int32(len(n.list)), append(n.list, string(text))
	if n.numbers != nil {
		n.numbers[n.list[n.last]] = n.last
	}
	return n.last
}

func (n *names) find(text []byte) (number int32, known bool) {
	if n.numbers == nil {
		n.numbers = make(map[string]int32, len(n.list))
		for i, name := range n.list {
			n.numbers[name] = int32(i)
		}
	}
	number, known = n.numbers[string(text)]
	return number, known
}

// rename gives a number that has been found another text.
func (n *names) rename(number int32, text string) {
	delete(n.numbers, n.list[number])
	n.list[number], n.numbers[text] = text, number
}

// byStimulus numbers keys that each belong to a stimulus. Most stimuli have only one, which needs no hashing.
type byStimulus[K comparable] struct {
	first []numbered[K]
	rest  map[K]int32
}

type numbered[K comparable] struct {
	key    K
	number int32
	used   bool
}

// number returns a key's number, which is next if it is new.
func (b *byStimulus[K]) number(stimulus int32, key K, next int32) (number int32, known bool) {
	if missing := int(stimulus) + 1 - len(b.first); missing > 0 {
		b.first = append(b.first, make([]numbered[K], missing)...)
	}
	switch first := &b.first[stimulus]; {
	case !first.used:
		*first = numbered[K]{key, next, true}
		return next, false
	case first.key == key:
		return first.number, true
	case b.rest == nil:
		b.rest = map[K]int32{}
	}
	if number, known = b.rest[key]; known {
		return number, true
	}
	b.rest[key] = next
	return next, false
}

// ranks gives each number's place in the order of ids.
func (n *names) ranks() []int32 { return ranksOf(n.list, compareIDs) }

func ranksOf[T any](values []T, compare func(a, b T) int) []int32 {
	ranks := make([]int32, len(values))
	for rank, i := range orderOf(values, compare) {
		ranks[i] = int32(rank)
	}
	return ranks
}

// orderOf returns the indexes of values, sorted by value.
func orderOf[T any](values []T, compare func(a, b T) int) []int32 {
	order := make([]int32, len(values))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(i, j int32) int { return compare(values[i], values[j]) })
	return order
}

// sortedByKey returns a copy of values in the order of their keys, which are from 0 to keys-1. It is stable, and takes linear time.
func sortedByKey[T any](values []T, keys int, key func(*T) int) []T {
	starts := make([]int32, keys+1)
	for i := range values {
		starts[key(&values[i])+1]++
	}
	for k := range keys {
		starts[k+1] += starts[k]
	}
	sorted := make([]T, len(values))
	for i := range values {
		next := &starts[key(&values[i])]
		sorted[*next] = values[i]
		*next++
	}
	return sorted
}

// appendKey extends a map key by one value, so that different lists of values differ.
func appendKey[T string | []byte](key []byte, value T) []byte {
	return append(binary.AppendUvarint(key, uint64(len(value))), value...)
}

// project returns the values of the wanted columns, which must all be among columns.
func project(columns, values, wanted []string) []string {
	var projected []string
	for _, column := range wanted {
		projected = append(projected, values[slices.Index(columns, column)])
	}
	return projected
}

// union returns a followed by those of b that it lacks.
func union(a, b []string) []string {
	all := slices.Clone(a)
	for _, name := range b {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return all
}
