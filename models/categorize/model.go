// Package categorize is one family of models of categorization, of which the
// named models are presets:
//
//	d(y,x) = ( Σ_k attention_k·|y_k − x_k|^metric )^(1/metric)
//	s(y,x) = exp( −sensitivity·d^shape )
//	S_C(y) = Σ_{x in C} strength_x·s(y,x), or s(y, the mean of C)
//	P(C|y) = (1−lapse)·bias_C·(S_C+background)^gamma / Σ_J bias_J·(S_J+background)^gamma + lapse/K
//
// A source gives ln S with its derivatives, and the objective turns them into
// the likelihood, its gradient and the Fisher information.
package categorize

import (
	"context"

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
// attention and bias uniform, gamma 1, lapse and background 0, metric 2, and sensitivity at the number of dimensions.
type Preset struct {
	Called string
	Memory Memory
	Shape  float64
	Free   []string
	// ByCategory gives each prototype a sensitivity and attention of its own.
	ByCategory bool
}

// Info implements [models.Model].
func (p Preset) Info() models.Info {
	return models.Info{Name: p.Called, Task: models.Categorization, NeedsMemory: p.hasMemory(), OutputsAsFeatures: !p.hasMemory()}
}

func (p Preset) hasMemory() bool { return p.Memory == Exemplars || p.Memory == Prototypes }

// Bind implements [models.Model].
func (p Preset) Bind(group *models.Group, options models.Options) (models.Likelihood, error) {
	return p.newFamily(group, options)
}

// Params implements [models.Likelihood].
func (f *family) Params() []param.Spec { return f.specs(space{}) }

// Predict implements [models.Likelihood].
func (f *family) Predict(ctx context.Context, values, logP []float64) error {
	if err := f.load(); err != nil {
		return err
	}
	return f.predict(ctx, f.parts, values, logP)
}

// IsPairwise implements [estimate.Pairwise].
func (f *family) IsPairwise() bool { return f.Memory == Exemplars }

// Form implements [estimate.Relative].
func (f *family) Form(layout *param.Layout) estimate.Form {
	form := estimate.Form{
		Family: string(f.Memory), Layout: layout,
		Prototypes: f.Memory == Prototypes, FixedGamma: f.Memory == Exemplars && !layout.Frees(gamma),
	}
	if form.Prototypes {
		form.Limits = f.prototypeLimits(layout)
	}
	return form
}
