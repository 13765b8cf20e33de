package dataset

import (
	"math"
	"math/bits"
)

// numbering finds a question in a list of distinct ones. It is a hash table of their numbers, since a Go map would take half of the reading.
type numbering struct {
	slots []int32 // 1 + a number, or 0; at most half are in use
}

// slot returns the one that has a question, or else the empty one where it belongs.
func (n *numbering) slot(list []question, q *question) *int32 {
	const a, b = 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9
	high, low := bits.Mul64(uint64(q.cell)<<32^uint64(q.probe)^a, uint64(q.context)<<1^math.Float64bits(q.time)^b)
	for i := (high ^ low) * a >> 32; ; i++ {
		if slot := &n.slots[i&uint64(len(n.slots)-1)]; *slot == 0 || list[*slot-1] == *q {
			return slot
		}
	}
}

// number returns a question's place in the list, to which it is added if it is new.
func (n *numbering) number(list *[]question, q *question) int32 {
	if 2*len(*list) >= len(n.slots) {
		n.slots = make([]int32, max(1024, 4*len(n.slots)))
		for i := range *list {
			*n.slot(*list, &(*list)[i]) = int32(i + 1)
		}
	}
	slot := n.slot(*list, q)
	if *slot == 0 {
		*list = append(*list, *q)
		*slot = int32(len(*list))
	}
	return *slot - 1
}
