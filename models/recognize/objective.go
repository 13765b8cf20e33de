package recognize

import (
	"context"
	"errors"
	"math"

	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/recognize/simulator"
)

// objective is NEMO's smoothed loss at a fixed number of draws a list.
type objective struct {
	*fitting
	*answers
	fidelity
	byItem []float64 // the counts
	sparse bool

	means  []float64          // by answered list
	wanted []float64          // lists × criteria: NaN for one that is not needed
	passed []simulator.Slopes // likewise, of the chance of passing
}

func (f *fitting) newObjective(counts []float64, fidelity fidelity) (*objective, error) {
	a, err := f.newAnswers(counts)
	if err != nil {
		return nil, err
	}
	n, values := len(a.lists)*(a.outcomes-1), f.evidenceValues()
	o := &objective{
		fitting: f, answers: a, fidelity: fidelity, byItem: counts, sparse: a.isSparse(f.group.Response),
		means: make([]float64, len(a.lists)), wanted: make([]float64, n), passed: make([]simulator.Slopes, n),
	}
	room := make([]float64, 2*n*values)
	for i := range o.passed {
		o.passed[i] = simulator.Slopes{Above: room[2*i*values:][:values], Mean: room[(2*i+1)*values:][:values]}
	}
	return o, nil
}

// Evaluate implements [estimate.Objective]. The information comes from all the draws: the slopes' noise is
// squared into it, and with a search's few it can be most of what a weak direction seems to have.
func (o *objective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	if need < optimize.Information {
		err := o.evaluateWith(ctx, values, o.draws, need, out)
		out.Rough = out.Rough || o.draws < o.poolSize()
		return err
	}
	if err := o.evaluateWith(ctx, values, o.draws, optimize.Gradient, out); err != nil {
		return err
	}
	return o.evaluateWith(ctx, values, o.poolSize(), need, &optimize.Point{Gradient: make([]float64, o.slots), Curvature: out.Curvature})
}

// evaluateWith takes the probabilities from that many draws a list, and the midpoints from the search's.
func (o *objective) evaluateWith(ctx context.Context, values []float64, draws int, need optimize.Need, out *optimize.Point) error {
	p := o.view(values)
	criteria, err := o.criteria(ctx, p, o.draws)
	if err != nil {
		return err
	}
	return o.evaluateAt(ctx, p, criteria, draws, need, out)
}

func (o *objective) evaluateAt(ctx context.Context, p *parameters, criteria []float64, draws int, need optimize.Need, out *optimize.Point) error {
	lists, pool := o.lists, o.pool()
	observed, cuts := o.sparse && o.squares == 0 && need < optimize.Information, o.outcomes-1
	err := eachList(ctx, len(lists), p, o.free, func(s *simulator.Simulator, i, run int) {
		wanted, counts, chances := o.wanted[i*cuts:][:cuts], o.row(o.counts, i), o.row(o.p, i)
		for j, criterion := range criteriaOf(criteria, lists[i].kind, o.outcomes) {
			wanted[j] = criterion
			if observed && counts[j]+counts[j+1] == 0 {
				wanted[j] = math.NaN()
			}
		}
		var slopes []simulator.Slopes
		if need >= optimize.Gradient {
			slopes = o.passed[i*cuts:][:cuts]
		}
		s.Smooth(chances[:cuts], lists[i].List, pool.Window(run, draws), wanted, o.blur, slopes)
		setIntervals(chances)
	})
	if err != nil {
		return err
	}
	midpointSlopes := o.midpointSlopes()
	for i := range lists {
		if need >= optimize.Gradient {
			o.differentiate(i, p.lapse, midpointSlopes[lists[i].kind])
		}
		o.addLapse(i, p.lapse, o.layout.Slot(o.evidenceValues()))
	}
	return o.evaluate(ctx, need, observed, out)
}

// Gradients implements [estimate.Objective].
func (o *objective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	evaluate := func(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
		return o.evaluateWith(ctx, values, o.poolSize(), need, out)
	}
	if err := o.gradients(ctx, evaluate, values, units, rows); err != nil || !o.midpoints {
		return err
	}
	o.addMidpointPulls(units, rows)
	return nil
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

// differentiate sets the slopes of a list's outcomes by every value but lapse.
func (o *objective) differentiate(list int, lapse float64, midpointSlopes []float64) {
	cuts, first := o.outcomes-1, o.criterionAt(o.lists[list].kind)
	clear(o.slopes[list*o.outcomes*o.slots:][:o.outcomes*o.slots])
	for j, criterion := range o.wanted[list*cuts:][:cuts] {
		if math.IsNaN(criterion) || math.IsInf(criterion, 0) {
			continue
		}
		slopes := &o.passed[list*cuts+j]
		for value, direct := range slopes.Above {
			o.cross(list, j, o.layout.Slot(value), (1-lapse)*(direct+slopes.ByCriterion*midpointSlopes[value]))
		}
		o.cross(list, j, o.layout.Slot(first+j), (1-lapse)*slopes.ByCriterion)
	}
}

// Score implements [estimate.Objective].
func (o *objective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	if err := o.checkResolved(ctx, o.byItem, values); err != nil {
		return 0, err
	}
	p := o.view(values)
	criteria, err := o.reportedCriteria(ctx, p)
	if err != nil {
		return 0, err
	}
	copy(p.criteria, criteria)
	return o.score(ctx, p, items, o.group.Counts, o.options.Seed, logP)
}
