package learn

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/param"
)

// space is what the features' ranges say of their dimensions.
type space struct {
	least, ranges []float64
	periods       []float64 // +Inf for a straight dimension
	typical       []float64 // attention, which makes up for a dimension in other units
	span          float64   // the typical range
	unit          float64   // the sensitivity under which that range is a distance of 1
	// order has the dimensions that the learner sees. The rational model has the binary ones first, and none that is constant.
	order  []int
	binary int
}

func (m *Model) newSpace(g *models.Group, named map[string]float64) (space, error) {
	f, dims := g.Features, len(g.Features.Dimensions)
	periods, err := f.Periods(named)
	if err != nil {
		return space{}, err
	}
	if periods != nil && (!m.attends || m == Prototype) {
		return space{}, fmt.Errorf("%s averages positions, so it cannot take periods; give a circular dimension as a sine and a cosine", m.name)
	}
	s := space{least: slices.Clone(f.Row(0)), ranges: slices.Clone(f.Row(0)), periods: slices.Repeat([]float64{math.Inf(1)}, dims), order: models.Indexes(dims)}
	rows := len(f.Stimuli)
	if m == Rational { // whose prior comes from the ranges, and so is part of the fit
		rows -= f.Added
	}
	for row := range rows {
		for k, x := range f.Row(row) {
			s.least[k], s.ranges[k] = min(s.least[k], x), max(s.ranges[k], x)
		}
	}
	floats.Sub(s.ranges, s.least)
	for k, period := range periods {
		if period > 0 {
			s.periods[k], s.ranges[k] = period, min(s.ranges[k], period/2)
		}
	}
	s.typical = slices.Repeat([]float64{1}, dims)
	if m.freeAttention && floats.Sum(s.ranges) > 0 {
		s.typical = param.TypicalAttention(s.ranges)
	}
	s.span = cmp.Or(floats.Dot(s.typical, s.ranges)/floats.Sum(s.typical), 1)
	switch m {
	case SUSTAIN:
		return s, checkUnitCube(g)
	case Rational:
		s.sortByKind(f, rows)
		return s, s.checkBinary(g)
	}
	return s, nil
}

func checkUnitCube(g *models.Group) error {
	for _, item := range g.Items {
		for k, x := range g.Features.Row(item.Probe) {
			if x < 0 || x > 1 {
				return fmt.Errorf("sustain needs features from 0 to 1, and %s is %g for stimulus %s; scale each dimension as (x − min) / (max − min)",
					g.Features.Dimensions[k], x, g.Features.Stimuli[item.Probe])
			}
		}
	}
	return nil
}

func (s *space) sortByKind(f *models.Features, rows int) {
	isContinuous := make([]bool, len(s.ranges))
	for row := range rows {
		for k, x := range f.Row(row) {
			isContinuous[k] = isContinuous[k] || x != s.least[k] && x-s.least[k] != s.ranges[k]
		}
	}
	var binary, continuous []int
	for k, own := range isContinuous {
		switch {
		case own:
			continuous = append(continuous, k)
		case s.ranges[k] > 0:
			binary = append(binary, k)
		}
	}
	s.order, s.binary = append(binary, continuous...), len(binary)
}

// checkBinary refuses a new stimulus with a third value where the fit knew two, to which the rational model gives no probability.
func (s *space) checkBinary(g *models.Group) error {
	const rounding = 1e-6 // the same features may have been loaded in single precision
	for _, item := range g.Items {
		for _, k := range s.order[:s.binary] {
			x := g.Features.At(item.Probe, k)
			if share := (x - s.least[k]) / s.ranges[k]; min(math.Abs(share), math.Abs(share-1)) > rounding {
				return fmt.Errorf("rational was fitted with two values of %s, and stimulus %s has a third, %g; fit it with that stimulus among the features",
					g.Features.Dimensions[k], g.Features.Stimuli[item.Probe], x)
			}
		}
	}
	return nil
}

// place returns a stimulus's coordinate on the ith dimension that the learner sees. It is measured
// from the least, so that float32 loses nothing to an offset.
func (l *likelihood) place(features []float64, i int) float64 {
	k := l.order[i]
	switch x := features[k] - l.least[k]; {
	case l.Model != Rational:
		return math.Mod(x, l.periods[k])
	case i < l.binary:
		return math.Round(x / l.ranges[k])
	default: // the prior's mean is the middle of the range, and its scale a quarter of it
		return 4*x/l.ranges[k] - 2
	}
}
