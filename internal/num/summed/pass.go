package summed

import (
	"cmp"
	"context"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

// Pass is a prepared Problem. It is safe for concurrent use.
type Pass struct {
	*memory
	probes    []int
	own       [][]int // for each probe, the positions of its own traces
	selfMatch bool
	// touching reports whether some probe is compared with its own trace.
	touching bool
}

// New prepares a problem, whose slices must not change afterwards.
func New(problem Problem) *Pass {
	return newMemory(problem).against(problem.Probes, problem.SelfMatch)
}

func (m *memory) against(probes []int, selfMatch bool) *Pass {
	p := &Pass{memory: m, probes: probes, own: make([][]int, len(probes)), selfMatch: selfMatch}
	for i, probe := range p.probes {
		p.own[i] = p.positionsOf(probe)
		p.touching = p.touching || p.selfMatch && len(p.own[i]) > 0
	}
	return p
}

// Subset returns the pass over some of the probes, given by their indices in
// p. The two share their prepared memory.
func (p *Pass) Subset(indices []int) *Pass {
	subset := &Pass{memory: p.memory, selfMatch: p.selfMatch, touching: p.touching}
	subset.probes, subset.own = make([]int, len(indices)), make([][]int, len(indices))
	for i, at := range indices {
		subset.probes[i], subset.own[i] = p.probes[at], p.own[at]
	}
	return subset
}

// job is one run of a pass.
type job struct {
	*Pass
	Similarity
	ctx   context.Context
	form  form
	power float64 // Shape/Metric
	visit Visitor

	methods []method // the float32 methods to try, fastest first
	product *product // nil unless methods has byProduct

	gradient []float64
	// squareWeights has, for each position, the weight of its x² in the gradient.
	squareWeights []float64
}

var (
	singlePanels = sync.Pool{New: func() any { return new(panel[float32]) }}
	doublePanels = sync.Pool{New: func() any { return new(panel[float64]) }}
)

func (p *Pass) run(ctx context.Context, s Similarity, f form, sum []float64, visit Visitor) error {
	j := &job{Pass: p, Similarity: s, ctx: ctx, form: f, power: s.Shape / s.Metric, visit: visit, gradient: sum}
	lanes := kernel.Lanes[float64]()
	if j.methods = j.singleMethods(); len(j.methods) > 0 {
		lanes = kernel.Lanes[float32]()
		if j.methods[0] == byProduct {
			j.product = cmp.Or(j.spareProduct.Swap(nil), new(product))
			defer j.spareProduct.Store(j.product)
			if err := j.product.prepare(j); err != nil {
				return err
			}
			if j.symmetric() {
				return j.runPairs()
			}
		}
	}
	err := j.eachPanel(lanes)
	if err == nil && j.squareWeights != nil {
		j.addSquares()
	}
	return err
}

func (j *job) eachPanel(lanes int) error {
	n := len(j.probes)
	if !j.small() {
		return parallel.Ordered(j.ctx, (n+lanes-1)/lanes, func(i int) (func(), error) {
			return j.block(i*lanes, min(n, (i+1)*lanes))
		})
	}
	// Waking another core would take longer than the work.
	for first := 0; first < n; first += lanes {
		merge, err := j.exactBlock(first, min(n, first+lanes))
		if err != nil {
			return err
		}
		if merge != nil {
			merge()
		}
	}
	return nil
}

// small reports whether a pass takes under about 100 µs in float64.
func (j *job) small() bool { return len(j.probes)*len(j.stimuli)*(j.dimensions+16) < 1<<20 }

// block computes and visits probes [first, end) by the first method that is accurate enough.
func (j *job) block(first, end int) (merge func(), err error) {
	if len(j.methods) > 0 {
		p := singlePanels.Get().(*panel[float32])
		defer p.release(&singlePanels)
		p.load(j, j.single(), first, end)
		for _, method := range j.methods {
			if !p.promising(method) {
				continue
			}
			if err := p.compute(method); err != nil {
				return nil, err
			}
			if p.accurate() {
				return p.deliver()
			}
		}
	}
	for lanes := kernel.Lanes[float64](); first < end; first += lanes {
		next, err := j.exactBlock(first, min(end, first+lanes))
		if err != nil {
			return nil, err
		}
		merge = both(merge, next)
	}
	return merge, nil
}

func (j *job) exactBlock(first, end int) (merge func(), err error) {
	p := doublePanels.Get().(*panel[float64])
	defer p.release(&doublePanels)
	p.load(j, j.double(), first, end)
	if err := p.compute(byDifferences); err != nil {
		return nil, err
	}
	return p.deliver()
}

func both(first, second func()) func() {
	if first == nil {
		return second
	}
	if second == nil {
		return first
	}
	return func() { first(); second() }
}
