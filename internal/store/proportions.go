package store

import (
	"slices"

	"catdb/internal/dataset"
	"catdb/models"
)

// HasProportions reports whether the fit's counts are fractions, so that the number of answers is unknown.
func (f *Fit) HasProportions() bool {
	return f.Options.Objective == models.RMSD && slices.ContainsFunc(f.Data.Groups, func(g *dataset.Group) bool { return models.Fractional(g.Counts) })
}
