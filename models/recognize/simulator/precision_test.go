package simulator

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"catdb/internal/num/kernel/simd"
)

// extremeCase draws parameters from all that a search can reach, in any units.
func extremeCase(seed uint64) (*Parameters, List) {
	random := rand.New(rand.NewPCG(seed, 0))
	// Each is ordinary half of the time, so that every extreme is also met alone.
	decades := func(low, high float64) float64 {
		if random.IntN(2) == 0 {
			low, high = -0.5, 0.5
		}
		return math.Pow(10, low+(high-low)*random.Float64())
	}
	pick := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	length, dims, unit := 1+random.IntN(4), 1+random.IntN(3), pick(1, 1, 1e-10, 1e10)
	p := &Parameters{Shape: pick(0.2, 0.5, 1, 1.3, 2, 3, 10), Metric: pick(2, 2, 2, 0.5, 1, 4, 6), Periods: make([]float64, dims)}
	p.Sensitivity, p.Periods[0] = decades(-10, 4)/math.Pow(unit, p.Shape), unit*pick(0, 0, 1.5)
	for range dims {
		p.Noise, p.Weight = append(p.Noise, 0.2*unit*decades(-7, 5)), append(p.Weight, decades(-6, 6))
	}
	if p.Periods[0] > 0 {
		p.Noise[0] = min(p.Noise[0], uniformNoise*p.Periods[0]) // more is alike only in distribution
	}
	var list List
	total := 0.0
	for lag := range length {
		p.Recency = append(p.Recency, decades(-8, 8))
		total += p.Recency[lag]
		for range dims {
			list = append(list, unit*pick(0, 0.25, -0.5, random.Float64()-0.5))
		}
	}
	p.Homogeneity = pick(0, -total, decades(-8, 8), -decades(-8, 8))
	return p, list
}

// The criteria are the evidence's own quantiles, where rounding matters most.
func TestSharesMatchFloat64OverTheWholeRange(t *testing.T) {
	const count, cases = 4 * Width, 800
	checked := 0
	for seed := range uint64(cases) {
		p, list := extremeCase(seed)
		draws, exact := NewDraws(len(p.Recency), len(p.Noise), count, seed), make([]float64, count)
		absolute := *p
		absolute.Homogeneity = math.Abs(p.Homogeneity)
		magnitudes := make([]float64, count)
		for draw := range exact {
			exact[draw], magnitudes[draw] = exactEvidence(p, list, draws, draw), exactEvidence(&absolute, list, draws, draw)
		}
		mean, sd := stat.MeanStdDev(exact, nil)
		magnitude, sorted := stat.Mean(magnitudes, nil), slices.Sorted(slices.Values(exact))
		simd.Each(func(level simd.Level) {
			s := Borrow(p, Free{})
			defer s.Release()
			sample := s.Evidence(list, draws)
			if got := sample.Mean(); magnitude > 1e-130 && !(math.Abs(got-mean) <= 2e-3*sd+1e-9*magnitude) {
				t.Errorf("case %d, %v: mean %v, want %v with an SD of %v", seed, level, got, mean, sd)
			}
			for _, below := range []int{count / 8, count / 2, count * 7 / 8} {
				criterion, want := (sorted[below-1]+sorted[below])/2, 1-float64(below)/count
				if sorted[below]-sorted[below-1] < max(1e-12*magnitudes[slices.Index(exact, sorted[below])], 1e-250) {
					continue // beyond the reference too
				}
				checked++
				if got := sample.Above(criterion); math.Abs(got-want) > 1.0/count {
					t.Errorf("case %d, %v: share %v, want %v at %v under %+v", seed, level, got, want, criterion, p)
				}
				// With next to no blur, the search sees the same share.
				got := smoothOne(s, list, draws, criterion, 1e-9, nil)
				if math.Abs(got-want) > 0.03 && sorted[below+7]-sorted[below-8] > 1e-8*min(sd, math.Abs(criterion)) {
					t.Errorf("case %d, %v: smoothed share %v, want %v at %v under %+v", seed, level, got, want, criterion, p)
				}
			}
		})
	}
	if checked < cases*len(simd.Levels()) {
		t.Errorf("only %d criteria were checked", checked)
	}
}

func TestSlopesAreFiniteOverTheWholeRange(t *testing.T) {
	for seed := range uint64(1500) {
		p, list := extremeCase(seed)
		draws, n := NewDraws(len(p.Recency), len(p.Noise), Width, seed), 2*len(p.Noise)+len(p.Recency)+4
		s := Borrow(p, Free{Homogeneity: true, Shape: true, Metric: seed%4 == 0})
		for _, criterion := range []float64{exactEvidence(p, list, draws, 0), 0.5, 0} {
			slopes := Slopes{Above: make([]float64, n), Mean: make([]float64, n)}
			smoothOne(s, list, draws, criterion, 0.4, &slopes)
			for i, slope := range slices.Concat(slopes.Above, slopes.Mean, []float64{slopes.ByCriterion}) {
				if math.IsNaN(slope) || math.IsInf(slope, 0) {
					t.Errorf("case %d, criterion %v: slope %d is %v", seed, criterion, i, slope)
					break
				}
			}
		}
		s.Release()
	}
}

func TestAListFarFromItsCriterionHasNoSlope(t *testing.T) {
	p := &Parameters{Noise: []float64{0.01}, Weight: []float64{1}, Recency: []float64{1}, Sensitivity: 50, Shape: 1, Metric: 2}
	s, slopes := Borrow(p, Free{}), Slopes{Above: make([]float64, 7), Mean: make([]float64, 7)}
	defer s.Release()
	if smoothOne(s, List{1}, NewDraws(1, 1, Width, 1), 0.3, 0.4, &slopes); slopes.ByCriterion != 0 {
		t.Errorf("slope by the criterion %v", slopes.ByCriterion)
	}
}
