package categorize

import (
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
	"catdb/models"
)

// expander gets squared distances to the prototypes from one matrix product, as
// Σ w·(y − μ)² = [y² − m, y]·[w, −2wμ] + Σ w·(μ² + m). Both y and μ are centred first,
// and m is the mean of y², so that the product's terms are small and lose few digits.
type expander interface {
	logSums(*prototypeBlock)
	takeMoments(*prototypeBlock)
	addMoments(*prototypeBlock)
	addGradient(sum []float64)
}

type expansion[T kernel.Float] struct {
	*prototypes
	meanSquares  []T              // m
	coefficients kernel.Matrix[T] // powers × categories, padded to whole vectors
	offsets      []float64        // by category
	moments      []float64        // categories × powers: Σ adjoint·[y² − m, y, 1]
}

// expansionRoom is the memory of an expansion, which passes hand on.
type expansionRoom struct{ coefficients, offsets, moments, terms []float64 }

// expand may use float32 for a pass that only steers a search, and so is one of many.
// It returns nil if even float64 would lose too many digits.
func (p *prototypes) expand(s similarity, steers bool, room *expansionRoom) expander {
	d, squares := p.dims, p.squares()
	room.offsets, room.terms = kernel.Resize(room.offsets, p.categories), kernel.Resize(room.terms, d)
	size := 0.0 // the sum of the sizes of a typical probe's terms, to which rounding is proportional
	for c := range p.categories {
		weights := s.Weights[c*d%len(s.Weights):][:d]
		kernel.SquaredGaps(room.terms, p.mean[c*d:], p.centre)
		spread := kernel.Dot(weights, squares)
		room.offsets[c] = kernel.Dot(weights, room.terms) + spread
		size = max(size, room.offsets[c]+spread)
	}
	fitsSingle := !slices.ContainsFunc(squares, func(square float64) bool { return square > 1e15 || square > 0 && square < 1e-15 })
	switch {
	case steers && fitsSingle && size*0x1p-23 <= s.Tolerance:
		return newExpansion[float32](p, s.Weights, room)
	case size*0x1p-52 <= s.Tolerance:
		return newExpansion[float64](p, s.Weights, room)
	}
	return nil
}

func newExpansion[T kernel.Float](p *prototypes, weights []float64, room *expansionRoom) *expansion[T] {
	d, padded := p.dims, kernel.Padded[T](p.categories)
	room.moments = kernel.Resize(room.moments, p.categories*p.powers())
	clear(room.moments)
	e := &expansion[T]{
		prototypes: p, meanSquares: kernel.Convert[T](nil, p.squares()), offsets: room.offsets, moments: room.moments,
		coefficients: kernel.Dense(roomFor[T](&room.coefficients, 2*d*padded), 2*d, padded),
	}
	clear(e.coefficients.Data)
	const strip = 32 // dimensions whose rows stay in the cache while they are filled
	for left := 0; left < d; left += strip {
		second, first := e.coefficients.Data[left*padded:], e.coefficients.Data[(d+left)*padded:]
		for c := range p.categories {
			mean, own := p.centred[c*d:][left:min(d, left+strip)], weights[c*d%len(weights)+left:]
			for k, w := range own[:len(mean)] {
				second[k*padded+c], first[k*padded+c] = T(w), T(-2*w*mean[k])
			}
		}
	}
	return e
}

// roomFor resizes room to hold n elements of T, and returns them.
func roomFor[T kernel.Float](room *[]float64, n int) []T {
	*room = kernel.Resize(*room, (n*simd.Size[T]()+7)/8)
	return simd.Reuse[T](*room)[:n]
}

// powers is the length of [y² − m, y, 1], padded with zeros to whole vectors.
func (p *prototypes) powers() int { return kernel.Padded[float32](2*p.dims + 1) }

// setPowers writes a row for each of a block's probes.
func (e *expansion[T]) setPowers(b *prototypeBlock) {
	roomFor[T](&b.powers, b.Count*e.powers())
	d, rows := e.dims, e.powersOf(b)
	for i, probe := range e.probes[b.First:][:b.Count] {
		row := rows.Data[i*rows.Cols:][:rows.Cols]
		models.CentredRow(row[d:], e.features, probe, e.centre)
		kernel.SquareLess(row[:d], row[d:], e.meanSquares)
		clear(row[2*d:])
		row[2*d] = 1
	}
}

func (e *expansion[T]) powersOf(b *prototypeBlock) kernel.Matrix[T] {
	return kernel.Dense(simd.Reuse[T](b.powers), b.Count, e.powers())
}

func (e *expansion[T]) logSums(b *prototypeBlock) {
	e.setPowers(b)
	padded := e.coefficients.Cols
	products := kernel.Dense(roomFor[T](&b.products, b.Count*padded), b.Count, padded)
	kernel.Product(products, e.powersOf(b).Slice(0, b.Count, 0, 2*e.dims), e.coefficients)
	for i := range b.Count {
		logSums, own := b.LogSum[i*e.categories:][:len(e.offsets)], products.Data[i*padded:][:len(e.offsets)]
		for c, offset := range e.offsets {
			logSums[c] = -offset - float64(own[c])
		}
		for _, c := range e.empty {
			logSums[c] = math.Inf(-1)
		}
		for _, trace := range e.own[b.First+i] {
			if stretch := e.stretch(trace); math.IsInf(stretch, 1) {
				logSums[trace.Category] = math.Inf(-1)
			} else {
				logSums[trace.Category] *= stretch * stretch
			}
		}
	}
}

func (e *expansion[T]) takeMoments(b *prototypeBlock) {
	for i := range b.Count {
		for _, trace := range e.own[b.First+i] {
			if stretch := e.stretch(trace); !math.IsInf(stretch, 1) {
				b.Adjoint[i*e.categories+trace.Category] *= stretch * stretch
			}
		}
	}
	adjoints := simd.Reuse[T](b.products)[:len(b.Adjoint)]
	for cell, adjoint := range b.Adjoint {
		const coarse = 1e-6 // rounds off what would be slow, subnormal numbers
		adjoints[cell] = T(adjoint + coarse - coarse)
	}
	kernel.Product(kernel.Dense(roomFor[T](&b.moments, len(e.moments)), e.categories, e.powers()), kernel.Dense(adjoints, b.Count, e.categories).T(), e.powersOf(b))
}

func (e *expansion[T]) addMoments(b *prototypeBlock) {
	kernel.Accumulate(e.moments, simd.Reuse[T](b.moments))
}

func (e *expansion[T]) addGradient(sum []float64) {
	d, squares := e.dims, e.squares()
	for c := range e.categories {
		moments, run := e.moments[c*e.powers():], sum[c*d%len(sum):]
		for k, mean := range e.centred[c*d:][:d] {
			run[k] -= moments[k] - 2*mean*moments[d+k] + (mean*mean+squares[k])*moments[2*d]
		}
	}
}
