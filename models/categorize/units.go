package categorize

import (
	"context"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
	"catdb/internal/num/summed"
	"catdb/models"
)

// given is the answers that some units gave, by cell.
type given struct {
	starts []int32 // where each cell's shares begin, then their number
	shares []share
}

type share struct {
	unit int
	n    float64
}

func byCell(units []models.Unit, cells int) given {
	g := given{starts: make([]int32, cells+2)}
	for _, u := range units {
		for _, t := range u.Tallies {
			g.starts[t.Cell+2]++
		}
	}
	for cell := range cells {
		g.starts[cell+2] += g.starts[cell+1]
	}
	g.shares = make([]share, g.starts[cells+1])
	for unit, u := range units {
		for _, t := range u.Tallies {
			g.shares[g.starts[t.Cell+1]] = share{unit, t.N}
			g.starts[t.Cell+1]++
		}
	}
	return g
}

func (g given) in(first, end int) []share { return g.shares[g.starts[first]:g.starts[end]] }

// Gradients implements [estimate.Objective].
func (o *objective) Gradients(ctx context.Context, values []float64, units []models.Unit, rows []float64) error {
	s, finite, err := o.begin(ctx, values, optimize.Information)
	if !finite {
		return err
	}
	k, answers := o.categories, byCell(units, len(o.counts))
	o.byUnit = kernel.Resize(o.byUnit, len(units)*o.count)
	clear(o.byUnit)
	for _, p := range keeping(o.active, func(item int) bool { return len(answers.in(item*k, (item+1)*k)) > 0 }) {
		if err := o.differences(ctx, p); err != nil {
			return err
		}
		err := p.run(ctx, s, o.wanted(), nil, overBackground(o.v.background, o.wanted(), func(block *summed.Block) func() {
			w := o.scratch.Get().(*scratch)
			cells := o.answerGradients(w, block, p.items[block.First:][:block.Count], answers)
			return func() {
				for i, cell := range cells {
					for _, a := range answers.in(cell, cell+1) {
						sum := o.byUnit[a.unit*o.count:][:o.count]
						kernel.Combine(sum, 1, sum, a.n, w.rows[i*o.count:][:o.count])
					}
				}
				o.scratch.Put(w)
			}
		}))
		if err != nil {
			return err
		}
	}
	o.chain = o.links(o.chain, o.columns, o.v)
	return parallel.Ranges(ctx, len(units), 256, func(first, end int) {
		for unit := first; unit < end; unit++ {
			pull(rows[unit*o.layout.Slots():], o.byUnit[unit*o.count:], o.chain)
		}
	})
}

// answerGradients leaves in w.rows the gradient of −ln P, by column, for each of a block's cells that has answers.
func (o *objective) answerGradients(w *scratch, block *summed.Block, items []int, answers given) (cells []int) {
	k := o.categories
	if w.choose(o.v, block.LogSum); o.gamma >= 0 {
		settleEmpty(block.LogSum)
	}
	w.rows, w.mean = w.rows[:0], kernel.Resize(w.mean, o.count)
	for i, item := range items {
		shares := w.q[i*k:][:k]
		clear(w.mean)
		for c, q := range shares {
			o.addCell(w.mean, q, block, i, c)
		}
		for c, q := range shares {
			if len(answers.in(item*k+c, item*k+c+1)) == 0 {
				continue
			}
			cells, w.rows = append(cells, item*k+c), resizeKeeping(w.rows, len(w.rows)+o.count)
			row, attended := w.rows[len(w.rows)-o.count:], o.v.attended(q)
			kernel.Combine(row, attended, w.mean, 0, w.mean)
			if o.addCell(row, -attended, block, i, c); o.lapse >= 0 {
				row[o.lapse] = -o.v.byLapse(q)
			}
		}
	}
	return cells
}
