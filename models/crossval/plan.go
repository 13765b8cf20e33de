// Package crossval deals answers into folds, and predicts each fold from a fit to the others.
//
// A fold's fit is an ordinary one, of groups that lack the fold's answers. So nothing
// computed from those answers can reach their prediction, whatever the model.
package crossval

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"catdb/models"
)

// Plan is one group's units, dealt into folds.
type Plan [][]models.Unit

const stream = 2

// Deal returns a plan for each group, given its units. Units with one ID share a fold in all
// the groups. They are shuffled and dealt out in strata, which no answer affects: the first
// group that has them, and a list's length and target. It returns nil for fewer units than folds.
func Deal(groups []*models.Group, units [][]models.Unit, folds int, seed int64) []Plan {
	type card struct{ id, group, kind int }
	var cards []card
	foldOf := map[int]int{}
	for i, own := range units {
		for _, u := range own {
			if _, seen := foldOf[u.ID]; !seen {
				cards, foldOf[u.ID] = append(cards, card{u.ID, i, kindOf(groups[i], u)}), 0
			}
		}
	}
	if len(cards) < folds {
		return nil
	}
	slices.SortFunc(cards, func(a, b card) int { return cmp.Compare(a.id, b.id) })
	rand.New(rand.NewPCG(uint64(seed), stream)).Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
	slices.SortStableFunc(cards, func(a, b card) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.kind, b.kind)) })
	for i, c := range cards {
		foldOf[c.id] = i % folds
	}
	plans := make([]Plan, len(units))
	for i, own := range units {
		plans[i] = make(Plan, folds)
		for _, u := range own {
			plans[i][foldOf[u.ID]] = append(plans[i][foldOf[u.ID]], u)
		}
	}
	return plans
}

// kindOf tells lists apart by length and target. Units rise by cell, so the first is that of their first item.
func kindOf(g *models.Group, u models.Unit) int {
	item := g.Items[u.Tallies[0].Cell/len(g.Outcomes)]
	if item.Target {
		return 2*len(item.Study) + 1
	}
	return 2 * len(item.Study)
}

// Default deals the groups' blocks if they have any, and otherwise their stimuli or lists, or a learner's own units.
func Default(groups []*models.Group, folds int, seed int64) ([]Plan, error) {
	units, what := make([][]models.Unit, len(groups)), "values of fold_by"
	for i, g := range groups {
		units[i] = g.Blocks
	}
	switch {
	case groups[0].Blocks != nil:
	case groups[0].Sequences != nil:
		units, what = learnerUnits(groups, folds), "trials"
	default:
		units, what = models.Stimuli(groups...), "distinct stimuli or lists"
		if first := groups[0]; models.CountUnits(units...) < folds && first.Features.Discrete(first.Shown()) {
			units = models.StimuliByID(groups...)
		}
	}
	if plans := Deal(groups, units, folds, seed); plans != nil {
		return plans, nil
	}
	return nil, fmt.Errorf("%d folds need at least as many %s with answers, and there are %d", folds, what, models.CountUnits(units...))
}

// learnerUnits are the largest of which every group has one for each fold: people, sequences or trials.
// A learner predicts from the feedback alone, so a held-out response reaches no other trial's prediction.
func learnerUnits(groups []*models.Group, folds int) [][]models.Unit {
	for _, units := range [][][]models.Unit{models.People(groups...), models.Sequences(groups...)} {
		if !slices.ContainsFunc(units, func(own []models.Unit) bool { return len(own) < folds }) {
			return units
		}
	}
	trials, next := make([][]models.Unit, len(groups)), 0
	for i, g := range groups {
		ids := make([]int, len(g.Items))
		for item := range ids {
			ids[item] = next + item
		}
		trials[i], next = g.UnitsOf(ids), next+len(ids)
	}
	return trials
}

// Without returns the group less one fold's answers.
func (p Plan) Without(g *models.Group, fold int) *models.Group {
	training := g.WithCounts(slices.Clone(g.Counts))
	for _, u := range p[fold] {
		for _, t := range u.Tallies {
			training.Counts[t.Cell] -= t.N
		}
	}
	training.HeldOut = p.items(fold, len(g.Outcomes))
	if g.Blocks != nil {
		training.Blocks = slices.Concat(slices.Delete(slices.Clone(p), fold, fold+1)...)
	}
	return training
}

func (p Plan) items(fold, outcomes int) (items []int) {
	for _, u := range p[fold] {
		for _, t := range u.Tallies {
			items = append(items, t.Cell/outcomes)
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}

// Rows returns one fold's answers, by rising item, with no predictions yet.
func (p Plan) Rows(fold, outcomes int) (rows models.Rows) {
	rows.Items = p.items(fold, outcomes)
	rows.Counts = make([]float64, len(rows.Items)*outcomes)
	for _, u := range p[fold] {
		for _, t := range u.Tallies {
			row, _ := slices.BinarySearch(rows.Items, t.Cell/outcomes)
			rows.Counts[row*outcomes+t.Cell%outcomes] += t.N
		}
	}
	return rows
}

// Equal reports whether two plans for a group hold out the same answers.
func (p Plan) Equal(other Plan, outcomes int) bool {
	same := len(p) == len(other)
	for fold := 0; same && fold < len(p); fold++ {
		a, b := p.Rows(fold, outcomes), other.Rows(fold, outcomes)
		same = slices.Equal(a.Items, b.Items) && slices.Equal(a.Counts, b.Counts)
	}
	return same
}
