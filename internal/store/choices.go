package store

import (
	"context"
	"slices"

	"catdb/internal/dataset"
	"catdb/models/estimate"
	"catdb/models/registry"
)

// IsTimed reports whether the fit's predictions are densities of times.
func (f *Fit) IsTimed() bool { return f.Data.Groups[0].Response.Continuous() }

// Choices returns the fit with an item for each question, and the probability of each answer at any time.
// Unless the fit is of times, that is the fit itself.
func (f *Fit) Choices(ctx context.Context) (*Fit, error) {
	if !f.IsTimed() {
		return f, nil
	}
	model, err := registry.Find(f.Model)
	untimed, data := *f, *f.Data
	data.Groups = dataset.Choices(data.Groups)
	untimed.Data, untimed.Results = &data, slices.Clone(f.Results)
	for i := 0; i < len(data.Groups) && err == nil; i++ {
		if r := &untimed.Results[i]; r.Err == nil {
			r.HeldoutLogP = nil
			r.LogP, err = estimate.Predict(ctx, model, &data.Groups[i].Group, r.Parameters, f.Options)
		}
	}
	return &untimed, err
}
