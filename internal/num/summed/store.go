package summed

import (
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/models"
)

// store is a memory in one element type.
type store[T kernel.Float] struct {
	*memory
	frame
	space    kernel.Space[T] // without its metric
	strength []T
	// rows has the centred coordinates x of each position. For the matrix product
	// they are followed by 1 and x². A streamed memory has no x², and in float64 no rows.
	rows  kernel.Matrix[T]
	zeros []T
}

// frame is where the stimuli lie.
type frame struct {
	centre []float64
	// The least and greatest spread of a dimension that varies.
	narrowest, widest float64
}

func newStore[T kernel.Float](m *memory, f frame) *store[T] {
	s := &store[T]{memory: m, frame: f, strength: kernel.Convert[T](nil, m.strength), zeros: make([]T, m.dimensions)}
	s.space = kernel.Space[T]{Periods: kernel.Convert[T](nil, m.periods), Circular: m.circular}
	cols := m.dimensions
	if !m.circular && kernel.Lanes[T]() == kernel.Lanes[float32]() {
		cols = 2*m.dimensions + 1
	}
	switch {
	case !m.streamed:
		s.rows = s.gather(nil, 0, len(m.stimuli), cols)
	case cols > m.dimensions:
		s.rows = s.gather(nil, 0, len(m.stimuli), m.dimensions+1)
	}
	return s
}

// gather makes the first columns of the rows of positions [first, end), reusing room.
func (s *store[T]) gather(room []T, first, end, cols int) kernel.Matrix[T] {
	rows, d := newRows(room, end-first, cols), s.dimensions
	for i, stimulus := range s.stimuli[first:end] {
		row := rows.Data[i*rows.RowStep:][:cols]
		s.place(row, stimulus)
		if cols > d {
			row[d] = 1
		}
		if cols == 2*d+1 {
			kernel.SquareLess(row[d+1:], row, s.zeros)
		}
	}
	return rows
}

// traces returns the first columns of the rows of positions [first, end), until it is next called.
func (p *panel[T]) traces(first, end, cols int) kernel.Matrix[T] {
	if cols <= p.store.rows.Cols {
		return p.store.rows.Slice(first, end, 0, cols)
	}
	rows := p.store.gather(p.gathered, first, end, cols)
	p.gathered = rows.Data
	return rows
}

// newRows lays out a matrix, reusing room. Its rows are never a multiple of 32
// elements apart, which would crowd a column into a few sets of the cache.
func newRows[T kernel.Float](room []T, rows, cols int) kernel.Matrix[T] {
	step := cols
	if cols >= models.ManyDimensions {
		step = kernel.Padded[float32](cols) | 16 // and start on a line
	} else if cols > 16 && (cols+8)%32 < 16 {
		step += 16
	}
	return kernel.Matrix[T]{Data: kernel.Resize(room, rows*step), Rows: rows, Cols: cols, RowStep: step, ColStep: 1}
}

// newFrame centres the coordinates, so that an offset costs no digits.
func newFrame(m *memory, probes []int) frame {
	var room []float64
	f := frame{centre: make([]float64, m.dimensions), narrowest: math.Inf(1)}
	for _, stimulus := range m.stimuli {
		kernel.Combine(f.centre, 1, f.centre, 1/float64(len(m.stimuli)), m.features.RowIn(&room, stimulus))
	}
	spreads, origin := make([]float64, m.dimensions), m.features.Row(m.stimuli[0])
	stimuli := slices.Concat(m.stimuli, probes)
	slices.Sort(stimuli)
	for _, stimulus := range slices.Compact(stimuli) {
		for k, x := range m.features.RowIn(&room, stimulus) {
			if spread := math.Abs(x - origin[k]); spread > spreads[k] {
				spreads[k] = spread
			}
		}
	}
	for _, spread := range spreads {
		if spread > 0 {
			f.narrowest, f.widest = min(f.narrowest, spread), max(f.widest, spread)
		}
	}
	return f
}

// place writes a stimulus's stored coordinates.
func (s *store[T]) place(dst []T, stimulus int) {
	if !s.circular {
		models.CentredRow(dst, s.features, stimulus, s.centre)
		return
	}
	for k, centre := range s.centre {
		dst[k] = T(math.Remainder(s.features.At(stimulus, k)-centre, s.periods[k]))
	}
}
