package estimate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models/param"
)

// adam is the method of Kingma and Ba (2015) on a layout's coordinates. One that cannot be negative
// moves in logarithms, and the shrunken weights also move together, as their sum is not shrunk.
type adam struct {
	at, gradient []float64
	// mean and square are the running averages of the slopes. Their last is of the weights together.
	mean, square []float64
	spans        []adamSpan
	// first and second are what is left of the averages' zero start.
	first, second float64
}

// adamSpan is neighbouring coordinates that move alike.
type adamSpan struct {
	from, to int
	adamKind
}

type adamKind struct {
	param.Range     // of at
	unit            float64
	inLogs, shrinks bool
}

const meanDecay, squareDecay = 0.9, 0.99

func newAdam(layout *param.Layout, x []float64) *adam {
	n := len(x)
	a := &adam{at: make([]float64, n), gradient: make([]float64, n), mean: make([]float64, n+1), square: make([]float64, n+1)}
	for i := range layout.Coordinates {
		c := &layout.Coordinates[i]
		kind := adamKind{Range: c.Range, unit: c.Unit, inLogs: !c.Log && c.Min >= 0, shrinks: c.Entry.Spec.Ridged}
		if a.at[i] = x[i]; kind.inLogs {
			if kind.unit = 1; x[i] == 0 {
				a.at[i] = c.Unit / 20
			}
		}
		if last := len(a.spans) - 1; last >= 0 && a.spans[last].adamKind == kind {
			a.spans[last].to++
		} else {
			a.spans = append(a.spans, adamSpan{i, i + 1, kind})
		}
	}
	for i := range a.spans {
		if s := &a.spans[i]; s.inLogs {
			s.takeLogs(a.at[s.from:s.to])
		}
	}
	return a
}

// takeLogs turns the span's starts and range into logarithms.
func (s *adamSpan) takeLogs(at []float64) {
	const reach, zero = 30, -1000 // whose exponential is 0
	kernel.Log(at, at)
	s.Min, s.Max = max(math.Log(s.Min), floats.Min(at)-reach), min(math.Log(s.Max), floats.Max(at)+reach)
	if math.IsInf(s.Max, -1) { // weights that are held at 0
		s.Min, s.Max = zero, zero
	}
	s.Min = min(s.Min, s.Max)
	for i := range at {
		at[i] = s.Clamp(at[i])
	}
}

// restart goes to a point, and forgets the way there.
func (a *adam) restart(at []float64) {
	copy(a.at, at)
	clear(a.mean)
	clear(a.square)
	a.first, a.second = 1, 1
}

// coordinates sets x to the layout's coordinates of a point.
func (a *adam) coordinates(at, x []float64) {
	kernel.Exp(x, at)
	for _, s := range a.spans {
		if !s.inLogs {
			copy(x[s.from:s.to], at[s.from:])
		}
	}
}

// step follows the gradient. One that is not finite is passed over.
func (a *adam) step(rate, weightRate float64) {
	if size := kernel.Dot(a.gradient, a.gradient); math.IsNaN(size) || math.IsInf(size, 0) {
		return
	}
	a.first, a.second = a.first*meanDecay, a.second*squareDecay
	unbiased := math.Sqrt(1-a.second) / (1 - a.first)
	var together, sum [1]float64
	for _, s := range a.spans {
		if s.shrinks {
			sum[0] += floats.Sum(a.gradient[s.from:s.to])
		}
	}
	all := kernel.Adam{MeanDecay: meanDecay, SquareDecay: squareDecay, Rate: rate * unbiased, Min: math.Inf(-1), Max: math.Inf(1)}
	all.Step(together[:], a.mean[len(a.at):], a.square[len(a.at):], sum[:])
	for _, s := range a.spans {
		own := all
		if s.shrinks {
			own.Rate, own.Shift = weightRate*unbiased, together[0]
		}
		own.Rate, own.Min, own.Max = own.Rate*s.unit, s.Min, s.Max
		own.Step(a.at[s.from:s.to], a.mean[s.from:], a.square[s.from:], a.gradient[s.from:])
	}
}
