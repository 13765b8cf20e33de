package summed

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"catdb/internal/num/kernel"
	"catdb/models"
)

// memory is the traces, in order of category. A position is an index in that order.
type memory struct {
	features   *models.Features
	dimensions int
	categories int
	periods    []float64 // +Inf for a straight dimension
	circular   bool

	starts   []int // category c has positions [starts[c], starts[c+1])
	largest  int   // the size of the largest category
	stimuli  []int
	strength []float64 // relative to the strongest of the category
	logScale []float64 // ln of that strongest

	byStimulus []int // the positions, in order of stimulus

	single func() *store[float32]
	double func() *store[float64]
	// spareProduct is as large as the features, so passes hand on one, where a pool would keep one for each core.
	spareProduct atomic.Pointer[product]
}

func newMemory(p Problem) *memory {
	m := &memory{features: p.Features, dimensions: len(p.Features.Dimensions), categories: p.Categories}
	m.periods = slices.Repeat([]float64{math.Inf(1)}, m.dimensions)
	for k, period := range p.Periods {
		if period > 0 {
			m.periods[k], m.circular = period, true
		}
	}
	m.arrange(p.Traces)
	m.single = sync.OnceValue(func() *store[float32] { return newSingleStore(m, p.Probes) })
	m.double = sync.OnceValue(func() *store[float64] { return newStore[float64](m, make([]float64, m.dimensions), false) })
	return m
}

func (m *memory) arrange(traces []models.Trace) {
	m.starts, m.logScale = make([]int, m.categories+1), make([]float64, m.categories)
	strongest := make([]float64, m.categories)
	for _, t := range traces {
		if t.Strength > 0 {
			m.starts[t.Category+1]++
			strongest[t.Category] = max(strongest[t.Category], t.Strength)
		}
	}
	for c := range m.categories {
		m.largest = max(m.largest, m.starts[c+1])
		m.starts[c+1] += m.starts[c]
	}
	kernel.Log(m.logScale, strongest)
	size, next := m.starts[m.categories], slices.Clone(m.starts)
	m.stimuli, m.strength, m.byStimulus = make([]int, size), make([]float64, size), make([]int, 0, size)
	for _, t := range traces {
		if t.Strength > 0 {
			at := next[t.Category]
			next[t.Category]++
			m.stimuli[at], m.strength[at] = t.Stimulus, t.Strength/strongest[t.Category]
			m.byStimulus = append(m.byStimulus, at)
		}
	}
	slices.SortFunc(m.byStimulus, func(a, b int) int { return cmp.Compare(m.stimuli[a], m.stimuli[b]) })
}

// positionsOf returns the positions of a stimulus's traces.
func (m *memory) positionsOf(stimulus int) []int {
	first, _ := slices.BinarySearchFunc(m.byStimulus, stimulus, func(at, s int) int { return cmp.Compare(m.stimuli[at], s) })
	end := first
	for end < len(m.byStimulus) && m.stimuli[m.byStimulus[end]] == stimulus {
		end++
	}
	return m.byStimulus[first:end]
}

// store is a memory in one element type.
type store[T kernel.Float] struct {
	space    kernel.Space[T] // without its metric
	periods  []float64
	centre   []float64
	strength []T
	// rows has the centred coordinates x of each position. For the matrix product
	// they are followed by 1 and x².
	rows kernel.Matrix[T]
	// The least and greatest spread of a dimension that varies.
	narrowest, widest float64
}

func newStore[T kernel.Float](m *memory, centre []float64, powers bool) *store[T] {
	d := m.dimensions
	s := &store[T]{periods: m.periods, centre: centre, strength: convert[T](nil, m.strength)}
	s.space = kernel.Space[T]{Periods: convert[T](nil, m.periods), Circular: m.circular}
	cols := d
	if powers {
		cols = 2*d + 1
	}
	s.rows = newRows[T](nil, len(m.stimuli), cols)
	for at, stimulus := range m.stimuli {
		row := s.rows.Data[at*s.rows.RowStep:][:cols]
		s.place(row, 1, m.features.Row(stimulus))
		if powers {
			row[d] = 1
			for k, x := range row[:d] {
				row[d+1+k] = x * x
			}
		}
	}
	return s
}

// newRows lays out a matrix, reusing room. Its rows are never a multiple of 32
// elements apart, which would crowd a column into a few sets of the cache.
func newRows[T kernel.Float](room []T, rows, cols int) kernel.Matrix[T] {
	step := cols
	if cols > 16 && (cols+8)%32 < 16 {
		step += 16
	}
	return kernel.Matrix[T]{Data: kernel.Resize(room, rows*step), Rows: rows, Cols: cols, RowStep: step, ColStep: 1}
}

// newSingleStore centres the coordinates, so that an offset costs no digits.
func newSingleStore(m *memory, probes []int) *store[float32] {
	centre := make([]float64, m.dimensions)
	for _, stimulus := range m.stimuli {
		kernel.Combine(centre, 1, centre, 1/float64(len(m.stimuli)), m.features.Row(stimulus))
	}
	s := newStore[float32](m, centre, !m.circular)
	spreads, origin := make([]float64, m.dimensions), m.features.Row(m.stimuli[0])
	stimuli := slices.Concat(m.stimuli, probes)
	slices.Sort(stimuli)
	for _, stimulus := range slices.Compact(stimuli) {
		for k, x := range m.features.Row(stimulus) {
			if spread := math.Abs(x - origin[k]); spread > spreads[k] {
				spreads[k] = spread
			}
		}
	}
	s.narrowest = math.Inf(1)
	for _, spread := range spreads {
		if spread > 0 {
			s.narrowest, s.widest = min(s.narrowest, spread), max(s.widest, spread)
		}
	}
	return s
}

// place writes a stimulus's stored coordinates to every step-th element of dst.
func (s *store[T]) place(dst []T, step int, coordinates []float64) {
	centre := s.centre[:len(coordinates)]
	if s.space.Circular {
		for k, x := range coordinates {
			dst[k*step] = T(math.Remainder(x-centre[k], s.periods[k]))
		}
		return
	}
	for k, x := range coordinates {
		dst[k*step] = T(x - centre[k])
	}
}

func convert[T kernel.Float](room []T, values []float64) []T {
	room = kernel.Resize(room, len(values))
	for i, x := range values {
		room[i] = T(x)
	}
	return room
}
