package summed

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
)

// chunk is the number of traces taken at a time. Their panel fits the first-level
// cache, and their sum in float32 loses little.
const chunk = 96

// panel is the working space for a block of probes, one in each lane.
type panel[T kernel.Float] struct {
	*job
	store  *store[T]
	space  kernel.Space[T]
	method method
	lanes  int
	block  Block

	weights []T
	y       []T    // the probes, a row for each dimension
	skipped []cell // the left-out traces, in order of position
	unseen  []cell // those that the sweep has not reached

	gathered []T // room for some rows of the store
	norms    []T
	radius   float64
	operand  []T // the probes' side of the product

	// v has a row for each trace of a category, or of the memory for a gradient:
	// first the exponent, and then the weight in the derivatives.
	v, ratio []T
	least    []T       // by lane, the least exponent in the category
	nearest  []T       // and in the memory
	partial  []T       // the sums of one chunk
	sums     []float64 // and of the category
	spreads  []T       // weighted sums over traces, a row for each dimension or power of x

	totals, offsets []float64 // LogSum is ln(totals) + offsets
}

type cell struct{ position, lane int }

// farthest is the least exponent of a category without traces.
func farthest[T kernel.Float]() T {
	limit := math.MaxFloat64
	if simd.Size[T]() == 4 {
		limit = math.MaxFloat32
	}
	return T(limit)
}

func (p *panel[T]) row(rows []T, i int) []T { return rows[i*p.lanes:][:p.lanes] }

func fill[T kernel.Float](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}

func (p *panel[T]) release(pool *sync.Pool) {
	p.job, p.store = nil, nil
	pool.Put(p)
}

// load takes probes [first, end). Spare lanes lie at the centre.
func (p *panel[T]) load(j *job, s *store[T], first, end int) {
	p.job, p.store, p.space, p.lanes = j, s, s.space, kernel.Lanes[T]()
	p.space.Metric, p.weights = T(j.Metric), kernel.Convert(p.weights, j.Weights)
	p.block.First, p.block.Count = first, end-first
	p.y, p.skipped = kernel.Resize(p.y, j.dimensions*p.lanes), p.skipped[:0]
	if end-first < p.lanes {
		clear(p.y)
	}
	p.gathered = kernel.Resize(p.gathered, j.dimensions)
	for lane, probe := range j.probes[first:end] {
		s.place(p.gathered, probe)
		for k, y := range p.gathered {
			p.y[k*p.lanes+lane] = y
		}
		for _, position := range j.own[first+lane] {
			if !j.selfMatch {
				p.skipped = append(p.skipped, cell{position, lane})
			}
		}
	}
	slices.SortFunc(p.skipped, func(a, b cell) int { return cmp.Compare(a.position, b.position) })
	p.allocate()
	if simd.Size[T]() == 4 {
		p.measureRadius()
	}
}

func (p *panel[T]) allocate() {
	b, cells := &p.block, p.block.Count*p.categories
	b.LogSum, p.totals, p.offsets = kernel.Resize(b.LogSum, cells), kernel.Resize(p.totals, cells), kernel.Resize(p.offsets, cells)
	p.least, p.nearest = kernel.Resize(p.least, p.lanes), kernel.Resize(p.nearest, p.lanes)
	traces, ratios, sums := p.largest, min(chunk, p.largest), 1
	switch p.form {
	case moments:
		b.Mean, sums = kernel.Resize(b.Mean, cells), 2
	case jacobians:
		b.Jacobian, ratios = kernel.Resize(b.Jacobian, cells*p.dimensions), p.largest
	case gradient:
		b.Adjoint, traces, ratios = kernel.Resize(b.Adjoint, cells), len(p.stimuli), p.largest
		clear(b.Adjoint)
	}
	p.v, p.partial, p.sums = kernel.Resize(p.v, traces*p.lanes), kernel.Resize(p.partial, sums*p.lanes), kernel.Resize(p.sums, sums*p.lanes)
	if p.power != 1 {
		p.ratio = kernel.Resize(p.ratio, ratios*p.lanes)
	}
}

