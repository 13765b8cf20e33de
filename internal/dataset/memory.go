package dataset

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/engine"
	"catdb/schema"
)

// memory is the exemplars or labels, read. It has a block of traces for each partition.
type memory struct {
	parts  partitions
	blocks [][]trace
}

type trace struct {
	stimulus, category int32
	strength           float64
}

func (r *reading) readMemory(ctx context.Context, parts partitions) (*memory, error) {
	m, from := &memory{parts: parts}, parts.of
	if err := from.require(schema.Stimulus, schema.Category); err != nil {
		return nil, err
	}
	expressions := []string{from.id(schema.Stimulus), from.id(schema.Category), "1::DOUBLE"}
	if from.role == schema.Exemplars {
		expressions[2] = from.weight(schema.Strength)
	}
	var uncategorized, weak offenders
	err := from.scan(ctx, expressions, &m.parts, func(chunk *engine.Chunk) error {
		ids, categories, strengths := chunk.Vector(0), chunk.Vector(1), chunk.Vector(2)
		for row := range chunk.Len() {
			part, err := m.parts.place(chunk, row)
			if err != nil {
				return err
			}
			if int(part) == len(m.blocks) {
				m.blocks = append(m.blocks, nil)
			}
			switch strength := strengths.Float(row); {
			case ids.IsNull(row):
				return from.nullIn(schema.Stimulus)
			case categories.IsNull(row):
				uncategorized.add(ids.Text(row))
			case !(strength >= 0) || math.IsInf(strength, 0):
				weak.add(ids.Text(row))
			default:
				m.blocks[part] = append(m.blocks[part], trace{r.stimuli.intern(ids.Bytes(row)), r.outcomes.intern(categories.Bytes(row)), strength})
			}
		}
		return r.budget.spend(chunk.Len()*bytesPerRow, "rows of "+from.String())
	})
	err = cmp.Or(err,
		uncategorized.err(from, "a NULL category for stimulus", "Leave out the stimuli that belong to no category."),
		weak.err(from, "a NULL, negative or infinite strength for stimulus", "A strength is a number from 0 up."))
	if err == nil && len(m.blocks) == 0 {
		err = from.empty()
	}
	return m, err
}

// merge orders each block, and leaves one trace for a stimulus and category.
// Repeated exemplars add up, while a repeated label only says the same again.
func (m *memory) merge(stimulusRanks, categoryRanks []int32) {
	for i, block := range m.blocks {
		slices.SortFunc(block, func(a, b trace) int {
			if a.stimulus != b.stimulus {
				return cmp.Compare(stimulusRanks[a.stimulus], stimulusRanks[b.stimulus])
			}
			return cmp.Or(cmp.Compare(categoryRanks[a.category], categoryRanks[b.category]), cmp.Compare(a.strength, b.strength))
		})
		merged := block[:0]
		for _, next := range block {
			last := len(merged) - 1
			if last < 0 || merged[last].stimulus != next.stimulus || merged[last].category != next.category {
				merged = append(merged, next)
			} else if m.parts.of.role == schema.Exemplars {
				merged[last].strength += next.strength
			}
		}
		m.blocks[i] = merged
	}
}
