package recognize

import (
	"context"
	"math"
	"math/bits"

	"catdb/internal/num/parallel"
	"catdb/models/estimate"
	"catdb/models/recognize/simulator"
)

// The independent streams of draws under one seed.
const (
	searchStream = iota
	geneticStream
	firstScoreStream
)

func streamSeed(seed int64, stream int) uint64 {
	return uint64(seed)*0x9e3779b97f4a7c15 + uint64(stream)
}

// drawPool is the draws of a search. Each run of lists takes its own window of
// them, so that the lists' errors average out.
type drawPool = simulator.Draws

// run is the number of lists that share a window, and a task.
const run = 8

// powerOfTwo returns the least power of two that is at least x, within limits that are such powers.
func powerOfTwo(x float64, least, most int) int {
	return 1 << bits.Len(uint(min(float64(most), max(float64(least), x)))-1)
}

func (d *design) poolSize() int {
	const maxFloats = 1 << 22
	return powerOfTwo(float64(maxFloats/(d.longest()*d.dimensions())), 1024, 1<<15)
}

func (f *fitting) newPool() drawPool {
	return simulator.NewDraws(f.longest(), f.dimensions(), f.poolSize(), streamSeed(f.options.Seed, searchStream))
}

// fidelity is how closely a stage of the search follows the model.
type fidelity struct {
	draws int     // a list
	blur  float64 // see [simulator.Simulator.Smooth]
}

// rough is the least that is of use.
var rough = fidelity{simulator.Width, 0.4}

// coarse serves the starts. Many answers to a list tell optima apart that fewer draws would confuse.
func (f *fitting) coarse() fidelity {
	if draws := f.fine().draws / 64; draws > rough.draws {
		return fidelityOf(draws)
	}
	return rough
}

// margin is how far an optimum of the coarse loss may trail, and still be the best of the fine one.
func (f *fitting) margin() float64 {
	return 5 * max(1, math.Sqrt(estimate.AnswersEach(f.group.Counts, len(f.offsets))/16))
}

// fine makes a list's simulation error small beside its sampling error.
func (f *fitting) fine() fidelity {
	const drawsAnAnswer = 128
	answers := estimate.AnswersEach(f.group.Counts, len(f.offsets))
	return fidelityOf(powerOfTwo(drawsAnAnswer*answers, 512, f.poolSize()))
}

// fidelityOf balances the blur's bias against the roughness of few draws.
func fidelityOf(draws int) fidelity { return fidelity{draws, 1.5 / math.Cbrt(float64(draws))} }

// Finer implements [estimate.Simulated]. Where evidence comes from rare draws, a few hundred misplace its mean.
func (o *objective) Finer() (estimate.Objective, error) {
	const enough = 1e6 // over all the lists
	if o.draws >= o.poolSize() || o.draws*len(o.lists) >= enough {
		return nil, nil
	}
	return o.newObjective(o.byItem, fidelityOf(min(8*o.draws, o.poolSize())))
}

// eachList visits n lists on all cores, with a simulator and the number of the list's run.
func eachList(ctx context.Context, n int, p *parameters, free free, visit func(s *simulator.Simulator, list, run int)) error {
	return parallel.Ranges(ctx, n, run, func(first, end int) {
		s := simulator.Borrow(&p.Parameters, free)
		defer s.Release()
		for list := first; list < end && ctx.Err() == nil; list++ {
			visit(s, list, first/run)
		}
	})
}
