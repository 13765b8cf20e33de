package learn

import (
	"context"
	"errors"
	"math"
	"slices"

	"catdb/models/estimate"
	"catdb/models/param"
)

var errOscillates = errors.New("wherever params allows, learning oscillates or an answer is impossible; allow a lower learning_rate, a higher sensitivity, or a lapse")

// manyNodes is the number from which ALCOVE's steps must be so small that its likelihood has few narrow optima.
const manyNodes = 200

// Plan implements [estimate.Planner].
func (l *likelihood) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	problem := estimate.DefaultProblem(layout)
	problem.Objective = func(counts []float64) (estimate.Objective, error) {
		return newObjective(l.exact(), layout, counts), nil
	}
	problem.Tolerance, problem.Branched = 1e-5, true
	switch l.Model {
	case ALCOVE:
		problem.Screen, problem.Starts, problem.Kinks = 1024, 24, true
		if !slices.ContainsFunc(l.exact().sequences, func(s sequence[float64]) bool { return s.nodes < manyNodes }) {
			problem.Screen, problem.Starts = 256, 10
		}
	case ALCOVERatio: // whose attention turns so sharply that slopes are no guide
		problem.Screen, problem.Starts, problem.Jumps, problem.Tolerance = 30720, 40, true, 1e-4
	case GCM:
		problem.Screen, problem.Starts = 128, 8
	case Prototype:
		problem.Screen, problem.Starts = 1024, 96
	case SUSTAIN:
		problem.Screen, problem.Starts, problem.Jumps, problem.Tolerance = 640, 4, true, 1e-4
	case Rational:
		problem.Screen, problem.Starts, problem.Jumps, problem.Tolerance = 128, 1, true, 1e-4
		if l.binary < len(l.order) { // a continuous dimension cuts the likelihood into far more pieces
			problem.Screen, problem.Starts = 1024, 8
		}
	}
	if l.Model == ALCOVE || l.Model == ALCOVERatio {
		problem.Infeasible = errOscillates
	}
	problem.Bartlett = map[string]float64{}
	for _, spec := range l.specs {
		problem.Bartlett[spec.Name] = l.widening
	}
	if l.canConcentrate(layout) {
		problem.Gain = l.gain
	}
	if l.fitsSingle(layout) {
		problem.Single = func(counts []float64) (estimate.Objective, error) {
			return newObjective(l.rough(), layout, counts), nil
		}
	}
	return problem, nil
}

// fitsSingle reports whether float32 can hold the powers of distances, and has the precision to tell which cluster wins.
func (l *likelihood) fitsSingle(layout *param.Layout) bool {
	if l.jumps {
		return false
	}
	exponent := 1.0
	for _, name := range []string{shape, metric} {
		e := layout.Entries[l.at(name)]
		if exponent = max(exponent, e.Value); e.Free {
			exponent = max(exponent, e.Bounds.Max)
		}
	}
	widest := 0.0
	for _, own := range l.ranges {
		widest = max(widest, own)
	}
	return exponent*(3+max(math.Abs(math.Log(l.span)), math.Abs(math.Log(widest)))) < 30
}
