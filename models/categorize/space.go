package categorize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// space is the scale of a group's features, from which starts are chosen so
// that a fit does not depend on the features' units.
type space struct {
	sensitivity float64   // one at which a typical pair is dissimilar
	weights     []float64 // the relative attention that evens the dimensions out
}

// newSpace takes attention as given, or if it is nil, as the weights suggest.
func newSpace(spreads []float64, shape, metric float64, attention []float64) space {
	s := space{sensitivity: 1, weights: param.Evening(spreads)}
	typical := kernel.Dot(s.weights, spreads) / floats.Sum(s.weights)
	if attention != nil {
		typical = kernel.Dot(attention, spreads)
	}
	if typical > 0 {
		s.sensitivity = 4 * shape * power(1/typical, shape/metric)
	}
	return s
}

func (s space) resembles(other space) bool {
	return math.Abs(s.sensitivity/other.sensitivity-1) < 1e-6 && slices.Equal(s.weights, other.weights)
}

// spreads estimates each dimension's mean |Δ|^metric between a probe and a
// trace. It is 0 only for a dimension that is the same in all of them.
func (f *family) spreads(metric float64) []float64 {
	const maxPairs = 128
	g, pairs := f.group, min(maxPairs, 4*len(f.group.Items))
	spreads, terms := make([]float64, f.dims), make([]float64, f.dims)
	for i := range pairs {
		item := g.Items[i*len(g.Items)/pairs]
		if memory := g.Memories[item.Memory]; len(memory) > 0 {
			trace := memory[int(estimate.Scramble(i)*float64(len(memory)))]
			pairwise.Terms(terms, g.Features.Row(item.Probe), g.Features.Row(trace.Stimulus), f.periods, metric)
			kernel.Combine(spreads, 1, spreads, 1/float64(pairs), terms)
		}
	}
	for k, spread := range spreads {
		if spread == 0 && pairs > 0 {
			spreads[k] = power(f.someDifference(k), metric) / float64(pairs)
		}
	}
	return spreads
}

// someDifference finds two stimuli that differ in a dimension, if any do.
func (f *family) someDifference(dimension int) float64 {
	g := f.group
	from := func(stimulus int) float64 {
		return math.Abs(g.Features.At(stimulus, dimension) - g.Features.At(g.Items[0].Probe, dimension))
	}
	if at := slices.IndexFunc(g.Items, func(item models.Item) bool { return from(item.Probe) > 0 }); at >= 0 {
		return from(g.Items[at].Probe)
	}
	for _, memory := range g.Memories {
		if at := slices.IndexFunc(memory, func(trace models.Trace) bool { return from(trace.Stimulus) > 0 }); at >= 0 {
			return from(memory[at].Stimulus)
		}
	}
	return 0
}
