package recognize

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// GCM is the generalized context model of recognition: the odds of "yes" are
// the probe's summed similarity to the list, over a criterion.
type GCM struct{}

// Name implements [models.Model].
func (GCM) Name() string { return "gcm_recognition" }

// Task implements [models.Model].
func (GCM) Task() models.Task { return models.Recognition }

// NeedsMemory implements [models.Model].
func (GCM) NeedsMemory() bool { return false }

// Fit implements [models.Model].
func (GCM) Fit(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error) {
	if err := errors.Join(checkChoice("objective for gcm_recognition", options.Objective, "likelihood"),
		checkChoice("optimizer for gcm_recognition", options.Optimizer, "default")); err != nil {
		return nil, err
	}
	return estimate.Fit(ctx, groups, options, func(group *models.Group, settings param.Settings) (*estimate.Problem, error) {
		f, err := newFamiliarity(group, options.Periods)
		if err != nil {
			return nil, err
		}
		layout, err := newLayout(f.specs(), settings, f.typicalDistance)
		if err != nil {
			return nil, err
		}
		return f.problem(layout), nil
	})
}

func (f *familiarity) problem(layout *param.Layout) *estimate.Problem {
	p := &estimate.Problem{
		Layout: layout, Starts: 16, MostStarts: 64, ConcurrentStarts: true, Profile: true,
		Objective: func(counts []float64) (estimate.Objective, error) { return f.newObjective(layout, counts), nil },
	}
	// A large study runs its starts on a sample, and has a likelihood near enough to normal for Wald's intervals.
	const sampledLists, sampledAnswers = 256, 4000
	answers := floats.Sum(f.group.Counts)
	if stride := min(len(f.group.Items)/sampledLists, int(answers/sampledAnswers)); stride >= 4 {
		p.Profile, p.Keep, p.Margin, p.RoughTolerance = false, 3, 0.01*answers, 0.1
		p.Rough = func(counts []float64) (estimate.Objective, error) {
			return f.newObjective(layout, estimate.Thin(counts, 2, stride)), nil
		}
	}
	return p
}

// Predict implements [models.Model].
func (GCM) Predict(ctx context.Context, group *models.Group, parameters []models.Parameter, options models.Options) ([]float64, error) {
	f, err := newFamiliarity(group, options.Periods)
	if err != nil {
		return nil, err
	}
	values, err := param.Stored(f.specs(), parameters)
	if err != nil {
		return nil, err
	}
	items, logP := make([]int, len(group.Items)), make([]float64, 2*len(group.Items))
	for i := range items {
		items[i] = i
	}
	return logP, f.predict(ctx, values, items, logP)
}

// The positions of the GCM's values. Attention, one for each dimension, comes last.
const (
	gcmSensitivity = iota
	gcmShape
	gcmMetric
	gcmCriterion
	gcmLapse
	gcmAttention
)

func (f *familiarity) specs() []param.Spec {
	dimensions := f.group.Features.Dimensions
	return []param.Spec{
		{Name: "sensitivity", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Free: true})},
		{Name: "shape", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 1, Bounds: between(0.5, 3)})},
		{Name: "metric", Domain: param.Positive, Elements: param.Scalar(param.Element{Value: 2, Bounds: between(1, 4), Starts: between(1, 3)})},
		{Name: "criterion", Domain: param.Positive, Log: true, Elements: param.Scalar(param.Element{Value: 0.5, Free: true, Starts: between(0.05, 3)})},
		{Name: "lapse", Domain: param.Unit, Elements: param.Scalar(param.Element{Starts: between(0, 0.1)})},
		{
			Name: "attention", Domain: param.Unit, Shares: len(dimensions), ScaledBy: "sensitivity", Ridged: true,
			Elements: param.Each(dimensions, param.Element{Free: true}),
		},
	}
}

func (f *familiarity) typicalDistance([]float64) float64 {
	sds := spreads(f.group, f.periods)
	return floats.Norm(sds, 2) / math.Sqrt(float64(len(sds)))
}
