package summed

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/internal/num/kernel/simd"
)

// With w = strength·s·v/u, ∂LogSum/∂Weights_k = −power·Σ w·|Δ_k|^metric / Σ strength·s.
// Differences give the upper sum directly. The product gives Σ w·x, Σ w and
// Σ w·x², from which Σ w·(y−x)² follows.

func (p *panel[T]) clearSpreads() {
	rows := p.dimensions
	if p.method == byProduct {
		rows = 2*p.dimensions + 1
		if p.form == gradient {
			rows = p.dimensions + 1
		}
	}
	p.spreads = kernel.Resize(p.spreads, rows*p.lanes)
	clear(p.spreads)
}

// addSpreads adds positions [first, end), whose weights are the panel w.
func (p *panel[T]) addSpreads(w []T, first, end int) error {
	rows := len(p.spreads) / p.lanes
	x := p.traces(first, end, rows)
	if p.method == byProduct {
		kernel.AddProduct(kernel.Dense(p.spreads, rows, p.lanes), x.T(), kernel.Dense(w, end-first, p.lanes))
	} else {
		p.space.AddSpreads(p.spreads, w, p.y, x)
	}
	return p.ctx.Err()
}

func (p *panel[T]) recordJacobian(c int) {
	d, spreads := p.dimensions, p.spreads
	if p.method == byProduct {
		spreads = p.spreads[(d+1)*p.lanes:]
		kernel.Recentre(spreads, p.spreads[:d*p.lanes], p.row(p.spreads, d), p.y)
	}
	factors := p.sums[:p.block.Count]
	for lane := range factors {
		factors[lane] = -p.power * reciprocal(p.totals[lane*p.categories+c])
	}
	if d < 8 { // too few to be worth a call for each lane
		jacobian, step := p.block.Jacobian[c*d:], p.categories*d
		for k := range d {
			for lane, spread := range p.row(spreads, k)[:len(factors)] {
				jacobian[lane*step+k] = factors[lane] * float64(spread)
			}
		}
		return
	}
	const strip = 64 // dimensions whose rows stay in the cache while they are transposed
	for left := 0; left < d; left += strip {
		for lane, factor := range factors {
			to := p.block.Jacobian[(lane*p.categories+c)*d:][left:min(d, left+strip)]
			gather(to, spreads[left*p.lanes+lane:], factor)
		}
	}
}

// gather sets dst to factor times the first lane of a panel.
func gather[T kernel.Float](dst []float64, rows []T, factor float64) {
	lanes := kernel.Lanes[T]()
	for k := range dst {
		dst[k] = factor * float64(rows[k*lanes])
	}
}

// backward sweeps the stored weights again, now that the adjoints are known. It
// returns the function that adds the block's share to the gradient.
func (p *panel[T]) backward() (merge func(), err error) {
	unit := 0.0 // the greatest factor, which is kept out of the lanes
	for at, adjoint := range p.block.Adjoint {
		if p.totals[at] > 0 {
			p.totals[at] = -p.power * adjoint / p.totals[at]
			unit = max(unit, math.Abs(p.totals[at]))
		}
	}
	if unit == 0 {
		return nil, nil
	}
	p.clearSpreads()
	byTrace := make([]T, len(p.stimuli))
	for c := range p.categories {
		factors := p.laneFactors(c, unit)
		for first := p.starts[c]; first < p.starts[c+1]; first += chunk {
			end, w, _ := p.chunkAt(c, first)
			kernel.ScaleLanes(byTrace[first:end], w, factors)
			if err := p.addSpreads(w, first, end); err != nil {
				return nil, err
			}
		}
	}
	j, share, squaresOwed := p.job, p.sumLanes(), p.method == byProduct
	return func() {
		kernel.Combine(j.gradient, 1, j.gradient, unit, share)
		if !squaresOwed {
			return
		}
		if j.squareWeights == nil {
			j.squareWeights = make([]float64, len(byTrace))
		}
		for at, weight := range byTrace {
			j.squareWeights[at] += unit * float64(weight)
		}
	}, nil
}

// laneFactors drops the factors that add nothing but slow subnormal numbers.
func (p *panel[T]) laneFactors(c int, unit float64) []T {
	factors, negligible := p.partial, 1e-60
	if simd.Size[T]() == 4 {
		negligible = 1e-12
	}
	clear(factors)
	for lane := range p.block.Count {
		if factor := p.totals[lane*p.categories+c] / unit; !(math.Abs(factor) < negligible) {
			factors[lane] = T(factor)
		}
	}
	return factors
}

// sumLanes returns the spreads summed over probes. The product's lack their x² terms.
func (p *panel[T]) sumLanes() []float64 {
	share := make([]float64, p.dimensions)
	count := p.block.Count
	for k := range share {
		spreads, sum := p.row(p.spreads, k)[:count], 0.0
		if p.method == byProduct {
			ys, totals := p.row(p.y, k)[:count], p.row(p.spreads, p.dimensions)[:count]
			for lane, spread := range spreads {
				y := float64(ys[lane])
				sum += y * (y*float64(totals[lane]) - 2*float64(spread))
			}
		} else {
			for _, spread := range spreads {
				sum += float64(spread)
			}
		}
		share[k] = sum
	}
	return share
}
