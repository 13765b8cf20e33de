package resample

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"catdb/models"
)

// Time draws the time of an answer.
func Time(timing models.Timing, outcome int, random *rand.Rand) float64 {
	return timing.Quantile(outcome, max(random.Float64(), 0x1p-53))
}

// WithTimes draws a time for each of a group's answers, which becomes an item of its own. The answers
// keep their people, or else their blocks. sources has the item that each new one asks again.
func WithTimes(g *models.Group, timing func(unit, item int) models.Timing, random *rand.Rand) (timed *models.Group, sources []int) {
	type answer struct {
		question, outcome, unit int
		time                    float64
	}
	timed, k := g.WithCounts(nil), len(g.Outcomes)
	units, kept := g.People, &timed.People
	if units == nil {
		units, kept = g.Blocks, &timed.Blocks
	}
	if units == nil {
		units, kept = g.UnitsOf(make([]int, len(g.Items))), new([]models.Unit)
	}
	var answers []answer
	questions := g.Questions()
	for at, u := range units {
		*kept = append(*kept, models.Unit{ID: u.ID})
		for _, t := range u.Tallies {
			next, _ := slices.BinarySearch(questions, t.Cell/k+1)
			for range int(t.N) {
				answers = append(answers, answer{questions[next-1], t.Cell % k, at, Time(timing(at, t.Cell/k), t.Cell%k, random)})
			}
		}
	}
	slices.SortFunc(answers, func(a, b answer) int { return cmp.Or(a.question-b.question, cmp.Compare(a.time, b.time)) })
	timed.Items, timed.Counts, sources = make([]models.Item, len(answers)), make([]float64, k*len(answers)), make([]int, len(answers))
	for i, a := range answers {
		cell, unit := i*k+a.outcome, &(*kept)[a.unit]
		timed.Items[i], timed.Counts[cell], sources[i] = g.Items[a.question], 1, a.question
		timed.Items[i].Time = a.time
		unit.Tallies = append(unit.Tallies, models.Tally{Cell: cell, N: 1})
	}
	return timed, sources
}
