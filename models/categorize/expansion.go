package categorize

import (
	"math"

	"catdb/models/kernel"
)

// expansion gets squared distances to the prototypes from one matrix product, as
// Σ w·(y − μ)² = [y², y, 1]·[w, −2wμ, Σ wμ²]. Both y and μ are centred first.
type expansion struct {
	*prototypes
	centred      []float64              // the means, categories × dimensions
	coefficients kernel.Matrix[float64] // powers × categories, padded to whole vectors
	moments      []float64              // categories × powers: Σ adjoint·[y², y, 1]
}

func (p *prototypes) expand(weights []float64) *expansion {
	d, padded := p.dims, (p.categories+7)/8*8
	e := &expansion{
		prototypes: p, centred: make([]float64, len(p.mean)), moments: make([]float64, p.categories*p.powers()),
		coefficients: kernel.Dense(kernel.Aligned[float64](p.powers()*padded), p.powers(), padded),
	}
	for c := range p.categories {
		mean := e.centred[c*d:][:d]
		kernel.Combine(mean, 1, p.mean[c*d:][:d], -1, p.centre)
		for k, w := range weights[c*d%len(weights):][:d] {
			e.coefficients.Data[k*padded+c], e.coefficients.Data[(d+k)*padded+c] = w, -2*w*mean[k]
			e.coefficients.Data[2*d*padded+c] += w * mean[k] * mean[k]
		}
	}
	return e
}

func (e *expansion) powersOf(b *prototypeBlock) kernel.Matrix[float64] {
	return kernel.Dense(b.powers, b.Count, e.powers())
}

// powers is the length of [y², y, 1], padded with zeros to whole vectors.
func (p *prototypes) powers() int { return (2*p.dims + 8) / 8 * 8 }

func (e *expansion) logSums(b *prototypeBlock) {
	d, powers, padded := e.dims, e.powers(), e.coefficients.Cols
	if len(b.powers) < b.Count*powers {
		b.powers, b.products = kernel.Aligned[float64](b.Count*powers), kernel.Aligned[float64](b.Count*padded)
	}
	for i := range b.Count {
		row := b.powers[i*powers:]
		squares, y := row[:d], row[d:][:d]
		kernel.Combine(y, 1, e.features.Row(e.probes[b.First+i]), -1, e.centre)
		copy(squares, y)
		kernel.Scale(squares, y)
		row[2*d] = 1
	}
	kernel.Product(kernel.Dense(b.products, b.Count, padded), e.powersOf(b), e.coefficients)
	for i := range b.Count {
		logSums := b.LogSum[i*e.categories:][:e.categories]
		for c, strength := range e.strength {
			if logSums[c] = -b.products[i*padded+c]; strength == 0 {
				logSums[c] = math.Inf(-1)
			}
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

func (e *expansion) takeMoments(b *prototypeBlock) {
	for i := range b.Count {
		for _, trace := range e.own[b.First+i] {
			if stretch := e.stretch(trace); !math.IsInf(stretch, 1) {
				b.Adjoint[i*e.categories+trace.Category] *= stretch * stretch
			}
		}
	}
	b.moments = kernel.Resize(b.moments, len(e.moments))
	kernel.Product(kernel.Dense(b.moments, e.categories, e.powers()), kernel.Dense(b.Adjoint, b.Count, e.categories).T(), e.powersOf(b))
}

func (e *expansion) addMoments(b *prototypeBlock) {
	kernel.Combine(e.moments, 1, e.moments, 1, b.moments)
}

func (e *expansion) addGradient(sum []float64) {
	d := e.dims
	for c := range e.categories {
		moments, run := e.moments[c*e.powers():], sum[c*d%len(sum):]
		for k, mean := range e.centred[c*d:][:d] {
			run[k] -= moments[k] - 2*mean*moments[d+k] + mean*mean*moments[2*d]
		}
	}
}
