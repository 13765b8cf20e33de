package estimate

import (
	"catdb/models"
	"catdb/models/param"
)

// Model is a model that can say how it relates to others.
type Model interface {
	models.Model
	Form(group *models.Group, options models.Options) (Form, error)
}

// Form is the structure of a model for one group, after the user's settings.
type Form struct {
	// Family is equal for models that have the same equations and parameters.
	Family string
	Layout *param.Layout
	// Limits, if set, replace the layout's, for a family whose members lay their parameters out differently.
	Limits []param.Limit
	// A prototype model's sensitivity does what gamma does, which is unfair to an exemplar model whose gamma is fixed.
	Prototypes, FixedGamma bool
}

// Nests reports whether inner is a special case of f.
func (f Form) Nests(inner Form) bool {
	return f.Family == inner.Family && param.Contains(f.limits(), inner.limits())
}

func (f Form) limits() []param.Limit {
	if f.Limits != nil {
		return f.Limits
	}
	return f.Layout.Limits()
}
