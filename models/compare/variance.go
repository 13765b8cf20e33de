package compare

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/models"
)

// gaps has the difference between two fits' nll, by unit.
type gaps struct {
	units []gap
	at    map[int]int // by ID; nil while the IDs are the positions
}

type gap struct {
	nll, answers float64
	group        int // the first that has the unit, in the first fit that was added
}

func (g *gaps) find(id, group int) *gap {
	if g.at == nil && id > len(g.units) {
		g.at = make(map[int]int, len(g.units))
		for known := range g.units {
			g.at[known] = known
		}
	}
	at, known := id, id < len(g.units)
	if g.at != nil {
		if at, known = g.at[id]; !known {
			at, g.at[id] = len(g.units), len(g.units)
		}
	}
	if !known {
		g.units = append(g.units, gap{group: group})
	}
	return &g.units[at]
}

func (g *gaps) addUnit(u models.Unit, group int, sign, nll float64) {
	own := g.find(u.ID, group)
	if own.nll += sign * nll; sign > 0 {
		own.answers += u.Answers()
	}
}

// add adds, or for a sign of −1 subtracts, one fit's nll.
func (g *gaps) add(sign float64, groups []int, units [][]models.Unit, logP func(group int) []float64) {
	for _, i := range groups {
		own := logP(i)
		for _, u := range units[i] {
			nll := 0.0
			for _, t := range u.Tallies {
				nll -= t.N * own[t.Cell]
			}
			g.addUnit(u, i, sign, nll)
		}
	}
}

// variance is that of the sum, were the units drawn anew.
func (g *gaps) variance() (variance, df float64) {
	if len(g.units) < 2 {
		return 0, 0
	}
	total, shares := 0.0, models.Shares{}
	for _, u := range g.units {
		total += u.nll
		shares.Add(u.answers)
	}
	for _, u := range g.units {
		excess := u.nll - shares.Of(u.answers)*total
		variance += excess * excess / shares.Visible(u.answers)
	}
	return variance, shares.Effective() - 1
}

// varianceWithin is that of a larger fit's gain, were the units drawn anew within the strata of their groups.
// Most of a contrast's gain is in its smallest stratum, so the df are Satterthwaite's, weighted by the gains.
// A unit that is alone in its stratum is taken to vary as the others do.
func (g *gaps) varianceWithin(stratumOf func(group int) int) (variance, df float64) {
	strata := map[int][]gap{}
	for _, u := range g.units {
		strata[stratumOf(u.group)] = append(strata[stratumOf(u.group)], u)
	}
	var alone []gap
	var ratio, doubt, answers float64
	for _, stratum := range slices.Sorted(maps.Keys(strata)) {
		own := gaps{units: strata[stratum]}
		if len(own.units) == 1 {
			alone = append(alone, own.units[0])
			continue
		}
		gain := 0.0
		for _, u := range own.units {
			gain, answers = gain-2*u.nll, answers+u.answers
		}
		ownVariance, ownDF := own.variance()
		variance, ratio, doubt = variance+ownVariance, ratio+math.Abs(gain), doubt+gain*gain/ownDF
	}
	if doubt == 0 {
		return 0, 0
	}
	excessPerAnswer := max(variance/ratio-1, 0) * float64(len(g.units)-len(alone)) / answers
	for _, u := range alone {
		variance += max(-2*u.nll, 0) * (1 + excessPerAnswer*u.answers)
	}
	return variance, max(ratio*ratio/doubt, 1)
}

func (f *entry) fitted(group int) []float64 { return f.Results[group].LogP }

// predictions are those that the criterion scores, where it has one for each item.
func (c *Comparison) predictions(f *entry) func(group int) []float64 {
	if c.Criterion.holdsOutItems() {
		return func(group int) []float64 { return f.heldoutLogP[group] }
	}
	return f.fitted
}

// deltaError is the standard error of the difference between two fits' nll under the criterion,
// were the answers, the people and what is particular to each stimulus all drawn anew.
func (c *Comparison) deltaError(f, best *entry, of scope, d dispersion) float64 {
	var people, stimuli, probes gaps
	for at, own := range []*entry{f, best} {
		sign := float64(1 - 2*at)
		stimuli.add(sign, of(own), own.blocks, c.predictions(own))
		if own.probes != nil {
			probes.add(sign, of(own), own.probes, c.predictions(own))
		}
		switch {
		case c.Criterion == HeldoutParticipants:
			for _, i := range of(own) {
				own.heldout[i].EachUnit(len(own.Groups[i].Outcomes), func(u models.Unit, nll float64) { people.addUnit(u, i, sign, nll) })
			}
		case own.people != nil:
			people.add(sign, of(own), own.people, c.predictions(own))
		}
	}
	byPeople, _ := people.variance()
	byStimuli, _ := stimuli.variance()
	byProbes, _ := probes.variance()
	if c.Criterion.holdsOutItems() && len(stimuli.units) >= models.MinSampled && !c.crossed {
		return math.Sqrt(max(byPeople, byStimuli, byProbes)) // so many stimuli show the answers' variance too
	}
	byAnswers, inCommon, known := c.answersVariance(f, best, of)
	if known && !c.Criterion.holdsOutItems() { // the set is fixed, but not its noise
		byStimuli = max(d.common, c.inflation)*inCommon + max(d.rest(), 1)*(byAnswers-inCommon)
	}
	return math.Sqrt(c.join(byAnswers, byPeople, max(byStimuli, byProbes)))
}

