// Package registry lists the models by name.
package registry

import (
	"slices"

	"catdb/internal/phrase"
	"catdb/models"
	"catdb/models/bounds"
	"catdb/models/categorize"
	"catdb/models/estimate"
	"catdb/models/learn"
	"catdb/models/population"
	"catdb/models/recognize"
	"catdb/models/walk"
)

var all = []models.Model{
	categorize.ClassicPrototype,
	categorize.LinearPrototype,
	categorize.QuadraticPrototype,
	categorize.Exemplar,
	categorize.ExemplarAttention,
	categorize.GCM,
	categorize.Prototype,
	categorize.Baseline,
	categorize.BaselineLogits,
	recognize.NEMO{},
	recognize.GCM{},
	recognize.EqualVariance,
	recognize.UnequalVariance,
	walk.Categorization,
	walk.Recognition,
	bounds.Guessing{},
	bounds.Rule{},
	bounds.Conjunction{},
	bounds.Linear,
	bounds.Quadratic,
	learn.ALCOVE,
	learn.ALCOVERatio,
	learn.SUSTAIN,
	learn.GCM,
	learn.Prototype,
	learn.Rational,
}

// Names lists the models.
func Names() []string {
	names := make([]string, len(all))
	for i, model := range all {
		names[i] = model.Info().Name
	}
	return names
}

// Estimator returns the one that some options ask for.
func Estimator(options models.Options) models.Estimator {
	if options.Population != "" {
		return population.Estimator{}
	}
	return estimate.MaximumLikelihood{}
}

// Find returns the model of a name.
func Find(name string) (models.Model, error) {
	at := slices.Index(Names(), name)
	if at < 0 {
		return nil, phrase.Unknown("model", name, Names())
	}
	return all[at], nil
}
