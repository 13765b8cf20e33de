package battery

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/recognize"
)

// nemoSession is one person who answers each list once, and as the plain NEMO does.
type nemoSession struct {
	truth plainValues
	lists *models.Group
	pYes  []float64
}

func newNEMOSession(homogeneity float64) nemoSession {
	const draws = 2000
	s := nemoSession{
		truth: plainValues{
			"noise": {0.12, 0.18}, "weight": {1, 0.7}, "recency": {1, 0.85, 0.75}, "homogeneity": {homogeneity},
			"sensitivity": {5}, "shape": {1.3}, "metric": {2}, "lapse": {recognize.DefaultLapse},
		},
		lists: ruleStudy{stimuli: 60, dimensions: 2, lists: 360}.answeredBy(nil, 1),
	}
	// Each length has a sixth of the lists as targets, and a sixth as lures, so a midpoint is a plain mean.
	random, midpoints := rand.New(rand.NewPCG(1, 2)), map[int]float64{}
	var evidence [][]float64
	for i, list := range s.lists.Items {
		evidence = append(evidence, s.truth.nemoEvidence(s.lists, list, draws, random))
		midpoints[len(list.Study)] += stat.Mean(evidence[i], nil) * 3 / float64(len(s.lists.Items))
	}
	for i, list := range s.lists.Items {
		above := slices.DeleteFunc(evidence[i], func(e float64) bool { return e <= midpoints[len(list.Study)] })
		s.pYes = append(s.pYes, (1-recognize.DefaultLapse)*float64(len(above))/draws+recognize.DefaultLapse/2)
	}
	return s
}

func (s nemoSession) draw(random *rand.Rand) *models.Group {
	g := *s.lists
	g.Counts = make([]float64, len(g.Counts))
	for i, pYes := range s.pYes {
		if random.Float64() < pYes {
			g.Counts[2*i+models.Yes]++
		} else {
			g.Counts[2*i+models.No]++
		}
	}
	return &g
}

func TestNEMOCoversWithOneAnswerAList(t *testing.T) {
	samples, s := 4, newNEMOSession(-0.8)
	if *long {
		samples = 200
	}
	fits := eachSample(t, samples, func(sample int) []models.Parameter {
		return fitOne(t, recognize.NEMO{}, s.draw(stream(sample, "answers")), models.Options{}).Parameters
	})
	if t.Failed() {
		return
	}
	seen := map[string]int{}
	for i, parameter := range fits[0] {
		element := seen[parameter.Name]
		if seen[parameter.Name]++; !parameter.Free {
			continue
		}
		want, covered, given := s.truth[parameter.Name][element], 0, 0
		for _, fit := range fits {
			if p := fit[i]; p.Interval != "" {
				if given++; !(want < p.Lower) && !(want > p.Upper) {
					covered++
				}
			}
		}
		label := parameter.Name + " " + parameter.Element
		checkRate(t, label+" has an interval", given, samples, 0.8, 1)
		checkRate(t, label+" is covered", covered, given, 0.90, 0.99)
	}
}

func TestNEMOsTestOfHomogeneityHasItsSize(t *testing.T) {
	samples, s := 4, newNEMOSession(0)
	if *long {
		samples = 200
	}
	ps := eachSample(t, samples, func(sample int) float64 {
		groups := []*models.Group{s.draw(stream(sample, "answers"))}
		describe := func(params string) *compare.Fit {
			options := models.Options{Params: params, PointEstimates: true}
			f := &compare.Fit{
				Name: params, Model: recognize.NEMO{}, Options: options, Groups: groups,
				Results: []models.Result{fitOne(t, recognize.NEMO{}, groups[0], options)},
			}
			if err := f.Describe(); err != nil {
				t.Error(err)
			}
			return f
		}
		c := compare.New([]*compare.Fit{describe(`{"homogeneity": 0}`), describe(`{}`)}, true)
		c.Criterion = compare.AIC // which spares the folds, and does not bear on p
		standings := c.InTotal()
		return standings[slices.IndexFunc(standings, func(s compare.Standing) bool { return s.Fit == 1 })].P
	})
	if slices.ContainsFunc(ps, math.IsNaN) {
		t.Errorf("some samples have no p: %v", ps)
	}
	checkRate(t, "p is under .05", len(slices.DeleteFunc(ps, func(p float64) bool { return p >= 0.05 })), samples, 0, 0.08)
}

// Answers from the nearest item draw NEMO to a criterion at which the evidence piles up. Wald's intervals there cover in about 60%.
func TestNEMOHasNoIntervalsOnACliff(t *testing.T) {
	samples := 1
	if *long {
		samples = 20
	}
	withheld := eachSample(t, samples, func(sample int) bool {
		s, chances := sampleStimuli(recognize.NEMO{}, 2000, sample)
		g := s.answered(1, 4, stream(sample, "answers"), func(_, item int) float64 { return chances[item] })
		r := fitOne(t, recognize.NEMO{}, g, models.Options{})
		return !slices.ContainsFunc(r.Parameters, func(p models.Parameter) bool { return p.Interval != "" }) &&
			strings.Contains(strings.Join(r.Warnings, " "), "vary with seed")
	})
	checkRate(t, "the intervals are withheld", len(slices.DeleteFunc(withheld, func(b bool) bool { return !b })), samples, 0.9, 1)
}
