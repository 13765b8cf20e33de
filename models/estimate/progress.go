package estimate

import (
	"math"
	"sync/atomic"

	"catdb/models"
)

// reporter tells of progress: by steps for a single search, else by groups.
type reporter struct {
	send   func(models.Progress)
	groups int
	pooled bool // the groups share a parameter
	done   atomic.Int64
}

func newReporter(options models.Options, groups int, pooled bool) *reporter {
	return &reporter{send: options.Progress, groups: groups, pooled: pooled}
}

func (r *reporter) finishGroup() {
	if r.send != nil && r.groups > 1 {
		r.send(models.Progress{Stage: "fitting groups", Done: int(r.done.Add(1)), Total: r.groups, NLL: math.NaN()})
	}
}

func (r *reporter) step(stage string, loss float64) {
	if r.send != nil {
		r.send(models.Progress{Stage: stage, Done: int(r.done.Add(1)), NLL: loss})
	}
}

// watcher returns what a group's search calls at each step, or nil.
func (r *reporter) watcher(stage string) func(loss float64) {
	if r.send == nil || r.groups > 1 {
		return nil
	}
	return func(loss float64) { r.step(stage, loss) }
}
