package represent

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel"
)

func linkDistances(x matrix, links []link) []float64 {
	distances := make([]float64, len(links))
	for i, l := range links {
		a, b, sum := row(x, int(l.a)), row(x, int(l.b)), 0.0
		for j := range a {
			sum += (a[j] - b[j]) * (a[j] - b[j])
		}
		distances[i] = math.Sqrt(sum)
	}
	return distances
}

func split(links []link) (values, weights []float64) {
	values, weights = make([]float64, len(links)), make([]float64, len(links))
	for i, l := range links {
		values[i], weights[i] = l.value, l.weight
	}
	return values, weights
}

// stress is Kruskal's formula 1: how far the distances are from a function of the values, relative to their size.
func stress(x matrix, links []link, s shape) float64 {
	distances := linkDistances(x, links)
	targets, weights := split(links)
	if s == smooth {
		targets = disparities(links, distances)
	} else {
		intercept, slope := stat.LinearRegression(targets, distances, weights, s == proportional)
		floats.Scale(slope, targets)
		floats.AddConst(intercept, targets)
	}
	return math.Sqrt(squaredGap(distances, targets, weights) / squaredGap(distances, make([]float64, len(links)), weights))
}

func squaredGap(x, y, weights []float64) (sum float64) {
	for i, weight := range weights {
		sum += weight * (x[i] - y[i]) * (x[i] - y[i])
	}
	return sum
}

// disparities are the numbers closest to the distances that are in the order of the values.
func disparities(links []link, distances []float64) []float64 {
	values, weights := split(links)
	return isotonic(values, distances, weights)
}

// disorder is the squared error in the values that no rising function of the distances removes.
func disorder(x matrix, links []link) float64 {
	values, weights := split(links)
	return squaredGap(values, isotonic(linkDistances(x, links), values, weights), weights)
}

// isotonic regresses y on the order of x, by pooling adjacent violators. Ties in x may get different results.
func isotonic(x, y, weights []float64) []float64 {
	order := kernel.Order(len(x), func(i int) float64 { return x[i] })
	for first, end := 0, 0; first < len(order); first = end {
		for end < len(order) && x[order[end]] == x[order[first]] {
			end++
		}
		if tie := order[first:end]; len(tie) > 1 {
			within := kernel.Order(len(tie), func(i int) float64 { return y[tie[i]] })
			for i, at := range within {
				within[i] = tie[at]
			}
			copy(tie, within)
		}
	}
	type pool struct {
		sum, weight float64
		end         int
	}
	var pools []pool
	for i, at := range order {
		p, n := pool{weights[at] * y[at], weights[at], i + 1}, len(pools)
		for ; n > 0 && pools[n-1].sum*p.weight > p.sum*pools[n-1].weight; n-- {
			p.sum, p.weight = p.sum+pools[n-1].sum, p.weight+pools[n-1].weight
		}
		pools = append(pools[:n], p)
	}
	fitted, first := make([]float64, len(x)), 0
	for _, p := range pools {
		for _, at := range order[first:p.end] {
			fitted[at] = p.sum / p.weight
		}
		first = p.end
	}
	return fitted
}
