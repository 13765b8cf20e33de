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

// geometry is what all samples of a memory share.
type geometry struct {
	features   *models.Features
	dimensions int
	categories int
	periods    []float64 // +Inf for a straight dimension
	circular   bool
	// streamed is set where copies of the traces would be large. One in float32 is kept, and the others are made a chunk at a time.
	streamed bool
}

// memory is the traces, in order of category. A position is an index in that order.
type memory struct {
	geometry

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
	m := &memory{geometry: geometry{features: p.Features, dimensions: len(p.Features.Dimensions), categories: p.Categories}}
	m.periods = slices.Repeat([]float64{math.Inf(1)}, m.dimensions)
	for k, period := range p.Periods {
		if period > 0 {
			m.periods[k], m.circular = period, true
		}
	}
	m.streamed = m.dimensions >= models.ManyDimensions && !m.circular
	m.arrange(p.Traces)
	m.prepare(func() frame { return newFrame(m, p.Probes) })
	return m
}

// prepare readies the stores, which are made when first needed. Only float32 needs a frame.
func (m *memory) prepare(findFrame func() frame) {
	m.single = sync.OnceValue(func() *store[float32] { return newStore[float32](m, findFrame()) })
	m.double = sync.OnceValue(func() *store[float64] { return newStore[float64](m, frame{centre: make([]float64, m.dimensions)}) })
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