// join adds what people and stimuli each add to the variance of independent answers.
func (c *Comparison) join(byAnswers, byPeople, byStimuli float64) float64 {
	byPeople, byStimuli = max(byPeople, byAnswers), max(byStimuli, byAnswers)
	if c.crossed {
		return byPeople + byStimuli - byAnswers
	}
	return max(byPeople, byStimuli)
}

// answersVariance is that of the difference, were the answers drawn from midway between the fits, and the part
// of it that the groups have in common. It is known where each item of one fit lies within an item of the other.
func (c *Comparison) answersVariance(a, b *entry, of scope) (variance, inCommon float64, known bool) {
	if a.Groups[0].Response.Continuous() {
		return c.observedVariance(a, b, of), 0, false
	}
	if len(of(a)) < len(of(b)) || len(of(a)) == len(of(b)) && b.Groups[0].Sequences != nil {
		a, b = b, a
	}
	hosts := c.hosts(a, b, of(a))
	if hosts == nil {
		return 0, 0, false
	}
	repeats := a.repeatsStimuli(of(a))
	var pooled pooling // of each cell's expected count, and of that times its centred gap
	var midway, pulls []float64
	for at, i := range of(a) {
		g, own, other := a.Groups[i], c.predictions(a)(i), c.predictions(b)(hosts[at])
		ids := g.IDsOf(a.stimuli[i])
		items := hostItems(g, ids, b.Groups[hosts[at]], b.stimuli[hosts[at]])
		if items == nil {
			return 0, 0, false
		}
		k := len(g.Outcomes)
		midway, pulls = kernel.Resize(midway, len(g.Counts)), kernel.Resize(pulls, k)
		for item, host := range items {
			for c := range k {
				midway[item*k+c] = (own[item*k+c] + other[host*k+c]) / 2
			}
		}
		kernel.Exp(midway, midway)
		for item, host := range items {
			answers, means := floats.Sum(g.Counts[item*k:][:k]), midway[item*k:][:k]
			if answers == 0 {
				continue
			}
			variance += itemVariance(answers, own[item*k:][:k], other[host*k:][:k], means, pulls)
			if repeats {
				pooled.add(ids[item], g.Outcomes, pulls, means)
			}
		}
	}
	if !repeats {
		return variance, variance, true
	}
	for _, item := range pooled.items {
		for c, pull := range item.counts {
			if item.means[c] > 0 {
				inCommon += pull * pull / item.means[c]
			}
		}
	}
	return variance, min(inCommon, variance), true
}

// itemVariance is that of the gap in n answers. It scales means to the expected counts, and sets pulls to those times the centred gaps.
func itemVariance(n float64, a, b, means, pulls []float64) (variance float64) {
	floats.Scale(n/max(floats.Sum(means), math.SmallestNonzeroFloat32), means)
	centre := 0.0
	for c, mean := range means {
		if pulls[c] = 0; mean > 0 {
			pulls[c] = a[c] - b[c]
			centre += mean * pulls[c] / n
		}
	}
	for c, mean := range means {
		gap := pulls[c] - centre
		pulls[c], variance = mean*gap, variance+mean*gap*gap
	}
	return variance
}

// hostItems returns, for each item of a group, the item of the host that holds its answers, or nil.
func hostItems(g *models.Group, ids []int, host *models.Group, stimuli []models.Unit) []int {
	if !slices.Equal(g.Outcomes, host.Outcomes) {
		return nil
	}
	if slices.Equal(g.Counts, host.Counts) {
		return models.Indexes(len(ids))
	}
	items, k := make([]int, len(ids)), len(g.Outcomes)
	if host.Sequences != nil { // where a stimulus does not say which trial it was
		return nil
	}
	for item, id := range ids {
		if floats.Sum(g.Counts[item*k:][:k]) == 0 {
			continue
		}
		at, found := slices.BinarySearchFunc(stimuli, id, func(u models.Unit, id int) int { return u.ID - id })
		if !found {
			return nil
		}
		tallies := stimuli[at].Tallies
		if tallies[0].Cell/k != tallies[len(tallies)-1].Cell/k { // the stimulus is an item for each match
			first := slices.IndexFunc(tallies, func(t models.Tally) bool { return slices.Equal(host.Counts[t.Cell/k*k:][:k], g.Counts[item*k:][:k]) })
			if first < 0 {
				return nil
			}
			tallies = tallies[first:]
		}
		items[item] = tallies[0].Cell / k
	}
	return items
}
