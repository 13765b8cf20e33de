package recognize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/models"
	"catdb/models/measure"
	"catdb/models/param"
)

// gcmObjective is the GCM's negative log likelihood.
type gcmObjective struct {
	*familiarity
	layout  *param.Layout
	counts  []float64
	batches []*batch  // of the lists that have answers
	firsts  []int     // the number of lists before each batch
	losses  []float64 // by batch
	// By list: the gradient of P(yes), as slots × lists, with the factor that makes it
	// the loss's. Scaled as it is, its outer product is the information.
	jacobian, factors []float64
}

// maxKept is the number of batches that keep their terms between evaluations.
const maxKept = 256

func (f *familiarity) newObjective(layout *param.Layout, counts []float64) *gcmObjective {
	var answered []int
	for i := range f.group.Items {
		if counts[2*i]+counts[2*i+1] > 0 {
			answered = append(answered, i)
		}
	}
	o := &gcmObjective{familiarity: f, layout: layout, counts: counts, batches: f.batches(answered), firsts: []int{0}}
	for i, b := range o.batches {
		o.firsts = append(o.firsts, o.firsts[i]+len(b.items))
	}
	o.losses, o.factors, o.jacobian = make([]float64, len(o.batches)), make([]float64, len(answered)), make([]float64, len(answered)*layout.Slots())
	return o
}

// Evaluate implements [estimate.Objective].
func (o *gcmObjective) Evaluate(ctx context.Context, values []float64, need optimize.Need, out *optimize.Point) error {
	err := parallel.For(ctx, len(o.batches), func(at int) error {
		b := o.batches[at]
		b.compute(values)
		o.losses[at] = 0
		for i, item := range b.items {
			o.losses[at] += measure.ItemNLL(o.counts[2*item:][:2], b.logP[2*i:])
		}
		if need >= optimize.Gradient {
			o.differentiate(b, o.firsts[at], values)
		}
		if at >= maxKept {
			b.forget()
		}
		return nil
	})
	if out.Value = floats.Sum(o.losses); err != nil || need < optimize.Gradient {
		return err
	}
	slots, lists := o.layout.Slots(), len(o.factors)
	for slot := range slots {
		out.Gradient[slot] = kernel.Dot(o.factors, o.jacobian[slot*lists:])
	}
	if need < optimize.Curvature {
		return nil
	}
	return kernel.AddGram(ctx, kernel.Dense(out.Curvature, slots, slots), kernel.Dense(o.jacobian, slots, lists).T())
}

// column returns a free value's part of the Jacobian from a list on, or nil.
func (o *gcmObjective) column(value, first int) []float64 {
	if slot := o.layout.Slot(value); slot >= 0 {
		return o.jacobian[slot*len(o.factors)+first:]
	}
	return nil
}

// differentiate fills a computed batch's part of the Jacobian, and overwrites its weights and logs.
func (o *gcmObjective) differentiate(b *batch, first int, values []float64) {
	lapse, byCriterion, byLapse := values[gcmLapse], o.column(gcmCriterion, first), o.column(gcmLapse, first)
	for i, item := range b.items {
		const least = 1e-130 // past this the slope is that of the limit
		no, yes := o.counts[2*item+models.No], o.counts[2*item+models.Yes]
		unfamiliar, familiar := max(b.sure[2*i+models.No], least), max(b.sure[2*i+models.Yes], least)
		pNo, pYes := withLapse(unfamiliar, lapse), withLapse(familiar, lapse)
		root := math.Sqrt((no + yes) / (pYes * pNo))
		o.factors[first+i] = (no/pNo - yes/pYes) / root
		byLogOdds := root * (1 - lapse) * familiar * unfamiliar
		if byCriterion != nil {
			byCriterion[i] = -byLogOdds / values[gcmCriterion]
		}
		if byLapse != nil {
			byLapse[i] = root * (0.5 - familiar)
		}
		weights, logs, scale := b.list(b.weights, i), b.list(b.logs, i), byLogOdds/b.sums[i]
		for j, weight := range weights {
			if weight > 0 { // or its logarithm may be infinite
				weights[j] = scale * weight * logs[j]
			}
		}
	}
	o.chain(b, first, values)
}

// chain takes each pair's derivative by ln(−ln similarity), in b.weights, to the values that act through similarity.
func (o *gcmObjective) chain(b *batch, first int, values []float64) {
	room, shape, metric := b.logs, values[gcmShape], values[gcmMetric]
	// set sums the pairs' derivatives over each list, each times factor and its own of slopes.
	set := func(value int, factor float64, slopes func() []float64) {
		if column := o.column(value, first); column != nil {
			own := slopes()
			for i := range b.items {
				column[i] = factor * kernel.Dot(b.list(b.weights, i), b.list(own, i))
			}
		}
	}
	for pair, powered := range b.powered {
		if powered == 0 {
			b.powered[pair] = 1 // its derivative is 0 already
		}
	}
	logPowered := func() []float64 { kernel.Log(room, b.powered); return room }
	set(gcmShape, 1/metric, logPowered)
	set(gcmMetric, shape/(metric*metric), func() []float64 {
		byMetric := logPowered()
		floats.Scale(-1, byMetric)
		for k, attention := range values[gcmAttention:] {
			for pair, term := range b.dimension(k) {
				if term > 0 {
					byMetric[pair] += attention * term / b.powered[pair] * math.Log(term)
				}
			}
		}
		return byMetric
	})
	floats.Div(b.weights, b.powered)
	set(gcmSensitivity, 1/values[gcmSensitivity], func() []float64 { return b.powered })
	for k := range values[gcmAttention:] {
		set(gcmAttention+k, shape/metric, func() []float64 { return b.dimension(k) })
	}
}

// Score implements [estimate.Objective].
func (o *gcmObjective) Score(ctx context.Context, values []float64, items []int, logP []float64) (float64, error) {
	return math.NaN(), o.predict(ctx, values, items, logP)
}
