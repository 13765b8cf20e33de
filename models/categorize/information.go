package categorize

import (
	"context"
	"iter"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/summed"
)

// information sums the Fisher information by column: over items and categories,
// n·P times the outer product of ∂ln P. Each such term is one row of a Gram matrix.
type information struct {
	columns int
	answers []float64 // by item
	sum     []float64
	// pending holds rows for a matrix that is too large for each block to have its own.
	pending []float64
	// split is set when each category has columns of its own and there are no others. The sum is then a
	// block for each category, less one outer product an item, which is K times less work.
	split  bool
	width  int
	blocks []float64 // categories × width × width
	// rowsEach, if not 0, is the most rows that an item of a sample should give, on average.
	rowsEach float64
}

const (
	maxPerBlock = 96 // columns, up to which each block sums its own matrix
	maxFew      = 16 // columns, up to which plain loops beat the kernels
	// negligible is the share of an answer under which a row changes no standard error.
	negligible = 1e-10
)

func (in *information) start(o *objective, answers []float64) {
	in.columns, in.width, in.answers = o.count, o.width, answers
	in.split = o.ByCategory && o.count == o.similarity && o.v.lapse == 0 && o.count > maxPerBlock
	in.sum = kernel.Resize(in.sum, o.count*o.count)
	clear(in.sum)
	if in.split {
		in.blocks = kernel.Resize(in.blocks, o.count*o.width)
		clear(in.blocks)
	}
}

// pendingRoom is how many numbers may wait: enough that adding them outweighs sweeping the matrix.
func (o *objective) pendingRoom() int { return max(1<<20, o.count*o.count/4) }

// pieces cuts a part so that its pending rows fit their room.
func (in *information) pieces(o *objective, whole part) iter.Seq[part] {
	return func(yield func(part) bool) {
		rowsEach := o.categories
		if in.split {
			rowsEach = 1
		}
		size := max(o.pendingRoom()/max(rowsEach*in.columns, 1)/128, 1) * 128
		if o.need < optimize.Curvature || o.count <= maxPerBlock || len(whole.items) <= size {
			yield(whole)
			return
		}
		positions := make([]int, len(whole.items))
		for i := range positions {
			positions[i] = i
		}
		for some := range slices.Chunk(positions, size) {
			if !yield(whole.at(some)) {
				return
			}
		}
	}
}

// measure leaves a block's rows in w, or their Gram matrix.
func (in *information) measure(o *objective, w *scratch, block *summed.Block, items []int) {
	w.rows, w.mean = w.rows[:0], kernel.Resize(w.mean, in.columns)
	if in.split {
		in.measureSplit(o, w, block, items)
		return
	}
	if in.columns <= maxFew && in.rowsEach == 0 && o.lapse < 0 && o.v.lapse == 0 {
		in.addContrasts(o, w, block, items)
	} else {
		in.addRows(o, w, block, items)
	}
	if in.columns <= maxPerBlock {
		w.gram = kernel.Resize(w.gram, len(in.sum))
		setGram(w.gram, w.rows, in.columns)
	}
}

// addContrasts gives each category but the first a row against the mean of those before it, as Welford's
// variance does. Without a lapse their Gram matrix is that of [information.addRows], for half the work.
func (in *information) addContrasts(o *objective, w *scratch, block *summed.Block, items []int) {
	k, mean := o.categories, w.mean
	w.rows = kernel.Resize(w.rows, len(items)*(k-1)*len(mean))
	clear(w.rows)
	for i, item := range items {
		clear(mean)
		o.addCell(mean, 1, block, i, 0)
		for c, before := 1, w.q[i*k]; c < k; c++ {
			row, q := w.rows[(i*(k-1)+c-1)*len(mean):][:len(mean)], w.q[i*k+c]
			o.addCell(row, 1, block, i, c)
			kept, share := before/(before+q+1e-300), q/(before+q+1e-300)
			scale := math.Sqrt(in.answers[item] * before * share)
			for j, slope := range row {
				row[j] = scale * (slope - mean[j])
				mean[j] = kept*mean[j] + share*slope // an empty category's slope may be vast
			}
			before += q
		}
	}
}

