package simulator

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"catdb/internal/num/kernel/simd"
)

func drawParameters(t *rapid.T, length, dims int) *Parameters {
	numbers := func(name string, n int, low, high float64) []float64 {
		return rapid.SliceOfN(rapid.Float64Range(low, high), n, n).Draw(t, name)
	}
	pick := func(name string, values ...float64) float64 { return rapid.SampledFrom(values).Draw(t, name) }
	p := &Parameters{
		Noise: numbers("noise", dims, 0.05, 0.5), Weight: numbers("weight", dims, 0.2, 2), Recency: numbers("recency", length, 0.2, 1),
		Homogeneity: pick("homogeneity", 0, -1, 0.5), Sensitivity: pick("sensitivity", 0.3, 2),
		Shape: pick("shape", 0.5, 1, 2, 3), Metric: pick("metric", 2, 2, 1, 3.5), Periods: make([]float64, dims),
	}
	p.Periods[0] = pick("period", 0, 1.5)
	return p
}

func drawList(t *rapid.T, length, dims int) List {
	return rapid.SliceOfN(rapid.Float64Range(-1, 1), length*dims, length*dims).Draw(t, "list")
}

// exactEvidence is the definition in float64, on one of the draws.
func exactEvidence(p *Parameters, list List, draws Draws, draw int) (evidence float64) {
	dims, length := len(p.Noise), len(list)/len(p.Noise)
	at := func(lag, k int) float64 { // the probe is lag −1
		if lag < 0 {
			return 0
		}
		return list[lag*dims+k] + p.Noise[k]*float64(row(draws.block(draw/Width), (lag+1)*dims+k)[draw%Width])
	}
	for i := range length {
		for j := -1; j < i; j++ {
			sum := 0.0
			for k := range dims {
				gap := at(i, k) - at(j, k)
				if p.Periods[k] > 0 {
					gap = math.Remainder(gap, p.Periods[k])
				}
				sum += math.Pow(p.Weight[k]*math.Abs(gap), p.Metric)
			}
			factor := p.Recency[i]
			if j >= 0 {
				factor = p.Homogeneity * 2 / float64(length*(length-1))
			}
			evidence += factor * math.Exp(-p.Sensitivity*math.Pow(sum, p.Shape/p.Metric))
		}
	}
	return evidence
}

func TestEveryLevelMatchesFloat64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const count = 100 // not whole blocks
		length, dims := rapid.IntRange(1, 7).Draw(t, "length"), rapid.IntRange(1, 5).Draw(t, "dimensions")
		p, list, draws := drawParameters(t, length, dims), drawList(t, length, dims), NewDraws(length+1, dims, count, 1)
		want, mean := make([]float64, count), 0.0
		for draw := range want {
			want[draw] = exactEvidence(p, list, draws, draw)
			mean += want[draw] / count
		}
		simd.Each(func(level simd.Level) {
			s := Borrow(p, Free{})
			defer s.Release()
			sample := s.Evidence(list, draws)
			for draw, e := range sample.double().evidence[:count] {
				if single := sample.single.evidence; single != nil && math.Abs(float64(single[draw])-want[draw]) > 1e-4 {
					t.Fatalf("%v: float32 evidence %v, want %v", level, single[draw], want[draw])
				}
				if math.Abs(e-want[draw]) > 1e-12 {
					t.Fatalf("%v: evidence %v, want %v", level, e, want[draw])
				}
			}
			if math.Abs(sample.Mean()-mean) > 1e-5 || sample.Above(-10) != 1 || sample.Above(10) != 0 {
				t.Fatalf("%v: mean %v, want %v; shares %v and %v", level, sample.Mean(), mean, sample.Above(-10), sample.Above(10))
			}
		})
	})
}

// The cases are fixed, as a rare draw on a cusp of the similarity has no stable slope.
func TestSlopesAgreeAcrossLevels(t *testing.T) {
	for seed := range 120 {
		length, dims := 1+seed%5, 1+seed%4
		p := rapid.Custom(func(t *rapid.T) *Parameters { return drawParameters(t, length, dims) }).Example(seed)
		list := rapid.Custom(func(t *rapid.T) List { return drawList(t, length, dims) }).Example(seed)
		draws, free := NewDraws(length, dims, 2*Width, 1), Free{Homogeneity: true, Shape: seed%3 == 0, Metric: seed%7 == 0}
		var portable []float64
		simd.Each(func(level simd.Level) {
			s, n := Borrow(p, free), 2*dims+length+4
			defer s.Release()
			slopes := Slopes{Above: make([]float64, n), Mean: make([]float64, n)}
			above := smoothOne(s, list, draws, exactEvidence(p, list, draws, 0), 0.4, &slopes)
			got := slices.Concat(slopes.Above, slopes.Mean, []float64{above, slopes.ByCriterion})
			if level == simd.Portable {
				portable = got
			}
			// Rounding is magnified where the evidence hardly varies.
			steepness := 1 + math.Abs(slopes.ByCriterion)
			for i, want := range portable {
				if !(math.Abs(got[i]-want) <= 1e-4*steepness*(math.Abs(want)+steepness)) {
					t.Fatalf("case %d, %v: result %d is %v, and %v in the portable twin", seed, level, i, got[i], want)
				}
			}
		})
	}
}

func TestExtremeParametersStayFinite(t *testing.T) {
	list, draws := List{0, 0, 1, 1}, NewDraws(2, 2, Width, 1)
	for _, sensitivity := range []float64{1e-300, 1e300} {
		for _, metric := range []float64{1, 2, 6} {
			p := &Parameters{
				Noise: []float64{0, 0}, Weight: []float64{1e30, 0}, Recency: []float64{1, 0.5},
				Homogeneity: 1, Sensitivity: sensitivity, Shape: 0.5, Metric: metric,
			}
			want := 1.0 // only the item on the probe is similar to anything
			if sensitivity < 1 {
				want = 2.5
			}
			s := Borrow(p, Free{})
			if mean := s.Evidence(list, draws).Mean(); !(math.Abs(mean-want) < 5e-3) {
				t.Errorf("sensitivity %g, metric %g: evidence %v, want %v", sensitivity, metric, mean, want)
			}
			s.Release()
		}
	}
}

func smoothOne(s *Simulator, list List, draws Draws, criterion, blur float64, slopes *Slopes) float64 {
	above := make([]float64, 1)
	if slopes == nil {
		s.Smooth(above, list, draws, []float64{criterion}, blur, nil)
		return above[0]
	}
	out := []Slopes{*slopes}
	s.Smooth(above, list, draws, []float64{criterion}, blur, out)
	*slopes = out[0]
	return above[0]
}
