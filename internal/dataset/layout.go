package dataset

import (
	"fmt"
	"slices"

	"catdb/models"
)

// layout is what groups with the same match_on values share.
type layout struct {
	features *models.Features
	matches  []Match
	blocks   []int32 // each match's block of the space, or noBlock
	outcomes []string
	ranks    []int32 // of the outcomes, ascending
	memories [][]models.Trace
}

// layoutOf returns the layout of a group's cells.
func (b *builder) layoutOf(cells []int32) (*layout, error) {
	matches := make([]Match, len(cells))
	categories := b.responses.design.categories(cells)
	key := fmt.Append(nil, categories)
	for i, cell := range cells {
		matches[i].Values = project(b.responses.cells.columns, b.responses.cells.values[cell], b.data.MatchOn)
		key = appendKey(key, valuesKey(matches[i].Values))
	}
	if shared, known := b.layouts[string(key)]; known {
		return shared, nil
	}
	l := &layout{matches: matches}
	b.layouts[string(key)] = l
	if err := b.joinFeatures(l); err != nil {
		return nil, err
	}
	if b.memory != nil {
		return l, b.remember(l)
	}
	var ranks []int32
	for outcome, rank := range b.outcomeRanks {
		if categories == nil || slices.Contains(categories, int32(outcome)) {
			ranks = append(ranks, rank)
		}
	}
	b.setOutcomes(l, ranks)
	return l, nil
}

func (b *builder) joinFeatures(l *layout) error {
	joined := b.space.join(0, l.matches, func(match Match) (int32, bool) { return b.space.parts.find(b.data.MatchOn, match.Values) })
	if b.joined[joined.key] == nil {
		// Reading paid for one copy of each block, and only a join can make another.
		if len(joined.distinct) > 1 && len(b.joined) > 0 {
			if err := b.budget.spend(joined.end*len(b.data.Dimensions)*bytesPerValue, "features of all the groups"); err != nil {
				return err
			}
		}
		b.joined[joined.key] = b.space.features(models.Features{Dimensions: b.data.Dimensions}, joined, &b.stimuli)
	}
	l.features, l.blocks = b.joined[joined.key], joined.blocks
	return nil
}

// remember gives each match its memory. The layout's categories are those in any of them.
func (b *builder) remember(l *layout) error {
	blocks := make([][]trace, len(l.matches))
	var ranks []int32
	for i, match := range l.matches {
		if block, found := b.memory.parts.find(b.data.MatchOn, match.Values); found {
			blocks[i] = b.memory.blocks[block]
		}
		if err := b.budget.spend(2*len(blocks[i])*bytesPerRow, "memories of all the groups"); err != nil {
			return err
		}
		for _, trace := range blocks[i] {
			if at, known := slices.BinarySearch(ranks, b.outcomeRanks[trace.category]); !known && trace.strength > 0 {
				ranks = slices.Insert(ranks, at, b.outcomeRanks[trace.category])
			}
		}
	}
	b.setOutcomes(l, ranks)
	l.memories = make([][]models.Trace, len(l.matches))
	for i, block := range blocks {
		rowOf := b.rowFinder(l, &b.unknownTraces)
		l.memories[i] = slices.Grow(l.memories[i], len(block))
		for _, trace := range block {
			if category, _ := l.column(trace.category, b.outcomeRanks); trace.strength > 0 {
				l.memories[i] = append(l.memories[i], models.Trace{Stimulus: rowOf(i, trace.stimulus), Category: category, Strength: trace.strength})
			}
		}
	}
	return nil
}

func (b *builder) setOutcomes(l *layout, ranks []int32) {
	slices.Sort(ranks)
	l.ranks = ranks
	for _, rank := range ranks {
		l.outcomes = append(l.outcomes, b.sortedOutcomes[rank])
	}
}

// column returns an outcome's place among the layout's.
func (l *layout) column(outcome int32, ranks []int32) (int, bool) {
	if len(l.ranks) == len(ranks) {
		return int(ranks[outcome]), true
	}
	return slices.BinarySearch(l.ranks, ranks[outcome])
}

// rowFinder returns the rows of a layout's stimuli, and notes those that have none.
func (b *builder) rowFinder(l *layout, unknown *offenders) rowFinder {
	return func(match int, stimulus int32) int {
		if block := l.blocks[match]; block != noBlock {
			if i, found := b.space.find(block, stimulus, b.stimulusRanks); found {
				return l.matches[match].First + i
			}
		}
		columns := b.space.parts.columns
		unknown.add(b.stimuli.list[stimulus] + describe(columns, project(b.data.MatchOn, l.matches[match].Values, columns)))
		return 0
	}
}
