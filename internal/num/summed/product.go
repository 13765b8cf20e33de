package summed

import (
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/parallel"
	"catdb/models"
)

// product is the memory's side of u = [x, 1, Σc·x²] · [−2c·y, Σc·y², 1], where c
// is the weights. Unless the memory is streamed, dimensions of weight 0 are dropped.
type product struct {
	weights []float64 // that it was prepared for, since a fit makes one pass in many pieces
	active  []int
	rows    kernel.Matrix[float32] // none if the memory is streamed
	norms   []float64              // Σc·x² by position
	radius  float64                // the root of the greatest
}

func (p *product) prepare(j *job) error {
	if slices.Equal(p.weights, j.Weights) {
		return nil
	}
	p.weights, p.active = p.weights[:0], p.active[:0]
	for k, weight := range j.Weights {
		if weight > 0 || j.streamed {
			p.active = append(p.active, k)
		}
	}
	const rowsEach = 512
	fillRows := p.measureRows
	if p.norms = kernel.Resize(p.norms, len(j.stimuli)); !j.streamed {
		p.rows, fillRows = newRows(p.rows.Data, len(j.stimuli), len(p.active)+2), p.copyRows
	}
	err := parallel.Ranges(j.ctx, len(j.stimuli), rowsEach, func(first, end int) { fillRows(j, first, end) })
	if err == nil {
		p.radius, p.weights = math.Sqrt(slices.Max(p.norms)), append(p.weights, j.Weights...)
	}
	return err
}

func (p *product) copyRows(j *job, first, end int) {
	source, n := j.single().rows, len(p.active)
	for at := first; at < end; at++ {
		from, to, norm := source.Data[at*source.RowStep:], p.rows.Data[at*p.rows.RowStep:][:n+2], 0.0
		for i, k := range p.active {
			to[i] = from[k]
			norm += j.Weights[k] * float64(from[k]) * float64(from[k])
		}
		to[n], to[n+1], p.norms[at] = 1, float32(norm), norm
	}
}

func (p *product) measureRows(j *job, first, end int) {
	room := kernel.Aligned[float64](j.dimensions)
	for at := first; at < end; at++ {
		p.norms[at] = kernel.Dot(j.Weights, j.squares(room, at))
	}
}

// squares returns the x² of a position, in room.
func (j *job) squares(room []float64, position int) []float64 {
	models.CentredRow(room, j.features, j.stimuli[position], j.single().centre)
	kernel.Scale(room, room)
	return room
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
	copy(p.row(p.operand, n), p.norms)
	fill(p.row(p.operand, n+1), 1)
}

// productDistances sets the panel u for positions [first, end).
func (p *panel[T]) productDistances(u []T, first, end int) {
	out := kernel.Dense(u, end-first, p.lanes)
	if !p.streamed {
		rows := any(&p.product.rows).(*kernel.Matrix[T]).Slice(first, end, 0, p.product.rows.Cols)
		kernel.Product(out, rows, kernel.Dense(p.operand, rows.Cols, p.lanes))
		return
	}
	for i, norm := range p.product.norms[first:end] {
		fill(p.row(u, i), T(norm))
	}
	kernel.AddProduct(out, p.traces(first, end, p.dimensions+1), kernel.Dense(p.operand, p.dimensions+1, p.lanes))
}

// addSquares finishes a gradient with the x² terms of all the panels at once.
func (j *job) addSquares() {
	room := kernel.Aligned[float64](j.dimensions)
	for at, weight := range j.squareWeights {
		kernel.Combine(j.gradient, 1, j.gradient, weight, j.squares(room, at))
	}
}
