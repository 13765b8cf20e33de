package recognize

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/recognize/simulator"
)

// answers are the counts that a search fits.
type answers struct {
	lists []answered // shortest first
	table            // with a row for each list
	// midpoints reports whether any criterion is a midpoint.
	midpoints bool
}

// answered is a list with at least one answer.
type answered struct {
	simulator.List
	kind  int // index of its length
	class int // of its length, and whether it is a target
	// share is the weight of its mean evidence in its length's criterion, or 0
	// if that is no midpoint.
	share float64
}

func (f *fitting) newAnswers(counts []float64) (*answers, error) {
	k := len(f.group.Outcomes)
	classOf := func(item int) int {
		if f.group.Items[item].Target {
			return 2*f.kind[item] + target
		}
		return 2*f.kind[item] + lure
	}
	byClass := totals(f.group, counts, 2*len(f.lengths), classOf)
	a, midpoint := &answers{}, make([]bool, len(f.lengths))
	for kind, length := range f.lengths {
		midpoint[kind] = math.IsNaN(f.layout.Entries[f.criterionAt(kind)].Value)
		a.midpoints = a.midpoints || midpoint[kind]
		if err := checkLength(length, floats.Sum(byClass[2*kind+target]), floats.Sum(byClass[2*kind+lure]), midpoint[kind], f.layout.Slots() > 0); err != nil {
			return nil, err
		}
	}
	rowOf, rows := make([]int, len(f.order)), []float64(nil)
	for _, i := range f.order {
		list, n := answered{List: f.offsets[i], kind: f.kind[i], class: classOf(i)}, floats.Sum(counts[i*k:][:k])
		if n == 0 {
			continue
		}
		if midpoint[list.kind] {
			list.share = n / (2 * floats.Sum(byClass[classOf(i)]))
		}
		rowOf[i], rows, a.lists = len(a.lists), append(rows, counts[i*k:][:k]...), append(a.lists, list)
	}
	a.table = newTable(k, f.layout.Slots(), rowOf, rows)
	a.floor = 1e-7 // the resolution of a float32 sum; it matters only without lapse
	if f.options.Objective == models.RMSD {
		a.squares = estimate.NewSquares(counts, k)
	}
	return a, nil
}

func checkLength(length int, targets, lures float64, midpoint, estimated bool) error {
	const lacking = `lists of length %d have no %s, so their criterion has no midpoint; fix it in params, or use {"criterion": "free"}`
	switch {
	case targets+lures == 0 && (midpoint || estimated):
		return fmt.Errorf("lists of length %d have no answers to fit", length)
	case midpoint && targets == 0:
		return fmt.Errorf(lacking, length, "targets")
	case midpoint && lures == 0:
		return fmt.Errorf(lacking, length, "lures")
	}
	return nil
}

// settle returns the criteria with each midpoint found from the lists' mean evidence. Only yes and no have midpoints.
func (a *answers) settle(criteria []float64, mean func(list int) float64) []float64 {
	settled := make([]float64, len(criteria))
	for kind, criterion := range criteria {
		if !math.IsNaN(criterion) {
			settled[kind] = criterion
		}
	}
	for i := range a.lists {
		if list := &a.lists[i]; list.share > 0 {
			settled[list.kind] += list.share * mean(i)
		}
	}
	return settled
}

// criteriaOf returns those of one length of list, out of all.
func criteriaOf(all []float64, kind, outcomes int) []float64 {
	return all[kind*(outcomes-1):][:outcomes-1]
}

// setIntervals turns the chance of passing each criterion, at the start of p, into that of each outcome.
func setIntervals(p []float64) {
	above := 1.0
	p[len(p)-1] = 0
	for j, passed := range p {
		p[j], above = above-passed, passed
	}
}

// setShares sets the share of draws that gives each outcome.
func setShares(p []float64, evidence simulator.Sample, criteria []float64) {
	for j, criterion := range criteria {
		p[j] = evidence.Above(criterion)
	}
	setIntervals(p)
}
