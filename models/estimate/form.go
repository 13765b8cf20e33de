package estimate

import (
	"cmp"
	"math"
	"slices"

	"catdb/models"
	"catdb/models/param"
)

// Relative is a likelihood that shares its equations with other models.
type Relative interface {
	Form(layout *param.Layout) Form
}

// NewForm describes a model for one group.
func NewForm(model models.Model, group *models.Group, options models.Options) (Form, error) {
	likelihood, layout, err := bindAndLayOut(model, group, options)
	if err != nil {
		return Form{}, err
	}
	form := Form{Family: model.Info().Name, Layout: layout}
	if relative, ok := likelihood.(Relative); ok {
		form = relative.Form(layout)
	}
	if group.Counts == nil { // a design, with no answers to go by
		return form, nil
	}
	// A group that cannot be reduced fails in its fit, with the reason.
	if reduced, _, err := reduce(likelihood, layout); err == nil && reduced != layout {
		form.Layout, form.whole = reduced, layout
	}
	return form, nil
}

func bindAndLayOut(model models.Model, group *models.Group, options models.Options) (models.Likelihood, *param.Layout, error) {
	settings, err := param.Parse(options.Params)
	if err != nil {
		return nil, nil, err
	}
	likelihood, err := model.Bind(group, options)
	if err != nil {
		return nil, nil, err
	}
	layout, err := newLayout(likelihood, settings)
	return likelihood, layout, err
}

// Form is the structure of a model for one group, after the user's settings.
type Form struct {
	// Family is equal for models that have the same equations and parameters.
	Family string
	Layout *param.Layout
	whole  *param.Layout // before a [Reducer] left anything out, or nil
	// Limits, if set, restate the layout's, for a family whose members lay their parameters out differently.
	Limits []param.Limit
	// A prototype model's sensitivity does what gamma does, which is unfair to an exemplar model whose gamma is fixed.
	Prototypes, FixedGamma bool
}

// Nests reports whether inner is a special case of f. pooled says that inner was fitted to several
// of f's groups at once, and pooling which of them then share its values, if that has a name.
func (f Form) Nests(inner Form, pooled bool, pooling param.Sharing) bool {
	return f.Family == inner.Family &&
		(contains(f.limits(), inner.limits(), pooled, pooling) || contains(f.wholeLayout().Limits(), inner.wholeLayout().Limits(), pooled, pooling))
}

func contains(outer, inner []param.Limit, pooled bool, pooling param.Sharing) bool {
	limits := slices.Clone(inner)
	for i, limit := range limits {
		if pooled && math.IsNaN(limit.Min) {
			return false // each group derives a value of its own
		}
		if !limit.Includes(pooling) {
			limits[i].Sharing = pooling
		}
	}
	return param.Contains(outer, limits)
}

func (f Form) limits() []param.Limit {
	if f.Limits != nil {
		return f.Limits
	}
	return f.wholeLayout().Limits()
}

func (f Form) wholeLayout() *param.Layout { return cmp.Or(f.whole, f.Layout) }

// Dropped counts the parameters that a [Reducer] left out.
func (f Form) Dropped() int { return len(f.wholeLayout().Coordinates) - len(f.Layout.Coordinates) }
