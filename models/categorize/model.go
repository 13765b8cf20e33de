// Package categorize is one family of models of categorization, of which the
// named models are presets:
//
//	d(y,x) = ( Σ_k attention_k·|y_k − x_k|^metric )^(1/metric)
//	s(y,x) = exp( −sensitivity·d^shape )
//	S_C(y) = Σ_{x in C} strength_x·s(y,x), or s(y, the mean of C)
//	P(C|y) = (1−lapse)·bias_C·S_C^gamma / Σ_J bias_J·S_J^gamma + lapse/K
//
// A source gives ln S with its derivatives, and the objective turns them into
// the likelihood, its gradient and the Fisher information.
package categorize

import (
	"context"
	"fmt"

	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Memory is what a stimulus is compared with.
type Memory string

// The kinds of memory. The last two have none, and read a classifier's outputs from the features.
const (
	Exemplars     Memory = "exemplars"
	Prototypes    Memory = "prototypes"
	Probabilities Memory = "probabilities"
	Logits        Memory = "logits"
)

// Preset is a named member of the family. What it does not free is fixed:
// attention and bias uniform, gamma 1, lapse 0, metric 2, and sensitivity at the number of dimensions.
type Preset struct {
	Called string
	Memory Memory
	Shape  float64
	Free   []string
	// ByCategory gives each prototype a sensitivity and attention of its own.
	ByCategory bool
}

// Name implements [models.Model].
func (p Preset) Name() string { return p.Called }

// Task implements [models.Model].
func (Preset) Task() models.Task { return models.Categorization }

// NeedsMemory implements [models.Model].
func (p Preset) NeedsMemory() bool { return p.Memory == Exemplars || p.Memory == Prototypes }

// Fit implements [models.Model].
func (p Preset) Fit(ctx context.Context, groups []*models.Group, options models.Options) ([]models.Result, error) {
	if options.Objective != "" && options.Objective != "likelihood" {
		return nil, fmt.Errorf("%s is fitted only by likelihood, not %q", p.Called, options.Objective)
	}
	if options.Optimizer != "" && options.Optimizer != "default" {
		return nil, fmt.Errorf("%s has only the default optimizer, not %q", p.Called, options.Optimizer)
	}
	return estimate.Fit(ctx, groups, options, func(group *models.Group, settings param.Settings) (*estimate.Problem, error) {
		f, err := p.prepare(group, options.Periods)
		if err != nil {
			return nil, err
		}
		return f.problem(settings)
	})
}

// Predict implements [models.Model].
func (p Preset) Predict(ctx context.Context, group *models.Group, parameters []models.Parameter, options models.Options) ([]float64, error) {
	f, err := p.prepare(group, options.Periods)
	if err != nil {
		return nil, err
	}
	values, err := param.Stored(f.specs(space{}), parameters)
	if err != nil {
		return nil, err
	}
	logP := make([]float64, len(group.Items)*f.categories)
	return logP, f.predict(ctx, f.parts, values, logP)
}

// Form implements [estimate.Model].
func (p Preset) Form(group *models.Group, options models.Options) (estimate.Form, error) {
	settings, err := param.Parse(options.Params)
	if err != nil {
		return estimate.Form{}, err
	}
	f, err := p.describe(group, options.Periods)
	if err != nil {
		return estimate.Form{}, err
	}
	layout, err := f.newLayout(settings)
	if err != nil {
		return estimate.Form{}, err
	}
	form := estimate.Form{Family: string(p.Memory), Layout: layout, FixedGamma: p.Memory == Exemplars && !layout.Frees(gamma)}
	if form.Prototypes = p.Memory == Prototypes; form.Prototypes {
		form.Limits = f.prototypeLimits(layout)
	}
	return form, nil
}
