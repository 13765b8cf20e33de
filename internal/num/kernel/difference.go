package kernel

import "math"

// Space measures differences dimension by dimension, as terms |Δ|^Metric.
type Space[T Float] struct {
	Metric T
	// Periods has +Inf for a straight dimension. The coordinates of a circular
	// one must lie within one period.
	Periods []T
	// Circular reports whether any period is finite.
	Circular bool
}

// Distances sets row j of the panel u to Σ_k weights[k]·term(y[k] − x[j,k]). The
// panel y has a row for each dimension, and the rows of x are contiguous.
func (s *Space[T]) Distances(u, weights, y []T, x Matrix[T]) {
	u, weights = u[:x.Rows*Lanes[T]()], weights[:x.Cols]
	y, periods := s.operands(y, x)
	switch {
	case s.Metric == 1 && !s.Circular:
		distancesAbs(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 1.5 && !s.Circular:
		distancesSesqui(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 2 && !s.Circular:
		distancesSquare(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 1:
		distancesWrappedAbs(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 2:
		distancesWrappedSquare(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	default:
		distancesWrappedPower(u, weights, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	}
}

// AddSpreads adds Σ_j w[j]·term(y[k] − x[j,k]) to row k of the panel sums, where
// the panel w has a row for each row of x.
func (s *Space[T]) AddSpreads(sums, w, y []T, x Matrix[T]) {
	sums, w = sums[:x.Cols*Lanes[T]()], w[:x.Rows*Lanes[T]()]
	y, periods := s.operands(y, x)
	switch {
	case s.Metric == 1 && !s.Circular:
		spreadsAbs(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 1.5 && !s.Circular:
		spreadsSesqui(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 2 && !s.Circular:
		spreadsSquare(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 1:
		spreadsWrappedAbs(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	case s.Metric == 2:
		spreadsWrappedSquare(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	default:
		spreadsWrappedPower(sums, w, x.Data, y, periods, x.Rows, x.Cols, x.RowStep, s.Metric)
	}
}

// operands checks the bounds that both routines share.
func (s *Space[T]) operands(y []T, x Matrix[T]) (probes, periods []T) {
	if x.Cols > 0 {
		_ = x.Data[(x.Rows-1)*x.RowStep+x.Cols-1]
	}
	return y[:x.Cols*Lanes[T]()], s.Periods[:x.Cols]
}

func term[T Float](delta, period, metric T) T {
	delta = max(delta, -delta)
	delta = min(delta, period-delta)
	if metric == 2 {
		return delta * delta
	}
	return T(math.Pow(float64(delta), float64(metric)))
}

func distancesPortable[T Float](u, weights, x, y, periods []T, rows, depth, xStep int, metric T) {
	lanes := Lanes[T]()
	clear(u)
	for j := range rows {
		for k := range depth {
			for i, probe := range y[k*lanes:][:lanes] {
				u[j*lanes+i] += weights[k] * term(probe-x[j*xStep+k], periods[k], metric)
			}
		}
	}
}

func spreadsPortable[T Float](sums, w, x, y, periods []T, rows, depth, xStep int, metric T) {
	lanes := Lanes[T]()
	for k := range depth {
		for i, probe := range y[k*lanes:][:lanes] {
			var sum T
			for j := range rows {
				sum += w[j*lanes+i] * term(probe-x[j*xStep+k], periods[k], metric)
			}
			sums[k*lanes+i] += sum
		}
	}
}
