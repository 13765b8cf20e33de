package optimize

import (
	"context"
	"math"
)

const (
	maxScoringSteps = 400
	minDamping      = 1e-9
	// maxUpdates is how many secant updates a curvature gets before a fresh one.
	maxUpdates = 12
)

// score is Fisher scoring with Levenberg-Marquardt damping.
func (m *Minimizer) score(ctx context.Context, x []float64, s Settings) (Status, error) {
	if finite, err := m.begin(ctx, x, s); err != nil || !finite {
		return NotFinite, err
	}
	q := &m.model
	damping, firstPromise, updates, rejected := minDamping, 0.0, 0, false
	for range maxScoringSteps {
		promise, err := q.solve(ctx, m.axes, x, m.here.Gradient, damping)
		if err != nil {
			return Stalled, err
		}
		if !rejected {
			firstPromise = promise
		}
		if promise < s.Tolerance {
			switch {
			case rejected && firstPromise > stallFactor*s.Tolerance:
				return Stalled, nil
			case rejected || damping == minDamping:
				return Converged, nil
			}
			damping = minDamping
			continue
		}
		need := Curvature
		if promise < s.Frugal && updates < maxUpdates {
			need = Gradient
		}
		gain, err := m.try(ctx, x, need)
		if err != nil {
			return Stalled, err
		}
		if rejected = !(gain > 1e-4*promise); rejected {
			damping = q.shorten(damping, promise, gain)
			continue
		}
		damping = q.adapt(damping, promise, gain)
		if updates++; need == Curvature {
			updates = 0
		}
		m.accept(x, need)
		if s.Watch != nil && !s.Watch(x, m.here.Value) {
			return Abandoned, nil
		}
	}
	return IterationLimit, nil
}

// stallFactor allows for rounding and kinks: a failed promise of up to this
// many tolerances still counts as convergence.
const stallFactor = 1e5

func (m *Minimizer) begin(ctx context.Context, x []float64, s Settings) (bool, error) {
	finite, err := m.evaluate(ctx, x, Curvature, &m.here)
	m.model.reset(len(x), s.Tolerance)
	m.secants.reset(len(x))
	copy(m.model.matrix, m.here.Curvature)
	return finite, err
}

// try evaluates the model's step, and returns how far the function fell.
func (m *Minimizer) try(ctx context.Context, x []float64, need Need) (float64, error) {
	for i := range x {
		m.trial[i] = m.axes[i].clamp(x[i] + m.model.step[i])
	}
	finite, err := m.evaluate(ctx, m.trial, need, &m.there)
	if !finite {
		return math.Inf(-1), err
	}
	return m.here.Value - m.there.Value, nil
}

// accept moves to the trial point and brings the model's matrix up to date.
func (m *Minimizer) accept(x []float64, need Need) {
	if need == Curvature {
		m.secants.correct(m.model.matrix, m.model.step, &m.here, &m.there)
	} else {
		m.secants.update(m.model.matrix, m.model.step, &m.here, &m.there)
		m.here.Curvature, m.there.Curvature = m.there.Curvature, m.here.Curvature
	}
	m.here, m.there = m.there, m.here
	copy(x, m.trial)
}

// shorten returns the damping that cuts a failed step to the minimum of the
// parabola through what was seen.
func (q *quadratic) shorten(damping, promise, gain float64) float64 {
	fraction := max(0.1, min(0.5, promise/(2*promise-gain)))
	return damping + (1/fraction-1)*q.stiffness(damping)
}

// adapt returns the damping after a step that succeeded.
func (q *quadratic) adapt(damping, promise, gain float64) float64 {
	switch {
	case gain < 0.25*promise:
		return damping + 0.5*q.stiffness(damping)
	case gain > 0.75*promise:
		return max(minDamping, damping/10)
	}
	return max(minDamping, damping/2)
}
