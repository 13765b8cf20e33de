package estimate

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/param"
)

// This file gives intervals where the loss jumps. An interval is the extent of all the points that a
// likelihood-ratio test does not reject, which need not be of one piece. No curvature comes into it.

// terrain is a loss whose low region is to be charted: one group's, or that of a pool's shared coordinates.
type terrain struct {
	*trail
	axes []optimize.Axis
	best optimize.Candidate
	// size and generations are the effort that goes into one end.
	size, generations int
	// byUnit gives each sampled unit's loss at a point, by kind. It is nil if no units are a sample.
	byUnit  func(ctx context.Context, x []float64) ([2][]unitLoss, error)
	crossed bool
	random  *rand.Rand
}

type unitLoss struct{ answers, loss float64 }

// extent is the search for one value's interval.
type extent struct {
	entry *param.Entry
	value func(x []float64) float64
	// bartlett is the factor by which jumps make the value's likelihood ratio exceed χ².
	bartlett float64
	quantile float64
	ends     [2]optimize.Candidate
}

func newExtent(m *member, index int, value func(x []float64) float64) *extent {
	e := &m.Layout.Entries[index]
	return &extent{entry: e, value: value, bartlett: max(1, m.Bartlett[e.Spec.Name]), quantile: z95}
}

func (e *extent) rise(quantile float64) float64 { return e.bartlett * quantile * quantile / 2 }

func (e *extent) position(x []float64) float64 {
	y, _ := straighten(e.entry.Spec, e.value(x))
	return y
}

// locate sets the ends to the outermost points that have been visited within the region, and returns all their positions.
func (t *terrain) locate(e *extent) []float64 {
	positions, limit := make([]float64, len(t.visited)), t.best.Value+e.rise(e.quantile)
	e.ends = [2]optimize.Candidate{t.best, t.best}
	least := e.position(t.best.X)
	most := least
	for i, c := range t.visited {
		switch positions[i] = e.position(c.X); {
		case c.Value > limit:
		case positions[i] < least:
			e.ends[0], least = c, positions[i]
		case positions[i] > most:
			e.ends[1], most = c, positions[i]
		}
	}
	return positions
}

// chart finds the extents. What is visited for one serves all, so each gets several turns.
func (t *terrain) chart(ctx context.Context, extents []*extent) error {
	turns := 2
	if t.byUnit != nil {
		turns = 3
	}
	for turn := range turns {
		for _, e := range extents {
			if turn > 0 && t.byUnit != nil {
				if err := t.widen(ctx, e); err != nil {
					return err
				}
			}
			for side := range e.ends {
				if err := t.push(ctx, e, side); err != nil {
					return err
				}
			}
		}
	}
	for _, e := range extents {
		t.locate(e)
	}
	return nil
}

// push evolves a population outward. A point outside the region is fined, so that those near its edge still guide the search.
func (t *terrain) push(ctx context.Context, e *extent, side int) error {
	positions, sign, rise := t.locate(e), float64(2*side-1), e.rise(e.quantile)
	if e.value(e.ends[side].X) == e.entry.Bounds.Clamp(math.Inf(int(sign))) {
		return nil
	}
	width := max(e.position(e.ends[1].X)-e.position(e.ends[0].X), 1e-6)
	merit := func(position, loss float64) float64 {
		return -sign*position/width + 2*max(loss-t.best.Value-rise, 0)/rise
	}
	known := make([]optimize.Candidate, len(t.visited))
	for i, c := range t.visited {
		known[i] = optimize.Candidate{X: c.X, Value: merit(positions[i], c.Value)}
	}
	optimize.SortCandidates(known)
	// The best are often alike, so half of the population is drawn afresh around the end.
	population, fresh := slices.Clone(known[:min(len(known), t.size/2)]), around(e.ends[side].X, t.axes, t.size/2+1, t.random)[1:]
	for i := range population {
		population[i].X = slices.Clone(population[i].X)
	}
	merits := func(ctx context.Context, xs [][]float64, values []float64) error {
		err := t.losses(ctx, xs, values)
		for i, x := range xs {
			values[i] = merit(e.position(x), values[i])
		}
		return err
	}
	values := make([]float64, len(fresh))
	if err := merits(ctx, fresh, values); err != nil {
		return err
	}
	for i, x := range fresh {
		population = append(population, optimize.Candidate{X: x, Value: values[i]})
	}
	_, err := optimize.Evolve(ctx, merits, t.axes, population, optimize.Evolution{Generations: t.generations, Least: t.size, Tolerance: 1e-4, Random: t.random})
	return err
}

// widen allows for units that differ. If the model is true, the variance of a point's excess loss is twice that excess. The
// units show what it really is: at the ends, and at the best points beyond them, which may lie past a jump that few units make.
func (t *terrain) widen(ctx context.Context, e *extent) error {
	const rivals = 4 // on each side
	positions := t.locate(e)
	origin, err := t.byUnit(ctx, t.best.X)
	if err != nil {
		return err
	}
	for side, end := range e.ends {
		edge, width := e.position(end.X), e.position(e.ends[1].X)-e.position(e.ends[0].X)
		// Each band of distance from the end has its own best point.
		points := slices.Repeat([]optimize.Candidate{{Value: math.Inf(1)}}, rivals)
		for i, c := range t.visited {
			if beyond := float64(2*side-1) * (positions[i] - edge) / max(width, 1e-6); beyond > 0.1 {
				if band := min(int(math.Log(10*beyond)), rivals-1); c.Value < points[band].Value {
					points[band] = c
				}
			}
		}
		for _, c := range append(points, end) {
			if c.X == nil || c.Value-t.best.Value < e.rise(z95)/4 {
				continue
			}
			own, err := t.byUnit(ctx, c.X)
			if err != nil {
				return err
			}
			if quantile, excess := t.quantile(origin, own); excess <= e.rise(quantile) {
				if &c.X[0] != &end.X[0] { // a rival needs only to be let in
					quantile = min(quantile, 1.01*math.Sqrt(2*excess/e.bartlett))
				}
				e.quantile = max(e.quantile, quantile)
			}
		}
	}
	return nil
}

// quantile returns the number of the model's standard errors that a test of a point may allow, and the point's excess loss.
func (t *terrain) quantile(origin, own [2][]unitLoss) (quantile, excess float64) {
	s := spread{crossed: t.crossed}
	for kind, units := range own {
		if units == nil {
			continue
		}
		var shares models.Shares
		excess = 0
		for i, u := range units {
			shares.Add(u.answers)
			excess += u.loss - origin[kind][i].loss
		}
		s.between[kind].effective = shares.Effective()
		for i, u := range units {
			s.between[kind].add((u.loss - origin[kind][i].loss - shares.Of(u.answers)*excess) / math.Sqrt(shares.Visible(u.answers)))
		}
	}
	if s.model = 2 * excess; !(excess > 0) {
		return z95, excess
	}
	return s.uncertainty().quantile(), excess
}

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
	err = t.chart(ctx, all)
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
			v := &verdict{index: i, profiled: true, ends: param.Range{Min: e.value(e.ends[0].X), Max: e.value(e.ends[1].X)}}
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