func (in *information) addRows(o *objective, w *scratch, block *summed.Block, items []int) {
	k := o.categories
	for i, item := range items {
		q, n, centred := w.q[i*k:][:k], in.answers[item], false
		var sureness float64
		if in.rowsEach > 0 {
			sureness = kernel.Dot(q, q)
		}
		for c := range q {
			scale := o.rowScale(n, q[c])
			if in.rowsEach > 0 {
				scale *= in.drawRow(item*k+c, q[c], sureness)
			}
			if scale == 0 {
				continue
			}
			if !centred {
				clear(w.mean)
				for other, share := range q {
					o.addCell(w.mean, share, block, i, other)
				}
				centred = true
			}
			w.rows = resizeKeeping(w.rows, len(w.rows)+in.columns)
			row, attended := w.rows[len(w.rows)-in.columns:], scale*o.v.attended(q[c])
			kernel.Combine(row, -attended, w.mean, 0, w.mean)
			o.addCell(row, attended, block, i, c)
			if o.lapse >= 0 {
				row[o.lapse] = scale * o.v.byLapse(q[c])
			}
		}
	}
}

func resizeKeeping(room []float64, n int) []float64 { return slices.Grow(room, n-len(room))[:n] }

func setGram(gram, rows []float64, columns int) {
	if len(rows) == 0 {
		clear(gram)
		return
	}
	a := kernel.Dense(rows, len(rows)/columns, columns)
	kernel.Product(kernel.Dense(gram, columns, columns), a.T(), a)
}

// rowScale returns the factor of a cell's row, √(n·P), or 0 to leave it out.
func (o *objective) rowScale(n, q float64) float64 {
	expected := n * ((1-o.v.lapse)*q + o.v.lapse/float64(o.categories))
	switch {
	case o.lapse >= 0: // the least likely answers say the most about it
		return math.Sqrt(max(expected, 1e-12*n))
	case o.large && expected*(1-q)*(1-q) < negligible:
		return 0
	}
	return math.Sqrt(expected)
}

// measureSplit leaves each item's mean derivative in w.rows, and the categories' blocks in w.gram.
func (in *information) measureSplit(o *objective, w *scratch, block *summed.Block, items []int) {
	k, d, own := o.categories, in.width, slopes(block, in.width)
	w.rows, w.gram, w.mean = kernel.Resize(w.rows, len(items)*in.columns), kernel.Resize(w.gram, len(in.blocks)), kernel.Resize(w.mean, len(items)*d)
	for c := range k {
		for i, item := range items {
			slope, q, scale := own[(i*k+c)*d:][:d], w.q[i*k+c], o.v.gamma*math.Sqrt(in.answers[item])
			kernel.Combine(w.rows[(i*k+c)*d:][:d], scale*q, slope, 0, slope)
			kernel.Combine(w.mean[i*d:][:d], scale*math.Sqrt(q), slope, 0, slope)
		}
		setGram(w.gram[c*d*d:][:d*d], w.mean, d)
	}
}

// add takes a block's share. The blocks come in order, one at a time.
func (in *information) add(o *objective, w *scratch) {
	switch {
	case in.columns <= maxPerBlock:
		kernel.Combine(in.sum, 1, in.sum, 1, w.gram)
	case in.split:
		kernel.Combine(in.blocks, 1, in.blocks, 1, w.gram)
		fallthrough
	default:
		if in.pending == nil && o.large {
			in.pending = make([]float64, 0, o.pendingRoom())
		}
		in.pending = append(in.pending, w.rows...)
	}
}

func (in *information) flush(ctx context.Context) error {
	rows := in.pending
	if in.pending = rows[:0]; len(rows) == 0 {
		return nil
	}
	n := in.columns
	return kernel.AddUpperGram(ctx, kernel.Dense(in.sum, n, n), kernel.Dense(rows, len(rows)/n, n))
}

func (in *information) finish() []float64 {
	if in.columns <= maxPerBlock {
		return in.sum
	}
	kernel.Mirror(kernel.Dense(in.sum, in.columns, in.columns))
	if in.split {
		kernel.Combine(in.sum, -1, in.sum, 0, in.sum)
		for row := range in.columns {
			run := in.sum[row*in.columns+row/in.width*in.width:][:in.width]
			kernel.Combine(run, 1, run, 1, in.blocks[row*in.width:][:in.width])
		}
	}
	return in.sum
}
