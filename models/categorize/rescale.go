package categorize

import "catdb/models/param"

// Units implements population.Rescaler. Where a prototype model's sensitivity is fixed, gamma does its work and takes its unit.
func (f *family) Units(layout *param.Layout, spreads []float64) param.Units {
	units := layout.DistanceUnits(spreads)
	if f.Memory != Prototypes || layout.Frees(sensitivity) {
		return units
	}
	gammaAt, _ := layout.Span(gamma)
	return func(value int, values []float64) float64 {
		if value == gammaAt {
			return units(f.sensitivityAt(), values) / values[f.sensitivityAt()]
		}
		return units(value, values)
	}
}
