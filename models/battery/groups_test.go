package battery

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/compare"
	"catdb/models/estimate"
	"catdb/models/recognize"
	"catdb/models/resample"
)

// The logic of groups is the same for every model, so one serves.
var grouped = categorize.GCM

func fitGroups(t *testing.T, groups []*models.Group, params string) *compare.Fit {
	f := &compare.Fit{Name: params + strconv.Itoa(len(groups)), Model: grouped, Options: models.Options{Params: params, PointEstimates: true}, Groups: groups}
	for i, g := range groups {
		if g.GroupBy == nil && len(groups) > 1 {
			g.GroupBy, g.Values = []string{"group"}, []string{strconv.Itoa(i)}
		}
	}
	var err error
	if f.Results, err = estimate.Fit(t.Context(), grouped, groups, f.Options); err != nil || f.Describe() != nil {
		t.Error(err)
	}
	return f
}

// pooled adds up groups of the same items and people.
func pooled(groups []*models.Group) *models.Group {
	g := groups[0].WithCounts(make([]float64, len(groups[0].Counts)))
	for id := range groups[0].People {
		counts := make([]float64, len(g.Counts))
		for _, group := range groups {
			for _, t := range group.People[id].Tallies {
				counts[t.Cell], g.Counts[t.Cell] = counts[t.Cell]+t.N, g.Counts[t.Cell]+t.N
			}
		}
		g.People = append(g.People, g.WithCounts(counts).UnitsOf(slices.Repeat([]int{id}, len(g.Items)))...)
	}
	return g
}

func TestContrastsBetweenGroups(t *testing.T) {
	t.Run("16 stimuli", func(t *testing.T) { checkContrasts(t, 16) })
	t.Run("120 stimuli", func(t *testing.T) { checkContrasts(t, 120) })
}

func checkContrasts(t *testing.T, items int) {
	s := newStudy(grouped, items, 2, stream(0, "study"))
	predictions := func(attention float64) []float64 {
		return ownPredictions(t, grouped, s, person{attention, 2.2, 0}, `{"bias": "equal", "attention": {"d1": `+strconv.FormatFloat(attention, 'g', -1, 64)+`}}`)
	}
	low, even, high := predictions(0.3), predictions(0.5), predictions(0.7)
	// draw gives every group the same noise for each stimulus, and each has one person unless there are more.
	draw := func(d design, noise float64, truths ...[]float64) func(*rand.Rand) []*models.Group {
		return func(random *rand.Rand) (groups []*models.Group) {
			common := eachOf(d.items, func() float64 { return noise * random.NormFloat64() })
			for i, logP := range truths {
				g := s.answered(d.people, d.answers, random, func(_, item int) float64 { return logistic(logP[2*item+1] - logP[2*item] + common[item]) })
				if d.people == 1 {
					g.People = g.UnitsOf(slices.Repeat([]int{i}, d.items))
				}
				groups = append(groups, g)
			}
			return groups
		}
	}
	const shared, unbiased = `{"attention": "shared"}`, `{"bias": "equal"}`
	twelve, mixed := slices.Repeat([][]float64{even}, 12), slices.Repeat([][]float64{low, high}, 6)
	for _, c := range []struct {
		what, smaller, larger string // smaller is "" for the pooled fit
		draw                  func(*rand.Rand) []*models.Group
		real                  bool
	}{
		{"equal conditions against shared attention", shared, `{}`, draw(design{items, 16, 20}, 0.5, even, even), false},
		{"equal conditions against pooled", "", `{}`, draw(design{items, 16, 20}, 0.5, even, even), false},
		{"unequal conditions against shared attention", shared, `{}`, draw(design{items, 16, 20}, 0.5, low, high), true},
		{"unequal conditions against pooled", "", `{}`, draw(design{items, 16, 20}, 0.5, low, high), true},
		{"equal people against shared attention", shared, `{}`, draw(design{items, 1, 20}, 0.5, twelve...), false},
		{"unequal people against shared attention", shared, `{}`, draw(design{items, 1, 20}, 0.5, mixed...), true},
		{"people who all attend unevenly", `{"attention": "equal"}`, `{}`, draw(design{items, 1, 20}, 0.5, slices.Repeat([][]float64{predictions(0.9)}, 12)...), true},
		{"a useless bias for each person", unbiased, `{}`, draw(design{items, 1, 20}, 0.5, twelve...), false},
		{"a useless shared bias", unbiased, `{"bias": "shared"}`, draw(design{items, 1, 20}, 0.5, twelve...), false},
		{"a useless bias for 60 people with one answer an item", unbiased, `{}`, draw(design{items, 1, 1}, 0, slices.Repeat(twelve, 5)...), false},
	} {
		samples, least, most := 160/items+1, 0.0, 0.08
		if *long {
			samples = 200
		}
		if items > 16 && strings.Contains(c.what, "60 people") {
			continue
		}
		if c.real {
			least, most = 0.8, 1
		}
		wins := eachSample(t, samples, func(sample int) bool {
			groups := c.draw(stream(sample, c.what))
			fewer := groups
			if c.smaller == "" {
				fewer = []*models.Group{pooled(groups)}
			}
			rival, other, _ := standings(t, compare.New([]*compare.Fit{fitGroups(t, fewer, c.smaller), fitGroups(t, groups, c.larger)}, c.smaller != ""))
			return isAhead(rival, other) && (!c.real || rival.P < 0.05)
		})
		checkRate(t, c.what+": the rival is ahead", len(slices.DeleteFunc(wins, func(won bool) bool { return !won })), samples, least, most)
	}
}

