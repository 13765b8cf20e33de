package represent

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/optimize"
	"catdb/internal/num/parallel"
)

// misfit is Σ weight·(value − curve(distance))² over the links, as a function of the coordinates.
// Each evaluation fits the curve anew, so the search needs no slope for it.
type misfit struct {
	*scalingProblem
	curve *curve
	// blur is added to squared distances. Without it, two stimuli that are judged closer
	// than the curve can go would meet at a kink, where the search stalls.
	blur float64
	// ranked, if set, replaces the values at each evaluation with Kruskal's disparities.
	ranked    []link
	distances []float64 // for each link, of the standardized points
	bands     []band
	// left·right has the squared distances. Left's rows are a point, 1 and its squared length.
	left, right matrix
}

// band is the links of some consecutive stimuli to all later ones. Distances and forces
// are matrix products over its rectangle.
type band struct {
	top, bottom, first, end int
	cells, sums             matrix
	places                  []int32 // of the links in cells
	moments                 moments
	loss                    float64
}

const bandRows = 48

func newMisfit(p *scalingProblem) *misfit {
	width := (p.Dimensions + 2 + 3) / 4 * 4 // whole vectors
	m := &misfit{scalingProblem: p, distances: make([]float64, len(p.links)), left: newMatrix(p.n, width), right: newMatrix(p.Dimensions+2, p.n)}
	for top, end := 0, 0; top < p.n; top += bandRows {
		b := band{top: top, bottom: min(top+bandRows, p.n), first: end}
		for end < len(p.links) && int(p.links[end].a) < b.bottom {
			end++
		}
		b.end, b.cells, b.sums = end, newMatrix(b.bottom-top, p.n-top), newMatrix(p.n-top, width)
		b.places = make([]int32, end-b.first)
		for i, l := range p.links[b.first:end] {
			b.places[i] = int32((int(l.a)-top)*b.cells.Cols + int(l.b) - top)
		}
		m.bands = append(m.bands, b)
	}
	return m
}

func (m *misfit) setCurve(c *curve) {
	m.curve, m.blur = c, 1e-5
	if c.shape == proportional {
		m.blur = 1e-12
	}
}

// standardize centres x, and divides it by the root mean square distance, which it returns.
func standardize(x matrix) float64 {
	means := columnMeans(x)
	for i := range x.Rows {
		floats.Sub(row(x, i), means)
	}
	size := math.Sqrt(2 * kernel.Dot(x.Data, x.Data) / float64(x.Rows-1))
	floats.Scale(1/size, x.Data)
	return size
}

// evaluate is an [optimize.Func]. The value is a share of the problem's total.
func (m *misfit) evaluate(ctx context.Context, coordinates []float64, _ optimize.Need, out *optimize.Point) error {
	k := m.Dimensions
	x := newMatrix(m.n, k)
	copy(x.Data, coordinates)
	size := standardize(x)
	for i := range m.n {
		point, left := row(x, i), row(m.left, i)
		left[k], left[k+1] = 1, 0
		for j, value := range point {
			left[j], row(m.right, j)[i] = value, -2*value
			left[k+1] += value * value
		}
		row(m.right, k)[i], row(m.right, k+1)[i] = left[k+1], 1
	}
	if err := m.eachBand(ctx, m.measure); err != nil {
		return err
	}
	links, penalty, err := m.fitCurve(ctx)
	if errors.Is(err, errNoCurve) {
		out.Value = math.Inf(1)
		return nil
	} else if err != nil {
		return err
	}
	if err := m.eachBand(ctx, func(b *band) { m.pull(b, links) }); err != nil {
		return err
	}
	sums := newMatrix(m.n, m.left.Cols)
	for i := range m.bands {
		b := &m.bands[i]
		out.Value += b.loss / m.total
		floats.Add(sums.Data[b.top*sums.Cols:], b.sums.Data)
	}
	out.Value += penalty / m.total
	for i := range m.n {
		for j, value := range row(x, i) {
			out.Gradient[i*k+j] = row(sums, i)[k]*value - row(sums, i)[j]
		}
	}
	// Standardizing undoes any growth of the whole.
	growth, unit := kernel.Dot(out.Gradient, x.Data)/kernel.Dot(x.Data, x.Data), 2/(m.total*size)
	kernel.Combine(out.Gradient, unit, out.Gradient, -unit*growth, x.Data)
	return nil
}

// fitCurve returns the links whose values it fitted.
func (m *misfit) fitCurve(ctx context.Context) (links []link, penalty float64, err error) {
	if m.ranked != nil {
		m.curve.polynomials = m.curve.terms[0]
		for i, disparity := range disparities(m.links, m.distances) {
			m.ranked[i].value = disparity
		}
		return m.ranked, 0, nil
	}
	var all moments
	for i := range m.bands {
		all.merge(&m.bands[i].moments)
	}
	penalty, err = m.curve.fit(ctx, &all)
	return m.links, penalty, err
}

func (m *misfit) eachBand(ctx context.Context, do func(*band)) error {
	return parallel.For(ctx, len(m.bands), func(i int) error {
		do(&m.bands[i])
		return nil
	})
}

func (m *misfit) measure(b *band) {
	kernel.Product(b.cells, m.left.Slice(b.top, b.bottom, 0, m.right.Rows), m.right.Slice(0, m.right.Rows, b.top, m.n))
	links, cells, distances, blur := m.links[b.first:b.end], b.cells.Data, m.distances[b.first:b.end], m.blur
	for i, at := range b.places {
		distances[i] = math.Sqrt(math.Abs(cells[at]) + blur)
	}
	if b.moments = (moments{}); m.curve.shape == smooth {
		b.moments.add(links, distances)
	} else {
		b.moments.setStraight(links, distances)
	}
}

// pull sums for each stimulus its partners' rows of left, each times the link's tension.
func (m *misfit) pull(b *band, links []link) {
	clear(b.cells.Data)
	if m.curve.shape == smooth {
		b.loss = b.stretch(links[b.first:b.end], m.distances[b.first:b.end], &m.curve.polynomials)
	} else {
		intercept, slope := m.curve.at(0)
		b.loss = b.stretchStraight(links[b.first:b.end], m.distances[b.first:b.end], intercept, slope)
	}
	kernel.Product(b.sums, b.cells.T(), rows(m.left, b.top, b.bottom))
	kernel.AddProduct(rows(b.sums, 0, b.cells.Rows), b.cells, rows(m.left, b.top, m.n))
}

// stretch puts each link's tension in its cell, and returns their squared error.
func (b *band) stretch(links []link, distances []float64, curve *polynomials) (loss float64) {
	cells, links, distances := b.cells.Data, links[:len(b.places)], distances[:len(b.places)]
	for i, at := range b.places {
		value, slope := curve.at(distances[i])
		gap := value - links[i].value
		loss += links[i].weight * gap * gap
		cells[at] = links[i].weight * gap * slope / distances[i]
	}
	return loss
}

// stretchStraight is stretch for a line, which has no pieces to look up.
func (b *band) stretchStraight(links []link, distances []float64, intercept, slope float64) (loss float64) {
	cells, links, distances := b.cells.Data, links[:len(b.places)], distances[:len(b.places)]
	for i, at := range b.places {
		gap := intercept + slope*distances[i] - links[i].value
		loss += links[i].weight * gap * gap
		cells[at] = links[i].weight * gap * slope / distances[i]
	}
	return loss
}
