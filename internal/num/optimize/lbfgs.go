package optimize

import (
	"context"

	"catdb/internal/num/kernel"
)

const (
	maxLimitedSteps = 5000
	limitedPairs    = 20
	// patience is the most steps over which progress is judged.
	patience = 10
)

// history is L-BFGS's memory. It works in coordinates divided by their units.
type history struct {
	steps, changes [][]float64
	products       []float64 // step·change
	weights        [limitedPairs]float64
}

// limitedMemory is L-BFGS on the coordinates that no bound holds, with steps
// projected on the box.
func (m *Minimizer) limitedMemory(ctx context.Context, x []float64, s Settings, steps int) (Status, error) {
	if finite, err := m.evaluate(ctx, x, Gradient, &m.here); err != nil || !finite {
		return NotFinite, err
	}
	var h history
	direction, values := make([]float64, len(x)), []float64{m.here.Value}
	for range steps {
		m.descent(&h, x, direction)
		moved, err := m.backtrack(ctx, x, direction, s.Tolerance)
		switch {
		case err != nil:
			return Stalled, err
		case !moved && len(h.steps) == 0:
			return Converged, nil
		case !moved:
			h = history{}
			continue
		}
		m.remember(&h, x)
		m.here, m.there = m.there, m.here
		copy(x, m.trial)
		if s.Watch != nil && !s.Watch(x, m.here.Value) {
			return Abandoned, nil
		}
		// A search that was quick to get here is well conditioned, and shows its end in fewer steps.
		values = append(values, m.here.Value)
		if last := min(max(len(values)/4, 3), patience); last < len(values) && values[len(values)-1-last]-m.here.Value < float64(last)*s.Tolerance {
			return Converged, nil
		}
	}
	return IterationLimit, nil
}

func (m *Minimizer) pressed(x []float64, i int) bool {
	slope := m.here.Gradient[i]
	return x[i] <= m.axes[i].Min && slope >= 0 || x[i] >= m.axes[i].Max && slope <= 0
}

func (m *Minimizer) descent(h *history, x, direction []float64) {
	for i := range x {
		if direction[i] = -m.here.Gradient[i] * m.axes[i].Unit; m.pressed(x, i) {
			direction[i] = 0
		}
	}
	if len(h.steps) == 0 {
		// With no curvature known, aim at a tenth off the value.
		size := 0.1 * max(m.here.Value, 1) / max(kernel.Dot(direction, direction), 1e-300)
		kernel.Combine(direction, size, direction, 0, direction)
	} else {
		h.precondition(direction)
	}
	for i := range x {
		if direction[i] *= m.axes[i].Unit; m.pressed(x, i) {
			direction[i] = 0
		}
	}
}

// precondition is the two-loop recursion.
func (h *history) precondition(v []float64) {
	last := len(h.steps) - 1
	for k := last; k >= 0; k-- {
		h.weights[k] = kernel.Dot(h.steps[k], v) / h.products[k]
		kernel.Combine(v, 1, v, -h.weights[k], h.changes[k])
	}
	kernel.Combine(v, h.products[last]/kernel.Dot(h.changes[last], h.changes[last]), v, 0, v)
	for k := range h.steps {
		kernel.Combine(v, 1, v, h.weights[k]-kernel.Dot(h.changes[k], v)/h.products[k], h.steps[k])
	}
}

// backtrack finds a trial point of sufficient decrease, if there is one.
func (m *Minimizer) backtrack(ctx context.Context, x, direction []float64, tolerance float64) (bool, error) {
	for length := 1.0; length > 1e-12; length /= 4 {
		promise := 0.0
		for i := range x {
			reach := m.axes[i].reach(x[i])
			m.trial[i] = m.axes[i].clamp(x[i] + max(-reach, min(reach, length*direction[i])))
			promise -= m.here.Gradient[i] * (m.trial[i] - x[i])
		}
		if promise <= 0 {
			continue
		}
		if promise < 1e-3*tolerance {
			break
		}
		finite, err := m.evaluate(ctx, m.trial, Gradient, &m.there)
		if err != nil || finite && m.here.Value-m.there.Value > 1e-4*promise {
			return err == nil, err
		}
	}
	return false, nil
}

// remember keeps the last step. Coordinates that stayed on a bound are left
// out, so that the memory describes the face being searched.
func (m *Minimizer) remember(h *history, x []float64) {
	var step, change []float64
	if len(h.steps) == limitedPairs {
		step, change = h.steps[0], h.changes[0]
		h.steps, h.changes, h.products = h.steps[1:], h.changes[1:], h.products[1:]
	}
	step, change = zeroed(step, len(x)), zeroed(change, len(x))
	for i := range x {
		if unit := m.axes[i].Unit; m.trial[i] != x[i] {
			step[i], change[i] = (m.trial[i]-x[i])/unit, (m.there.Gradient[i]-m.here.Gradient[i])*unit
		}
	}
	if product := kernel.Dot(step, change); product > 0 {
		h.steps, h.changes, h.products = append(h.steps, step), append(h.changes, change), append(h.products, product)
	}
}
