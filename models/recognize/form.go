package recognize

import (
	"catdb/models"
	"catdb/models/estimate"
	"catdb/models/param"
)

// Form implements [estimate.Model].
func (m NEMO) Form(group *models.Group, options models.Options) (estimate.Form, error) {
	settings, err := param.Parse(options.Params)
	if err != nil {
		return estimate.Form{}, err
	}
	f, err := newFitting(group, settings, options)
	if err != nil {
		return estimate.Form{}, err
	}
	return estimate.Form{Family: m.Name(), Layout: f.layout}, nil
}

// Form implements [estimate.Model].
func (m GCM) Form(group *models.Group, options models.Options) (estimate.Form, error) {
	settings, err := param.Parse(options.Params)
	if err != nil {
		return estimate.Form{}, err
	}
	f, err := newFamiliarity(group, options.Periods)
	if err != nil {
		return estimate.Form{}, err
	}
	layout, err := f.layout(settings)
	return estimate.Form{Family: m.Name(), Layout: layout}, err
}
