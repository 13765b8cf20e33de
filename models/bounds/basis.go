package bounds

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// basis is centred terms, made orthogonal by Gram and Schmidt's method, each with a mean square of 1.
type basis struct {
	terms   int
	kept    []int // the terms that earlier ones do not span
	vectors [][]float64
	parts   [][]float64 // of each kept term, along the vectors up to its own
}

func newBasis(terms []column) basis {
	b := basis{terms: len(terms)}
	for k, term := range terms {
		rest, n, parts := term.standardized(1), float64(len(term.values)), make([]float64, len(b.vectors), len(b.vectors)+1)
		for j, vector := range b.vectors {
			parts[j] = kernel.Dot(rest, vector) / n
			kernel.Combine(rest, 1, rest, -parts[j], vector)
		}
		if size := math.Sqrt(kernel.Dot(rest, rest) / n); term.sd > 0 && size > 1e-7*term.sd {
			floats.Scale(1/size, rest)
			b.kept, b.vectors, b.parts = append(b.kept, k), append(b.vectors, rest), append(b.parts, append(parts, size))
		}
	}
	return b
}

// slopes turns coefficients of the vectors, which it overwrites, into those of the terms.
func (b basis) slopes(coefficients []float64) []float64 {
	slopes := make([]float64, b.terms)
	for j, parts := range slices.Backward(b.parts) {
		slopes[b.kept[j]] = coefficients[j] / parts[j]
		floats.AddScaled(coefficients[:j], -slopes[b.kept[j]], parts[:j])
	}
	return slopes
}
