package estimate

import (
	"context"
	"fmt"

	"catdb/models"
	"catdb/models/param"
)

// Timings returns the distribution of each item's answer and time, under a fit's parameters.
func Timings(ctx context.Context, model models.Model, group *models.Group, parameters []models.Parameter, options models.Options) ([]models.Timing, error) {
	likelihood, err := model.Bind(group, options)
	if err != nil {
		return nil, err
	}
	timer, ok := likelihood.(models.Timer)
	if !ok {
		return nil, fmt.Errorf("%s does not predict times", model.Info().Name)
	}
	values, err := param.Stored(likelihood.Params(), parameters)
	if err != nil {
		return nil, err
	}
	return timer.Timings(ctx, values)
}
