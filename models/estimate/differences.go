package estimate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/measure"
	"catdb/models/param"
)

// Differentiator is a likelihood that knows its slopes, and leaves the rest of an [Objective] to this package.
type Differentiator interface {
	// Slopes writes those of logP, which Predict gave for the values, as slots × cells.
	Slopes(layout *param.Layout, values, logP, slopes []float64)
}

// differences is the [Objective] of a likelihood that has no derivatives of its own.
type differences struct {
	likelihood models.Likelihood
	layout     *param.Layout
	group      *models.Group
	counts     []float64

	logP, below []float64
	slopes      []float64 // of logP, slots × cells
}

// NewDifferences returns the objective that takes its derivatives from differences of predictions.
func NewDifferences(likelihood models.Likelihood, layout *param.Layout, group *models.Group, counts []float64) Objective {
	return &differences{likelihood: likelihood, layout: layout, group: group, counts: counts, logP: make([]float64, len(counts))}
}

// Evaluate implements [Objective]. The curvature is the Fisher information.
func (d *differences) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	if err := d.likelihood.Predict(ctx, values, d.logP); err != nil {
		return err
	}
	out.Value = measure.Table{Counts: d.counts, LogP: d.logP}.NLL()
	if need < optimize.Gradient || math.IsNaN(out.Value) || math.IsInf(out.Value, 0) {
		return nil
	}
	if err := d.differentiate(ctx, values); err != nil {
		return err
	}
	slots, cells := d.layout.Slots(), len(d.counts)
	for slot := range slots {
		out.Gradient[slot] = -floats.Dot(d.counts, d.slopes[slot*cells:][:cells])
	}
	if need < optimize.Curvature {
		return nil
	}
	roots := d.below
	d.group.InformationWeights(roots, d.counts, d.logP)
	for cell, weight := range roots {
		roots[cell] = math.Sqrt(weight)
	}
	for slot := range slots {
		floats.Mul(d.slopes[slot*cells:][:cells], roots)
	}
	return kernel.AddGram(ctx, kernel.Dense(out.Curvature, slots, slots), kernel.Dense(d.slopes, slots, cells).T())
}

// differentiate sets the slopes by central differences, which become one-sided at the end of a domain.
// logP must be that of the values.
func (d *differences) differentiate(ctx context.Context, values []float64) error {
	cells, moved := len(d.counts), slices.Clone(values)
	d.slopes, d.below = kernel.Resize(d.slopes, d.layout.Slots()*cells), kernel.Resize(d.below, cells)
	if exact, ok := d.likelihood.(Differentiator); ok {
		exact.Slopes(d.layout, values, d.logP, d.slopes)
		return nil
	}
	for i, value := range values {
		slot, e := d.layout.Slot(i), &d.layout.Entries[i]
		if slot < 0 {
			continue
		}
		step, slopes := differenceStep(e, value), d.slopes[slot*cells:][:cells]
		low, high := e.Spec.Domain.Clamp(value-step), e.Spec.Domain.Clamp(value+step)
		moved[i] = low
		if err := d.likelihood.Predict(ctx, moved, d.below); err != nil {
			return err
		}
		moved[i] = high
		if err := d.likelihood.Predict(ctx, moved, slopes); err != nil {
			return err
		}
		moved[i] = value
		for cell, above := range slopes {
			slope := (above - d.below[cell]) / (high - low)
			if math.IsNaN(slope) || math.IsInf(slope, 0) { // the answer is impossible on one side
				slope = 0
			}
			slopes[cell] = slope
		}
	}
	return nil
}

// differenceStep is relative to the value, but not so small near 0 that rounding would hide the change.
func differenceStep(e *param.Entry, value float64) float64 {
	const relative = 1e-5 // about the cube root of float64's precision
	floor := 1e-3
	switch {
	case e.Spec.Log && value > 0:
		floor = 0
	case e.Spec.Shares == 0 && e.Starts.Max > e.Starts.Min:
		floor *= e.Starts.Max - e.Starts.Min
	}
	return relative * max(math.Abs(value), floor)
}

// Score implements [Objective].
func (d *differences) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	err := d.likelihood.Predict(ctx, values, d.logP)
	k := len(d.group.Outcomes)
	for _, item := range items {
		copy(logP[item*k:][:k], d.logP[item*k:])
	}
	return math.NaN(), err
}

// Gradients implements [Objective].
func (d *differences) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	if err := d.likelihood.Predict(ctx, values, d.logP); err != nil {
		return err
	}
	if err := d.differentiate(ctx, values); err != nil {
		return err
	}
	slots, cells := d.layout.Slots(), len(d.counts)
	for i, unit := range units {
		for _, t := range unit.Tallies {
			for slot := range slots {
				rows[i*slots+slot] -= t.N * d.slopes[slot*cells+t.Cell]
			}
		}
	}
	return nil
}
