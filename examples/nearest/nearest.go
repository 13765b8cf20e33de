// Package nearest shows how to add a model. In this one, people compare a stimulus with only the nearest exemplar of each category.
package nearest

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/pairwise"
	"catdb/models/param"
)

// Model is the value to list in the registry.
type Model struct{}

// Info implements [models.Model].
func (Model) Info() models.Info {
	return models.Info{Name: "nearest", Task: models.Categorization, NeedsMemory: true}
}

// Methods implements [models.Model].
func (Model) Methods(models.Options) string {
	return "P(C) is proportional to exp(−sensitivity · d), for the attention-weighted city-block distance d to the nearest exemplar of C."
}

// Bind implements [models.Model].
func (Model) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	periods, err := group.Features.Periods(options.Periods)
	return likelihood{group, periods}, err
}

type likelihood struct {
	*models.Group
	periods []float64
}

// Params implements [models.Likelihood]. Users can fix, bound and share these with params.
func (l likelihood) Params() []param.Spec {
	dimensions := l.Features.Dimensions
	return []param.Spec{
		{
			Name: "sensitivity", Domain: param.Positive, Log: true,
			Elements: param.Scalar(param.Element{Value: 1, Free: true, Starts: param.Range{Min: 0.01, Max: 30}}),
		},
		{Name: "attention", Domain: param.Unit, Shares: len(dimensions), Elements: param.Each(dimensions, param.Element{Free: true})},
	}
}

// Predict implements [models.Likelihood].
func (l likelihood) Predict(ctx context.Context, values, logP []float64) error {
	s := pairwise.Similarity{Sensitivity: values[0], Attention: values[1:], Metric: 1, Shape: 1, Periods: l.periods}
	scratch, categories := make([]float64, len(s.Attention)), len(l.Outcomes)
	for i, item := range l.Items {
		own := logP[i*categories:][:categories]
		for c := range own {
			own[c] = math.Inf(-1)
		}
		for trace := range l.Recalled(item) {
			distance := s.Powered(l.Features.Row(item.Probe), l.Features.Row(trace.Stimulus), scratch)
			own[trace.Category] = max(own[trace.Category], -s.Sensitivity*distance)
		}
		floats.AddConst(-floats.LogSumExp(own), own)
	}
	return ctx.Err()
}
