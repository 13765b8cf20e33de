package categorize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
)

// reference is the family written from its equations, in float64 and with no
// code in common with the fits. It returns log probabilities, items × categories.
func reference(preset Preset, g *models.Group, periods map[string]float64, parameters []models.Parameter) (logP []float64) {
	p := map[string][]float64{}
	for _, parameter := range parameters {
		p[parameter.Name] = append(p[parameter.Name], parameter.Value)
	}
	for _, item := range g.Items {
		z := make([]float64, len(g.Outcomes))
		for c := range z {
			logS := floats.LogSumExp([]float64{referenceEvidence(preset, g, periods, p, item, c), math.Log(p["background"][0])})
			z[c] = math.Log(p["bias"][c]) + p["gamma"][0]*logS
		}
		for _, own := range z {
			logQ := own - floats.LogSumExp(z)
			if lapse := p["lapse"][0]; lapse > 0 {
				logQ = math.Log((1-lapse)*math.Exp(logQ) + lapse/float64(len(z)))
			}
			logP = append(logP, logQ)
		}
	}
	return logP
}

func referenceEvidence(preset Preset, g *models.Group, periods map[string]float64, p map[string][]float64, item models.Item, c int) float64 {
	y, dimensions := g.Features.Row(item.Probe), g.Features.Dimensions
	switch preset.Memory {
	case Logits:
		return y[c]
	case Probabilities:
		return math.Log(max(y[c], 1e-12))
	}
	own := 0
	if preset.ByCategory {
		own = c
	}
	logSimilarity := func(x []float64) float64 {
		sum := 0.0
		for k, name := range dimensions {
			difference := y[k] - x[k]
			if period := periods[name]; period > 0 {
				difference = math.Remainder(difference, period)
			}
			sum += p["attention"][own*len(y)+k] * math.Pow(math.Abs(difference), p["metric"][0])
		}
		return -p["sensitivity"][own] * math.Pow(math.Pow(sum, 1/p["metric"][0]), p["shape"][0])
	}
	var members [][]float64
	var strengths, terms []float64
	for _, trace := range g.Memories[item.Memory] {
		if trace.Category == c && (g.SelfMatch || trace.Stimulus != item.Probe) {
			members, strengths = append(members, g.Features.Row(trace.Stimulus)), append(strengths, trace.Strength)
		}
	}
	if members == nil {
		return math.Inf(-1)
	}
	if preset.Memory == Prototypes {
		return logSimilarity(referenceMean(members, strengths, dimensions, periods))
	}
	for i, x := range members {
		terms = append(terms, math.Log(strengths[i])+logSimilarity(x))
	}
	return floats.LogSumExp(terms)
}

func referenceMean(members [][]float64, strengths []float64, dimensions []string, periods map[string]float64) []float64 {
	mean := make([]float64, len(dimensions))
	for k, name := range dimensions {
		var sin, cos float64
		period := periods[name]
		for i, x := range members {
			mean[k] += strengths[i] * x[k] / floats.Sum(strengths)
			sin, cos = sin+strengths[i]*math.Sin(2*math.Pi*x[k]/period), cos+strengths[i]*math.Cos(2*math.Pi*x[k]/period)
		}
		if period > 0 {
			mean[k] = math.Atan2(sin, cos) * period / (2 * math.Pi)
		}
	}
	return mean
}

func nllOf(counts, logP []float64) (nll float64) {
	for cell, n := range counts {
		if n > 0 {
			nll -= n * logP[cell]
		}
	}
	return nll
}
