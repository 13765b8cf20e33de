package population

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"catdb/internal/num/kernel"
	"catdb/internal/num/lanes"
)

// leaveOneOut returns the log probability of the person's answers given everyone else's, which is
// −ln E[1/p(answers | population)] over the posterior.
//
// Each p is a mean of importance weights: those of some independent proposals, and that of the chain's own draw.
// With that one among them, the mean's reciprocal is unbiased. More proposals are made while it outweighs them.
func (p *person) leaveOneOut(ctx context.Context, w *workspace, kept []state) (float64, error) {
	const (
		populations        = 16 // of each chain
		pairs, maxPairs    = 3, 64
		tolerableOwnWeight = 0.25
	)
	// The sums are of weights over the chain's own.
	own, sums, proposals := lanes.Make(populations), lanes.Make(populations), 0
	for more := pairs; ; more = proposals / 2 {
		for i := range populations {
			draw := i * len(kept) / populations
			w.set(p.design, kept[draw], p.index, p.site)
			p.recall(&w.current, draw)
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
			share += 1 / (1 + sum) / (populations * lanes.Width)
		}
		if share <= tolerableOwnWeight || proposals >= 2*maxPairs {
			break
		}
	}
	logs := lanes.Flat(own)
	for i, sum := range lanes.Flat(sums) {
		logs[i] = -logs[i] - math.Log((1+sum)/float64(1+proposals))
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
