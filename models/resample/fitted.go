package resample

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/registry"
)

// Fitted is a model with its results for some groups, all of which were fitted.
type Fitted struct {
	*compare.Fit
	Names []string
}

// refit fits the same model to other answers.
func (f *Fitted) refit(ctx context.Context, groups []*models.Group, withErrors bool) ([]models.Result, error) {
	options := f.Options
	options.Folds, options.PointEstimates, options.Progress = 0, !withErrors, nil
	return registry.Estimator(options).Fit(ctx, f.Model, groups, options)
}

// Free lists the free parameters of all the groups, in the order that samples hold them.
func (f *Fitted) Free() (groups []int, parameters []models.Parameter) {
	for group, result := range f.Results {
		for _, p := range result.Parameters {
			if p.Free {
				groups, parameters = append(groups, group), append(parameters, p)
			}
		}
	}
	return groups, parameters
}

// estimates pairs each free parameter with its value in a refit, or with NaNs if that
// group failed, or took another form, in which its parameters mean something else.
func (f *Fitted) estimates(refits []models.Result, visit func(fitted, refitted models.Parameter)) {
	missing := models.Parameter{Value: math.NaN(), Lower: math.NaN(), Upper: math.NaN()}
	for group, result := range f.Results {
		// By name, since the model may have gained a parameter after the fit was stored.
		refitted := map[[2]string]models.Parameter{}
		for _, p := range refits[group].Parameters {
			refitted[[2]string{p.Name, p.Element}] = p
		}
		alike := refits[group].Err == nil && !slices.ContainsFunc(result.Parameters, func(p models.Parameter) bool {
			again, found := refitted[[2]string{p.Name, p.Element}]
			return !found || f.Model.Info().DiscreteForm && !again.Free && again.Value != p.Value
		})
		for _, p := range result.Parameters {
			// A criterion that a refit dropped lies at the end of its scale. Anything else that it fixed is no estimate.
			switch again := refitted[[2]string{p.Name, p.Element}]; {
			case !p.Free:
			case alike && (again.Free || again.Value == 0 || math.IsInf(again.Value, 0)):
				visit(p, again)
			default:
				visit(p, missing)
			}
		}
	}
}

// Spread describes one number over the samples that have it.
type Spread struct {
	Samples      int
	Mean, SD     float64
	Lower, Upper float64 // the 2.5th and 97.5th percentiles
}

// SpreadOf describes element i of the samples, leaving out NaN. An infinite value
// counts only in the percentiles, and a percentile that it reaches is NaN.
func SpreadOf(samples [][]float64, i int) Spread {
	var values []float64
	for _, sample := range samples {
		if !math.IsNaN(sample[i]) {
			values = append(values, sample[i])
		}
	}
	slices.Sort(values)
	finite := slices.DeleteFunc(slices.Clone(values), func(value float64) bool { return math.IsInf(value, 0) })
	s := Spread{len(finite), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if len(finite) > 0 {
		s.Mean, s.SD = stat.MeanStdDev(finite, nil)
		s.Lower, s.Upper = percentile(values, 0.025), percentile(values, 0.975)
	}
	return s
}

// percentile interpolates as percentile_cont does.
func percentile(sorted []float64, p float64) float64 {
	whole, fraction := math.Modf(p * float64(len(sorted)-1))
	below, above := sorted[int(whole)], sorted[int(whole+math.Ceil(fraction))]
	if math.IsInf(below, 0) || math.IsInf(above, 0) {
		return math.NaN()
	}
	return below + fraction*(above-below)
}
