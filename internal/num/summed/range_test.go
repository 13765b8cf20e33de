package summed

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestAHighRootOfSumsThatFloat32CannotHold(t *testing.T) {
	p, s := large(), Similarity{Weights: uniformWeights(6, 1e-48), Metric: 4, Shape: 0.25, Tolerance: tolerance}
	agree(t, p, s, reference(p, s))
}

// A search may take sensitivity 1e13 either way from its start, and gamma may make up for it, which scales the tolerance.
func TestTheWholeRangeOfASearch(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		pick := func(values ...float64) float64 { return values[random.IntN(len(values))] }
		decades := func(n float64) float64 { return math.Pow(10, pick(0, 1, n, n)*(2*random.Float64()-1)) }
		p, unit := clusters(seed, 900, 4, 2), pick(1, 1, 1e-5, 1e5)
		p.Probes, p.SelfMatch = p.Probes[:64], seed%2 == 0
		for at := range p.Features.Values {
			p.Features.Values[at] *= unit
		}
		s := Similarity{Metric: pick(2, 2, 2, 1, 1.5, 4), Shape: pick(0.25, 0.5, 1, 1, 2, 2, 4)}
		sensitivity := decades(13)
		for range 4 {
			s.Weights = append(s.Weights, pick(0, 1, 1, decades(12))*math.Pow(sensitivity, s.Metric/s.Shape)/math.Pow(unit, s.Metric))
		}
		s.Tolerance = pick(4e-3, 2e-4, 2e-4, 1e-5, 1e-6, 2e-7)
		t.Run(fmt.Sprintf("%d %.2v", seed, s), func(t *testing.T) {
			got, want := runAll(t, New(p), s), reference(p, s)
			for _, b := range []Block{got.values, got.moments, got.jacobians, got.forward} {
				for at, logSum := range b.LogSum {
					behind := max(want.LogSum[at], want.LogSum[at^1]) - want.LogSum[at]
					if allowed := s.Tolerance + 3e-6*behind + 1e-13*math.Abs(logSum); !(math.Abs(logSum-want.LogSum[at]) <= allowed) {
						t.Fatalf("LogSum[%d] is %v, want %v within %.2g", at, logSum, want.LogSum[at], allowed)
					}
				}
			}
			for at, slope := range got.jacobians.Jacobian {
				size := 0.0 // of the derivatives by the weights' logarithms
				for k, weight := range s.Weights {
					size -= weight * want.Jacobian[at-at%4+k]
				}
				if weight := s.Weights[at%4]; !(weight*math.Abs(slope-want.Jacobian[at]) <= 0.01*size+1e-3*s.Tolerance) {
					t.Fatalf("Jacobian[%d] is %v, want %v", at, slope, want.Jacobian[at])
				}
			}
		})
	}
}
