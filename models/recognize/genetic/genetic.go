// Package genetic is the search of Kahana & Sekuler (2002).
package genetic

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/internal/num/parallel"
)

// The paper's settings.
const (
	Individuals = 1000
	Generations = 20
	mutationSD  = 0.3 // as a share of the gene's range
)

// Search minimizes Cost over the box from Low to High.
type Search struct {
	Low, High []float64
	// Cost is called from several goroutines. NaN counts as worst.
	Cost func(genes []float64) float64
	Seed uint64
	// Report is told the best cost so far after each generation.
	Report func(generation int, cost float64)
}

type individual struct {
	genes []float64
	cost  float64
}

// Run returns the best genes ever seen.
func (s Search) Run(ctx context.Context) ([]float64, error) {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	population := make([]individual, Individuals)
	for i := range population {
		for gene, low := range s.Low {
			population[i].genes = append(population[i].genes, low+random.Float64()*(s.High[gene]-low))
		}
	}
	var best individual
	for generation := range Generations {
		if err := s.rank(ctx, population); err != nil {
			return nil, err
		}
		if generation == 0 || population[0].cost < best.cost {
			best = individual{slices.Clone(population[0].genes), population[0].cost}
		}
		s.Report(generation+1, best.cost)
		s.breed(population, random)
	}
	return best.genes, nil
}

func (s Search) rank(ctx context.Context, population []individual) error {
	err := parallel.For(ctx, len(population), func(i int) error {
		cost := s.Cost(population[i].genes)
		if math.IsNaN(cost) {
			cost = math.Inf(1)
		}
		population[i].cost = cost
		return nil
	})
	slices.SortStableFunc(population, func(a, b individual) int { return cmp.Compare(a.cost, b.cost) })
	return err
}

// breed replaces the worse half by uniform crossovers of the best two, and
// mutates one gene of each of the better half.
func (s Search) breed(population []individual, random *rand.Rand) {
	half := len(population) / 2
	for _, child := range population[half:] {
		for gene := range child.genes {
			child.genes[gene] = population[random.IntN(2)].genes[gene]
		}
	}
	for _, survivor := range population[:half] {
		gene := random.IntN(len(s.Low))
		low, high := s.Low[gene], s.High[gene]
		survivor.genes[gene] = min(high, max(low, survivor.genes[gene]+random.NormFloat64()*mutationSD*(high-low)))
	}
}
