package dataset

import "catdb/models"

// normalize changes the features of all the groups alike.
func (d *Data) normalize(method string) {
	spaces := d.spaces()
	d.Normalization = models.NewNormalization(method, spaces.values)
	for _, features := range spaces.values {
		d.Normalization.Apply(features, 0)
	}
}

// spaces lists the distinct features.
func (d *Data) spaces() (spaces distinct[models.Features, *models.Features]) {
	for _, group := range d.Groups {
		if group.Features != nil {
			spaces.add(group.Features, group.Features)
		}
	}
	return spaces
}

// OriginalRows returns a function that gives a group's features in the units that they were read in, which are those of new stimuli.
func (d *Data) OriginalRows() func(group *Group, row int) []float64 {
	spaces := d.spaces()
	return func(group *Group, row int) []float64 {
		return d.Normalization.Original(spaces.index[group.Features], row, group.Features.Row(row))
	}
}
