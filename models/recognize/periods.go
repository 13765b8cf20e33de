package recognize

import (
	"slices"

	"catdb/choices"
	"catdb/models"
)

func periodsOf(f *models.Features, named map[string]float64) ([]float64, error) {
	if len(named) == 0 {
		return nil, nil
	}
	periods := make([]float64, len(f.Dimensions))
	for name, period := range named {
		k := slices.Index(f.Dimensions, name)
		if k < 0 {
			return nil, choices.Unknown("dimension", name, f.Dimensions)
		}
		periods[k] = period
	}
	return periods, nil
}
