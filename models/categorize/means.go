package categorize

import (
	"math"
	"sync"

	"catdb/internal/num/kernel"
	"catdb/internal/num/summed"
	"catdb/models"
)

// means is the part of a memory that does not depend on the probes.
type means struct {
	features         *models.Features
	periods          []float64
	dims, categories int
	strength         []float64 // by category
	mean             []float64 // categories × dimensions
	sin, cos         []float64 // the same shape: the sums behind a circular mean
	centre           []float64 // of all the traces
	centred          []float64 // the means less the centre
	empty            []int     // the categories that have no trace
	// The runtime remembers a pool for two collections, and with it whatever it is a field of.
	blocks, expansions *sync.Pool
}

func newMeans(problem summed.Problem) *means {
	d, k := len(problem.Features.Dimensions), problem.Categories
	m := &means{
		features: problem.Features, periods: problem.Periods, dims: d, categories: k,
		strength: make([]float64, k), mean: make([]float64, k*d), centre: make([]float64, d),
	}
	m.blocks = &sync.Pool{New: func() any { return new(prototypeBlock) }}
	m.expansions = &sync.Pool{New: func() any { return new(expansionRoom) }}
	if m.periods != nil {
		m.sin, m.cos = make([]float64, k*d), make([]float64, k*d)
	}
	var room []float64
	for _, trace := range problem.Traces {
		x, at := m.features.RowIn(&room, trace.Stimulus), trace.Category*d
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
		} else {
			m.empty = append(m.empty, c)
		}
		m.setCircular(mean, c, nil, 0)
	}
	kernel.Combine(m.centre, 1/max(total, math.SmallestNonzeroFloat32), m.centre, 0, m.centre)
	m.centred = make([]float64, k*d)
	for c := range k {
		kernel.Combine(m.centred[c*d:][:d], 1, m.mean[c*d:], -1, m.centre)
	}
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

// meanWithout returns a category's mean without the probe y, or nil if nothing is left.
func (m *means) meanWithout(room []float64, category int, y []float64, own []models.Trace) []float64 {
	if m.strength[category] == 0 {
		return nil
	}
	mean := m.mean[category*m.dims:][:m.dims]
	for _, trace := range own {
		if trace.Category != category {
			continue
		}
		stretch := m.stretch(trace)
		if math.IsInf(stretch, 1) {
			return nil
		}
		kernel.Combine(room, stretch, mean, 1-stretch, y)
		m.setCircular(room, category, y, trace.Strength)
		return room
	}
	return mean
}
