package represent

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// shape is a family of rising curves from distance to dissimilarity.
type shape int

const (
	proportional shape = iota // a line through zero
	linear
	// smooth is a quadratic spline, with a slope for each knot. It runs straight after the last.
	smooth
)

// Distances reach the curve in units of their root mean square.
const (
	knotsPerUnit = 4
	pieces       = 2*knotsPerUnit + 1
)

// polynomials has the coefficients of 1, t and t² for each piece, where t runs from 0 to 1 between knots.
type polynomials [pieces][3]float64

// locate returns the piece that a distance falls in, and its t there.
func locate(distance float64) (piece int, t float64) {
	t = distance * knotsPerUnit
	piece = int(min(uint(int(t)), pieces-1))
	return piece, t - float64(piece)
}

func (p *polynomials) at(distance float64) (value, slope float64) {
	piece, t := locate(distance)
	c := &p[piece]
	return c[0] + t*(c[1]+t*c[2]), knotsPerUnit * (c[1] + 2*t*c[2])
}

// moments are all that least squares needs of the pairs in each piece: Σw·tⁿ and Σw·value·tⁿ.
type moments [pieces]struct {
	plain  [5]float64
	valued [3]float64
}

func (m *moments) add(links []link, distances []float64) {
	for i, distance := range distances {
		piece, t := locate(distance)
		s, value, weight := &m[piece], links[i].value, links[i].weight
		first := weight * t
		second := first * t
		s.plain[0] += weight
		s.plain[1] += first
		s.plain[2] += second
		s.plain[3] += second * t
		s.plain[4] += second * t * t
		s.valued[0] += weight * value
		s.valued[1] += first * value
		s.valued[2] += second * value
	}
}

// setStraight counts all the links in the first piece, which for a line goes on for ever.
func (m *moments) setStraight(links []link, distances []float64) {
	var weights, firsts, seconds, values, products float64
	links = links[:len(distances)]
	for i, distance := range distances {
		l, t := &links[i], distance*knotsPerUnit
		weights += l.weight
		firsts += l.weight * t
		seconds += l.weight * t * t
		values += l.weight * l.value
		products += l.weight * t * l.value
	}
	m[0].plain, m[0].valued = [5]float64{weights, firsts, seconds}, [3]float64{values, products}
}

func (m *moments) merge(other *moments) {
	for piece := range m {
		floats.Add(m[piece].plain[:], other[piece].plain[:])
		floats.Add(m[piece].valued[:], other[piece].valued[:])
	}
}

// curve is a sum of terms: first the slopes, which may not be negative, and then any intercept.
type curve struct {
	shape shape
	polynomials
	terms  []polynomials
	slopes int
	// stiffness is the cost of a change of slope between knots. It keeps the curve
	// from following noise, and carries it across distances that few pairs have.
	stiffness float64
	// flat marks the slopes that are held at 0. They change little from one fit to the next.
	flat []bool
}

func newCurve(s shape) *curve {
	c := &curve{shape: s, slopes: 1}
	if s == smooth {
		c.slopes = pieces
	}
	for knot := range c.slopes {
		slopeAt := func(at int) float64 {
			if min(at, c.slopes-1) == knot {
				return 1.0 / knotsPerUnit
			}
			return 0
		}
		var term polynomials
		height := 0.0
		for piece := range term {
			term[piece] = [3]float64{height, slopeAt(piece), (slopeAt(piece+1) - slopeAt(piece)) / 2}
			height = floats.Sum(term[piece][:])
		}
		c.terms = append(c.terms, term)
	}
	if s != proportional {
		var intercept polynomials
		for piece := range intercept {
			intercept[piece][0] = 1
		}
		c.terms = append(c.terms, intercept)
	}
	c.flat = make([]bool, len(c.terms))
	return c
}

// fit sets the curve by least squares, and returns what its bends cost.
func (c *curve) fit(ctx context.Context, m *moments) (penalty float64, err error) {
	gram, right := c.normalEquations(m)
	cost := c.stiffness
	for j := range c.slopes {
		row(gram, j)[j] *= 1 + 1e-12 // all the distances may be equal
		if j > 0 {
			row(gram, j)[j] += cost
			row(gram, j-1)[j-1] += cost
			row(gram, j)[j-1] -= cost
			row(gram, j-1)[j] -= cost
		}
	}
	weights, err := c.solve(ctx, gram, right)
	c.polynomials = polynomials{}
	for j, weight := range weights {
		for piece := range pieces {
			for power, coefficient := range c.terms[j][piece] {
				c.polynomials[piece][power] += weight * coefficient
			}
		}
		if j > 0 && j < c.slopes {
			penalty += cost * (weight - weights[j-1]) * (weight - weights[j-1])
		}
	}
	return penalty, err
}

func (c *curve) normalEquations(m *moments) (gram matrix, right []float64) {
	gram, right = newMatrix(len(c.terms), len(c.terms)), make([]float64, len(c.terms))
	dot := func(a *[3]float64, b []float64) float64 { return a[0]*b[0] + a[1]*b[1] + a[2]*b[2] }
	for piece := range m {
		for i := range c.terms {
			term, sums := &c.terms[i][piece], m[piece].plain[:]
			right[i] += dot(term, m[piece].valued[:])
			weighted := [3]float64{dot(term, sums), dot(term, sums[1:]), dot(term, sums[2:])}
			for j := range c.terms {
				row(gram, i)[j] += dot(&c.terms[j][piece], weighted[:])
			}
		}
	}
	return gram, right
}

// solve keeps the slopes from falling below 0 by Murty's rule: it frees or holds the first that is wrong, and tries again.
func (c *curve) solve(ctx context.Context, gram matrix, right []float64) ([]float64, error) {
	n := len(right)
	for range 1 << n {
		factor, weights := newMatrix(n, n), make([]float64, n)
		for i := range n {
			row(factor, i)[i] = 1
			for j := range n {
				if !c.flat[i] && !c.flat[j] {
					row(factor, i)[j], weights[i] = row(gram, i)[j], right[i]
				}
			}
		}
		if ok, err := kernel.Cholesky(ctx, factor.Data, n); err != nil {
			return nil, err
		} else if !ok {
			break
		}
		kernel.SolveCholesky(factor.Data, weights)
		wrong := 0
		for wrong < c.slopes && weights[wrong] >= 0 &&
			(!c.flat[wrong] || right[wrong]-floats.Dot(row(gram, wrong), weights) <= 1e-11*row(gram, n-1)[n-1]) {
			wrong++
		}
		if wrong == c.slopes {
			return weights, nil
		}
		c.flat[wrong] = !c.flat[wrong]
	}
	return nil, errNoCurve
}

var errNoCurve = errors.New("the distances determine no curve")
