package genetic

import (
	"math"
	"slices"
	"sync"
	"testing"
)

func TestKeepsTheBestEverSeenInsideTheBox(t *testing.T) {
	cost := func(genes []float64) float64 {
		if genes[0] < 0.1 {
			return math.NaN()
		}
		return math.Hypot(genes[0]-0.7, genes[1]-5)
	}
	var (
		mu    sync.Mutex
		costs []float64
	)
	search := Search{
		Low: []float64{0, -2}, High: []float64{1, 2},
		Report: func(int, float64) {},
		Cost: func(genes []float64) float64 {
			mu.Lock()
			defer mu.Unlock()
			costs = append(costs, cost(genes))
			return cost(genes)
		},
	}
	best, err := search.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if len(costs) != Individuals*Generations {
		t.Errorf("%d evaluations", len(costs))
	}
	if least := slices.Min(slices.DeleteFunc(costs, math.IsNaN)); cost(best) != least {
		t.Errorf("returned cost %v, but saw %v", cost(best), least)
	}
	if math.Abs(best[0]-0.7) > 0.01 || best[1] != 2 {
		t.Errorf("best = %v, want 0.7 and 2", best)
	}
	if again, _ := search.Run(t.Context()); !slices.Equal(again, best) {
		t.Errorf("the same seed gave %v and %v", best, again)
	}
}
