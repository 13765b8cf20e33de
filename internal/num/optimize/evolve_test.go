package optimize

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
)

// A staircase has no slope anywhere. Its lowest step touches a bound, and part of the box is rejected.
func TestEvolveDescendsAStaircase(t *testing.T) {
	stairs := func(_ context.Context, points [][]float64, values []float64) error {
		for i, x := range points {
			if values[i] = math.Floor(20*math.Abs(x[0]-x[1]-1)) + math.Floor(20*(x[1]+2)) + x[2]; x[0] > 1.5 {
				values[i] = math.NaN()
			}
		}
		return nil
	}
	axes := []Axis{{Min: -2, Max: 2, Unit: 1}, {Min: -2, Max: 2, Unit: 1}, {Min: 3, Max: 3, Unit: 1}}
	for seed := range uint64(20) {
		random, population := rand.New(rand.NewPCG(seed, 1)), make([]Candidate, 32)
		for i := range population {
			x, value := []float64{4*random.Float64() - 2, 4*random.Float64() - 2, 3}, []float64{0}
			_ = stairs(t.Context(), [][]float64{x}, value)
			population[i] = Candidate{x, value[0]}
		}
		best, err := Evolve(t.Context(), stairs, axes, population, Evolution{Generations: 60, Least: 16, Tolerance: 1e-9, Random: random})
		if err != nil || best[0].Value != 3 || best[0].X[1] < -2 || best[0].X[2] != 3 {
			t.Errorf("seed %d: %v, %v", seed, best[0], err)
		}
	}
}
