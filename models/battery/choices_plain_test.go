package battery

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"catdb/models"
	"catdb/models/categorize"
	"catdb/models/recognize"
)

// This file has the models of choices as the docs write it, in float64, with no code in common with the fits.

// plainValues has each parameter's elements, in order.
type plainValues map[string][]float64

func (choices) plainNLL(t *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (nll, stdError float64) {
	t.Helper()
	v, criteria := plainValues{}, map[string]float64{}
	for _, p := range parameters {
		if v[p.Name] = append(v[p.Name], p.Value); p.Name == "criterion" {
			criteria[p.Element] = p.Value
		}
	}
	random, variance := rand.New(rand.NewPCG(1, 1)), 0.0
	for i, item := range g.Items {
		counts, logP := g.Counts[i*len(g.Outcomes):][:len(g.Outcomes)], []float64(nil)
		switch model := model.(type) {
		case categorize.Preset:
			logP = v.choice(v.categoryEvidence(model, g, item))
		case recognize.GCM:
			logP = v.withLapse([]float64{0, v["gamma"][0] * (v.familiarity(g, item) - math.Log(v["criterion"][0]))})
		case recognize.NEMO:
			const draws = 1000
			above := v.nemoAbove(g, item, criteria[strconv.Itoa(len(item.Study))], draws, random)
			logP = v.withLapse([]float64{math.Log1p(-above), math.Log(above)})
			slope := counts[models.No]/math.Exp(logP[models.No]) - counts[models.Yes]/math.Exp(logP[models.Yes])
			variance += slope * slope * max(above*(1-above), 0.25/draws) / draws
		default:
			t.Fatalf("%s needs a plain version here", model.Info().Name)
		}
		for outcome, n := range counts {
			if n > 0 {
				nll -= n * logP[outcome]
			}
		}
	}
	return nll, math.Sqrt(variance)
}

// withLapse turns the logarithms of weights into those of probabilities.
func (v plainValues) withLapse(logs []float64) []float64 {
	floats.AddConst(-floats.Max(logs), logs)
	floats.AddConst(-floats.LogSumExp(logs), logs)
	for c, logQ := range logs {
		if lapse := v["lapse"][0]; lapse > 0 {
			logs[c] = math.Log((1-lapse)*math.Exp(logQ) + lapse/float64(len(logs)))
		}
	}
	return logs
}

func (v plainValues) choice(logS []float64) []float64 {
	for c := range logS {
		if background := v["background"][0]; background > 0 { // in ratios to it, which keep the digits of a small S
			ratio := logS[c] - math.Log(background)
			logS[c] = max(ratio, 0) + math.Log1p(math.Exp(-math.Abs(ratio)))
		}
	}
	greatest := floats.Max(logS)
	for c := range logS {
		logS[c] = math.Log(v["bias"][c]) + v["gamma"][0]*(logS[c]-greatest)
	}
	return v.withLapse(logS)
}

// logSimilarity uses the nth sensitivity, with its run of attention.
func (v plainValues) logSimilarity(a, b []float64, n int) float64 {
	sum, metric := 0.0, v["metric"][0]
	for k, attention := range v["attention"][n*len(a):][:len(a)] {
		sum += attention * math.Pow(math.Abs(a[k]-b[k]), metric)
	}
	return -v["sensitivity"][n] * math.Pow(sum, v["shape"][0]/metric)
}

// categoryEvidence returns each category's ln S.
func (v plainValues) categoryEvidence(preset categorize.Preset, g *models.Group, item models.Item) (logS []float64) {
	probe := g.Features.Row(item.Probe)
	for c, name := range g.Outcomes {
		if !preset.Info().NeedsMemory {
			output := probe[slices.Index(g.Features.Dimensions, name)]
			if preset.Memory == categorize.Probabilities {
				output = math.Log(max(output, 1e-12))
			}
			logS = append(logS, output)
			continue
		}
		var terms []float64
		mean, total := make([]float64, len(probe)), 0.0
		for _, trace := range g.Memories[item.Memory] {
			switch x := g.Features.Row(trace.Stimulus); {
			case trace.Category != c || !g.SelfMatch && trace.Stimulus == item.Probe:
			case preset.Memory == categorize.Exemplars:
				terms = append(terms, math.Log(trace.Strength)+v.logSimilarity(probe, x, 0))
			default:
				floats.AddScaled(mean, trace.Strength, x)
				total += trace.Strength
			}
		}
		if terms == nil {
			floats.Scale(1/total, mean)
			terms = append(terms, v.logSimilarity(probe, mean, c%len(v["sensitivity"])))
		}
		logS = append(logS, floats.LogSumExp(terms))
	}
	return logS
}

// familiarity is the logarithm of a probe's summed similarity to its list.
func (v plainValues) familiarity(g *models.Group, item models.Item) float64 {
	var terms []float64
	for i, studied := range item.Study {
		terms = append(terms, math.Log(v["recency"][len(item.Study)-1-i])+v.logSimilarity(g.Features.Row(item.Probe), g.Features.Row(studied), 0))
	}
	return floats.LogSumExp(terms)
}

// nemoAbove returns the share of draws on which NEMO's evidence exceeds the criterion.
func (v plainValues) nemoAbove(g *models.Group, item models.Item, criterion float64, draws int, random *rand.Rand) (share float64) {
	for _, evidence := range v.nemoEvidence(g, item, draws, random) {
		if evidence > criterion {
			share++
		}
	}
	return share / float64(draws)
}

// nemoEvidence returns NEMO's evidence on each of some draws of the noise.
func (v plainValues) nemoEvidence(g *models.Group, item models.Item, draws int, random *rand.Rand) []float64 {
	noise, weight, recency := v["noise"], v["weight"], v["recency"]
	homogeneity, sensitivity, shape, metric := v["homogeneity"][0], v["sensitivity"][0], v["shape"][0], v["metric"][0]
	similarity := func(a, b []float64) float64 {
		sum := 0.0
		for k := range a {
			sum += math.Pow(math.Abs(weight[k]*(a[k]-b[k])), metric)
		}
		return math.Exp(-sensitivity * math.Pow(sum, shape/metric))
	}
	length, evidence := len(item.Study), make([]float64, draws)
	memory := slices.Collect(slices.Chunk(make([]float64, length*len(noise)), len(noise)))
	for draw := range evidence {
		for i, studied := range item.Study {
			for k, x := range g.Features.Row(studied) {
				memory[i][k] = x + noise[k]*random.NormFloat64()
			}
			evidence[draw] += recency[length-1-i] * similarity(g.Features.Row(item.Probe), memory[i])
			for j := range i {
				evidence[draw] += homogeneity * similarity(memory[i], memory[j]) / float64(length*(length-1)/2)
			}
		}
	}
	return evidence
}
