package estimate

import "math"

// Thin keeps the counts of one item in stride, and weighs it for those left out.
func Thin(counts []float64, outcomes, stride int) []float64 {
	thinned := make([]float64, len(counts))
	for item := range len(counts) / outcomes {
		// Scrambled, since ids may cycle through the categories.
		if Scramble(item)*float64(stride) < 1 {
			for cell := item * outcomes; cell < (item+1)*outcomes; cell++ {
				thinned[cell] = counts[cell] * float64(stride)
			}
		}
	}
	return thinned
}

// Scramble spreads whole numbers evenly over [0, 1).
func Scramble(i int) float64 {
	x := float64(i) * math.Phi
	return x - math.Floor(x)
}
