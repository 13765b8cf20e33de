package simulator

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
)

// engine simulates in one precision.
type engine[T simd.Float] struct {
	*setup      // nil until the first list
	spreads []T // by lag and dimension
	circles []T
	wrapped bool

	// Of the current list.
	centres                []T     // by lag and dimension
	reach                  float64 // the largest of them
	length, origins, terms int
	factors, shares        []T // by term: its weight in the evidence, and in the mean over pairs

	z, memory, q, logQ, exponent, eta []T // rows of one block
	evidence, weights, slopes         []T // all the blocks
	sums                              []T
}

func (e *engine[T]) configure(s *setup) {
	e.setup, e.length, e.spreads, e.circles, e.wrapped = s, 0, e.spreads[:0], e.circles[:0], false
	for k, scale := range s.scale {
		e.spreads = append(e.spreads, T(s.spread[k]))
		if period := T(s.period(k) * scale); period > tiny[T]() && period < 1/tiny[T]() {
			e.circles, e.wrapped = append(e.circles, period, 1/period), true
		} else {
			e.circles = append(e.circles, 0, 0)
		}
	}
	for range len(s.Recency) - 1 {
		e.spreads = append(e.spreads, e.spreads[:s.dims]...)
	}
}

// place makes a list the current one.
func (e *engine[T]) place(s *setup, list List) {
	if e.setup == nil {
		e.configure(s)
	}
	if len(list) != e.length*s.dims {
		e.layOut(len(list) / s.dims)
	}
	reach := 0.0
	for first := 0; first < len(list); first += s.dims {
		offsets, centres := list[first:][:len(s.scale)], e.centres[first:][:len(s.scale)]
		for k, scale := range s.scale {
			centre := offsets[k] * scale
			centres[k] = T(centre)
			if math.Abs(centre) > reach {
				reach = math.Abs(centre)
			}
		}
	}
	e.reach = reach
}

// layOut makes the terms that lists of one length share.
func (e *engine[T]) layOut(length int) {
	e.length, e.origins, e.terms = length, 1, length
	if e.Homogeneity != 0 || e.free.Homogeneity {
		e.origins, e.terms = length, length*(length+1)/2
	}
	e.centres = kernel.Resize(e.centres, length*e.dims)
	e.factors = kernel.Resize(e.factors, e.terms)
	e.shares = kernel.Resize(e.shares, e.terms)
	for term := range e.terms {
		if term < length {
			e.factors[term], e.shares[term] = T(e.Recency[term]), 0
		} else {
			share := 1 / float64(e.terms-length)
			e.factors[term], e.shares[term] = T(e.Homogeneity*share), T(share)
		}
	}
	for _, rows := range [...]*[]T{&e.q, &e.logQ, &e.exponent, &e.eta} {
		*rows = kernel.Resize(*rows, e.terms*Width)
	}
	e.memory = kernel.Resize(e.memory, (length+1)*e.dims*Width)
	clear(e.memory[:e.dims*Width])
}

// normals returns the current list's part of a block of draws.
func (e *engine[T]) normals(draws Draws, block int) []T {
	z := draws.block(block)[:len(e.memory)]
	if same, ok := any(z).([]T); ok {
		return same
	}
	e.z = kernel.Resize(e.z, len(z))
	for i, x := range z {
		e.z[i] = T(x)
	}
	return e.z
}

// simulate fills one block's evidence, and returns each term's −ln similarity.
func (e *engine[T]) simulate(evidence, z []T) (exponent []T) {
	stride := e.dims * Width
	remember(e.memory[stride:], z[stride:], e.centres, e.spreads, len(e.centres))
	switch {
	case e.general():
		distancesGeneral(e.q, e.memory, e.circles, e.length, e.origins, e.dims, stride, T(e.Metric))
	case e.wrapped:
		distancesWrapped(e.q, e.memory, e.circles, e.length, e.origins, e.dims, stride, 2)
	default:
		distancesStraight(e.q, e.memory, e.circles, e.length, e.origins, e.dims, stride, 2)
	}
	exponent = e.q
	if e.Shape != e.Metric || e.free.Shape || e.free.Metric {
		exponent = e.exponent
		logs(e.logQ, e.q, e.terms)
		exps(exponent, e.logQ, e.terms, T(e.Shape/e.Metric))
	}
	similarities(evidence, e.eta, exponent, e.factors, e.terms)
	return exponent
}

// sample is a list's evidence on each draw, in one precision.
type sample[T simd.Float] struct {
	evidence []T // padded to whole blocks with the first draw's
	count    int
	mean     float64
	// scatter is the root mean square difference from the first draw.
	scatter float64
	// cancelled is how much the terms' sizes exceed their sum, under a negative homogeneity.
	cancelled float64
}

// magnitude is the size of the terms that were summed, to which rounding is proportional.
func (e sample[T]) magnitude() float64 { return math.Abs(e.mean) + e.cancelled }

// sample simulates the current list.
func (e *engine[T]) sample(room []T, draws Draws) sample[T] {
	for block := range draws.blocks() {
		e.simulate(row(room, block), e.normals(draws, block))
	}
	return e.summarize(room[:draws.Room()], draws.count)
}

// summarize describes the evidence that has just been simulated.
func (e *engine[T]) summarize(evidence []T, count int) sample[T] {
	first := evidence[0]
	for i := count; i < len(evidence); i++ {
		evidence[i] = first
	}
	var sums [2]T
	moments(sums[:], evidence, len(evidence)/Width, first)
	n := float64(count)
	mean, pairs := float64(first)+float64(sums[0])/n, T(0)
	if e.Homogeneity < 0 {
		// One draw tells how much cancels wherever draws are too alike to tell apart.
		for term := e.length; term < e.terms; term++ {
			pairs -= e.factors[term] * e.eta[term*Width]
		}
	}
	return sample[T]{evidence, count, mean, math.Sqrt(float64(sums[1]) / n), 2 * float64(pairs)}
}

func (e sample[T]) blocks() int { return len(e.evidence) / Width }

func (e sample[T]) countAbove(threshold float64) float64 {
	var above [1]T
	countAbove(above[:], e.evidence, e.blocks(), T(threshold))
	if e.evidence[0] > T(threshold) {
		return float64(above[0]) - float64(len(e.evidence)-e.count)
	}
	return float64(above[0])
}
