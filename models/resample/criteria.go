package resample

import (
	"math"

	"catdb/models"
)

// Size counts a fit's identified parameters in some of its groups.
type Size struct {
	Own    []int // by group
	Shared int
}

// Criteria are one group's figures for comparing models. They are NaN for a group that failed.
type Criteria struct{ K, AIC, BIC float64 }

// Criteria gives each fitted group an equal part of the shared parameters. A
// result counts them all in its first group, which would lose every comparison
// for it, and would take them out of the total if it were dropped.
func (s Size) Criteria(results []models.Result) []Criteria {
	var groups, answers float64
	for _, r := range results {
		if r.Err == nil {
			groups, answers = groups+1, answers+r.N
		}
	}
	criteria, part := make([]Criteria, len(results)), float64(s.Shared)/groups
	for i, r := range results {
		switch {
		case r.Err != nil:
			criteria[i] = Criteria{math.NaN(), math.NaN(), math.NaN()}
		case s.Shared == 0:
			criteria[i] = Criteria{float64(r.K), r.AIC, r.BIC}
		default:
			own := float64(s.Own[i])
			criteria[i] = Criteria{own + part, 2*(own+part) + 2*r.NLL, own*math.Log(r.N) + part*math.Log(answers) + 2*r.NLL}
		}
	}
	return criteria
}
