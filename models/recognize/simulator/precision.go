package simulator

import "math"

// inSingleRange reports whether float32 can hold the current list's positions,
// powered distances and weighted similarities.
func (s *Simulator) inSingleRange() bool {
	const (
		// Under these, a distance that underflows or overflows still has an effect.
		minShape, minShapeOverMetric = 0.45, 0.24
		// maxReach is in SDs of the noise, which is rounded when added to a position.
		maxReach = 1000
	)
	return s.Shape >= minShape && s.Shape >= minShapeOverMetric*s.Metric &&
		s.single.reach <= maxReach*s.largestSpread && s.largestSpread < 1e12 &&
		s.largestFactor > 1e-3 && s.largestFactor < 1e6
}

// resolves reports whether float32 tells a list's draws apart. It does not at a small
// sensitivity, where every similarity is nearly 1, or at a great one, where all underflow.
func (s *Simulator) resolves(e sample[float32]) bool {
	const squaresUnderflow = 1e-15
	if e.magnitude() < squaresUnderflow {
		return e.magnitude() > 1e-28*s.largestFactor
	}
	return e.scatter > 3e-4*e.magnitude()
}

// countInSingle counts the draws above the criterion, unless too many are within rounding of it.
func (s *Simulator) countInSingle(e sample[float32], criterion float64) (above float64, sure bool) {
	if e.evidence == nil {
		return 0, false
	}
	const rounding = 1e-5 // about thirty times the usual
	margin := rounding*(math.Abs(criterion)+e.cancelled) + 1e-30*s.largestFactor
	least, most := e.countAbove(criterion+margin), e.countAbove(criterion-margin)
	switch {
	case least == most:
		return least, true
	case most-least > 1+float64(e.count)/500:
		return 0, false
	}
	return e.countAbove(criterion), true
}

// smoothsInSingle reports whether float32 can hold the blur round a criterion, which narrows near 0.
func (s *Simulator) smoothsInSingle(e sample[float32], criterion float64) bool {
	return math.Abs(criterion) > 1e-12*s.largestFactor+1e-5*e.cancelled && math.Abs(criterion) < 1e12
}

// beyondDouble reports whether even float64 cannot tell the evidence from the criterion.
func beyondDouble(e sample[float64], criterion float64) bool {
	const squaresUnderflow = 1e-130
	return criterion != 0 && math.Abs(criterion) < squaresUnderflow ||
		e.scatter+math.Abs(e.mean-criterion) < max(1e-11*e.magnitude(), squaresUnderflow)
}
