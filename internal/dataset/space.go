package dataset

import (
	"cmp"
	"encoding/binary"
	"slices"

	"catdb/models"
)

// space is a features relation, read. It has a block of stimuli for each partition.
type space struct {
	parts      partitions
	axes       axes
	dimensions []string
	blocks     [][]point
}

// bareSpace has each of the stimuli, and no dimensions.
func bareSpace(stimuli int) *space {
	s := &space{blocks: [][]point{make([]point, stimuli)}}
	s.parts.keys.intern(nil)
	for i := range s.blocks[0] {
		s.blocks[0][i].stimulus = int32(i)
	}
	return s
}

// sort orders each block by id.
func (s *space) sort(ranks []int32) {
	for _, block := range s.blocks {
		slices.SortFunc(block, func(a, b point) int { return cmp.Compare(ranks[a.stimulus], ranks[b.stimulus]) })
	}
}

// find returns a stimulus's index in a sorted block.
func (s *space) find(part, stimulus int32, ranks []int32) (int, bool) {
	block, rank := s.blocks[part], ranks[stimulus]
	if int(rank) < len(block) && block[rank].stimulus == stimulus {
		return int(rank), true
	}
	return slices.BinarySearchFunc(block, rank, func(p point, rank int32) int { return cmp.Compare(ranks[p.stimulus], rank) })
}

// joining is the blocks of some matches, laid end to end.
type joining struct {
	blocks   []int32 // by match
	distinct []int32
	key      string // equal for equal distinct blocks
	end      int    // the row after the last
}

const noBlock = -1

// join places each match's block once, from a first row on, and sets the match's rows.
func (s *space) join(first int, matches []Match, blockOf func(Match) (int32, bool)) joining {
	j, starts := joining{end: first}, map[int32]int{}
	var key []byte
	for i := range matches {
		block, found := blockOf(matches[i])
		if !found {
			j.blocks, matches[i].First, matches[i].End = append(j.blocks, noBlock), 0, 0
			continue
		}
		if _, placed := starts[block]; !placed {
			starts[block], j.distinct, key = j.end, append(j.distinct, block), binary.AppendUvarint(key, uint64(block))
			j.end += len(s.blocks[block])
		}
		j.blocks, matches[i].First, matches[i].End = append(j.blocks, block), starts[block], starts[block]+len(s.blocks[block])
	}
	j.key = string(key)
	return j
}

// features returns a copy of before, followed by the joined blocks.
func (s *space) features(before models.Features, j joining, stimuli *names) *models.Features {
	features := &models.Features{Dimensions: before.Dimensions, Stimuli: append(make([]string, 0, j.end), before.Stimuli...)}
	var points []point
	for _, block := range j.distinct {
		points = append(points, s.blocks[block]...)
	}
	compact := len(s.dimensions) >= models.ManyDimensions && before.Values == nil && !slices.ContainsFunc(points, func(p point) bool { return p.singles == nil })
	// With one block there is one join, so nothing else will read or normalize these rows.
	shared := compact && len(s.blocks) == 1 && before.Singles == nil && areConsecutive(points)
	switch size := j.end * len(s.dimensions); {
	case shared:
		features.Singles = points[0].singles[:size:size]
	case compact:
		features.Singles = append(make([]float32, 0, size), before.Singles...)
	default:
		features.Values = append(make([]float64, 0, size), before.Doubles()...)
	}
	for _, point := range points {
		features.Stimuli = append(features.Stimuli, stimuli.list[point.stimulus])
		if compact && !shared {
			features.Singles = append(features.Singles, point.singles...)
		} else if !compact {
			features.Values = point.appendTo(features.Values)
		}
	}
	return features
}
