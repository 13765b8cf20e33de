package estimate

import (
	"context"
	"fmt"

	"catdb/models"
	"catdb/models/param"
)

// Trace returns a learner's state on each trial, under a fit's parameters.
func Trace(ctx context.Context, model models.Model, group *models.Group, parameters []models.Parameter, options models.Options) ([]models.State, error) {
	likelihood, err := model.Bind(group, options)
	if err != nil {
		return nil, err
	}
	tracer, ok := likelihood.(models.Tracer)
	if !ok {
		return nil, fmt.Errorf("%s does not learn, so it has no state to trace", model.Info().Name)
	}
	values, err := param.Stored(likelihood.Params(), parameters)
	if err != nil {
		return nil, err
	}
	return tracer.Trace(ctx, values)
}
