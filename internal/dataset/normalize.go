package dataset

import "catdb/models"

// normalize changes the features of all the groups alike.
func (d *Data) normalize(method string) {
	var distinct []*models.Features
	seen := map[*models.Features]bool{nil: true}
	for _, group := range d.Groups {
		if !seen[group.Features] {
			seen[group.Features], distinct = true, append(distinct, group.Features)
		}
	}
	d.Normalization = models.NewNormalization(method, distinct)
	for _, features := range distinct {
		d.Normalization.Apply(features, 0)
	}
}
