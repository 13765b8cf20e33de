package optimize

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// BatchFunc sets a function's value at each of some points. NaN or +Inf rejects a point.
type BatchFunc func(ctx context.Context, points [][]float64, values []float64) error

// Candidate is a point and the function's value there.
type Candidate struct {
	X     []float64
	Value float64
}

// Evolution tunes [Evolve].
type Evolution struct {
	// The population shrinks evenly to Least over at most Generations.
	Generations, Least int
	// Tolerance ends the search when the better half of the population differ by less.
	Tolerance float64
	Random    *rand.Rand
}

// batchStep keeps a population a multiple of what vector code evaluates at once.
const batchStep = 8

// Evolve minimizes a function that may jump, without derivatives. It is differential evolution: each candidate
// tries a move toward one of the best, plus the difference of two others (Zhang & Sanderson, 2009). The population
// comes with its values, and needs at least four. The survivors are returned, best first.
func Evolve(ctx context.Context, f BatchFunc, axes []Axis, population []Candidate, e Evolution) ([]Candidate, error) {
	size, n := len(population), len(axes)
	trials, values := slices.Collect(slices.Chunk(make([]float64, size*n), n)), make([]float64, size)
	for generation := range e.Generations {
		SortCandidates(population)
		wanted := size - (size-e.Least)*generation/e.Generations
		population = population[:min(len(population), (wanted+batchStep-1)/batchStep*batchStep)]
		if !(population[len(population)/2].Value-population[0].Value >= e.Tolerance) {
			break
		}
		for i := range population {
			breed(trials[i], axes, population, i, e.Random)
		}
		if err := f(ctx, trials[:len(population)], values[:len(population)]); err != nil {
			return nil, err
		}
		for i := range population {
			if own := &population[i]; values[i] <= own.Value { // a tie moves, so that plateaus are crossed
				copy(own.X, trials[i])
				own.Value = values[i]
			}
		}
	}
	SortCandidates(population)
	return population, ctx.Err()
}

// SortCandidates puts the best first, and gives +Inf to those that were rejected.
func SortCandidates(population []Candidate) {
	for i := range population {
		if math.IsNaN(population[i].Value) {
			population[i].Value = math.Inf(1)
		}
	}
	slices.SortStableFunc(population, func(a, b Candidate) int { return cmp.Compare(a.Value, b.Value) })
}

// breed writes the ith candidate's trial.
func breed(trial []float64, axes []Axis, population []Candidate, i int, random *rand.Rand) {
	const crossover = 0.9
	size := len(population)
	own, leader := population[i].X, population[random.IntN(max(size/5, 2))].X
	first := random.IntN(size)
	a, b := population[first].X, population[(first+1+random.IntN(size-1))%size].X
	scale := 0.4 + 0.6*random.Float64()
	for k := range trial {
		if trial[k] = own[k]; axes[k].Min < axes[k].Max && random.Float64() < crossover {
			trial[k] = axes[k].clamp(own[k] + scale*(leader[k]-own[k]+a[k]-b[k]))
		}
	}
}
