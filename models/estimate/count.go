package estimate

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/param"
)

// Level returns a group's value of the column by which something is shared, or "" if there is none.
func Level(s param.Sharing, g *models.Group) string {
	if at := columnOf(s, g); at >= 0 {
		return g.Values[at]
	}
	return ""
}

func columnOf(s param.Sharing, g *models.Group) int {
	return slices.IndexFunc(g.GroupBy, func(column string) bool { return strings.EqualFold(column, s.By) })
}

// sharedValue is equal in the groups that have one estimate of an entry.
type sharedValue struct{ label, level string }

func sharedValueOf(e *param.Entry, g *models.Group) sharedValue {
	return sharedValue{e.Label(), Level(e.Sharing, g)}
}

func checkSharing(layout *param.Layout, g *models.Group) error {
	for _, e := range layout.SharedEntries() {
		if e.By != "" && columnOf(e.Sharing, g) < 0 {
			return fmt.Errorf("%w: %s is shared by %w", param.ErrSettings, e.Spec.Name, phrase.Unknown("group_by column", e.By, g.GroupBy))
		}
	}
	return nil
}

// Size is a group's number of parameters, and the penalty that BIC gives them.
type Size struct{ K, Penalty float64 }

// Sizes counts the parameters of groups that were fitted together. A shared parameter counts once, with the answers of
// all who share it. whole charges it to its first group, and spread divides it evenly among its groups.
func Sizes(groups []*models.Group, layouts []*param.Layout, answers []float64) (whole, spread []Size) {
	type users struct {
		first           int
		groups, answers float64
	}
	shared := map[sharedValue]users{}
	for i, layout := range layouts {
		for _, e := range layout.SharedEntries() {
			key := sharedValueOf(e, groups[i])
			u, seen := shared[key]
			if !seen {
				u.first = i
			}
			shared[key] = users{u.first, u.groups + 1, u.answers + answers[i]}
		}
	}
	whole, spread = make([]Size, len(groups)), make([]Size, len(groups))
	for i, layout := range layouts {
		own, _ := layout.Count()
		whole[i].add(float64(own), answers[i])
		spread[i] = whole[i]
		for _, e := range layout.SharedEntries() {
			u := shared[sharedValueOf(e, groups[i])]
			spread[i].add(1/u.groups, u.answers)
			if u.first == i {
				whole[i].add(1, u.answers)
			}
		}
	}
	return whole, spread
}

func (s *Size) add(k, answers float64) {
	s.K += k
	s.Penalty += k * math.Log(answers)
}

// AIC is Akaike's criterion.
func (s Size) AIC(nll float64) float64 { return 2*s.K + 2*nll }

// BIC is Schwarz's criterion.
func (s Size) BIC(nll float64) float64 { return s.Penalty + 2*nll }

// countParameters sets k, AIC and BIC, so that their sums over groups are right.
func (p *pool) countParameters() {
	layouts, answers := make([]*param.Layout, len(p.members)), make([]float64, len(p.members))
	for i, m := range p.members {
		layouts[i], answers[i] = m.Layout, m.result.N
	}
	sizes, _ := Sizes(p.groups(), layouts, answers)
	for i, m := range p.members {
		r := m.result
		r.K, r.AIC, r.BIC = int(sizes[i].K), sizes[i].AIC(r.NLL), sizes[i].BIC(r.NLL)
	}
}
