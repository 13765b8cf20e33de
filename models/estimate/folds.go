package estimate

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/parallel"
)

// Streams of random numbers under one seed.
const (
	startStream = iota + 1
	foldStream
)

// unit is what is held out whole: a stimulus under every memory, or a list.
type unit struct {
	items    []int
	stratum  int
	answered bool
}

// assignFolds returns each item's fold. Units are shuffled and dealt out
// stratum by stratum: by modal response, or by list length and target.
func assignFolds(g *models.Group, counts []float64, folds int, seed int64) ([]int, error) {
	units := findUnits(g, counts)
	answered := 0
	for _, u := range units {
		if u.answered {
			answered++
		}
	}
	if answered < folds {
		return nil, fmt.Errorf("%d folds need at least as many stimuli or lists with answers, and there are %d", folds, answered)
	}
	rand.New(rand.NewPCG(uint64(seed), foldStream)).Shuffle(len(units), func(i, j int) { units[i], units[j] = units[j], units[i] })
	slices.SortStableFunc(units, func(a, b *unit) int { return cmp.Compare(a.stratum, b.stratum) })
	assigned := make([]int, len(g.Items))
	for i, u := range units {
		for _, item := range u.items {
			assigned[item] = i % folds
		}
	}
	return assigned, nil
}

func findUnits(g *models.Group, counts []float64) []*unit {
	units, byStimulus := make([]*unit, 0, len(g.Items)), make(map[string]*unit, len(g.Items))
	for i, item := range g.Items {
		id := g.Features.Stimuli[item.Probe]
		u := byStimulus[id]
		if u == nil || item.Study != nil {
			u = &unit{stratum: -1}
			units, byStimulus[id] = append(units, u), u
		}
		u.items = append(u.items, i)
		if row := counts[i*len(g.Outcomes):][:len(g.Outcomes)]; !u.answered && floats.Sum(row) > 0 {
			u.answered, u.stratum = true, stratum(item, row)
		}
	}
	return units
}

func stratum(item models.Item, counts []float64) int {
	switch {
	case item.Study == nil:
		return floats.MaxIdx(counts)
	case item.Target:
		return 2*len(item.Study) + 1
	}
	return 2 * len(item.Study)
}

// withoutFold returns each member's counts with one fold's items zeroed.
func withoutFold(counts [][]float64, folds [][]int, fold int) [][]float64 {
	training := make([][]float64, len(counts))
	for m := range counts {
		training[m] = slices.Clone(counts[m])
		outcomes := len(counts[m]) / len(folds[m])
		for item, f := range folds[m] {
			if f == fold {
				clear(training[m][item*outcomes:][:outcomes])
			}
		}
	}
	return training
}

// scoreFold predicts one fold's items from fits that did not see them.
func scoreFold(ctx context.Context, trained []*search, folds [][]int, fold int, logP [][]float64) error {
	return parallel.For(ctx, len(trained), func(m int) error {
		var items []int
		for item, f := range folds[m] {
			if f == fold {
				items = append(items, item)
			}
		}
		_, err := trained[m].objective.Score(ctx, trained[m].values(), items, logP[m])
		return err
	})
}
