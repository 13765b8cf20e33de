package categorize

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/summed"
	"catdb/models"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// prototypes compares each probe with the mean of each category.
type prototypes struct {
	*means
	probes []int
	own    [][]models.Trace // by probe: the traces to leave out
	// squares is all the memory's probes' mean squared distance from the centre, by dimension.
	squares func() []float64
}

// prototypeBlock is the room for one block of probes.
type prototypeBlock struct {
	summed.Block
	logSum, slopes, adjoint, probe, row, powers, products, moments []float64
}

func newPrototypes(problem summed.Problem, names []string) (*prototypes, error) {
	m := newMeans(problem)
	p := &prototypes{means: m, probes: problem.Probes, own: make([][]models.Trace, len(problem.Probes))}
	p.squares = sync.OnceValue(p.findSquares)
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

func (p *prototypes) findSquares() []float64 {
	squares, gaps := make([]float64, p.dims), make([]float64, p.dims)
	for _, probe := range p.probes {
		kernel.SquaredGaps(gaps, p.features.RowIn(&gaps, probe), p.centre)
		kernel.Combine(squares, 1, squares, 1/float64(len(p.probes)), gaps)
	}
	return squares
}

func (p *prototypes) subset(positions []int) source {
	return &prototypes{means: p.means, probes: models.Pick(p.probes, positions), own: models.Pick(p.own, positions), squares: p.squares}
}

func (p *prototypes) run(ctx context.Context, s similarity, want derivative, sum []float64, visit summed.Visitor) error {
	var expansion expander
	if want != byWeight && s.Tolerance > 0 && s.Metric == 2 && s.Shape == 2 && p.periods == nil {
		room := p.expansions.Get().(*expansionRoom)
		defer p.expansions.Put(room)
		expansion = p.expand(s, want == byAdjoints || s.Steers, room)
	}
	size := 192                          // few blocks, since each has moments to merge
	if p.dims >= models.ManyDimensions { // the powers stay in the cache, unless the moments are larger still
		size = min(max(p.categories, 64), 256)
	} else if p.categories > p.dims {
		size = min(max((1<<14)/p.categories, 48), size)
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
		y := p.features.RowIn(&b.probe, p.probes[b.First+i])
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
			v := param.Power(u, exponent)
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

func (p *prototypes) addGradient(sum []float64, b *prototypeBlock) {
	for cell, adjoint := range b.Adjoint {
		run := sum[cell%p.categories*p.dims%len(sum):][:p.dims]
		kernel.Combine(run, 1, run, adjoint, b.slopes[cell*p.dims:][:p.dims])
	}
}
