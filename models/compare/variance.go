package compare

import (
	"maps"
	"math"
	"slices"

	"catdb/models"
)

// gaps has the difference between two fits' nll, by unit.
type gaps struct {
	units []gap
	at    map[int]int // by ID; nil while the IDs are the positions
}

type gap struct {
	nll, answers float64
	stratum      int // the first group that has the unit, in the first fit that was added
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
		g.units = append(g.units, gap{stratum: group})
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

// variance is that of the sum, were the units drawn anew: within their strata, or from all.
func (g *gaps) variance(stratified bool) (variance, df float64) {
	strata := [][]gap{g.units}
	if stratified {
		byGroup := map[int][]gap{}
		for _, u := range g.units {
			byGroup[u.stratum] = append(byGroup[u.stratum], u)
		}
		strata = nil
		for _, group := range slices.Sorted(maps.Keys(byGroup)) {
			strata = append(strata, byGroup[group])
		}
	}
	for _, units := range strata {
		var total gap
		for _, u := range units {
			total.nll, total.answers = total.nll+u.nll, total.answers+u.answers
		}
		for _, u := range units {
			if share := u.answers / total.answers; share < 1 {
				excess := u.nll - share*total.nll
				variance += excess * excess / (1 - share)
			}
		}
	}
	return variance, float64(len(g.units) - len(strata))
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
	var people, stimuli gaps
	for at, own := range []*entry{f, best} {
		sign := float64(1 - 2*at)
		stimuli.add(sign, of(own), own.blocks, c.predictions(own))
		switch {
		case c.Criterion == HeldoutParticipants:
			for _, i := range of(own) {
				own.heldout[i].EachUnit(len(own.Groups[i].Outcomes), func(u models.Unit, nll float64) { people.addUnit(u, i, sign, nll) })
			}
		case own.people != nil:
			people.add(sign, of(own), own.people, c.predictions(own))
		}
	}
	byPeople, _ := people.variance(false)
	byStimuli, _ := stimuli.variance(false)
	byAnswers, known := c.answersVariance(f, best, of)
	if known && !c.Criterion.holdsOutItems() {
		byStimuli = max(d.common, c.inflation) * byAnswers // the set is fixed, but not its noise
	}
	return math.Sqrt(c.join(byAnswers, byPeople, byStimuli))
}

// join adds what people and stimuli each add to the variance of independent answers.
func (c *Comparison) join(byAnswers, byPeople, byStimuli float64) float64 {
	byPeople, byStimuli = max(byPeople, byAnswers), max(byStimuli, byAnswers)
	if c.crossed {
		return byPeople + byStimuli - byAnswers
	}
	return max(byPeople, byStimuli)
}

// answersVariance is that of the difference, were the answers drawn from the best fit. It needs fits with the same items.
func (c *Comparison) answersVariance(f, best *entry, of scope) (variance float64, known bool) {
	if !c.aligned || slices.ContainsFunc(of(f), func(i int) bool { return !sameItems(f.Groups[i], best.Groups[i]) }) {
		return 0, false
	}
	for _, i := range of(f) {
		g, own, other := f.Groups[i], c.predictions(f)(i), c.predictions(best)(i)
		for first := 0; first < len(g.Counts); first += len(g.Outcomes) {
			var n, mean, square float64
			for cell := first; cell < first+len(g.Outcomes); cell++ {
				n += g.Counts[cell]
				if p, gap := math.Exp(other[cell]), other[cell]-own[cell]; p > 0 && !math.IsInf(gap, 0) {
					mean, square = mean+p*gap, square+p*gap*gap
				}
			}
			variance += n * max(square-mean*mean, 0)
		}
	}
	return variance, true
}
