// Package pairwise measures the family's similarity one pair at a time, in
// float64. It serves work in which every probe has its own memory or its own
// parameters. Many probes against one memory are package summed's.
package pairwise

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
)

// Similarity is exp(−Sensitivity·d^Shape), with d^Metric = Σ Attention·|Δ|^Metric.
type Similarity struct {
	Sensitivity, Shape, Metric float64
	Attention                  []float64
	Periods                    []float64 // empty, or by dimension: 0 unless circular
}

// Terms sets each dimension's |a − b|^metric, the short way round where it has a period.
func Terms(terms, a, b, periods []float64, metric float64) {
	terms, b = terms[:len(a)], b[:len(a)]
	if metric == 2 && len(periods) == 0 {
		kernel.SquaredGaps(terms, a, b)
		return
	}
	for k, x := range a {
		terms[k] = math.Abs(x - b[k])
	}
	for k, period := range periods {
		if period > 0 {
			terms[k] = math.Abs(terms[k] - period*math.Round(terms[k]/period))
		}
	}
	raise(terms, metric)
}

// Powered returns d^Metric. scratch has room for each dimension.
func (s *Similarity) Powered(a, b, scratch []float64) (sum float64) {
	attention, b := s.Attention[:len(a)], b[:len(a)]
	if s.Metric != 2 || len(s.Periods) > 0 {
		Terms(scratch, a, b, s.Periods, s.Metric)
		return kernel.Dot(attention, scratch)
	}
	for k, x := range a {
		gap := x - b[k]
		sum += attention[k] * gap * gap
	}
	return sum
}

// Logs replaces each d^Metric by the logarithm of its similarity.
func (s *Similarity) Logs(powered []float64) {
	raise(powered, s.Shape/s.Metric)
	for i := range powered {
		powered[i] *= -s.Sensitivity
	}
}

// ScaledLog returns the logarithm of a similarity, under a metric so high that d^Metric could
// overflow or underflow. scratch has room for each dimension.
func (s *Similarity) ScaledLog(a, b, scratch []float64) float64 {
	gaps, sum := scratch[:len(a)], 0.0
	Terms(gaps, a, b, s.Periods, 1)
	for k := range gaps {
		gaps[k] *= math.Pow(s.Attention[k], 1/s.Metric)
	}
	widest := floats.Max(gaps)
	if widest == 0 {
		return 0
	}
	for _, gap := range gaps {
		sum += math.Pow(gap/widest, s.Metric)
	}
	return -s.Sensitivity * math.Pow(widest*math.Pow(sum, 1/s.Metric), s.Shape)
}

// CheckRange refuses exponents under which float64 cannot hold the powers of distances, or of sensitivities,
// from a thousandth to a thousand times the typical. gap is the typical difference on the widest dimension.
func CheckRange(gap, shape, metric float64) error {
	const thousand, limit = 7, 690 // as logarithms
	if thousand*metric/min(shape, 1)+metric*math.Abs(math.Log(cmp.Or(gap, 1))) > limit {
		return fmt.Errorf("floating point cannot hold differences of about %.2g under metric %g and shape %g; "+
			"lower the metric, raise the shape, or rescale the features toward 1", gap, metric, shape)
	}
	return nil
}

func raise(x []float64, power float64) {
	switch power {
	case 1:
	case 2:
		for i, v := range x {
			x[i] = v * v
		}
	case 0.5:
		kernel.Sqrt(x, x)
	default:
		kernel.Log(x, x)
		floats.Scale(power, x)
		kernel.Exp(x, x)
	}
}
