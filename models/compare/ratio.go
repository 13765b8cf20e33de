package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mathext"

	"catdb/models"
	"catdb/models/measure"
)

// testRatio tests s against the largest of the other fits that is a special case of it.
// If there is none, though one of its family is smaller, the note says why.
func (c *Comparison) testRatio(s *Standing, all []Standing, of scope) {
	var against *Standing
	obstacle := ""
	for i := range all {
		inner := &all[i]
		if s.K-inner.K < 0.5 || s.form().Family != inner.form().Family {
			continue
		}
		if why := c.obstacle(s, inner); why != "" {
			obstacle = cmp.Or(obstacle, fmt.Sprintf("no test against %s: %s", inner.entry.Name, why))
		} else if against == nil || inner.K > against.K {
			against = inner
		}
	}
	if against == nil {
		s.note(obstacle)
		return
	}
	s.Against, s.DF = against.entry.Name, int(math.Round(s.K-against.K))
	s.Ratio, s.P = measure.LikelihoodRatio(against.NLL, s.NLL, s.DF)
	d := s.entry.dispersion(s.groups)
	if s.entry.isTooFlexible(s.groups) || d.saturated {
		s.P = math.NaN()
		s.note(fmt.Sprintf("no lr_p, since %.0f parameters are too many for these stimuli and answers", s.K))
	} else if s.Ratio > 0 {
		s.P = max(s.P, c.dependentP(s, against, of, d))
	}
}

// isTooFlexible reports whether the fit follows its own answers so closely that its residuals understate their noise.
func (f *entry) isTooFlexible(groups []int) bool {
	return slices.ContainsFunc(groups, func(i int) bool {
		k, cells := f.criteria[i].k, len(f.stimuli[i])*(len(f.Groups[i].Outcomes)-1)
		return isFlexible(k, cells) || k > 8 && (10*k > f.Results[i].N || len(f.stimuli[i]) >= models.LeastSampled && 5*k > float64(cells))
	})
}

// effect is how many times the χ² a likelihood ratio is on average with no true difference, as estimated with df.
type effect struct{ size, df float64 }

// dependentP is an F test. The effects of people and of sampled stimuli are measured along the
// difference that was found, which for one parameter gives the sandwich's Wald test.
func (c *Comparison) dependentP(s, inner *Standing, of scope, d dispersion) float64 {
	outer, df := s.entry, float64(s.DF)
	each := df >= d.groups // the parameters in question are each group's own
	between := func(units func(*entry) [][]models.Unit, stratified bool) effect {
		var g gaps
		g.add(1, s.groups, units(outer), outer.fitted)
		g.add(-1, of(inner.entry), units(inner.entry), inner.entry.fitted)
		variance, df := g.variance(stratified)
		return effect{variance / s.Ratio, df}
	}
	var people, stimuli effect
	if outer.people != nil {
		people = between(func(f *entry) [][]models.Unit { return f.people }, each)
	}
	switch rest := max((d.groups*d.within-d.common)/(d.groups-1), 1); {
	case slices.ContainsFunc(s.groups, func(i int) bool { return len(outer.stimuli[i]) >= models.LeastSampled }):
		stimuli = between(func(f *entry) [][]models.Unit { return f.blocks }, false)
	case d.groups == 1 || !each:
		stimuli = effect{d.common, d.df / d.groups}
	default:
		// What the groups miss in common counts once, so there are in effect fewer of them.
		common := max(d.common, 1)
		mean, square := (common+(d.groups-1)*rest)/d.groups, (common*common+(d.groups-1)*rest*rest)/d.groups
		stimuli, df = effect{mean, d.df * mean * mean / square}, df*mean*mean/square
	}
	all := people
	switch {
	case people.df < 1:
		all = stimuli
	case stimuli.df >= 1 && c.crossed:
		all.size = c.join(1, people.size, stimuli.size)
		all.df = max(all.size*all.size/(people.size*people.size/people.df+stimuli.size*stimuli.size/stimuli.df), min(people.df, stimuli.df))
	case stimuli.df >= 1 && stimuli.size > people.size:
		all = stimuli
	}
	if all.df < 1 || all.size == 0 {
		return 0
	}
	return mathext.RegIncBeta(all.df/2, df/2, all.df/(all.df+df*s.Ratio/float64(s.DF)/all.size))
}

// obstacle says why inner is no special case of s, or is "".
func (c *Comparison) obstacle(s, inner *Standing) string {
	outer := s.entry
	switch {
	case !s.byMaximumLikelihood() || !inner.byMaximumLikelihood():
		return "a fit with a ridge, by rmsd or by the genetic search does not maximize the likelihood"
	case (outer.shares || inner.entry.shares) && (len(s.groups) < len(outer.Groups) || outer.Partial || inner.entry.Partial):
		return "a shared parameter is at its optimum only over all the groups"
	}
	hosts := c.hosts(s, inner)
	if hosts == nil {
		return "its groups are not made up of these"
	}
	left := map[int]uint64{}
	for _, i := range inner.groups {
		left[i] = inner.entry.situation(i)
	}
	for at, i := range s.groups {
		left[hosts[at]] -= outer.situation(i)
	}
	if !maps.Equal(outer.Options.Periods, inner.entry.Options.Periods) || slices.Max(slices.Collect(maps.Values(left))) != 0 {
		return "the two differ in their features, memory or periods"
	}
	for at, i := range s.groups {
		if !outer.Forms[i].Nests(inner.entry.Forms[hosts[at]], len(inner.groups) < len(s.groups), len(inner.groups) == 1) {
			return "it is not a special case of this fit"
		}
	}
	return ""
}

// hosts returns, for each group of s, the group of inner that holds its answers, or nil.
func (c *Comparison) hosts(s, inner *Standing) (hosts []int) {
	if c.aligned {
		return s.groups
	}
	byValues := map[string]int{}
	for _, i := range inner.groups {
		byValues[strings.Join(inner.entry.Values[i], "\x00")] = i
	}
	for _, i := range s.groups {
		var values []string
		for _, column := range inner.entry.GroupBy {
			if at := slices.Index(s.entry.GroupBy, column); at >= 0 {
				values = append(values, s.entry.Values[i][at])
			}
		}
		host, found := byValues[strings.Join(values, "\x00")]
		if !found {
			return nil
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func (s *Standing) byMaximumLikelihood() bool {
	o := s.entry.Options
	return o.Objective != "rmsd" && o.Optimizer != "genetic" && !slices.ContainsFunc(s.groups, func(i int) bool { return s.entry.Results[i].Ridge > 0 })
}
