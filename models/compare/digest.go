package compare

import (
	"hash/maphash"
	"math"

	"catdb/models"
)

// A digest of answers is linear in their counts, so it is the same however they are grouped.

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

// cellKeys identifies each cell of a group by its outcome and time, and by its item's stimuli under some description.
func cellKeys(g *models.Group, describe func(item models.Item, row int) uint64) []uint64 {
	keys, outcomes := make([]uint64, 0, len(g.Counts)), make([]uint64, len(g.Outcomes))
	for c, name := range g.Outcomes {
		outcomes[c] = maphash.String(seed, name) | 1
	}
	for _, item := range g.Items {
		key := describe(item, item.Probe)
		for _, row := range item.Study {
			key = mix(key, describe(item, row))
		}
		if item.Time != 0 {
			key = mix(key, math.Float64bits(item.Time))
		}
		for _, outcome := range outcomes {
			keys = append(keys, key*outcome)
		}
	}
	return keys
}

func keysByID(g *models.Group) []uint64 {
	return cellKeys(g, func(_ models.Item, row int) uint64 { return maphash.String(seed, g.Features.Stimuli[row]) })
}

// countScale makes whole numbers of fractional counts.
const countScale = 1 << 20

func digestOf(counts []float64, keys []uint64) (digest uint64) {
	for cell, n := range counts {
		digest += uint64(math.Round(n*countScale)) * keys[cell]
	}
	return digest
}

// Digest is equal for the same answers to the same questions.
func Digest(groups ...*models.Group) (digest uint64) {
	for _, g := range groups {
		digest += digestOf(g.Counts, keysByID(g))
	}
	return digest
}

// unitsDigest is equal where the same units gave the same answers. It is 0 for no units.
func unitsDigest(groups []*models.Group, of func(*models.Group) []models.Unit) (digest uint64) {
	for _, g := range groups {
		if of(g) == nil {
			continue
		}
		keys := keysByID(g)
		for _, u := range of(g) {
			id := mix(uint64(u.ID), 0) | 1
			for _, t := range u.Tallies {
				digest += uint64(int64(t.N)) * keys[t.Cell] * id
			}
		}
	}
	return digest
}

func peopleOf(g *models.Group) []models.Unit { return g.People }
func blocksOf(g *models.Group) []models.Unit { return g.Blocks }

// findSituations gives each group a number that is equal for answers given to the same features, with the same memory.
func (f *entry) findSituations() (situations []uint64) {
	known := map[*models.Trace]uint64{}
	for _, g := range f.Groups {
		memories := make([]uint64, max(len(g.Memories), 1))
		for m, traces := range g.Memories {
			if len(traces) == 0 {
				continue
			}
			if _, seen := known[&traces[0]]; !seen {
				known[&traces[0]] = memoryKey(g, traces)
			}
			memories[m] = known[&traces[0]]
		}
		keys := cellKeys(g, func(item models.Item, row int) uint64 {
			return mix(g.Features.HashRow(seed, row), memories[min(item.Memory, len(memories)-1)])
		})
		addHistories(keys, g)
		situations = append(situations, digestOf(g.Counts, keys))
	}
	return situations
}

// addHistories makes a learner's keys depend on all that it was taught before.
func addHistories(keys []uint64, g *models.Group) {
	k := len(g.Outcomes)
	for _, s := range g.Sequences {
		history := uint64(0)
		for item := s.First; item < s.End; item++ {
			own, taught := keys[item*k:][:k], history
			if feedback := g.Items[item].Feedback; feedback != models.NoFeedback {
				taught = mix(history, own[feedback])
			}
			for c := range own {
				own[c] = mix(history, own[c])
			}
			history = taught
		}
	}
}

func memoryKey(g *models.Group, traces []models.Trace) uint64 {
	key := maphash.Comparable(seed, [2]bool{g.SelfMatch, g.TwinsOut})
	for _, t := range traces {
		key += mix(mix(g.Features.HashRow(seed, t.Stimulus), maphash.String(seed, g.Outcomes[t.Category])), maphash.Comparable(seed, t.Strength))
	}
	return key
}
