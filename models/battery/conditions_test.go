package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/estimate"
)

const (
	sharedByAll       = `{"attention": "shared"}`
	sharedByCondition = `{"attention": {"shared": "condition"}}`
)

// conditions is a study of two, in which people's attention varies about their condition's.
type conditions struct {
	people         int
	within         bool    // each person is in both
	effect, spread float64 // in log odds of attention
}

func (c conditions) draw(s study, random *rand.Rand) (groups []*models.Group) {
	for id := range c.people {
		own := c.spread * random.NormFloat64()
		for condition := range 2 {
			if !c.within && id%2 != condition {
				continue
			}
			p := person{logistic(own + c.effect*(float64(condition)-0.5) + c.spread/2*random.NormFloat64()), 2.2, 0}
			g := s.answered(1, 20, random, func(_, item int) float64 { return logistic(p.logOdds(s, item)) })
			g.People = g.UnitsOf(slices.Repeat([]int{id}, len(g.Items)))
			g.GroupBy, g.Values = []string{"participant", "Condition"}, []string{strconv.Itoa(id), strconv.Itoa(condition)}
			groups = append(groups, g)
		}
	}
	return groups
}

func TestSharingByConditionEqualsSharingWithinEach(t *testing.T) {
	groups := conditions{people: 8, effect: 1, spread: 0.3}.draw(newStudy(grouped, 16, 2, stream(0, "study")), stream(0, "answers"))
	together, err := estimate.Fit(t.Context(), grouped, groups, models.Options{Params: sharedByCondition})
	if err != nil {
		t.Fatal(err)
	}
	for condition := range 2 {
		own := []int{condition, condition + 2, condition + 4, condition + 6}
		alone, err := estimate.Fit(t.Context(), grouped, models.Pick(groups, own), models.Options{Params: sharedByAll})
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range alone {
			got := together[own[i]]
			at := slices.IndexFunc(want.Parameters, func(p models.Parameter) bool { return p.Name == "attention" })
			if got.K != want.K || math.Abs(got.BIC-2*got.NLL-want.BIC+2*want.NLL) > 1e-9 || math.Abs(got.Parameters[at].Value-want.Parameters[at].Value) > 1e-3 ||
				!(math.Abs(got.Parameters[at].Upper-want.Parameters[at].Upper) < 1e-3) {
				t.Errorf("group %d: k %d, BIC %g, %+v; want %d, %g, %+v", own[i], got.K, got.BIC, got.Parameters[at], want.K, want.BIC, want.Parameters[at])
			}
		}
	}
}

func TestSharingByConditionIsTestedOverPeople(t *testing.T) {
	s := newStudy(grouped, 16, 2, stream(0, "study"))
	for _, c := range []struct {
		conditions
		smaller, larger string
		real            bool
	}{
		{conditions{16, false, 0, 0.7}, sharedByAll, sharedByCondition, false},
		{conditions{10, true, 0, 0.7}, sharedByAll, sharedByCondition, false},
		{conditions{16, false, 1.5, 0}, sharedByCondition, `{}`, false},
		{conditions{16, false, 1.7, 0.7}, sharedByAll, sharedByCondition, true},
		{conditions{10, true, 1, 0.7}, sharedByAll, sharedByCondition, true},
		{conditions{16, false, 1.5, 1}, sharedByCondition, `{}`, true},
	} {
		samples, least, most := 6, 0.0, 0.08
		if *long {
			samples = 200
		}
		if c.real {
			least, most = 0.8, 1
		}
		what := fmt.Sprintf("%+v, %s against %s", c.conditions, c.larger, c.smaller)
		wins := eachSample(t, samples, func(sample int) bool {
			groups := c.draw(s, stream(sample, what))
			rival, other, _ := standings(t, compare.New([]*compare.Fit{fitGroups(t, groups, c.smaller), fitGroups(t, groups, c.larger)}, true))
			if rival.DF == 0 {
				t.Errorf("%s: no test: %v", what, rival.Notes)
			}
			return isAhead(rival, other)
		})
		checkRate(t, what+": the rival is ahead", len(slices.DeleteFunc(wins, func(won bool) bool { return !won })), samples, least, most)
	}
}

// A few patients, or one, against many controls: the small condition holds most of the contrast, and says least of how people vary.
func TestConditionsOfUnequalSize(t *testing.T) {
	s := newStudy(grouped, 16, 2, stream(0, "study"))
	for _, c := range []struct {
		sizes  [2]int
		effect float64 // in log odds of attention
		shared bool    // each person has a fit, and only attention is contrasted
	}{
		{[2]int{1, 10}, 0, false}, {[2]int{3, 15}, 0, false}, {[2]int{5, 20}, 0, false}, {[2]int{8, 8}, 0, false}, {[2]int{1, 10}, 0, true}, {[2]int{3, 15}, 0, true},
		{[2]int{6, 20}, 2.5, false}, {[2]int{6, 20}, 2.5, true},
	} {
		samples, least, most := 40, 0.0, 0.08
		if c.shared || c.effect > 0 {
			samples = 6
		}
		if *long {
			samples = 200
		}
		if c.effect > 0 {
			least, most = 0.8, 1
		}
		what := fmt.Sprintf("%+v", c)
		wins := eachSample(t, samples, func(sample int) bool {
			random := stream(sample, what)
			var people, apart []*models.Group
			for condition, size := range c.sizes {
				for range size {
					p := person{logistic(c.effect*(float64(condition)-0.5) + 0.7*random.NormFloat64()), 2.2, 0.4 * random.NormFloat64()}
					g := s.answered(1, 20, random, func(_, item int) float64 { return logistic(p.logOdds(s, item)) })
					g.People = g.UnitsOf(slices.Repeat([]int{len(people)}, len(g.Items)))
					g.GroupBy, g.Values = []string{"participant", "condition"}, []string{strconv.Itoa(len(people)), strconv.Itoa(condition)}
					people = append(people, g)
				}
				apart = append(apart, joined(people[len(people)-size:]))
			}
			var fits []*compare.Fit
			if c.shared {
				fits = []*compare.Fit{fitGroups(t, people, sharedByAll), fitGroups(t, people, sharedByCondition)}
			} else {
				fits = []*compare.Fit{fitGroups(t, []*models.Group{joined(people)}, `{}`), fitGroups(t, apart, `{}`)}
			}
			comparison := compare.New(fits, c.shared)
			comparison.Criterion = compare.QAIC // which needs no folds, and has the same test
			rival, _, _ := standings(t, comparison)
			if math.IsNaN(rival.P) {
				t.Errorf("%s: no test: %v", what, rival.Notes)
			}
			return rival.P < 0.05
		})
		checkRate(t, what+": lr_p is under .05", len(slices.DeleteFunc(wins, func(won bool) bool { return !won })), samples, least, most)
	}
}

// joined adds up groups of the same items and different people.
func joined(groups []*models.Group) *models.Group {
	g := groups[0].WithCounts(make([]float64, len(groups[0].Counts)))
	g.GroupBy, g.Values = nil, nil
	for _, group := range groups {
		floats.Add(g.Counts, group.Counts)
		g.People = append(g.People, group.People...)
	}
	return g
}
