package battery

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"catdb/models"
	"catdb/models/recognize"
)

func (ratings) plainNLL(t *testing.T, model models.Model, g *models.Group, parameters []models.Parameter) (nll, stdError float64) {
	t.Helper()
	const draws = 2000
	v, byLength := plainValues{}, map[string][]float64{}
	for _, p := range parameters {
		if v[p.Name] = append(v[p.Name], p.Value); p.Name == "criterion" {
			length, _, _ := strings.Cut(p.Element, "/")
			byLength[length] = append(byLength[length], p.Value)
		}
	}
	random, variance, k, lapse := rand.New(rand.NewPCG(1, 1)), 0.0, len(g.Outcomes), v["lapse"][0]
	for i, item := range g.Items {
		var chances []float64
		switch model.(type) {
		case recognize.GCM:
			logF := v.familiarity(g, item)
			chances = intervals(v["criterion"], func(criterion float64) float64 { return v["gamma"][0] * (math.Log(criterion) - logF) }, logistic)
		case recognize.SignalDetection:
			mean, sd := 0.0, 1.0
			if item.Target {
				mean, sd = v["separation"][0], v["spread"][0]
			}
			chances = intervals(v["criterion"], func(criterion float64) float64 { return (criterion - mean) / sd }, func(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 })
		case recognize.NEMO:
			chances = make([]float64, k)
			for _, evidence := range v.nemoEvidence(g, item, draws, random) {
				rating, _ := slices.BinarySearch(byLength[strconv.Itoa(len(item.Study))], evidence)
				chances[rating] += 1.0 / draws
			}
		default:
			t.Fatalf("%s needs a plain version here", model.Info().Name)
		}
		for j, n := range g.Counts[i*k:][:k] {
			if n == 0 {
				continue
			}
			p := (1-lapse)*chances[j] + lapse/float64(k)
			if nll -= n * math.Log(p); isSimulated(model) {
				variance += n * n / (p * p) * max(chances[j]*(1-chances[j]), 0.25/draws) / draws
			}
		}
	}
	return nll, math.Sqrt(variance)
}

// intervals returns the chance of falling between each two criteria, under a symmetric distribution.
func intervals(criteria []float64, standardize, cdf func(float64) float64) (chances []float64) {
	cuts := []float64{math.Inf(-1)}
	for _, criterion := range criteria {
		cuts = append(cuts, standardize(criterion))
	}
	for j, high := range append(cuts[1:], math.Inf(1)) {
		if low := cuts[j]; low > 0 {
			chances = append(chances, cdf(-low)-cdf(-high))
		} else {
			chances = append(chances, cdf(high)-cdf(low))
		}
	}
	return chances
}
