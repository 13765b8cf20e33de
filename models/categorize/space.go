package categorize

import (
	"cmp"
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
func newSpace(e extent, shape, metric float64, attention []float64) space {
	s := space{sensitivity: 1, weights: e.weights}
	typical := kernel.Dot(s.weights, e.spreads) / floats.Sum(s.weights)
	if attention != nil {
		typical = kernel.Dot(attention, e.spreads)
	}
	if typical > 0 {
		s.sensitivity = 4 * shape * param.Power(1/typical, shape/metric)
	}
	return s
}

func (s space) resembles(other space) bool {
	return math.Abs(s.sensitivity/other.sensitivity-1) < 1e-6 && slices.Equal(s.weights, other.weights)
}

// extent has two figures for each dimension, which are 0 only if it is the same in all the probes and traces.
type extent struct {
	spreads []float64 // the mean |Δ|^metric between a probe and a trace
	weights []float64 // see [param.TypicalAttention]
}

// extent estimates from a sample of the pairs.
func (f *family) extent(metric float64) extent {
	const maxPairs, seldom = 128, 8
	g, pairs := f.group, min(maxPairs, 4*len(f.group.Items))
	spreads, terms, differing := make([]float64, f.dims), make([]float64, f.dims), make([]int, f.dims)
	var probeRoom, traceRoom []float64
	for i := range pairs {
		item := g.Items[i*len(g.Items)/pairs]
		if memory := g.Memories[item.Memory]; len(memory) > 0 {
			trace := memory[int(estimate.Scramble(i)*float64(len(memory)))]
			pairwise.Terms(terms, g.Features.RowIn(&probeRoom, item.Probe), g.Features.RowIn(&traceRoom, trace.Stimulus), f.periods, metric)
			kernel.Combine(spreads, 1, spreads, 1/float64(pairs), terms)
			for k, term := range terms {
				if term > 0 {
					differing[k]++
				}
			}
		}
	}
	// A unit of a network that is seldom active has a small mean, which says nothing of its scale.
	// Attention that made up for it would let its few stimuli swamp the rest.
	sparse := slices.DeleteFunc(models.Indexes(f.dims), func(k int) bool { return seldom*differing[k] >= pairs })
	sizes := slices.Clone(spreads)
	for i, gap := range f.widestGaps(sparse) {
		k, term := sparse[i], param.Power(gap, metric)
		spreads[k], sizes[k] = cmp.Or(spreads[k], term/float64(pairs)), term/seldom
	}
	weights := param.TypicalAttention(sizes)
	if f.runs()*f.dims > estimate.MaxProfiled { // among so many, some are barely active by chance
		for _, k := range sparse {
			weights[k] = min(weights[k], 1)
		}
	}
	return extent{spreads, weights}
}

// widestGaps returns how far any probe or trace is from the first probe, in some dimensions.
func (f *family) widestGaps(dimensions []int) []float64 {
	if len(dimensions) == 0 {
		return nil
	}
	g, used := f.group, make([]bool, len(f.group.Features.Stimuli))
	for _, item := range g.Items {
		used[item.Probe] = true
	}
	for _, memory := range g.Memories {
		for _, trace := range memory {
			used[trace.Stimulus] = true
		}
	}
	gaps, first := make([]float64, len(dimensions)), models.Pick(g.Features.Row(g.Items[0].Probe), dimensions)
	for stimulus := range used {
		for i := 0; used[stimulus] && i < len(gaps); i++ {
			if gap := math.Abs(g.Features.At(stimulus, dimensions[i]) - first[i]); gap > gaps[i] {
				gaps[i] = gap
			}
		}
	}
	return gaps
}
