package estimate

import (
	"math"
	"math/rand/v2"
	"slices"

	"catdb/models/param"
)

// scatter returns points to screen, within the axes. Most values are usual ones, but the
// rest reach out to the bounds and lie on them, as most single people's optima do.
func (s *search) scatter(random *rand.Rand, count int) [][]float64 {
	n := len(s.x)
	points := slices.Collect(slices.Chunk(make([]float64, count*n), n))
	sizes := latinHypercube(random, count, 1)
	for i := range s.axes {
		a, quantile := &s.axes[i], s.quantiles(i)
		for at, u := range latinHypercube(random, count, 1) {
			points[at][i] = max(a.Min, min(a.Max, quantile(u, sizes[at])))
		}
	}
	for _, x := range points {
		s.member.Layout.Inflate(x)
	}
	return points
}

// quantiles returns what maps a uniform number to a coordinate. The second number is the same for all of a point's weights.
func (s *search) quantiles(i int) func(u, size float64) float64 {
	c := &s.member.Layout.Coordinates[i]
	e := c.Entry
	switch {
	case e.Spec.Shares > 0 && c.Log: // a log ratio
		return func(u, _ float64) float64 { return 2*u - 1 }
	case e.Spec.Shares > 0 && math.IsInf(c.Max, 1): // a weight, of which one may be thousands of times another
		const unattended = 0.25
		usual, knots := c.Unit/float64(e.Spec.Shares), polyline{{unattended, -2}, {0.92, 2}, {1, 10}}
		return func(u, size float64) float64 {
			if u < unattended {
				return 0
			}
			return usual * math.Exp(knots.at(u)+2*(size-0.5))
		}
	case e.Spec.Shares > 0:
		return func(u, _ float64) float64 { return 1.5*u - 0.25 }
	case c.Log && e.Starts.Min > 0:
		usual := param.Between(math.Log(e.Starts.Min), math.Log(e.Starts.Max))
		knots := polyline{{0.04, c.Min}, {0.08, usual.Min}, {0.8, usual.Max}, {0.9, c.Max}}
		return func(u, _ float64) float64 { return knots.at(u) }
	}
	return func(u, _ float64) float64 { return e.Starts.Min + u*(e.Starts.Max-e.Starts.Min) }
}

// polyline is a function through some points, and level beyond them.
type polyline []struct{ x, y float64 }

func (p polyline) at(x float64) float64 {
	for i, to := range p {
		if x < to.x {
			if i == 0 {
				return to.y
			}
			from := p[i-1]
			return from.y + (to.y-from.y)*(x-from.x)/(to.x-from.x)
		}
	}
	return p[len(p)-1].y
}

// vary returns points that differ from x in one coordinate, count for each that is free.
func (s *search) vary(random *rand.Rand, x []float64, count int) (points [][]float64) {
	for _, drawn := range s.scatter(random, count) {
		for i, a := range s.axes {
			if a.Min < a.Max {
				points = append(points, slices.Clone(x))
				points[len(points)-1][i] = drawn[i]
			}
		}
	}
	return points
}
