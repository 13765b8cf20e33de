package categorize

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"catdb/models"
	"catdb/models/kernel"
	"catdb/models/pairwise"
	"catdb/models/summed"
)

// prototypes compares each probe with the mean of each category.
type prototypes struct {
	*means
	probes []int
	own    [][]models.Trace // by probe: the traces to leave out
}

// means is the part of a memory that does not depend on the probes.
type means struct {
	features         *models.Features
	periods          []float64
	dims, categories int
	strength         []float64 // by category
	mean             []float64 // categories × dimensions
	sin, cos         []float64 // the same shape: the sums behind a circular mean
	centre           []float64 // of all the traces
	blocks           sync.Pool
}

// prototypeBlock is the room for one block of probes.
type prototypeBlock struct {
	summed.Block
	logSum, slopes, adjoint, row, powers, products, moments []float64
}

func newPrototypes(problem summed.Problem, names []string) (*prototypes, error) {
	m := newMeans(problem)
	p := &prototypes{means: m, probes: problem.Probes, own: make([][]models.Trace, len(problem.Probes))}
	if !problem.SelfMatch {
		first := make([]int, len(m.features.Stimuli)) // by stimulus: its first trace, from 1
		traces := slices.Clone(problem.Traces)
		slices.SortStableFunc(traces, func(a, b models.Trace) int { return a.Stimulus - b.Stimulus })
		for i, trace := range slices.Backward(traces) {
			first[trace.Stimulus] = i + 1
		}
		for i, probe := range p.probes {
			for at := first[probe] - 1; at >= 0 && at < len(traces) && traces[at].Stimulus == probe; at++ {
				p.own[i] = traces[first[probe]-1 : at+1]
			}
		}
	}
	for at := range m.sin {
		if c, k := at/m.dims, at%m.dims; m.periods[k] > 0 && math.Hypot(m.sin[at], m.cos[at]) < 1e-9*m.strength[c] {
			return nil, fmt.Errorf("category %s has no prototype: its members cancel out around dimension %s", names[c], m.features.Dimensions[k])
		}
	}
	return p, nil
}

func newMeans(problem summed.Problem) *means {
	d, k := len(problem.Features.Dimensions), problem.Categories
	m := &means{
		features: problem.Features, periods: problem.Periods, dims: d, categories: k,
		strength: make([]float64, k), mean: make([]float64, k*d), centre: make([]float64, d),
	}
	m.blocks.New = func() any { return new(prototypeBlock) }
	if m.periods != nil {
		m.sin, m.cos = make([]float64, k*d), make([]float64, k*d)
	}
	for _, trace := range problem.Traces {
		x, at := m.features.Row(trace.Stimulus), trace.Category*d
		m.strength[trace.Category] += trace.Strength
		kernel.Combine(m.mean[at:at+d], 1, m.mean[at:at+d], trace.Strength, x)
		for j, period := range m.periods {
			if period > 0 {
				sin, cos := math.Sincos(2 * math.Pi * x[j] / period)
				m.sin[at+j] += trace.Strength * sin
				m.cos[at+j] += trace.Strength * cos
			}
		}
	}
	total := 0.0
	for c, strength := range m.strength {
		mean := m.mean[c*d:][:d]
		kernel.Combine(m.centre, 1, m.centre, 1, mean)
		if total += strength; strength > 0 {
			kernel.Combine(mean, 1/strength, mean, 0, mean)
		}
		m.setCircular(mean, c, nil, 0)
	}
	kernel.Combine(m.centre, 1/max(total, math.SmallestNonzeroFloat32), m.centre, 0, m.centre)
	return m
}

// setCircular sets the circular dimensions of a category's mean, less one member if there is one.
func (m *means) setCircular(mean []float64, category int, member []float64, strength float64) {
	for j, period := range m.periods {
		if period > 0 {
			var sin, cos float64
			if member != nil {
				sin, cos = math.Sincos(2 * math.Pi * member[j] / period)
			}
			at := category*m.dims + j
			mean[j] = period / (2 * math.Pi) * math.Atan2(m.sin[at]-strength*sin, m.cos[at]-strength*cos)
		}
	}
}

// stretch is how much further a member is from the mean of the others than from the mean of all. It is
// infinite for the only member.
func (m *means) stretch(trace models.Trace) float64 {
	all := m.strength[trace.Category]
	if rest := all - trace.Strength; rest > 1e-12*all {
		return all / rest
	}
	return math.Inf(1)
}

