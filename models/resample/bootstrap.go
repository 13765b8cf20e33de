package resample

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/measure"
	"catdb/models/param"
)

// Bootstrap refits resampled people, stimuli, both, or else single answers, which for a learner are simulated.
type Bootstrap struct {
	Fitted
	Seed int64
	// By group; nil for what is not resampled.
	people, stimuli [][]models.Unit
	// The IDs of each kind, in sets of which a sample draws as many as each has.
	peopleStrata, stimulusStrata [][]int
	// apart marks groups that are each one person, and share a parameter.
	apart bool
}

// ErrLoners is for a group that no resampling could change, whose intervals would have no width.
var ErrLoners = errors.New("a group has too few participants to resample")

func (b *Bootstrap) shares() bool {
	return len(b.Groups) > 1 && slices.ContainsFunc(b.Forms[0].Layout.Entries, func(e param.Entry) bool { return e.Shared })
}

// ResamplePeople draws whole people, given those of each group. Groups that are linked by people in common form
// a stratum, so that a sample keeps the size of a condition between subjects. It does nothing if each person is alone in theirs.
func (b *Bootstrap) ResamplePeople(people [][]models.Unit) error {
	linked, groupOf := make([]int, len(people)), map[int]int{}
	root := func(i int) int {
		for linked[i] != i {
			i = linked[i]
		}
		return i
	}
	for i, own := range people {
		linked[i] = i
		for _, person := range own {
			if other, seen := groupOf[person.ID]; seen {
				linked[max(root(i), root(other))] = min(root(i), root(other))
			}
			groupOf[person.ID] = i
		}
	}
	strata := stratify(groupOf, func(group int) string { return strconv.Itoa(root(group)) })
	if len(strata) == len(groupOf) {
		strata = stratify(groupOf, b.Levels)
		if b.apart = b.shares() && len(strata) < len(groupOf); b.apart {
			b.people, b.peopleStrata = people, strata
		}
		return nil
	}
	if slices.ContainsFunc(people, func(own []models.Unit) bool { return len(own) < 2 }) {
		return ErrLoners
	}
	b.people, b.peopleStrata = people, strata
	return nil
}

// ResampleStimuli draws whole stimuli, or lists of each length and target. Unless asked, it
// does so only if they are a sample, and not already drawn with the people who answered them.
func (b *Bootstrap) ResampleStimuli(asked bool) {
	stimuli := models.SampledStimuli(b.Groups...)
	sampled := b.shares() && models.CountUnits(stimuli...) >= models.MinSampled ||
		slices.ContainsFunc(stimuli, func(own []models.Unit) bool { return len(own) >= models.MinSampled })
	if !asked && (!sampled || b.people != nil && !models.Crossed(b.Groups, stimuli)) {
		return
	}
	itemOf := map[int]models.Item{}
	for i, g := range b.Groups {
		for _, u := range stimuli[i] {
			itemOf[u.ID] = g.Items[u.Tallies[0].Cell/len(g.Outcomes)]
		}
	}
	b.stimuli, b.stimulusStrata = stimuli, stratify(itemOf, func(item models.Item) string { return fmt.Sprint(len(item.Study), item.Target) })
}

func stratify[T any](units map[int]T, key func(T) string) (strata [][]int) {
	numbers := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(units)) {
		name := key(units[id])
		if _, seen := numbers[name]; !seen {
			numbers[name], strata = len(strata), append(strata, nil)
		}
		strata[numbers[name]] = append(strata[numbers[name]], id)
	}
	return strata
}

// Resampled reports what is drawn. If neither is, single answers are.
func (b *Bootstrap) Resampled() (people, stimuli bool) { return b.people != nil, b.stimuli != nil }

// Identity is equal for equal resamplings of one fit.
func (b *Bootstrap) Identity() string { return fmt.Sprint(b.Seed, b.people, b.stimuli != nil) }

// refits lists, for each refit of a sample, whether it draws people and stimuli. The second
// tells what single answers add, or has the values of people who were fitted apart.
func (b *Bootstrap) refits() [][2]bool {
	people, stimuli := b.Resampled()
	switch {
	case b.apart:
		return [][2]bool{{people, stimuli}, {false, stimuli}}
	case people && stimuli:
		return [][2]bool{{true, true}, {false, false}}
	}
	return [][2]bool{{people, stimuli}}
}

// Width returns the length of a sample.
func (b *Bootstrap) Width() int {
	_, free := b.Free()
	return len(free) * len(b.refits())
}

// Sample returns the free parameters of each refit to one resampling.
func (b *Bootstrap) Sample(ctx context.Context, sample int) (values []float64, err error) {
	for _, draws := range b.refits() {
		refits, err := b.refit(ctx, b.draw(sample, draws[0], draws[1]), false)
		if err != nil {
			return nil, err
		}
		b.estimates(refits, func(_, refitted models.Parameter) { values = append(values, refitted.Value) })
	}
	return values, nil
}

