package estimate

import (
	"context"

	"catdb/models"
	"catdb/models/param"
)

// MaximumLikelihood is the usual [models.Estimator].
type MaximumLikelihood struct{}

// Fit implements [models.Estimator].
func (MaximumLikelihood) Fit(ctx context.Context, model models.Model, groups []*models.Group, options models.Options) ([]models.Result, error) {
	return Fit(ctx, model, groups, options)
}

// Joint implements [models.Estimator].
func (MaximumLikelihood) Joint(options models.Options) (bool, error) {
	settings, err := param.Parse(options.Params)
	return settings.Share(), err
}

// Predict implements [models.Estimator].
func (MaximumLikelihood) Predict(ctx context.Context, model models.Model, group *models.Group, result *models.Result, options models.Options) ([]float64, error) {
	return Predict(ctx, model, group, result.Parameters, options)
}

// Methods implements [models.Estimator]. Each model describes its own search.
func (MaximumLikelihood) Methods(context.Context, models.Model, []*models.Group, []models.Result, models.Options) (string, error) {
	return "", nil
}
