package summed

import (
	"math"
	"slices"

	"catdb/internal/num/kernel"
)

// method is a way to get distances and their derivatives.
type method int

const (
	byProduct method = iota
	byDifferences
)

// singleMethods lists the float32 methods that suit a job, fastest first.
func (j *job) singleMethods() []method {
	if j.Tolerance == 0 || j.small() || j.Metric < 1 || !j.fitsSingle() {
		return nil
	}
	// A root magnifies the product's error at a distance of 0.
	if j.Metric != 2 || j.circular || j.dimensions < 3 || j.power < 1 && j.touching {
		return []method{byDifferences}
	}
	return []method{byProduct, byDifferences}
}

// fitsSingle reports whether every quantity stays far inside float32's range.
func (j *job) fitsSingle() bool {
	s, heaviest := j.single(), slices.Max(j.Weights)
	widest, narrowest := math.Pow(s.widest, j.Metric), math.Pow(s.narrowest, j.Metric)
	// A high root brings a sum that has underflowed back to a size that matters.
	keepsSmallSums := heaviest*narrowest > 1e-24 && math.Pow(1e-30, j.power) < j.Tolerance
	return slices.Min(j.strength) > 1e-6 && heaviest < 1e15 && widest < 1e15 && narrowest > 1e-24 && keepsSmallSums
}

// relevant is how far v may exceed the nearest trace's and still carry much of a sum.
const relevant = 3

// promising reports whether a method can meet the tolerance on the loaded probes.
func (p *panel[T]) promising(m method) bool { return p.tolerates(m, p.radius, relevant) }

// accurate reports whether the computed sums meet the tolerance. It judges them
// at each probe's nearest trace. A category that is further off has a larger
// error, but a smaller one relative to its distance behind.
func (p *panel[T]) accurate() bool {
	low, high := math.Inf(1), 0.0
	for _, v := range p.nearest[:p.block.Count] {
		if v != farthest[T]() {
			low, high = min(low, max(float64(v), 0)), max(high, float64(v))
		}
	}
	return p.tolerates(p.method, p.radius, min(low, high)) && p.tolerates(p.method, p.radius, high+relevant)
}

func (j *job) tolerates(m method, radius, v float64) bool {
	return j.roundingError(m, radius, v) <= j.Tolerance
}

// roundingError estimates the float32 error in an exponent of size v, at about
// four standard deviations, for a probe at a radius from the centre.
func (j *job) roundingError(m method, radius, v float64) float64 {
	const roundoff = 0x1p-24
	growth := func(terms int) float64 { return roundoff * (2 + math.Sqrt(float64(terms))/2) }
	distance := math.Pow(v, 1/j.Shape)
	if m == byDifferences {
		slack := 2*roundoff*radius + growth(j.dimensions)*distance
		return math.Pow(distance+slack, j.Shape) - v
	}
	// The product sums in blocks of 128 terms.
	reach := radius + min(j.product.radius, radius+distance)
	u, slack := distance*distance, growth(min(j.dimensions, 128)+j.dimensions/128)*reach*reach
	if j.power < 1 && u < 1e4*slack {
		return math.Inf(1) // the derivatives divide by u
	}
	return math.Pow(u+slack, j.power) - v
}

// measureRadius sets each probe's u from the centre, and the greatest distance.
func (p *panel[T]) measureRadius() {
	p.norms = kernel.Resize(p.norms, p.lanes)
	p.space.Distances(p.norms, p.weights, p.y, kernel.Dense(p.store.zeros, 1, p.dimensions))
	u := float64(slices.Max(p.norms))
	for k, period := range p.periods {
		if !math.IsInf(period, 1) && p.Weights[k] > 0 {
			u += p.Weights[k] * math.Pow(period, p.Metric) // wrapping rounds at this size
		}
	}
	p.radius = math.Pow(u, 1/p.Metric)
}
