package estimate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/optimize"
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
			if quantile, excess := excessQuantile(origin, own, t.crossed); excess <= e.rise(quantile) {
				if &c.X[0] != &end.X[0] { // a rival needs only to be let in
					quantile = min(quantile, 1.01*math.Sqrt(2*excess/e.bartlett))
				}
				e.quantile = max(e.quantile, quantile)
			}
		}
	}
	return nil
}

// excessQuantile returns the number of the model's standard errors that a test of a point may allow, and the point's excess loss.
func excessQuantile(origin, own [2][]unitLoss, crossed bool) (quantile, excess float64) {
	s := spread{crossed: crossed}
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
