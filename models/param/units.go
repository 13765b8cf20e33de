package param

import "math"

// Units gives the size, in the features' own units, of one standard unit of a value. A population fit
// states its priors in standard units. It may read the values that are bounded on both sides, the
// shares if it is no share itself, and any value that comes earlier.
type Units func(value int, values []float64) float64

// DistanceUnits makes sensitivity and attention free of the features' units, given each dimension's spread s:
// attention_k·s_k^metric is a standard share, and sensitivity·(Σ attention_k·s_k^metric)^(shape/metric) is standard.
// Any other value has a unit of 1.
func (l *Layout) DistanceUnits(spreads []float64) Units {
	scale, scaleEnd := l.Span("sensitivity")
	attention, attentionEnd := l.Span("attention")
	dims := len(spreads)
	if scale == scaleEnd || attentionEnd-attention != (scaleEnd-scale)*dims {
		return func(int, []float64) float64 { return 1 }
	}
	exponent := func(name string) func([]float64) float64 {
		if at, end := l.Span(name); at < end {
			return func(values []float64) float64 { return values[at] }
		}
		return func([]float64) float64 { return 1 }
	}
	metricOf, shapeOf := exponent("metric"), exponent("shape")
	return func(value int, values []float64) float64 {
		switch {
		case attention <= value && value < attentionEnd && l.Entries[value].Spec.Shares > 0:
			return 1 / Power(spreads[(value-attention)%dims], metricOf(values))
		case scale <= value && value < scaleEnd:
			metric, sum := metricOf(values), 0.0
			for k, share := range values[attention+(value-scale)*dims:][:dims] {
				sum += share * Power(spreads[k], metric)
			}
			return 1 / Power(sum, shapeOf(values)/metric)
		}
		return 1
	}
}

// Power is math.Pow, but quick at the exponents that are in common use.
func Power(x, exponent float64) float64 {
	switch exponent {
	case 1:
		return x
	case 2:
		return x * x
	case 0.5:
		return math.Sqrt(x)
	}
	return math.Pow(x, exponent)
}
