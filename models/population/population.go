package population

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"catdb/models"
)

// Estimator samples the posterior of a population. Each group is a person, or the part of one that has
// one value of the covariates.
type Estimator struct{}

// Joint implements [models.Estimator].
func (Estimator) Joint(models.Options) (bool, error) { return true, nil }

// Fit implements [models.Estimator].
func (Estimator) Fit(ctx context.Context, model models.Model, groups []*models.Group, options models.Options) ([]models.Result, error) {
	s, err := sample(ctx, model, groups, options, maxIterations)
	if err != nil {
		return nil, err
	}
	return s.results(ctx)
}

func sample(ctx context.Context, model models.Model, groups []*models.Group, options models.Options, iterations int) (*sampler, error) {
	if err := checkOptions(model.Info(), options); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(groups, func(g *models.Group) bool { return len(g.Values) == 0 }) {
		return nil, errors.New("every group of a population needs a person")
	}
	st, err := newStudy(ctx, model, groups, options)
	if err != nil {
		return nil, err
	}
	s, err := newSampler(ctx, st, options.Seed)
	if err != nil {
		return nil, err
	}
	return s, s.run(ctx, iterations, options.Progress)
}

func checkOptions(info models.Info, o models.Options) error {
	refuse := func(argument, why string) error {
		return fmt.Errorf("%s does not apply to a population: %s", argument, why)
	}
	switch {
	case info.DiscreteForm:
		return fmt.Errorf("%s picks a form for each person, so its parameters do not mean the same in everyone; fit it with group_by, and use compare's frequency", info.Name)
	case o.Folds > 0:
		return refuse("folds", "each person is left out in turn, which gives loo")
	case o.Shrinks():
		return refuse("ridge", "the priors do its work")
	case o.Starts > 0:
		return refuse("starts", "its chains start from scattered points")
	case o.Objective != "" && o.Objective != "likelihood":
		return refuse("objective", "it needs the likelihood")
	case o.Optimizer != "" && o.Optimizer != "default":
		return refuse("optimizer", "it is sampled")
	case o.PointEstimates:
		return refuse("intervals => false", "they come with the estimates")
	}
	return nil
}
