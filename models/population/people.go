package population

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
	"catdb/models"
	"catdb/models/estimate"
)

// Predict implements [models.Estimator]. It averages the probabilities over the person's draws.
func (Estimator) Predict(ctx context.Context, model models.Model, group *models.Group, result *models.Result, options models.Options) ([]float64, error) {
	return average(result.Posterior.Draws, len(group.Items)*len(group.Outcomes), func(values, logP []float64) error {
		own, err := estimate.Predict(ctx, model, group, withValues(result.Parameters, values), options)
		copy(logP, own)
		return err
	})
}

// average returns the logarithms of the mean probabilities that predict gives.
func average(draws [][]float64, cells int, predict func(values, logP []float64) error) ([]float64, error) {
	sums, logP := make([]float64, cells), make([]float64, cells)
	for _, values := range draws {
		if err := predict(values, logP); err != nil {
			return sums, err
		}
		kernel.Exp(logP, logP)
		floats.AddScaled(sums, 1/float64(len(draws)), logP)
	}
	kernel.Log(sums, sums)
	return sums, nil
}

func withValues(parameters []models.Parameter, values []float64) []models.Parameter {
	parameters = slices.Clone(parameters)
	for i := range parameters {
		parameters[i].Value = values[i]
	}
	return parameters
}

// People draws people from a fit, for simulation. Several goroutines may use it at once.
type People struct {
	*study
	model   models.Model
	options models.Options
	results []models.Result
	mean    state // of the posterior
	order   []int // the fitted people, such that any first few have each mix of covariates in about its proportion
}

// NewPeople takes the groups that were fitted, and their results.
func NewPeople(ctx context.Context, model models.Model, groups []*models.Group, results []models.Result, options models.Options) (*People, error) {
	s, err := newStudy(ctx, model, groups, options)
	if err != nil {
		return nil, err
	}
	population := results[0].Posterior.Population
	if population == nil || len(population.Coefficients) != len(s.priors) || len(population.SDs) != len(s.sds) {
		return nil, errors.New("the stored population does not match its model; call fit again, with replace => true")
	}
	p := &People{study: s, model: model, options: options, results: results, mean: s.newState(), order: s.interleave()}
	for k, x := range population.Coefficients {
		p.mean.coefficients[k] = lanes.Fill(x)
	}
	for k, x := range population.SDs {
		p.mean.sds[k] = lanes.Fill(x)
	}
	return p, nil
}

// interleave spreads the people of each mix of categorical covariates evenly through the order.
func (d *design) interleave() []int {
	mixes, sizes, ranks := make([]string, len(d.people)), map[string]int{}, make([]float64, len(d.people))
	for person, groups := range d.people {
		for _, c := range d.covariates {
			for _, group := range groups {
				if c.levels[0] != "" {
					mixes[person] += fmt.Sprint(c.codes[group])
				}
			}
		}
		ranks[person] = float64(sizes[mixes[person]]) + 0.5
		sizes[mixes[person]]++
	}
	place := func(person int) float64 { return ranks[person] / float64(sizes[mixes[person]]) }
	return slices.SortedStableFunc(slices.Values(models.Indexes(len(d.people))), func(a, b int) int { return cmp.Compare(place(a), place(b)) })
}

// Count is the number of people who were fitted.
func (p *People) Count() int { return len(p.people) }

// Fitted returns the groups of the nth fitted person, with the parameters and predictions of one draw from their posterior.
func (p *People) Fitted(ctx context.Context, n int, random *rand.Rand) (groups []int, results []models.Result, err error) {
	draw := random.IntN(predictingDraws)
	for _, group := range p.people[n] {
		fitted := &p.results[group]
		r := models.Result{Parameters: withValues(fitted.Parameters, fitted.Posterior.Draws[draw%len(fitted.Posterior.Draws)])}
		if r.LogP, err = estimate.Predict(ctx, p.model, p.groups[group], r.Parameters, p.options); err != nil {
			return nil, nil, err
		}
		results = append(results, r)
	}
	return p.people[n], results, nil
}

// New is [People.Fitted] for the nth new person, who has the items and covariates of a fitted one.
func (p *People) New(ctx context.Context, n int, random *rand.Rand) (groups []int, results []models.Result, err error) {
	like := p.order[n%len(p.order)]
	results, err = p.draw(ctx, like, random)
	return p.people[like], results, err
}

// Replace returns a result for each group, in which its person is a new one.
func (p *People) Replace(ctx context.Context, random *rand.Rand) ([]models.Result, error) {
	results := make([]models.Result, len(p.groups))
	for like, groups := range p.people {
		drawn, err := p.draw(ctx, like, random)
		if err != nil {
			return nil, err
		}
		for i, group := range groups {
			results[group] = drawn[i]
		}
	}
	return results, nil
}

// draw takes the first of the lanes in which the model does not fail, as it may where learning overflows.
func (p *People) draw(ctx context.Context, like int, random *rand.Rand) ([]models.Result, error) {
	own, err := p.newPerson(like, random)
	if err != nil {
		return nil, err
	}
	w := p.newWorkspace()
	if err := own.start(ctx, w, p.mean); err != nil {
		return nil, err
	}
	for lane := range lanes.Width {
		var results []models.Result
		for _, c := range own.cells {
			values := own.setPoints(w, 0, w.current.coordinates[0], own.now.traits, c.group)[lane]
			r, err := own.predict(ctx, c, [][]float64{values})
			if err == nil && !floats.HasNaN(r.LogP) {
				r.Parameters = p.problems[c.group].Layout.Parameters(values)
				results = append(results, r)
			}
		}
		if len(results) == len(own.cells) {
			return results, nil
		}
	}
	return nil, cmp.Or(ctx.Err(), errors.New("the model fails for nearly every person of this population"))
}
