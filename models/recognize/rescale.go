package recognize

import (
	"math"

	"catdb/models/param"
)

// Units implements population.Rescaler. Noise is in SDs of its dimension, weights even the dimensions out,
// and sensitivity is that at a typical distance.
func (n *noisyExemplars) Units(layout *param.Layout, spreads []float64) param.Units {
	dims := n.dimensions()
	sensitivityAt, _ := layout.Span("sensitivity")
	return func(value int, values []float64) float64 {
		switch {
		case value < dims:
			return spreads[value]
		case value < 2*dims:
			return spreads[0] / spreads[value-dims]
		case value != sensitivityAt:
			return 1
		}
		p, distance := n.view(values), 0.0
		for k, weight := range p.Weight {
			distance = math.Hypot(distance, weight*spreads[k])
		}
		return math.Pow(distance, -p.Shape)
	}
}
