package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func widened[T Float](s []T) []float64 {
	wide := make([]float64, len(s))
	for i, x := range s {
		wide[i] = float64(x)
	}
	return wide
}

func testWeighing[T Float](t *testing.T) {
	r, lanes := rand.New(rand.NewPCG(2, 1)), Lanes[T]()
	const rows = 11
	v, strength := uniform[T](r, rows*lanes, 1, 9), uniform[T](r, rows, 0.1, 1)
	v[3] = T(math.Inf(1))
	least, wantLeast := slices.Repeat([]T{100}, lanes), slices.Repeat([]T{100}, lanes)
	Lower(least, v)
	for at, x := range v {
		wantLeast[at%lanes] = min(wantLeast[at%lanes], x)
	}
	near(t, "least", least, wantLeast, 0, 0)

	weights, want := make([]float64, len(v)), make([]float64, 2*lanes)
	for at, x := range v {
		gap := max(float64(least[at%lanes])-float64(x), float64(cut[T]()))
		weights[at] = float64(strength[at/lanes]) * math.Exp(gap)
		for power := range 2 {
			want[power*lanes+at%lanes] += weights[at] * math.Pow(gap, float64(power))
		}
	}
	sums := make([]T, 2*lanes)
	WeighMoments(sums, v, least, strength)
	near(t, "moments", sums, want, precision[T](), 0)
	clear(sums)
	Weigh(sums, v, least, strength)
	near(t, "sums", sums, want[:lanes], precision[T](), 0)
	near(t, "weights", v, weights, precision[T](), 0)
}

func testScaling[T Float](t *testing.T) {
	r, lanes := rand.New(rand.NewPCG(2, 2)), Lanes[T]()
	const rows = 5
	v, factor := uniform[T](r, rows*lanes, 1, 2), uniform[T](r, rows*lanes, 1, 2)
	want, wantTotals, totals := widened(v), make([]float64, rows), make([]T, rows)
	for at := range want {
		want[at] *= float64(factor[at]) * float64(factor[at%lanes])
		wantTotals[at/lanes] += want[at]
	}
	Scale(v, factor)
	ScaleLanes(totals, v, factor)
	near(t, "scaled", v, want, precision[T](), 0)
	near(t, "totals", totals, wantTotals, precision[T](), 0)

	y := uniform[T](r, rows*lanes, -2, -1)
	for at := range want {
		want[at] += float64(y[at]) * float64(y[at]*factor[at%lanes]-2*factor[at])
	}
	Recentre(v, factor, factor, y)
	near(t, "recentred", v, want, precision[T](), 0)
}

func testRaise[T Float](t *testing.T) {
	for _, power := range []float64{0.25, 0.5, 1.5, 2} {
		v := uniform[T](rand.New(rand.NewPCG(2, 3)), 3*Lanes[T](), -1, 30)
		v[0] = 0
		u, ratio := widened(v), make([]T, len(v))
		Raise(v, ratio, T(power))
		near(t, "power", v, mapped(u, func(x float64) float64 { return math.Pow(max(x, 0), power) }), precision[T](), 0)
		near(t, "ratio", ratio, mapped(u, func(x float64) float64 {
			if x <= 0 {
				return 0
			}
			return math.Pow(x, power-1)
		}), precision[T](), 0)
	}
}

func testDifferences[T Float](t *testing.T) {
	r, lanes := rand.New(rand.NewPCG(2, 4)), Lanes[T]()
	const rows, depth = 8, 5
	for trial := range 10 {
		s := Space[T]{Metric: []T{1, 2, 0.5, 3, 1.5}[trial/2], Periods: slices.Repeat([]T{T(math.Inf(1))}, depth), Circular: trial%2 == 1}
		if s.Circular {
			s.Periods[1], s.Periods[4] = 4, 5
		}
		x := Dense(uniform[T](r, rows*(depth+2), 0, 4), rows, depth+2).Slice(0, rows, 0, depth)
		y, weights, w := uniform[T](r, depth*lanes, 0, 4), uniform[T](r, depth, 0, 1), uniform[T](r, rows*lanes, 0, 1)
		u, sums := uniform[T](r, rows*lanes, 0, 1), uniform[T](r, depth*lanes, 0, 1)
		wantU, wantSums := make([]float64, len(u)), widened(sums)
		for k := range depth {
			y[k*lanes] = x.Data[k] // the first probe is on the first exemplar
			for at := range u {
				delta := math.Remainder(float64(y[k*lanes+at%lanes]-*x.at(at/lanes, k)), float64(s.Periods[k]))
				term := math.Pow(math.Abs(delta), float64(s.Metric))
				wantU[at] += float64(weights[k]) * term
				wantSums[k*lanes+at%lanes] += float64(w[at]) * term
			}
		}
		s.Distances(u, weights, y, x)
		s.AddSpreads(sums, w, y, x)
		near(t, "distances", u, wantU, precision[T](), 0)
		near(t, "spreads", sums, wantSums, precision[T](), 0)
	}
}

func TestWeighPairs(t *testing.T) {
	atEachLevel(t, func(t *testing.T) {
		r, lanes := rand.New(rand.NewPCG(2, 5)), Lanes[float32]()
		const rows = 7
		v, strength, laneStrength := uniform[float32](r, rows*lanes, 0, 9), uniform[float32](r, rows, 0, 1), uniform[float32](r, lanes, 0, 1)
		for _, moments := range []int{1, 2} {
			wantByLane, wantByRow := make([]float64, moments*lanes), make([]float64, moments*rows)
			for at, x := range widened(v) {
				for m := range moments {
					w := math.Exp(-x) * math.Pow(-x, float64(m))
					wantByLane[m*lanes+at%lanes] += w * float64(strength[at/lanes])
					wantByRow[at/lanes*moments+m] += w * float64(laneStrength[at%lanes])
				}
			}
			byLane, byRow := make([]float32, moments*lanes), uniform[float32](r, moments*rows, 0, 1)
			WeighPairs(byLane, byRow, v, laneStrength, strength)
			near(t, "by lane", byLane, wantByLane, precision[float32](), 0)
			near(t, "by row", byRow, wantByRow, precision[float32](), 0)
		}
	})
}

func TestWeighing(t *testing.T) { atEachLevel(t, testWeighing[float32], testWeighing[float64]) }
func TestScaling(t *testing.T)  { atEachLevel(t, testScaling[float32], testScaling[float64]) }
func TestRaise(t *testing.T)    { atEachLevel(t, testRaise[float32], testRaise[float64]) }

func TestDifferences(t *testing.T) {
	atEachLevel(t, testDifferences[float32], testDifferences[float64])
}
