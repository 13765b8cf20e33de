package recognize

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// Losses implements [estimate.Batcher]. Saying yes or no is a choice between the list and an empty
// category whose background is the criterion, so it has a point in each vector lane.
func (o *gcmObjective) Losses(ctx context.Context, points [][]float64, losses []float64) error {
	if o.choices == nil {
		if o.outcomes > 2 || o.layout.Frees("metric") || o.layout.Frees("recency") || floats.Sum(o.counts) > lanes.MaxAnswers {
			return estimate.EachLoss(ctx, o, points, losses)
		}
		o.choices = o.newChoices(points[0])
	}
	attentionAt, gammaAt, lapseAt := o.attentionAt(), o.gammaAt(), o.lapseAt()
	o.choices.Losses(losses[:len(points)], 1, func(point int, p *lanes.Points, lane int) {
		values := points[point]
		p.Power[lane], p.Gamma[lane], p.Lapse[lane] = values[gcmShape]/values[gcmMetric], values[gammaAt], values[lapseAt]
		p.Bias[models.No][lane], p.Bias[models.Yes][lane] = 1, 1
		p.Background[models.No][lane], p.Background[models.Yes][lane] = values[gcmCriteria], 0
		scale := param.Power(values[gcmSensitivity], values[gcmMetric]/values[gcmShape])
		for k := range p.Weights {
			p.Weights[k][lane] = scale * values[attentionAt+k]
		}
	})
	return ctx.Err()
}

// newChoices measures each answered list once, under the fixed metric and recency of some values.
func (o *gcmObjective) newChoices(values []float64) *lanes.Choices {
	g, scales, items := o.group, spreads(o.group, o.periods), answeredItems(o.counts, o.outcomes)
	for k, sd := range scales {
		scales[k] = param.Power(sd, values[gcmMetric])
	}
	slices.SortStableFunc(items, func(a, b int) int { return len(g.Items[a].Study) - len(g.Items[b].Study) })
	choices, own := lanes.NewChoices(scales, o.outcomes), make([]float64, len(scales))
	for _, i := range items {
		var terms []float64
		item := &g.Items[i]
		for _, studied := range slices.Backward(item.Study) {
			pairwise.Terms(own, g.Features.Row(item.Probe), g.Features.Row(studied), o.periods, values[gcmMetric])
			terms = append(terms, own...)
		}
		choices.Add(o.counts[i*o.outcomes:], [][]float64{models.Yes: terms}, [][]float64{models.Yes: values[o.recencyAt():][:len(item.Study)]})
	}
	return choices
}
