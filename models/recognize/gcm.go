package recognize

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/pairwise"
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
		layout, err := f.layout(settings)
		if err != nil {
			return nil, err
		}
		return f.problem(layout), nil
	})
}

func (f *familiarity) problem(layout *param.Layout) *estimate.Problem {
	p := &estimate.Problem{
		Layout: layout, Starts: 16, MostStarts: 64, ConcurrentStarts: true, Profile: true, MostObserved: 32,
		Objective: func(counts []float64) (estimate.Objective, error) { return f.newObjective(layout, counts), nil },
	}
	// A large study runs its starts on a sample, and has a likelihood near enough to normal for Wald's intervals.
	// A free shape, metric or lapse makes for local optima that a sample may lack.
	const sampledLists, sampledAnswers = 256, 4000
	answers := floats.Sum(f.group.Counts)
	stride := min(len(f.group.Items)/sampledLists, int(answers/sampledAnswers))
	if stride >= 4 && !slices.ContainsFunc([]string{"shape", "metric", "lapse"}, layout.Frees) {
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

// layout takes the starts from the spread of each dimension, under the metric that the settings give.
func (f *familiarity) layout(settings param.Settings) (*param.Layout, error) {
	specs := f.specs()
	draft, err := param.NewLayout(specs, settings)
	if err != nil {
		return nil, err
	}
	metric, terms := draft.Initial()[gcmMetric], spreads(f.group, f.periods)
	if err := pairwise.CheckRange(slices.Max(terms), draft.Initial()[gcmShape], metric); err != nil {
		return nil, err
	}
	for k, sd := range terms {
		terms[k] = math.Pow(sd, metric)
	}
	for k, typical := range param.Evening(terms) {
		specs[gcmAttention].Elements[k].Typical = typical
	}
	return newLayout(specs, settings, func(values []float64) float64 { return math.Pow(floats.Dot(values[gcmAttention:], terms), 1/metric) })
}
