package dataset

import (
	"bytes"
	"encoding/binary"
	"fmt"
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

// appendItemKey identifies an item within its group.
func (g *Group) appendItemKey(key []byte, item int) []byte {
	key = g.appendQuestion(key, item)
	for _, value := range g.Matches[g.Items[item].Memory].Values {
		key = appendKey(key, value)
	}
	if asked := &g.Items[item]; asked.Time != 0 || g.Sequences != nil {
		key = fmt.Append(key, asked.Time, asked.Trial, asked.Feedback, g.sequenceName(item))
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
		a, b = g.appendItemKey(a[:0], item), other.appendItemKey(b[:0], item)
		same = bytes.Equal(a, b)
	}
	return same
}