func (b *Bootstrap) draw(sample int, people, stimuli bool) []*models.Group {
	random := Stream(b.Seed, sample, "")
	timesOfPerson, timesOfStimulus := drawTimes(b.peopleStrata, random), drawTimes(b.stimulusStrata, random)
	groups := make([]*models.Group, len(b.Groups))
	for i, group := range b.Groups {
		counts := make([]float64, len(group.Counts))
		switch {
		case people:
			for _, person := range b.people[i] {
				times := timesOfPerson[person.ID]
				if b.apart {
					times = max(times, 1e-6) // so that the group still reports the shared values
				}
				for _, t := range person.Tallies {
					counts[t.Cell] += times * t.N
				}
			}
		case stimuli:
			copy(counts, group.Counts)
		case group.Sequences != nil:
			answers := measure.Table{Outcomes: len(group.Outcomes), Counts: group.Counts}.Totals()
			counts = Answers(b.Results[i].LogP, answers, Stream(b.Seed, sample, b.Names[i]))
		default:
			// Across items, since an item that was answered once has nothing to vary within it.
			Multinomial(counts, group.Counts, floats.Sum(group.Counts), Stream(b.Seed, sample, b.Names[i]))
		}
		for at := 0; stimuli && at < len(b.stimuli[i]); at++ {
			for _, t := range b.stimuli[i][at].Tallies {
				counts[t.Cell] *= timesOfStimulus[b.stimuli[i][at].ID]
			}
		}
		groups[i] = group.WithCounts(counts)
	}
	return groups
}

// drawTimes returns how often each ID was drawn.
func drawTimes(strata [][]int, random *rand.Rand) map[int]float64 {
	times := map[int]float64{}
	for _, ids := range strata {
		for range ids {
			times[ids[random.IntN(len(ids))]]++
		}
	}
	return times
}

// Spreads describes each free parameter. A shrunken weight gets no interval, nor does a value that no sample moved.
func (b *Bootstrap) Spreads(samples [][]float64) (spreads []Spread) {
	_, free := b.Free()
	for group, form := range b.Forms {
		for _, e := range form.Layout.Entries {
			if !e.Free {
				continue
			}
			s := b.spread(samples, len(spreads), free, group, &e)
			if e.Spec.Ridged && b.Results[group].Shrunken() || e.Spec.NoInterval != "" || s.Upper-s.Lower <= 1e-12*math.Abs(s.Upper) {
				s.SD, s.Lower, s.Upper = math.NaN(), math.NaN(), math.NaN()
			} else if p := free[len(spreads)]; p.Interval != "" && math.IsNaN(p.Upper) {
				s.SD, s.Upper = math.NaN(), math.NaN() // which would be where searches stopped
			} else if math.IsNaN(s.Upper - s.Lower) {
				s.SD = math.NaN()
			}
			spreads = append(spreads, s)
		}
	}
	return spreads
}

// spread stretches the percentiles about the estimate, since those of few people are too close, and those
// of crossed people and stimuli count the variance of single answers three times.
func (b *Bootstrap) spread(samples [][]float64, i int, free []models.Parameter, group int, e *param.Entry) Spread {
	s := SpreadOf(samples, i)
	if b.people == nil {
		return s
	}
	var units []models.Unit
	for i, g := range b.Groups {
		if i == group || e.Shared && estimate.Level(e.Sharing, g) == estimate.Level(e.Sharing, b.Groups[group]) {
			units = append(units, b.people[i]...)
		}
	}
	answers, shares := map[int]float64{}, models.Shares{}
	for _, u := range units {
		answers[u.ID] += u.Answers()
	}
	if b.apart && len(answers) == 1 { // the value is one person's, which drawing people does not move
		return SpreadOf(samples, len(free)+i)
	}
	for _, n := range answers {
		shares.Add(n)
	}
	people := shares.Effective()
	stretch := math.Sqrt(people / (people - 1))
	if b.stimuli != nil && !b.apart && s.SD > 0 {
		stretch *= math.Sqrt(max(1-2*math.Pow(SpreadOf(samples, len(free)+i).SD/s.SD, 2), 1./3))
	}
	s.SD *= stretch
	stretch *= distuv.StudentsT{Sigma: 1, Nu: people - 1}.Quantile(0.975) / distuv.UnitNormal.Quantile(0.975)
	moved := func(limit float64) float64 { return e.Bounds.Clamp(free[i].Value + stretch*(limit-free[i].Value)) }
	if s.Lower, s.Upper = moved(s.Lower), moved(s.Upper); s.Lower == param.Positive.Min {
		s.Lower = 0
	}
	return s
}
