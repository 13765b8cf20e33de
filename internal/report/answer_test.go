package report

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func verdictOn(people int, criterion string, delta, deltaError float64) string {
	s := study{design: design{people: people}, totals: []standing{
		{Fit: "a", Criterion: criterion},
		{Fit: "b", Criterion: criterion, Delta: number(delta), DeltaError: number(deltaError)},
	}}
	return s.verdict()[0]
}

// Each person favours one model or the other, and neither is better in the population.
func TestFewPeopleSeldomMakeAModelClearlyBest(t *testing.T) {
	const samples = 4000
	random := rand.New(rand.NewPCG(1, 2))
	for _, people := range []int{4, 6, 12, 100} {
		clear, leads := 0, make([]float64, people)
		for range samples {
			for i := range leads {
				leads[i] = 20 * random.NormFloat64()
			}
			mean, sd := stat.MeanStdDev(leads, nil)
			if strings.Contains(verdictOn(people, "qaic", math.Abs(mean)*float64(people), sd*math.Sqrt(float64(people))), "clearly best") {
				clear++
			}
		}
		if rate := float64(clear) / samples; rate < 0.035 || rate > 0.062 {
			t.Errorf("with %d people a model is clearly best in %.1f%% of samples", people, 100*rate)
		}
	}
}

func TestFitsThatPredictAlikeAreNotToldApart(t *testing.T) {
	for criterion, delta := range map[string]float64{"qaic": 2, "heldout_stimuli": 1e-7} {
		if verdict := verdictOn(1, criterion, delta, 1e-9); !strings.Contains(verdict, "not clearly") && !strings.Contains(verdict, "score the same") {
			t.Error(verdict)
		}
	}
}
