package estimate

import (
	"context"
	"math"
	"slices"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
)

// quadratic is a loss near its optimum, and what it says of some targets: functions of
// the coordinates, such as the values. Coordinates on a bound are held there.
type quadratic struct {
	factor *factor
	size   int // of all the coordinates
	inside []int
	held   []int // those on a bound that the loss depends on
	// columns has first a spread for each target that the inside coordinates move. Then it has one
	// for each held coordinate: that of the loss's slope along it, with the inside ones refitted.
	columns []spread
	column  []int // by target, or −1
	// whitened has the columns, as inside × columns, in bands that are each a matrix.
	whitened [][]float64
	// solved turns a unit's gradient into its influence on each column. A variance needs few digits, so it is in
	// float32, with rows that are scaled by roots and columns by sizes, whatever the units of the features.
	solved       kernel.Matrix[float32]
	roots, sizes []float64
}

const band = 96

// slopeOf writes a target's derivatives by coordinate. It is called from one goroutine.
type slopeOf func(target int, byCoordinate []float64)

func newQuadratic(ctx context.Context, information []float64, axes []optimize.Axis, x []float64, targets int, slope slopeOf) (*quadratic, error) {
	n := len(x)
	q := &quadratic{size: n, inside: interior(x, axes), column: make([]int, targets)}
	var err error
	if q.factor, err = factorize(ctx, information, axes, q.inside); err != nil {
		return nil, err
	}
	for i, a := range axes {
		if (x[i] <= a.Min || x[i] >= a.Max) && (information[i*n+i] > 0 || a.Min == a.Max) {
			q.held = append(q.held, i)
		}
	}
	var alone []float64 // each target's variance, were the other coordinates known
	slopes, width := make([]float64, n), min(band, targets+len(q.held))
	for target := range targets {
		slope(target, slopes)
		sum := 0.0
		for k, i := range q.inside {
			sum += slopes[i] * slopes[i] / q.factor.diagonal[k]
		}
		if q.column[target] = -1; sum != 0 {
			q.column[target], alone = len(q.columns), append(alone, sum)
			q.addColumn(slopes, 1, width)
		}
	}
	for _, i := range q.held {
		q.addColumn(information[i*n:][:n], -1, width)
	}
	err = parallel.For(ctx, len(q.whitened), func(b int) error {
		q.factor.whiten(q.whitened[b], width)
		return nil
	})
	for c := range q.columns {
		s := &q.columns[c]
		if s.model = q.dot(c, c); c >= len(alone) {
			i := q.held[c-len(alone)]
			s.model = information[i*n+i] - s.model
		} else if s.model > alone[c]*max(1e-4/q.factor.ridge, 1e3) {
			slope(slices.Index(q.column, c), slopes)
			q.tangle(c, slopes)
		}
	}
	return q, err
}

// tangle marks a target of which the data determine only a combination with others. Its column becomes
// the loss's slope along it, which still shows how much more the units vary than the model allows.
func (q *quadratic) tangle(column int, slopes []float64) {
	m := len(q.inside)
	for k := range m {
		sum := 0.0
		for l := k; l < m; l++ {
			sum += q.factor.upper.Data[k*m+l] * slopes[q.inside[l]] / q.factor.diagonal[l]
		}
		*q.at(k, column) = sum
	}
	q.columns[column] = spread{model: q.dot(column, column), tangled: true}
}

// widest returns the greatest quantile, for the values that have none of their own.
func (q *quadratic) widest() float64 {
	widest := z95
	for _, s := range q.columns {
		s.tangled = false
		if quantile := s.uncertainty().quantile(); quantile > widest && s.model > 0 {
			widest = quantile
		}
	}
	return widest
}

func (q *quadratic) addColumn(byCoordinate []float64, sign float64, width int) {
	c := len(q.columns)
	if q.columns = append(q.columns, spread{}); c%band == 0 {
		q.whitened = append(q.whitened, make([]float64, len(q.inside)*width))
	}
	for k, i := range q.inside {
		q.whitened[c/band][k*width+c%band] = sign * byCoordinate[i]
	}
}

func (q *quadratic) width() int { return len(q.whitened[0]) / max(len(q.inside), 1) }

// at points to a column's element for the kth inside coordinate.
func (q *quadratic) at(k, column int) *float64 {
	return &q.whitened[column/band][k*q.width()+column%band]
}

func (q *quadratic) dot(a, b int) (sum float64) {
	first, second, width := q.whitened[a/band], q.whitened[b/band], q.width()
	for row := 0; row < len(first); row += width {
		sum += first[row+a%band] * second[row+b%band]
	}
	return sum
}

func (q *quadratic) heldColumn(h int) int { return len(q.columns) - len(q.held) + h }

// of returns a target's spread, which is 0 if nothing inside moves it.
func (q *quadratic) of(target int) spread {
	if q.column[target] < 0 {
		return spread{}
	}
	return q.columns[q.column[target]]
}

// through returns how fast a target follows the hth held coordinate once the inside ones have adjusted,
// given its direct slopes. It must come before any influence.
func (q *quadratic) through(target, h int, slopes []float64) float64 {
	if q.column[target] < 0 {
		return slopes[q.held[h]]
	}
	return slopes[q.held[h]] + q.dot(q.column[target], q.heldColumn(h))
}

func (q *quadratic) solve(ctx context.Context) error {
	m, columns := len(q.inside), len(q.columns)
	q.solved, q.roots, q.sizes = kernel.Dense(make([]float32, m*columns), m, columns), make([]float64, m), make([]float64, columns)
	for k, diagonal := range q.factor.diagonal {
		q.roots[k] = math.Sqrt(diagonal)
	}
	return parallel.For(ctx, len(q.whitened), func(b int) error {
		width, sizes := q.width(), q.sizes[b*band:min(columns, (b+1)*band)]
		q.factor.unwhiten(q.whitened[b], width)
		for k, root := range q.roots {
			for c := range sizes {
				sizes[c] = max(sizes[c], math.Abs(q.whitened[b][k*width+c]*root), 1e-300)
			}
		}
		for k, root := range q.roots {
			for c, size := range sizes {
				q.solved.Data[k*columns+b*band+c] = float32(q.whitened[b][k*width+c] * root / size)
			}
		}
		return nil
	})
}

// influences returns units × columns, given a function that writes each unit's gradient by coordinate.
func (q *quadratic) influences(ctx context.Context, units int, gradientOf func(unit int, gradient []float64), room []float64) ([]float64, error) {
	const unitsEach = 96
	if q.sizes == nil {
		if err := q.solve(ctx); err != nil {
			return nil, err
		}
	}
	columns, m := len(q.columns), len(q.inside)
	out := kernel.Resize(room, units*columns)
	return out, parallel.Ranges(ctx, units, unitsEach, func(first, end int) {
		n, gradient := end-first, make([]float64, q.size)
		scaled, products := make([]float32, n*m), make([]float32, n*columns)
		clear(out[first*columns : end*columns])
		for u := range n {
			gradientOf(first+u, gradient)
			for h, i := range q.held {
				out[(first+u)*columns+q.heldColumn(h)] = gradient[i]
			}
			for k, i := range q.inside {
				scaled[u*m+k] = float32(gradient[i] / q.roots[k])
			}
		}
		if m == 0 || columns == 0 {
			return
		}
		kernel.Product(kernel.Dense(products, n, columns), kernel.Dense(scaled, n, m), q.solved)
		for u := range n {
			row := out[(first+u)*columns:][:columns]
			for c, product := range products[u*columns:][:columns] {
				row[c] += float64(product) * q.sizes[c]
			}
		}
	})
}
