package walk

import (
	"math"

	"catdb/internal/num/normal"
)

// diffusion is one question's Wiener process.
type diffusion struct {
	drift, separation     float64
	driftBy, separationBy float64 // their slopes in the log odds
	start                 float64
}

func newDiffusion(logOdds float64, values []float64) diffusion {
	root, sinh := math.Sqrt(values[rateAt]), math.Sinh(logOdds/2)
	width, cosh := values[boundaryAt]/root, math.Sqrt(1+sinh*sinh)
	return diffusion{root * sinh, width * cosh, root * cosh / 2, width * sinh / 2, values[startAt]}
}

// passage is the way to one barrier, seen as the lower: the drift v is away from it,
// the barriers are a apart, and the start is a share w of that from it.
type passage struct{ v, a, w float64 }

func (d diffusion) toward(first bool) passage {
	if first {
		return passage{-d.drift, d.separation, 1 - d.start}
	}
	return passage{d.drift, d.separation, d.start}
}

// longTime is the t/a² from which the density is a series of sines, and not of images (Navarro & Fuss, 2009).
const longTime = 0.35

const halfPi2 = math.Pi * math.Pi / 2

// logP is the log probability of ending at this barrier.
func (p passage) logP() float64 { return p.logReach() - 2*max(p.v, 0)*p.a*p.w }

// logReach is logP if the drift were toward the barrier. Given the barrier, the time does not depend on the drift's sign.
func (p passage) logReach() float64 {
	x := 2 * math.Abs(p.v) * p.a
	if x < 1e-14 {
		return math.Log(1 - p.w)
	}
	return math.Log(math.Expm1(-x*(1-p.w)) / math.Expm1(-x))
}

// mean is that of the time, given the barrier.
func (p passage) mean() float64 {
	v, rest := math.Abs(p.v), p.a*(1-p.w)
	if x := v * p.a; x < 1e-3 {
		return (p.a*p.a - rest*rest) * (1 - v*v*(p.a*p.a+rest*rest)/15) / 3
	}
	return (p.a/math.Tanh(v*p.a) - rest/math.Tanh(v*rest)) / v
}

// distribution returns the chance of having reached the barrier by time t and its density,
// both if the drift were toward the barrier.
func (p passage) distribution(t, reach float64) (cumulative, density float64) {
	v, z := math.Abs(p.v), p.a*p.w
	if t <= 0 {
		return 0, 0
	}
	if t >= longTime*p.a*p.a {
		cumulative = reach
		for j := 1.0; j <= 4; j++ {
			decay := v*v/2 + j*j*halfPi2/(p.a*p.a)
			term := math.Pi / (p.a * p.a) * j * math.Sin(j*math.Pi*p.w) * math.Exp(v*z-decay*t)
			cumulative, density = cumulative-term/decay, density+term
		}
		return cumulative, density
	}
	root := math.Sqrt(t)
	for _, j := range [...]float64{0, -1, 1, -2, 2} { // each image is an inverse Gaussian
		image := z + 2*j*p.a
		r := math.Abs(image)
		excess := (r*r - z*z) / (2 * t)
		if excess > 40 && v*(r-z) > 40 {
			break
		}
		gaussian, late := math.Exp(-(z-v*t)*(z-v*t)/(2*t)-excess), (v*t-r)/root
		part := gaussian * (normal.ScaledTail((v*t+r)/root) + math.Copysign(normal.ScaledTail(math.Abs(late)), -late))
		if late >= 0 {
			part += math.Exp(v * (z - r))
		}
		cumulative += math.Copysign(part, image)
		density += image * gaussian * normal.Peak / (t * root)
	}
	return cumulative, density
}
