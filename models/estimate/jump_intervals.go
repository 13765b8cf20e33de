package estimate

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/param"
)

// This file applies a [terrain] to the groups of a fit, and to what they share.

// lossByUnit sums the loss of each unit over some searches, at their coordinates.
func lossByUnit(ctx context.Context, searches []*search, sampled sample) (losses [2][]unitLoss, err error) {
	byID := [2]map[int]unitLoss{{}, {}}
	for g, s := range searches {
		logP := make([]float64, len(s.counts))
		if _, err := s.objective.Score(ctx, s.values(), models.Indexes(len(s.member.group.Items)), logP); err != nil {
			return losses, err
		}
		for kind, units := range sampled.units {
			for i := 0; units != nil && i < len(units[g]); i++ {
				u := units[g][i]
				sum := byID[kind][u.ID]
				for _, t := range u.Tallies {
					sum = unitLoss{sum.answers + t.N, sum.loss - t.N*logP[t.Cell]}
				}
				byID[kind][u.ID] = sum
			}
		}
	}
	for kind, sums := range byID {
		for _, id := range slices.Sorted(maps.Keys(sums)) {
			losses[kind] = append(losses[kind], sums[id])
		}
	}
	return losses, nil
}

// valueAt returns what gives one value at any coordinates.
func (s *search) valueAt(index int) func(x []float64) float64 {
	values := s.values()
	return func(x []float64) float64 {
		s.member.Layout.Values(x, values)
		return values[index]
	}
}

// chartOwn finds the extents of a group's values that are not shared, with those that are held.
func (s *search) chartOwn(ctx context.Context, sampled sample) (map[int]*extent, error) {
	best := optimize.Candidate{X: slices.Clone(s.x), Value: s.point.Value}
	defer copy(s.x, best.X)
	t := &terrain{trail: &trail{s.losses, s.trail.visited}, axes: s.axes, best: best, size: 16, generations: 10, crossed: sampled.crossed, random: rand.New(rand.NewPCG(0, profileStream))}
	t.visited = append(t.visited, best)
	if !sampled.isEmpty() {
		t.byUnit = func(ctx context.Context, x []float64) ([2][]unitLoss, error) {
			copy(s.x, x)
			return lossByUnit(ctx, []*search{s}, sampled)
		}
	}
	byIndex, extents := map[int]*extent{}, []*extent(nil)
	for i, e := range s.member.Layout.Entries {
		if e.Free && !s.isHeld(&e) {
			byIndex[i] = newExtent(s.member, i, s.valueAt(i))
			extents = append(extents, byIndex[i])
		}
	}
	return byIndex, t.chart(ctx, extents)
}

// isHeld reports whether an entry is shared with other groups, which hold its coordinates.
func (s *search) isHeld(e *param.Entry) bool {
	for i, c := range s.member.Layout.Coordinates {
		if c.Entry.Spec == e.Spec && e.Shared && s.axes[i].Min == s.axes[i].Max {
			return true
		}
	}
	return false
}

// chart finds the extents of the shared values, and returns every group's values at each end of them. It leaves the groups as they were.
func (p *sharing) chart(ctx context.Context, whole sample) (extents map[sharedValue]*extent, atEnds [][][]float64, err error) {
	best, points := optimize.Candidate{X: make([]float64, len(p.axes))}, make([]*optimize.Point, len(p.searches))
	extents = map[sharedValue]*extent{}
	var all []*extent
	for g, s := range p.searches {
		best.Value, points[g] = best.Value+s.point.Value, s.point
		for _, l := range p.links[g] {
			best.X[l.shared] = s.x[l.own]
		}
		for i := range s.member.Layout.Entries {
			if e := &s.member.Layout.Entries[i]; e.Free && e.Shared && extents[sharedValueOf(e, s.member.group)] == nil {
				value := s.valueAt(i)
				all = append(all, newExtent(s.member, i, func(x []float64) float64 { return value(p.pin(g, x).x) }))
				extents[sharedValueOf(e, s.member.group)] = all[len(all)-1]
			}
		}
	}
	p.anchor()
	p.least = math.Inf(-1) // so that the anchors stay
	refit := func(ctx context.Context, x []float64) error { return p.losses(ctx, [][]float64{x}, []float64{0}) }
	t := &terrain{trail: &trail{p.losses, []optimize.Candidate{best}}, axes: p.axes, best: best, size: 8, generations: 1 + len(p.axes), crossed: whole.crossed, random: rand.New(rand.NewPCG(0, profileStream))}
	if !whole.isEmpty() {
		t.byUnit = func(ctx context.Context, x []float64) ([2][]unitLoss, error) {
			if err := refit(ctx, x); err != nil {
				return [2][]unitLoss{}, err
			}
			return lossByUnit(ctx, p.searches, whole)
		}
	}
	if err = t.chart(ctx, all); err == nil {
		err = p.lookBeyond(ctx, t, all)
	}
	atEnds = make([][][]float64, len(p.searches))
	for i := 0; i < 2*len(all) && err == nil; i++ {
		err = refit(ctx, all[i/2].ends[i%2].X)
		for g, s := range p.searches {
			atEnds[g] = append(atEnds[g], s.values())
		}
	}
	for _, e := range all { // whose functions move the groups
		limits := [2]float64{e.value(e.ends[0].X), e.value(e.ends[1].X)}
		e.ends, e.value = [2]optimize.Candidate{{X: limits[:1]}, {X: limits[1:]}}, func(x []float64) float64 { return x[0] }
	}
	for g := range p.searches {
		p.pin(g, best.X).point = points[g]
	}
	return extents, atEnds, err
}

