package sobol

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func normals(n, coordinate int, seed uint64) []float64 {
	narrow, wide := make([]float32, n), make([]float64, n)
	Normals(narrow, coordinate, seed)
	for i, z := range narrow {
		wide[i] = float64(z)
	}
	return wide
}

func TestAlignedRunsAreStratified(t *testing.T) {
	const run = 64
	for coordinate := range len(generators()) {
		for points := range slices.Chunk(normals(4*run, coordinate, 7), run) {
			slices.Sort(points)
			for i, z := range points {
				if slice := int(distuv.UnitNormal.CDF(z) * run); slice != i {
					t.Fatalf("coordinate %d: point %d lies in slice %d", coordinate, i, slice)
				}
			}
		}
	}
}

func TestIntegralsAreUnbiased(t *testing.T) {
	const points, seeds = 1024, 200
	reused := len(generators())
	for _, test := range []struct {
		coordinates [3]int
		maxError    float64 // as a share of plain Monte Carlo's
	}{{[3]int{0, 1, 2}, 0.5}, {[3]int{5, 11, 23}, 0.7}, {[3]int{3, 3 + reused, 3 + 2*reused}, 1.2}} {
		estimates := make([]float64, seeds)
		for seed := range estimates {
			var z [3][]float64
			for i, coordinate := range test.coordinates {
				z[i] = normals(points, coordinate, uint64(seed))
			}
			for i := range points {
				if math.Hypot(math.Hypot(z[0][i], z[1][i]), z[2][i]) < 1.5 {
					estimates[seed] += 1.0 / points
				}
			}
		}
		want := distuv.ChiSquared{K: 3}.CDF(1.5 * 1.5)
		mean, sd := stat.MeanStdDev(estimates, nil)
		if math.Abs(mean-want) > 4*sd/math.Sqrt(seeds) {
			t.Errorf("%v: mean %v, want %v", test.coordinates, mean, want)
		}
		if share := sd / math.Sqrt(want*(1-want)/points); share > test.maxError {
			t.Errorf("%v: error is %v of plain Monte Carlo's", test.coordinates, share)
		}
	}
}
