// Package simulator draws NEMO's evidence for "yes", and its derivatives.
//
// Draws lie in the lanes of vectors, [Width] at a time. For each block of draws
// the simulator places the noisy items, measures every term (the probe against
// each item, then each pair of items), and sums the terms' similarities. The
// loops are described in gen, generated as assembly, and twinned in portable.go.
//
// Arithmetic is float32. Positions are relative to the probe, and scaled so that
// sensitivity is 1, which makes precision independent of the features' units.
package simulator

import (
	"math"
	"sync"

	"catdb/models/kernel"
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
type List []float32

// With appends the item of the next lag.
func (l List) With(item, probe, periods []float64) List {
	for k, x := range item {
		offset := x - probe[k]
		if len(periods) > 0 && periods[k] > 0 {
			offset = math.Remainder(offset, periods[k])
		}
		l = append(l, float32(offset))
	}
	return l
}

// Free names the costly derivatives. The others are always given.
type Free struct{ Homogeneity, Shape, Metric bool }

// Simulator holds scratch memory for one goroutine.
type Simulator struct {
	*Parameters
	free Free
	dims int
	unit float64 // the weight that stands in for sensitivity

	scale, spread []float32 // by lag and dimension
	circles       []float32
	wrapped       bool

	length, origins, terms int       // of the current list
	factors, shares        []float32 // by term: its weight in the evidence, and in the mean over pairs

	memory, q, logQ, exponent, eta []float32 // rows of one block
	evidence, weights, slopes      []float32 // all the blocks
	sums                           []float32
}

var idle = sync.Pool{New: func() any { return new(Simulator) }}

// Borrow returns a simulator for lists no longer than p.Recency.
func Borrow(p *Parameters, free Free) *Simulator {
	s := idle.Get().(*Simulator)
	s.Parameters, s.free, s.dims, s.length = p, free, len(p.Noise), 0
	s.unit = math.Pow(p.Sensitivity, 1/p.Shape)
	s.scale, s.spread, s.circles, s.wrapped = s.scale[:0], s.spread[:0], s.circles[:0], false
	const largest = 1e18 // far enough for a similarity of 0, with a finite square
	for k, weight := range p.Weight {
		scale := min(weight*min(s.unit, math.MaxFloat64), largest/max(1, p.Noise[k]))
		s.scale, s.spread = append(s.scale, float32(scale)), append(s.spread, float32(scale*p.Noise[k]))
		if len(p.Periods) > 0 && p.Periods[k]*scale > tiny {
			s.circles, s.wrapped = append(s.circles, float32(p.Periods[k]*scale), float32(1/(p.Periods[k]*scale))), true
		} else {
			s.circles = append(s.circles, 0, 0)
		}
	}
	for range len(p.Recency) - 1 {
		s.scale, s.spread = append(s.scale, s.scale[:s.dims]...), append(s.spread, s.spread[:s.dims]...)
	}
	return s
}

// Release ends the use of s and of the slices that it returned.
func (s *Simulator) Release() { idle.Put(s) }

// prepare lays out the terms of a list. Lists of one length share that work.
func (s *Simulator) prepare(list List) {
	if len(list) == s.length*s.dims {
		return
	}
	s.length = len(list) / s.dims
	s.origins, s.terms = 1, s.length
	if s.Homogeneity != 0 || s.free.Homogeneity {
		s.origins, s.terms = s.length, s.length*(s.length+1)/2
	}
	s.factors = kernel.Resize(s.factors, s.terms)
	s.shares = kernel.Resize(s.shares, s.terms)
	for term := range s.terms {
		if term < s.length {
			s.factors[term], s.shares[term] = float32(s.Recency[term]), 0
		} else {
			share := 1 / float64(s.terms-s.length)
			s.factors[term], s.shares[term] = float32(s.Homogeneity*share), float32(share)
		}
	}
	for _, rows := range [...]*[]float32{&s.q, &s.logQ, &s.exponent, &s.eta} {
		*rows = kernel.Resize(*rows, s.terms*Width)
	}
	s.memory = kernel.Resize(s.memory, (len(list)+s.dims)*Width)
	clear(s.memory[:s.dims*Width])
}

// Evidence returns the evidence on each draw.
func (s *Simulator) Evidence(list List, draws Draws) Sample {
	s.evidence = kernel.Resize(s.evidence, draws.Room())
	return s.EvidenceIn(s.evidence, list, draws)
}

// EvidenceIn is [Simulator.Evidence] in the caller's memory, of at least [Draws.Room].
func (s *Simulator) EvidenceIn(room []float32, list List, draws Draws) Sample {
	s.prepare(list)
	for block := range draws.blocks() {
		s.simulate(row(room, block), list, draws.block(block))
	}
	clear(room[draws.count:draws.Room()])
	return Sample{room, draws.blocks(), draws.count}
}

// simulate fills one block's evidence, and returns each term's −ln similarity.
func (s *Simulator) simulate(evidence []float32, list List, z []float32) (exponent []float32) {
	stride := s.dims * Width
	remember(s.memory[stride:], z[stride:len(s.memory)], list, s.scale[:len(list)], s.spread, len(list))
	distances := distancesStraight
	switch {
	case s.general():
		distances = distancesGeneral
	case s.wrapped:
		distances = distancesWrapped
	}
	distances(s.q, s.memory, s.circles, s.length, s.origins, s.dims, stride, float32(s.Metric))
	exponent = s.q
	if s.Shape != s.Metric || s.free.Shape || s.free.Metric {
		exponent = s.exponent
		logs(s.logQ, s.q, s.terms)
		exps(exponent, s.logQ, s.terms, float32(s.Shape/s.Metric))
	}
	similarities(evidence, s.eta, exponent, s.factors, s.terms)
	return exponent
}

func (s *Simulator) general() bool { return s.Metric != 2 || s.free.Metric }

// Sample is a list's evidence on each draw.
type Sample struct {
	evidence      []float32 // padded with zeros to whole blocks
	blocks, count int
}

// Mean returns the mean evidence.
func (e Sample) Mean() float64 {
	var sums [2]float32
	moments(sums[:], e.evidence, e.blocks, 0)
	return float64(sums[0]) / float64(e.count)
}

// Above returns the share of draws on which the evidence exceeds the criterion.
func (e Sample) Above(criterion float64) float64 {
	var above [1]float32
	threshold := float32(criterion)
	countAbove(above[:], e.evidence, e.blocks, threshold)
	if threshold < 0 {
		above[0] -= float32(e.blocks*Width - e.count)
	}
	return float64(above[0]) / float64(e.count)
}