// Each person does two of four conditions, so that few have the same ones.
func TestTheBootstrapAgreesWithTheSandwichInAnIncompleteDesign(t *testing.T) {
	s, random := newStudy(grouped, 16, 2, stream(0, "study")), stream(0, "people")
	people := eachOf(12, func() person { return drawPerson(random) })
	all := s.answered(len(people), 30, random, func(i, item int) float64 { return logistic(people[i].logOdds(s, item)) })
	groups, names := make([]*models.Group, 4), []string{"a", "b", "c", "d"}
	var units [][]models.Unit
	for i := range groups {
		groups[i] = s.WithCounts(make([]float64, len(all.Counts)))
		for id, person := range all.People {
			if i == id%4 || i == (id+1+id/4)%4 {
				groups[i].People = append(groups[i].People, person)
				for _, t := range person.Tallies {
					groups[i].Counts[t.Cell] += t.N
				}
			}
		}
		units = append(units, groups[i].People)
	}
	b := &resample.Bootstrap{Fitted: resample.Fitted{Fit: fitGroups(t, groups, `{}`), Names: names}}
	if err := b.ResamplePeople(units); err != nil {
		t.Fatal(err)
	}
	spreads := b.Spreads(eachSample(t, 200, func(sample int) []float64 { values, _ := b.Sample(t.Context(), sample); return values }))
	for i, g := range groups {
		bias := fitOne(t, grouped, g, models.Options{}).Parameters[1]
		if ratio := spreads[i*len(spreads)/len(groups)].SD / bias.StdError; !(ratio > 0.75 && ratio < 1.33) {
			t.Errorf("group %d: the bootstrap's error of %s is %g times the fit's", i, bias.Name, ratio)
		}
	}
}

// The same answers, matched with a copy of the memory for each person, have the same noise.
func TestMatchingHidesNoNoise(t *testing.T) {
	s := newStudy(grouped, 16, 4, stream(0, "study"))
	smaller, larger := restrictions(grouped, s)
	logP := ownPredictions(t, grouped, s, typical, smaller)
	checkWins(t, "30 people, each with a memory", grouped, 0, 0, 0.08, func(random *rand.Rand) *models.Group {
		plain := design{16, 30, 2}.draw(s, logP, 0.8, 0, random)
		g := s.WithCounts(make([]float64, len(plain.People)*len(plain.Counts)))
		g.Items, g.Memories = nil, slices.Repeat(s.Memories, len(plain.People))
		for id, person := range plain.People {
			for _, item := range s.Items {
				g.Items = append(g.Items, models.Item{Probe: item.Probe, Memory: id})
			}
			for i := range person.Tallies {
				person.Tallies[i].Cell += id * len(plain.Counts)
				g.Counts[person.Tallies[i].Cell] = person.Tallies[i].N
			}
			g.People = append(g.People, person)
		}
		return g
	}, smaller, larger)
}

func TestMemorableProbesAreNoEffect(t *testing.T) {
	model := recognize.GCM{}
	s, random := newStudy(model, 300, 6, stream(0, "study")), stream(0, "lists")
	for i := range s.Items {
		rows := random.Perm(16)
		s.Items[i] = models.Item{Study: rows[:3], Probe: rows[3*(i%2)], Target: i%2 == 0}
	}
	smaller, larger := restrictions(model, s)
	logP := ownPredictions(t, model, s, typical, smaller)
	checkWins(t, "300 lists of 16 stimuli", model, 0, 0, 0.08, func(random *rand.Rand) *models.Group {
		noise := eachOf(16, func() float64 { return 0.5 * random.NormFloat64() })
		return s.answered(1, 60, random, func(_, item int) float64 { return logistic(logP[2*item+1] - logP[2*item] + noise[s.Items[item].Probe]) })
	}, smaller, larger)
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
