package recognize

import (
	"context"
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

// Info implements [models.Model].
func (GCM) Info() models.Info { return models.Info{Name: "gcm_recognition", Task: models.Recognition} }

// Bind implements [models.Model].
func (GCM) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	return newFamiliarity(group, options.Periods)
}

// Plan implements [estimate.Planner].
func (f *familiarity) Plan(_ context.Context, layout *param.Layout) (*estimate.Problem, error) {
	p := &estimate.Problem{
		Layout: layout, Starts: 16, MaxStarts: 64, ConcurrentStarts: true, Profile: true, MaxObserved: 32,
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
	return p, nil
}

// Predict implements [models.Likelihood].
func (f *familiarity) Predict(ctx context.Context, values, logP []float64) error {
	items := make([]int, len(f.group.Items))
	for i := range items {
		items[i] = i
	}
	return f.predict(ctx, values, items, logP)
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

// Params implements [models.Likelihood].
func (f *familiarity) Params() []param.Spec {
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

// Layout implements [estimate.Arranger]. It takes the starts from the spread of each dimension, under the metric that the settings give.
func (f *familiarity) Layout(settings param.Settings) (*param.Layout, error) {
	specs := f.Params()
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
