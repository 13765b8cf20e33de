package battery

import (
	"math"
	"testing"

	"catdb/models"
	"catdb/models/estimate"
)

// profileFault refits with a value at its limit and at some beyond it, from many starts.
type profileFault struct {
	sample      int
	name        string
	value, cost float64
	beyond      bool
}

// heldNLL is that of a fit with one value fixed, or NaN if an answer is impossible there.
func heldNLL(t *testing.T, model models.Model, g *models.Group, held models.Parameter, starts int) float64 {
	results, err := estimate.Fit(t.Context(), model, []*models.Group{g}, models.Options{Params: fixedAt([]models.Parameter{held}, nil), Starts: starts, PointEstimates: true})
	if err != nil {
		return math.NaN()
	}
	return results[0].NLL
}

func profileFaults(t *testing.T, model models.Model, g *models.Group, sample int) (limits int, faults []profileFault) {
	r := fitOne(t, model, g, models.Options{})
	problem, err := estimate.NewProblem(t.Context(), model, g, models.Options{}, nil)
	if err != nil {
		t.Error(err)
		return 0, nil
	}
	for i, p := range r.Parameters {
		bounds, allowance := problem.Layout.Entries[i].Bounds, 1.92*max(1, problem.Bartlett[p.Name])
		isShare := p.Name == "attention" || p.Name == "bias"
		for _, limit := range []float64{p.Lower, p.Upper} {
			if p.Interval != "profile" || !(limit > 0) || limit == bounds.Min || limit == bounds.Max {
				continue
			}
			limits++
			for _, factor := range []float64{1, 1.3, 3, 100, 1e4} {
				if limit == p.Lower {
					factor = 1 / factor
				}
				moved := p
				if moved.Value = limit * factor; isShare {
					moved.Value = limit * factor / (1 - limit + limit*factor)
				}
				if bounds.Clamp(moved.Value) != moved.Value {
					break
				}
				cost := heldNLL(t, model, g, moved, max(24, problem.Starts)) - r.NLL
				if factor == 1 && cost > allowance+0.05 { // it may be the refit that missed a branch
					cost = min(cost, heldNLL(t, model, g, moved, 1000)-r.NLL)
				}
				if cost < allowance-0.05 || factor == 1 && cost > allowance+0.05 {
					faults = append(faults, profileFault{sample, p.Name + " " + p.Element, moved.Value, cost, factor != 1})
				}
			}
		}
	}
	return limits, faults
}

// checkProfiles holds the limits of each sample's fit to their cost.
func checkProfiles(t *testing.T, model models.Model, quick int, draw func(sample int) *models.Group) {
	samples := quick
	if *long {
		samples = 100
	}
	type outcome struct {
		limits int
		faults []profileFault
	}
	limits := 0
	for _, o := range eachSample(t, samples, func(sample int) (o outcome) {
		o.limits, o.faults = profileFaults(t, model, draw(sample), sample)
		return o
	}) {
		limits += o.limits
		for _, fault := range o.faults {
			t.Errorf("%+v", fault)
		}
	}
	if t.Logf("%d limits", limits); limits < samples/2 {
		t.Error("too few limits were given")
	}
}
