package recognize

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/recognize/simulator"
)

// criteria returns each length's criterion, with midpoints from that many draws a list.
func (o *objective) criteria(ctx context.Context, p *parameters, draws int) ([]float64, error) {
	if !o.midpoints {
		return p.criteria, nil
	}
	pool := o.pool()
	err := eachList(ctx, len(o.means), p, o.free, func(s *simulator.Simulator, i, run int) {
		o.means[i] = s.Evidence(o.lists[i].List, pool.Window(run, draws)).Mean()
	})
	return o.settle(p.criteria, func(i int) float64 { return o.means[i] }), err
}

// midpointSlopes returns the derivatives of each length's criterion.
func (o *objective) midpointSlopes() [][]float64 {
	slopes := make([][]float64, len(o.lengths))
	for kind := range slopes {
		slopes[kind] = make([]float64, o.evidenceValues())
	}
	for i := 0; i < len(o.lists) && o.midpoints; i++ {
		floats.AddScaled(slopes[o.lists[i].kind], o.lists[i].share, o.passed[i].Mean)
	}
	return slopes
}

// reportedCriteria finds the midpoints from many draws. But where evidence piles up at a midpoint, the answers
// hang on digits that no draws fix, and only the midpoint that the search fitted with belongs to its values.
func (o *objective) reportedCriteria(ctx context.Context, p *parameters) ([]float64, error) {
	const midpointDraws = 1 << 21 // over all the lists
	const slack = 1               // in nll
	draws := powerOfTwo(midpointDraws/float64(len(o.means)), 1024, o.poolSize())
	precise, err := o.criteria(ctx, p, max(draws, o.draws))
	if err != nil || !o.midpoints || draws <= o.draws || o.layout.Slots() == 0 {
		return precise, err
	}
	own, err := o.criteria(ctx, p, o.draws)
	if err != nil {
		return nil, err
	}
	var withOwn, withPrecise optimize.Point
	err = errors.Join(o.evaluateAt(ctx, p, own, o.draws, optimize.Value, &withOwn), o.evaluateAt(ctx, p, precise, o.draws, optimize.Value, &withPrecise))
	if withPrecise.Value > withOwn.Value+slack {
		return own, err
	}
	return precise, err
}

// addMidpointPulls adds what the units do to the gradient by moving the midpoints, which come from the
// same sample of lists (Murphy & Topel, 1985). The slopes must be set.
func (o *objective) addMidpointPulls(units []models.Unit, rows []float64) {
	byClass := make([]float64, 2*len(o.lengths))      // the mean evidence
	shared := make([]float64, len(o.lengths)*o.slots) // the information between each criterion and the slots
	for i, list := range o.lists {
		byClass[list.class] += 2 * list.share * o.means[i]
		p := o.row(o.p, i)
		weight := floats.Sum(o.row(o.counts, i)) * o.passed[i].ByCriterion / max(p[models.No]*p[models.Yes], o.floor)
		floats.AddScaled(shared[list.kind*o.slots:][:o.slots], weight, o.slopesOf(i, models.Yes))
	}
	for unit, u := range units {
		for _, tally := range u.Tallies {
			i := o.rowOf[tally.Cell/o.outcomes]
			list := &o.lists[i]
			pull := tally.N / floats.Sum(o.row(o.counts, i)) * list.share * (o.means[i] - byClass[list.class])
			floats.AddScaled(rows[unit*o.slots:][:o.slots], pull, shared[list.kind*o.slots:][:o.slots])
		}
	}
}
