package estimate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"catdb/internal/num/optimize"
)

// chartAbreast is [profiler.chart] for a [Differ]: the ends are followed side by side, and share what they find between stages.
func (p *profiler) chartAbreast(ctx context.Context, ends []*end) error {
	quick, err := p.single()
	if err != nil {
		return err
	}
	workers := make([]*profiler, len(ends))
	for i := range workers {
		workers[i] = p.newProfiler()
		workers[i].screener, workers[i].widest, workers[i].slack = quick, p.widest, max(finerSlack, p.tolerance())
	}
	stage := func(work func(w *profiler, i int) error) error {
		shared := len(p.known)
		err := quick.lockstep(ctx, len(ends), func(i int, evaluate optimize.Func) error {
			workers[i].lossAt, workers[i].known = evaluate, slices.Clip(p.known)
			return work(workers[i], i)
		})
		for _, w := range workers {
			p.known = append(p.known, w.known[min(shared, len(w.known)):]...)
		}
		return err
	}
	sweep := func(w *profiler, i int) error { return w.sweep(ctx, ends[i:i+1]) }
	if err := stage(sweep); err != nil {
		return err
	}
	// The other optima of a loss with kinks are mostly the best one's ledges.
	if !p.member.Kinks && len(p.member.group.Items) <= maxSurveyed && p.isWeak(ends) {
		p.slack = workers[0].slack
		err := cmp.Or(p.probeFar(ctx, math.Inf(1)), stage(sweep), stage(func(w *profiler, i int) error { return w.searchBeyond(ctx, ends[i]) }))
		if err != nil {
			return err
		}
	}
	return stage(sweep)
}
