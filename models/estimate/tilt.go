package estimate

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// tiltRadius is how many standard errors the units' weights are moved.
const tiltRadius = 2

// tilt widens Wald's intervals by refitting. Under a wrong model, estimates can move further than the information predicts.
//
// Each refit reweights the sampled units along one direction in which samples differ. A value's moves down,
// and its moves up, are then added in squares. For a linear model, that gives the sandwich interval.
func (l *local) tilt(ctx context.Context, verdicts []*verdict) error {
	units := l.mainUnits()
	directions, err := l.directions(ctx, units)
	if err != nil {
		return err
	}
	centre, err := l.refit(ctx, l.counts, l.x)
	if err != nil {
		return err
	}
	moves := make([][]float64, 2*len(directions))
	err = parallel.For(ctx, len(moves), func(at int) error {
		s, err := l.refit(ctx, reweigh(len(l.counts), units, directions[at/2], tiltRadius*float64(2*(at%2)-1)), centre.x)
		if err == nil {
			moves[at] = s.values()
			floats.Sub(moves[at], centre.values())
		}
		return err
	})
	if err != nil {
		return err
	}
	values := l.values()
	for _, v := range verdicts {
		value, down, up := values[v.index], 0.0, 0.0
		for d := range directions {
			a, b := moves[2*d][v.index], moves[2*d+1][v.index]
			down, up = math.Hypot(down, min(a, b, 0)), math.Hypot(up, max(a, b, 0))
		}
		stretch := 1.0
		if v.doubt == sound {
			stretch = math.Sqrt(v.halfWidth2/v.variance) / tiltRadius
		}
		// A limit that is NaN stays so.
		bounds := l.member.Layout.Entries[v.index].Bounds
		v.ends.Min = min(v.ends.Min, bounds.Clamp(value-stretch*down))
		v.ends.Max = max(v.ends.Max, bounds.Clamp(value+stretch*up))
	}
	return nil
}

// refit descends to the nearest optimum for some counts.
func (l *local) refit(ctx context.Context, counts, from []float64) (*search, error) {
	s, err := newSearch(l.member, l.member.Tilted, counts, l.ridge)
	if err != nil {
		return nil, err
	}
	copy(s.x, from)
	return s, s.descend(ctx, optimize.Settings{Tolerance: 4 * l.tolerance()})
}

// mainUnits returns the sampled units of the kind that adds most to the variances.
func (l *local) mainUnits() []models.Unit {
	lead := 0.0
	for _, s := range l.bowl.columns {
		if s.model > 0 {
			lead += (s.between[stimuli].squares - s.between[people].squares) / s.model
		}
	}
	if l.sample.units[people] == nil || l.sample.units[stimuli] != nil && lead > 0 {
		return l.sample.units[stimuli][0]
	}
	return l.sample.units[people][0]
}

// directions returns the principal axes of the units' whitened gradients. An axis has one number for each unit.
func (l *local) directions(ctx context.Context, units []models.Unit) (axes [][]float64, err error) {
	layout, values, inside, n := l.member.Layout, l.values(), l.bowl.inside, len(units)
	bySlot, gradient, scores := make([]float64, n*layout.Slots()), make([]float64, len(l.x)), make([]float64, len(inside)*n)
	if err := l.objective.Gradients(ctx, values, units, bySlot); err != nil || len(inside) == 0 {
		return nil, err
	}
	for u := range units {
		layout.Pull(l.x, values, bySlot[u*layout.Slots():], gradient)
		for k, i := range inside {
			scores[k*n+u] = gradient[i]
		}
	}
	for k := range inside {
		floats.AddConst(-stat.Mean(scores[k*n:][:n], nil), scores[k*n:][:n])
	}
	l.bowl.factor.whiten(scores, n)
	var svd mat.SVD
	if !svd.Factorize(mat.NewDense(len(inside), n, scores), mat.SVDThinV) {
		return nil, nil
	}
	var right mat.Dense
	svd.VTo(&right)
	for c := range svd.Rank(1e-4) {
		axes = append(axes, mat.Col(nil, c, &right))
	}
	return axes, nil
}

// reweigh returns the counts after a move of the units' weights from 1.
func reweigh(cells int, units []models.Unit, direction []float64, distance float64) []float64 {
	const minWeight = 0.01
	counts := make([]float64, cells)
	for i, u := range units {
		for _, t := range u.Tallies {
			counts[t.Cell] += max(1+distance*direction[i], minWeight) * t.N
		}
	}
	return counts
}
