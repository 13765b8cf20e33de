package battery

import (
	"math"
	"testing"

	"catdb/models"
)

// plainPassage is the density at the lower barrier, by long series.
func plainPassage(v, a, w, t float64) (logDensity float64) {
	if t <= 0 {
		return math.Inf(-1)
	}
	u, sum := t/(a*a), 0.0
	if u < 1 {
		for j := -20.0; j <= 20; j++ {
			sum += (w + 2*j) * math.Exp((w*w-(w+2*j)*(w+2*j))/(2*u))
		}
		return -(a*w+v*t)*(a*w+v*t)/(2*t) + math.Log(sum/math.Sqrt(2*math.Pi*u*u*u)/(a*a))
	}
	for j := 1.0; j <= 20; j++ {
		sum += j * math.Exp((1-j*j)*math.Pi*math.Pi*u/2) * math.Sin(j*math.Pi*w)
	}
	return -v*a*w - v*v*t/2 - math.Pi*math.Pi*u/2 + math.Log(math.Pi*sum/(a*a))
}

func (times) plainNLL(_ *testing.T, _ models.Model, g *models.Group, parameters []models.Parameter) (nll, _ float64) {
	p, attention := map[string]float64{}, []float64(nil)
	for _, parameter := range parameters {
		if p[parameter.Name] = parameter.Value; parameter.Name == "attention" {
			attention = append(attention, parameter.Value)
		}
	}
	logSimilarity := func(a, b int) float64 {
		powered := 0.0
		for k, weight := range attention {
			powered += weight * math.Pow(math.Abs(g.Features.Row(a)[k]-g.Features.Row(b)[k]), p["metric"])
		}
		return -p["sensitivity"] * math.Pow(powered, p["shape"]/p["metric"])
	}
	logAdd := func(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
	for cell, n := range g.Counts {
		item, first := g.Items[cell/2], 0
		logSums := [2]float64{math.Log(p["background"]), math.Log(p["background"])}
		if item.Study != nil {
			first, logSums[1] = models.Yes, math.Log(p["criterion"])
			for _, row := range item.Study {
				logSums[0] = logAdd(logSums[0], logSimilarity(item.Probe, row))
			}
		} else {
			for _, trace := range g.Memories[item.Memory] {
				if g.SelfMatch || trace.Stimulus != item.Probe {
					logSums[trace.Category] = logAdd(logSums[trace.Category], math.Log(trace.Strength)+logSimilarity(item.Probe, trace.Stimulus))
				}
			}
		}
		half, root := max(-100, min((logSums[0]-logSums[1])/2, 100)), math.Sqrt(p["rate"])
		v, a, w := root*math.Sinh(half), p["boundary"]*math.Cosh(half)/root, p["start"]
		if cell%2 == first {
			v, w = -v, 1-w
		}
		if n > 0 {
			nll -= n * logAdd(math.Log1p(-p["lapse"])+plainPassage(v, a, w, item.Time-p["nondecision"]), math.Log(p["lapse"]/(2*p["longest_rt"])))
		}
	}
	return nll, 0
}
