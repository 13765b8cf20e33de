// Package simulator draws NEMO's evidence for "yes", and its derivatives.
//
// Draws lie in the lanes of vectors, [Width] at a time. For each block of draws
// the simulator places the noisy items, measures every term (the probe against
// each item, then each pair of items), and sums the terms' similarities. The
// loops are described in gen, generated as assembly, and twinned in portable.go.
//
// Positions are relative to the probe, and scaled so that sensitivity is 1, which
// makes precision independent of the features' units. Arithmetic is float32 where
// that resolves the evidence, and float64 elsewhere; precision.go decides.
package simulator

import (
	"math"
	"sync"

	"catdb/internal/num/kernel"
)

//go:generate go run ./gen

// Parameters are those of the evidence.
type Parameters struct {
	Noise, Weight                           []float64 // by dimension
	Recency                                 []float64 // by lag
	Homogeneity, Sensitivity, Shape, Metric float64
	Periods                                 []float64 // empty, or by dimension: 0 unless circular
}

// List has the offset of each studied item from the probe, lag 0 first.
type List []float64

// With appends the item of the next lag.
func (l List) With(item, probe, periods []float64) List {
	for k, x := range item {
		offset := x - probe[k]
		if len(periods) > 0 && periods[k] > 0 {
			offset = math.Remainder(offset, periods[k])
		}
		l = append(l, offset)
	}
	return l
}

// Free names the costly derivatives. The others are always given.
type Free struct{ Homogeneity, Shape, Metric bool }

// Simulator holds scratch memory for one goroutine.
type Simulator struct {
	setup
	single engine[float32]
	double engine[float64]
	room   []float32
}

// setup is what follows from the parameters, in either precision.
type setup struct {
	*Parameters
	free Free
	dims int

	scale, spread []float64 // by dimension: of an offset, and of a draw
	largestSpread float64
	largestFactor float64 // of the recencies and homogeneity
}

// uniformNoise is the noise, in periods, that leaves no trace of a circular position.
const uniformNoise = 2

var idle = sync.Pool{New: func() any { return new(Simulator) }}

// Borrow returns a simulator for lists no longer than p.Recency.
func Borrow(p *Parameters, free Free) *Simulator {
	s := idle.Get().(*Simulator)
	s.setup = setup{Parameters: p, free: free, dims: len(p.Noise), scale: s.scale[:0], spread: s.spread[:0]}
	s.single.setup, s.double.setup = nil, nil
	const largest = 1e140                                            // far enough for a similarity of 0, with a finite square
	unit := min(math.Pow(p.Sensitivity, 1/p.Shape), math.MaxFloat64) // the weight that stands in for sensitivity
	for k, noise := range p.Noise {
		if s.uniform(k) {
			noise = uniformNoise * p.Periods[k]
		}
		scale := min(p.Weight[k]*unit, largest/max(1, noise))
		s.scale, s.spread = append(s.scale, scale), append(s.spread, scale*noise)
		s.largestSpread = max(s.largestSpread, scale*noise)
	}
	s.largestFactor = math.Abs(p.Homogeneity)
	for _, recency := range p.Recency {
		s.largestFactor = max(s.largestFactor, recency)
	}
	return s
}

// Release ends the use of s and of the samples that it returned.
func (s *Simulator) Release() { idle.Put(s) }

func (s *setup) period(k int) float64 {
	if len(s.Periods) == 0 {
		return 0
	}
	return s.Periods[k]
}

// uniform reports whether more noise on a dimension would change nothing.
func (s *setup) uniform(k int) bool { return s.period(k) > 0 && s.Noise[k] > uniformNoise*s.period(k) }

func (s *setup) general() bool { return s.Metric != 2 || s.free.Metric }

// Sample is a list's evidence on each draw.
type Sample struct {
	simulator *Simulator
	list      List
	draws     Draws
	single    sample[float32] // empty where float32 does not resolve the evidence
}

// Evidence returns the evidence on each draw.
func (s *Simulator) Evidence(list List, draws Draws) Sample {
	s.room = kernel.Resize(s.room, draws.Room())
	return s.EvidenceIn(s.room, list, draws)
}

// EvidenceIn is [Simulator.Evidence] in the caller's memory, of at least [Draws.Room].
func (s *Simulator) EvidenceIn(room []float32, list List, draws Draws) Sample {
	e := Sample{simulator: s, list: list, draws: draws}
	if s.single.place(&s.setup, list); s.inSingleRange() {
		if single := s.single.sample(room, draws); s.resolves(single) {
			e.single = single
		}
	}
	return e
}

func (e *Sample) double() sample[float64] {
	double := &e.simulator.double
	double.place(&e.simulator.setup, e.list)
	double.evidence = kernel.Resize(double.evidence, e.draws.Room())
	return double.sample(double.evidence, e.draws)
}

// Mean returns the mean evidence.
func (e Sample) Mean() float64 {
	if e.single.evidence == nil {
		return e.double().mean
	}
	return e.single.mean
}

// AppendTo appends the evidence on the first few draws.
func (e Sample) AppendTo(evidence []float64, draws int) []float64 {
	return append(evidence, e.double().evidence[:draws]...)
}

// Above returns the share of draws on which the evidence exceeds the criterion.
func (e Sample) Above(criterion float64) float64 {
	if math.IsInf(criterion, 0) {
		return max(0, min(1, -criterion))
	}
	above, sure := e.simulator.countInSingle(e.single, criterion)
	if !sure {
		above = e.double().countAbove(criterion)
	}
	return above / float64(e.draws.count)
}
