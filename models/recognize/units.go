package recognize

import (
	"context"
	"math"

	"catdb/internal/num/optimize"
	"catdb/models"
)

// listSlopes has, for each answered list, P(yes) and its derivatives times the root of the curvature.
type listSlopes struct {
	items  []int
	pYes   func(list int) float64
	scaled func(list, slot int) float64
}

// addGradients adds each unit's gradient to its row.
func (l listSlopes) addGradients(counts []float64, units []models.Unit, rows []float64) {
	slots, listOf := len(rows)/len(units), make([]int, len(counts)/2)
	for list, item := range l.items {
		listOf[item] = list
	}
	for unit, u := range units {
		for _, t := range u.Tallies {
			item := t.Cell / 2
			list := listOf[item]
			p := max(minChance, min(1-minChance, l.pYes(list)))
			factor := t.N * math.Sqrt(p/(1-p)/(counts[2*item]+counts[2*item+1]))
			if t.Cell%2 == models.Yes {
				factor *= -(1 - p) / p
			}
			for slot := range slots {
				rows[unit*slots+slot] += factor * l.scaled(list, slot)
			}
		}
	}
}

// minChance keeps an answer that the model all but rules out from having an infinite gradient.
const minChance = 1e-7

func differentiateAt(ctx context.Context, evaluate optimize.Func, values []float64, slots int) error {
	var point optimize.Point
	point.Reset(slots, optimize.Gradient)
	return evaluate(ctx, values, optimize.Gradient, &point)
}

// Gradients implements [estimate.Objective].
func (o *objective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	slots, lapse, counts := o.layout.Slots(), o.view(values).lapse, o.group.Counts
	l := listSlopes{
		pYes:   func(list int) float64 { return withLapse(o.above[list], lapse) },
		scaled: func(list, slot int) float64 { return o.jacobian[list*slots+slot] },
	}
	for _, item := range o.order {
		if counts[2*item]+counts[2*item+1] > 0 {
			l.items = append(l.items, item)
		}
	}
	err := differentiateAt(ctx, o.Evaluate, values, slots)
	l.addGradients(counts, units, rows)
	return err
}

// Gradients implements [estimate.Objective].
func (o *gcmObjective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	l, logP := listSlopes{}, make([]float64, len(o.counts))
	for _, b := range o.batches {
		l.items = append(l.items, b.items...)
	}
	l.pYes = func(list int) float64 { return math.Exp(logP[2*l.items[list]+models.Yes]) }
	l.scaled = func(list, slot int) float64 { return o.jacobian[slot*len(l.items)+list] }
	if err := o.predict(ctx, values, l.items, logP); err != nil {
		return err
	}
	err := differentiateAt(ctx, o.Evaluate, values, o.layout.Slots())
	l.addGradients(o.counts, units, rows)
	return err
}
