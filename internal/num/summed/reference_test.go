package summed

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"catdb/models"
)

// reference is the definition, one probe and category at a time.
func reference(p Problem, s Similarity) (b Block) {
	for _, probe := range p.Probes {
		for c := range p.Categories {
			var exponents, strengths []float64
			var slopes [][]float64
			for _, t := range p.Traces {
				if t.Category == c && t.Strength > 0 && (p.SelfMatch || t.Stimulus != probe) {
					v, slope := exponent(p, s, probe, t.Stimulus)
					exponents, strengths, slopes = append(exponents, v), append(strengths, t.Strength), append(slopes, slope)
				}
			}
			least, total, mean := slices.Min(append(exponents, math.MaxFloat64)), 0.0, 0.0
			for j, v := range exponents {
				strengths[j] *= math.Exp(least - v)
				total += strengths[j]
			}
			jacobian := make([]float64, len(s.Weights))
			for j, v := range exponents {
				mean += strengths[j] / total * v
				for k, slope := range slopes[j] {
					jacobian[k] -= strengths[j] / total * slope
				}
			}
			b.LogSum, b.Jacobian = append(b.LogSum, math.Log(total)-least), append(b.Jacobian, jacobian...)
			b.Mean = append(b.Mean, mean)
		}
	}
	return b
}

// exponent returns v and ∂v/∂Weights.
func exponent(p Problem, s Similarity, probe, stimulus int) (v float64, slope []float64) {
	u, slope := 0.0, make([]float64, len(s.Weights))
	for k, y := range p.Features.Row(probe) {
		delta := y - p.Features.Row(stimulus)[k]
		if p.Periods != nil && p.Periods[k] > 0 {
			delta = math.Remainder(delta, p.Periods[k])
		}
		slope[k] = math.Pow(math.Abs(delta), s.Metric)
		u += s.Weights[k] * slope[k]
	}
	power := s.Shape / s.Metric
	factor := power * math.Pow(u, power-1)
	if math.IsInf(factor, 1) {
		factor = 0
	}
	for k := range slope {
		slope[k] *= factor
	}
	return math.Pow(u, power), slope
}

// clusters is a problem whose probes are its traces, in overlapping Gaussian categories.
func clusters(seed uint64, n, d, categories int) Problem {
	r := rand.New(rand.NewPCG(seed, 1))
	p := Problem{Features: &models.Features{Dimensions: make([]string, d)}, Categories: categories}
	centres := make([]float64, categories*d)
	for i := range centres {
		centres[i] = r.NormFloat64()
	}
	for i := range n {
		c := r.IntN(categories)
		for _, centre := range centres[c*d:][:d] {
			p.Features.Values = append(p.Features.Values, centre+r.NormFloat64())
		}
		p.Probes, p.Traces = append(p.Probes, i), append(p.Traces, models.Trace{Stimulus: i, Category: c, Strength: 1})
	}
	return p
}

func uniformWeights(d int, sensitivity float64) []float64 {
	return slices.Repeat([]float64{sensitivity / float64(d)}, d)
}

func adjointAt(at int) float64 { return math.Sin(float64(at)) }

// results has what each form of a pass gives.
type results struct {
	values, moments, jacobians, forward Block
	gradient                            []float64
}

func runAll(t *testing.T, pass *Pass, s Similarity) (r results) {
	t.Helper()
	into := func(whole *Block, f form) Visitor {
		return func(b *Block) func() {
			part := Block{LogSum: slices.Clone(b.LogSum)}
			switch f {
			case moments:
				part.Mean = slices.Clone(b.Mean)
			case jacobians:
				part.Jacobian = slices.Clone(b.Jacobian)
			case gradient:
				for at := range b.Adjoint {
					b.Adjoint[at] = adjointAt(b.First*pass.categories + at)
				}
			}
			clear(b.LogSum) // a visitor may overwrite its block
			return func() {
				whole.LogSum, whole.Jacobian = append(whole.LogSum, part.LogSum...), append(whole.Jacobian, part.Jacobian...)
				whole.Mean = append(whole.Mean, part.Mean...)
			}
		}
	}
	r.gradient = make([]float64, len(s.Weights))
	for _, err := range []error{
		pass.Values(t.Context(), s, into(&r.values, values)),
		pass.Moments(t.Context(), s, into(&r.moments, moments)),
		pass.Jacobians(t.Context(), s, into(&r.jacobians, jacobians)),
		pass.Gradient(t.Context(), s, r.gradient, into(&r.forward, gradient)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// agree checks every form of a pass against the reference.
func agree(t *testing.T, p Problem, s Similarity, want Block) {
	t.Helper()
	got, d := runAll(t, New(p), s), len(s.Weights)
	near := func(what string, got, want []float64, allowed func(at int) float64) {
		t.Helper()
		if len(got) != len(want) {
			t.Fatalf("%s has %d elements, want %d", what, len(got), len(want))
		}
		for at := range want {
			if got[at] != want[at] && !(math.Abs(got[at]-want[at]) <= allowed(at)) {
				t.Fatalf("%s[%d] is %v, want %v within %v", what, at, got[at], want[at], allowed(at))
			}
		}
	}
	// A category far behind the best may be wrong by a small part of the gap.
	inLogSum := func(at int) float64 {
		if math.IsInf(want.LogSum[at], -1) {
			return 0
		}
		if s.Tolerance == 0 {
			return 1e-12 * (1 + math.Abs(want.LogSum[at]))
		}
		best := slices.Max(want.LogSum[at-at%p.Categories:][:p.Categories])
		return s.Tolerance + 3e-6*(best-want.LogSum[at]) + 1e-14*math.Abs(best)
	}
	for _, b := range []Block{got.values, got.moments, got.jacobians, got.forward} {
		near("LogSum", b.LogSum, want.LogSum, inLogSum)
	}
	near("Mean", got.moments.Mean, want.Mean, func(at int) float64 { return 3 * inLogSum(at) })
	inJacobian := func(at int) float64 {
		return 2 * inLogSum(at/d) * (1 - slices.Min(want.Jacobian[at-at%d:][:d]))
	}
	near("Jacobian", got.jacobians.Jacobian, want.Jacobian, inJacobian)
	gradient, squares := make([]float64, d), make([]float64, d)
	for at, slope := range want.Jacobian {
		gradient[at%d] += adjointAt(at/d) * slope
		squares[at%d] += inJacobian(at) * inJacobian(at)
	}
	near("gradient", got.gradient, gradient, func(k int) float64 { return math.Sqrt(squares[k]) })
}
