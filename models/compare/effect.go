package compare

import (
	"slices"

	"gonum.org/v1/gonum/mathext"

	"catdb/models"
	"catdb/models/param"
)

// effect is a design effect: the factor by which dependent answers inflate a likelihood ratio, and the df of its estimate.
type effect struct{ size, df float64 }

// effects has two: for the parameters that move all the groups together, and for contrasts between the groups.
type effects [2]effect

// ratioTest is a likelihood ratio whose df are split into the two kinds of [effects].
type ratioTest struct {
	*Comparison
	outer, inner *Standing
	df           [2]float64
}

// dependentP is an F test, which for one parameter is the sandwich's Wald test.
func (c *Comparison) dependentP(outer, inner *Standing, d dispersion, ratio float64) float64 {
	together := float64(max(0, min(outer.DF, outer.entry.size(outer.groups)-inner.entry.size(inner.groups))))
	t := ratioTest{c, outer, inner, [2]float64{together, float64(outer.DF) - together}}
	var people effects
	if outer.entry.people != nil {
		people = t.between(func(f *entry) [][]models.Unit { return f.people }, t.strata())
	}
	stimuli := effects{{d.common, d.df / d.copies}, {d.rest(), max(d.df-d.df/d.copies, d.df/2)}}
	if slices.ContainsFunc(outer.groups, func(i int) bool { return len(outer.entry.stimuli[i]) >= models.MinSampled }) {
		stimuli = t.between(func(f *entry) [][]models.Unit { return f.blocks }, nil)
	}
	if outer.entry.Groups[0].Response.Continuous() {
		// What is particular to a stimulus moves its drift, which is only a part of what its dispersion averages over.
		for kind, e := range t.between(func(f *entry) [][]models.Unit { return f.blocks }, nil) {
			stimuli[kind] = larger(stimuli[kind], e)
		}
	}
	var probes effects
	if outer.entry.probes != nil {
		probes = t.between(func(f *entry) [][]models.Unit { return f.probes }, nil)
	}
	// The ratio is a sum of χ²s of unequal weights, which Pearson matched to one χ² by three moments.
	var mean, second, third, doubt float64
	for kind, df := range t.df {
		e := c.joinEffects(people[kind], larger(stimuli[kind], probes[kind]))
		if t.df[0]*t.df[1] > 0 {
			e.size = max(e.size, 1)
		}
		if df > 0 && e.df >= 1 {
			doubt += df * e.size * df * e.size / e.df
		}
		mean, second, third = mean+df*e.size, second+df*e.size*e.size, third+df*e.size*e.size*e.size
	}
	if doubt == 0 {
		return 0
	}
	scale, denominator := third/second, mean*mean/doubt
	numerator := second / (scale * scale)
	chi := max(numerator+(ratio-mean)/scale, 0)
	return mathext.RegIncBeta(denominator/2, numerator/2, denominator/(denominator+chi))
}

// strata numbers what the larger fit contrasts: its groups, or the levels that share its values. It is nil if there is no contrast.
func (t ratioTest) strata() func(group int) int {
	switch {
	case t.df[1] == 0:
		return nil
	case !t.contrastsLevels():
		return func(group int) int { return group }
	}
	numbers := map[string]int{}
	return func(group int) int { return number(numbers, t.outer.entry.Levels(group)) }
}

// contrastsLevels reports whether all that the larger fit gains is shared, as by the people of
// a condition. The differences between its groups are then noise, and not what is tested.
func (t ratioTest) contrastsLevels() bool {
	outer, _ := t.outer.form().Layout.Count()
	inner, _ := t.inner.form().Layout.Count()
	return t.aligned && outer <= inner && slices.ContainsFunc(t.outer.form().Layout.SharedEntries(), func(e *param.Entry) bool { return e.By != "" })
}

func larger(a, b effect) effect {
	if a.df < 1 || b.df >= 1 && b.size > a.size {
		return b
	}
	return a
}

func (c *Comparison) joinEffects(people, stimuli effect) effect {
	if !c.crossed || people.df < 1 || stimuli.df < 1 {
		return larger(people, stimuli)
	}
	size := c.join(1, people.size, stimuli.size)
	return effect{size, max(size*size/(people.size*people.size/people.df+stimuli.size*stimuli.size/stimuli.df), min(people.df, stimuli.df))}
}

// between measures the effects of sampled units, from how the difference that was found varies between them.
func (t ratioTest) between(units func(*entry) [][]models.Unit, stratumOf func(group int) int) effects {
	measure := func(outer, inner []int) (variance, df float64) {
		var g gaps
		g.add(1, outer, units(t.outer.entry), t.outer.entry.fitted)
		g.add(-1, inner, units(t.inner.entry), t.inner.entry.fitted)
		if stratumOf != nil {
			return g.varianceWithin(stratumOf)
		}
		return g.variance()
	}
	ratio := t.outer.Ratio
	across, df := measure(t.outer.groups, t.inner.groups)
	common := effect{across / ratio, df}
	if t.df[0]*t.df[1] == 0 || !t.aligned || t.contrastsLevels() {
		return effects{common, common}
	}
	// Units that the groups share weigh only on what moves the groups together. The mean effect is that within each group.
	var within, withinDF float64
	for _, i := range t.outer.groups {
		variance, df := measure([]int{i}, []int{i})
		within, withinDF = within+variance, withinDF+df
	}
	rest := max(((t.df[0]+t.df[1])*within/ratio-t.df[0]*common.size)/t.df[1], 1)
	if chance := rest * t.df[1]; ratio > 1.5*chance {
		common.size = max(common.size, (across-rest*chance)/(ratio-chance))
	}
	return effects{common, {rest, withinDF}}
}
