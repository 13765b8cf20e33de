package papers

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// Grating is a stimulus of the 2002 paper.
type Grating struct {
	ID                          string
	Vertical, Horizontal, Phase float64 // f, g and φ
}

// List is one kind of trial.
type List struct {
	Study   []string
	Probe   string
	Target  bool
	Answers int
	// Line and Type name the cells of experiment 2.
	Line, Type string
}

// Design is the stimuli and lists of an experiment.
type Design struct {
	Gratings []Grating
	Lists    []List
}

// Experiment returns a design made by the rules of experiment 1 or 2. The paper does not print its own lists.
func Experiment(number int, seed int64) (Design, error) {
	random := rand.New(rand.NewPCG(uint64(seed), uint64(number)))
	switch number {
	case 1:
		return firstExperiment(random), nil
	case 2:
		return secondExperiment(random), nil
	}
	return Design{}, fmt.Errorf("the paper has experiments 1 and 2, not %d", number)
}

func firstExperiment(random *rand.Rand) (d Design) {
	for _, f := range []float64{0.4, 0.8, 1.2} {
		for _, g := range []float64{0.4, 0.8, 1.2} {
			for _, phase := range []float64{0, math.Pi / 4, math.Pi / 2} {
				d.Gratings = append(d.Gratings, Grating{fmt.Sprintf("g%02d", len(d.Gratings)+1), f, g, phase})
			}
		}
	}
	// 355 in all. Only 27 target lists of one item exist.
	for shorter, count := range []int{54, 100, 100, 101} {
		length, seen := shorter+1, map[string]bool{}
		for len(seen) < count {
			var items []string
			for _, i := range random.Perm(len(d.Gratings))[:length+1] {
				items = append(items, d.Gratings[i].ID)
			}
			list := List{Study: items[:length], Probe: items[length], Target: len(seen)%2 == 0, Answers: 45}
			if list.Target {
				list.Probe = items[len(seen)/2%length] // each position in turn
			}
			if key := fmt.Sprint(list.Study, list.Probe); !seen[key] {
				seen[key] = true
				d.Lists = append(d.Lists, list)
			}
		}
	}
	return d
}

// Experiment 2 measures positions along a line in units of the near spacing.
var (
	nearSpacing = [3]float64{0.38, 0.21, 0.25}
	lines       = []struct {
		name      string
		direction [3]float64
	}{
		{"f", [3]float64{1, 0, 0}}, {"g", [3]float64{0, 1, 0}}, {"phase", [3]float64{0, 0, 1}},
		{"f+g+phase", [3]float64{1, 1, 1}}, {"f+g-phase", [3]float64{1, 1, -1}},
		{"f-g+phase", [3]float64{1, -1, 1}}, {"f-g-phase", [3]float64{1, -1, -1}},
	}
	// A lure lies beyond its item, away from the other one.
	probes = []struct {
		name   string
		item   int
		beyond float64
	}{
		{"target 1", 0, 0}, {"target 2", 1, 0},
		{"lure near 1", 0, 1}, {"lure near 2", 1, 1}, {"lure far 1", 0, 2}, {"lure far 2", 1, 2},
	}
)

const (
	centre       = 1.97
	jitter       = 0.09
	lureAnswers  = 30
	targetFactor = 2 // which makes half of the trials targets
)

func secondExperiment(random *rand.Rand) (d Design) {
	for _, line := range lines {
		norm := math.Sqrt(float64(len(slices.DeleteFunc(slices.Clone(line.direction[:]), func(x float64) bool { return x == 0 }))))
		for spacing, spacingName := range []string{"near", "far"} {
			for _, probe := range probes {
				var middle [3]float64
				for k := range middle {
					middle[k] = centre + jitter*random.NormFloat64()
				}
				place := func(role string, position float64) string {
					at := func(k int) float64 { return middle[k] + position*line.direction[k]/norm*nearSpacing[k] }
					id := fmt.Sprintf("list%02d%s", len(d.Lists)+1, role)
					d.Gratings = append(d.Gratings, Grating{id, at(0), at(1), at(2)})
					return id
				}
				half := float64(spacing+1) / 2
				list := List{Study: []string{place("a", -half), place("b", half)}, Line: line.name, Type: spacingName + " items, " + probe.name}
				if list.Target = probe.beyond == 0; list.Target {
					list.Probe, list.Answers = list.Study[probe.item], targetFactor*lureAnswers
				} else {
					list.Probe, list.Answers = place("p", float64(2*probe.item-1)*(half+probe.beyond)), lureAnswers
				}
				d.Lists = append(d.Lists, list)
			}
		}
	}
	return d
}
