package report

import (
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// People's own probabilities are beta distributed, and each gives 20 answers.
func TestIntervalsOverPeopleCover(t *testing.T) {
	const samples, answers = 2000, 20
	source := rand.NewPCG(1, 2)
	for _, people := range []int{8, 30} {
		for _, population := range []distuv.Beta{{Alpha: 2, Beta: 2, Src: source}, {Alpha: 9, Beta: 1, Src: source}, {Alpha: 20, Beta: 10, Src: source}} {
			var covered float64
			for range samples {
				own := make([]float64, people)
				for i := range own {
					own[i] = distuv.Binomial{N: answers, P: population.Rand(), Src: source}.Rand() / answers
				}
				mean, variance := stat.MeanVariance(own, nil)
				row := share{N: float64(people * answers), Observed: mean, Units: people, Variance: number(variance / float64(people))}
				if interval := row.clustered(); interval.Low <= population.Mean() && population.Mean() <= interval.High {
					covered++
				}
			}
			t.Logf("%d people around %.2f: %.1f%%", people, population.Mean(), 100*covered/samples)
			if covered < 0.92*samples || covered > 0.99*samples {
				t.Errorf("with %d people around %.2f, %.0f of %d intervals cover", people, population.Mean(), covered, samples)
			}
		}
	}
}
