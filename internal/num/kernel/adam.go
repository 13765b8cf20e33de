package kernel

import "math"

// Adam is one step of the method of Kingma and Ba (2015), for coordinates that have the same rate and bounds.
type Adam struct {
	MeanDecay, SquareDecay float64
	// Shift is added to every move.
	Rate, Shift, Min, Max float64
}

// Step takes slope into the running averages of it and its square, and moves at downhill.
func (a Adam) Step(at, mean, square, slope []float64) {
	n, mean, square, slope := len(at)&^(line-1), mean[:len(at)], square[:len(at)], slope[:len(at)]
	adam(at, mean, square, slope, n, a.MeanDecay, a.SquareDecay, a.Rate, a.Shift, a.Min, a.Max)
	adamPortable(at[n:], mean[n:], square[n:], slope[n:], len(at)-n, a.MeanDecay, a.SquareDecay, a.Rate, a.Shift, a.Min, a.Max)
}

func adamPortable(at, mean, square, slope []float64, n int, meanDecay, squareDecay, rate, shift, least, most float64) {
	for i, g := range slope[:n] {
		mean[i] = g + meanDecay*(mean[i]-g)
		square[i] = g*g + squareDecay*(square[i]-g*g)
		at[i] = min(max(at[i]+shift-rate*mean[i]/(math.Sqrt(square[i])+1e-8), least), most)
	}
}
