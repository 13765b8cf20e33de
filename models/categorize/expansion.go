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
	*expansionRoom
	meanSquares []T // m
	// coefficients is powers × categories, padded to whole vectors, and cut into panels as the product takes them.
	coefficients []kernel.Matrix[T]
}

// expansionRoom is the memory of an expansion, which passes hand on.
type expansionRoom struct {
	offsets             []float64 // by category
	moments             []float64 // categories × powers: Σ adjoint·[y² − m, y, 1]; empty until a block is added
	matrix, rows, terms []float64
}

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
	e := &expansion[T]{prototypes: p, expansionRoom: room, meanSquares: kernel.Convert[T](nil, p.squares())}
	room.moments = room.moments[:0]
	all, step := roomFor[T](&room.matrix, 2*d*padded), kernel.Padded[T](2*d)|kernel.Padded[T](1)
	for left := 0; left < padded; left += kernel.Lanes[T]() {
		// The categories are written as rows, which are then turned.
		width := min(kernel.Lanes[T](), padded-left)
		count := min(width, p.categories-left)
		rows, panel := roomFor[T](&room.rows, count*step), all[left*2*d:][:width*2*d]
		for i := range count {
			own := weights[(left+i)*d%len(weights):][:d]
			kernel.Combine(room.terms, -2, own, 0, own)
			kernel.Scale(room.terms, p.centred[(left+i)*d:])
			kernel.Convert(rows[i*step:], own)
			kernel.Convert(rows[i*step+d:], room.terms)
		}
		if count < width {
			clear(panel)
		}
		for k := range 2 * d {
			line, column := panel[k*width:][:count], rows[k:]
			for i := range line {
				line[i] = column[i*step]
			}
		}
		e.coefficients = append(e.coefficients, kernel.Dense(panel, 2*d, width))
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
	padded := kernel.Padded[T](e.categories)
	products := kernel.Dense(roomFor[T](&b.products, b.Count*padded), b.Count, padded)
	for i, panel := range e.coefficients {
		left := i * kernel.Lanes[T]()
		kernel.Product(products.Slice(0, b.Count, left, left+panel.Cols), e.powersOf(b).Slice(0, b.Count, 0, 2*e.dims), panel)
	}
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
	kernel.Product(kernel.Dense(roomFor[T](&b.moments, e.categories*e.powers()), e.categories, e.powers()), kernel.Dense(adjoints, b.Count, e.categories).T(), e.powersOf(b))
}

func (e *expansion[T]) addMoments(b *prototypeBlock) {
	if len(e.moments) == 0 {
		e.moments = kernel.Resize(e.moments, e.categories*e.powers())
		clear(e.moments)
	}
	kernel.Accumulate(e.moments, simd.Reuse[T](b.moments))
}

func (e *expansion[T]) addGradient(sum []float64) {
	d, squares, terms := e.dims, e.squares(), e.terms
	for c := range len(e.moments) / e.powers() {
		moments, mean, run := e.moments[c*e.powers():], e.centred[c*d:], sum[c*d%len(sum):][:d]
		second, first, total := moments, moments[d:], moments[2*d]
		kernel.Combine(terms, total, mean, -2, first)
		kernel.Scale(terms, mean)
		kernel.Combine(terms, 1, terms, total, squares)
		kernel.Combine(terms, 1, terms, 1, second)
		kernel.Combine(run, 1, run, -1, terms)
	}
}
