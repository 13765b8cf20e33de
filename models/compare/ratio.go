package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"catdb/models"
	"catdb/models/measure"
	"catdb/models/param"
)

// testRatio tests s against the largest of the other fits that is a special case of it.
// If there is none, though one of its family is smaller, the note says why.
func (c *Comparison) testRatio(s *Standing, all []Standing) {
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
	s.Against, s.DF = against.entry.Name, int(math.Round(s.K-against.K))+s.dropped()-against.dropped()
	s.Ratio, s.P = measure.LikelihoodRatio(against.NLL, s.NLL, s.DF)
	d := s.entry.dispersion(s.groups)
	if c.anonymous != "" {
		s.P = math.NaN()
	} else if s.entry.isTooFlexible(s.groups) || d.saturated {
		s.P = math.NaN()
		s.note(fmt.Sprintf("no lr_p, since %.0f parameters are too many for these stimuli and answers", s.K))
	} else if s.Ratio > 0 {
		corrected := s.Ratio / s.entry.bartlett(s.groups)
		s.P = max(distuv.ChiSquared{K: float64(s.DF)}.Survival(corrected), c.dependentP(s, against, d.borne(), corrected))
	}
}

// dropped counts the criteria of unused ratings. They are not in k, but a group gains by not predicting
// a rating that others use, so they count in a test.
func (s *Standing) dropped() (count int) {
	for _, i := range s.groups {
		count += s.entry.Forms[i].Dropped()
	}
	return count
}

// isTooFlexible reports whether the fit follows its own answers so closely that its residuals understate their noise.
func (f *entry) isTooFlexible(groups []int) bool {
	return slices.ContainsFunc(groups, func(i int) bool {
		k, cells := f.criteria[i].k, f.proportions(i)
		return isFlexible(k, cells) || k > 8 && (10*k > f.Results[i].N || len(f.stimuli[i]) >= models.MinSampled && 5*k > float64(cells))
	})
}

// bartlett is a cautious small-sample correction, by which a likelihood ratio is divided. The ratio runs high
// where a fit expects few errors: slightly in one group, but that adds up over many. With e expected errors, the
// excess for one proportion is about 0.3/e, and it is about twice that where the answers are nearly separable.
func (f *entry) bartlett(groups []int) (mean float64) {
	for _, i := range groups {
		expectedErrors := 0.0
		for cell, n := range f.Groups[i].Counts {
			if f.Groups[i].Response.Continuous() { // every time is informative
				expectedErrors += n
			} else if n > 0 {
				expectedErrors -= n * math.Expm1(f.Results[i].LogP[cell])
			}
		}
		mean += (1 + min(0.8*f.criteria[i].k/expectedErrors, 1)) / float64(len(groups))
	}
	return mean
}

// obstacle says why inner is no special case of s, or is "".
func (c *Comparison) obstacle(s, inner *Standing) string {
	outer := s.entry
	switch {
	case !s.byMaximumLikelihood() || !inner.byMaximumLikelihood():
		return "a fit with shrinkage, by rmsd or by the genetic search does not maximize the likelihood"
	case (outer.shares || inner.entry.shares) && (len(s.groups) < len(outer.Groups) || outer.Partial || inner.entry.Partial):
		return "a shared parameter is at its optimum only over all the groups"
	}
	hosts := c.hosts(outer, inner.entry, s.groups)
	if hosts == nil {
		return "its groups are not made up of these"
	}
	left := map[int]uint64{}
	for _, i := range inner.groups {
		left[i] = inner.entry.situations()[i]
	}
	for at, i := range s.groups {
		left[hosts[at]] -= outer.situations()[i]
	}
	if !maps.Equal(outer.Options.Periods, inner.entry.Options.Periods) || slices.Max(slices.Collect(maps.Values(left))) != 0 {
		return "the two differ in their features, memory or periods"
	}
	for at, i := range s.groups {
		if !outer.Forms[i].Nests(inner.entry.Forms[hosts[at]], len(inner.groups) < len(s.groups), inner.pooling()) {
			return "it is not a special case of this fit"
		}
	}
	return ""
}

// pooling is the sharing that a fit's groups amount to, for a fit that splits them further.
func (s *Standing) pooling() param.Sharing {
	switch by := s.entry.Groups[0].GroupBy; {
	case len(s.groups) == 1:
		return param.Sharing{Shared: true}
	case len(by) == 1:
		return param.Sharing{Shared: true, By: strings.ToLower(by[0])}
	}
	return param.Sharing{}
}

// hosts returns, for some groups of a fit, the group of a coarser one that holds their answers, or nil.
func (c *Comparison) hosts(fine, coarse *entry, groups []int) (hosts []int) {
	if c.aligned {
		return groups
	}
	if hosts = hostsByValues(fine, coarse, groups); hosts == nil && fine.people != nil {
		return hostsByPeople(fine, coarse, groups)
	}
	return hosts
}

func hostsByValues(fine, coarse *entry, groups []int) (hosts []int) {
	byValues := map[string]int{}
	for i, g := range coarse.Groups {
		byValues[strings.Join(g.Values, "\x00")] = i
	}
	for _, i := range groups {
		var values []string
		for _, column := range coarse.Groups[0].GroupBy {
			at := slices.Index(fine.Groups[i].GroupBy, column)
			if at < 0 {
				return nil
			}
			values = append(values, fine.Groups[i].Values[at])
		}
		host, found := byValues[strings.Join(values, "\x00")]
		if !found {
			return nil
		}
		hosts = append(hosts, host)
	}
	return hosts
}

// hostsByPeople serves where each person is in one group of the coarser fit, as in a condition between subjects.
func hostsByPeople(fine, coarse *entry, groups []int) (hosts []int) {
	groupOf := map[int]int{}
	for i, people := range coarse.people {
		for _, person := range people {
			if _, seen := groupOf[person.ID]; seen {
				return nil
			}
			groupOf[person.ID] = i
		}
	}
	for _, i := range groups {
		host := groupOf[fine.people[i][0].ID]
		if slices.ContainsFunc(fine.people[i], func(person models.Unit) bool { return groupOf[person.ID] != host }) {
			return nil
		}
		hosts = append(hosts, host)
	}
	return hosts
}

func (s *Standing) byMaximumLikelihood() bool {
	o := s.entry.Options
	return o.Objective != models.RMSD && o.Optimizer != "genetic" && !slices.ContainsFunc(s.groups, func(i int) bool { return s.entry.Results[i].Shrunken() })
}
