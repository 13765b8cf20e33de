package recognize

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models/recognize/simulator"
)

// objective is NEMO's smoothed loss at a fixed number of draws a list.
type objective struct {
	*fitting
	*answers
	fidelity
	counts []float64

	means, above []float64 // by answered list
	slopes       []simulator.Slopes
	jacobian     []float64 // lists × slots, each row scaled by the root of its curvature
}

func (f *fitting) newObjective(counts []float64, fidelity fidelity) (*objective, error) {
	a, err := f.newAnswers(counts)
	if err != nil {
		return nil, err
	}
	n, values := len(a.lists), f.evidenceValues()
	o := &objective{
		fitting: f, answers: a, fidelity: fidelity, counts: counts, means: make([]float64, n), above: make([]float64, n),
		slopes: make([]simulator.Slopes, n), jacobian: make([]float64, n*f.layout.Slots()),
	}
	room := make([]float64, 2*n*values)
	for i := range o.slopes {
		o.slopes[i] = simulator.Slopes{Above: room[2*i*values:][:values], Mean: room[(2*i+1)*values:][:values]}
	}
	return o, nil
}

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

// Evaluate implements [estimate.Objective].
func (o *objective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	p, lists, pool := o.view(values), o.lists, o.pool()
	criteria, err := o.criteria(ctx, p, o.draws)
	if err != nil {
		return err
	}
	err = eachList(ctx, len(lists), p, o.free, func(s *simulator.Simulator, i, run int) {
		var slopes *simulator.Slopes
		if need >= optimize.Gradient {
			slopes = &o.slopes[i]
		}
		o.above[i] = s.Smooth(lists[i].List, pool.Window(run, o.draws), criteria[lists[i].kind], o.blur, slopes)
	})
	if err != nil {
		return err
	}
	slots, byValue, midpointSlopes := o.layout.Slots(), make([]float64, len(values)), o.midpointSlopes()
	for i := range lists {
		loss, slope, curvature := o.loss(&lists[i], withLapse(o.above[i], p.lapse))
		if out.Value += loss; need < optimize.Gradient {
			continue
		}
		o.differentiate(byValue, i, p.lapse, midpointSlopes[lists[i].kind])
		row, root := o.jacobian[i*slots:][:slots], math.Sqrt(curvature)
		for value, derivative := range byValue {
			if slot := o.layout.Slot(value); slot >= 0 {
				out.Gradient[slot] += slope * derivative
				row[slot] = root * derivative
			}
		}
	}
	if need < optimize.Curvature {
		return ctx.Err()
	}
	return kernel.AddGram(ctx, kernel.Dense(out.Curvature, slots, slots), kernel.Dense(o.jacobian, len(lists), slots))
}

var errUnresolved = errors.New("the evidence differs from the criterion by less than floating point can hold: " +
	"sensitivity or the weights are too small or too large for the features' units, or the stimuli do not differ")

// checkResolved refuses values at which rounding would decide the answers. A search never moves to such values.
func (f *fitting) checkResolved(ctx context.Context, counts, values []float64) error {
	o, err := f.newObjective(counts, rough)
	if err != nil {
		return err
	}
	var point optimize.Point
	if err := o.Evaluate(ctx, values, optimize.Value, &point); err != nil || !math.IsNaN(point.Value) {
		return err
	}
	return errUnresolved
}

// midpointSlopes returns the derivatives of each length's criterion.
func (o *objective) midpointSlopes() [][]float64 {
	slopes := make([][]float64, len(o.lengths))
	for kind := range slopes {
		slopes[kind] = make([]float64, o.evidenceValues())
	}
	for i, list := range o.lists {
		floats.AddScaled(slopes[list.kind], list.share, o.slopes[i].Mean)
	}
	return slopes
}

// differentiate sets the derivative of a list's P(yes) by every value.
func (o *objective) differentiate(byValue []float64, list int, lapse float64, midpointSlopes []float64) {
	slopes := &o.slopes[list]
	for value, direct := range slopes.Above {
		byValue[value] = (1 - lapse) * (direct + slopes.ByCriterion*midpointSlopes[value])
	}
	rest := byValue[len(slopes.Above):]
	clear(rest)
	rest[0] = 0.5 - o.above[list]
	rest[1+o.lists[list].kind] = (1 - lapse) * slopes.ByCriterion
}

// Score implements [estimate.Objective].
func (o *objective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	const midpointDraws = 1 << 21 // over all the lists
	if err := o.checkResolved(ctx, o.counts, values); err != nil {
		return 0, err
	}
	p := o.view(values)
	criteria, err := o.criteria(ctx, p, powerOfTwo(midpointDraws/float64(len(o.means)), 1024, o.poolSize()))
	if err != nil {
		return 0, err
	}
	copy(p.criteria, criteria)
	return o.score(ctx, p, items, o.group.Counts, o.options.Seed, logP)
}
