package summed

import (
	"math"
	"math/rand/v2"
	"testing"

	"catdb/models"
)

func TestASampleIsUnbiased(t *testing.T) {
	const draws = 100
	p, s := clusters(8, 3000, 3, 3), Similarity{Weights: uniformWeights(3, 0.5), Metric: 2, Shape: 2, Tolerance: tolerance}
	for i := range p.Traces {
		p.Traces[i].Strength = float64(3 + i%4)
	}
	p.Probes = p.Probes[:70]
	pass, random, want := New(p), rand.New(rand.NewPCG(1, 1)), reference(p, s).LogSum
	ratios := make([]float64, len(want))
	for range draws {
		for at, logSum := range runAll(t, pass.Sample(random), s).values.LogSum {
			ratios[at] += math.Exp(logSum-want[at]) / draws
		}
	}
	for at, ratio := range ratios {
		if !pass.WorthSampling() || math.Abs(ratio-1) > 0.06 {
			t.Fatalf("sum %d is on average %g of the whole", at, ratio)
		}
	}
}

func TestAStreamedMemoryOfSingles(t *testing.T) {
	const d = models.ManyDimensions + 5
	p := clusters(9, 210, d, 2)
	for at, x := range p.Features.Values {
		p.Features.Values[at] = float64(float32(x + 1000))
	}
	p.Probes = p.Probes[:67]
	s := Similarity{Weights: uniformWeights(d, 3), Metric: 2, Shape: 2}
	s.Weights[7] = 0
	want := reference(p, s)
	p.Features.Compact()
	for _, s.Tolerance = range []float64{0, tolerance} {
		agree(t, p, s, want)
	}
}
