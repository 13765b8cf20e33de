package simulator

import (
	"math"

	"catdb/models/kernel"
)

// Slopes has one list's derivatives. The slices are the caller's. They follow
// the order of [Parameters]: noise, weight, recency, and its four numbers.
type Slopes struct {
	Above       []float64 // of the smoothed probability, with the criterion held
	Mean        []float64 // of the mean evidence
	ByCriterion float64   // of the smoothed probability
}

// logisticSD is the standard deviation of the logistic distribution.
var logisticSD = math.Pi / math.Sqrt(3)

// Smooth returns a differentiable estimate of the probability that the evidence
// exceeds the criterion, and sets out unless it is nil. The draws must fill whole blocks.
//
// Each draw is blurred by logistic noise whose SD is at most the share blur of the
// evidence's, and pulled toward the mean by just enough to keep the variance.
// So the bias vanishes with blur, and is slight while the evidence is near normal.
func (s *Simulator) Smooth(list List, draws Draws, criterion, blur float64, out *Slopes) float64 {
	var sample Sample
	if out == nil {
		sample = s.Evidence(list, draws)
	} else {
		sample = s.differentiate(list, draws)
	}
	n, mean := float64(sample.count), sample.Mean()
	var sums [3]float32
	moments(sums[:], sample.evidence, sample.blocks, float32(mean))
	sd := math.Sqrt(float64(sums[1])/n) + 1e-6*math.Abs(mean) + 1e-18
	narrowed, narrowedSlope := narrowing(criterion / sd)
	blur *= narrowed
	pull, width := math.Sqrt(1-blur*blur), blur*sd/logisticSD

	s.weights = kernel.Resize(s.weights, sample.count)
	logistic(sums[:], s.weights, sample.evidence, sample.blocks, float32(mean+(criterion-mean)/pull), float32(pull/width))
	above, density, byLogWidth := float64(sums[0])/n, float64(sums[1])/n, float64(sums[2])/n
	if out == nil {
		return above
	}
	byLogBlur := byLogWidth + blur*blur/(pull*pull)*(byLogWidth+density*(mean-criterion)/width)
	byLogSD := byLogWidth - byLogBlur*narrowedSlope*criterion/sd
	out.ByCriterion = byLogBlur*narrowedSlope/sd - density/width

	// A draw's evidence acts directly, through the SD, and through the mean.
	tilt(s.weights, sample.evidence, sample.blocks, float32(mean), float32(byLogSD*width/(pull*sd*sd)))
	rows := s.slopeRows()
	s.sums = kernel.Resize(s.sums, 2*rows)
	project(s.sums, s.slopes, s.weights, rows, rows*Width, sample.blocks)
	s.assemble(out.Mean, 1/n, 0)
	s.assemble(out.Above, (1-pull)*density/(width*n), pull/(width*n))
	return above
}

// narrowing returns the share of the blur to use when the criterion is that many
// SDs from 0, and the slope of its logarithm. Where similarity falls off fast,
// most draws pile up at 0, and must not be blurred across a criterion close by.
func narrowing(criterion float64) (share, slope float64) {
	const floor = 0.02
	odds := criterion*criterion + floor*floor
	return 1 / math.Sqrt(1+1/odds), criterion / (odds * (1 + odds))
}

// slopeRows counts a block's rows of s.slopes: three from termSlopes, one for
// each lag, and two or three for each dimension.
func (s *Simulator) slopeRows() int {
	if s.free.Metric {
		return 3 + s.length + 3*s.dims
	}
	return 3 + s.length + 2*s.dims
}

// differentiate is [Simulator.Evidence], and also fills s.slopes.
func (s *Simulator) differentiate(list List, draws Draws) Sample {
	s.prepare(list)
	blocks, rows, stride := draws.blocks(), s.slopeRows(), s.dims*Width
	s.evidence = kernel.Resize(s.evidence, blocks*Width)
	s.slopes = kernel.Resize(s.slopes, blocks*rows*Width+stride) // a kernel may write unwanted rows past a block's
	dimensionSlopes := dimensionSlopesStraight
	switch {
	case s.general():
		dimensionSlopes = dimensionSlopesGeneral
	case s.wrapped:
		dimensionSlopes = dimensionSlopesWrapped
	}
	for block := range blocks {
		z, slopes := draws.block(block), s.slopes[block*rows*Width:]
		exponent := s.simulate(row(s.evidence, block), list, z)
		termSlopes(slopes, s.q, s.logQ, exponent, s.eta, s.factors, s.shares, s.terms)
		copy(slopes[3*Width:], s.eta[:s.length*Width])
		dimensionSlopes(slopes[(3+s.length)*Width:], s.q, z, s.memory, s.circles, s.length, s.origins, s.dims, stride, float32(s.Metric))
	}
	return Sample{s.evidence, blocks, draws.count}
}

// assemble turns the rows of s.slopes, mixed from their plain and weighted sums,
// into derivatives by the parameters.
func (s *Simulator) assemble(out []float64, plain, weighted float64) {
	mix := func(row int) float64 { return plain*float64(s.sums[2*row]) + weighted*float64(s.sums[2*row+1]) }
	clear(out)
	byNoise, byWeight, byRecency := out, out[s.dims:], out[2*s.dims:]
	for lag := range s.length {
		byRecency[lag] = mix(3 + lag)
	}
	first, byPowers := 3+s.length, 0.0
	for k, weight := range s.Weight {
		byNoise[k] = -s.Shape * float64(s.scale[k]) * mix(first+k)
		if weight > 0 {
			byWeight[k] = -s.Shape / weight * mix(first+s.dims+k)
		}
		if s.free.Metric {
			byPowers += mix(first+2*s.dims+k) / 2
		}
	}
	numbers := byRecency[len(s.Recency):]
	numbers[0] = mix(2)
	numbers[1] = -mix(0) / s.Sensitivity
	if s.free.Shape {
		numbers[2] = math.Log(s.unit)*mix(0) - mix(1)/s.Metric
	}
	if s.free.Metric {
		numbers[3] = s.Shape / s.Metric * (mix(1)/s.Metric - byPowers)
	}
}
