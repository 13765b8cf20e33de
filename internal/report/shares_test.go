package report

import (
	"math"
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

// Each person answers each stimulus once, and both have their own log odds.
func TestIntervalsOverPeopleAndStimuliCover(t *testing.T) {
	const samples, people, stimuli = 1000, 30, 50
	random := rand.New(rand.NewPCG(3, 4))
	over := func(own []float64) share {
		mean, variance := stat.MeanVariance(own, nil)
		return share{N: people * stimuli, Observed: mean, Units: len(own), Variance: number(variance / float64(len(own)))}
	}
	var alone, crossed float64
	for range samples {
		byPerson, byStimulus, ease := make([]float64, people), make([]float64, stimuli), make([]float64, stimuli)
		var answers []float64
		for j := range ease {
			ease[j] = 1.5 * random.NormFloat64()
		}
		for i := range byPerson {
			skill := 0.5 * random.NormFloat64()
			for j := range ease {
				answer := distuv.Bernoulli{P: 1 / (1 + math.Exp(-skill-ease[j])), Src: random}.Rand()
				byPerson[i] += answer / stimuli
				byStimulus[j] += answer / people
				answers = append(answers, answer)
			}
		}
		if interval := over(byPerson).clustered(); interval.Low <= 0.5 && 0.5 <= interval.High {
			alone++
		}
		if interval := over(byPerson).crossed(over(byStimulus), over(answers)).clustered(); interval.Low <= 0.5 && 0.5 <= interval.High {
			crossed++
		}
	}
	t.Logf("over people alone %.1f%%, over both %.1f%%", 100*alone/samples, 100*crossed/samples)
	if crossed < 0.93*samples || crossed > 0.98*samples {
		t.Errorf("%.0f of %d intervals cover", crossed, samples)
	}
}
