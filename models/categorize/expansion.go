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

// expand may use float32 for a pass that only steers a search, and so is one of many.
// It returns nil if even float64 would lose too many digits.
func (p *prototypes) expand(s similarity, steers bool) expander {
	size := p.termSize(s)
	fitsSingle := !slices.ContainsFunc(p.squares(), func(square float64) bool { return square > 1e15 || square > 0 && square < 1e-15 })
	switch {
	case steers && fitsSingle && size*0x1p-23 <= s.Tolerance:
		return newExpansion[float32](p, s.Weights)
	case size*0x1p-52 <= s.Tolerance:
		return newExpansion[float64](p, s.Weights)
	}
	return nil
}

// termSize is the sum of the sizes of a typical probe's terms, to which rounding is proportional.
func (p *prototypes) termSize(s similarity) (largest float64) {
	d, squares := p.dims, p.squares()
	for c := range p.categories {
		size := 0.0
		for k, w := range s.Weights[c*d%len(s.Weights):][:d] {
			size += w * (2*squares[k] + p.centred[c*d+k]*p.centred[c*d+k])
		}
		largest = max(largest, size)
	}
	return largest
}

func newExpansion[T kernel.Float](p *prototypes, weights []float64) *expansion[T] {
	d, padded, squares := p.dims, kernel.Padded[T](p.categories), p.squares()
	e := &expansion[T]{
		prototypes: p, meanSquares: kernel.Convert[T](nil, squares), offsets: make([]float64, p.categories), moments: make([]float64, p.categories*p.powers()),
		coefficients: kernel.Dense(kernel.Aligned[T](2*d*padded), 2*d, padded),
	}
	for c := range p.categories {
		mean, column := p.centred[c*d:][:d], e.coefficients.Data[c:]
		for k, w := range weights[c*d%len(weights):][:d] {
			column[k*padded], column[(d+k)*padded] = T(w), T(-2*w*mean[k])
			e.offsets[c] += w * (mean[k]*mean[k] + squares[k])
		}
	}
	return e
}

// powers is the length of [y² − m, y, 1], padded with zeros to whole vectors.
func (p *prototypes) powers() int { return kernel.Padded[float32](2*p.dims + 1) }

// setPowers writes a row for each of a block's probes.
func (e *expansion[T]) setPowers(b *prototypeBlock) {
	b.powers = kernel.Resize(b.powers, b.Count*e.powers())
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
	b.products = kernel.Resize(b.products, b.Count*padded)
	products := kernel.Dense(simd.Reuse[T](b.products), b.Count, padded)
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
	b.moments = kernel.Resize(b.moments, len(e.moments))
	kernel.Product(kernel.Dense(simd.Reuse[T](b.moments), e.categories, e.powers()), kernel.Dense(adjoints, b.Count, e.categories).T(), e.powersOf(b))
}

func (e *expansion[T]) addMoments(b *prototypeBlock) {
	for i, moment := range simd.Reuse[T](b.moments)[:len(e.moments)] {
		e.moments[i] += float64(moment)
	}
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
