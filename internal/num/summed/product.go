package summed

import (
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
)

// product is the memory's side of u = [x, Σc·x², 1] · [−2c·y, 1, Σc·y²], where c
// is the weights. Dimensions of weight 0 are dropped.
type product struct {
	weights []float64 // that it was prepared for, since a fit makes one pass in many pieces
	active  []int
	rows    kernel.Matrix[float32]
	norms   []float64 // Σc·x² by position
	radius  float64   // the root of the greatest
}

func (p *product) prepare(j *job) error {
	if slices.Equal(p.weights, j.Weights) {
		return nil
	}
	p.weights, p.active = p.weights[:0], p.active[:0]
	for k, weight := range j.Weights {
		if weight > 0 {
			p.active = append(p.active, k)
		}
	}
	const rowsEach = 512
	source, n := j.single().rows, len(p.active)
	p.rows = newRows(p.rows.Data, source.Rows, n+2)
	p.norms = kernel.Resize(p.norms, source.Rows)
	err := parallel.Ranges(j.ctx, source.Rows, rowsEach, func(first, end int) {
		for at := first; at < end; at++ {
			from, to, norm := source.Data[at*source.RowStep:], p.rows.Data[at*p.rows.RowStep:][:n+2], 0.0
			for i, k := range p.active {
				to[i] = from[k]
				norm += j.Weights[k] * float64(from[k]) * float64(from[k])
			}
			to[n], to[n+1], p.norms[at] = float32(norm), 1, norm
		}
	})
	if err == nil {
		p.radius, p.weights = math.Sqrt(slices.Max(p.norms)), append(p.weights, j.Weights...)
	}
	return err
}

// loadProduct fills the probes' side of the product.
func (p *panel[T]) loadProduct() {
	n := len(p.product.active)
	p.operand = kernel.Resize(p.operand, (n+2)*p.lanes)
	for i, k := range p.product.active {
		to, factor := p.row(p.operand, i), -2*p.weights[k]
		for lane, y := range p.row(p.y, k) {
			to[lane] = factor * y
		}
	}
	fill(p.row(p.operand, n), 1)
	copy(p.row(p.operand, n+1), p.norms)
}

// productDistances sets the panel u for positions [first, end).
func (p *panel[T]) productDistances(u []T, first, end int) {
	rows := any(&p.product.rows).(*kernel.Matrix[T])
	kernel.Product(kernel.Dense(u, end-first, p.lanes), rows.Slice(first, end, 0, rows.Cols), kernel.Dense(p.operand, rows.Cols, p.lanes))
}

// addSquares finishes a gradient with the x² terms of all the panels at once.
func (j *job) addSquares() {
	rows, d := j.single().rows, j.dimensions
	for at, weight := range j.squareWeights {
		for k, square := range rows.Data[at*rows.RowStep+d+1:][:d] {
			j.gradient[k] += weight * float64(square)
		}
	}
}
