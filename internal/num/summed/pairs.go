package summed

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

// symmetric reports whether the job is best done pair by pair. Such sums cannot
// be measured from each probe's nearest trace, so exponents must be moderate.
func (j *job) symmetric() bool {
	const (
		minCategory = 200     // on average, or the panels would be half empty
		maxCells    = 1 << 21 // every probe's sums are held until the end
		moderate    = 30
	)
	size := len(j.stimuli)
	return (j.form == values || j.form == moments) && j.power == 1 &&
		3*len(j.probes) > 2*size && size > minCategory*j.categories && size*j.categories < maxCells &&
		2*floats.Sum(j.product.norms) < moderate*float64(size) && // the mean exponent
		j.tolerates(byProduct, j.product.radius, moderate) &&
		!slices.ContainsFunc(j.own, func(own []int) bool { return len(own) != 1 })
}

// pairSums holds Σ strength·s, and perhaps its mean exponent, for every trace as a probe.
type pairSums struct {
	*job             // whose probes are the traces
	width  int       // 1, or 2 with moments
	totals []float64 // categories × positions × width
}

// rowSums is room for what one panel adds to the traces after it.
type rowSums struct{ values []float32 }

var rowSumsPool = sync.Pool{New: func() any { return new(rowSums) }}

func (j *job) runPairs() error {
	traces := *j
	traces.Pass = &Pass{memory: j.memory, probes: j.stimuli, own: make([][]int, len(j.stimuli))}
	s := &pairSums{job: &traces, width: 1}
	if j.form == moments {
		s.width = 2
	}
	s.totals = make([]float64, j.categories*len(j.stimuli)*s.width)

	// No panel spans two categories, so its lanes add up to one sum for each row.
	type span struct{ category, first int }
	var spans []span
	lanes := kernel.Lanes[float32]()
	for c := range j.categories {
		for first := j.starts[c]; first < j.starts[c+1]; first += lanes {
			spans = append(spans, span{c, first})
		}
	}
	err := parallel.Ordered(j.ctx, len(spans), func(i int) (func(), error) {
		return s.sweep(spans[i].category, spans[i].first, j.selfMatch)
	})
	if err != nil {
		return err
	}
	return parallel.Ordered(j.ctx, (len(j.probes)+lanes-1)/lanes, func(i int) (func(), error) {
		return s.deliver(j, i*lanes, min(len(j.probes), (i+1)*lanes))
	})
}

func (s *pairSums) from(category, position int) []float64 {
	return s.totals[(category*len(s.stimuli)+position)*s.width:]
}

// sweep compares the panel of traces that starts at first with itself and all later traces.
func (s *pairSums) sweep(category, first int, selfMatch bool) (merge func(), err error) {
	p := singlePanels.Get().(*panel[float32])
	defer p.release(&singlePanels)
	end := min(first+kernel.Lanes[float32](), s.starts[category+1])
	p.load(s.job, s.single(), first, end)
	p.loadProduct()
	strength, laneStrength := p.store.strength, p.least
	clear(laneStrength)
	copy(laneStrength, strength[first:end])

	rows := rowSumsPool.Get().(*rowSums)
	rows.values = kernel.Resize(rows.values, len(s.stimuli)*s.width)
	byLane := make([]float64, (s.categories-category)*(end-first)*s.width)
	for c := category; c < s.categories; c++ {
		sums := byLane[(c-category)*(end-first)*s.width:]
		for top := max(first, s.starts[c]); top < s.starts[c+1]; top += chunk {
			bottom := min(top+chunk, s.starts[c+1])
			v := p.v[:(bottom-top)*p.lanes]
			p.productDistances(v, top, bottom)
			if top == first && !selfMatch {
				for lane := range end - first {
					v[lane*p.lanes+lane] = float32(math.Inf(1))
				}
			}
			clear(p.partial)
			kernel.WeighPairs(p.partial, rows.values[top*s.width:], v, laneStrength, strength[top:bottom])
			for m := range s.width {
				for lane, sum := range p.row(p.partial, m)[:end-first] {
					sums[lane*s.width+m] += float64(sum)
				}
			}
			if err := s.ctx.Err(); err != nil {
				return nil, err
			}
		}
	}
	return func() {
		for c, size := category, (end-first)*s.width; c < s.categories; c++ {
			floats.Add(s.from(c, first)[:size], byLane[(c-category)*size:][:size])
		}
		later := s.from(category, end)
		for i, sum := range rows.values[end*s.width:] {
			later[i] += float64(sum)
		}
		rowSumsPool.Put(rows)
	}, nil
}

// deliver visits probes [first, end) of j. If a sum is small enough for the floor
// on exponents to show in it, the block is computed afresh.
func (s *pairSums) deliver(j *job, first, end int) (merge func(), err error) {
	p := singlePanels.Get().(*panel[float32])
	defer p.release(&singlePanels)
	p.job, p.lanes, p.block.First, p.block.Count = j, kernel.Lanes[float32](), first, end-first
	p.allocate()
	b, trusted := &p.block, 1e9*math.Exp(kernel.PairFloor)*float64(j.largest)
	for i, own := range j.own[first:end] {
		for c := range j.categories {
			at, sums := i*j.categories+c, s.from(c, own[0])
			if sums[0] < trusted {
				return j.block(first, end)
			}
			p.totals[at], p.offsets[at] = sums[0], j.logScale[c]
			if j.form == moments {
				b.Mean[at] = -sums[1] / sums[0]
			}
		}
	}
	p.takeLogs()
	return p.deliver()
}
