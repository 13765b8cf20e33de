package learn

import (
	"context"
	"math"
	"slices"

	"catdb/models/learn/step"
	"catdb/models/param"
)

// Concentrate implements [estimate.Concentrator]. The gain does not affect learning, so other gains cost only the choice rule.
func (o *objective[T]) Concentrate(ctx context.Context, points [][]float64, losses []float64, within param.Range, tolerance float64) error {
	width, ordered := step.Width[T](), o.order(points)
	sums, err := o.sweep(ctx, (len(points)+width-1)/width, width, func(r *runner[T], batch int, part []sequence[T], sums []float64) {
		own := ordered[batch*width : min(len(points), (batch+1)*width)]
		r.load(own)
		for i := range part {
			r.run(&part[i], o.counts, i)
		}
		o.temper(r, part, own, within, tolerance)
		for i := range part {
			for lane, loss := range r.outputs[i].loss {
				sums[lane] += float64(loss)
			}
		}
	})
	o.unorder(losses, sums)
	return err
}

// temper takes Newton steps on the gains of the points that have been run.
func (o *objective[T]) temper(r *runner[T], part []sequence[T], points [][]float64, within param.Range, tolerance float64) {
	const maxSteps, maxFactor = 8, 5
	w := r.width
	own, sums := r.take(2), r.take(2)
	for range maxSteps {
		clear(sums)
		for i := range part {
			s := &part[i]
			step.Temper(own, r.outputs[i].logP, r.outputs[i].chances, o.counts[s.cell:], o.answers[s.cell:], o.categories, len(s.trials), s.padded, s.padded*w)
			for at, x := range own {
				sums[at] += x
			}
		}
		factors, worthwhile := r.row(r.choice, 0), false
		for lane, values := range points {
			gain, slope, curvature := values[o.gainAt], float64(sums[lane]), max(float64(sums[w+lane]), 1e-30)
			move := within.Clamp(gain*max(1.0/maxFactor, min(1-slope/curvature, maxFactor)))/gain - 1
			if factors[lane] = 1; !math.IsNaN(move) {
				factors[lane], worthwhile = T(1+move), worthwhile || -move*(slope+move*curvature/2) > tolerance
			}
		}
		if !worthwhile {
			return
		}
		for lane, values := range points {
			values[o.gainAt] = within.Clamp(values[o.gainAt] * float64(factors[lane]))
		}
		for i := range part {
			r.choose(&part[i], o.counts, &r.outputs[i], false)
		}
	}
}

// canConcentrate reports whether scaling ln P is the same as scaling the gain, and all the evidence is at hand at once.
func (l *likelihood) canConcentrate(layout *param.Layout) bool {
	biases := layout.Initial()[l.at(bias):][:l.categories]
	return layout.Frees(l.gain) && !layout.Frees(bias) && slices.Min(biases) == slices.Max(biases) &&
		!layout.Frees(lapse) && layout.Entries[l.at(lapse)].Value == 0 && len(l.exact().parts) == 1
}
