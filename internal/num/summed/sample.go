package summed

import (
	"math/rand/v2"

	"catdb/models"
)

// sampleEach is the number of traces that a sample takes from a category. Together they are about a thousand.
func (m *memory) sampleEach() int { return max(10*chunk/m.categories, chunk/4) }

// WorthSampling reports whether [Pass.Sample] would halve the work.
func (p *Pass) WorthSampling() bool {
	size := 0
	for c := range p.categories {
		size += min(p.starts[c+1]-p.starts[c], p.sampleEach())
	}
	return 2*size <= len(p.stimuli)
}

// Sample returns the pass over some random traces of each category, which are strengthened to stand for the rest.
// Its sums are unbiased, and close where many traces contribute to them.
func (p *Pass) Sample(random *rand.Rand) *Pass {
	var traces []models.Trace
	for c := range p.categories {
		first, size := p.starts[c], p.starts[c+1]-p.starts[c]
		taken := min(size, p.sampleEach())
		for i := range taken { // one from each stretch
			from, to := i*size/taken, (i+1)*size/taken
			at := first + from + random.IntN(to-from)
			traces = append(traces, models.Trace{Stimulus: p.stimuli[at], Category: c, Strength: p.strength[at] * float64(to-from)})
		}
	}
	m := &memory{geometry: p.geometry}
	m.arrange(traces)
	for c, scale := range p.logScale {
		m.logScale[c] += scale
	}
	m.prepare(func() frame { return p.single().frame })
	return m.against(p.probes, p.selfMatch)
}
