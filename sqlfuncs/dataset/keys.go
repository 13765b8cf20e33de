package dataset

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// appendQuestion identifies what an item asked, by the ids of its stimuli alone.
func (g *Group) appendQuestion(key []byte, item int) []byte {
	asked := &g.Items[item]
	key = appendKey(binary.AppendUvarint(key, uint64(len(asked.Study))), g.Features.Stimuli[asked.Probe])
	for _, row := range asked.Study {
		key = appendKey(key, g.Features.Stimuli[row])
	}
	return key
}

// AppendItemKey identifies an item within its group.
func (g *Group) AppendItemKey(key []byte, item int) []byte {
	key = g.appendQuestion(key, item)
	for _, value := range g.Matches[g.Items[item].Memory].Values {
		key = appendKey(key, value)
	}
	if g.Items[item].Target {
		return append(key, "target"...)
	}
	return key
}

// AsksTheSame reports whether two groups have the same outcomes and items, in the same order.
func (g *Group) AsksTheSame(other *Group) bool {
	same := len(g.Items) == len(other.Items) && slices.Equal(g.Outcomes, other.Outcomes)
	var a, b []byte
	for item := 0; same && item < len(g.Items); item++ {
		a, b = g.AppendItemKey(a[:0], item), other.AppendItemKey(b[:0], item)
		same = bytes.Equal(a, b)
	}
	return same
}

// Questions gives the same number to the items of any groups that show the same stimuli. Its zero value is ready.
type Questions struct{ keys names }

// Number returns the number of each item's question. Those of different scopes differ.
func (q *Questions) Number(g *Group, scope int) []int32 {
	numbers := make([]int32, len(g.Items))
	q.keys.list = slices.Grow(q.keys.list, max(0, len(numbers)-len(q.keys.list)))
	key := binary.BigEndian.AppendUint32(nil, uint32(scope))
	for item := range numbers {
		key = g.appendQuestion(key[:4], item)
		numbers[item] = q.keys.intern(key)
	}
	return numbers
}

// Len returns the number of questions so far.
func (q *Questions) Len() int { return len(q.keys.list) }
