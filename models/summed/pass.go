package summed

import (
	"context"
	"math"

	"catdb/models/parallel"
)

// Pass is a prepared Problem. It is safe for concurrent use.
type Pass struct{ problem Problem }

// New prepares a problem, whose slices must not change afterwards.
func New(problem Problem) *Pass { return &Pass{problem} }

func (p *Pass) run(ctx context.Context, s Similarity, f form, sum []float64, visit Visitor) error {
	n, k, d := len(p.problem.Probes), p.problem.Categories, len(s.Weights)
	return parallel.Ordered(ctx, (n+63)/64, func(i int) (func(), error) {
		b := &Block{First: i * 64, Count: min(64, n-i*64)}
		size := b.Count * k
		b.LogSum, b.Mean, b.Variance = make([]float64, size), make([]float64, size), make([]float64, size)
		b.Adjoint, b.Jacobian = make([]float64, size), make([]float64, size*d)
		for at := range size {
			p.cell(s, b, at)
		}
		merge := visit(b)
		return func() {
			if f == gradient {
				for at, slope := range b.Jacobian {
					sum[at%d] += b.Adjoint[at/d] * slope
				}
			}
			if merge != nil {
				merge()
			}
		}, nil
	})
}

func (p *Pass) cell(s Similarity, b *Block, at int) {
	q, d := &p.problem, len(s.Weights)
	probe, power := q.Probes[b.First+at/q.Categories], s.Shape/s.Metric
	terms, jacobian := make([]float64, d), b.Jacobian[at*d:][:d]
	nearest, total, first, second := math.Inf(1), 0.0, 0.0, 0.0
	for round := range 2 {
		for _, t := range q.Traces {
			if t.Category != at%q.Categories || t.Strength == 0 || t.Stimulus == probe && !q.SelfMatch {
				continue
			}
			u, x := 0.0, q.Features.Row(t.Stimulus)
			for k, y := range q.Features.Row(probe) {
				delta := y - x[k]
				if q.Periods != nil && q.Periods[k] > 0 {
					delta = math.Remainder(delta, q.Periods[k])
				}
				terms[k] = math.Pow(math.Abs(delta), s.Metric)
				u += s.Weights[k] * terms[k]
			}
			v := math.Pow(u, power)
			if round == 0 {
				nearest = min(nearest, v)
				continue
			}
			w, slope := t.Strength*math.Exp(nearest-v), 1.0
			total, first, second = total+w, first+w*(v-nearest), second+w*(v-nearest)*(v-nearest)
			if power != 1 {
				slope = power * v / max(u, 1e-300)
			}
			for k, term := range terms {
				jacobian[k] -= w * slope * term
			}
		}
	}
	b.LogSum[at] = math.Log(total) - nearest
	if total > 0 {
		b.Mean[at], b.Variance[at] = nearest+first/total, second/total-first*first/total/total
		for k := range jacobian {
			jacobian[k] /= total
		}
	}
}
