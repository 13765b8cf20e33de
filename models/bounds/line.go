package bounds

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/normal"
	"catdb/models/param"
)

// line is the bound z = (weights·terms − criterion)/noise.
type line struct {
	terms            []column
	weights          []float64
	criterion, noise float64
}

// scores returns each item's z.
func (l line) scores() []float64 {
	z := make([]float64, len(l.terms[0].values))
	floats.AddConst(-l.criterion/l.noise, z)
	for k, term := range l.terms {
		kernel.Combine(z, 1, z, l.weights[k]/l.noise, term.values)
	}
	return z
}

// slopes writes those of logP, for values that are the weights, the criterion over its sign, and the noise.
func (l line) slopes(layout *param.Layout, sign float64, logP, slopes []float64) {
	z, hazards := l.scores(), make([]float64, len(logP))
	for cell := range hazards {
		hazards[cell] = max(-z[cell/2]*z[cell/2]/2-logP[cell], -300)
	}
	kernel.Exp(hazards, hazards)
	for i, x := range z {
		if wrong := 2*i + int(math.Float64bits(-x)>>63); math.Abs(x) > far { // where the difference above loses its digits
			hazards[wrong] = 1 / normal.ScaledTail(math.Abs(x))
		}
	}
	set := func(value int, factor float64, byItem []float64) {
		slot := layout.Slot(value)
		for i := 0; slot >= 0 && i < len(z); i++ {
			slope := factor * normal.Peak / l.noise
			if byItem != nil {
				slope *= byItem[i]
			}
			slopes[slot*len(logP)+2*i], slopes[slot*len(logP)+2*i+1] = slope*hazards[2*i], -slope*hazards[2*i+1]
		}
	}
	for k, term := range l.terms {
		set(k, 1, term.values)
	}
	set(len(l.terms), -sign, nil)
	set(len(l.terms)+1, -1, z)
}
