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
	list   []string
	number map[string]int32
	last   int32
}

func (n *names) intern(text []byte) int32 {
	// Rows often repeat an id, or follow the order of a relation read before.
	for guess := n.last; guess <= n.last+1 && int(guess) < len(n.list); guess++ {
		if n.list[guess] == string(text) {
			n.last = guess
			return guess
		}
	}
	number, known := n.number[string(text)]
	if !known {
		if n.number == nil {
			n.number = map[string]int32{}
		}
		number = int32(len(n.list))
		n.list = append(n.list, string(text))
		n.number[n.list[number]] = number
	}
	n.last = number
	return number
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
