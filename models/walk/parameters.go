package walk

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models/estimate"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// The positions of the values. The walk's own come first, and attention, one for each dimension, last.
const (
	rateAt = iota
	boundaryAt
	startAt
	nondecisionAt
	lapseAt
	longestAt
	backgroundAt // or the criterion
	shapeAt
	metricAt
	sensitivityAt
	attentionAt
)

// Params implements [models.Likelihood]. What depends on the data is left to Layout.
func (w *walk) Params() []param.Spec {
	free := func(value float64, bounds, starts param.Range) []param.Element {
		return param.Scalar(param.Element{Value: value, Free: true, Bounds: bounds, Starts: starts})
	}
	background := param.Spec{Name: "background", Domain: param.NonNegative, Offset: 1, Elements: free(1, param.Between(0, 1000), param.Between(0, 5))}
	if w.lists {
		background = param.Spec{Name: "criterion", Domain: param.Positive, Log: true, Elements: free(0.5, param.Positive, param.Between(0.1, 2))}
	}
	dimensions := w.group.Features.Dimensions
	return []param.Spec{
		{Name: "rate", Centre: 3.5, Domain: param.Positive, Log: true, Elements: free(40, param.Between(0.1, 1e4), param.Between(2, 400))},
		{Name: "boundary", Centre: 0.3, Domain: param.Positive, Log: true, Elements: free(8, param.Positive, param.Between(2, 30))},
		{Name: "start", Domain: param.Between(1e-6, 1-1e-6), Elements: free(0.5, param.Between(0.02, 0.98), param.Between(0.4, 0.6))},
		{Name: "nondecision", Centre: -1.5, Domain: param.NonNegative, Elements: free(0, param.NonNegative, param.Range{})},
		{Name: "lapse", Centre: -4, Domain: param.Unit, Log: true, Elements: free(0.02, param.Between(1e-4, 0.5), param.Between(0.01, 0.04))},
		{Name: "longest_rt", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 1})},
		background,
		{Name: "shape", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 1, Bounds: param.Between(0.5, 3), Starts: param.Between(0.9, 1.1)})},
		{Name: "metric", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 2, Bounds: param.Between(1, 4), Starts: param.Between(1, 3)})},
		{Name: "sensitivity", Domain: param.Positive, Log: true, Elements: free(1, param.Positive, param.Range{})},
		// A distance is a root of attention, and so infinitely steep at 0, where a search in plain shares would stop.
		{Name: "attention", Domain: param.Unit, Shares: len(dimensions), Ridged: true, Log: true, Elements: param.Each(dimensions, param.Element{Free: true})},
	}
}

// Layout implements [estimate.Arranger]. It takes bounds and starts from the times of the
// answers that are being fitted, and from the spread of the features.
func (w *walk) Layout(settings param.Settings) (*param.Layout, error) {
	specs, g := w.Params(), w.group
	element := func(at int) *param.Element { return &specs[at].Elements[0] }
	fast, median := g.TimeQuantile(g.Counts, 0.02), g.TimeQuantile(g.Counts, 0.5)
	element(longestAt).Value = g.TimeQuantile(g.Counts, 1)
	// Some starts take the fastest answers for lapses, since each of those may part two optima.
	*element(nondecisionAt) = param.Element{Value: 0.8 * fast, Free: true, Bounds: param.Between(0, median), Starts: param.Between(0.6*fast, 1.15*fast)}
	draft, err := param.NewLayout(specs, settings)
	if err != nil {
		return nil, err
	}
	if draft.Entries[longestAt].Free {
		return nil, fmt.Errorf("%w: longest_rt comes from the data, or can be given as a number", param.ErrSettings)
	}
	if !draft.Entries[longestAt].Given {
		specs[lapseAt].NoInterval = "relative to the longest time, which grows with the data unless params gives longest_rt"
	}
	values := draft.Initial()
	if values[lapseAt] == 0 { // which leaves no answer to come before the nondecision time
		fast = g.TimeQuantile(g.Counts, 0)
		element(nondecisionAt).Value, element(nondecisionAt).Starts = 0.8*fast, param.Between(0.5*fast, 0.95*fast)
	}
	shape, metric := values[shapeAt], values[metricAt]
	spreads := w.spreads(metric)
	if err := pairwise.CheckRange(math.Pow(slices.Max(spreads), 1/metric), shape, metric); err != nil {
		return nil, err
	}
	weights := param.TypicalAttention(spreads)
	for k, typical := range weights {
		specs[attentionAt].Elements[k].Typical = typical
	}
	if !draft.Frees("attention") {
		weights = values[attentionAt:]
	}
	typical := math.Pow(cmp.Or(floats.Dot(weights, spreads), 1)/cmp.Or(floats.Sum(weights), 1), -shape/metric)
	element(sensitivityAt).Value, element(sensitivityAt).Starts = 2*typical, param.Between(0.5*typical, 30*typical)
	element(boundaryAt).Value = usualBoundary(values, median)
	return param.NewLayout(specs, settings)
}

// Units gives a population boundary/√rate in place of the boundary. The times fix that ratio, and hardly either part of it.
func (w *walk) Units(layout *param.Layout, spreads []float64) param.Units {
	units := layout.DistanceUnits(spreads)
	return func(value int, values []float64) float64 {
		if value == boundaryAt {
			return math.Sqrt(values[rateAt])
		}
		return units(value, values)
	}
}

// usualBoundary is one at which a walk with a slight drift takes about the median time.
func usualBoundary(values []float64, median float64) float64 {
	return 2.5 * math.Sqrt(values[rateAt]*max(median-values[nondecisionAt], 0.1*median))
}

// spreads is each dimension's mean |Δ|^metric between a probe and its memory, over a sample of the pairs.
func (w *walk) spreads(metric float64) []float64 {
	const maxQuestions, maxTraces = 200, 50
	features, e := w.group.Features, evidence{walk: w}
	spreads, terms, pairs := make([]float64, len(features.Dimensions)), make([]float64, len(features.Dimensions)), 0.0
	questions := w.questions[:len(w.questions)-1]
	for q := 0; q < len(questions); q += 1 + len(questions)/maxQuestions {
		item := &w.group.Items[questions[q]]
		e.recall(item)
		for at, trace := range e.traces {
			if estimate.Scramble(q+at)*float64(len(e.traces)) < maxTraces {
				pairwise.Terms(terms, features.Row(item.Probe), features.Row(trace.Stimulus), w.periods, metric)
				floats.Add(spreads, terms)
				pairs++
			}
		}
	}
	floats.Scale(1/max(pairs, 1), spreads)
	return spreads
}
