package population

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// scoringDraw is a kept draw that people are left out of.
type scoringDraw struct {
	state
	index   int
	squares []lanes.Row // by SD: the sum of everyone's squared deviations
}

func (s *sampler) scoringDraws() []scoringDraw {
	const populations = 16 // of each chain
	draws, w := make([]scoringDraw, populations), s.newWorkspace()
	for i := range draws {
		index := i * len(s.kept) / populations
		draws[i] = scoringDraw{s.kept[index], index, lanes.Make(len(s.sds))}
		for _, p := range s.persons {
			p.recall(&w.current, index)
			s.means(w.means, s.kept[index], p.index)
			s.addSquares(draws[i].squares, w.means, w.current.traits)
		}
	}
	return draws
}

// leaveOneOut returns the log probability of the person's answers given everyone else's, which is
// −ln E[1/p(answers | population)] over the posterior.
//
// Each p is a mean of importance weights: those of some independent proposals, and that of the chain's own draw.
// With that one among them, the mean's reciprocal is unbiased. If patient, more proposals are made while it outweighs them.
func (p *person) leaveOneOut(ctx context.Context, w *workspace, draws []scoringDraw, patient bool) (float64, error) {
	const (
		pairs, maxPairs    = 3, 64
		tolerableOwnWeight = 0.25
	)
	// The sums are of weights over the chain's own.
	own, sums, proposals := lanes.Make(len(draws)), lanes.Make(len(draws)), 0
	readings, discounts := p.readings(w, draws), lanes.Make(len(draws))
	for more := pairs; ; more = proposals / 2 {
		for i, draw := range draws {
			w.set(p.design, draw.state, p.index, p.site)
			if p.recall(&w.current, draw.index); proposals == 0 {
				discounts[i] = p.discount(w, draw, readings)
			}
			w.fromTraits(&w.current)
			_, own[i] = w.logWeights(&w.current, p.t)
			for range more {
				if err := p.addWeights(ctx, w, &sums[i], &own[i]); err != nil {
					return 0, err
				}
			}
		}
		proposals += 2 * more
		share := 0.0
		for _, sum := range lanes.Flat(sums) {
			share += 1 / (1 + sum) / float64(len(draws)*lanes.Width)
		}
		if share <= tolerableOwnWeight || proposals >= 2*maxPairs || !patient {
			break
		}
	}
	logs := lanes.Flat(discounts)
	for i, sum := range lanes.Flat(sums) {
		logs[i] -= lanes.Flat(own)[i] + math.Log((1+sum)/float64(1+proposals))
	}
	return math.Log(float64(len(logs))) - floats.LogSumExp(logs), nil
}

// addWeights adds those of two proposals, over the weight whose logarithm is own.
func (p *person) addWeights(ctx context.Context, w *workspace, sum, own *lanes.Row) error {
	p.proposeIndependent(w, &w.near)
	p.proposeIndependent(w, &w.far)
	err := p.evaluate(ctx, w, &w.near, &w.far)
	for _, proposal := range []*position{&w.near, &w.far} {
		_, weight := w.logWeights(proposal, p.t)
		weight.AddScaled(-1, own, &weight)
		kernel.Exp(weight[:], weight[:])
		sum.AddScaled(1, &weight, sum)
	}
	return err
}
