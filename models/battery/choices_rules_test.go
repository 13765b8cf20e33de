package battery

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
)

// rule is a way to answer that no model describes. It returns an outcome.
type rule func(g *models.Group, item models.Item, random *rand.Rand) int

var otherRules = []struct {
	name   string
	answer rule
}{
	{"nearest item", byNearestItem},
	{"hard boundary", func(g *models.Group, item models.Item, _ *rand.Rand) int {
		return int(g.Features.Row(item.Probe)[0] * float64(len(g.Outcomes)))
	}},
	{"guessing", func(g *models.Group, _ models.Item, random *rand.Rand) int { return random.IntN(len(g.Outcomes)) }},
	{"perfect answers", func(g *models.Group, item models.Item, _ *rand.Rand) int {
		switch {
		case item.Study == nil:
			return item.Probe % len(g.Outcomes)
		case item.Target:
			return models.Yes
		}
		return models.No
	}},
}

// byNearestItem sees the probe with noise. It gives the nearest trace's category, or "yes" if a studied item is close.
func byNearestItem(g *models.Group, item models.Item, random *rand.Rand) int {
	seen := slices.Clone(g.Features.Row(item.Probe))
	for k := range seen {
		seen[k] += 0.12 * random.NormFloat64()
	}
	distance := func(stimulus int) float64 { return floats.Distance(seen, g.Features.Row(stimulus), 2) }
	if item.Study != nil {
		if slices.ContainsFunc(item.Study, func(studied int) bool { return distance(studied) < 0.25 }) {
			return models.Yes
		}
		return models.No
	}
	least, category := math.Inf(1), 0
	for _, trace := range g.Memories[0] {
		if d := distance(trace.Stimulus); d < least && (g.SelfMatch || trace.Stimulus != item.Probe) {
			least, category = d, trace.Category
		}
	}
	return category
}

// ruleStudy is a design. Its stimuli lie in the unit cube.
type ruleStudy struct {
	name                                     string
	large                                    bool
	stimuli, dimensions, categories, answers int
	// traces is how many of the stimuli are in memory. If all are, each is left out of its own sums.
	traces int
	lists  int // of one to three items, in place of categories
}

// answeredBy simulates the study.
func (s ruleStudy) answeredBy(answer rule, seed uint64) *models.Group {
	random := rand.New(rand.NewPCG(seed, 11))
	g := &models.Group{Features: &models.Features{}, Outcomes: []string{"no", "yes"}, SelfMatch: s.traces < s.stimuli}
	for k := range s.dimensions {
		g.Features.Dimensions = append(g.Features.Dimensions, fmt.Sprint("x", k))
	}
	for i := range s.stimuli {
		g.Features.Stimuli = append(g.Features.Stimuli, fmt.Sprint(i))
		for k := range s.dimensions {
			x := random.Float64()
			if s.lists == 0 && k == i%s.categories { // as a classifier's output would be
				x = math.Sqrt(math.Sqrt(x))
			}
			g.Features.Values = append(g.Features.Values, x)
		}
	}
	if s.lists > 0 {
		g.Items = s.drawLists(random)
	} else {
		g.Outcomes, g.Memories = g.Features.Dimensions[:s.categories], make([][]models.Trace, 1)
		for i := range s.stimuli {
			if g.Items = append(g.Items, models.Item{Probe: i}); i < s.traces {
				g.Memories[0] = append(g.Memories[0], models.Trace{Stimulus: i, Category: i % s.categories, Strength: 1})
			}
		}
	}
	g.Counts = make([]float64, len(g.Items)*len(g.Outcomes))
	for i, item := range g.Items {
		for range s.answers {
			g.Counts[i*len(g.Outcomes)+answer(g, item, random)]++
		}
	}
	return g
}

func (s ruleStudy) drawLists(random *rand.Rand) (lists []models.Item) {
	for i := range s.lists {
		picked, length := random.Perm(s.stimuli), 1+i%3
		list := models.Item{Study: picked[:length:length], Probe: picked[length], Target: i%2 == 0}
		if list.Target {
			list.Probe = picked[random.IntN(length)]
		}
		lists = append(lists, list)
	}
	return lists
}

// The large studies take the float32 paths, the thinned warm-ups and the single start.
var ruleStudies = []ruleStudy{
	{name: "laboratory", stimuli: 24, dimensions: 3, categories: 2, traces: 12, answers: 20},
	{name: "lists", stimuli: 16, dimensions: 2, lists: 36, answers: 4},
	{name: "many exemplars", large: true, stimuli: 400, dimensions: 4, categories: 3, traces: 400, answers: 10},
	{name: "many probes", large: true, stimuli: 4000, dimensions: 24, categories: 6, traces: 12, answers: 5},
	{name: "many lists", large: true, stimuli: 60, dimensions: 2, lists: 1024, answers: 16},
}

func (k choices) otherRules(t *testing.T, covered []models.Model) {
	for _, study := range ruleStudies {
		for i, rule := range otherRules {
			samples := 1
			switch {
			case *long && !study.large:
				samples = 10
			case !*long && study.large && (i > 0 || study.lists > 0):
				continue
			}
			for seed := range uint64(samples) {
				t.Run(fmt.Sprint(study.name, "/", rule.name, "/", seed), func(t *testing.T) {
					t.Parallel()
					g := study.answeredBy(rule.answer, seed)
					own := slices.DeleteFunc(slices.Clone(covered), func(m models.Model) bool { return (m.Info().Task == models.Recognition) != (study.lists > 0) })
					checkOtherRule(t, k, own, g, !study.large && (*long || study.lists == 0 || i == 0))
				})
			}
		}
	}
}
