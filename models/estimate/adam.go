package estimate

import (
	"math"

	"catdb/internal/num/kernel"
	"catdb/models/param"
)

// adam is the method of Kingma and Ba (2015) on a layout's coordinates. One that cannot be negative
// moves in logarithms, and the shrunken weights also move together, as their sum is not shrunk.
type adam struct {
	at, gradient []float64
	axes         []adamAxis
	together     averages
	// first and second are what is left of the moments' zero start.
	first, second float64
}

type adamAxis struct {
	param.Range // of at
	averages
	unit            float64
	inLogs, shrinks bool
}

type averages struct{ mean, square float64 }

const meanDecay, squareDecay = 0.9, 0.99

// update returns the direction of the next step.
func (m *averages) update(slope float64) float64 {
	m.mean = meanDecay*m.mean + (1-meanDecay)*slope
	m.square = squareDecay*m.square + (1-squareDecay)*slope*slope
	return -m.mean / (math.Sqrt(m.square) + 1e-8)
}

func newAdam(layout *param.Layout, x []float64) *adam {
	a := &adam{at: make([]float64, len(x)), gradient: make([]float64, len(x)), axes: make([]adamAxis, len(x))}
	for i, c := range layout.Coordinates {
		axis := adamAxis{Range: c.Range, unit: c.Unit, inLogs: !c.Log && c.Min >= 0, shrinks: c.Entry.Spec.Ridged}
		if a.at[i] = x[i]; axis.inLogs {
			if x[i] == 0 {
				a.at[i] = c.Unit / 20
			}
			const reach = 30
			start := math.Log(a.at[i])
			axis.unit, axis.Range = 1, param.Range{Min: max(math.Log(c.Min), start-reach), Max: min(math.Log(c.Max), start+reach)}
			axis.Min = min(axis.Min, axis.Max) // a weight that is held at 0
			a.at[i] = axis.Clamp(start)
		}
		a.axes[i] = axis
	}
	return a
}

// restart goes to a point, and forgets the way there.
func (a *adam) restart(at []float64) {
	copy(a.at, at)
	a.together, a.first, a.second = averages{}, 1, 1
	for i := range a.axes {
		a.axes[i].averages = averages{}
	}
}

// coordinates sets x to the layout's coordinates of a point.
func (a *adam) coordinates(at, x []float64) {
	kernel.Exp(x, at)
	for i := range a.axes {
		if !a.axes[i].inLogs {
			x[i] = at[i]
		}
	}
}

// step follows the gradient, which is by the coordinates x. One that is not finite is passed over.
func (a *adam) step(x []float64, rate, weightRate float64) {
	if size := kernel.Dot(a.gradient, a.gradient); math.IsNaN(size) || math.IsInf(size, 0) {
		return
	}
	a.first, a.second = a.first*meanDecay, a.second*squareDecay
	unbiased := math.Sqrt(1-a.second) / (1 - a.first)
	rate, weightRate = rate*unbiased, weightRate*unbiased
	sum := 0.0
	for i := range a.axes {
		if a.axes[i].inLogs {
			a.gradient[i] *= x[i]
		}
		if a.axes[i].shrinks {
			sum += a.gradient[i]
		}
	}
	together := rate * a.together.update(sum)
	for i := range a.axes {
		axis := &a.axes[i]
		move := axis.unit * axis.update(a.gradient[i])
		if axis.shrinks {
			move = weightRate*move + together
		} else {
			move *= rate
		}
		a.at[i] = axis.Clamp(a.at[i] + move)
	}
}
