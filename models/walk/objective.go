package walk

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/models"
	"catdb/models/param"
)

// objective is an [estimate.Objective] with exact gradients. Its curvature is the outer product of the trials' scores.
type objective struct {
	*trials
	layout *param.Layout
	// Of one run, by slot: the slopes of its log odds, and the product of its odds' scores with each slot's.
	odds, crossed []float64
}

func (o *objective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	layout := o.layout
	if need == optimize.Value {
		layout = nil
	}
	if err := o.compute(ctx, values, layout); err != nil {
		return err
	}
	out.Value, out.Size = -kernel.Dot(o.n, o.logs), 2*kernel.Dot(o.roots, o.roots)
	if need == optimize.Value {
		return nil
	}
	slots := layout.Slots()
	for i, scores := range o.scores[:oddsAt] {
		if slot := layout.Slot(i); slot >= 0 {
			out.Gradient[slot] = -kernel.Dot(o.roots, scores)
			for j := 0; j <= i && need >= optimize.Curvature; j++ {
				if other := layout.Slot(j); other >= 0 {
					out.Curvature[other*slots+slot] = kernel.Dot(scores, o.scores[j])
				}
			}
		}
	}
	for at, r := range o.runs {
		from, to := r.ends[0], r.ends[2]
		o.setOdds(at)
		scores := o.scores[oddsAt][from:to]
		kernel.Combine(out.Gradient, 1, out.Gradient, -kernel.Dot(scores, o.roots[from:to]), o.odds)
		if need < optimize.Curvature {
			continue
		}
		o.crossed = kernel.Resize(o.crossed, slots)
		kernel.Combine(o.crossed, kernel.Dot(scores, scores), o.odds, 0, o.odds)
		for i, own := range o.scores[:oddsAt] {
			if slot := layout.Slot(i); slot >= 0 {
				o.crossed[slot] = kernel.Dot(scores, own[from:to])
			}
		}
		for slot, crossed := range o.crossed {
			row := out.Curvature[slot*slots:][slot:slots]
			kernel.Combine(row, 1, row, crossed, o.odds[slot:])
		}
	}
	if need >= optimize.Curvature {
		kernel.Mirror(kernel.Dense(out.Curvature, slots, slots))
	}
	return nil
}

func (o *objective) setOdds(run int) {
	width := len(o.layout.Entries)
	o.odds = o.odds[:0]
	for i, slope := range o.slopes[run*width:][:width] {
		if o.layout.Slot(i) >= 0 {
			o.odds = append(o.odds, slope)
		}
	}
}

func (o *objective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	all := make([]float64, len(logP))
	err := o.Predict(ctx, values, all)
	for _, item := range items {
		copy(logP[2*item:][:2], all[2*item:])
	}
	return math.NaN(), err
}

func (o *objective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	if err := o.compute(ctx, values, o.layout); err != nil {
		return err
	}
	trialOf, slots := make([]int, 2*len(o.group.Items)), o.layout.Slots()
	for at, cell := range o.cells {
		trialOf[cell] = at
	}
	for u, unit := range units {
		row := rows[u*slots:][:slots]
		for _, t := range unit.Tallies {
			at := trialOf[t.Cell]
			weight := -t.N / o.roots[at]
			in, _ := slices.BinarySearchFunc(o.runs, at, func(r run, at int) int { return r.ends[2] - 1 - at })
			o.setOdds(in)
			kernel.Combine(row, 1, row, weight*o.scores[oddsAt][at], o.odds)
			for i, scores := range o.scores[:oddsAt] {
				if slot := o.layout.Slot(i); slot >= 0 {
					row[slot] += weight * scores[at]
				}
			}
		}
	}
	return nil
}
