package recognize

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"catdb/models"
	"catdb/models/recognize/simulator"
)

// plainEvidence is NEMO's definition, in float64, for one draw of the noise.
func plainEvidence(p *simulator.Parameters, study [][]float64, probe []float64, random *rand.Rand) float64 {
	similarity := func(a, b []float64) float64 {
		sum := 0.0
		for k := range a {
			gap := math.Abs(a[k] - b[k])
			if p.Periods != nil && p.Periods[k] > 0 {
				gap = math.Mod(gap, p.Periods[k])
				gap = min(gap, p.Periods[k]-gap)
			}
			sum += math.Pow(p.Weight[k]*gap, p.Metric)
		}
		return math.Exp(-p.Sensitivity * math.Pow(sum, p.Shape/p.Metric))
	}
	evidence, memory := 0.0, make([][]float64, len(study))
	for i, item := range study {
		for k, x := range item {
			memory[i] = append(memory[i], x+p.Noise[k]*random.NormFloat64())
		}
		evidence += p.Recency[len(study)-1-i] * similarity(probe, memory[i])
		for j := range i {
			evidence += p.Homogeneity * similarity(memory[i], memory[j]) / float64(len(study)*(len(study)-1)/2)
		}
	}
	return evidence
}

// plainPYes simulates each item's P(yes) under midpoint criteria, with equal
// weights and the default lapse. It also returns the criteria by length.
func plainPYes(g *models.Group, p *simulator.Parameters, draws int, random *rand.Rand) ([]float64, map[int]float64) {
	type class struct {
		length int
		target bool
	}
	evidence, sums, sizes := make([][]float64, len(g.Items)), map[class]float64{}, map[class]float64{}
	for i, item := range g.Items {
		var study [][]float64
		for _, studied := range item.Study {
			study = append(study, g.Features.Row(studied))
		}
		for range draws {
			e := plainEvidence(p, study, g.Features.Row(item.Probe), random)
			evidence[i] = append(evidence[i], e)
			sums[class{len(study), item.Target}] += e
			sizes[class{len(study), item.Target}]++
		}
	}
	pYes, criteria := make([]float64, len(g.Items)), map[int]float64{}
	for c, sum := range sums {
		criteria[c.length] += sum / sizes[c] / 2
	}
	for i, item := range g.Items {
		above := slices.DeleteFunc(evidence[i], func(e float64) bool { return e <= criteria[len(item.Study)] })
		pYes[i] = 0.001 + 0.998*float64(len(above))/float64(draws)
	}
	return pYes, criteria
}

// randomDesign makes lists of the given lengths, half of them targets, from
// stimuli in the unit cube. Each list gets four answers of each kind.
func randomDesign(dimensions int, lengths []int, listsEach int, random *rand.Rand) *models.Group {
	const stimuli = 60
	g := &models.Group{Features: &models.Features{}, Outcomes: []string{"no", "yes"}}
	for k := range dimensions {
		g.Features.Dimensions = append(g.Features.Dimensions, fmt.Sprint("x", k))
	}
	for i := range stimuli {
		g.Features.Stimuli = append(g.Features.Stimuli, fmt.Sprint(i))
		for range dimensions {
			g.Features.Values = append(g.Features.Values, random.Float64())
		}
	}
	for _, length := range lengths {
		for i := range listsEach {
			picked := random.Perm(stimuli)
			item := models.Item{Study: picked[:length], Probe: picked[length], Target: i%2 == 0}
			if item.Target {
				item.Probe = picked[random.IntN(length)]
			}
			g.Items, g.Counts = append(g.Items, item), append(g.Counts, 4, 4)
		}
	}
	return g
}

// answer replaces the counts by n simulated answers a list.
func answer(g *models.Group, pYes []float64, n int, random *rand.Rand) {
	clear(g.Counts)
	for i, p := range pYes {
		for range n {
			if random.Float64() < p {
				g.Counts[2*i+models.Yes]++
			} else {
				g.Counts[2*i+models.No]++
			}
		}
	}
}