// lookBeyond runs every group's whole search at some points past each end, since the quick refits may have missed a branch.
func (p *sharing) lookBeyond(ctx context.Context, t *terrain, extents []*extent) error {
	anchors := p.anchors
	for _, s := range p.searches {
		defer func(own *trail) { s.trail = own }(s.trail)
	}
	for _, e := range extents {
		for _, end := range e.ends {
			inner := math.Inf(1) // the loss at the last point
			for _, factor := range []float64{1.15, 1.5, 2, 3, 5} {
				x := slices.Clone(end.X)
				for i, a := range p.axes {
					x[i] = max(a.Min, min(a.Max, t.best.X[i]+factor*(x[i]-t.best.X[i])))
				}
				loss, err := p.reexplore(ctx, x, models.Options{})
				p.anchors = anchors
				if errors.Is(err, errImpossible) {
					break
				}
				if err != nil {
					return err
				}
				// The edge lies somewhere past a point that is within, so the interval goes on to the next.
				t.visited = append(t.visited, optimize.Candidate{X: x, Value: min(loss, inner)})
				inner = loss
			}
		}
	}
	for _, e := range extents {
		t.locate(e)
	}
	return nil
}

// addExtents gives intervals, and no standard errors.
func addExtents(ctx context.Context, fitted []*search) error {
	groups := make([]*models.Group, len(fitted))
	for g, s := range fitted {
		groups[g] = s.member.group
	}
	whole, atEnds := findSample(groups), make([][][]float64, len(fitted))
	var shared map[sharedValue]*extent
	if p := newSharing(fitted); len(fitted) > 1 && len(p.axes) > 0 {
		var err error
		if shared, atEnds, err = p.chart(ctx, whole); err != nil {
			return err
		}
	}
	return parallel.For(ctx, len(fitted), func(g int) error {
		l := &local{search: fitted[g], sample: whole.within(g)}
		own, err := l.chartOwn(ctx, l.sample)
		if err != nil {
			return err
		}
		if shared != nil {
			l.sample = whole
		}
		var verdicts []*verdict
		for i, value := range l.values() {
			entry, e := &l.member.Layout.Entries[i], own[i]
			if !entry.Free {
				continue
			}
			if e == nil {
				e = shared[sharedValueOf(entry, groups[g])]
			}
			v := &verdict{index: i, method: "extent", ends: param.Range{Min: e.value(e.ends[0].X), Max: e.value(e.ends[1].X)}}
			if v.variance = math.NaN(); own[i] != nil {
				v.ends = allowForShared(entry, value, v.ends, atEnds[g], i)
			}
			switch near := 1e-9 * math.Abs(value); {
			case v.ends.Min <= entry.Bounds.Min && v.ends.Max >= entry.Bounds.Max:
				v.doubt = unidentified
			case value-entry.Bounds.Min <= near || entry.Bounds.Max-value <= near:
				v.doubt = onBound
			}
			verdicts = append(verdicts, v)
		}
		l.record(verdicts)
		return nil
	})
}

// allowForShared adds, as an independent error, how far a value moves when the shared ones go to their ends.
func allowForShared(e *param.Entry, value float64, ends param.Range, atEnds [][]float64, index int) param.Range {
	if atEnds == nil {
		return ends
	}
	scale := func(value float64) float64 {
		y, _ := straighten(e.Spec, value)
		return y
	}
	down, up := 0.0, 0.0
	for _, values := range atEnds {
		down, up = max(down, scale(value)-scale(values[index])), max(up, scale(values[index])-scale(value))
	}
	down, up = math.Hypot(down, scale(value)-scale(ends.Min)), math.Hypot(up, scale(ends.Max)-scale(value))
	return param.Range{
		Min: min(ends.Min, e.Bounds.Clamp(unstraighten(e.Spec, scale(value)-down))),
		Max: max(ends.Max, e.Bounds.Clamp(unstraighten(e.Spec, scale(value)+up))),
	}
}