// compute fills the block.
func (p *panel[T]) compute(m method) error {
	p.method, p.unseen = m, p.skipped
	if m == byProduct {
		p.loadProduct()
	}
	fill(p.nearest, farthest[T]())
	for c := range p.categories {
		if err := p.findExponents(c); err != nil {
			return err
		}
		if err := p.sum(c); err != nil {
			return err
		}
		p.record(c)
	}
	p.takeLogs()
	return nil
}

func (p *panel[T]) takeLogs() {
	kernel.Log(p.block.LogSum, p.totals)
	kernel.Combine(p.block.LogSum, 1, p.block.LogSum, 1, p.offsets)
}

// chunkAt returns the end of the chunk of category c that starts at first, and its rows of v and ratio.
func (p *panel[T]) chunkAt(c, first int) (end int, v, ratio []T) {
	end = min(first+chunk, p.starts[c+1])
	size, within := (end-first)*p.lanes, (first-p.starts[c])*p.lanes
	if v = p.v[within:][:size]; p.form == gradient {
		v = p.v[first*p.lanes:][:size]
	}
	if p.power == 1 {
		return end, v, nil
	}
	if p.form == values || p.form == moments {
		within = 0
	}
	return end, v, p.ratio[within:][:size]
}

func (p *panel[T]) findExponents(c int) error {
	fill(p.least, farthest[T]())
	for first := p.starts[c]; first < p.starts[c+1]; first += chunk {
		end, v, ratio := p.chunkAt(c, first)
		if p.method == byProduct {
			p.productDistances(v, first, end)
		} else {
			p.space.Distances(v, p.weights, p.y, p.traces(first, end, p.dimensions))
		}
		if ratio != nil {
			kernel.Raise(v, ratio, T(p.power))
		}
		for ; len(p.unseen) > 0 && p.unseen[0].position < end; p.unseen = p.unseen[1:] {
			v[(p.unseen[0].position-first)*p.lanes+p.unseen[0].lane] = T(math.Inf(1))
		}
		kernel.Lower(p.least, v)
		if err := p.ctx.Err(); err != nil {
			return err
		}
	}
	kernel.Lower(p.nearest, p.least)
	return nil
}

func (p *panel[T]) sum(c int) error {
	clear(p.sums)
	if p.form == jacobians {
		p.clearSpreads()
	}
	for first := p.starts[c]; first < p.starts[c+1]; first += chunk {
		end, v, ratio := p.chunkAt(c, first)
		clear(p.partial)
		if p.form == moments {
			kernel.WeighMoments(p.partial, v, p.least, p.store.strength[first:end])
		} else {
			kernel.Weigh(p.partial, v, p.least, p.store.strength[first:end])
		}
		for i, sum := range p.partial {
			p.sums[i] += float64(sum)
		}
		if ratio != nil && (p.form == jacobians || p.form == gradient) {
			kernel.Scale(v, ratio)
		}
		if p.form == jacobians {
			if err := p.addSpreads(v, first, end); err != nil {
				return err
			}
		}
	}
	return nil
}

// record moves the results for category c from the lanes to the block.
func (p *panel[T]) record(c int) {
	b, empty := &p.block, farthest[T]()
	for lane, least := range p.least[:b.Count] {
		at, total := lane*p.categories+c, p.sums[lane]
		if least == empty {
			total, least = 0, 0
		}
		p.totals[at], p.offsets[at] = total, p.logScale[c]-float64(least)
		if p.form == moments {
			b.Mean[at] = float64(least) - p.sums[p.lanes+lane]*reciprocal(total)
		}
	}
	if p.form == jacobians {
		p.recordJacobian(c)
	}
}

// reciprocal is 0 for the total of a category without traces.
func reciprocal(total float64) float64 {
	if total == 0 {
		return 0
	}
	return 1 / total
}

// deliver hands the block to the visitor.
func (p *panel[T]) deliver() (merge func(), err error) {
	merge = p.visit(&p.block)
	if p.form != gradient {
		return merge, nil
	}
	addGradient, err := p.backward()
	return both(addGradient, merge), err
}
