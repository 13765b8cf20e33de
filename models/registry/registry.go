// Package registry lists the models by name.
package registry

import (
	"slices"

	"catdb/choices"
	"catdb/models/categorize"
	"catdb/models/estimate"
	"catdb/models/recognize"
)

var all = []estimate.Model{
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
}

// Names lists the models.
func Names() []string {
	names := make([]string, len(all))
	for i, model := range all {
		names[i] = model.Name()
	}
	return names
}

// Find returns the model of a name.
func Find(name string) (estimate.Model, error) {
	at := slices.Index(Names(), name)
	if at < 0 {
		return nil, choices.Unknown("model", name, Names())
	}
	return all[at], nil
}
