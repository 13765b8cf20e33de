package estimate

import (
	"context"

	"catdb/models"
	"catdb/models/param"
)

// Predict returns log probabilities, items × outcomes, under a fit's parameters.
func Predict(ctx context.Context, model models.Model, group *models.Group, parameters []models.Parameter, options models.Options) ([]float64, error) {
	if len(group.Items) == 0 {
		return nil, nil
	}
	likelihood, err := model.Bind(group, options)
	if err != nil {
		return nil, err
	}
	values, err := param.Stored(likelihood.Params(), parameters)
	if err != nil {
		return nil, err
	}
	logP := make([]float64, len(group.Items)*len(group.Outcomes))
	return logP, likelihood.Predict(ctx, values, logP)
}
