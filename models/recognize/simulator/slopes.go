package simulator

import (
	"math"

	"catdb/internal/num/kernel"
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

// Smooth sets above to differentiable estimates of the probability that the evidence exceeds each criterion,
// all from the same draws, which must fill whole blocks. It sets out too, unless that is nil or the criterion is not finite.
//
// Each draw is blurred by logistic noise whose SD is at most the share blur of the
// evidence's, and pulled toward the mean by just enough to keep the variance.
// So the bias vanishes with blur, and is slight while the evidence is near normal.
// A result is NaN where float64 cannot tell the evidence from the criterion, or the criterion is NaN.
func (s *Simulator) Smooth(above []float64, list List, draws Draws, criteria []float64, blur float64, out []Slopes) {
	var single sample[float32]
	var double sample[float64]
	s.single.place(&s.setup, list)
	inSingle := s.inSingleRange()
	if inSingle {
		single = s.single.prepare(draws, out != nil)
		inSingle = s.resolves(single)
	}
	for j, criterion := range criteria {
		var slopes *Slopes
		if out != nil {
			slopes = &out[j]
		}
		switch {
		case math.IsNaN(criterion - criterion):
			above[j] = max(0, min(1, -criterion))
		case inSingle && s.smoothsInSingle(single, criterion):
			above[j] = s.single.smooth(single, criterion, blur, slopes)
		default:
			if double.evidence == nil {
				s.double.place(&s.setup, list)
				double = s.double.prepare(draws, out != nil)
			}
			above[j] = math.NaN()
			if !beyondDouble(double, criterion) {
				above[j] = s.double.smooth(double, criterion, blur, slopes)
			}
		}
	}
}

// Smoothed is one probability of [Simulator.Smooth], from draws that have been made.
func (e Sample) Smoothed(criterion, blur float64) float64 {
	s := e.simulator
	if e.single.evidence != nil && s.smoothsInSingle(e.single, criterion) {
		return s.single.smooth(e.single, criterion, blur, nil)
	}
	var above [1]float64
	s.Smooth(above[:], e.list, e.draws, []float64{criterion}, blur, nil)
	return above[0]
}

// prepare simulates the current list, with or without slopes.
func (e *engine[T]) prepare(draws Draws, slopes bool) sample[T] {
	e.evidence = kernel.Resize(e.evidence, draws.Room())
	if slopes {
		return e.differentiate(draws)
	}
	return e.sample(e.evidence, draws)
}

func (e *engine[T]) smooth(sample sample[T], criterion, blur float64, out *Slopes) float64 {
	n, mean := float64(sample.count), sample.mean
	var sums [3]T
	moments(sums[:], sample.evidence, sample.blocks(), T(mean))
	sd := math.Sqrt(float64(sums[1])/n) + 1e-14*(sample.magnitude()+math.Abs(criterion))
	narrowed, narrowedSlope := narrowing(criterion / sd)
	blur *= narrowed
	pull, width := math.Sqrt(1-blur*blur), blur*sd/logisticSD+1e-150

	e.weights = kernel.Resize(e.weights, sample.count)
	centre := criterion + (criterion-mean)*blur*blur/(pull*(1+pull)) // is pulled onto the criterion
	logistic(sums[:], e.weights, sample.evidence, sample.blocks(), T(centre), T(pull/width))
	above, density, byLogWidth := float64(sums[0])/n, float64(sums[1])/n, float64(sums[2])/n
	if out == nil {
		return above
	}
	steepness := pull / width
	if density < 1e-11 {
		// All the draws are saturated. What is left of the density would be magnified by a narrow blur.
		density, byLogWidth, steepness = 0, 0, 0
	}
	byLogBlur := byLogWidth + blur*blur/(pull*pull)*(byLogWidth+density*(mean-criterion)/width)
	byLogSD := byLogWidth - byLogBlur*narrowedSlope*criterion/sd
	out.ByCriterion = byLogBlur*narrowedSlope/sd - density/width

	// A draw's evidence acts directly, through the SD, and through the mean.
	tilt(e.weights, sample.evidence, sample.blocks(), T(mean), T(byLogSD*width/(pull*sd*sd)))
	rows := e.slopeRows()
	e.sums = kernel.Resize(e.sums, 2*rows)
	project(e.sums, e.slopes, e.weights, rows, rows*Width, sample.blocks())
	e.assemble(out.Mean, 1/n, 0)
	e.assemble(out.Above, (1-pull)*density/(width*n), steepness/n)
	return above
}

// narrowing returns the share of the blur to use when the criterion is that many
// SDs from 0, and the slope of its logarithm. Where similarity falls off fast,
// most draws pile up at 0, and must not be blurred across a criterion close by.
func narrowing(criterion float64) (share, slope float64) {
	const floor = 1e-150
	odds := criterion*criterion + floor*floor
	return 1 / math.Sqrt(1+1/odds), criterion / (odds * (1 + odds))
}

// slopeRows counts a block's rows of e.slopes: three from termSlopes, one for
// each lag, and two or three for each dimension.
func (e *engine[T]) slopeRows() int {
	if e.free.Metric {
		return 3 + e.length + 3*e.dims
	}
	return 3 + e.length + 2*e.dims
}

// differentiate simulates the current list, and fills e.slopes.
func (e *engine[T]) differentiate(draws Draws) sample[T] {
	blocks, rows, stride := draws.blocks(), e.slopeRows(), e.dims*Width
	e.slopes = kernel.Resize(e.slopes, blocks*rows*Width+stride) // a kernel may write unwanted rows past a block's
	for block := range blocks {
		z, slopes := e.normals(draws, block), e.slopes[block*rows*Width:]
		exponent := e.simulate(row(e.evidence, block), z)
		termSlopes(slopes, e.q, e.logQ, exponent, e.eta, e.factors, e.shares, e.terms)
		copy(slopes[3*Width:], e.eta[:e.length*Width])
		byDimension := slopes[(3+e.length)*Width:]
		switch {
		case e.general():
			dimensionSlopesGeneral(byDimension, e.q, z, e.memory, e.circles, e.length, e.origins, e.dims, stride, T(e.Metric))
		case e.wrapped:
			dimensionSlopesWrapped(byDimension, e.q, z, e.memory, e.circles, e.length, e.origins, e.dims, stride, 2)
		default:
			dimensionSlopesStraight(byDimension, e.q, z, e.memory, e.circles, e.length, e.origins, e.dims, stride, 2)
		}
	}
	return e.summarize(e.evidence, draws.count)
}

// assemble turns the rows of e.slopes, mixed from their plain and weighted sums,
// into derivatives by the parameters.
func (e *engine[T]) assemble(out []float64, plain, weighted float64) {
	mix := func(row int) float64 { return plain*float64(e.sums[2*row]) + weighted*float64(e.sums[2*row+1]) }
	clear(out)
	byNoise, byWeight, byRecency := out, out[e.dims:], out[2*e.dims:]
	for lag := range e.length {
		byRecency[lag] = mix(3 + lag)
	}
	first, byPowers := 3+e.length, 0.0
	for k, weight := range e.Weight {
		if !e.uniform(k) {
			byNoise[k] = -e.Shape * e.scale[k] * mix(first+k)
		}
		if weight > 0 {
			byWeight[k] = -e.Shape / weight * mix(first+e.dims+k)
		}
		if e.free.Metric {
			byPowers += mix(first+2*e.dims+k) / 2
		}
	}
	numbers := byRecency[len(e.Recency):]
	numbers[0] = mix(2)
	numbers[1] = -mix(0) / e.Sensitivity
	if e.free.Shape {
		numbers[2] = math.Log(e.Sensitivity)/e.Shape*mix(0) - mix(1)/e.Metric
	}
	if e.free.Metric {
		numbers[3] = e.Shape / e.Metric * (mix(1)/e.Metric - byPowers)
	}
}