func (p *prototypes) subset(positions []int) source {
	return &prototypes{p.means, pick(p.probes, positions), pick(p.own, positions)}
}

func (p *prototypes) run(ctx context.Context, s similarity, want derivative, sum []float64, visit summed.Visitor) error {
	var expansion *expansion
	if want != byWeight && s.Tolerance > 0 && s.Metric == 2 && s.Shape == 2 && p.periods == nil {
		expansion = p.expand(s.Weights)
	}
	size := 64
	if p.categories > 16 && p.dims > 128 { // fewer blocks, since each has large moments to merge
		size = 192
	}
	if expansion == nil { // the slopes of a block stay in the cache
		size = min(max((1<<16)/(p.categories*p.dims), 4), 64)
	}
	err := inBlocks(ctx, len(p.probes), size, func(first, count int) func() {
		b := p.blocks.Get().(*prototypeBlock)
		b.logSum, b.adjoint = kernel.Resize(b.logSum, count*p.categories), kernel.Resize(b.adjoint, count*p.categories)
		b.Block = summed.Block{First: first, Count: count, LogSum: b.logSum}
		if expansion != nil {
			expansion.logSums(b)
		} else {
			p.directly(b, s, want >= byWeight)
		}
		p.offer(b, want)
		merge := visit(&b.Block)
		if want == byAdjoints && expansion != nil {
			expansion.takeMoments(b)
		}
		return func() {
			if merge != nil {
				merge()
			}
			if want == byAdjoints && expansion != nil {
				expansion.addMoments(b)
			} else if want == byAdjoints {
				p.addGradient(sum, b)
			}
			p.blocks.Put(b)
		}
	})
	if want == byAdjoints && expansion != nil {
		expansion.addGradient(sum)
	}
	return err
}

// offer shows the visitor the derivative that it wants.
func (p *prototypes) offer(b *prototypeBlock, want derivative) {
	switch want {
	case byScale:
		b.Mean = b.adjoint
		for i, logSum := range b.LogSum {
			if b.Mean[i] = -logSum; math.IsInf(logSum, 0) {
				b.Mean[i] = 0
			}
		}
	case byWeight:
		b.Jacobian = b.slopes
	case byAdjoints:
		b.Adjoint = b.adjoint
	}
}

// directly takes every difference, which serves any metric and shape.
func (p *prototypes) directly(b *prototypeBlock, s similarity, withSlopes bool) {
	d, exponent := p.dims, s.Shape/s.Metric
	b.slopes, b.row = kernel.Resize(b.slopes, b.Count*p.categories*d), kernel.Resize(b.row, d)
	for i := range b.Count {
		y := p.features.Row(p.probes[b.First+i])
		for c := range p.categories {
			cell := i*p.categories + c
			terms, mean := b.slopes[cell*d:][:d], p.meanWithout(b.row, c, y, p.own[b.First+i])
			if mean == nil {
				b.LogSum[cell] = math.Inf(-1)
				clear(terms)
				continue
			}
			pairwise.Terms(terms, y, mean, p.periods, s.Metric)
			u := kernel.Dot(terms, s.Weights[c*d%len(s.Weights):][:d])
			v := power(u, exponent)
			if b.LogSum[cell] = -v; !withSlopes {
				continue
			}
			slope := -1.0
			if exponent != 1 {
				if slope = 0; u > 0 {
					slope = -exponent * v / u
				}
			}
			kernel.Combine(terms, slope, terms, 0, terms)
		}
	}
}

// meanWithout returns a category's mean without the probe y, or nil if nothing is left.
func (p *prototypes) meanWithout(room []float64, category int, y []float64, own []models.Trace) []float64 {
	if p.strength[category] == 0 {
		return nil
	}
	mean := p.mean[category*p.dims:][:p.dims]
	for _, trace := range own {
		if trace.Category != category {
			continue
		}
		stretch := p.stretch(trace)
		if math.IsInf(stretch, 1) {
			return nil
		}
		kernel.Combine(room, stretch, mean, 1-stretch, y)
		p.setCircular(room, category, y, trace.Strength)
		return room
	}
	return mean
}

func (p *prototypes) addGradient(sum []float64, b *prototypeBlock) {
	for cell, adjoint := range b.Adjoint {
		run := sum[cell%p.categories*p.dims%len(sum):][:p.dims]
		kernel.Combine(run, 1, run, adjoint, b.slopes[cell*p.dims:][:p.dims])
	}
}
