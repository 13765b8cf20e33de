package categorize

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/lanes"
	"catdb/internal/num/summed"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// Losses implements [estimate.Batcher]. A small problem has a point in each vector lane.
func (o *objective) Losses(ctx context.Context, points [][]float64, losses []float64) (err error) {
	if o.choices == nil {
		if !o.hasMemory() || o.large || o.metric >= 0 || o.frozen || floats.Sum(o.answers) > lanes.MaxAnswers {
			return estimate.EachLoss(ctx, o, points, losses)
		}
		if o.choices, err = o.newChoices(ctx, points[0][o.metricAt()]); err != nil {
			return err
		}
	}
	gammaAt, biasAt, lapseAt, shapeAt, metricAt := 0, 1, o.lapseAt(), o.shapeAt(), o.metricAt()
	sensitivityAt, attentionAt, backgroundAt, runs := o.sensitivityAt(), o.attentionAt(), o.backgroundAt(), o.runs()
	o.choices.Losses(losses[:len(points)], runs, func(point int, p *lanes.Points, lane int) {
		values := points[point]
		p.Power[lane], p.Gamma[lane], p.Lapse[lane] = values[shapeAt]/values[metricAt], values[gammaAt], values[lapseAt]
		for c := range p.Bias {
			p.Bias[c][lane], p.Background[c][lane] = values[biasAt+c], values[backgroundAt]
		}
		for run := range runs {
			scale := param.Power(values[sensitivityAt+run], values[metricAt]/values[shapeAt])
			for k := run * o.dims; k < (run+1)*o.dims; k++ {
				p.Weights[k][lane] = scale * values[attentionAt+k]
			}
		}
	})
	return ctx.Err()
}

// newChoices measures every answered item against its memory, once.
func (o *objective) newChoices(ctx context.Context, metric float64) (*lanes.Choices, error) {
	choices := lanes.NewChoices(o.extent(metric).spreads, o.categories)
	for _, p := range o.active {
		if o.Memory == Exemplars {
			o.addExemplars(choices, p.items, metric)
		} else if err := o.addPrototypes(ctx, choices, p, metric); err != nil {
			return nil, err
		}
	}
	return choices, nil
}

func (o *objective) addExemplars(choices *lanes.Choices, items []int, metric float64) {
	g, k := o.group, o.categories
	probes, traces := make([]int, len(items)), g.Memories[min(g.Items[items[0]].Memory, len(g.Memories)-1)]
	for i, item := range items {
		probes[i] = g.Items[item].Probe
	}
	if g.TwinsOut {
		traces = mergeTwins(g.Features, probes, traces)
	}
	terms, strengths, own := make([][]float64, k), make([][]float64, k), make([]float64, o.dims)
	for i, probe := range probes {
		for c := range k {
			terms[c], strengths[c] = terms[c][:0], strengths[c][:0]
		}
		for _, trace := range traces {
			if trace.Stimulus == probe && !g.SelfMatch {
				trace = models.Trace{Stimulus: probe, Category: trace.Category}
			}
			pairwise.Terms(own, g.Features.Row(probe), g.Features.Row(trace.Stimulus), o.periods, metric)
			terms[trace.Category] = append(terms[trace.Category], own...)
			strengths[trace.Category] = append(strengths[trace.Category], trace.Strength)
		}
		choices.Add(o.counts[items[i]*k:], terms, strengths)
	}
}

// addPrototypes reads the terms from the slopes of ln S, which is linear in the weights where shape equals metric.
func (o *objective) addPrototypes(ctx context.Context, choices *lanes.Choices, p part, metric float64) error {
	s, k := similarity{Weights: make([]float64, o.runs()*o.dims), Metric: metric, Shape: metric}, o.categories
	floats.AddConst(1, s.Weights)
	return p.run(ctx, s, byWeight, nil, func(block *summed.Block) func() {
		terms, strengths := make([][]float64, block.Count*k), make([][]float64, block.Count*k)
		for cell := range terms {
			terms[cell], strengths[cell] = make([]float64, o.dims), []float64{0}
			if !math.IsInf(block.LogSum[cell], -1) { // or the category is empty
				floats.ScaleTo(terms[cell], -1, block.Jacobian[cell*o.dims:][:o.dims])
				strengths[cell][0] = 1
			}
		}
		items := p.items[block.First:][:block.Count]
		return func() {
			for i, item := range items {
				choices.Add(o.counts[item*k:], terms[i*k:], strengths[i*k:])
			}
		}
	})
}
