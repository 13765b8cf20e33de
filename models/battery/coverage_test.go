package battery

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"catdb/models"
)

// checkCoverage compares each sample's intervals with the fit to unlimited data. A missing limit rules nothing out.
func checkCoverage(t *testing.T, model models.Model, quick int, unlimited *models.Group, draw func(sample int) *models.Group) {
	samples := quick
	switch {
	case isSimulated(model) && *long:
		samples = 200
	case isSimulated(model):
		t.Skip("needs -long")
	case *long:
		samples = 500
	}
	truth := fitOne(t, model, unlimited, models.Options{PointEstimates: true}).Parameters
	fits := eachSample(t, samples, func(sample int) []models.Parameter {
		return fitOne(t, model, draw(sample), models.Options{}).Parameters
	})
	for i, want := range truth {
		if !want.Free || t.Failed() {
			continue
		}
		covered, given := 0, 0
		var estimates, widths []float64
		for _, fit := range fits {
			if p := fit[i]; p.Interval != "" {
				if given++; !(want.Value < p.Lower) && !(want.Value > p.Upper) {
					covered++
				}
				estimates, widths = append(estimates, p.Value), append(widths, p.Upper-p.Lower)
			}
		}
		most := 0.99
		if given < samples/2 {
			t.Logf("%s %s has an interval in %d of %d", want.Name, want.Element, given, samples)
			continue
		}
		// An interval that ends at a bound cannot miss a truth that lies there, from that side.
		if slices.ContainsFunc(fits, func(fit []models.Parameter) bool { return fit[i].Lower == want.Value || fit[i].Upper == want.Value }) {
			most = 1
		}
		checkRate(t, want.Name+" "+want.Element+" is covered", covered, given, 0.90, most)
		slices.Sort(estimates)
		widths = slices.DeleteFunc(widths, math.IsNaN)
		if slices.Sort(widths); len(widths) > 0 {
			needed := stat.Quantile(0.975, stat.Empirical, estimates, nil) - stat.Quantile(0.025, stat.Empirical, estimates, nil)
			t.Logf("    truth %.3g; the median interval is %.2f times the range of 95%% of the estimates", want.Value, widths[len(widths)/2]/needed)
		}
	}
}

func TestCoverageForOnePersonWithOneAnswerAnItem(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		if isSimulated(model) {
			t.Skip("TestNEMOCoversWithOneAnswerAList has this world")
		}
		s := newStudy(model, 96, 2, stream(0, "study"))
		own := fitOne(t, model, s.expected(1000, func(item int) float64 { return logistic(typical.logOdds(s, item)) }), models.Options{PointEstimates: true})
		chance := func(item int) float64 { return math.Exp(own.LogP[2*item+1]) }
		checkCoverage(t, model, 100, s.expected(1000, chance), func(sample int) *models.Group {
			return s.answered(1, 1, stream(sample, "answers"), func(_, item int) float64 { return chance(item) })
		})
	})
}

func TestCoverageForThirtyPeoplePooled(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		s := newStudy(model, 48, 2, stream(0, "study"))
		checkCoverage(t, model, 100, populationMean(t, s), func(sample int) *models.Group {
			random, people := stream(sample, "people"), make([]person, 30)
			for i := range people {
				people[i] = drawPerson(random)
			}
			return s.answered(len(people), 8, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) })
		})
	})
}

func TestCoverageForSampledStimuliUnderAWrongModel(t *testing.T) {
	forEachModel(t, func(t *testing.T, model models.Model) {
		draw := func(items, sample int) (study, []float64) {
			random := stream(sample, "stimuli")
			s, chances := newStudy(model, items, 2, random), make([]float64, items)
			for item := range chances {
				chances[item] = logistic(typical.logOdds(s, item) + random.NormFloat64())
			}
			return s, chances
		}
		population := 100_000
		if *long {
			population = 400_000
		}
		if isSimulated(model) {
			if population /= 8; !*long {
				t.Skip("needs -long")
			}
		}
		all, chances := draw(population, -1)
		checkCoverage(t, model, 30, all.expected(1, func(item int) float64 { return chances[item] }), func(sample int) *models.Group {
			s, chances := draw(2000, sample)
			return s.answered(1, 20, stream(sample, "answers"), func(_, item int) float64 { return chances[item] })
		})
	})
}

func TestCoverageForPeopleWithUnequalNumbersOfAnswers(t *testing.T) {
	s := newStudy(grouped, 24, 2, stream(0, "study"))
	checkCoverage(t, grouped, 50, populationMean(t, s), func(sample int) *models.Group {
		random, g := stream(sample, "people"), s.WithCounts(make([]float64, 2*len(s.Items)))
		for id, answers := range []float64{30, 20, 10, 10, 5, 5, 5, 5} {
			p := drawPerson(random)
			own := s.answered(1, answers, random, func(_, item int) float64 { return logistic(p.logOdds(s, item)) })
			floats.Add(g.Counts, own.Counts)
			g.People = append(g.People, own.UnitsOf(slices.Repeat([]int{id}, len(s.Items)))...)
		}
		return g
	})
}

// populationMean is what unlimited people would answer.
func populationMean(t *testing.T, s study) *models.Group {
	population := eachSample(t, 100_000, func(i int) person { return drawPerson(stream(i, "population")) })
	return s.expected(1000, func(item int) (mean float64) {
		for _, p := range population {
			mean += logistic(p.logOdds(s, item)) / float64(len(population))
		}
		return mean
	})
}
