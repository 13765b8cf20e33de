package resample

import (
	"context"
	"math"
	"slices"

	"catdb/models"
	"catdb/models/compare"
	"catdb/models/population"
)

// PopulationRecovery is a [Recovery] of population fits. Each sample has new people. It asks which
// population predicts them best, and whether the generator's means, SDs and effects come back.
type PopulationRecovery struct{ Recovery }

// recoverable leaves out the typical person, who is not the mean population's.
func recoverable(results []models.Result) []models.Term {
	return slices.DeleteFunc(slices.Clone(results[0].Posterior.Population.Terms), func(t models.Term) bool { return t.Name == "typical" })
}

// Sample returns, for each generating fit: each fitted model's share of the win, then for each of the generator's
// terms its estimate, whether its interval covered the truth, and whether that left out 0. What did not converge is NaN.
func (r *PopulationRecovery) Sample(ctx context.Context, sample int) (figures []float64, err error) {
	for g, generator := range r.Fits {
		replica := *generator.Fit
		people, err := population.NewPeople(ctx, replica.Model, replica.Groups, replica.Results, replica.Options)
		if err != nil {
			return nil, err
		}
		if replica.Results, err = people.Replace(ctx, Stream(r.Seed, sample, generator.Name)); err != nil {
			return nil, err
		}
		refits, err := r.refitAll(ctx, &Fitted{Fit: &replica, Names: generator.Names}, sample, func(int) bool { return true })
		if err != nil {
			return nil, err
		}
		scores := make([]float64, len(refits))
		for f, refit := range refits {
			for _, result := range refit.Results {
				scores[f] -= result.LeaveOneOut()
			}
			if !slices.ContainsFunc(refit.Results, func(r models.Result) bool { return r.Converged }) {
				scores[f] = math.NaN()
			}
		}
		figures = append(figures, compare.Shares(scores)...)
		truths := recoverable(generator.Results)
		for i, t := range recoverable(refits[g].Results) {
			own := []float64{t.Value, oneIf(t.Lower <= truths[i].Value && truths[i].Value <= t.Upper), oneIf(t.Lower > 0 || t.Upper < 0)}
			if math.IsNaN(scores[g]) {
				own = slices.Repeat(scores[g:g+1], len(own))
			}
			figures = append(figures, own...)
		}
	}
	return figures, nil
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Summarize reads the results of [PopulationRecovery.Sample]. Every row is of the first group, which stands for all.
func (r *PopulationRecovery) Summarize(samples [][]float64) (rows []Recovered) {
	at := 0
	for g, generator := range r.Fits {
		for f := range r.Fits {
			rows = append(rows, Recovered{Generator: g, Fitted: f, Spread: SpreadOf(samples, at)})
			at++
		}
		for _, t := range recoverable(generator.Results) {
			row := Recovered{
				Generator: g, Fitted: g, Parameter: models.Parameter{Name: t.Parameter, Element: t.Element, Value: t.Value},
				Spread: SpreadOf(samples, at), Coverage: SpreadOf(samples, at+1), Term: t.Name, Level: t.Level,
			}
			if !math.IsNaN(t.PPositive) {
				row.Power = SpreadOf(samples, at+2)
			}
			rows, at = append(rows, row), at+3
		}
	}
	return rows
}

// Width returns the length of a sample.
func (r *PopulationRecovery) Width() (width int) {
	for _, fit := range r.Fits {
		width += len(r.Fits) + 3*len(recoverable(fit.Results))
	}
	return width
}
