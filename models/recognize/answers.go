package recognize

import (
	"fmt"
	"math"

	"catdb/models"
	"catdb/models/recognize/simulator"
)

// answers are the counts that a search fits.
type answers struct {
	lists []answered // shortest first
	// midpoints reports whether any criterion is a midpoint.
	midpoints bool
	// squares, if not 0, makes the loss that multiple of the squared error of the
	// proportions. It brings the loss to the size of a log likelihood, so that
	// the same tolerances serve.
	squares float64
}

// answered is a list with at least one answer.
type answered struct {
	simulator.List
	kind    int // index of its length
	yes, no float64
	// share is the weight of its mean evidence in its length's criterion, or 0
	// if that is no midpoint.
	share float64
}

func (f *fitting) newAnswers(counts []float64) (*answers, error) {
	lures, targets := make([]float64, len(f.lengths)), make([]float64, len(f.lengths))
	totals := map[bool][]float64{false: lures, true: targets}
	for i, item := range f.group.Items {
		totals[item.Target][f.kind[i]] += counts[2*i] + counts[2*i+1]
	}
	a, midpoint := &answers{}, make([]bool, len(f.lengths))
	for kind, e := range f.layout.Entries[f.evidenceValues()+1:] {
		midpoint[kind] = !e.Free && !e.Given
		a.midpoints = a.midpoints || midpoint[kind]
		if err := checkLength(f.lengths[kind], targets[kind], lures[kind], midpoint[kind], f.layout.Slots() > 0); err != nil {
			return nil, err
		}
	}
	total := 0.0
	for _, i := range f.order {
		list := answered{List: f.offsets[i], kind: f.kind[i], yes: counts[2*i+models.Yes], no: counts[2*i+models.No]}
		n := list.yes + list.no
		if n == 0 {
			continue
		}
		if midpoint[list.kind] {
			list.share = n / (2 * totals[f.group.Items[i].Target][list.kind])
		}
		a.lists, total = append(a.lists, list), total+n
	}
	if f.options.Objective == "rmsd" {
		a.squares = 3 * total / float64(len(a.lists))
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

// settle returns the criteria with each midpoint found from the lists' mean evidence.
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

// loss returns a list's part of the loss, its derivative by P(yes), and its
// expected second derivative.
func (a *answers) loss(list *answered, p float64) (loss, slope, curvature float64) {
	n := list.yes + list.no
	if a.squares > 0 {
		miss := p - list.yes/n
		return a.squares * miss * miss, 2 * a.squares * miss, 2 * a.squares
	}
	const resolution = 1e-7 // of a float32 sum; it matters only without lapse
	p = max(resolution, min(1-resolution, p))
	if list.yes > 0 {
		loss -= list.yes * math.Log(p)
	}
	if list.no > 0 {
		loss -= list.no * math.Log(1-p)
	}
	return loss, (n*p - list.yes) / (p * (1 - p)), n / (p * (1 - p))
}
